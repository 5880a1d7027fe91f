// Rows in their order, some of them more than once: nearest upsampling by any factor, and padding with the edge.
// It keeps one row.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::data_t            the type of an element
//   CFG::row_beats         beats in a row
//   CFG::again             for each output row of a pattern that recurs, whether the next is the same again
//   CFG::distance          the dependence distance
#ifndef NNET_KERNELS_REPEAT_H
#define NNET_KERNELS_REPEAT_H

#include "../../blocks/delay.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

template <class CFG> struct repeat_state {
    typedef delay<typename CFG::data_t, CFG::epilogue::lanes, CFG::row_beats, CFG::distance, CFG> line_t;
    line_t kept;
    counter<CFG::again::rows> row;
    bool replays = false;

    NNET_INLINE void advance() {
        if (!kept.advance()) return;
        replays = CFG::again::at(row.value);
        row.advance();
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void repeat(OUT &out, IN &in) {
    typedef repeat_state<CFG> state_t;
    static_assert(CFG::trips % CFG::row_beats == 0, "a call must have whole rows");
    NNET_LINE_RAM(state_t::line_t, ram)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::distance)
        if (result.ready()) {
            registers<typename CFG::data_t, CFG::epilogue::lanes> beat;
            if (!self.replays) {
                if (!arrived(in)) continue;
                beat = in.read();
            }
            NNET_LINE_REPLAY(self.kept, ram, beat, self.replays)
            result.put(out, beat);
            self.advance();
        }
        result.send(out);
        left.spend();
    }
}

NNET_END

#endif
