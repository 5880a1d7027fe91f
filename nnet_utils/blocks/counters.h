// The counters from which kernels take their control.
//
// What feeds back from one clock to the next sets the clock rate. So every counter works out a clock
// ahead whether it is at its last value, and the logic that follows starts from a register.
#ifndef NNET_BLOCKS_COUNTERS_H
#define NNET_BLOCKS_COUNTERS_H

#include "../project.h"

NNET_BEGIN

// Tells the tool that a value below N needs no more bits than that.
template <long long N, class T> NNET_INLINE T narrow(T value) {
    enum { bits = ceil_log2(N) };
    return T(value & ((1ll << bits) - 1));
}

// The same for a value from -N to N - 1.
template <int N> NNET_INLINE int narrow_signed(int value) {
    enum { spare = 31 - ceil_log2(N) };
    return int(unsigned(value) << spare) >> spare;
}

// A value below 2N, mod N.
template <int N> NNET_INLINE int wrap(int value) {
    enum { is_power_of_two = ceil_pow2(N) == N };
    return narrow<N>(is_power_of_two || value < N ? value : value - N);
}

// The same for a + b, with its two adders side by side, as a counter's feedback needs them.
template <int N> NNET_INLINE int add_mod(int a, int b) {
    enum { is_power_of_two = ceil_pow2(N) == N };
    const int beyond = a + (b - N);
    return narrow<N>(is_power_of_two || beyond < 0 ? a + b : beyond);
}

// Counts from 0 to N - 1, and starts over.
template <int N> struct counter {
    int value = 0;
    bool last = N == 1;

    NNET_INLINE bool is_last() const { return N == 1 || last; }

    // Tells whether the count came back to zero.
    NNET_INLINE bool advance() {
        const bool wraps = is_last();
        last = N == 1 || value == N - 2;
        value = wraps ? 0 : narrow<N>(value + 1);
        return wraps;
    }
};

// What is left of a call's COUNT steps. An endless kernel never runs out, and has no such counter.
template <long long COUNT> class countdown {
    typedef typename choose<(COUNT < (1 << 30) && !free_running), int, long long>::type count_t;
    count_t steps;
    bool more;

  public:
    NNET_INLINE countdown() : steps(count_t(COUNT * frames_in_run())), more(true) {}

    NNET_INLINE bool any() const { return is_endless || more; }
    NNET_INLINE void spend() {
        if (is_endless) return;
        more = steps != 1;
        steps = free_running ? steps - 1 : narrow<COUNT + 1>(steps - 1);
    }
};

// One step of nested loops.
struct loop_step {
    int axis;     // the loop that went up by one, while those inside it started over
    bool wrapped; // whether they all started over. The axis is then the number of loops.
};

// Nested loops as counters. LOOPS is the `sizes` of their trips.
template <class LOOPS, int AXIS = 0, bool = (AXIS < LOOPS::count)> struct odometer {
    counter<LOOPS::at(AXIS)> own;
    odometer<LOOPS, AXIS + 1> inner;

    NNET_INLINE int index(int axis) const { return axis == AXIS ? own.value : inner.index(axis); }
    NNET_INLINE bool is_last(int axis) const { return axis == AXIS ? own.is_last() : inner.is_last(axis); }

    NNET_INLINE loop_step advance() {
        loop_step step = inner.advance();
        if (step.wrapped) {
            step.wrapped = own.advance();
            step.axis = step.wrapped ? step.axis : AXIS;
        }
        return step;
    }
};

template <class LOOPS, int AXIS> struct odometer<LOOPS, AXIS, false> {
    NNET_INLINE int index(int) const { return 0; }
    NNET_INLINE bool is_last(int) const { return true; }
    NNET_INLINE loop_step advance() { return loop_step{LOOPS::count, true}; }
};

NNET_END

#endif
