// A delay line of LENGTH beats: accumulators, line buffers and stored input vectors.
#ifndef NNET_BLOCKS_DELAY_H
#define NNET_BLOCKS_DELAY_H

#include "counters.h"
#include "lanes.h"
#include "storage.h"

NNET_BEGIN

// A line that comes round sooner than the dependence distance is a shift register. A longer one uses a RAM, which
// is a local of the kernel, since a pragma can name neither a member nor an argument. So kernels use a line through
// NNET_LINE_RAM and its kin in platforms/macros.h. The line that is its kernel's largest RAM is given the config.
template <class T, int LANES, int LENGTH, int DISTANCE, class CFG = void> struct delay {
    typedef typename stored<CFG, T>::type stored_t;
    static const bool in_ram = LENGTH >= DISTANCE;
    static const int ram_lanes = in_ram ? LANES : 0, register_lanes = LANES - ram_lanes;
    static const int ram_words = in_ram ? LENGTH : 1, stages = in_ram ? 1 : LENGTH;

    T held[stages][at_least_one(register_lanes)]; // oldest first
    counter<LENGTH> slot;
    bool filled;

    NNET_INLINE delay() : held{}, filled(false) { NNET_REGISTERS(held) }

    // Whether a read would meet a word of the RAM that was never written.
    NNET_INLINE bool is_blank() const { return in_ram && !filled; }

    template <class BEAT> NNET_INLINE void read(BEAT &beat) const { copy_lanes(beat, 0, held[0], 0, register_lanes); }

    template <class BEAT> NNET_INLINE void write(const BEAT &beat, int first) {
        NNET_UNROLL(stage, stages - 1) copy_lanes(held[stage], 0, held[stage + 1], 0, register_lanes);
        copy_lanes(held[stages - 1], 0, beat, first, register_lanes);
    }

    // Moves to the next slot, and tells whether that is the first again.
    NNET_INLINE bool advance() {
        const bool round = slot.advance();
        filled = filled || round;
        return round;
    }
};

NNET_END

#endif
