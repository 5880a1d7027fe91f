// The counters from which kernels take their addresses and their control.
//
// What feeds back from one clock to the next sets the clock rate. So every counter works out a clock
// ahead whether it is at its last value, and the logic that follows starts from a register.
#ifndef NNET_COUNTERS_H
#define NNET_COUNTERS_H

#include "nnet_port.h"

// In a config, a function that gives the value at an index. A single value holds for every index.
#if NNET_SHORTCUTS
#define NNET_VALUES(name, ...)                                                                     \
    static NNET_INLINE int name(int at) {                                                          \
        static const int values[] = {__VA_ARGS__};                                                 \
        return values[sizeof(values) > sizeof(int) ? at : 0];                                      \
    }
#else
#define NNET_VALUES(name, ...) static NNET_INLINE int name(int at) { return nnet::value_at(at, __VA_ARGS__); }
#endif

namespace nnet {

template <class... V> NNET_INLINE int value_at(int at, V... values) {
    NNET_FLATTEN
    int place = 0, chosen = 0, found = 0;
    const int each[] = {(chosen = found ? chosen : values, found |= at == place++)...};
    return (void)each, chosen;
}

// Tells the tool that a value below N needs no more bits than that.
template <long long N, class T> NNET_INLINE T narrow(T value) {
    NNET_FLATTEN
    enum { bits = ceil_log2(N) };
    return T(value & ((1ll << bits) - 1));
}

// The same for a value from -N to N - 1.
template <int N> NNET_INLINE int narrow_signed(int value) {
    NNET_FLATTEN
    enum { spare = 31 - ceil_log2(N) };
    return int(unsigned(value) << spare) >> spare;
}

// The same for a limit that is a constant only once loops are unrolled.
NNET_INLINE int narrow_to(int limit, int value) {
    NNET_FLATTEN
    int mask = limit - 1;
    mask |= mask >> 1, mask |= mask >> 2, mask |= mask >> 4, mask |= mask >> 8, mask |= mask >> 16;
    return value & mask;
}

// A value below 2N, mod N.
template <int N> NNET_INLINE int wrap(int value) {
    NNET_FLATTEN
    enum { is_power_of_two = ceil_pow2(N) == N };
    return narrow<N>(is_power_of_two || value < N ? value : value - N);
}

// The same for a + b, with its two adders side by side, as a counter's feedback needs them.
template <int N> NNET_INLINE int add_mod(int a, int b) {
    NNET_FLATTEN
    enum { is_power_of_two = ceil_pow2(N) == N };
    const int beyond = a + (b - N);
    return narrow<N>(is_power_of_two || beyond < 0 ? a + b : beyond);
}

// Counts from 0 to N - 1, and starts over.
template <int N> struct counter {
    int value;
    bool last;

    NNET_INLINE counter() : value(0), last(N == 1) {}

    // Tells whether the count came back to zero.
    NNET_INLINE bool advance() {
        NNET_FLATTEN
        const bool wraps = N == 1 || last;
        last = N == 1 || value == N - 2;
        value = wraps ? 0 : narrow<N>(value + 1);
        return wraps;
    }
};

// What is left of a call's COUNT steps. A free-running design never runs out, and has no such counter.
template <long long COUNT> class countdown {
    typedef typename choose<(COUNT < (1 << 30) && !NNET_FREE_RUNNING), int, long long>::type count_t;
    count_t steps;
    bool more;

  public:
    NNET_INLINE countdown() : steps(count_t(COUNT * NNET_FRAMES_AT_ONCE)), more(true) {}

    NNET_INLINE bool any() const { return NNET_ENDLESS || more; }
    NNET_INLINE void spend() {
        NNET_FLATTEN
        if (NNET_ENDLESS) return;
        more = steps != 1;
        steps = NNET_FREE_RUNNING ? steps - 1 : narrow<COUNT + 1>(steps - 1);
    }
};

// One step of nested loops: the axis that went up by one, or else the rank, as all came back to zero.
struct loop_step {
    int axis;
    bool wrapped;
};

// Nested loops as counters, innermost first.
//   AXES::rank         how many loops there are
//   AXES::size(axis)   the trips of each
template <class AXES> struct odometer {
    int index[AXES::rank];
    bool arrived[AXES::rank]; // at the last index, from the one before

    NNET_INLINE odometer() : index{}, arrived{} {
        NNET_REGISTERS(index)
        NNET_REGISTERS(arrived)
    }

    NNET_INLINE bool is_last(int axis) const {
        return AXES::size(axis) == 1 || (NNET_SHORTCUTS ? index[axis] == AXES::size(axis) - 1 : arrived[axis]);
    }

    NNET_INLINE loop_step advance() {
        NNET_FLATTEN
#ifdef NNET_UNTIMED // a processor is quicker to branch than to select
        if (__builtin_expect(!is_last(0), true)) {
            index[0]++;
            return {0, false};
        }
#endif
        loop_step step = {AXES::rank, true};
        NNET_UNROLL(axis, AXES::rank) {
            if (step.wrapped) {
                const int size = AXES::size(axis);
                step.wrapped = is_last(axis);
                step.axis = step.wrapped ? step.axis : axis;
                arrived[axis] = index[axis] == size - 2;
                index[axis] = step.wrapped ? 0 : narrow_to(size, index[axis] + 1);
            }
        }
        return step;
    }
};

} // namespace nnet

#endif
