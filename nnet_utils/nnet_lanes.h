// Wires and multiplexers that move the lanes of a beat.
#ifndef NNET_LANES_H
#define NNET_LANES_H

#include "nnet_port.h"

// Moves `count` neighbouring lanes: between two beats, or between a beat and neighbouring banks of a RAM.
#ifndef NNET_COPY
#define NNET_COPY(to, to_first, from, from_first, count)                                           \
    { NNET_LANES(lane, count) to[(to_first) + lane] = from[(from_first) + lane]; }
#define NNET_LOAD_LANES(to, to_first, ram, bank, address, count)                                   \
    { NNET_LANES(lane, count) to[(to_first) + lane] = NNET_LOAD(ram, (bank) + lane, address); }
#define NNET_STORE_LANES(ram, bank, address, from, from_first, count)                              \
    { NNET_LANES(lane, count) NNET_STORE(ram, (bank) + lane, address, from[(from_first) + lane]); }
#endif

namespace nnet {

// One lane of a beat.
template <class T, unsigned N> NNET_INLINE T pick(const array<T, N> &beat, int lane) {
    NNET_FLATTEN
    T picked = beat[0];
    NNET_SELECT(i, int(N), lane) picked = beat[i];
    return picked;
}

// A funnel shifter: `result` takes the lanes of `source` from lane amount * UNIT on, for an amount below
// POSITIONS. Each stage takes two bits of the amount, the highest first, as a multiplexer of four fills a
// six-input LUT. In software one stage takes all the bits. It works in `source`.
template <int POSITIONS, int UNIT, class T, unsigned M, unsigned N>
NNET_INLINE void funnel(array<T, M> &result, array<T, N> &source, int amount) {
    NNET_FLATTEN
    enum { bits = NNET_SHORTCUTS ? 16 : 2, choices = 1 << bits, stages = (ceil_log2(POSITIONS) + bits - 1) / bits };
    NNET_UNROLL(stage, stages - 1) {
        const int weight = 1 << bits * (stages - 1 - stage), still_needed = M + (weight - 1) * UNIT;
        NNET_SELECT(digit, choices, amount >> bits * (stages - 1 - stage) & (choices - 1)) {
            const int shift = digit * weight * UNIT;
            NNET_LANES(i, int(N)) {
                if (digit * weight < POSITIONS && i < still_needed && i + shift < int(N)) source[i] = source[i + shift];
            }
        }
    }
    if (!NNET_SHORTCUTS) NNET_COPY(result.data, 0, source.data, 0, int(M))
    NNET_SELECT(digit, (POSITIONS < choices ? POSITIONS : choices), POSITIONS == 1 ? 0 : amount & (choices - 1)) {
        NNET_COPY(result.data, 0, source.data, digit * UNIT, int(M))
    }
}

// A barrel shifter: chunk c of the result is chunk (c + amount) mod CHUNKS of `source`.
template <int CHUNKS, class T, unsigned M, unsigned N>
NNET_INLINE void rotate(array<T, M> &result, const array<T, N> &source, int amount) {
    NNET_FLATTEN
    if (CHUNKS == 1) {
        NNET_COPY(result.data, 0, source.data, 0, int(M))
        return;
    }
    array<T, N + M> twice;
    NNET_REGISTERS(twice.data)
    NNET_COPY(twice.data, 0, source.data, 0, int(N))
    NNET_COPY(twice.data, N, source.data, 0, int(M))
    funnel<CHUNKS, N / CHUNKS>(result, twice, amount);
}

} // namespace nnet

#endif
