// Keeps a parameter that is too large for registers, and gives it once for each frame.
//
//   CFG::table             see blocks/loaded.h
//   CFG::trips, epilogue   as in elementwise.h
#ifndef NNET_KERNELS_HOLD_H
#define NNET_KERNELS_HOLD_H

#include "../../blocks/loaded.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

template <class CFG, class OUT, class COMMANDS> NNET_KERNEL void hold(OUT &out, COMMANDS &commands) {
    typedef loaded_table<typename CFG::table> table_t;
    static_assert(table_t::lanes == CFG::epilogue::lanes, "the epilogue must take a row of the table");
    NNET_TABLE_RAM(table_t, ram)
    NNET_STATE(table_t, table)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(ram, CFG::table::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::table::distance)
        if (result.ready()) {
            NNET_TABLE_OBEY(table, ram, commands)
            registers<typename table_t::data_t, table_t::lanes> row;
            NNET_TABLE_READ(table, ram, row)
            result.put(out, row);
        }
        result.send(out);
        left.spend();
    }
}

NNET_END

#endif
