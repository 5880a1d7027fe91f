// Which lanes of a stream's beats lie in a box. The stream is a padded tensor, walked by nested loops.
//
//   BOXES::loops         their trips. The last counts the beats of a row.
//   BOXES::lanes         in a beat
//   BOXES::first, last   box after box, the first and the last index along each loop
//   BOXES::head          each box's first lane in the first of its beats in a row
//   BOXES::tail          one past its last lane in the last of them
//   BOXES::mask          if there is one, an `axis` and for each of its indices whether it `counts`
#ifndef NNET_BLOCKS_BOXES_H
#define NNET_BLOCKS_BOXES_H

#include "counters.h"

NNET_BEGIN

struct boxes_defaults {
    struct mask {
        static const int axis = -1;
        typedef sizes<1> counts;
    };
};

// Where one beat lies with respect to one box.
template <class BOXES> struct box_overlap {
    static const int rank = BOXES::loops::count, row = rank - 1;
    bool inside, at_head, at_tail;

    NNET_INLINE void find(int box, const odometer<typename BOXES::loops> &beat) {
        inside = BOXES::mask::counts::at(beat.index(BOXES::mask::axis));
        NNET_UNROLL(axis, rank) {
            const int first = BOXES::first::at(box * rank + axis), last = BOXES::last::at(box * rank + axis);
            inside &= first == 0 || beat.index(axis) >= first;
            inside &= last == BOXES::loops::at(axis) - 1 || beat.index(axis) <= last;
        }
        at_head = BOXES::head::at(box) > 0 && beat.index(row) == BOXES::first::at(box * rank + row);
        at_tail = BOXES::tail::at(box) < BOXES::lanes && beat.index(row) == BOXES::last::at(box * rank + row);
    }

    // As a range of lanes, since g++ 12 vectorizes a loop wrongly if it combines the three flags for each lane.
    NNET_INLINE bool holds(int box, int lane) const {
        const int first = at_head ? BOXES::head::at(box) : 0;
        const int end = !inside ? 0 : at_tail ? BOXES::tail::at(box) : int(BOXES::lanes);
        return first <= lane && lane < end;
    }
};

// Walks the stream, with the loops one beat ahead, so that all it says of the current beat is in registers.
template <class BOXES, int COUNT> struct box_walk {
    static_assert(BOXES::first::count == COUNT * BOXES::loops::count && BOXES::last::count == BOXES::first::count,
                  "first and last need an entry for each box and loop");
    box_overlap<BOXES> boxes[COUNT];
    bool at_end;

    NNET_INLINE box_walk() {
        NNET_REGISTERS(boxes)
        advance();
    }

    NNET_INLINE void advance() {
        NNET_UNROLL(box, COUNT) boxes[box].find(box, ahead);
        at_end = ahead.advance().wrapped;
    }

  private:
    odometer<typename BOXES::loops> ahead;
};

NNET_END

#endif
