// What the streams to and from external memory carry. Each is an array of unsigned lanes, as any other beat.
#ifndef NNET_BLOCKS_MEMORY_BEATS_H
#define NNET_BLOCKS_MEMORY_BEATS_H

#include "../project.h"

NNET_BEGIN

typedef registers<uinteger<1>, 1> token; // says only that something has happened

NNET_INLINE token any_token() {
    token beat;
    beat[0] = make<uinteger<1> >(1);
    return beat;
}

typedef registers<uinteger<32>, 2> address_beat; // in bytes, the low half first

template <class BEAT> NNET_INLINE unsigned long long address_in(const BEAT &beat) {
    return (unsigned long long)code(beat[1]) << 32 | code(beat[0]);
}

template <class BEAT> NNET_INLINE BEAT with_address(unsigned long long address) {
    BEAT beat(cleared);
    beat[0] = make<uinteger<32> >(address), beat[1] = make<uinteger<32> >(address >> 32);
    return beat;
}

// Asks for some bytes from any address on. Its data are all the words that hold one of them.
typedef registers<uinteger<32>, 3> command;

NNET_INLINE command command_for(unsigned long long address, int bytes) {
    command asked = with_address<command>(address);
    asked[2] = make<uinteger<32> >(bytes);
    return asked;
}

NNET_INLINE int bytes_in(const command &asked) { return int(code(asked[2]) & 0xffff); }

template <int WORD_BYTES> NNET_INLINE int first_byte_in(const command &asked) { return int(code(asked[0]) & (WORD_BYTES - 1)); }

template <int WORD_BYTES> NNET_INLINE int words_in(const command &asked) {
    enum { word_shift = ceil_log2(WORD_BYTES) };
    return (first_byte_in<WORD_BYTES>(asked) + bytes_in(asked) + WORD_BYTES - 1) >> word_shift;
}

// A word of memory travels in chunks of 32 bits. Lane i of its LANES takes the BITS from bit i * BITS on.
template <int WORD_BYTES, class T, int LANES, int BITS> struct word_packing {
    static_assert(LANES * BITS <= 8 * WORD_BYTES, "the lanes must fit a word");
    typedef registers<uinteger<32>, WORD_BYTES / 4> word_t;
    typedef registers<T, LANES> lanes_t;
    static const int most_chunks = BITS % 32 == 0 || 32 % BITS == 0 ? ceil_div(BITS, 32) : BITS / 32 + 2; // of a lane

    static NNET_INLINE lanes_t lanes_in(const word_t &word) {
        lanes_t lanes;
        NNET_UNROLL(i, LANES) {
            unsigned long long bits = 0;
            NNET_UNROLL(k, most_chunks) {
                const int place = 32 * k - i * BITS % 32; // of the chunk's lowest bit, in the lane
                if (place < BITS) {
                    const unsigned long long chunk = code(word[i * BITS / 32 + k]);
                    bits |= place < 0 ? chunk >> -place : chunk << place;
                }
            }
            lanes[i] = make<T>(bits);
        }
        return lanes;
    }

    // A lane is extended to its BITS by its sign, or with zeros.
    static NNET_INLINE word_t word_of(const lanes_t &lanes) {
        registers<unsigned, WORD_BYTES / 4> chunks(cleared);
        NNET_UNROLL(i, LANES) {
            const unsigned long long bits = (unsigned long long)code(lanes[i]) & (~0ull >> (64 - BITS));
            NNET_UNROLL(k, most_chunks) {
                const int place = 32 * k - i * BITS % 32;
                if (place < BITS) chunks[i * BITS / 32 + k] |= unsigned(place < 0 ? bits << -place : bits >> place);
            }
        }
        word_t word;
        NNET_UNROLL(k, WORD_BYTES / 4) word[k] = make<uinteger<32> >(chunks[k]);
        return word;
    }
};

NNET_END

#endif
