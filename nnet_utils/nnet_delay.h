// A delay line of LENGTH beats: accumulators, line buffers and stored input vectors.
#ifndef NNET_DELAY_H
#define NNET_DELAY_H

#include "nnet_counters.h"
#include "nnet_lanes.h"

namespace nnet {

// A line that comes round sooner than the dependence distance is a shift register. A longer one uses a RAM,
// which is a local of the kernel, since a pragma can name neither a member nor an argument.
template <class T, int LANES, int LENGTH, int DISTANCE> struct delay {
    typedef T data_t;
    static const bool in_ram = LENGTH >= DISTANCE;
    static const int ram_lanes = in_ram ? LANES : 0, register_lanes = LANES - ram_lanes;
    static const int depth = in_ram ? LENGTH : 1, slots = in_ram ? 1 : LENGTH;

    T registers[slots][at_least_one(register_lanes)]; // oldest first
    counter<LENGTH> at;
    bool filled;

    NNET_INLINE delay() : registers{}, filled(false) { NNET_REGISTERS(registers) }

    template <class BEAT> NNET_INLINE void read(BEAT &beat) const {
        NNET_FLATTEN
        NNET_COPY(beat.data, 0, registers[0], 0, register_lanes)
    }

    template <class BEAT> NNET_INLINE void write(const BEAT &beat, int first) {
        NNET_FLATTEN
        NNET_LANES(slot, slots - 1) NNET_COPY(registers[slot], 0, registers[slot + 1], 0, register_lanes)
        NNET_COPY(registers[slots - 1], 0, beat.data, first, register_lanes)
    }

    // Moves to the next slot, and tells whether that is the first again.
    NNET_INLINE bool advance() {
        NNET_FLATTEN
        const bool round = at.advance();
        filled = filled || round;
        return round;
    }
};

} // namespace nnet

// Declares a line of the given delay type, and its RAM.
#define NNET_LINE(type, line, ram)                                                                 \
    NNET_RAM(typename type::data_t, ram, nnet::at_least_one(type::ram_lanes), type::depth)         \
    NNET_STATE(type, line)

// Reads what was written one round ago into the first lanes of `beat`.
#define NNET_LINE_READ(line, ram, beat)                                                            \
    {                                                                                              \
        NNET_LOAD_LANES(beat.data, 0, ram, 0, line.at.value, line.ram_lanes)                       \
        line.read(beat);                                                                           \
    }

// Writes the lanes of `beat` that start at `first`. Every slot of a round must be written.
#define NNET_LINE_WRITE(line, ram, beat, first)                                                    \
    {                                                                                              \
        NNET_STORE_LANES(ram, 0, line.at.value, beat.data, first, line.ram_lanes)                  \
        line.write(beat, first);                                                                   \
    }

// `taps` ends in `fresh` new lanes. Puts before them what those were 1, 2, ... rounds ago.
#define NNET_LINE_SHIFT(line, ram, taps, fresh)                                                    \
    {                                                                                              \
        if (line.filled || !line.in_ram) NNET_LINE_READ(line, ram, taps)                           \
        NNET_LINE_WRITE(line, ram, taps, fresh)                                                    \
        line.advance();                                                                            \
    }

#endif
