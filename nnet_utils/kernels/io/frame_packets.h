// From a `dma` input to a stream of lanes, in which each packet is exactly one frame.
// A short packet is filled with zeros, and a long one is cut, both to the byte. A call ends when its last packet has.
//
//   CFG::trips         beats of one call
//   CFG::format        see formats/plain.h
//   CFG::data_t        the type of a lane
//   CFG::frame_beats   beats of one frame
//   CFG::last_bytes    the bytes that count in a frame's last beat
#ifndef NNET_KERNELS_FRAME_PACKETS_H
#define NNET_KERNELS_FRAME_PACKETS_H

#include "../../blocks/mended.h"

NNET_BEGIN

struct packet_state {
    bool fills = false; // the packet has ended, and the frame has not
    bool cuts = false;  // the frame has ended, and the packet has not
    bool may_count = true;
};

template <class CFG, class OUT, class PIN, class IN> NNET_KERNEL void frame_packets(OUT &out, PIN &bad_frames, IN &in) {
    typedef typename CFG::format format;
    typedef typename CFG::data_t data_t;
    const int lane_bytes = format::lane_bits / 8;
    static_assert(CFG::trips % CFG::frame_beats == 0, "a call must have whole frames");
    static_assert(CFG::last_bytes > 0 && CFG::last_bytes <= format::bytes, "last_bytes must lie within a beat");
    NNET_STATE(counter<CFG::frame_beats>, position)
    NNET_STATE(packet_state, packet)
    NNET_STATE(countdown<CFG::trips>, left)
    NNET_KEPT(int, mended)

    NNET_EACH_CLOCK(left.any() | packet.cuts) {
        NNET_PIPELINE
        typename format::beat_t given = typename format::beat_t();
        if (!packet.fills) {
            if (!arrived(in)) continue;
            given = in.read();
        }
        const bool packet_ends = packet.fills || format::is_last(given);
        const bool frame_ends = packet.cuts | position.is_last();

        registers<data_t, format::lanes> beat;
        bool is_fault = false;
        NNET_UNROLL(i, format::lanes) {
            unsigned long long mask = 0;
            NNET_UNROLL(b, lane_bytes) {
                const int byte = i * lane_bytes + b;
                const bool is_there = !packet.fills && format::is_kept(given, byte);
                const bool is_due = (!packet.cuts) & ((!frame_ends) | (byte < CFG::last_bytes));
                is_fault |= is_there != is_due;
                mask |= is_there ? 0xffull << 8 * b : 0;
            }
            beat[i] = make<data_t>(format::get(given, i) & mask);
        }
        if (!packet.cuts) {
            out.write(beat);
            position.advance();
            left.spend();
        }

        count_mended(bad_frames, mended, packet.may_count, is_fault);
        packet.may_count |= packet_ends & frame_ends;
        packet.fills = packet_ends & !frame_ends;
        packet.cuts = frame_ends & !packet_ends;
    }
}

NNET_END

#endif
