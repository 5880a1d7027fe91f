// The memory of the clocked simulation. Each direction moves a word a clock, and answers some clocks after it is asked.
// It refuses an access outside the buffers, a write to one that is only read, and a read of bytes whose write is unanswered.
#ifndef NNET_SIM_CLOCKED_MEMORY_H
#define NNET_SIM_CLOCKED_MEMORY_H

#include "../platforms/memory_word.h"

NNET_BEGIN
namespace clocked {

const int MEMORY_LATENCY = 32, MOST_UNDER_WAY = 64, MOST_BUFFERS = stream_count;

struct access {
    unsigned long long address, end;
    int words;
    long due; // the clock

    bool overlaps(const access &other) const { return address < other.end && other.address < end; }
};

// The commands of one direction, from the oldest that is unanswered to the newest.
struct accesses {
    access ring[MOST_UNDER_WAY];
    long answered, moving, taken;
    int words_moved;

    access &at(long number) { return ring[number % MOST_UNDER_WAY]; }
    bool has_room() const { return taken - answered < MOST_UNDER_WAY; }

    // Tells whether that word was its command's last.
    bool count_word() {
        if (++words_moved < at(moving).words) return false;
        words_moved = 0, moving++;
        return true;
    }
};

struct memory_rules {
    struct {
        unsigned long long address, end;
        bool is_read, is_written;
    } buffers[MOST_BUFFERS];
    int buffer_count;
    accesses reads, writes;

    void add_buffer(unsigned long long address, unsigned long long bytes, bool is_read, bool is_written) {
        buffers[buffer_count++] = {address, address + bytes, is_read, is_written};
    }

    void take(const command &asked, int words, bool is_write) {
        const access next = {address_in(asked), address_in(asked) + bytes_in(asked), words, now.clock + MEMORY_LATENCY};
        bool is_inside = false;
        for (int b = 0; b < buffer_count; b++)
            if (is_write ? buffers[b].is_written : buffers[b].is_read) is_inside |= buffers[b].address <= next.address && next.end <= buffers[b].end;
        if (!is_inside) return violate(is_write ? "write outside the buffers" : "read outside the buffers", "memory");
        accesses &own = is_write ? writes : reads, &other = is_write ? reads : writes;
        for (long number = other.answered; number < other.taken; number++)
            if (next.overlaps(other.at(number))) violate("a read and a write of the same bytes are under way", "memory");
        own.at(own.taken++) = next;
    }
};
static memory_rules memory;

} // namespace clocked

template <class CFG, class WORDS, class COMMANDS, class WORD>
NNET_KERNEL void read_memory(WORDS &words, COMMANDS &commands, const WORD *memory) {
    clocked::accesses &reads = clocked::memory.reads;
    NNET_STATE(countdown<CFG::count>, left)

    NNET_EACH_CLOCK(left.any()) {
        command asked;
        if (reads.has_room() && commands.read_nb(asked)) clocked::memory.take(asked, words_in<CFG::word_bytes>(asked), false);
        if (reads.moving == reads.taken || reads.at(reads.moving).due > clocked::now.clock) continue;
        const WORD &word = memory[reads.at(reads.moving).address / CFG::word_bytes + reads.words_moved];
        registers<uinteger<32>, CFG::word_bytes / 4> beat;
        NNET_UNROLL(i, CFG::word_bytes / 4) beat[i] = make<uinteger<32> >(chunk_of(word, i));
        words.write(beat);
        if (reads.count_word()) reads.answered++, left.spend();
    }
}

template <class CFG, class ANSWERS, class COMMANDS, class WORDS, class WORD>
NNET_KERNEL void write_memory(ANSWERS &answers, COMMANDS &commands, WORDS &words, WORD *, unsigned char *bytes) {
    clocked::accesses &writes = clocked::memory.writes;
    NNET_STATE(countdown<CFG::count>, left)

    NNET_EACH_CLOCK(left.any()) {
        command asked;
        if (writes.has_room() && commands.read_nb(asked)) clocked::memory.take(asked, words_in<CFG::word_bytes>(asked), true);
        if (writes.answered < writes.moving && writes.at(writes.answered).due <= clocked::now.clock) {
            answers.write(any_token());
            writes.answered++, left.spend();
        }
        registers<uinteger<32>, CFG::word_bytes / 4> beat;
        if (writes.moving == writes.taken || !words.read_nb(beat)) continue;
        clocked::access &write = writes.at(writes.moving);
        const unsigned long long word = (write.address / CFG::word_bytes + writes.words_moved) * CFG::word_bytes;
        const unsigned long long first = word > write.address ? word : write.address;
        const unsigned long long end = word + CFG::word_bytes < write.end ? word + CFG::word_bytes : write.end;
        __builtin_memcpy(bytes + first, (const unsigned char *)&beat + (first - word), end - first);
        write.due = clocked::now.clock + clocked::MEMORY_LATENCY;
        writes.count_word();
    }
}

NNET_END

#endif
