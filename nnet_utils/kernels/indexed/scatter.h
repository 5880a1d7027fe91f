// Merges rows of updates into a table, by addresses from a second stream, at a beat a clock, and then sends the table.
// An address past the last row changes nothing. It never changes when anything moves.
//
// A RAM takes `distance` clocks to see its own write. So each update waits that long in registers, and a later one for
// the same word takes it along. Those that reach the RAM are then far enough apart, however the addresses repeat.
// Two RAMs take turns: one is sent and set back to `start` while the other is filled. A call begins by setting both.
//
//   CFG::data_t      the type of a result
//   CFG::update_t    of an update
//   CFG::address_t   and of an address
//   CFG::merge       one of the four below
//   CFG::start       the code of an element that no update reaches
//   CFG::rows        in a table
//   CFG::row_beats   beats in a row
//   CFG::distance    the dependence distance
//   CFG::flow        see blocks/flow.h. A block is one table's updates, and that table.
//   CFG::epilogue    see blocks/outlet.h
// In io_parallel it has `rows`, and:
//   CFG::tables      in a call
//   CFG::count       updates for each
//   CFG::row         elements in a row
#ifndef NNET_KERNELS_SCATTER_H
#define NNET_KERNELS_SCATTER_H

#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/storage.h"

NNET_BEGIN

// Each gives the earlier code if the later one does not count.
struct by_replace {
    template <class C> static NNET_INLINE C of(C earlier, C later, bool counts) { return counts ? later : earlier; }
};
struct by_sum {
    template <class C> static NNET_INLINE C of(C earlier, C later, bool counts) { return earlier + (counts ? later : 0); }
};
struct by_max {
    template <class C> static NNET_INLINE C of(C earlier, C later, bool counts) { return counts && earlier < later ? later : earlier; }
};
struct by_min {
    template <class C> static NNET_INLINE C of(C earlier, C later, bool counts) { return counts && later < earlier ? later : earlier; }
};

template <class CFG, class T> NNET_INLINE T merged(const T &earlier, const T &later) {
    return make<T>(CFG::merge::of(code(earlier), code(later), true));
}

// One beat on its way to a word of one of the two RAMs.
template <class CFG> struct scatter_update {
    registers<typename CFG::data_t, CFG::epilogue::lanes> values = cleared;
    int word = 0;
    bool is_odd = false, is_live = false;
};

// The updates of the last clocks, of which no two live ones are for the same word.
template <class CFG> class waiting_updates {
    typedef scatter_update<CFG> update_t;
    static const int stages = CFG::distance - 1, lanes = CFG::epilogue::lanes;
    static const bool can_meet = CFG::row_beats < CFG::distance;
    update_t held[stages]; // oldest first

  public:
    NNET_INLINE waiting_updates() { NNET_REGISTERS(held) }

    // To be called once in every clock. Gives the update that is due at the RAM.
    NNET_INLINE update_t push(update_t next) {
        registers<typename CFG::data_t, lanes> earlier = held[0].values;
        bool has_met = false;
        NNET_UNROLL(stage, stages) {
            const bool is_same_word = held[stage].word == next.word && held[stage].is_odd == next.is_odd;
            const bool meets = can_meet & next.is_live & held[stage].is_live & is_same_word;
            if (meets) copy_lanes(earlier, 0, held[stage].values, 0, lanes);
            held[stage].is_live &= !meets;
            has_met |= meets;
        }
        if (has_met) {
            NNET_UNROLL(i, lanes) next.values[i] = merged<CFG>(earlier[i], next.values[i]);
        }
        const update_t due = held[0];
        NNET_UNROLL(stage, stages - 1) held[stage] = held[stage + 1];
        held[stages - 1] = next;
        return due;
    }
};

// What one RAM does in this clock: it takes an update, or a word is swept, which sets it to `start`.
struct scatter_access {
    bool loads, stores, sweeps;
    int word;
};

template <class CFG> struct scatter_state {
    static const int words = CFG::flow::output_beats, tables = CFG::flow::capacity / CFG::flow::input_beats;
    static_assert(words == CFG::rows * CFG::row_beats, "output_beats must be those of a table");
    static_assert(tables == 1 || tables == 2, "capacity must be one block of updates, or two");
    static_assert(CFG::flow::distance >= 2 * CFG::distance - 1, "the flow's distance must cover the wait of an update");

    flow_control<typename CFG::flow> flow;
    waiting_updates<CFG> waiting;
    odometer<sizes<CFG::flow::input_beats / CFG::row_beats, CFG::row_beats> > position;
    counter<words> swept;
    int row = 0;
    bool has_row = false, is_ready = false, fills_odd = false, sends_odd = false;

    // Addresses the beat that has just arrived.
    NNET_INLINE loop_step place(scatter_update<CFG> &update) {
        update.is_live = row < CFG::rows;
        update.word = narrow<words>(row * CFG::row_beats + position.index(1));
        update.is_odd = fills_odd;
        has_row = !position.is_last(1);
        const loop_step step = position.advance();
        fills_odd = tables > 1 && fills_odd != step.wrapped;
        return step;
    }

    NNET_INLINE scatter_access access(bool is_odd, bool sends, const scatter_update<CFG> &due) const {
        const bool sweeps = !is_ready || (sends && sends_odd == is_odd);
        const bool is_used = (tables > 1 || !is_odd) && (sweeps || (due.is_live && due.is_odd == is_odd));
        return scatter_access{is_used && is_ready, is_used, sweeps, sweeps ? swept.value : due.word};
    }

    NNET_INLINE loop_step sweep() {
        const bool ends = swept.advance();
        sends_odd = tables > 1 && sends_odd != (ends && is_ready);
        is_ready |= ends;
        return loop_step{0, ends};
    }
};

template <class CFG, class T> NNET_INLINE T stored_by(const scatter_access &access, const T &old, const T &update) {
    return access.sweeps ? make<T>(CFG::start + 0) : merged<CFG>(old, update);
}

template <class CFG, class OUT, class UPDATES, class ADDRESSES>
NNET_KERNEL void scatter(OUT &out, UPDATES &updates, ADDRESSES &addresses) {
    typedef typename CFG::data_t data_t;
    typedef typename stored<CFG, data_t>::type stored_t;
    typedef scatter_state<CFG> state_t;
    enum { lanes = CFG::epilogue::lanes };
    NNET_RAM(stored_t, even_ram, lanes, state_t::words)
    NNET_RAM(data_t, odd_ram, lanes, (state_t::tables > 1 ? state_t::words : 1))
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(even_ram, CFG::distance)
    NNET_DISTANCE_BEFORE(odd_ram, CFG::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(even_ram, CFG::distance)
        NNET_DISTANCE(odd_ram, CFG::distance)
        // Both streams are polled. Waiting for an update would hold the last table back.
        progress read, written;
        scatter_update<CFG> next;
        if (self.is_ready && self.flow.may_write()) {
            registers<typename CFG::address_t, 1> address;
            if (!self.has_row && addresses.read_nb(address)) self.row = code(address[0]), self.has_row = true;
            registers<typename CFG::update_t, lanes> given;
            if (self.has_row && updates.read_nb(given)) {
                NNET_UNROLL(i, lanes) next.values[i] = make<data_t>(code(given[i]));
                written.count(self.place(next));
            }
        }
        const scatter_update<CFG> due = self.waiting.push(next);

        const bool sends = self.flow.may_read();
        const scatter_access even = self.access(false, sends, due), odd = self.access(true, sends, due);
        registers<data_t, lanes> from_even = cleared, from_odd = cleared;
        NNET_UNROLL(i, lanes) {
            if (even.loads) from_even[i] = even_ram[even.word][i];
            if (even.stores) even_ram[even.word][i] = stored_by<CFG>(even, from_even[i], due.values[i]);
            if (odd.loads) from_odd[i] = odd_ram[odd.word][i];
            if (odd.stores) odd_ram[odd.word][i] = stored_by<CFG>(odd, from_odd[i], due.values[i]);
        }
        if (sends) {
            registers<data_t, lanes> beat = from_even;
            if (self.sends_odd) copy_lanes(beat, 0, from_odd, 0, lanes);
            result.put(out, beat);
            result.send(out);
        }
        if (sends || !self.is_ready) {
            const loop_step step = self.sweep();
            if (sends) read.count(step);
        }
        self.flow.tick(written, read);
    }
}

// Each result looks at every update of its table.
template <class CFG, class OUT, class UPDATES, class ADDRESSES>
NNET_INLINE void scatter_parallel(OUT *out, const UPDATES *updates, const ADDRESSES *addresses) {
    typedef typename CFG::data_t data_t;
    typedef decltype(code(data_t())) code_t;
    NNET_WIRES(data_t, table, CFG::tables * CFG::rows * CFG::row)
    NNET_UNROLL(place, CFG::tables * CFG::rows) {
        const int first = place / CFG::rows * CFG::count;
        NNET_UNROLL(i, CFG::row) {
            code_t value = CFG::start;
            NNET_UNROLL(u, CFG::count) {
                const code_t update = code(updates[(first + u) * CFG::row + i]);
                value = CFG::merge::of(value, update, code(addresses[first + u]) == place % CFG::rows);
            }
            table[place * CFG::row + i] = make<data_t>(value);
        }
    }
    CFG::epilogue::apply(out, 0, table);
}

NNET_END

#endif
