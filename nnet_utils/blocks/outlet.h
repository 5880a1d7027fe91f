// The end of every stream kernel: its epilogue, which is the elementwise layers fused into it, and then a
// change of beat width.
//
//   EPILOGUE::result_t              the type of the output stream's lanes
//   EPILOGUE::lanes                 results that the kernel gives at once
//   EPILOGUE::gather                how many such groups make one output beat
//   EPILOGUE::split                 or into how many output beats one group is cut
//   EPILOGUE::apply(y, row, x...)   computes a group, with the constants in that row of its tables
//   EPILOGUE::row                   the walk over the groups that gives the row
#ifndef NNET_BLOCKS_OUTLET_H
#define NNET_BLOCKS_OUTLET_H

#include "lanes.h"
#include "walk.h"

NNET_BEGIN

struct epilogue_defaults {
    static const int gather = 1, split = 1;
    typedef standing_still row;
};

// The epilogue of a kernel that has no elementwise layer after it.
template <class T, int LANES, int GATHER = 1, int SPLIT = 1> struct no_epilogue {
    typedef T result_t;
    static const int lanes = LANES, gather = GATHER, split = SPLIT;

    template <class Y, class X> static NNET_INLINE void apply(Y &y, int, const X &x) { copy_lanes(y, 0, x, 0, LANES); }
};

// Gathers groups of LANES into wider beats, or splits them into narrower ones.
template <class T, int LANES, int GATHER, int SPLIT> class width_change {
    static_assert(GATHER == 1 || SPLIT == 1, "an outlet gathers or splits, and not both");
    static_assert(LANES % SPLIT == 0, "split must divide the lanes");
    static const int width = LANES * GATHER / SPLIT;
    registers<T, LANES * GATHER> held = cleared;
    counter<GATHER * SPLIT> piece;
    bool full = false;

  public:
    NNET_INLINE bool ready() const { return SPLIT == 1 || !full; }

    template <class OUT> NNET_INLINE void put(OUT &, const array<T, LANES> &group) {
        NNET_SELECT(p, GATHER, GATHER == 1 ? 0 : piece.value) copy_lanes(held, p * LANES, group, 0, LANES);
        full = GATHER == 1 || piece.advance();
    }

    template <class OUT> NNET_INLINE void send(OUT &out) {
        if (full) {
            registers<T, width> beat;
            copy_lanes(beat, 0, held, 0, width);
            NNET_SELECT(p, SPLIT, SPLIT == 1 ? 0 : piece.value) copy_lanes(beat, 0, held, p * width, width);
            out.write(beat);
        }
        full = SPLIT > 1 && full && !piece.advance();
    }
};

// A group that is already a beat goes straight out.
template <class T, int LANES> struct width_change<T, LANES, 1, 1> {
    NNET_INLINE bool ready() const { return true; }
    template <class OUT> NNET_INLINE void put(OUT &out, const array<T, LANES> &group) { out.write(group); }
    template <class OUT> NNET_INLINE void send(OUT &) {}
};

// What a kernel calls:
//   put(out, x...)   for each group of results
//   send(out)        once in every clock, after any `put`
//   ready()          false while the pieces of a split group are sent. The kernel must then stand still.
template <class EPILOGUE>
struct outlet : width_change<typename EPILOGUE::result_t, EPILOGUE::lanes, EPILOGUE::gather, EPILOGUE::split> {
    typedef typename EPILOGUE::row row_walk;
    static const int rows = reach<row_walk>(0) + 1;
    odometer<typename row_walk::loops> position;
    int row = 0;

    template <class OUT, class... X> NNET_INLINE void put(OUT &out, const X &...x) {
        registers<typename EPILOGUE::result_t, EPILOGUE::lanes> group;
        EPILOGUE::apply(group, rows > 1 ? row : 0, x...);
        outlet::width_change::put(out, group);
        if (rows > 1) row = add_mod<rows>(row, gain<row_walk, rows>(position.advance()));
    }
};

template <class T, int LANES, int GATHER, int SPLIT>
struct outlet<no_epilogue<T, LANES, GATHER, SPLIT> > : width_change<T, LANES, GATHER, SPLIT> {
    template <class OUT> NNET_INLINE void put(OUT &out, const array<T, LANES> &group) { outlet::width_change::put(out, group); }

    // For a kernel whose own type has other modes than its output's.
    template <class OUT, class OWN> NNET_INLINE void put(OUT &out, const array<OWN, LANES> &own) {
        registers<T, LANES> group;
        copy_lanes(group, 0, own, 0, LANES);
        outlet::width_change::put(out, group);
    }
};

// Whether every one of these streams has a beat to read.
template <class... IN> NNET_INLINE bool all_arrived(IN &...in) {
    bool all = true;
    const bool each[] = {true, (all = arrived(in) && all)...};
    return (void)each, all;
}

NNET_END

#endif
