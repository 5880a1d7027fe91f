// From a stream of lanes to an output port whose beat is one word. A lane is extended by its sign, or with zeros.
//
//   CFG::trips         beats of one call
//   CFG::format        see formats/plain.h
//   CFG::data_t        the type of a lane
//   CFG::packets       of one frame: 1, or the lines of one picture
//   CFG::packet_beats  beats of one packet
//   CFG::last_bytes    the bytes that count in a packet's last beat
#ifndef NNET_KERNELS_PACK_H
#define NNET_KERNELS_PACK_H

#include "../../blocks/counters.h"

NNET_BEGIN

template <class CFG, class OUT, class IN> NNET_KERNEL void pack(OUT &out, IN &in) {
    typedef typename CFG::format format;
    static_assert(CFG::trips % (CFG::packets * CFG::packet_beats) == 0, "a call must have whole frames");
    static_assert(CFG::last_bytes <= format::bytes, "last_bytes must lie within a beat");
    NNET_STATE(counter<CFG::packet_beats>, position)
    NNET_STATE(counter<CFG::packets>, packet)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (!arrived(in)) continue;
        const registers<typename CFG::data_t, format::lanes> given = in.read();
        typename format::beat_t beat = typename format::beat_t();
        NNET_UNROLL(i, format::lanes) format::set(beat, i, code(given[i]));
        const bool first = (position.value == 0) & (packet.value == 0), last = position.advance();
        if (last) packet.advance();
        format::mark(beat, first, last, last ? int(CFG::last_bytes) : int(format::bytes));
        out.write(beat);
        left.spend();
    }
}

NNET_END

#endif
