// Rows in their order, some of them more than once: nearest upsampling by any factor, and padding with the edge.
// It keeps one row.
//
//   CFG::trips, epilogue   as in nnet_elementwise.h
//   CFG::data_t            the type of an element
//   CFG::row_beats         beats in a row
//   CFG::rows              output rows after which the pattern starts over
//   CFG::again(row)        whether the output row after that one is the same again
//   CFG::distance          the dependence distance
#ifndef NNET_REPEAT_H
#define NNET_REPEAT_H

#include "nnet_delay.h"
#include "nnet_outlet.h"

namespace nnet {

template <class CFG, class OUT, class IN> NNET_KERNEL void repeat(OUT &out, IN &in) {
    typedef delay<typename CFG::data_t, CFG::epilogue::lanes, CFG::row_beats, CFG::distance> line;
    NNET_LINE(line, kept, ram)
    NNET_STATE(counter<CFG::rows>, row)
    NNET_STATE(zeroed<bool>, replays)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_INDEPENDENT(ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        NNET_DISTANCE(ram, CFG::distance)
        if (result.ready()) {
            array<typename CFG::data_t, CFG::epilogue::lanes> beat;
            NNET_REGISTERS(beat.data)
            if (replays.value) {
                NNET_LINE_READ(kept, ram, beat)
            } else {
                if (!arrived(in)) continue;
                beat = in.read();
            }
            if (!replays.value || !line::in_ram) NNET_LINE_WRITE(kept, ram, beat, 0)
            result.put(out, beat);
            if (kept.advance()) {
                replays.value = CFG::again(row.value);
                row.advance();
            }
        }
        result.send(out);
        left.spend();
    }
}

} // namespace nnet

#endif
