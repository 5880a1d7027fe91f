// Products of vectors with a constant, block-diagonal matrix: MatMul, Gemm and the core of Conv.
//
//   CFG::tile              what one clock computes: see blocks/products.h
//   CFG::rows              clocks for a vector, each with a row of the weights
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::input_folds       beats of a group's vector
//   CFG::output_folds      how often that vector is used
//   CFG::distance          the dependence distance
//   CFG::vectors           in io_parallel, the vectors of a call
#ifndef NNET_KERNELS_DENSE_H
#define NNET_KERNELS_DENSE_H

#include "../../blocks/outlet.h"
#include "../../blocks/products.h"

NNET_BEGIN

template <class CFG, class OUT, class IN> NNET_KERNEL void dense(OUT &out, IN &in) {
    typedef folded_product<typename CFG::tile, CFG::input_folds, CFG::output_folds, CFG::distance> product_t;
    static_assert(CFG::rows % (CFG::input_folds * CFG::output_folds) == 0, "rows must hold every fold");
    static_assert(CFG::epilogue::lanes == CFG::tile::groups * CFG::tile::outputs, "the epilogue must take one clock's sums");
    NNET_LINE_RAM(product_t::line_t, ram)
    NNET_STATE(product_t, product)
    NNET_STATE(counter<CFG::rows>, row)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::distance)
        if (result.ready()) {
            typename product_t::beat_t x;
            if (!product.replays()) {
                if (!arrived(in)) continue;
                x = in.read();
            }
            NNET_LINE_REPLAY(product.vector, ram, x, product.replays())
            if (product.add(x, row.value)) result.put(out, product.sums);
            row.advance();
        }
        result.send(out);
        left.spend();
    }
}

// Everything is unrolled. The tool shares multipliers as far as the top function's interval lets it.
template <class CFG, class OUT, class IN> NNET_INLINE void dense_parallel(OUT *out, const IN *in) {
    typedef typename CFG::tile tile;
    const int inputs = tile::groups * tile::inputs, outputs = tile::groups * tile::outputs;
    static_assert(CFG::epilogue::lanes == CFG::vectors * outputs, "the epilogue must take all sums");
    NNET_WIRES(typename tile::sum_t, sums, CFG::vectors * outputs)
    NNET_UNROLL(v, CFG::vectors) multiply<tile>(in, v * inputs, 0, true, sums, v * outputs);
    CFG::epilogue::apply(out, 0, sums);
}

NNET_END

#endif
