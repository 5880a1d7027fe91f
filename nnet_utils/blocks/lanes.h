// Wires and multiplexers that move the lanes of a beat.
#ifndef NNET_BLOCKS_LANES_H
#define NNET_BLOCKS_LANES_H

#include "../project.h"

NNET_BEGIN

// The two must not overlap.
template <class TO, class FROM> NNET_INLINE void copy_lanes(TO &to, int to_first, const FROM &from, int from_first, int count) {
    NNET_COPY(to, to_first, from, from_first, count)
}

// One lane of a beat.
template <class T, unsigned N> NNET_INLINE T pick(const array<T, N> &beat, int lane) {
    T picked = beat[0];
    NNET_SELECT(i, int(N), lane) picked = beat[i];
    return picked;
}

// A funnel shifter: `result` takes the lanes of `source` from lane amount * UNIT on, for an amount below POSITIONS.
// Each stage takes two bits of the amount, the highest first, as a multiplexer of four fills a six-input LUT.
template <int POSITIONS, int UNIT> struct funnel {
    static const int bits_left = (ceil_log2(POSITIONS) - 1) / 2 * 2, step = 1 << bits_left;
    static const int choices = ceil_div(POSITIONS, step);

    template <class T, unsigned M, unsigned N>
    static NNET_INLINE void shift(array<T, M> &result, const array<T, N> &source, int amount) {
        enum { needed = smaller(M + (step - 1) * UNIT, N) };
        registers<T, needed> nearer;
        copy_lanes(nearer, 0, source, 0, needed);
        NNET_SELECT(digit, choices, amount >> bits_left & 3) {
            const int first = digit * step * UNIT;
            const bool passes_end = (choices - 1) * step * UNIT + needed > int(N);
            copy_lanes(nearer, 0, source, first, passes_end ? smaller(needed, N - first) : int(needed));
        }
        funnel<step, UNIT>::shift(result, nearer, amount);
    }
};

template <int UNIT> struct funnel<1, UNIT> {
    template <class T, unsigned M, unsigned N> static NNET_INLINE void shift(array<T, M> &result, const array<T, N> &source, int) {
        copy_lanes(result, 0, source, 0, M);
    }
};

// A barrel shifter: chunk c of the result is chunk (c + amount) mod CHUNKS of `source`.
template <int CHUNKS, class T, unsigned M, unsigned N>
NNET_INLINE void rotate(array<T, M> &result, const array<T, N> &source, int amount) {
    registers<T, N + M> twice;
    copy_lanes(twice, 0, source, 0, N);
    copy_lanes(twice, N, source, 0, M);
    funnel<CHUNKS, N / CHUNKS>::shift(result, twice, amount);
}

NNET_END

#endif
