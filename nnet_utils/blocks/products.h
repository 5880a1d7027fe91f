// Sums of products, for the kernels dense, matmul and scan.
//
//   TILE::data_t, sum_t        the types of an input and of a sum
//   TILE::product_t            the C integer in which products are added
//   TILE::product              how they are formed: term_by_term, packed or by_adders
//   TILE::inputs               lanes that one clock multiplies into each sum (SIMD, in FINN's words)
//   TILE::outputs              sums that it adds to (PE)
//   TILE::groups               groups that it does that for, side by side
//   TILE::weight::at(row, i)   one clock's weights, by group, output and input
//   TILE::adders::apply(y, x)  or else a graph of adders, with the weights built in
#ifndef NNET_BLOCKS_PRODUCTS_H
#define NNET_BLOCKS_PRODUCTS_H

#include "arithmetic.h"
#include "delay.h"

NNET_BEGIN

// The three ways to form one clock's products. Each works out `totals`, by group and output, from the lanes of x that
// start at `first`. `row` is whatever TILE::weight takes: its number, or the row itself.

// TERM is one of the ways to multiply in arithmetic.h.
template <class TERM> struct term_by_term {
    template <class TILE, class Y, class X, class ROW> static NNET_INLINE void apply(Y &totals, const X &x, int first, const ROW &row) {
        typedef typename TILE::product_t product_t;
        NNET_UNROLL(g, TILE::groups) {
            NNET_UNROLL(o, TILE::outputs) {
                const int output = g * TILE::outputs + o;
                product_t terms = 0;
                NNET_UNROLL(i, TILE::inputs) {
                    const product_t value = code(x[first + g * TILE::inputs + i]);
                    terms += TERM::term(value, TILE::weight::at(row, output * TILE::inputs + i));
                }
                totals[output] = TERM::total(terms, TILE::inputs);
            }
        }
    }
};

// One DSP multiplies an input by the weights of LANES outputs, which lie side by side in a WORD.
//
// The weights are raised to no less than zero, and what that adds to a sum is taken off at the end. They lie one bit
// closer than a product is wide, so each product may carry one into the next, or borrow one if the input has a sign.
// A product's lowest bit is known from those of its factors. Where the DSP's differs, a carry came in.
template <int LANES, int X_BITS, bool X_SIGNED, int WEIGHT_BITS, bool WEIGHT_SIGNED, class WORD> struct packed {
    enum { step = X_BITS + WEIGHT_BITS - 1, raise = WEIGHT_SIGNED ? 1 << (WEIGHT_BITS - 1) : 0, carry = X_SIGNED ? -1 : 1 };

    template <class TILE, class Y, class X, class ROW> static NNET_INLINE void apply(Y &totals, const X &x, int first, const ROW &row) {
        typedef typename TILE::product_t product_t;
        NNET_UNROLL(g, TILE::groups) {
            product_t x_total = 0;
            NNET_UNROLL(i, TILE::inputs) x_total += code(x[first + g * TILE::inputs + i]);
            NNET_UNROLL(dsp, (TILE::outputs + LANES - 1) / LANES) {
                const int output = g * TILE::outputs + dsp * LANES, lanes = smaller(LANES, TILE::outputs - dsp * LANES);
                registers<long long, LANES> products = cleared, carries = cleared;
                NNET_UNROLL(i, TILE::inputs) {
                    registers<int, LANES> weights = cleared;
                    NNET_UNROLL(l, LANES) {
                        if (l < lanes) weights[l] = raised(TILE::weight::at(row, (output + l) * TILE::inputs + i));
                    }
                    add(products, carries, code(x[first + g * TILE::inputs + i]), weights);
                }
                NNET_UNROLL(l, LANES) {
                    if (l < lanes) totals[output + l] = product_t(products[l] - (carry * carries[l] + (long long)raise * x_total));
                }
            }
        }
    }

  private:
    static NNET_INLINE int raised(int weight) { return (weight ^ raise) & ((1 << WEIGHT_BITS) - 1); }

    // Adds to each lane its product together with the carry that came in, and counts those carries.
    template <class SUMS, class WEIGHTS> static NNET_INLINE void add(SUMS &products, SUMS &carries, int x, const WEIGHTS &weights) {
        WORD word = 0;
        NNET_UNROLL(l, LANES) word |= WORD(weights[l]) << l * step;
        NNET_DSP_PRODUCT(WORD, all, word, WORD(x))
        int carried_out = 0;
        NNET_UNROLL(from_top, LANES) {
            const int l = LANES - 1 - from_top;
            const WORD own = all >> l * step;
            const int carried_in = l > 0 ? int(own ^ (x & weights[l])) & 1 : 0;
            products[l] += from_top == 0 ? own : field<0, step>(own) | shift_up<step>(WORD(carry * carried_out));
            carries[l] += carried_in;
            carried_out = carried_in;
        }
    }
};

struct by_adders {
    template <class TILE, class Y, class X, class ROW> static NNET_INLINE void apply(Y &totals, const X &x, int first, const ROW &) {
        enum { inputs = TILE::groups * TILE::inputs, outputs = TILE::groups * TILE::outputs };
        registers<typename TILE::adders::value_t, inputs> given;
        registers<typename TILE::adders::value_t, outputs> results;
        NNET_UNROLL(i, inputs) given[i] = code(x[first + i]);
        TILE::adders::apply(results.data, given.data);
        copy_lanes(totals, 0, results, 0, outputs);
    }
};

// A tile that is handed its row of weights.
template <class TILE> struct with_given_row : TILE {
    struct weight {
        template <class ROW> static NNET_INLINE typename TILE::product_t at(const ROW &row, int place) { return code(row[place]); }
    };
};

// Adds one clock's products to `sums`, or to zero.
template <class TILE, class X, class ROW, class SUMS>
NNET_INLINE void multiply(const X &x, int x_first, const ROW &row, bool fresh, SUMS &sums, int sums_first) {
    registers<typename TILE::product_t, TILE::groups * TILE::outputs> totals;
    TILE::product::template apply<TILE>(totals, x, x_first, row);
    NNET_UNROLL(o, TILE::groups * TILE::outputs) {
        const typename TILE::product_t earlier = fresh ? 0 : code(sums[sums_first + o]);
        sums[sums_first + o] = make<typename TILE::sum_t>(earlier + totals[o]);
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
