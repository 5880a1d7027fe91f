// Converts between the caller's real values and the codes of one call.
// In numpy, the rounding alone would take as long as all of a transpose's `predict`.
#ifndef NNET_SIM_BRIDGE_H
#define NNET_SIM_BRIDGE_H

#include "../blocks/arithmetic.h"
#include "host.h"

NNET_BEGIN

enum encoding { CODES, FLOATS, DOUBLES };

NNET_INLINE float whole(float x, rounding q) {
    return q == TRN ? __builtin_floorf(x) : q == TRN_ZERO ? __builtin_truncf(x) : __builtin_rintf(x);
}
NNET_INLINE double whole(double x, rounding q) {
    return q == TRN ? __builtin_floor(x) : q == TRN_ZERO ? __builtin_trunc(x) : __builtin_rint(x);
}

template <rounding Q, class REAL> NNET_INLINE REAL rounded(REAL x) {
    const REAL result = whole(x, Q), half = 0.5;
    if (Q == TRN || Q == TRN_ZERO || Q == RND_CONV) return result;
    const bool up = tie_goes_up<Q>(x < 0, false);
    return x - result == half || result - x == half ? x + (up ? half : -half) : result;
}

// One input of COUNT values and at most 31 bits, which are multiplied by `scale` to give codes.
// Floats are converted as SINGLE, which is double where float would not be exact.
template <class CODE, class SINGLE, rounding Q, bool SATURATES, int LOW, int HIGH, long COUNT> struct quantizer {
    // False if a value is NaN or has to wrap. The caller then works out the codes itself.
    template <class REAL, class GIVEN> static NNET_KERNEL bool run(const GIVEN *values, REAL scale, CODE *codes, REAL low = LOW, REAL high = HIGH) {
        int unfit = 0;
        for (long i = 0; i < COUNT; i++) {
            const REAL x = rounded<Q, REAL>(values[i] * scale);
            const REAL above_low = x > low ? x : low, within = above_low < high ? above_low : high;
            unfit |= -int(SATURATES ? x != x : x != within);
            codes[i] = CODE(int(within));
        }
        return !unfit;
    }

    // The codes of some frames from `first` on, or null.
    static const void *codes(const void *data, int kind, long first, long frames, double scale, CODE *buffer) {
        if (kind == CODES) return static_cast<const CODE *>(data) + first * COUNT;
        for (long frame = 0; frame < frames; frame++) {
            const long at = (first + frame) * COUNT;
            CODE *const codes = buffer + frame * COUNT;
            const bool fits = kind == FLOATS ? run(static_cast<const float *>(data) + at, SINGLE(scale), codes)
                                             : run(static_cast<const double *>(data) + at, scale, codes);
            if (!fits) return 0;
        }
        return buffer;
    }
};

template <long COUNT, class REAL, class CODE> NNET_KERNEL void dequantize(const CODE *codes, long frames, double scale, REAL *values) {
    for (long i = 0; i < frames * COUNT; i++) values[i] = REAL(codes[i]) * REAL(scale);
}

NNET_END

#endif
