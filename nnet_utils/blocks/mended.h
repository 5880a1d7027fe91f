// Counts the frames that a framer had to mend, each once, and shows the count on a pin. It wraps at 16 bits.
#ifndef NNET_BLOCKS_MENDED_H
#define NNET_BLOCKS_MENDED_H

#include "counters.h"

NNET_BEGIN

// `may_count` is true from a frame's start until its first fault.
template <class PIN> NNET_INLINE void count_mended(PIN &bad_frames, int &count, bool &may_count, bool is_fault) {
    if (is_fault & may_count) {
        count = narrow<1 << 16>(count + 1);
        show(bad_frames, count);
    }
    may_count &= !is_fault;
}

NNET_END

#endif
