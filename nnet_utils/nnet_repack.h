// The gearbox: the same elements in the same order, in other beats. It changes the lanes, adds or removes
// the padding of rows, and drops what a slice has left out.
//
// It reads a beat only when it holds too few elements for the next output beat, and so never waits for a
// frame that its output does not need.
//
//   CFG::trips, epilogue   as in nnet_elementwise.h
//   CFG::data_t            the type of an element
//   CFG::input, output     each side's loops, and the one box that holds its elements: see nnet_boxes.h
//   CFG::fill              the code of the output's spare lanes
//   CFG::aligned           whether every element keeps its lane, so that nothing is held or shifted
//   CFG::granule           lanes that always move together
//   CFG::shifts            positions of the shifter that picks an output beat
#ifndef NNET_REPACK_H
#define NNET_REPACK_H

#include "nnet_boxes.h"
#include "nnet_lanes.h"
#include "nnet_outlet.h"

namespace nnet {

// One side of the gearbox, with the number of granules in its current beat. Aligned, a beat counts as one.
template <class CFG, class SIDE> struct repack_side {
    box_walk<SIDE, 1> ahead;
    box_overlap<SIDE> beat;
    int granules;
    bool at_end, done;

    NNET_INLINE repack_side() : done(false) { advance(); }

    NNET_INLINE void advance() {
        NNET_FLATTEN
        const int head = SIDE::head(0) / CFG::granule, tail = SIDE::tail(0) / CFG::granule, all = SIDE::lanes / CFG::granule;
        beat = ahead.boxes[0], at_end = ahead.at_end;
        granules = !beat.inside ? 0 : CFG::aligned ? 1
                 : beat.at_tail ? (beat.at_head ? tail - head : tail) : (beat.at_head ? all - head : all);
        ahead.advance();
    }
};

// Puts lanes `first` to `end` of a beat at the top of `joined`, and below them the top of what was held.
template <class JOINED, class HELD, class BEAT>
NNET_INLINE void append(JOINED &joined, int top, const HELD &held, const BEAT &beat, int first, int end) {
    NNET_FLATTEN
    const int fresh = end > first ? end - first : 0, kept = top - fresh < int(HELD::size) ? top - fresh : int(HELD::size);
    NNET_COPY(joined.data, top - fresh - kept, held.data, int(HELD::size) - kept, kept)
    NNET_COPY(joined.data, top - fresh, beat.data, first, fresh)
}

template <class CFG, class OUT, class IN> NNET_KERNEL void repack(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef typename CFG::input input;
    typedef typename CFG::output output;
    enum {
        granule = CFG::granule,
        most_held = at_least_one((input::lanes > output::lanes ? input::lanes : output::lanes) - granule),
        top = input::lanes + output::lanes - granule // the most lanes that one clock has in hand
    };
    typedef repack_side<CFG, input> reader_t;
    typedef repack_side<CFG, output> writer_t;
    typedef zeroed<array<data_t, most_held> > held_t;
    NNET_STATE(reader_t, from)
    NNET_STATE(writer_t, to)
    NNET_STATE(held_t, held)
    NNET_STATE(zeroed<int>, level) // granules held
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)
    NNET_REGISTERS(held.value.data)

    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        if (result.ready()) {
            const int spare_now = level.value - to.granules, spare_after_read = spare_now + from.granules;
            const bool reads = to.done || spare_now < 0, writes = !to.done && spare_after_read >= 0;
            if (reads && !arrived(in)) continue;
            array<data_t, input::lanes> given = {};
            array<data_t, output::lanes> beat;
            NNET_REGISTERS(given.data)
            NNET_REGISTERS(beat.data)
            if (reads) given = in.read();
            if (CFG::aligned) {
                NNET_LANES(i, output::lanes) beat[i] = given[i % input::lanes];
            } else {
                const int spare = narrow<top / granule + 1>(reads ? spare_after_read : spare_now);
                array<data_t, top + output::lanes> joined = {};
                NNET_REGISTERS(joined.data)
                const int head = input::head(0), tail = input::tail(0);
                const bool at_head = head > 0 && from.beat.at_head, at_tail = tail < input::lanes && from.beat.at_tail;
                if (!reads || !from.beat.inside) append(joined, top, held.value, given, 0, 0);
                else if (at_head && at_tail) append(joined, top, held.value, given, head, tail);
                else if (at_head) append(joined, top, held.value, given, head, input::lanes);
                else if (at_tail) append(joined, top, held.value, given, 0, tail);
                else append(joined, top, held.value, given, 0, input::lanes);
                NNET_COPY(held.value.data, 0, joined.data, top - most_held, most_held)
                if (writes) {
                    // The beat's last element lies `spare` granules below the top.
                    const int end = to.beat.at_tail ? (top - output::tail(0)) / granule : (top - output::lanes) / granule;
                    funnel<CFG::shifts, granule>(beat, joined, to.beat.inside ? narrow<CFG::shifts>(end - spare) : 0);
                }
                level.value = writes ? spare : narrow<top / granule + 1>(level.value + from.granules);
            }
            if (writes) {
                NNET_LANES(i, output::lanes) beat[i] = to.beat.holds(0, i) ? beat[i] : make<data_t>(CFG::fill + 0);
                result.put(out, beat);
            }
            const bool input_done = from.done || (reads && from.at_end), output_done = to.done || (writes && to.at_end);
            from.done = input_done && !output_done;
            to.done = output_done && !input_done;
            if (reads) from.advance();
            if (writes) to.advance();
        }
        result.send(out);
        left.spend();
    }
}

} // namespace nnet

#endif
