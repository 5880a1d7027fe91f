// Sums of products, for the kernels dense, matmul and scan.
//
//   TILE::data_t, sum_t        the types of an input and of a sum
//   TILE::product_t            the C integer in which products are added
//   TILE::product              how a product is formed: see arithmetic.h
//   TILE::inputs               lanes that one clock multiplies into each sum (SIMD, in FINN's words)
//   TILE::outputs              sums that it adds to (PE)
//   TILE::groups               groups that it does that for, side by side
//   TILE::weight::at(row, i)   one clock's weights, by group, output and input
#ifndef NNET_BLOCKS_PRODUCTS_H
#define NNET_BLOCKS_PRODUCTS_H

#include "arithmetic.h"
#include "delay.h"

NNET_BEGIN

// Adds one clock's products to `sums`, or to zero. `row` is whatever TILE::weight takes: its number, or the row itself.
template <class TILE, class X, class ROW, class SUMS>
NNET_INLINE void multiply(const X &x, int x_first, const ROW &row, bool fresh, SUMS &sums, int sums_first) {
    typedef typename TILE::product_t product_t;
    NNET_UNROLL(g, TILE::groups) {
        NNET_UNROLL(o, TILE::outputs) {
            const int output = g * TILE::outputs + o;
            product_t terms = 0;
            NNET_UNROLL(i, TILE::inputs) {
                const product_t value = code(x[x_first + g * TILE::inputs + i]);
                terms += TILE::product::term(value, TILE::weight::at(row, output * TILE::inputs + i));
            }
            const product_t earlier = fresh ? 0 : code(sums[sums_first + output]);
            sums[sums_first + output] = make<typename TILE::sum_t>(earlier + TILE::product::total(terms, TILE::inputs));
        }
    }
}

// A product over several clocks. A vector has INPUT_FOLDS beats, and is used OUTPUT_FOLDS times: first as it
// arrives, and then from a delay line.
template <class TILE, int INPUT_FOLDS, int OUTPUT_FOLDS, int DISTANCE> struct folded_product {
    static const int lanes = TILE::groups * TILE::inputs;
    typedef registers<typename TILE::data_t, lanes> beat_t;
    typedef delay<typename TILE::data_t, (OUTPUT_FOLDS > 1 ? lanes : 0), INPUT_FOLDS, DISTANCE> line_t;

    line_t vector;
    registers<typename TILE::sum_t, TILE::groups * TILE::outputs> sums = cleared;
    counter<OUTPUT_FOLDS> output_fold;
    bool has_vector = false, has_sums = false;

    NNET_INLINE bool replays() const { return OUTPUT_FOLDS > 1 && has_vector; }
    // A shift register has to take back what it gives.
    NNET_INLINE bool stores() const { return !replays() || !line_t::in_ram; }

    // Tells whether the sums are now complete.
    template <class ROW> NNET_INLINE bool add(const beat_t &x, const ROW &row) {
        multiply<TILE>(x, 0, row, INPUT_FOLDS == 1 || !has_sums, sums, 0);
        const bool complete = vector.advance();
        has_sums = !complete;
        if (complete) has_vector = !output_fold.advance();
        return complete;
    }
};

NNET_END

#endif
