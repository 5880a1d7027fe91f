// What every platform builds on: beats, arithmetic modes and compile-time helpers.
#ifndef NNET_BLOCKS_TYPES_H
#define NNET_BLOCKS_TYPES_H

NNET_BEGIN

enum rounding { TRN, TRN_ZERO, RND, RND_ZERO, RND_MIN_INF, RND_INF, RND_CONV };
enum overflow { WRAP, SAT, SAT_ZERO, SAT_SYM };

const bool free_running = NNET_FREE_RUNNING;

// One beat of a stream.
template <class T, unsigned N> struct array {
    typedef T value_type;
    static const unsigned size = N;

    T data[N];

    NNET_INLINE T &operator[](int lane) { return data[lane]; }
    NNET_INLINE const T &operator[](int lane) const { return data[lane]; }
};

enum cleared_t { cleared };

// A beat inside a kernel, whose lanes can all be used in one clock.
template <class T, unsigned N> struct registers : array<T, N> {
    using array<T, N>::data;

    NNET_INLINE registers() { NNET_REGISTERS(data) }
    NNET_INLINE registers(cleared_t) : array<T, N>() { NNET_REGISTERS(data) }
    NNET_INLINE registers(const array<T, N> &beat) : array<T, N>(beat) { NNET_REGISTERS(data) }
};

template <bool FIRST, class A, class B> struct choose { typedef A type; };
template <class A, class B> struct choose<false, A, B> { typedef B type; };

// The C integer in which the code of a W-bit number is handled.
template <int W, bool SIGNED> struct native {
    typedef typename choose<(W < 64 || SIGNED), long long, unsigned long long>::type large;
    typedef typename choose<(W + !SIGNED <= 32), int, large>::type type;
};

constexpr int ceil_log2(long long n) { return n <= 1 ? 0 : 1 + ceil_log2((n + 1) / 2); }
constexpr int ceil_pow2(int n) { return 1 << ceil_log2(n); }
constexpr int ceil_div(int n, int divisor) { return (n + divisor - 1) / divisor; }
constexpr int at_least_one(int n) { return n < 1 ? 1 : n; }
constexpr int larger(int a, int b) { return a > b ? a : b; }
NNET_INLINE constexpr int smaller(int a, int b) { return a < b ? a : b; }

// Of values that are numbered from `place` on, the one with that index. Past the end, the last.
NNET_INLINE constexpr int value_at(int, int, int last) { return last; }
template <class... REST> NNET_INLINE constexpr int value_at(int index, int place, int first, int second, REST... rest) {
    return index == place ? first : value_at(index, place + 1, second, rest...);
}

// A short list of numbers in a config. Those that go with axes or loops are outermost first, as in numpy.
template <int... VALUES> struct sizes {
    static const int count = sizeof...(VALUES);

    static NNET_INLINE constexpr int at(int index) { return value_at(index, 0, VALUES...); }
    static constexpr long long product(int first = 0) { return first >= count ? 1 : at(first) * product(first + 1); }
};

NNET_END

#endif
