// Products of vectors with a constant, block-diagonal matrix: MatMul, Gemm and the core of Conv.
//
//   CFG::trips, epilogue     as in nnet_elementwise.h
//   CFG::data_t, sum_t       the types of an input and of a sum
//   CFG::product_t           the C integer in which products are added
//   CFG::product             how a product is formed: see nnet_arithmetic.h
//   CFG::inputs              lanes that one clock multiplies into each sum (SIMD, in FINN's words)
//   CFG::outputs             sums that it adds to (PE)
//   CFG::groups              groups that it does that for, side by side
//   CFG::input_folds         beats of a group's vector
//   CFG::output_folds        how often that vector is used
//   CFG::weight(row, place)  one clock's weights in each of CFG::rows rows, by group, output and input
//   CFG::vectors             in io_parallel, the vectors of a call
//   CFG::distance            the dependence distance
#ifndef NNET_DENSE_H
#define NNET_DENSE_H

#include "nnet_arithmetic.h"
#include "nnet_delay.h"
#include "nnet_outlet.h"

namespace nnet {

// Adds one clock's products, with the weights in one row of the table, to `sums` or to zero.
// `row` is whatever CFG::weight takes: the row's number, or for nnet_matmul.h the row itself.
template <class CFG, class X, class ROW, class SUMS>
NNET_INLINE void multiply(const X &x, int x_first, const ROW &row, bool fresh, SUMS &sums, int sums_first) {
    NNET_FLATTEN
    typedef typename CFG::product_t product_t;
    // A processor adds twice as many short terms at once. Bits beyond the sum's width would be dropped anyway.
    typedef typename choose<NNET_SHORTCUTS && sizeof(typename CFG::sum_t) <= 2, short, product_t>::type terms_t;
    NNET_LANES(g, CFG::groups) {
        NNET_LANES(o, CFG::outputs) {
            const int output = g * CFG::outputs + o;
            terms_t terms = 0;
            NNET_LANES(i, CFG::inputs) {
                const product_t value = code(x[x_first + g * CFG::inputs + i]);
                terms += CFG::product::term(value, CFG::weight(row, output * CFG::inputs + i));
            }
            const product_t earlier = fresh ? 0 : code(sums[sums_first + output]);
            sums[sums_first + output] = make<typename CFG::sum_t>(earlier + CFG::product::total(product_t(terms), CFG::inputs));
        }
    }
}

template <class CFG, class OUT, class IN> NNET_KERNEL void dense(OUT &out, IN &in) {
    typedef array<typename CFG::data_t, CFG::groups * CFG::inputs> beat_t;
    typedef zeroed<array<typename CFG::sum_t, CFG::groups * CFG::outputs> > sums_t;
    typedef delay<typename CFG::data_t, (CFG::output_folds > 1 ? beat_t::size : 0), CFG::input_folds, CFG::distance> line;
    NNET_LINE(line, vector, ram)
    NNET_STATE(sums_t, sums)
    NNET_STATE(counter<CFG::rows>, row)
    NNET_STATE(counter<CFG::output_folds>, output_fold)
    NNET_STATE(zeroed<bool>, replays)   // whether the vector comes from the line
    NNET_STATE(zeroed<bool>, continues) // whether the sums hold earlier products
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)
    NNET_REGISTERS(sums.value.data)

    NNET_INDEPENDENT(ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        NNET_DISTANCE(ram, CFG::distance)
        if (result.ready()) {
            beat_t x;
            NNET_REGISTERS(x.data)
            if (CFG::output_folds > 1 && replays.value) {
                NNET_LINE_READ(vector, ram, x)
            } else {
                if (!arrived(in)) continue;
                x = in.read();
            }
            if (!replays.value || !line::in_ram) NNET_LINE_WRITE(vector, ram, x, 0)
            multiply<CFG>(x, 0, row.value, CFG::input_folds == 1 || !continues.value, sums.value, 0);
            row.advance();
            continues.value = !vector.advance();
            if (!continues.value) {
                result.put(out, sums.value);
                replays.value = !output_fold.advance();
            }
        }
        result.send(out);
        left.spend();
    }
}

// Everything is unrolled. The tool shares multipliers as far as the top function's interval lets it.
template <class CFG, class OUT, class IN> NNET_INLINE void dense_parallel(OUT *out, const IN *in) {
    NNET_FLATTEN
    const int inputs = CFG::groups * CFG::inputs, outputs = CFG::groups * CFG::outputs;
    NNET_WIRES(typename CFG::sum_t, sums, CFG::vectors * outputs)
    NNET_LANES(v, CFG::vectors) multiply<CFG>(in, v * inputs, 0, true, sums, v * outputs);
    CFG::epilogue::apply(out, 0, sums);
}

} // namespace nnet

#endif
