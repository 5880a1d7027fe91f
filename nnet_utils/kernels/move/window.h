// Sliding windows over a channels-last image, on line buffers: the front of Conv and the pools.
//
// One clock takes some channels of one pixel of the padded image. Where a window ends there, it emits all
// the taps of those channels, channel by channel. So its output beat is lanes x taps wide.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::data_t            the type of an element
//   CFG::channels          of a pixel
//   CFG::lanes             channels in a clock
//   CFG::rows, columns     each has the image's `size`, its `pad_before` and `pad_after`, and the window's
//                          `taps`, `stride` and `dilation`
//   CFG::padding           the code of a padded pixel
//   CFG::distance          the dependence distance
#ifndef NNET_KERNELS_WINDOW_H
#define NNET_KERNELS_WINDOW_H

#include "../../blocks/delay.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

// The position along the rows or the columns of the padded image.
template <class AXIS> struct window_axis {
    static const int padded = AXIS::pad_before + AXIS::size + AXIS::pad_after, reach = (AXIS::taps - 1) * AXIS::dilation;
    static_assert(reach < padded, "the window must fit the padded image");
    counter<padded> position;
    int wait = reach; // pixels until a window ends
    bool in_image = AXIS::pad_before == 0, ends_window = reach == 0;

    // Tells whether the axis starts over.
    NNET_INLINE bool advance() {
        const bool enters = position.value == AXIS::pad_before - 1, leaves = position.value == padded - AXIS::pad_after - 1;
        const bool wraps = position.advance();
        const int next_wait = wraps ? int(reach) : ends_window ? AXIS::stride - 1 : wait - 1;
        in_image = wraps ? AXIS::pad_before == 0 : enters || (in_image && !leaves);
        ends_window = wraps ? reach == 0 : ends_window ? AXIS::stride == 1 : wait == 1;
        wait = narrow<reach + AXIS::stride>(next_wait);
        return wraps;
    }
};

template <class CFG> struct window_state {
    static_assert(CFG::channels % CFG::lanes == 0, "lanes must divide the channels");
    typedef window_axis<typename CFG::columns> column_axis;
    static const int pixel_beats = CFG::channels / CFG::lanes, column_size = CFG::rows::taps * CFG::lanes;
    static const int row_delay = CFG::rows::dilation * column_axis::padded * pixel_beats;
    static const int column_delay = CFG::columns::dilation * pixel_beats;
    typedef delay<typename CFG::data_t, column_size - CFG::lanes, row_delay, CFG::distance, CFG> row_line;
    typedef delay<typename CFG::data_t, (CFG::columns::taps - 1) * column_size, column_delay, CFG::distance> column_line;

    row_line rows_above;
    column_line columns_before;
    counter<pixel_beats> channels;
    column_axis across;
    window_axis<typename CFG::rows> down;

    NNET_INLINE void advance() {
        rows_above.advance();
        columns_before.advance();
        if (channels.advance() && across.advance()) down.advance();
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void window(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef window_state<CFG> state_t;
    const int lanes = CFG::lanes, height = CFG::rows::taps, width = CFG::columns::taps, column_size = height * lanes;
    NNET_LINE_RAM(state_t::row_line, row_ram)
    NNET_LINE_RAM(state_t::column_line, column_ram)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(row_ram, CFG::distance)
    NNET_DISTANCE_BEFORE(column_ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(row_ram, CFG::distance)
        NNET_DISTANCE(column_ram, CFG::distance)
        if (result.ready()) {
            registers<data_t, lanes> pixel;
            if (self.across.in_image && self.down.in_image) {
                if (!arrived(in)) continue;
                pixel = in.read();
            } else {
                NNET_UNROLL(c, lanes) pixel[c] = make<data_t>(CFG::padding + 0);
            }

            // The pixel goes below those of the rows above. The line keeps all but the top one.
            registers<data_t, column_size> column = cleared;
            copy_lanes(column, column_size - lanes, pixel, 0, lanes);
            if (!self.rows_above.is_blank()) NNET_LINE_READ(self.rows_above, row_ram, column)
            NNET_LINE_WRITE(self.rows_above, row_ram, column, lanes)

            // In the same way, the column goes beside those before it.
            registers<data_t, width * column_size> taps = cleared;
            copy_lanes(taps, (width - 1) * column_size, column, 0, column_size);
            if (!self.columns_before.is_blank()) NNET_LINE_READ(self.columns_before, column_ram, taps)
            NNET_LINE_WRITE(self.columns_before, column_ram, taps, column_size)

            if (self.across.ends_window && self.down.ends_window) {
                registers<data_t, width * column_size> beat;
                NNET_UNROLL(c, lanes) {
                    NNET_UNROLL(y, height) {
                        NNET_UNROLL(x, width) beat[(c * height + y) * width + x] = taps[x * column_size + y * lanes + c];
                    }
                }
                result.put(out, beat);
            }
            self.advance();
        }
        result.send(out);
        left.spend();
    }
}

NNET_END

#endif
