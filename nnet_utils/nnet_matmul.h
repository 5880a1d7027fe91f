// Products of two tensors. The matrices are stored as they arrive, in whatever order that is, and the vectors
// stream past them. A RAM word is the tile of the matrices that one clock multiplies by.
//
//   CFG::arithmetic          what one clock computes. Beside what nnet_dense.h explains, it has:
//     matrix_t               the type of a matrix's element
//     group_stride           how far apart in a word the elements of two groups are; likewise
//     output_stride, input_stride
//   CFG::input_folds, output_folds   as in nnet_dense.h
//   CFG::last_inputs         the lanes that count in a vector's last beat. Vectors and matrices are padded to whole tiles.
//   CFG::matrix_lanes        the lanes in which the matrices arrive
//   CFG::parts               such beats in a word
//   CFG::part_step(axis)     how far the part moves on, when an axis of the writer goes up by one
//   CFG::blocks, depth, distance, writer, reader   see nnet_buffer.h. A beat of the reader is a clock of products.
//   CFG::vectors             in io_parallel, the vectors of a call
//   CFG::matrix_start(v)     and where the matrix of each starts
#ifndef NNET_MATMUL_H
#define NNET_MATMUL_H

#include "nnet_buffer.h"
#include "nnet_dense.h"

namespace nnet {

// The arithmetic of nnet_dense.h, with its weights in registers.
template <class ARITHMETIC> struct with_tile : ARITHMETIC {
    static const int size = ARITHMETIC::groups * ARITHMETIC::outputs * ARITHMETIC::inputs;
    typedef array<typename ARITHMETIC::matrix_t, size> tile_t;

    static NNET_INLINE typename ARITHMETIC::product_t weight(const tile_t &tile, int place) {
        NNET_FLATTEN
        return code(tile[place]);
    }

    // Puts the elements from `first` on into the order of a row of weights.
    template <class WORD> static NNET_INLINE void arrange(tile_t &tile, const WORD &word, int first) {
        NNET_FLATTEN
        NNET_LANES(g, ARITHMETIC::groups) {
            NNET_LANES(o, ARITHMETIC::outputs) {
                const int row = (g * ARITHMETIC::outputs + o) * ARITHMETIC::inputs;
                const int start = first + g * ARITHMETIC::group_stride + o * ARITHMETIC::output_stride;
                NNET_LANES(i, ARITHMETIC::inputs) tile[row + i] = word[start + i * ARITHMETIC::input_stride];
            }
        }
    }
};

template <class CFG, class OUT, class VECTORS, class MATRICES>
NNET_KERNEL void matmul(OUT &out, VECTORS &vectors, MATRICES &matrices) {
    typedef with_tile<typename CFG::arithmetic> product;
    typedef typename product::data_t data_t;
    typedef typename product::matrix_t matrix_t;
    typedef array<data_t, product::groups * product::inputs> beat_t;
    typedef zeroed<array<typename product::sum_t, product::groups * product::outputs> > sums_t;
    typedef delay<data_t, (CFG::output_folds > 1 ? beat_t::size : 0), CFG::input_folds, CFG::distance> line;
    NNET_BANKS(matrix_t, ram, product::size, CFG::depth)
    NNET_STATE(cursor<typename CFG::writer>, writer)
    NNET_STATE(cursor<typename CFG::reader>, reader)
    NNET_STATE(flow_control<CFG>, flow)
    NNET_STATE(zeroed<int>, part)
    NNET_LINE(line, vector, line_ram)
    NNET_STATE(sums_t, sums)
    NNET_STATE(counter<CFG::output_folds>, output_fold)
    NNET_STATE(zeroed<bool>, replays)   // whether the vector comes from the line
    NNET_STATE(zeroed<bool>, continues) // whether the sums hold earlier products
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_REGISTERS(sums.value.data)

    NNET_INDEPENDENT(ram, CFG::distance)
    NNET_INDEPENDENT(line_ram, CFG::distance)
    NNET_EACH_CLOCK(flow.is_busy()) {
        NNET_CLOCK
        NNET_DISTANCE(ram, CFG::distance)
        NNET_DISTANCE(line_ram, CFG::distance)
        // Both streams are polled. Waiting for a vector would keep the next matrices out.
        beat_t x;
        NNET_REGISTERS(x.data)
        const bool from_line = CFG::output_folds > 1 && replays.value;
        progress read = {}, written = {};
        if (flow.may_read(read) && (from_line || vectors.read_nb(x))) {
            if (from_line) NNET_LINE_READ(vector, line_ram, x)
            NNET_LANES(i, product::inputs) {
                if (i >= CFG::last_inputs && vector.at.last) x[i] = make<data_t>(0);
            }
            if (!from_line || !line::in_ram) NNET_LINE_WRITE(vector, line_ram, x, 0)
            const int address = reader.address();
            typename product::tile_t word, tile;
            NNET_REGISTERS(word.data)
            NNET_REGISTERS(tile.data)
            NNET_LOAD_LANES(word.data, 0, ram, 0, address, product::size)
            product::arrange(tile, word, 0);
            multiply<product>(x, 0, tile, CFG::input_folds == 1 || !continues.value, sums.value, 0);
            continues.value = !vector.advance();
            if (!continues.value) {
                result.put(out, sums.value);
                replays.value = !output_fold.advance();
            }
            read.count(reader.advance());
        }
        result.send(out);

        array<matrix_t, CFG::matrix_lanes> given;
        NNET_REGISTERS(given.data)
        if (flow.may_write(written) && matrices.read_nb(given)) {
            const int address = writer.address();
            NNET_SELECT(p, CFG::parts, part.value) {
                NNET_STORE_LANES(ram, p * CFG::matrix_lanes, address, given.data, 0, CFG::matrix_lanes)
            }
            const loop_step step = writer.advance();
            part.value = add_mod<CFG::parts>(part.value, CFG::part_step(step.axis));
            written.count(step);
        }
        flow.tick(written, read);
    }
}

// Everything is unrolled. The tool shares multipliers as far as the top function's interval lets it.
template <class CFG, class OUT, class VECTORS, class MATRICES>
NNET_INLINE void matmul_parallel(OUT *out, const VECTORS *vectors, const MATRICES *matrices) {
    NNET_FLATTEN
    typedef with_tile<typename CFG::arithmetic> product;
    NNET_WIRES(typename product::sum_t, sums, CFG::vectors * product::outputs)
    NNET_LANES(v, CFG::vectors) {
        typename product::tile_t tile;
        NNET_REGISTERS(tile.data)
        product::arrange(tile, matrices, CFG::matrix_start(v));
        multiply<product>(vectors, v * product::inputs, tile, true, sums, v * product::outputs);
    }
    CFG::epilogue::apply(out, 0, sums);
}

} // namespace nnet

#endif
