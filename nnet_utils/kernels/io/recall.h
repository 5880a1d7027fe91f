// Gives a state to each frame: zeros to the first one after a reset, and then what the frame before has left.
// The state itself waits in front of this kernel, so a reset has no RAM to clear.
//
//   CFG::trips    beats of one frame
//   CFG::data_t   the type of an element
//   CFG::lanes    in a beat
#ifndef NNET_KERNELS_RECALL_H
#define NNET_KERNELS_RECALL_H

#include "../../blocks/counters.h"

NNET_BEGIN

template <class CFG> struct recall_state {
    counter<CFG::trips> zeros;
    bool is_first_frame = true;
    countdown<CFG::trips> unwritten, unread; // a run that ends drops what its last frame leaves
};

template <class CFG, class OUT, class IN> NNET_KERNEL void recall(OUT &out, IN &in) {
    static_assert(free_running, "only a design that runs free keeps a state");
    NNET_STATE(recall_state<CFG>, self)

    NNET_EACH_CLOCK(self.unread.any()) {
        NNET_PIPELINE
        registers<typename CFG::data_t, CFG::lanes> beat;
        if (self.is_first_frame) {
            NNET_UNROLL(i, CFG::lanes) beat[i] = make<typename CFG::data_t>(0);
            self.is_first_frame = !self.zeros.advance();
        } else {
            if (!arrived(in)) continue;
            beat = in.read();
            self.unread.spend();
        }
        if (self.unwritten.any()) {
            out.write(beat);
            self.unwritten.spend();
        }
    }
}

NNET_END

#endif
