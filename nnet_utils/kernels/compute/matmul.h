// Products of two tensors. The matrices are stored as they arrive, in whatever order that is, and the vectors
// stream past them. A RAM word is the tile of the matrices that one clock multiplies by.
//
//   CFG::tile                        what one clock computes: see blocks/products.h
//   CFG::matrix::element_t           the type of the second tensor
//   CFG::matrix::group_stride        how far apart in a word the elements of two groups are; likewise
//     output_stride, input_stride
//   CFG::input_folds, output_folds   as in dense.h
//   CFG::last_inputs                 the lanes that count in a vector's last beat. Both operands are padded to whole tiles.
//   CFG::matrix_lanes                the lanes in which the matrices arrive. Each such beat is a piece of a word.
//   CFG::written_word, written_piece walks that say where each beat of a block of matrices goes
//   CFG::read_word                   the walk that gives each clock's word
//   CFG::flow                        see blocks/flow.h. An output beat is a clock of products.
//   CFG::vectors                     in io_parallel, the vectors of a call
//   CFG::matrix_start                and where the matrix of each starts
#ifndef NNET_KERNELS_MATMUL_H
#define NNET_KERNELS_MATMUL_H

#include "../../blocks/cursors.h"
#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/products.h"

NNET_BEGIN

// A tile whose weights are in registers.
template <class TILE, class MATRIX> struct loaded_tile : TILE {
    typedef typename MATRIX::element_t matrix_t;
    static const int size = TILE::groups * TILE::outputs * TILE::inputs;
    typedef registers<matrix_t, size> weights_t;

    struct weight {
        static NNET_INLINE typename TILE::product_t at(const weights_t &weights, int place) { return code(weights[place]); }
    };

    // Puts the elements from `first` on into the order of a row of weights.
    template <class WORD> static NNET_INLINE void arrange(weights_t &weights, const WORD &word, int first) {
        NNET_UNROLL(g, TILE::groups) {
            NNET_UNROLL(o, TILE::outputs) {
                const int row = (g * TILE::outputs + o) * TILE::inputs;
                const int start = first + g * MATRIX::group_stride + o * MATRIX::output_stride;
                NNET_UNROLL(i, TILE::inputs) weights[row + i] = word[start + i * MATRIX::input_stride];
            }
        }
    }
};

template <class CFG> struct matmul_state {
    typedef loaded_tile<typename CFG::tile, typename CFG::matrix> tile;
    typedef folded_product<tile, CFG::input_folds, CFG::output_folds, CFG::flow::distance> product_t;
    static_assert(tile::size % CFG::matrix_lanes == 0, "matrix_lanes must divide a tile");
    static const int pieces = tile::size / CFG::matrix_lanes;
    static const int ram_words = CFG::flow::capacity / pieces, block_words = CFG::flow::input_beats / pieces;

    ring_cursor<typename CFG::written_word, ram_words, block_words> writer;
    ring_cursor<typename CFG::read_word, ram_words, block_words> reader;
    flow_control<typename CFG::flow> flow;
    int piece = 0;
    product_t product;
};

template <class CFG, class OUT, class VECTORS, class MATRICES>
NNET_KERNEL void matmul(OUT &out, VECTORS &vectors, MATRICES &matrices) {
    typedef matmul_state<CFG> state_t;
    typedef typename state_t::tile tile;
    typedef typename stored<CFG, typename tile::matrix_t>::type stored_t;
    NNET_BANKS(stored_t, ram, tile::size, state_t::ram_words)
    NNET_LINE_RAM(state_t::product_t::line_t, line_ram)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(ram, CFG::flow::distance)
    NNET_DISTANCE_BEFORE(line_ram, CFG::flow::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::flow::distance)
        NNET_DISTANCE(line_ram, CFG::flow::distance)
        // Both streams are polled. Waiting for a vector would keep the next matrices out.
        progress read, written;
        typename state_t::product_t::beat_t x;
        if (self.flow.may_read() && (self.product.replays() || vectors.read_nb(x))) {
            NNET_WORKS
            NNET_UNROLL(i, tile::inputs) {
                if (i >= CFG::last_inputs && self.product.vector.slot.is_last()) x[i] = make<typename tile::data_t>(0);
            }
            NNET_LINE_REPLAY(self.product.vector, line_ram, x, self.product.replays())
            const int address = self.reader.address();
            typename tile::weights_t word, weights;
            NNET_UNROLL(i, tile::size) word[i] = ram[address][i];
            tile::arrange(weights, word, 0);
            if (self.product.add(x, weights)) result.put(out, self.product.sums);
            read.count(self.reader.advance());
        }
        result.send(out);

        registers<typename tile::matrix_t, CFG::matrix_lanes> given;
        if (self.flow.may_write() && matrices.read_nb(given)) {
            const int address = self.writer.address();
            NNET_SELECT(p, state_t::pieces, self.piece) {
                NNET_UNROLL(i, CFG::matrix_lanes) ram[address][p * CFG::matrix_lanes + i] = given[i];
            }
            const loop_step step = self.writer.advance();
            self.piece = add_mod<state_t::pieces>(self.piece, gain<typename CFG::written_piece, state_t::pieces>(step));
            written.count(step);
        }
        self.flow.tick(written, read);
    }
}

// Everything is unrolled. The tool shares multipliers as far as the top function's interval lets it.
template <class CFG, class OUT, class VECTORS, class MATRICES>
NNET_INLINE void matmul_parallel(OUT *out, const VECTORS *vectors, const MATRICES *matrices) {
    typedef loaded_tile<typename CFG::tile, typename CFG::matrix> tile;
    static_assert(CFG::matrix_start::count == CFG::vectors, "matrix_start needs an entry for each vector");
    NNET_WIRES(typename tile::sum_t, sums, CFG::vectors * tile::outputs)
    NNET_UNROLL(v, CFG::vectors) {
        typename tile::weights_t weights;
        tile::arrange(weights, matrices, CFG::matrix_start::at(v));
        multiply<tile>(vectors, v * tile::inputs, weights, true, sums, v * tile::outputs);
    }
    CFG::epilogue::apply(out, 0, sums);
}

NNET_END

#endif
