// Elementwise layers on any number of operands, changes of beat width, and constant tensors.
// All of it is the outlet's work.
//
//   CFG::trips      clocks of one call
//   CFG::epilogue   see nnet_outlet.h
#ifndef NNET_ELEMENTWISE_H
#define NNET_ELEMENTWISE_H

#include "nnet_outlet.h"

namespace nnet {

template <class CFG, class OUT, class... IN> NNET_KERNEL void elementwise(OUT &out, IN &...in) {
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        if (result.ready()) {
            if (!all_arrived(in...)) continue;
            result.put(out, in.read()...);
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class... IN> NNET_INLINE void elementwise_parallel(OUT *out, const IN *...in) {
    NNET_FLATTEN
    CFG::epilogue::apply(out, 0, in...);
}

} // namespace nnet

#endif
