// A recurrent layer. In each step the units' first states, as a vector, are multiplied by the weights, and the
// cell turns each unit's sums, states and given values into its next states.
//
// The states lie in RAMs with two halves, which swap roles from step to step. After each step the kernel idles for
// the dependence distance, so a tool may pipeline the product and the cell over that many clocks.
//
//   CFG::trips, epilogue   as in nnet_elementwise.h
//   CFG::arithmetic        the product with the weights, as in nnet_dense.h. Its outputs are by unit and gate.
//   CFG::cell              apply(next, row, given, sums, states) computes the units of one clock, which are
//                          the row-th of the layer
//   CFG::state_t, shown_t  a type that holds every state, and one that holds those that leave the kernel
//   CFG::units             units that one clock works on
//   CFG::given             values for each unit in a step of the first input
//   CFG::states            states of a unit. The second input has those with which a sequence starts.
//   CFG::shown             how many of them, from the first on, are results
//   CFG::steps             in a sequence
//   CFG::sequences         in a frame, or in io_parallel in a call
//   CFG::distance          the dependence distance
#ifndef NNET_SCAN_H
#define NNET_SCAN_H

#include "nnet_dense.h"

namespace nnet {

// Of the STRIDE values that each unit has in `from`, takes the first COUNT.
template <class T, int UNITS, int COUNT, int STRIDE, class TO, class FROM>
NNET_INLINE void take_states(TO &to, int to_first, const FROM &from, int from_first) {
    NNET_FLATTEN
    NNET_LANES(unit, UNITS) {
        NNET_LANES(i, COUNT) to[to_first + unit * COUNT + i] = make<T>(code(from[from_first + unit * STRIDE + i]));
    }
}

template <class CFG, class OUT, class IN, class START> NNET_KERNEL void scan(OUT &out, IN &in, START &start) {
    typedef typename CFG::arithmetic product;
    typedef typename CFG::state_t state_t;
    typedef typename product::data_t vector_t;
    typedef array<state_t, CFG::units * CFG::states> states_t;
    typedef zeroed<array<typename product::sum_t, product::outputs> > sums_t;
    const int parts = product::inputs / CFG::units;
    NNET_RAM(state_t, state_ram, states_t::size, 2 * product::output_folds)
    NNET_BANKS(vector_t, vector_ram, product::inputs, 2 * product::input_folds)
    NNET_STATE(sums_t, sums)
    NNET_STATE(counter<product::rows>, row)
    NNET_STATE(counter<product::input_folds>, input_fold)
    NNET_STATE(counter<product::output_folds>, unit_fold)
    NNET_STATE(counter<product::input_folds>, word) // of the next vector, and which part of it these units are
    NNET_STATE(counter<parts>, part)
    NNET_STATE(counter<CFG::steps + 1>, step) // the first takes the states with which a sequence starts
    NNET_STATE(counter<CFG::distance - 1>, rest)
    NNET_STATE(zeroed<bool>, has_started)
    NNET_STATE(zeroed<bool>, rests)
    NNET_STATE(zeroed<bool>, continues) // whether the sums hold earlier products
    NNET_STATE(zeroed<bool>, half)      // of the RAMs, that this step reads
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)
    NNET_REGISTERS(sums.value.data)

    NNET_INDEPENDENT(state_ram, CFG::distance)
    NNET_INDEPENDENT(vector_ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        NNET_DISTANCE(state_ram, CFG::distance)
        NNET_DISTANCE(vector_ram, CFG::distance)
        if (result.ready() && rests.value) {
            rests.value = !rest.advance();
        } else if (result.ready()) {
            const bool ends_units = !has_started.value || input_fold.last;
            if (has_started.value ? input_fold.last && !arrived(in) : !arrived(start)) continue;
            states_t next;
            NNET_REGISTERS(next.data)
            if (has_started.value) {
                array<vector_t, product::inputs> x;
                NNET_REGISTERS(x.data)
                NNET_LANES(i, product::inputs) x[i] = NNET_LOAD(vector_ram, i, 2 * input_fold.value + half.value);
                multiply<product>(x, 0, row.value, product::input_folds == 1 || !continues.value, sums.value, 0);
                row.advance();
                continues.value = !input_fold.advance();
                if (ends_units) {
                    states_t now;
                    array<typename CFG::shown_t, CFG::units * CFG::shown> shown;
                    NNET_REGISTERS(now.data)
                    NNET_REGISTERS(shown.data)
                    NNET_LANES(i, int(states_t::size)) now[i] = NNET_LOAD(state_ram, i, 2 * unit_fold.value + half.value);
                    CFG::cell::apply(next, unit_fold.value, in.read(), sums.value, now);
                    take_states<typename CFG::shown_t, CFG::units, CFG::shown, CFG::states>(shown, 0, next, 0);
                    result.put(out, shown);
                }
            } else {
                take_states<state_t, CFG::units, CFG::states, CFG::states>(next, 0, start.read(), 0);
            }
            if (ends_units) {
                NNET_LANES(i, int(states_t::size)) NNET_STORE(state_ram, i, 2 * unit_fold.value + !half.value, next[i]);
                NNET_SELECT(p, parts, part.value) {
                    NNET_LANES(i, CFG::units) {
                        const vector_t first_state = make<vector_t>(code(next[i * CFG::states]));
                        NNET_STORE(vector_ram, p * CFG::units + i, 2 * word.value + !half.value, first_state);
                    }
                }
                if (part.advance()) word.advance();
                rests.value = unit_fold.advance();
                if (rests.value) half.value = !half.value, has_started.value = !step.advance();
            }
        }
        result.send(out);
        left.spend();
    }
}

// Everything is unrolled. The tool shares what it can among the steps, as far as the top function's interval lets it.
template <class CFG, class OUT, class IN, class START>
NNET_INLINE void scan_parallel(OUT *out, const IN *in, const START *start) {
    NNET_FLATTEN
    typedef typename CFG::arithmetic product;
    typedef typename CFG::state_t state_t;
    const int units = CFG::units, states = CFG::states;
    NNET_WIRES(typename CFG::shown_t, shown, CFG::sequences * CFG::steps * units * CFG::shown)
    NNET_LANES(sequence, CFG::sequences) {
        array<state_t, units * states> now;
        NNET_REGISTERS(now.data)
        take_states<state_t, units, states, states>(now, 0, start, sequence * units * states);
        NNET_LANES(step, CFG::steps) {
            const int first_unit = (sequence * CFG::steps + step) * units;
            array<typename product::data_t, units> x;
            array<typename product::sum_t, product::outputs> sums;
            array<IN, units * CFG::given> given;
            array<state_t, units * states> next;
            NNET_REGISTERS(x.data)
            NNET_REGISTERS(sums.data)
            NNET_REGISTERS(given.data)
            NNET_REGISTERS(next.data)
            take_states<typename product::data_t, units, 1, states>(x, 0, now, 0);
            multiply<product>(x, 0, 0, true, sums, 0);
            NNET_LANES(i, units * CFG::given) given[i] = in[first_unit * CFG::given + i];
            CFG::cell::apply(next, 0, given, sums, now);
            NNET_LANES(i, units * states) now[i] = next[i];
            take_states<typename CFG::shown_t, units, CFG::shown, states>(shown, first_unit * CFG::shown, now, 0);
        }
    }
    CFG::epilogue::apply(out, 0, shown);
}

} // namespace nnet

#endif
