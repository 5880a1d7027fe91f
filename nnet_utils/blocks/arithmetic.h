// Exact operations on the integer codes of fixed-point numbers.
// T is int, long long or wide, and is large enough for every operand and result.
#ifndef NNET_BLOCKS_ARITHMETIC_H
#define NNET_BLOCKS_ARITHMETIC_H

#include "../project.h"

NNET_BEGIN

template <class T> NNET_INLINE T power_of_two(int bits) { return T(T(1) << bits); }

template <int BITS, class T> NNET_INLINE T shift_up(T x) { return T(x * power_of_two<T>(BITS)); }

// For the modes that round to the nearest. `odd` is of the neighbour below.
template <rounding Q> NNET_INLINE int tie_goes_up(int negative, int odd) {
    return Q == RND ? 1 : Q == RND_ZERO ? negative : Q == RND_INF ? 1 - negative : Q == RND_CONV ? odd : 0;
}

// Drops BITS fractional bits. Every mode is a truncation after some bias.
template <int BITS, rounding Q, class T> NNET_INLINE T shift_down(T x) {
    const int negative = x < 0, odd = T(T(x >> BITS) & T(1)) != 0;
    const T below_one = T(power_of_two<T>(BITS) - 1);
    const T to_nearest = T(T(below_one >> 1) + tie_goes_up<Q>(negative, odd));
    const T bias = Q == TRN ? T(0) : Q == TRN_ZERO ? (negative ? below_one : T(0)) : to_nearest;
    return T(T(x + bias) >> BITS);
}

template <class T> NNET_INLINE T maximum(T a, T b) { return a < b ? b : a; }
template <class T> NNET_INLINE T minimum(T a, T b) { return b < a ? b : a; }
template <class T> NNET_INLINE T absolute(T x) { return x < 0 ? T(T(0) - x) : x; }

// BITS bits of x, from bit FIRST up.
template <int FIRST, int BITS, class T> NNET_INLINE T field(T x) {
    return T(T(x >> FIRST) & T((long long)((1ULL << BITS) - 1)));
}

// Shifts down by a distance that is known only at run time. Past MOST, nothing changes any more.
template <int MOST, class T> NNET_INLINE T shift_by(T x, int distance) {
    return T(x >> int(minimum<unsigned>(distance, MOST)));
}

// The number of bits up to the leading one among the lowest SPAN, which is a power of two.
template <int SPAN> struct bit_length {
    static NNET_INLINE int of(unsigned long long x) {
        const unsigned long long upper = field<SPAN / 2, SPAN / 2>(x);
        return (upper != 0 ? SPAN / 2 : 0) + bit_length<SPAN / 2>::of(upper != 0 ? upper : x);
    }
};

template <> struct bit_length<1> {
    static NNET_INLINE int of(unsigned long long x) { return int(x & 1); }
};

// The BITS bits after the leading one of a number of SPAN bits. The last of them is set if any later one is.
template <int SPAN, int BITS> NNET_INLINE long long mantissa(unsigned long long x) {
    enum { dropped = SPAN - 1 - BITS };
    const unsigned long long size = field<0, SPAN>(x);
    const unsigned long long aligned = size << (SPAN - bit_length<ceil_pow2(SPAN)>::of(size));
    return field<dropped, BITS>(aligned) | (field<0, dropped>(aligned) != 0);
}

// Brings x into the range of W bits.
template <int W, bool SIGNED, overflow O, class T> NNET_INLINE T fit(T x) {
    const T high = T(power_of_two<T>(W - SIGNED) - 1);
    const T low = !SIGNED ? T(0) : T(T(0) - high - (O == SAT_SYM && W > 1 ? 0 : 1));
    if (O == WRAP) return T(T(T(x - low) & T(high - low)) + low);
    if (O == SAT_ZERO) return x < low || high < x ? T(0) : x;
    return minimum<T>(maximum<T>(x, low), high);
}

// The same for a type that hlsgen picked, and that no value is meant to leave.
template <int W, bool SIGNED, overflow O, class T> NNET_INLINE T fit_picked(T x) {
    const T fitted = fit<W, SIGNED, O, T>(x);
    note_saturation(fitted != x);
    return fitted;
}

// The next three serve elements that each have a step and a range of their own, as constants from a table.
// step and high + step are powers of two, so masks do the work. Where a lane has one constant, those are only wires.
template <rounding Q, class T> NNET_INLINE T round_to_step(T x, T step) {
    const int negative = x < 0, odd = T(x & step) != 0;
    const T below_step = T(step - 1);
    const T to_nearest = T(T(below_step + tie_goes_up<Q>(negative, odd)) >> 1);
    const T bias = Q == TRN ? T(0) : Q == TRN_ZERO ? (negative ? below_step : T(0)) : to_nearest;
    return T(T(x + bias) & T(T(0) - step));
}

template <class T> NNET_INLINE T wrap_into(T x, T low, T high) {
    const bool negative = T(x & T(T(0) - low)) != 0;
    return T(T(x & high) | (negative ? low : T(0)));
}

template <class T> NNET_INLINE T saturate_into(T x, T step, T low, T high) {
    const bool too_high = T(x & T(T(0) - high - step)) != 0;
    return x < 0 ? maximum<T>(x, low) : too_high ? high : x;
}

// An index into an axis of SIZE, where a negative one counts from the end. One that is out of range gives SIZE.
template <int SIZE, bool CHECKED, class T> NNET_INLINE T to_address(T index) {
    const bool is_outside = index < T(-SIZE) || T(SIZE - 1) < index;
    note_saturation(CHECKED && is_outside);
    return is_outside ? T(SIZE) : index < 0 ? T(index + T(SIZE)) : index;
}

// x * FACTOR / 2^BITS to the nearest integer: a division by a constant with no divider.
template <long long FACTOR, int BITS, class T> NNET_INLINE T scale(T x) { return shift_down<BITS, RND, T>(T(x * T(FACTOR))); }

// The ways to multiply by a constant from a table. A sum of `count` such terms gives the sum of the products.
struct plain_terms {
    template <class T> static NNET_INLINE T total(T terms, int) { return terms; }
    template <class T, class W> static NNET_INLINE T with_sign(T x, W weight) {
        const T signed_x = weight < 0 ? T(-x) : x;
        return signed_x & -T(weight != 0); // with a second choice here, g++ would branch on every weight
    }
};

struct by_multiplier : plain_terms {
    template <class T, class W> static NNET_INLINE T term(T x, W weight) { return x * T(weight); }
};

// The same, where it is not left to the tool what the multiplier is built of.
struct in_dsps : plain_terms {
    template <class T, class W> static NNET_INLINE T term(T x, W weight) {
        NNET_DSP_PRODUCT(T, product, x, T(weight))
        return product;
    }
};

struct in_luts : plain_terms {
    template <class T, class W> static NNET_INLINE T term(T x, W weight) {
        NNET_LUT_PRODUCT(T, product, x, T(weight))
        return product;
    }
};

// For weights of -1, 0 and 1.
struct by_sign : plain_terms {
    template <class T, class W> static NNET_INLINE T term(T x, W weight) { return with_sign(x, weight); }
};

// For zero and powers of two. The table holds the sign times one more than the exponent.
struct by_shift : plain_terms {
    template <class T, class W> static NNET_INLINE T term(T x, W weight) {
        const unsigned long long signed_x = with_sign(x, weight);
        return T(signed_x << (weight < 0 ? -weight - 1 : weight > 0 ? weight - 1 : 0));
    }
};

// For values and weights of -1 and 1: an XNOR of the signs, and a population count.
struct by_xnor {
    template <class T, class W> static NNET_INLINE T term(T x, W weight) { return (x < 0) == (weight < 0); }
    template <class T> static NNET_INLINE T total(T agreeing, int count) { return 2 * agreeing - count; }
};

NNET_END

#endif
