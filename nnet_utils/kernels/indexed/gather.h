// Rows of a table, by addresses from a second stream. Each table is stored whole, and then read at a beat a clock.
// An address past the last row gives zeros. It never changes when anything moves.
//
//   CFG::data_t      the type of an element
//   CFG::address_t   and of an address
//   CFG::rows        in a table
//   CFG::row_beats   beats in a row
//   CFG::side        or else, short rows that lie side by side in a beat. Each is read from a copy of the table.
//   CFG::flow        see blocks/flow.h. A block is one table, and the rows that are taken from it.
//   CFG::epilogue    see blocks/outlet.h
// In io_parallel it has `rows`, and:
//   CFG::tables      in a call
//   CFG::count       addresses for each
//   CFG::row         elements in a row
#ifndef NNET_KERNELS_GATHER_H
#define NNET_KERNELS_GATHER_H

#include "../../blocks/cursors.h"
#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/storage.h"

NNET_BEGIN

template <class CFG> struct gather_state {
    static const int words = CFG::flow::capacity, table_words = CFG::flow::input_beats;
    static_assert(CFG::side == 1 || CFG::row_beats == 1, "rows take several beats, or share one, and not both");
    static_assert(table_words == ceil_div(CFG::rows, CFG::side) * CFG::row_beats, "input_beats must be those of a table");
    static_assert(words % table_words == 0, "capacity must be whole tables");

    ring_cursor<in_order<sizes<table_words> >, words, table_words> writer;
    // Counts the beats of each row, from the first word of the table that is being read.
    typedef sizes<CFG::flow::output_beats / CFG::row_beats, CFG::row_beats> rows_and_beats;
    ring_cursor<walk<rows_and_beats, sizes<0, 1> >, words, table_words> reader;
    flow_control<typename CFG::flow> flow;
    registers<typename CFG::address_t, CFG::side> addresses = cleared;
    bool within_row = false;

    NNET_INLINE loop_step advance() {
        within_row = !reader.position.is_last(1);
        return reader.advance();
    }
};

template <class CFG, class OUT, class TABLE, class ADDRESSES>
NNET_KERNEL void gather(OUT &out, TABLE &table, ADDRESSES &addresses) {
    typedef typename CFG::data_t data_t;
    typedef typename stored<CFG, data_t>::type stored_t;
    typedef gather_state<CFG> state_t;
    enum { lanes = CFG::epilogue::lanes, row_lanes = lanes / CFG::side, copied_lanes = (CFG::side - 1) * lanes };
    NNET_RAM(stored_t, ram, lanes, state_t::words)
    NNET_BANKS(data_t, copies, at_least_one(copied_lanes), (CFG::side > 1 ? state_t::words : 1))
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(ram, CFG::flow::distance)
    NNET_DISTANCE_BEFORE(copies, CFG::flow::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::flow::distance)
        NNET_DISTANCE(copies, CFG::flow::distance)
        // Both streams are polled. Waiting for an address would keep the next table out.
        progress read, written;
        registers<typename CFG::address_t, CFG::side> wanted = self.addresses;
        if (self.flow.may_read() && (self.within_row || addresses.read_nb(wanted))) {
            registers<data_t, lanes> beat = cleared;
            NNET_UNROLL(place, CFG::side) {
                const bool is_inside = code(wanted[place]) < CFG::rows;
                const unsigned row = is_inside ? code(wanted[place]) : 0;
                const int address = self.reader.address() + row / CFG::side * CFG::row_beats;
                registers<data_t, lanes> word;
                NNET_UNROLL(i, lanes) {
                    if (place == 0) word[i] = ram[address][i];
                    if (place > 0) word[i] = copies[address][(place - 1) * lanes + i];
                }
                NNET_SELECT(part, CFG::side, is_inside ? int(row % CFG::side) : int(CFG::side)) {
                    copy_lanes(beat, place * row_lanes, word, part * row_lanes, row_lanes);
                }
            }
            result.put(out, beat);
            result.send(out);
            copy_lanes(self.addresses, 0, wanted, 0, CFG::row_beats > 1);
            read.count(self.advance());
        }

        registers<data_t, lanes> given;
        if (self.flow.may_write() && table.read_nb(given)) {
            const int address = self.writer.address();
            NNET_UNROLL(i, lanes) ram[address][i] = given[i];
            NNET_UNROLL(i, copied_lanes) copies[address][i] = given[i % lanes];
            written.count(self.writer.advance());
        }
        self.flow.tick(written, read);
    }
}

// A multiplexer for each result.
template <class CFG, class OUT, class TABLE, class ADDRESSES>
NNET_INLINE void gather_parallel(OUT *out, const TABLE *table, const ADDRESSES *addresses) {
    typedef typename CFG::data_t data_t;
    NNET_WIRES(data_t, taken, CFG::tables * CFG::count * CFG::row)
    NNET_UNROLL(place, CFG::tables * CFG::count) {
        const int first_row = place / CFG::count * CFG::rows;
        NNET_UNROLL(i, CFG::row) taken[place * CFG::row + i] = make<data_t>(0);
        NNET_SELECT(row, CFG::rows, code(addresses[place])) {
            copy_lanes(taken, place * CFG::row, table, (first_row + row) * CFG::row, CFG::row);
        }
    }
    CFG::epilogue::apply(out, 0, taken);
}

NNET_END

#endif
