// Walks: nested loops, each of which moves a value by its stride. Every address in the library is one.
#ifndef NNET_BLOCKS_WALK_H
#define NNET_BLOCKS_WALK_H

#include "counters.h"

NNET_BEGIN

template <class LOOPS, class STRIDES, int START = 0> struct walk {
    static_assert(LOOPS::count == STRIDES::count, "a walk needs one stride for each loop");
    typedef LOOPS loops;
    static const int start = START;

    static constexpr long long stride(int axis) { return STRIDES::at(axis); }
};

typedef walk<sizes<1>, sizes<0> > standing_still;

// The walk whose value counts up.
template <class LOOPS> struct in_order {
    typedef LOOPS loops;
    static const int start = 0;

    static constexpr long long stride(int axis) { return LOOPS::product(axis + 1); }
};

// How far the loops from `first` inwards have moved the value by their last trip.
template <class WALK> constexpr long long reach(int first) {
    return first >= WALK::loops::count ? 0 : (WALK::loops::at(first) - 1) * WALK::stride(first) + reach<WALK>(first + 1);
}

constexpr int floor_mod(long long value, int modulus) { return int((value % modulus + modulus) % modulus); }

// What a step adds to the value, modulo MODULUS. When all loops start over, the value is THEN past its last start.
template <class WALK, int MODULUS, int THEN, int AXIS = 0, bool = (AXIS < WALK::loops::count)> struct walk_gain {
    static NNET_INLINE int at(int axis) {
        enum { own = floor_mod(WALK::stride(AXIS) - reach<WALK>(AXIS + 1), MODULUS) };
        return axis == AXIS ? int(own) : walk_gain<WALK, MODULUS, THEN, AXIS + 1>::at(axis);
    }
};

template <class WALK, int MODULUS, int THEN, int AXIS> struct walk_gain<WALK, MODULUS, THEN, AXIS, false> {
    static NNET_INLINE int at(int) {
        enum { own = floor_mod(THEN - reach<WALK>(0), MODULUS) };
        return own;
    }
};

template <class WALK, int MODULUS, int THEN = 0> NNET_INLINE int gain(loop_step step) {
    return walk_gain<WALK, MODULUS, THEN>::at(step.axis);
}

NNET_END

#endif
