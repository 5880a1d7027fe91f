// Which lanes of a stream's beats lie in a box. The stream is a padded tensor, walked by nested loops.
//
//   BOXES::rank, size(axis)   the loops, innermost first. Axis 0 counts the beats of a row.
//   BOXES::lanes              lanes in a beat
//   BOXES::first(at)          a box's first index along an axis, where `at` is box * rank + axis
//   BOXES::last(at)           its last
//   BOXES::head(box)          its first lane in the first of its beats in a row
//   BOXES::tail(box)          one past its last lane in the last of them
//   BOXES::masked_axis        an axis along which only some indices count, or 0 for none
//   BOXES::mask(index)        whether that index does
#ifndef NNET_BOXES_H
#define NNET_BOXES_H

#include "nnet_counters.h"

namespace nnet {

// Where one beat lies with respect to one box.
template <class BOXES> struct box_overlap {
    bool inside, at_head, at_tail;

    NNET_INLINE void find(int box, const odometer<BOXES> &beat) {
        NNET_FLATTEN
        const int at = box * BOXES::rank;
        inside = BOXES::masked_axis == 0 || BOXES::mask(beat.index[BOXES::masked_axis]);
        NNET_UNROLL(axis, BOXES::rank) {
            const int first = BOXES::first(at + axis), last = BOXES::last(at + axis);
            inside &= first == 0 || beat.index[axis] >= first;
            inside &= last == BOXES::size(axis) - 1 || beat.index[axis] <= last;
        }
        at_head = BOXES::head(box) > 0 && beat.index[0] == BOXES::first(at);
        at_tail = BOXES::tail(box) < BOXES::lanes && beat.index[0] == BOXES::last(at);
    }

    // As a range of lanes, since g++ 12 vectorizes a loop wrongly if it combines the three flags for each lane.
    NNET_INLINE bool holds(int box, int lane) const {
        NNET_FLATTEN
        const int first = at_head ? BOXES::head(box) : 0, end = !inside ? 0 : at_tail ? BOXES::tail(box) : BOXES::lanes;
        return first <= lane && lane < end;
    }
};

// Walks the stream, with the loops one beat ahead, so that all it says of the current beat is in registers.
template <class BOXES, int COUNT> struct box_walk {
    box_overlap<BOXES> boxes[COUNT];
    bool at_end;

    NNET_INLINE box_walk() {
        NNET_REGISTERS(boxes)
        advance();
    }

    NNET_INLINE void advance() {
        NNET_FLATTEN
        NNET_UNROLL(box, COUNT) boxes[box].find(box, ahead);
        at_end = ahead.advance().wrapped;
    }

  private:
    odometer<BOXES> ahead;
};

} // namespace nnet

#endif
