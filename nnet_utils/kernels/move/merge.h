// Concatenation, padding and the copy of a box: each source has its box in the output, and arrives with
// its lanes already in their places. A later source covers an earlier one. Nothing is stored.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::data_t            the type of an element
//   CFG::output            the output's loops, and each source's box: see blocks/boxes.h
//   CFG::fill              the code of an element that is in no box
#ifndef NNET_KERNELS_MERGE_H
#define NNET_KERNELS_MERGE_H

#include "../../blocks/boxes.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

template <class WALK, class IN> NNET_INLINE bool is_awaited(const WALK &position, int source, IN &in) {
    return position.boxes[source].inside && !arrived(in);
}

template <class WALK, class IN, class BEAT> NNET_INLINE void take_lanes(const WALK &position, int source, IN &in, BEAT &beat) {
    if (!position.boxes[source].inside) return;
    const BEAT given = in.read();
    NNET_UNROLL(i, int(BEAT::size)) beat[i] = position.boxes[source].holds(source, i) ? given[i] : beat[i];
}

template <class CFG, class OUT, class... IN> NNET_KERNEL void merge(OUT &out, IN &...in) {
    typedef typename CFG::data_t data_t;
    typedef box_walk<typename CFG::output, sizeof...(IN)> walk_t;
    static_assert(CFG::output::lanes == CFG::epilogue::lanes, "the epilogue must take the output's lanes");
    NNET_STATE(walk_t, position)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (result.ready()) {
            // A braced list visits the sources in their order.
            int asked = 0, taken = 0;
            bool waits = false;
            const bool each_asked[] = {(waits |= is_awaited(position, asked++, in))...};
            if (waits) continue;
            registers<data_t, CFG::output::lanes> beat;
            NNET_UNROLL(i, CFG::output::lanes) beat[i] = make<data_t>(CFG::fill + 0);
            const int each_taken[] = {(take_lanes(position, taken++, in, beat), 0)...};
            (void)each_asked, (void)each_taken;
            result.put(out, beat);
            position.advance();
        }
        result.send(out);
        left.spend();
    }
}

NNET_END

#endif
