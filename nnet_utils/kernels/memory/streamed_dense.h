// A product or a convolution whose weights pass by once for each band of an image. A beat of weights is multiplied by
// every window of the band before the next is taken, so weights flow at an even pace and are never stored.
// A band's results leave output by output. For a plain product, a band is a block of vectors.
//
//   CFG::tile          what one clock computes, for one output: see blocks/products.h
//   CFG::weight_t      the type of a weight
//   CFG::image_lanes   the lanes in which the image arrives. They are gathered into words of one tile.
//   CFG::windows       in a band
//   CFG::input_folds   the beats of one output's weights
//   CFG::outputs       in all
//   CFG::read_word     the walk over an image that gives each clock's word
//   CFG::bands         how the image passes through a ring of RAM:
//     images, in_image       in one call, and the bands of each
//     words, step            of a band, and from one to the next. Neighbours may share rows.
//     capacity, distance     as in blocks/flow.h
#ifndef NNET_KERNELS_STREAMED_DENSE_H
#define NNET_KERNELS_STREAMED_DENSE_H

#include "../../blocks/cursors.h"
#include "../../blocks/delay.h"
#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/products.h"

NNET_BEGIN

// The writer may fill what is free, and the reader may start a band that is whole.
template <class BANDS> class band_flow {
    static const int most = BANDS::capacity + BANDS::words + BANDS::step;
    static_assert(BANDS::capacity >= BANDS::words, "capacity must hold a band");
    allowance<BANDS::capacity, most> room;
    allowance<1 - BANDS::words, most> stock;
    delayed_flag<BANDS::distance - 1> written, freed, freed_image;
    counter<BANDS::in_image> band;
    countdown<BANDS::images> unwritten, unread;

    static NNET_INLINE int words_left_behind(bool ends_band, bool ends_image) {
        return ends_image ? int(BANDS::words) : ends_band ? int(BANDS::step) : 0;
    }

  public:
    static const int image_words = (BANDS::in_image - 1) * BANDS::step + BANDS::words;

    NNET_INLINE bool is_busy() const { return unread.any(); }
    NNET_INLINE bool may_write() const { return room.any() & unwritten.any(); }
    NNET_INLINE bool may_read() const { return stock.any(); }

    NNET_INLINE void tick(progress writer, bool ends_band) {
        const bool ends_image = ends_band && band.advance();
        room.change(words_left_behind(freed.seen(), freed_image.seen()), writer.moved);
        stock.change(written.seen(), words_left_behind(ends_band, ends_image));
        written.push(writer.moved), freed.push(ends_band), freed_image.push(ends_image);
        if (writer.ended_block) unwritten.spend();
        if (ends_image) unread.spend();
    }
};

template <class CFG> struct streamed_dense_state {
    typedef with_given_row<typename CFG::tile> tile;
    typedef band_flow<typename CFG::bands> flow_t;
    typedef delay<typename tile::sum_t, (CFG::input_folds > 1 ? 1 : 0), CFG::windows, CFG::bands::distance> line_t;
    static_assert(tile::groups * tile::outputs == 1, "a clock works on one output");
    static_assert(tile::inputs % CFG::image_lanes == 0, "image_lanes must divide a tile");

    counter<CFG::bands::capacity> written_word;
    counter<flow_t::image_words> arrived_words;
    ring_cursor<typename CFG::read_word, CFG::bands::capacity, flow_t::image_words> reader;
    flow_t flow;
    registers<typename tile::data_t, tile::inputs> gathered = cleared;
    counter<tile::inputs / CFG::image_lanes> piece;
    registers<typename CFG::weight_t, tile::inputs> weights = cleared;
    line_t open_sums;
    counter<CFG::input_folds> fold;
    counter<CFG::outputs> output;
    bool has_weights = false, has_sums = false;
};

template <class CFG, class OUT, class IMAGES, class WEIGHTS>
NNET_KERNEL void streamed_dense(OUT &out, IMAGES &images, WEIGHTS &weights) {
    typedef streamed_dense_state<CFG> state_t;
    typedef typename state_t::tile tile;
    typedef typename stored<CFG, typename tile::data_t>::type stored_t;
    const int lanes = tile::inputs, new_lanes = CFG::image_lanes;
    NNET_RAM(stored_t, ram, lanes, CFG::bands::capacity)
    NNET_LINE_RAM(state_t::line_t, sum_ram)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(ram, CFG::bands::distance)
    NNET_DISTANCE_BEFORE(sum_ram, CFG::bands::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::bands::distance)
        NNET_DISTANCE(sum_ram, CFG::bands::distance)
        // Both streams are polled. Waiting for weights would keep the next image out.
        progress written;
        bool ends_band = false;
        registers<typename CFG::weight_t, lanes> next_weights;
        if (self.flow.may_read() && (self.has_weights || weights.read_nb(next_weights))) {
            NNET_WORKS
            if (!self.has_weights) self.weights = next_weights;
            const int address = self.reader.address();
            registers<typename tile::data_t, lanes> word;
            NNET_UNROLL(i, lanes) word[i] = ram[address][i];
            registers<typename tile::sum_t, 1> sum(cleared);
            if (self.has_sums) { NNET_LINE_READ(self.open_sums, sum_ram, sum) }
            multiply<tile>(word, 0, self.weights, !self.has_sums, sum, 0);
            NNET_LINE_WRITE(self.open_sums, sum_ram, sum, 0)
            if (self.fold.is_last()) result.put(out, sum);
            self.has_weights = !self.open_sums.advance();
            if (!self.has_weights) self.has_sums = !self.fold.advance();
            if (!self.has_weights & !self.has_sums) ends_band = self.output.advance();
            self.reader.advance();
        }
        result.send(out);

        registers<typename tile::data_t, new_lanes> given;
        if (self.flow.may_write() && images.read_nb(given)) {
            NNET_UNROLL(i, lanes - new_lanes) self.gathered[i] = self.gathered[i + new_lanes];
            copy_lanes(self.gathered, lanes - new_lanes, given, 0, new_lanes);
            if (self.piece.advance()) {
                const int address = self.written_word.value;
                NNET_UNROLL(i, lanes) ram[address][i] = self.gathered[i];
                self.written_word.advance();
                written.moved = true, written.ended_block = self.arrived_words.advance();
            }
        }
        self.flow.tick(written, ends_band);
    }
}

NNET_END

#endif
