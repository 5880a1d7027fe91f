// Whole beats in another order, or again and again, through one RAM: transposes that keep the innermost
// axis, flips, broadcasts and gathers of rows.
//
//   CFG::data_t      the type of an element
//   CFG::order       the walk that gives, for each output beat of a block, its input beat
//   CFG::storage     how blocks share the RAM: one of the four below
//   CFG::row_start   for ROW_TABLE, what is added to `order` in each of its outer loop's trips
//   CFG::flow        see blocks/flow.h
//   CFG::epilogue    see blocks/outlet.h
// A transpose also has the members of blocks/permutation.h.
#ifndef NNET_KERNELS_REORDER_H
#define NNET_KERNELS_REORDER_H

#include "../../blocks/cursors.h"
#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/permutation.h"

NNET_BEGIN

enum reorder_storage { RING, ROW_TABLE, ALTERNATING, RECTANGLE };

template <class CFG, int STORAGE = CFG::storage> struct reorder_cursors {
    static const int words = CFG::flow::capacity, block = CFG::flow::input_beats;
    typedef ring_cursor<in_order<sizes<block> >, words, block> writer;
    typedef ring_cursor<typename CFG::order, words, block> reader;
};

template <class CFG> struct reorder_cursors<CFG, ROW_TABLE> : reorder_cursors<CFG, RING> {
    typedef table_cursor<typename CFG::order, typename CFG::row_start, CFG::flow::capacity, CFG::flow::input_beats> reader;
};

template <class CFG> struct reorder_cursors<CFG, ALTERNATING> {
    typedef in_order<typename CFG::order::loops> straight;
    typedef alternating_cursor<straight, typename CFG::order, CFG::flow::capacity> writer;
    typedef alternating_cursor<typename CFG::order, straight, CFG::flow::capacity> reader;
};

template <class CFG> struct reorder_cursors<CFG, RECTANGLE> {
    static const int rows = CFG::from_shape::at(0), columns = CFG::from_shape::at(1);
    static const int cell = CFG::flow::input_beats / (rows * columns);
    typedef rectangle_cursor<rows, columns, cell, cell> writer;
    typedef rectangle_cursor<rows, columns, cell, columns * cell> reader;
};

template <class CFG, class OUT, class IN> NNET_KERNEL void reorder(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef reorder_cursors<CFG> cursors;
    typedef buffer_state<typename CFG::flow, typename cursors::writer, typename cursors::reader> state_t;
    const int lanes = CFG::epilogue::lanes;
    static_assert(CFG::order::loops::product() == CFG::flow::output_beats, "order must have a trip for each output beat");
    static_assert(if_transposes<CFG, walk_check<CFG, typename CFG::order, true>, no_check>::type::holds(lanes, lanes),
                  "order must follow perm_strides");
    typedef typename stored<CFG, data_t>::type stored_t;
    NNET_RAM(stored_t, ram, lanes, CFG::flow::capacity)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(ram, CFG::flow::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::flow::distance)
        progress read, written;
        if (self.flow.may_read()) {
            const int address = self.reader.address();
            registers<data_t, lanes> beat;
            NNET_UNROLL(i, lanes) beat[i] = ram[address][i];
            result.put(out, beat);
            result.send(out);
            read.count(self.reader.advance());
        }

        registers<data_t, lanes> given;
        if (self.flow.may_write() && in.read_nb(given)) {
            const int address = self.writer.address();
            NNET_UNROLL(i, lanes) ram[address][i] = given[i];
            written.count(self.writer.advance());
        }
        self.flow.tick(written, read);
    }
}

NNET_END

#endif
