// From a `video` input to a stream of lanes, in which every picture is whole.
//
// What comes before a picture's start is dropped. A short line is filled with zeros, and a long one is cut.
// A picture that ends early is known by the start of the next. That beat waits here while the rest is filled,
// if need be until the next call.
//
//   CFG::trips        beats of one call
//   CFG::format       see formats/plain.h
//   CFG::data_t       the type of a lane
//   CFG::lines        of one picture
//   CFG::line_beats   beats of one line
#ifndef NNET_KERNELS_FRAME_VIDEO_H
#define NNET_KERNELS_FRAME_VIDEO_H

#include "../../blocks/mended.h"

NNET_BEGIN

struct picture_state {
    bool has_begun = false;
    bool fills_line = false; // the source's line has ended, and ours has not
    bool cuts_line = false;  // ours has ended, and the source's has not
};

template <class CFG, class OUT, class PIN, class IN> NNET_KERNEL void frame_video(OUT &out, PIN &bad_frames, IN &in) {
    typedef typename CFG::format format;
    typedef typename CFG::data_t data_t;
    typedef registers<data_t, format::lanes> pixels_t;
    static_assert(CFG::trips % (CFG::lines * CFG::line_beats) == 0, "a call must have whole pictures");
    NNET_STATE(counter<CFG::line_beats>, column)
    NNET_STATE(counter<CFG::lines>, line)
    NNET_STATE(picture_state, picture)
    NNET_STATE(countdown<CFG::trips>, left)
    NNET_KEPT(pixels_t, pixels) // the beat that was read last, and its marks
    NNET_KEPT(bool, starts_picture)
    NNET_KEPT(bool, ends_line)
    NNET_KEPT(bool, is_waiting) // for its picture's turn
    NNET_KEPT(bool, may_count)
    NNET_KEPT(int, mended)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (!(is_waiting | picture.fills_line)) {
            if (!arrived(in)) continue;
            const typename format::beat_t given = in.read();
            NNET_UNROLL(i, format::lanes) pixels[i] = make<data_t>(format::get(given, i));
            starts_picture = format::is_first(given);
            ends_line = format::is_last(given);
        }
        is_waiting = starts_picture & picture.has_begun & !picture.fills_line;
        const bool fills = is_waiting | picture.fills_line;
        const bool is_surplus = picture.cuts_line | !picture.has_begun;
        const bool drops = is_surplus & !starts_picture & !picture.fills_line;
        const bool line_is_full = column.is_last();

        may_count |= starts_picture & !picture.has_begun;
        count_mended(bad_frames, mended, may_count, fills | drops | (ends_line != line_is_full));

        picture.fills_line = !drops & !is_waiting & ends_line & !line_is_full;
        picture.cuts_line = (drops | line_is_full) & !fills & !ends_line;
        if (drops) continue;
        pixels_t beat;
        NNET_UNROLL(i, format::lanes) beat[i] = fills ? make<data_t>(0) : pixels[i];
        out.write(beat);
        picture.has_begun = !(column.advance() && line.advance());
        left.spend();
    }
}

NNET_END

#endif
