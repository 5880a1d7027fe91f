// Memory behind pointers, as the vendors' tools and the simulator behind `predict` have it. A pointer stands at address 0.
// A tool infers a burst only from a plain loop, and that cannot mask bytes. So the ends of a command that
// lie within a word are written through a pointer to bytes.
#ifndef NNET_PLATFORMS_POINTERS_H
#define NNET_PLATFORMS_POINTERS_H

#include "memory_word.h"

NNET_BEGIN

#ifdef NNET_NETLIST
template <class CFG, class... ANY> NNET_INLINE void read_memory(ANY &&...) {}
template <class CFG, class... ANY> NNET_INLINE void write_memory(ANY &&...) {}
#else
template <class CFG, class WORDS, class COMMANDS, class WORD>
NNET_KERNEL void read_memory(WORDS &words, COMMANDS &commands, const WORD *memory) {
    NNET_STATE(countdown<CFG::count>, left)

    NNET_EACH_COMMAND(left.any()) {
        if (!arrived(commands)) continue;
        const command asked = commands.read();
        const WORD *const first = memory + address_in(asked) / CFG::word_bytes;
        const int count = words_in<CFG::word_bytes>(asked);
        NNET_FENCE
        for (int at = 0; at < count; at++) {
            NNET_PIPELINE_BURST
            const WORD word = first[at];
            registers<uinteger<32>, CFG::word_bytes / 4> beat;
            NNET_UNROLL(i, CFG::word_bytes / 4) beat[i] = make<uinteger<32> >(chunk_of(word, i));
            words.write(beat);
        }
        left.spend();
    }
}

template <class BEAT> NNET_INLINE void write_bytes(unsigned char *word, const BEAT &beat, int first, int end) {
    for (int at = first; at < end; at++) {
        NNET_PIPELINE_BURST
        word[at] = (unsigned char)(code(pick(beat, at / 4)) >> 8 * (at % 4));
    }
}

struct waiting_write {
    command asked = cleared;
    bool is_there = false;
};

template <class CFG, class ANSWERS, class COMMANDS, class WORDS, class WORD>
NNET_KERNEL void write_memory(ANSWERS &answers, COMMANDS &commands, WORDS &words, WORD *memory, unsigned char *bytes) {
    const int size = CFG::word_bytes;
    typedef registers<uinteger<32>, size / 4> beat_t;
    NNET_STATE(countdown<CFG::count>, left)
    NNET_STATE(waiting_write, next)

    NNET_EACH_COMMAND(left.any()) {
        if (!next.is_there && !arrived(commands)) continue;
        if (!next.is_there) next.asked = commands.read();
        if ((next.is_there = !NNET_CAN_TAKE(words, words_in<size>(next.asked)))) continue;

        unsigned long long word = address_in(next.asked) / size;
        int first = first_byte_in<size>(next.asked), end = first + bytes_in(next.asked);
        if (!CFG::has_whole_words && first > 0) {
            write_bytes(bytes + word * size, beat_t(NNET_TAKE(words)), first, smaller(end, size));
            word++, end = end > size ? end - size : 0;
        }
        WORD *const whole = memory + word;
        const int count = end / size;
        for (int at = 0; at < count; at++) {
            NNET_PIPELINE_BURST
            const beat_t beat = NNET_TAKE(words);
            WORD written = WORD();
            NNET_UNROLL(i, size / 4) set_chunk(written, i, unsigned(code(beat[i])));
            whole[at] = written;
        }
        if (!CFG::has_whole_words && end % size > 0) write_bytes(bytes + (word + count) * size, beat_t(NNET_TAKE(words)), 0, end % size);
        NNET_FENCE
        answers.write(any_token());
        left.spend();
    }
}
#endif

NNET_END

#endif
