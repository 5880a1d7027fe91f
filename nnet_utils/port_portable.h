// Port header of the portable simulator: native integers and unbounded streams.
// It includes no standard header, since those would be most of the compile time.
//
// Every port header supplies the same names:
//   fixed, ufixed, integer, uinteger, float32   number types
//   code(x), make<T>(code)                      a number's bits as a C integer, and back
//   wide, low_bits(wide)                        a 128-bit integer for intermediate results
//   NNET_RAM, NNET_BANKS, NNET_LOAD, NNET_STORE memories
//   NNET_UNROLL, NNET_LANES, NNET_SELECT        unrolled loops
//   NNET_STATE, NNET_EACH_CLOCK, NNET_CLOCK     a kernel's state, and how its one clock is repeated
//   NNET_ENDLESS, NNET_FRAMES_AT_ONCE           whether that never ends, or else after how many frames
//   arrived(stream)                             false if a read would have to wait, where a kernel must not
//   the dependence and interface macros
#ifndef NNET_PORT_PORTABLE_H
#define NNET_PORT_PORTABLE_H

#ifdef NNET_CLOCKED // which is mostly compiled with no inliner
#define NNET_INLINE inline __attribute__((always_inline))
#else // left to itself, g++ is a fifth quicker, and its code no slower
#define NNET_INLINE inline
#endif
#define NNET_KERNEL __attribute__((noinline))
#define NNET_FLATTEN

namespace nnet {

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

template <int W, bool S> NNET_INLINE typename native<W, S>::type code(word<W, S> x) { return x.value; }

// Wraps at the declared width, so that a type that is too narrow fails here as it would on the FPGA.
template <class T, class V> NNET_INLINE T make(V bits) {
    typedef typename T::storage_t storage_t;
    const T result = {storage_t(storage_t(typename T::bits_t(bits) << T::spare) >> T::spare)};
    return result;
}

NNET_INLINE long long low_bits(wide x) { return (long long)x; }

} // namespace nnet

#include "sim_memory.h"
#ifdef NNET_READS_TABLES
#include "sim_tables.h"
#endif

// A loop over control state, and one over data. Both are unrolled in hardware.
#define NNET_UNROLL(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)
#if defined(NNET_CLOCKED) && !defined(NNET_CHECK)
// Control never depends on data, so a run that only counts clocks leaves the data alone.
#define NNET_LANES(i, n) if (true) {} else for (int i = 0; i < (n); i++)
#else
#define NNET_LANES(i, n) for (int i = 0; i < (n); i++)
#endif
// NNET_SELECT is the one iteration of an unrolled loop of n whose counter equals `chosen`: a multiplexer.
// With NNET_SHORTCUTS, shifters, small tables and products by signs take the form that is quicker on a processor.
#ifdef NNET_AS_HARDWARE
#define NNET_SELECT(i, n, chosen) for (int i = 0; i < (n); i++) if (i == (chosen))
#define NNET_SHORTCUTS 0
#else
// In software a multiplexer of any size is one index.
#define NNET_SELECT(i, n, chosen) switch (const int i = (chosen)) default:
#define NNET_SHORTCUTS 1
#endif

#ifdef NNET_CLOCKED
#include "sim_clock.h"
#else
#include "sim_stream.h"
#endif

#define NNET_RAM(T, name, lanes, depth) NNET_LASTING nnet::memory<T, lanes, depth> name(#name);
#define NNET_BANKS(T, name, banks, depth) NNET_RAM(T, name, banks, depth)
#define NNET_LOAD(ram, bank, address) ram.load(bank, address)
#define NNET_STORE(ram, bank, address, value) ram.store(bank, address, value)
#define NNET_WIRES(T, name, n) nnet::block<T> name##_block(n); T *const name = name##_block.data;
#define NNET_REGISTERS(name)
#define NNET_ROM(name)
#define NNET_ROM_BANKS(name)
#define NNET_STATE(T, name) NNET_LASTING T name;
#define NNET_CLOCK
#define NNET_ONE_CLOCK
#define NNET_INDEPENDENT(name, clocks)
#define NNET_DISTANCE(name, clocks) name.declare_distance(clocks);

// For top functions that take streams or arrays.
#define NNET_FIFO(T, name, depth) NNET_LASTING nnet::stream<T> name(#name, depth);
#define NNET_HOST_STREAM(T, name, label) nnet::stream<T> name(label);
#define NNET_DATAFLOW
#define NNET_INTERVAL(clocks)
#define NNET_STREAM_PORT(name)
#define NNET_INPUT_ARRAY(name)
#define NNET_OUTPUT_ARRAY(name)

// For top functions whose channels are types.
#define NNET_PIPE(T, name, depth)                                                                  \
    struct name##_pipe {                                                                           \
        nnet::stream<T> &fifo;                                                                     \
        name##_pipe() : fifo(shared()) {}                                                          \
        static nnet::stream<T> &shared() {                                                         \
            static thread_local nnet::stream<T> instance(#name, depth);                            \
            return instance;                                                                       \
        }                                                                                          \
        operator nnet::stream<T> &() { return fifo; }                                              \
        T read() { return fifo.read(); }                                                           \
        template <class BEAT> bool read_nb(BEAT &beat) { return fifo.read_nb(beat); }              \
        bool has_beat() { return fifo.has_beat(); }                                                \
        void write(const T &beat) { fifo.write(beat); }                                            \
    };
#define NNET_HOST_PIPE(T, name, beats) NNET_PIPE(T, name, 0)
#define NNET_KERNEL_PROPERTIES
#define NNET_EXTERNAL
#define NNET_TASK
#define NNET_ON_STOP(...) // a free-running design ends by itself here, after the frames that it was given

namespace nnet {

template <class STREAM> NNET_INLINE bool arrived(STREAM &in) { return in.has_beat(); }
template <class STREAM> bool lacks(STREAM &, long) { return false; }

template <void (&F)()> struct task {
    void async() { F(); }
};
template <class PIPE> using host_end = PIPE;
template <class KERNEL> void launch() { KERNEL()(); }
inline void await() {}

} // namespace nnet

#endif
