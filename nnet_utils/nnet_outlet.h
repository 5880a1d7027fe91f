// The end of every stream kernel: its epilogue, which is the elementwise layers fused into it, and then a
// change of beat width.
//
//   EPILOGUE::result_t                the type of the output stream's lanes
//   EPILOGUE::lanes                   results that the kernel gives at once
//   EPILOGUE::gather                  how many such groups make one output beat
//   EPILOGUE::split                   or into how many output beats one group is cut
//   EPILOGUE::apply(y, row, x...)     computes a group, with the constants in that row of its tables
//   EPILOGUE::rows                    the rows of those tables
//   EPILOGUE::row_walk                nested loops over the groups, and what each `step` adds to the row
#ifndef NNET_OUTLET_H
#define NNET_OUTLET_H

#include "nnet_counters.h"
#include "nnet_lanes.h"

namespace nnet {

// The epilogue of a kernel that has no elementwise layer after it.
template <class T, int LANES, int GATHER = 1, int SPLIT = 1> struct no_epilogue {
    typedef T result_t;
    static const int lanes = LANES, gather = GATHER, split = SPLIT;

    template <class Y, class X> static NNET_INLINE void apply(Y &y, int, const X &x) {
        NNET_FLATTEN
        NNET_COPY(y, 0, x, 0, LANES)
    }
};

// Gathers groups of LANES into wider beats, or splits them into narrower ones.
template <class T, int LANES, int GATHER, int SPLIT> class width_change {
    static const int width = LANES * GATHER / SPLIT;
    array<T, LANES * GATHER> held;
    counter<GATHER * SPLIT> part;
    bool full;

  public:
    NNET_INLINE width_change() : held(), full(false) { NNET_REGISTERS(held.data) }

    NNET_INLINE bool ready() const { return SPLIT == 1 || !full; }

    template <class OUT> NNET_INLINE void put(OUT &, const array<T, LANES> &group) {
        NNET_FLATTEN
        NNET_SELECT(p, GATHER, GATHER == 1 ? 0 : part.value) NNET_COPY(held.data, p * LANES, group.data, 0, LANES)
        full = GATHER == 1 || part.advance();
    }

    template <class OUT> NNET_INLINE void send(OUT &out) {
        NNET_FLATTEN
        if (full) {
            array<T, width> beat;
            NNET_REGISTERS(beat.data)
            NNET_SELECT(p, SPLIT, SPLIT == 1 ? 0 : part.value) NNET_COPY(beat.data, 0, held.data, p * width, width)
            out.write(beat);
        }
        full = SPLIT > 1 && full && !part.advance();
    }
};

// A group that is already a beat goes straight out.
template <class T, int LANES> struct width_change<T, LANES, 1, 1> {
    NNET_INLINE bool ready() const { return true; }
    template <class OUT> NNET_INLINE void put(OUT &out, const array<T, LANES> &group) {
        NNET_FLATTEN
        out.write(group);
    }
    template <class OUT> NNET_INLINE void send(OUT &) {}
};

// What a kernel calls:
//   put(out, x...)   for each group of results
//   send(out)        once in every clock, after any `put`
//   ready()          false while the parts of a split group are sent. The kernel must then stand still.
template <class EPILOGUE>
struct outlet : width_change<typename EPILOGUE::result_t, EPILOGUE::lanes, EPILOGUE::gather, EPILOGUE::split> {
    typedef typename EPILOGUE::row_walk row_walk;
    odometer<row_walk> position;
    int row = 0;

    template <class OUT, class... X> NNET_INLINE void put(OUT &out, const X &...x) {
        NNET_FLATTEN
        array<typename EPILOGUE::result_t, EPILOGUE::lanes> group;
        NNET_REGISTERS(group.data)
        EPILOGUE::apply(group, EPILOGUE::rows > 1 ? row : 0, x...);
        outlet::width_change::put(out, group);
        if (EPILOGUE::rows > 1) row = add_mod<EPILOGUE::rows>(row, row_walk::step(position.advance().axis));
    }
};

template <class T, int LANES, int GATHER, int SPLIT>
struct outlet<no_epilogue<T, LANES, GATHER, SPLIT> > : width_change<T, LANES, GATHER, SPLIT> {
    using width_change<T, LANES, GATHER, SPLIT>::put;

    // For a kernel whose own type has other modes than its output's.
    template <class OUT, class X> NNET_INLINE void put(OUT &out, const X &x) {
        NNET_FLATTEN
        array<T, LANES> group;
        NNET_REGISTERS(group.data)
        NNET_COPY(group, 0, x, 0, LANES)
        put(out, group);
    }
#ifdef NNET_UNTIMED
    template <class OUT> NNET_INLINE void put(OUT &, in_place<T, LANES> &group) { group.data += LANES; }
#endif
};

#ifdef NNET_UNTIMED
// Room for the next groups of results. Those that go straight out are made in the stream, and `put` only moves on.
template <class T, int LANES, class OUTLET, class OUT> NNET_INLINE array<T, LANES> outgoing(OUTLET &, OUT &, long) {
    return array<T, LANES>();
}
template <class T, int LANES, class OUT>
NNET_INLINE in_place<T, LANES> outgoing(outlet<no_epilogue<T, LANES> > &, OUT &out, long groups) {
    stream<array<T, LANES> > &fifo = out;
    return {static_cast<T *>(fifo.push(groups * LANES * sizeof(T)))};
}
#endif

// Whether every one of these streams has a beat to read.
template <class... IN> NNET_INLINE bool all_arrived(IN &...in) {
    NNET_FLATTEN
    bool all = true;
    const bool each[] = {true, (all = arrived(in) && all)...};
    return (void)each, all;
}

} // namespace nnet

#endif
