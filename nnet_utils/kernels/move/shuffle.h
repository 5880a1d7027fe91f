// Any movement of elements within a block, from tables. Each element has been given a bank such that no
// beat meets one twice. An input beat is stored at one address.
//
//   CFG::data_t               the type of an element
//   CFG::input_lanes, banks
//   CFG::lane_to_store        by input beat and bank, the lane that goes into it
//   CFG::word_to_load         by output beat and bank, the word of the block that is taken from it
//   CFG::bank_to_send         by output beat and lane, the bank whose element goes there
//   CFG::flow                 see blocks/flow.h
//   CFG::epilogue             see blocks/outlet.h
// A transpose also has the members of blocks/permutation.h.
#ifndef NNET_KERNELS_SHUFFLE_H
#define NNET_KERNELS_SHUFFLE_H

#include "../../blocks/cursors.h"
#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/permutation.h"

NNET_BEGIN

// Whether the flow's beats are those that the permutation's block fills.
template <class CFG> struct block_check {
    static constexpr bool holds(int input_lanes, int output_lanes) {
        return permuted<CFG>::at(0) == 0 && CFG::flow::input_beats == ceil_div(CFG::from_shape::product(), input_lanes)
            && CFG::flow::output_beats == ceil_div(CFG::from_shape::product(), output_lanes);
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void shuffle(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    const int lanes = CFG::epilogue::lanes, words = CFG::flow::capacity;
    const int input_beats = CFG::flow::input_beats, output_beats = CFG::flow::output_beats;
    typedef ring_cursor<in_order<sizes<input_beats> >, words, input_beats> writer_t;
    typedef ring_cursor<walk<sizes<output_beats>, sizes<0> >, words, input_beats> reader_t; // stays at its block's start
    typedef buffer_state<typename CFG::flow, writer_t, reader_t> state_t;
    static_assert(CFG::lane_to_store::rows == input_beats && CFG::word_to_load::rows == output_beats
                      && CFG::bank_to_send::rows == output_beats, "each table needs a row for each beat of its side");
    static_assert(if_transposes<CFG, block_check<CFG>, no_check>::type::holds(CFG::input_lanes, lanes),
                  "the flow's beats must hold a block of from_shape");
    typedef typename stored<CFG, data_t>::type stored_t;
    NNET_BANKS(stored_t, ram, CFG::banks, words)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(ram, CFG::flow::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::flow::distance)
        progress read, written;
        if (self.flow.may_read()) {
            const int row = self.reader.position.index(0), block = self.reader.address();
            registers<data_t, CFG::banks> by_bank;
            registers<data_t, lanes> beat;
            NNET_UNROLL(b, CFG::banks) by_bank[b] = ram[add_mod<words>(block, CFG::word_to_load::at(row, b))][b];
            NNET_UNROLL(i, lanes) beat[i] = pick(by_bank, CFG::bank_to_send::at(row, i));
            result.put(out, beat);
            result.send(out);
            read.count(self.reader.advance());
        }

        registers<data_t, CFG::input_lanes> given;
        if (self.flow.may_write() && in.read_nb(given)) {
            const int row = self.writer.position.index(0), address = self.writer.address();
            NNET_UNROLL(b, CFG::banks) ram[address][b] = pick(given, CFG::lane_to_store::at(row, b));
            written.count(self.writer.advance());
        }
        self.flow.tick(written, read);
    }
}

NNET_END

#endif
