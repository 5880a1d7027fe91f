// Sum, max, min, argmax and argmin along one run of axes.
//
//   CFG::trips, epilogue   as in nnet_elementwise.h
//   CFG::operation         `sum`, or an `extreme`
//   CFG::value_t, index_t  the types of a partial result and of its index
//   CFG::rows, taps, kept  a beat is rows x taps x kept lanes, of which a tree reduces the taps
//   CFG::steps             beats that go into one result
//   CFG::last_taps         the taps that count in the last of them. The others are padding.
//   CFG::open              beats of results that are open at once
//   CFG::distance          the dependence distance
#ifndef NNET_REDUCE_H
#define NNET_REDUCE_H

#include "nnet_delay.h"
#include "nnet_outlet.h"

namespace nnet {

// How numbers are ordered: the larger key is the larger number.
struct fixed_order {
    template <bool LARGEST, bool INDEXED, class C> static NNET_INLINE C key(C bits) { return bits; }
};

// A NaN wins, as in numpy. Indices treat the zeros as equal and the NaNs as equal. Values keep them
// apart, so that the result's bits do not depend on the order of the elements.
template <int W> struct float_order {
    template <bool LARGEST, bool INDEXED> static NNET_INLINE long long key(long long bits) {
        NNET_FLATTEN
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
        NNET_FLATTEN
        total = make<T>(code(total) + code(value));
    }
};

template <class ORDER, bool LARGEST, bool INDEXED, bool LAST> struct extreme {
    static const bool indexed = INDEXED;
    template <class T, class I> static NNET_INLINE void update(T &best, I &where, T value, I index) {
        NNET_FLATTEN
        const auto old = ORDER::template key<LARGEST, INDEXED>(code(best));
        const auto now = ORDER::template key<LARGEST, INDEXED>(code(value));
        const bool wins = (LARGEST ? now > old : now < old) || (LAST && now == old);
        best = wins ? value : best;
        if (INDEXED) where = wins ? index : where;
    }
};

// Reduces the taps of one beat, the first of which has the index `first`.
template <class CFG, class X, class VALUES, class INDICES>
NNET_INLINE void reduce_taps(const X &x, int first, bool is_last, VALUES &values, INDICES &indices) {
    NNET_FLATTEN
    typedef typename CFG::value_t value_t;
    typedef typename CFG::index_t index_t;
    enum { taps = CFG::taps, kept = CFG::kept, levels = ceil_log2(CFG::taps) };
    const int counted = is_last ? int(CFG::last_taps) : int(taps);
    NNET_LANES(r, CFG::rows) {
        NNET_LANES(k, kept) {
            value_t value[taps];
            index_t index[taps];
            NNET_REGISTERS(value)
            NNET_REGISTERS(index)
            NNET_LANES(i, taps) {
                value[i] = make<value_t>(code(x[(r * taps + i) * kept + k]));
                index[i] = make<index_t>(CFG::operation::indexed ? first + i : 0);
            }
            NNET_UNROLL(level, levels) {
                NNET_LANES(pair, taps / 2) {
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

template <class CFG, class OUT, class IN> NNET_KERNEL void reduce(OUT &out, IN &in) {
    typedef typename CFG::value_t value_t;
    typedef typename CFG::index_t index_t;
    typedef typename CFG::operation operation;
    const int lanes = CFG::rows * CFG::kept, stored = CFG::steps > 1 ? lanes : 0;
    typedef delay<value_t, stored, CFG::open, CFG::distance> value_line;
    typedef delay<index_t, operation::indexed ? stored : 0, CFG::open, CFG::distance> index_line;
    NNET_LINE(value_line, open_values, value_ram)
    NNET_LINE(index_line, open_indices, index_ram)
    NNET_STATE(counter<CFG::steps>, step)
    NNET_STATE(zeroed<int>, first)      // the index of the beat's first tap
    NNET_STATE(zeroed<bool>, continues) // whether the lines hold earlier beats' results
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_INDEPENDENT(value_ram, CFG::distance)
    NNET_INDEPENDENT(index_ram, CFG::distance)
    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        NNET_DISTANCE(value_ram, CFG::distance)
        NNET_DISTANCE(index_ram, CFG::distance)
        if (result.ready()) {
            if (!arrived(in)) continue;
            array<value_t, lanes> values;
            array<index_t, lanes> indices;
            NNET_REGISTERS(values.data)
            NNET_REGISTERS(indices.data)
            reduce_taps<CFG>(in.read(), first.value, step.last, values, indices);
            if (CFG::steps > 1 && continues.value) {
                const array<value_t, lanes> later_values = values;
                const array<index_t, lanes> later_indices = indices;
                NNET_REGISTERS(later_values.data)
                NNET_REGISTERS(later_indices.data)
                NNET_LINE_READ(open_values, value_ram, values)
                NNET_LINE_READ(open_indices, index_ram, indices)
                NNET_LANES(i, lanes) operation::update(values[i], indices[i], later_values[i], later_indices[i]);
            }
            NNET_LINE_WRITE(open_values, value_ram, values, 0)
            NNET_LINE_WRITE(open_indices, index_ram, indices, 0)
            if (step.last) result.put(out, reduce_result<operation::indexed>::of(values, indices));
            open_indices.advance();
            if (open_values.advance()) {
                continues.value = !step.advance();
                first.value = continues.value ? narrow<CFG::steps * CFG::taps>(first.value + CFG::taps) : 0;
            }
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class IN> NNET_INLINE void reduce_parallel(OUT *out, const IN *in) {
    NNET_FLATTEN
    NNET_WIRES(typename CFG::value_t, values, CFG::rows * CFG::kept)
    NNET_WIRES(typename CFG::index_t, indices, CFG::rows * CFG::kept)
    reduce_taps<CFG>(in, 0, true, values, indices);
    CFG::epilogue::apply(out, 0, reduce_result<CFG::operation::indexed>::of(values, indices));
}

} // namespace nnet

#endif
