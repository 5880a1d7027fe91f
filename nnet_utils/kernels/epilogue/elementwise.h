// Elementwise layers on any number of operands, changes of beat width, and constant tensors.
// All of it is the outlet's work.
//
//   CFG::trips      clocks of one call
//   CFG::epilogue   see blocks/outlet.h
#ifndef NNET_KERNELS_ELEMENTWISE_H
#define NNET_KERNELS_ELEMENTWISE_H

#include "../../blocks/outlet.h"

NNET_BEGIN

template <class CFG, class OUT, class... IN> NNET_KERNEL void elementwise(OUT &out, IN &...in) {
    static_assert(CFG::trips % (CFG::epilogue::gather * CFG::epilogue::split) == 0, "trips must make whole beats");
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (result.ready()) {
            if (!all_arrived(in...)) continue;
            result.put(out, in.read()...);
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class... IN> NNET_INLINE void elementwise_parallel(OUT *out, const IN *...in) {
    CFG::epilogue::apply(out, 0, in...);
}

NNET_END

#endif
