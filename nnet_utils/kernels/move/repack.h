// The gearbox: the same elements in the same order, in other beats. It changes the lanes, adds or removes
// the padding of rows, and drops what a slice has left out.
//
// It reads a beat only when it holds too few elements for the next output beat, and so never waits for a
// frame that its output does not need.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::data_t            the type of an element
//   CFG::input, output     each side's loops, and the one box that holds its elements: see blocks/boxes.h
//   CFG::fill              the code of the output's spare lanes
//   CFG::aligned           whether every element keeps its lane, so that nothing is held or shifted
//   CFG::granule           lanes that always move together
#ifndef NNET_KERNELS_REPACK_H
#define NNET_KERNELS_REPACK_H

#include "../../blocks/boxes.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

struct repack_defaults {
    static const int fill = 0;
    static const bool aligned = false;
};

// One side of the gearbox, with the number of granules in its current beat. Aligned, a beat counts as one.
template <class CFG, class SIDE> struct repack_side {
    static const int lanes = SIDE::lanes, head = SIDE::head::at(0), tail = SIDE::tail::at(0);
    static_assert(lanes % CFG::granule == 0 && head % CFG::granule == 0 && tail % CFG::granule == 0,
                  "granule must divide each side's lanes, head and tail");
    box_walk<SIDE, 1> ahead;
    box_overlap<SIDE> beat;
    int granules;
    bool at_end, done;

    NNET_INLINE repack_side() : done(false) { advance(); }

    NNET_INLINE void advance() {
        const int first = head / CFG::granule, end = tail / CFG::granule, all = lanes / CFG::granule;
        beat = ahead.boxes[0], at_end = ahead.at_end;
        granules = !beat.inside ? 0 : CFG::aligned ? 1
                 : beat.at_tail ? (beat.at_head ? end - first : end) : (beat.at_head ? all - first : all);
        ahead.advance();
    }
};

// The elements on hand lie against the top of a row of registers, the newest highest. So where an input beat goes
// depends only on which of its lanes count, and one shifter finds the output beat.
template <class CFG> struct repack_state {
    typedef typename CFG::data_t data_t;
    typedef repack_side<CFG, typename CFG::input> input;
    typedef repack_side<CFG, typename CFG::output> output;
    static const int granule = CFG::granule;
    static const int top = input::lanes + output::lanes - granule; // the most lanes that one clock has on hand
    static const int most_held = at_least_one(larger(input::lanes, output::lanes) - granule);
    static const int shifts = (input::lanes + output::lanes - output::tail) / granule;
    typedef registers<data_t, input::lanes> given_t;
    typedef registers<data_t, top + output::lanes> on_hand_t;

    input from;
    output to;
    registers<data_t, most_held> held = cleared;
    int level = 0; // granules held

    // Lanes FIRST to END of the beat go to the top, and the newest of those held go below them.
    template <int FIRST, int END> NNET_INLINE void stack(on_hand_t &on_hand, const given_t &given) const {
        enum { fresh = larger(END - FIRST, 0), below = top - fresh, kept = smaller(below, most_held) };
        copy_lanes(on_hand, below - kept, held, most_held - kept, kept);
        copy_lanes(on_hand, below, given, FIRST, fresh);
    }

    NNET_INLINE void collect(on_hand_t &on_hand, const given_t &given, bool is_given) {
        const bool at_head = input::head > 0 && from.beat.at_head, at_tail = input::tail < input::lanes && from.beat.at_tail;
        if (!is_given || !from.beat.inside) stack<0, 0>(on_hand, given);
        else if (at_head && at_tail) stack<input::head, input::tail>(on_hand, given);
        else if (at_head) stack<input::head, input::lanes>(on_hand, given);
        else if (at_tail) stack<0, input::tail>(on_hand, given);
        else stack<0, input::lanes>(on_hand, given);
        copy_lanes(held, 0, on_hand, top - most_held, most_held);
    }

    // In granules, where the output beat starts if `spare` are left over above its last element.
    NNET_INLINE int start_of_beat(int spare) const {
        const int with_none_spare = to.beat.at_tail ? (top - output::tail) / granule : (top - output::lanes) / granule;
        return to.beat.inside ? narrow<shifts>(with_none_spare - spare) : 0;
    }

    // A side that has ended its frame waits until the other has too.
    NNET_INLINE void advance(bool reads, bool writes) {
        const bool input_done = from.done || (reads && from.at_end), output_done = to.done || (writes && to.at_end);
        from.done = input_done && !output_done;
        to.done = output_done && !input_done;
        if (reads) from.advance();
        if (writes) to.advance();
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void repack(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef repack_state<CFG> state_t;
    const int lanes = CFG::output::lanes, levels = state_t::top / CFG::granule + 1;
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (result.ready()) {
            const int spare_now = self.level - self.to.granules, spare_after_read = spare_now + self.from.granules;
            const bool reads = self.to.done || spare_now < 0, writes = !self.to.done && spare_after_read >= 0;
            if (reads && !arrived(in)) continue;
            typename state_t::given_t given = cleared;
            if (reads) given = in.read();

            registers<data_t, lanes> beat;
            if (CFG::aligned) {
                copy_lanes(beat, 0, given, 0, smaller(lanes, CFG::input::lanes));
            } else {
                const int spare = narrow<levels>(reads ? spare_after_read : spare_now);
                typename state_t::on_hand_t on_hand = cleared;
                self.collect(on_hand, given, reads);
                if (writes) funnel<state_t::shifts, CFG::granule>::shift(beat, on_hand, self.start_of_beat(spare));
                self.level = writes ? spare : narrow<levels>(self.level + self.from.granules);
            }
            if (writes) {
                NNET_UNROLL(i, lanes) beat[i] = self.to.beat.holds(0, i) ? beat[i] : make<data_t>(CFG::fill + 0);
                result.put(out, beat);
            }
            self.advance(reads, writes);
        }
        result.send(out);
        left.spend();
    }
}

NNET_END

#endif
