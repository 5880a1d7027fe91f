// As dense.h, with weights that the host can load.
//
//   CFG::table   the weights, with a row for each clock of a vector: see blocks/loaded.h
#ifndef NNET_KERNELS_LOADED_DENSE_H
#define NNET_KERNELS_LOADED_DENSE_H

#include "../../blocks/loaded.h"
#include "../../blocks/outlet.h"
#include "../../blocks/products.h"

NNET_BEGIN

template <class CFG, class OUT, class IN, class COMMANDS> NNET_KERNEL void loaded_dense(OUT &out, IN &in, COMMANDS &commands) {
    typedef folded_product<with_given_row<typename CFG::tile>, CFG::input_folds, CFG::output_folds, CFG::distance> product_t;
    typedef loaded_table<typename CFG::table> table_t;
    static_assert(CFG::table::rows % (CFG::input_folds * CFG::output_folds) == 0, "rows must hold every fold");
    NNET_LINE_RAM(product_t::line_t, line_ram)
    NNET_TABLE_RAM(table_t, ram)
    NNET_STATE(product_t, product)
    NNET_STATE(table_t, table)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(line_ram, CFG::distance)
    NNET_DISTANCE_BEFORE(ram, CFG::table::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(line_ram, CFG::distance)
        NNET_DISTANCE(ram, CFG::table::distance)
        if (result.ready()) {
            NNET_TABLE_OBEY(table, ram, commands)
            typename product_t::beat_t x;
            if (!product.replays()) {
                if (!arrived(in)) continue;
                x = in.read();
            }
            NNET_LINE_REPLAY(product.vector, line_ram, x, product.replays())
            registers<typename table_t::data_t, table_t::lanes> weights;
            NNET_TABLE_READ(table, ram, weights)
            if (product.add(x, weights)) result.put(out, product.sums);
        }
        result.send(out);
        left.spend();
    }
}

// The weights lie by group, output and input.
template <class CFG, class OUT, class IN, class WEIGHT> NNET_INLINE void loaded_dense_parallel(OUT *out, const IN *in, const WEIGHT *weights) {
    typedef with_given_row<typename CFG::tile> tile;
    const int inputs = tile::groups * tile::inputs, outputs = tile::groups * tile::outputs;
    static_assert(CFG::epilogue::lanes == CFG::vectors * outputs, "the epilogue must take all sums");
    NNET_WIRES(typename tile::sum_t, sums, CFG::vectors * outputs)
    NNET_UNROLL(v, CFG::vectors) multiply<tile>(in, v * inputs, weights, true, sums, v * outputs);
    CFG::epilogue::apply(out, 0, sums);
}

NNET_END

#endif
