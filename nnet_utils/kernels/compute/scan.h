// A recurrent layer. In each step the units' first states, as a vector, are multiplied by the weights, and the
// cell turns each unit's sums, states and given values into its next states.
//
// The states lie in RAMs with two halves: a step reads one and fills the other, and then they swap roles. Loading the
// states with which a sequence starts fills a half too. After each filling the kernel rests for the dependence distance,
// so that a tool may pipeline the product and the cell. So a sequence is: load, rest, step, rest, ..., step, rest.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::tile              the product with the weights: see blocks/products.h. Its outputs are by unit and gate.
//   CFG::cell              apply(next, row, given, sums, states) computes the units of one clock, which are
//                          the row-th of the layer
//   CFG::state_t, shown_t  a type that holds every state, and one that holds those that leave the kernel
//   CFG::all_units         of the layer
//   CFG::units             that one clock works on
//   CFG::states            of a unit. The second input has those with which a sequence starts.
//   CFG::shown             how many of them, from the first on, are results
//   CFG::steps             in a sequence
//   CFG::distance          the dependence distance
//   CFG::sequences, given  in io_parallel: the sequences of a call, and the first input's values for a unit and step
#ifndef NNET_KERNELS_SCAN_H
#define NNET_KERNELS_SCAN_H

#include "../../blocks/outlet.h"
#include "../../blocks/products.h"

NNET_BEGIN

// Of the STRIDE values that each unit has in `from`, takes the first COUNT.
template <class T, int UNITS, int COUNT, int STRIDE, class TO, class FROM>
NNET_INLINE void take_states(TO &to, int to_first, const FROM &from, int from_first) {
    NNET_UNROLL(unit, UNITS) {
        NNET_UNROLL(i, COUNT) to[to_first + unit * COUNT + i] = make<T>(code(from[from_first + unit * STRIDE + i]));
    }
}

template <class CFG> struct scan_state {
    typedef typename CFG::tile tile;
    static_assert(CFG::all_units % tile::inputs == 0 && tile::inputs % CFG::units == 0,
                  "units must divide the tile's inputs, and those all_units");
    static const int unit_folds = CFG::all_units / CFG::units, input_folds = CFG::all_units / tile::inputs;
    static const int pieces = tile::inputs / CFG::units; // of a word of the vector, each from one clock's units

    registers<typename tile::sum_t, tile::outputs> sums = cleared;
    counter<unit_folds * input_folds> row; // of the weights
    counter<input_folds> input_fold, next_word;
    counter<unit_folds> unit_fold;
    counter<pieces> next_piece;
    counter<CFG::steps + 1> filling; // the loading, and then each step
    counter<CFG::distance - 1> rested;
    bool is_resting = false, has_states = false, has_sums = false;
    bool half = false; // of the RAMs, that this step reads

    NNET_INLINE void rest() { is_resting = !rested.advance(); }
    NNET_INLINE int to_read(int word) const { return 2 * word + half; }
    NNET_INLINE int to_write(int word) const { return 2 * word + !half; }

    template <class X> NNET_INLINE void add_products(const X &x) {
        multiply<tile>(x, 0, row.value, input_folds == 1 || !has_sums, sums, 0);
        row.advance();
        has_sums = !input_fold.advance();
    }

    NNET_INLINE void go_to_next_units() {
        if (next_piece.advance()) next_word.advance();
        const bool half_is_full = unit_fold.advance();
        is_resting = half_is_full;
        if (half_is_full) {
            const bool sequence_ends = filling.advance();
            has_states = !sequence_ends;
            half = !half;
        }
    }
};

template <class CFG, class OUT, class IN, class START> NNET_KERNEL void scan(OUT &out, IN &in, START &start) {
    typedef scan_state<CFG> control_t;
    typedef typename CFG::state_t state_t;
    typedef typename CFG::tile::data_t vector_t;
    const int units = CFG::units, states = units * CFG::states, inputs = CFG::tile::inputs;
    NNET_RAM(state_t, state_ram, states, 2 * control_t::unit_folds)
    NNET_BANKS(vector_t, vector_ram, inputs, 2 * control_t::input_folds)
    NNET_STATE(control_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(state_ram, CFG::distance)
    NNET_DISTANCE_BEFORE(vector_ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(state_ram, CFG::distance)
        NNET_DISTANCE(vector_ram, CFG::distance)
        registers<state_t, states> next; // of some units
        bool has_next = false;
        if (!result.ready()) {
            // The outlet is still sending.
        } else if (self.is_resting) {
            self.rest();
        } else if (!self.has_states) {
            if (!arrived(start)) continue;
            take_states<state_t, units, CFG::states, CFG::states>(next, 0, start.read(), 0);
            has_next = true;
        } else {
            has_next = self.input_fold.is_last(); // the cell runs once these units' sums are complete
            if (has_next && !arrived(in)) continue;
            registers<vector_t, inputs> x;
            NNET_UNROLL(i, inputs) x[i] = vector_ram[self.to_read(self.input_fold.value)][i];
            self.add_products(x);
            if (has_next) {
                registers<state_t, states> now;
                NNET_UNROLL(i, states) now[i] = state_ram[self.to_read(self.unit_fold.value)][i];
                CFG::cell::apply(next, self.unit_fold.value, in.read(), self.sums, now);
                registers<typename CFG::shown_t, units * CFG::shown> shown;
                take_states<typename CFG::shown_t, units, CFG::shown, CFG::states>(shown, 0, next, 0);
                result.put(out, shown);
            }
        }
        if (has_next) {
            NNET_UNROLL(i, states) state_ram[self.to_write(self.unit_fold.value)][i] = next[i];
            const int word = self.to_write(self.next_word.value);
            NNET_SELECT(p, control_t::pieces, self.next_piece.value) {
                NNET_UNROLL(i, units) vector_ram[word][p * units + i] = make<vector_t>(code(next[i * CFG::states]));
            }
            self.go_to_next_units();
        }
        result.send(out);
        left.spend();
    }
}

// Everything is unrolled. The tool shares what it can among the steps, as far as the top function's interval lets it.
template <class CFG, class OUT, class IN, class START>
NNET_INLINE void scan_parallel(OUT *out, const IN *in, const START *start) {
    typedef typename CFG::tile tile;
    typedef typename CFG::state_t state_t;
    const int units = CFG::units, states = CFG::states;
    static_assert(units == CFG::all_units, "in io_parallel, all units are computed at once");
    NNET_WIRES(typename CFG::shown_t, shown, CFG::sequences * CFG::steps * units * CFG::shown)
    NNET_UNROLL(sequence, CFG::sequences) {
        registers<state_t, units * states> now;
        take_states<state_t, units, states, states>(now, 0, start, sequence * units * states);
        NNET_UNROLL(step, CFG::steps) {
            const int first_unit = (sequence * CFG::steps + step) * units;
            registers<typename tile::data_t, units> x;
            registers<typename tile::sum_t, tile::outputs> sums;
            registers<IN, units * CFG::given> given;
            registers<state_t, units * states> next;
            take_states<typename tile::data_t, units, 1, states>(x, 0, now, 0);
            multiply<tile>(x, 0, 0, true, sums, 0);
            copy_lanes(given, 0, in, first_unit * CFG::given, units * CFG::given);
            CFG::cell::apply(next, 0, given, sums, now);
            copy_lanes(now, 0, next, 0, units * states);
            take_states<typename CFG::shown_t, units, CFG::shown, states>(shown, first_unit * CFG::shown, now, 0);
        }
    }
    CFG::epilogue::apply(out, 0, shown);
}

NNET_END

#endif
