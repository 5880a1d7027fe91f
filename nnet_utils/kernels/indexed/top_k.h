// The k largest or smallest of each row, in order, or their indices. Of equal values, the first comes first.
// Each lane keeps a ranking of its own, so that one compare feeds back. At a row's end, a tree merges those.
//
//   CFG::trips, epilogue   as in elementwise.h. The epilogue takes a row's k results at once.
//   CFG::value_t, index_t  the types of a value and of its index
//   CFG::count             values in a row. The lanes of its last beat beyond them are padding.
//   CFG::taps              lanes in a beat
//   CFG::k, largest, gives_indices
#ifndef NNET_KERNELS_TOP_K_H
#define NNET_KERNELS_TOP_K_H

#include "../../blocks/outlet.h"

NNET_BEGIN

// The best SIZE values so far, with the best first.
template <class CFG, int SIZE> struct ranking {
    typedef typename CFG::value_t value_t;
    typedef typename CFG::index_t index_t;
    static const int size = SIZE;
    registers<value_t, SIZE> values = cleared;
    registers<index_t, SIZE> indices = cleared;
    registers<bool, SIZE> is_filled = cleared;

    // MAY_BE_EARLIER says that its index may be below those here, so that a tie needs them compared.
    template <bool MAY_BE_EARLIER> NNET_INLINE void insert(value_t value, index_t index, bool counts) {
        registers<bool, SIZE> wins;
        NNET_UNROLL(rank, SIZE) {
            const bool is_better = CFG::largest ? code(value) > code(values[rank]) : code(value) < code(values[rank]);
            const bool wins_tie = MAY_BE_EARLIER && code(value) == code(values[rank]) && code(index) < code(indices[rank]);
            wins[rank] = counts & (!is_filled[rank] | is_better | wins_tie);
        }
        NNET_UNROLL(from_end, SIZE) {
            const int rank = SIZE - 1 - from_end, above = rank > 0 ? rank - 1 : 0;
            const bool moves_down = rank > 0 && wins[above];
            values[rank] = moves_down ? values[above] : wins[rank] ? value : values[rank];
            indices[rank] = moves_down ? indices[above] : wins[rank] ? index : indices[rank];
            is_filled[rank] = moves_down ? is_filled[above] : is_filled[rank] | wins[rank];
        }
    }

    template <class OTHER> NNET_INLINE void start_from(const OTHER &other) {
        copy_lanes(values, 0, other.values, 0, OTHER::size);
        copy_lanes(indices, 0, other.indices, 0, OTHER::size);
        copy_lanes(is_filled, 0, other.is_filled, 0, OTHER::size);
    }
};

// The ranking of LANES neighbouring lanes together.
template <class CFG, int LANES> struct best_of {
    static const int steps = ceil_div(CFG::count, CFG::taps), left = LANES / 2;
    typedef ranking<CFG, smaller(CFG::k, LANES * steps)> type;

    template <class EACH> static NNET_INLINE void find(type &result, const EACH &each, int first) {
        typedef best_of<CFG, LANES - left> right_t;
        typename best_of<CFG, left>::type earlier;
        typename right_t::type later;
        best_of<CFG, left>::find(earlier, each, first);
        right_t::find(later, each, first + left);
        result.start_from(earlier);
        NNET_UNROLL(rank, right_t::type::size) {
            result.template insert<(CFG::gives_indices && steps > 1)>(later.values[rank], later.indices[rank], later.is_filled[rank]);
        }
    }
};

template <class CFG> struct best_of<CFG, 1> {
    typedef ranking<CFG, smaller(CFG::k, ceil_div(CFG::count, CFG::taps))> type;

    template <class EACH> static NNET_INLINE void find(type &result, const EACH &each, int first) { result.start_from(each[first]); }
};

template <bool GIVES_INDICES> struct ranked {
    template <class R> static NNET_INLINE auto of(const R &ranks) -> decltype((ranks.values)) { return ranks.values; }
};
template <> struct ranked<true> {
    template <class R> static NNET_INLINE auto of(const R &ranks) -> decltype((ranks.indices)) { return ranks.indices; }
};

template <class CFG> struct top_k_state {
    static const int steps = ceil_div(CFG::count, CFG::taps), last_taps = CFG::count - (steps - 1) * CFG::taps;
    static_assert(CFG::k <= CFG::count, "k must be at most count");
    typedef typename best_of<CFG, CFG::taps>::type result_t;
    typedef typename best_of<CFG, 1>::type lane_t;
    typedef typename choose<CFG::gives_indices, typename CFG::index_t, typename CFG::value_t>::type shown_t;

    lane_t lanes[CFG::taps];
    counter<steps> step;

    NNET_INLINE top_k_state() { NNET_REGISTERS(lanes) }

    // Takes the lanes of `x` from `first` on. Tells whether they end a row, and gives its ranking then.
    template <class X> NNET_INLINE bool add(const X &x, int first, result_t &result) {
        NNET_UNROLL(i, CFG::taps) {
            const typename CFG::index_t index = make<typename CFG::index_t>(step.value * CFG::taps + i);
            lanes[i].template insert<false>(x[first + i], index, i < last_taps || !step.is_last());
        }
        if (!step.advance()) return false;
        best_of<CFG, CFG::taps>::find(result, lanes, 0);
        NNET_UNROLL(i, CFG::taps) {
            NNET_UNROLL(rank, lane_t::size) lanes[i].is_filled[rank] = false;
        }
        return true;
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void top_k(OUT &out, IN &in) {
    typedef top_k_state<CFG> state_t;
    static_assert(CFG::epilogue::lanes == CFG::k, "the epilogue must take k lanes");
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (result.ready()) {
            if (!arrived(in)) continue;
            typename state_t::result_t best;
            if (self.add(in.read(), 0, best)) result.put(out, ranked<CFG::gives_indices>::of(best));
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class IN> NNET_INLINE void top_k_parallel(OUT *out, const IN *in) {
    typedef top_k_state<CFG> state_t;
    static_assert(CFG::taps == CFG::count, "in io_parallel, a row is one beat");
    NNET_WIRES(typename state_t::shown_t, shown, CFG::epilogue::lanes)
    NNET_UNROLL(row, CFG::epilogue::lanes / CFG::k) {
        state_t self;
        typename state_t::result_t best;
        self.add(in, row * CFG::count, best);
        copy_lanes(shown, row * CFG::k, ranked<CFG::gives_indices>::of(best), 0, CFG::k);
    }
    CFG::epilogue::apply(out, 0, shown);
}

NNET_END

#endif
