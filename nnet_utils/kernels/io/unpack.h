// From an input port whose beat is one word to a stream of lanes. It takes the low bits of each lane.
// It ignores any marks on a beat, which frame_packets.h and frame_video.h follow.
//
//   CFG::trips    beats of one call
//   CFG::format   see formats/plain.h
//   CFG::data_t   the type of a lane
#ifndef NNET_KERNELS_UNPACK_H
#define NNET_KERNELS_UNPACK_H

#include "../../blocks/counters.h"

NNET_BEGIN

template <class CFG, class OUT, class IN> NNET_KERNEL void unpack(OUT &out, IN &in) {
    typedef typename CFG::format format;
    typedef typename CFG::data_t data_t;
    static_assert(CFG::trips > 0, "a call must have a beat");
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (!arrived(in)) continue;
        const typename format::beat_t given = in.read();
        registers<data_t, format::lanes> beat;
        NNET_UNROLL(i, format::lanes) beat[i] = make<data_t>(format::get(given, i));
        out.write(beat);
        left.spend();
    }
}

NNET_END

#endif
