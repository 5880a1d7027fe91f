// The job of a kernel that transposes, as permute_config_gen describes it. Its config states:
//
//   CFG::from_shape     the sizes of an input block, with any padding
//   CFG::perm           for each axis of the output, the input's axis that it is
//   CFG::perm_strides   the input's strides, in the order of the output's axes
#ifndef NNET_BLOCKS_PERMUTATION_H
#define NNET_BLOCKS_PERMUTATION_H

#include "walk.h"

NNET_BEGIN

// For a place in the output, the place in the input that it comes from.
template <class CFG, int AXIS = CFG::perm::count - 1> struct permuted {
    static const int size = CFG::from_shape::at(CFG::perm::at(AXIS)), stride = CFG::perm_strides::at(AXIS);
    static_assert(stride == CFG::from_shape::product(CFG::perm::at(AXIS) + 1),
                  "perm_strides must be the strides of from_shape, in the order of perm");

    static NNET_INLINE constexpr int at(int place) { return place % size * stride + permuted<CFG, AXIS - 1>::at(place / size); }
};

template <class CFG> struct permuted<CFG, -1> {
    static NNET_INLINE constexpr int at(int) { return 0; }
};

// Whether one side, in the order of its own beats, finds each where WALK says among the beats of the other side.
// A loop with no stride stays within a beat of the other side.
template <class CFG, class WALK, bool WALKS_INPUT> struct walk_check {
    static constexpr bool agree(int input_beat, int output_beat, int input_lanes, int output_lanes) {
        return permuted<CFG>::at(output_beat * output_lanes) == input_beat * input_lanes;
    }
    static constexpr bool holds_for(int own, int other, int input_lanes, int output_lanes) {
        return other == 0 || agree(WALKS_INPUT ? other : own, WALKS_INPUT ? own : other, input_lanes, output_lanes);
    }
    static constexpr bool holds(int input_lanes, int output_lanes, int axis = 0) {
        return axis == WALK::loops::count
            || (holds_for(WALK::loops::product(axis + 1), WALK::stride(axis), input_lanes, output_lanes)
                && holds(input_lanes, output_lanes, axis + 1));
    }
};

// Gives TRANSPOSING for a config that states a permutation, and OTHER for one that does not.
template <class CFG, class TRANSPOSING, class OTHER> class if_transposes {
    template <class C> static char test(typename C::perm *);
    template <class C> static long test(...);

  public:
    typedef typename choose<sizeof(test<CFG>(0)) == sizeof(char), TRANSPOSING, OTHER>::type type;
};

struct no_check {
    static constexpr bool holds(int, int) { return true; }
};

NNET_END

#endif
