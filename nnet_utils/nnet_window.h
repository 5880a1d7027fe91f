// Sliding windows over a channels-last image, on line buffers: the front of Conv and the pools.
//
// One clock takes some channels of one pixel of the padded image. Where a window ends there, it emits all
// the taps of those channels, channel by channel. So its output beat is lanes x taps wide.
//
//   CFG::trips, epilogue   as in nnet_elementwise.h
//   CFG::data_t            the type of an element
//   CFG::lanes             channels in a clock
//   CFG::pixel_beats       clocks for a pixel
//   CFG::rows, columns     each has the image's `size`, its `pad_before` and `pad_after`, and the window's
//                          `taps`, `stride` and `dilation`
//   CFG::padding           the code of a padded pixel
//   CFG::distance          the dependence distance
#ifndef NNET_WINDOW_H
#define NNET_WINDOW_H

#include "nnet_delay.h"
#include "nnet_outlet.h"

namespace nnet {

// The position along the rows or the columns of the padded image.
template <class AXIS> struct window_axis {
    static const int padded = AXIS::pad_before + AXIS::size + AXIS::pad_after, reach = (AXIS::taps - 1) * AXIS::dilation;
    counter<padded> position;
    int wait; // pixels until a window ends
    bool in_image, ends_window;

    NNET_INLINE window_axis() : wait(reach), in_image(AXIS::pad_before == 0), ends_window(reach == 0) {}

    // Tells whether the axis starts over.
    NNET_INLINE bool advance() {
        NNET_FLATTEN
#ifdef NNET_UNTIMED // the same from the position alone, which g++ compiles much sooner
        const bool wraps = position.advance();
        in_image = unsigned(position.value - AXIS::pad_before) < unsigned(AXIS::size);
        ends_window = (position.value >= reach) & ((position.value - reach) % AXIS::stride == 0);
#else
        const bool enters = position.value == AXIS::pad_before - 1, leaves = position.value == padded - AXIS::pad_after - 1;
        const bool wraps = position.advance();
        const int next_wait = wraps ? reach : ends_window ? AXIS::stride - 1 : wait - 1;
        in_image = wraps ? AXIS::pad_before == 0 : enters || (in_image && !leaves);
        ends_window = wraps ? reach == 0 : ends_window ? AXIS::stride == 1 : wait == 1;
        wait = narrow<reach + AXIS::stride>(next_wait);
#endif
        return wraps;
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void window(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef window_axis<typename CFG::columns> column_axis;
    const int lanes = CFG::lanes, height = CFG::rows::taps, width = CFG::columns::taps, column_size = height * lanes;
    const int row_delay = CFG::rows::dilation * column_axis::padded * CFG::pixel_beats;
    const int column_delay = CFG::columns::dilation * CFG::pixel_beats;
    typedef delay<data_t, column_size - lanes, row_delay, CFG::distance> row_line;
    typedef delay<data_t, (width - 1) * column_size, column_delay, CFG::distance> column_line;
    NNET_LINE(row_line, rows_above, row_ram)
    NNET_LINE(column_line, columns_before, column_ram)
    NNET_STATE(counter<CFG::pixel_beats>, channels)
    NNET_STATE(column_axis, across)
    NNET_STATE(window_axis<typename CFG::rows>, down)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_INDEPENDENT(row_ram, CFG::distance)
    NNET_INDEPENDENT(column_ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        NNET_DISTANCE(row_ram, CFG::distance)
        NNET_DISTANCE(column_ram, CFG::distance)
        if (result.ready()) {
            array<data_t, lanes> pixel;
            array<data_t, column_size> column = {};
            array<data_t, width * column_size> taps = {};
            NNET_REGISTERS(pixel.data)
            NNET_REGISTERS(column.data)
            NNET_REGISTERS(taps.data)
            if (across.in_image && down.in_image) {
                if (!arrived(in)) continue;
                pixel = in.read();
            } else {
                NNET_LANES(c, lanes) pixel[c] = make<data_t>(CFG::padding + 0);
            }
            NNET_COPY(column.data, column_size - lanes, pixel.data, 0, lanes)
            NNET_LINE_SHIFT(rows_above, row_ram, column, lanes)
            NNET_COPY(taps.data, (width - 1) * column_size, column.data, 0, column_size)
            NNET_LINE_SHIFT(columns_before, column_ram, taps, column_size)
            if (across.ends_window && down.ends_window) {
                array<data_t, width * column_size> beat;
                NNET_REGISTERS(beat.data)
                NNET_LANES(c, lanes) {
                    NNET_UNROLL(tap, height * width) {
                        const int y = tap / width, x = tap % width;
                        beat[c * height * width + tap] = taps[x * column_size + y * lanes + c];
                    }
                }
                result.put(out, beat);
            }
            if (channels.advance() && across.advance()) down.advance();
        }
        result.send(out);
        left.spend();
    }
}

} // namespace nnet

#endif
