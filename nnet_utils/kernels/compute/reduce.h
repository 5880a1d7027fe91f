// Sum, max, min, argmax and argmin along one run of axes.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::operation         `sum`, or an `extreme`
//   CFG::value_t, index_t  the types of a partial result and of its index
//   CFG::rows, taps, kept  a beat is rows x taps x kept lanes, of which a tree reduces the taps
//   CFG::count             values that go into one result. The taps of the last beat beyond them are padding.
//   CFG::open              beats of results that are open at once
//   CFG::distance          the dependence distance
#ifndef NNET_KERNELS_REDUCE_H
#define NNET_KERNELS_REDUCE_H

#include "../../blocks/delay.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

struct reduce_defaults {
    typedef uinteger<1> index_t;
};

// How numbers are ordered: the larger key is the larger number.
struct fixed_order {
    template <bool LARGEST, bool INDEXED, class C> static NNET_INLINE C key(C bits) { return bits; }
};

// A NaN wins, as in numpy. Indices treat the zeros as equal and the NaNs as equal. Values keep them
// apart, so that the result's bits do not depend on the order of the elements.
template <int W> struct float_order {
    template <bool LARGEST, bool INDEXED> static NNET_INLINE long long key(long long bits) {
        const long long sign = 1ll << (W - 1), infinity = W == 16 ? 0x7c00 : 0x7f800000;
        const long long magnitude = bits & (sign - 1), nan = 2 * sign + (INDEXED ? 0 : bits);
        if (magnitude > infinity) return LARGEST ? nan : -nan;
        return bits & sign ? -magnitude - !INDEXED : magnitude;
    }
};

// An operation folds a later value and its index into an earlier one.
struct sum {
    static const bool indexed = false;
    template <class T, class I> static NNET_INLINE void update(T &total, I &, T value, I) {
        total = make<T>(code(total) + code(value));
    }
};

template <class ORDER, bool LARGEST, bool INDEXED, bool LAST> struct extreme {
    static const bool indexed = INDEXED;
    template <class T, class I> static NNET_INLINE void update(T &best, I &where, T value, I index) {
        const auto old = ORDER::template key<LARGEST, INDEXED>(code(best));
        const auto now = ORDER::template key<LARGEST, INDEXED>(code(value));
        const bool wins = (LARGEST ? now > old : now < old) || (LAST && now == old);
        best = wins ? value : best;
        if (INDEXED) where = wins ? index : where;
    }
};

// Reduces the first `counted` taps of one beat. The first of them has the index `first`.
template <class CFG, class X, class VALUES, class INDICES>
NNET_INLINE void reduce_taps(const X &x, int first, int counted, VALUES &values, INDICES &indices) {
    typedef typename CFG::value_t value_t;
    typedef typename CFG::index_t index_t;
    enum { taps = CFG::taps, kept = CFG::kept, levels = ceil_log2(CFG::taps) };
    NNET_UNROLL(r, CFG::rows) {
        NNET_UNROLL(k, kept) {
            registers<value_t, taps> value;
            registers<index_t, taps> index;
            NNET_UNROLL(i, taps) {
                value[i] = make<value_t>(code(x[(r * taps + i) * kept + k]));
                index[i] = make<index_t>(CFG::operation::indexed ? first + i : 0);
            }
            NNET_UNROLL(level, levels) {
                NNET_UNROLL(pair, taps / 2) {
                    const int left = pair << (level + 1), right = left + (1 << level);
                    if (right < taps && right < counted) CFG::operation::update(value[left], index[left], value[right], index[right]);
                }
            }
            values[r * kept + k] = value[0];
            indices[r * kept + k] = index[0];
        }
    }
}

template <bool INDEXED> struct reduce_result {
    template <class V, class I> static NNET_INLINE const V &of(const V &values, const I &) { return values; }
};
template <> struct reduce_result<true> {
    template <class V, class I> static NNET_INLINE const I &of(const V &, const I &indices) { return indices; }
};

template <class CFG> struct reduce_state {
    static const int lanes = CFG::rows * CFG::kept, steps = ceil_div(CFG::count, CFG::taps), stored = steps > 1 ? lanes : 0;
    static const int last_taps = CFG::count - (steps - 1) * CFG::taps;
    static_assert(CFG::epilogue::lanes == lanes, "the epilogue must take rows x kept lanes");
    typedef delay<typename CFG::value_t, stored, CFG::open, CFG::distance, CFG> value_line;
    typedef delay<typename CFG::index_t, CFG::operation::indexed ? stored : 0, CFG::open, CFG::distance> index_line;

    value_line open_values;
    index_line open_indices;
    counter<steps> step;
    int first_index = 0;    // of this beat's taps
    bool has_begun = false; // whether the lines hold earlier beats' results

    NNET_INLINE int counted_taps() const { return step.is_last() ? int(last_taps) : int(CFG::taps); }

    NNET_INLINE void advance() {
        open_indices.advance();
        if (!open_values.advance()) return;
        has_begun = !step.advance();
        first_index = has_begun ? narrow<steps * CFG::taps>(first_index + CFG::taps) : 0;
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void reduce(OUT &out, IN &in) {
    typedef reduce_state<CFG> state_t;
    typedef registers<typename CFG::value_t, state_t::lanes> values_t;
    typedef registers<typename CFG::index_t, state_t::lanes> indices_t;
    NNET_LINE_RAM(state_t::value_line, value_ram)
    NNET_LINE_RAM(state_t::index_line, index_ram)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_DISTANCE_BEFORE(value_ram, CFG::distance)
    NNET_DISTANCE_BEFORE(index_ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        NNET_DISTANCE(value_ram, CFG::distance)
        NNET_DISTANCE(index_ram, CFG::distance)
        if (result.ready()) {
            if (!arrived(in)) continue;
            values_t values;
            indices_t indices;
            reduce_taps<CFG>(in.read(), self.first_index, self.counted_taps(), values, indices);
            if (state_t::steps > 1 && self.has_begun) {
                const values_t later_values = values;
                const indices_t later_indices = indices;
                NNET_LINE_READ(self.open_values, value_ram, values)
                NNET_LINE_READ(self.open_indices, index_ram, indices)
                NNET_UNROLL(i, state_t::lanes) CFG::operation::update(values[i], indices[i], later_values[i], later_indices[i]);
            }
            NNET_LINE_WRITE(self.open_values, value_ram, values, 0)
            NNET_LINE_WRITE(self.open_indices, index_ram, indices, 0)
            if (self.step.is_last()) result.put(out, reduce_result<CFG::operation::indexed>::of(values, indices));
            self.advance();
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class IN> NNET_INLINE void reduce_parallel(OUT *out, const IN *in) {
    static_assert(CFG::taps == CFG::count, "in io_parallel, all values of a result are in one beat");
    NNET_WIRES(typename CFG::value_t, values, CFG::rows * CFG::kept)
    NNET_WIRES(typename CFG::index_t, indices, CFG::rows * CFG::kept)
    reduce_taps<CFG>(in, 0, CFG::taps, values, indices);
    CFG::epilogue::apply(out, 0, reduce_result<CFG::operation::indexed>::of(values, indices));
}

NNET_END

#endif
