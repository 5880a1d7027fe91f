// The platform of the portable simulators: native integers, and the streams and RAMs of sim/untimed.h or sim/clocked.h.
// It includes no standard header, since those would be most of the compile time. macros.h explains the names.
#ifndef NNET_PLATFORMS_PORTABLE_H
#define NNET_PLATFORMS_PORTABLE_H

#define NNET_INLINE inline __attribute__((always_inline))
#define NNET_KERNEL __attribute__((noinline))
// g++ takes long to optimize a graph of adders. -O1 halves its instructions, which a clocked run is too short to repay.
#if !defined(__clang__) && defined(NNET_CLOCKED)
#define NNET_STRAIGHT __attribute__((noinline, optimize("O0")))
#elif !defined(__clang__)
#define NNET_STRAIGHT __attribute__((noinline, optimize("O1")))
#endif
// The Verilog relies on that range, so a value outside it is spoiled here too.
#define NNET_WITHIN(x, low, high) (__builtin_expect(x >= (low) && x <= (high), true) ? x : ~x)
// To a processor, a multiplexer of any size is an index.
#define NNET_SELECT(i, n, chosen) switch (const int i = (chosen)) default: if (unsigned(i) < unsigned(n))
#define NNET_COPY(to, to_first, from, from_first, n) if (n > 0) nnet::copy_values(&to[to_first], &from[from_first], n);

#ifdef NNET_CLOCKED // One call of a kernel is one clock, so all that it holds has to last.
#define NNET_LASTING static
#define NNET_EACH_CLOCK(condition) for (bool once = nnet::clocked::begin_clock(condition); once; once = false)
#define NNET_WORKS nnet::clocked::now.kernels[nnet::clocked::now.current].moved = true;
#elif NNET_HAS_LOOPS
#define NNET_LASTING static thread_local
#else
#define NNET_LASTING
#endif

#define NNET_STATE(T, name) NNET_LASTING T name;
#define NNET_WIRES(T, name, n) nnet::block<T> name##_block(n); T *const name = name##_block.data;
#define NNET_RAM(T, name, lanes, words) NNET_LASTING nnet::memory<T, lanes, words> name(#name);
#define NNET_DISTANCE(ram, clocks) ram.declare_distance(clocks);
#define NNET_FIFO(T, name, depth) NNET_LASTING nnet::stream<T> name(#name, depth);
#define NNET_PIPE(T, name, depth)                                                                  \
    struct name##_pipe : nnet::pipe_end<T> {                                                       \
        name##_pipe() : nnet::pipe_end<T>(shared()) {}                                             \
        static nnet::stream<T> &shared() {                                                         \
            static thread_local nnet::stream<T> instance(#name, depth);                            \
            return instance;                                                                       \
        }                                                                                          \
    };
#define NNET_PIN_PIPE(name)                                                                        \
    struct name##_pipe {                                                                           \
        operator nnet::count_pin &() const {                                                       \
            static thread_local nnet::count_pin instance;                                          \
            return instance;                                                                       \
        }                                                                                          \
    };

#include "macros.h"

#include "../blocks/types.h"
#include "../sim/status.h"
#ifdef NNET_CLOCKED
#include "../sim/clocked.h"
#else
#include "../sim/untimed.h"
#endif
#ifdef NNET_CHECK
#include "../sim/checked_ram.h"
#else
#include "../sim/ram.h"
#endif
#ifdef NNET_READS_TABLES
#include "../sim/tables.h"
#endif

NNET_BEGIN

template <int W, class A, class B, class C, class D> struct by_width {
    typedef typename choose<(W <= 16), typename choose<(W <= 8), A, B>::type,
                            typename choose<(W <= 32), C, D>::type>::type type;
};

template <int W, bool SIGNED> struct word {
    typedef typename by_width<W, unsigned char, unsigned short, unsigned, unsigned long long>::type bits_t;
    typedef typename by_width<W, signed char, short, int, long long>::type signed_t;
    typedef typename choose<SIGNED, signed_t, bits_t>::type storage_t;
    static const int spare = 8 * sizeof(storage_t) - W;

    storage_t value;
};

template <int W, int I, rounding Q = TRN, overflow O = WRAP> using fixed = word<W, true>;
template <int W, int I, rounding Q = TRN, overflow O = WRAP> using ufixed = word<W, false>;
template <int W> using integer = word<W, true>;
template <int W> using uinteger = word<W, false>;
typedef word<32, false> float32;
__extension__ typedef __int128 wide;
template <class T, int PACKING> using in_ultra_ram = T;

template <int W, bool S> NNET_INLINE typename native<W, S>::type code(word<W, S> x) { return x.value; }

// Wraps at the declared width, so that a type that is too narrow fails here as it would on the FPGA.
template <class T, class V> NNET_INLINE T make(V bits) {
    typedef typename T::storage_t storage_t;
    const T result = {storage_t(storage_t(typename T::bits_t(bits) << T::spare) >> T::spare)};
    return result;
}

// g++ takes far longer to compile a loop than a copy of bytes.
template <class T> NNET_INLINE void copy_values(T *to, const T *from, int count) { __builtin_memcpy(to, from, count * sizeof(T)); }
template <class TO, class FROM> NNET_INLINE void copy_values(TO *to, const FROM *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}

NNET_INLINE long long low_bits(wide x) { return (long long)x; }

NNET_INLINE void note_saturation(bool happened) {
    if (__builtin_expect(happened, false)) status::current().saturated = true;
}

typedef unsigned short count_pin;
NNET_INLINE void show(count_pin &pin, int count) { pin = count; }

template <class STREAM> NNET_INLINE bool arrived(STREAM &in) { return in.has_beat(); }
template <class STREAM> bool lacks(STREAM &, long) { return false; }

// What oneAPI's top functions use.
template <class T> struct pipe_end {
    stream<T> &fifo;

    explicit pipe_end(stream<T> &fifo) : fifo(fifo) {}
    T read() { return fifo.read(); }
    bool read_nb(T &beat) { return fifo.read_nb(beat); }
    bool has_beat() { return fifo.has_beat(); }
    long bytes_held() const { return fifo.bytes_held(); }
    void write(const T &beat) { fifo.write(beat); }
};

template <class FUNCTION, FUNCTION &F> struct task {
    template <class... ARGUMENTS> void async(ARGUMENTS... arguments) { F(arguments...); }
};
template <class PIPE> using host_end = PIPE;
template <class KERNEL> void launch(const KERNEL &kernel) { kernel(); }
inline void await() {}

NNET_END

#endif
