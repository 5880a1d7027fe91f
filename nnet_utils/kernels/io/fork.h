// Gives every reader of a tensor a stream of its own. With no reader, it drains an unused input.
//
//   CFG::trips    beats of one call
//   CFG::data_t   the type of an element
//   CFG::lanes    in a beat
#ifndef NNET_KERNELS_FORK_H
#define NNET_KERNELS_FORK_H

#include "../../blocks/counters.h"

NNET_BEGIN

// As in every call the outputs come first, so the input is the last of the streams.
template <class BEAT, class IN> NNET_INLINE bool hand_on(BEAT &beat, IN &in) {
    if (!arrived(in)) return false;
    beat = in.read();
    return true;
}

template <class BEAT, class OUT, class NEXT, class... REST>
NNET_INLINE bool hand_on(BEAT &beat, OUT &out, NEXT &next, REST &...rest) {
    if (!hand_on(beat, next, rest...)) return false;
    out.write(beat);
    return true;
}

template <class CFG, class... STREAMS> NNET_KERNEL void fork(STREAMS &...streams) {
    static_assert(CFG::trips > 0, "a call must have a beat");
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        registers<typename CFG::data_t, CFG::lanes> beat;
        if (hand_on(beat, streams...)) left.spend();
    }
}

NNET_END

#endif
