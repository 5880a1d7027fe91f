// What the platforms of Vivado HLS and Vitis HLS share. macros.h explains the names.
#ifndef NNET_PLATFORMS_AMD_H
#define NNET_PLATFORMS_AMD_H

#include "ap_fixed.h"
#include "ap_int.h"
#include "hls_stream.h"

#ifdef __SYNTHESIS__
#define NNET_PRAGMA(text) _Pragma(#text)
#define NNET_HLS(text) NNET_PRAGMA(HLS text)
#define NNET_INLINE inline __attribute__((always_inline)) // as in AMD's own headers
#define NNET_LARGE
#if NNET_USES_MEMORY
#define NNET_FENCE ap_wait();
#include "ap_utils.h"
#endif
#else
#define NNET_CAN_TAKE(in, beats) (long(in.size()) >= (beats))
#define NNET_HAS_ROOM(out) out.empty()
#define NNET_LARGE static // C simulation would overflow its stack
#endif

#define NNET_UNROLL(i, n) for (int i = 0; i < (n); i++) NNET_HLS(unroll)

#define NNET_REGISTERS(name) NNET_HLS(array_partition variable=name complete dim=0)
#define NNET_WIRES(T, name, n) NNET_LARGE T name[n]; NNET_REGISTERS(name)
#define NNET_ROM(name) NNET_HLS(array_reshape variable=name complete dim=2)
#define NNET_ROM_BANKS(name) NNET_HLS(array_partition variable=name complete dim=2)
#define NNET_RAM(T, name, lanes, words) NNET_ARRAY(T, name, lanes, words) NNET_ROM(name) NNET_BIND(T, name)
#define NNET_BANKS(T, name, banks, words) NNET_ARRAY(T, name, banks, words) NNET_ROM_BANKS(name) NNET_BIND(T, name)
// A pragma in a branch that is never taken has no effect, which AMD's vision library relies on too.
#define NNET_BIND(T, name)                                                                         \
    const int name##_packing = nnet::ultra_packing<T>::value;                                      \
    if (name##_packing > 1) { NNET_HLS(array_reshape variable=name cyclic factor=name##_packing dim=1) } \
    if (name##_packing > 0) { NNET_ULTRA_RAM(name) } else { NNET_ANY_RAM(name) }

// It stands in whatever is pipelined: the loop, or the function of a free-running kernel.
#define NNET_DEPENDENCE(ram, clocks)                                                               \
    const int ram##_distance = clocks;                                                             \
    (void)ram##_distance;                                                                          \
    NNET_HLS(dependence variable=ram inter RAW distance=ram##_distance true)

// The reset pragma does not reach a class's private members, so a reset clears a flag, and the next call builds the
// state anew. It leaves the RAMs alone: no word is read before it is written.
#define NNET_STATIC_STATE(T, name)                                                                 \
    static T name;                                                                                 \
    static bool name##_is_built = false;                                                           \
    NNET_HLS(reset variable=name##_is_built)                                                       \
    if (!name##_is_built) { name = T(); }                                                          \
    name##_is_built = true;
#define NNET_STATIC_ARRAY(T, name, lanes, words) static T name[words][lanes]; NNET_HLS(reset variable=name off)
#define NNET_LOADED_STATE(T, name) NNET_STATIC_STATE(T, name)
#define NNET_LOADED_BANKS(T, name, banks, words) NNET_STATIC_ARRAY(T, name, banks, words) NNET_ROM_BANKS(name) NNET_BIND(T, name)

// Only a region that starts and ends may touch memory. So there, the loops of free-running kernels never end.
#if NNET_USES_MEMORY && defined(__SYNTHESIS__)
#define NNET_CALL_IS_CLOCK 0
#define NNET_EACH_COMMAND(condition) while (condition)
#define NNET_PIPELINE_BURST NNET_HLS(pipeline II=1)
#else
#define NNET_CALL_IS_CLOCK NNET_FREE_RUNNING
#endif

#if NNET_CALL_IS_CLOCK // One call is one clock, on static state.
#define NNET_LASTING static
#define NNET_STATE(T, name) NNET_STATIC_STATE(T, name)
#define NNET_ARRAY(T, name, lanes, words) NNET_STATIC_ARRAY(T, name, lanes, words)
#define NNET_EACH_CLOCK(condition) NNET_PIPELINED_FUNCTION for (int once = 0; once < 1; once++)
#define NNET_PIPELINE NNET_HLS(unroll)
#define NNET_DISTANCE_BEFORE(ram, clocks) NNET_DEPENDENCE(ram, clocks)
#else
#define NNET_LASTING
#define NNET_ARRAY(T, name, lanes, words) NNET_LARGE T name[words][lanes];
#define NNET_PIPELINE NNET_PIPELINED_LOOP
#define NNET_DISTANCE(ram, clocks) NNET_DEPENDENCE(ram, clocks)
#endif

#define NNET_KEPT(T, name) static T name; NNET_HLS(reset variable=name)
#define NNET_PIN_PORT(name) NNET_HLS(interface ap_none register port=name)
#define NNET_HOST_STREAM(T, name, label) NNET_LASTING hls::stream<T> name(label);
#define NNET_FIFO(T, name, beats) NNET_HOST_STREAM(T, name, #name) NNET_HLS(stream variable=name depth=beats) NNET_PACK(name)
#define NNET_STREAM_PORT(name) NNET_HLS(interface axis port=name)
// Until lately, AMD's tools allowed only blocking reads on an AXI4-Stream port. So a process passes its beats to a FIFO.
#define NNET_POLLED_PORT(T, name, port, beats) NNET_FIFO(T, name, 2) nnet::pass_on<beats>(name, port);

#include "macros.h"

#include "../blocks/types.h"
#if NNET_HAS_LOOPS && !NNET_FREE_RUNNING && !defined(__SYNTHESIS__)
#include "../sim/turns.h"
#endif

NNET_BEGIN

constexpr ap_q_mode vendor_mode(rounding q) {
    return q == TRN ? AP_TRN : q == TRN_ZERO ? AP_TRN_ZERO : q == RND ? AP_RND : q == RND_ZERO ? AP_RND_ZERO
         : q == RND_MIN_INF ? AP_RND_MIN_INF : q == RND_INF ? AP_RND_INF : AP_RND_CONV;
}
constexpr ap_o_mode vendor_mode(overflow o) {
    return o == WRAP ? AP_WRAP : o == SAT ? AP_SAT : o == SAT_ZERO ? AP_SAT_ZERO : AP_SAT_SYM;
}

template <int W, int I, rounding Q = TRN, overflow O = WRAP>
using fixed = ap_fixed<W, I, vendor_mode(Q), vendor_mode(O)>;
template <int W, int I, rounding Q = TRN, overflow O = WRAP>
using ufixed = ap_ufixed<W, I, vendor_mode(Q), vendor_mode(O)>;
template <int W> using integer = ap_int<W>;
template <int W> using uinteger = ap_uint<W>;
typedef float float32;
typedef ap_int<128> wide;
using hls::stream;

const bool is_endless = free_running;
NNET_INLINE int frames_in_run() { return 1; }
NNET_INLINE void note_saturation(bool) {}

typedef ap_uint<16> count_pin;
NNET_INLINE void show(count_pin &pin, int count) { pin = count; }

#ifdef NNET_SIM_TURNS_H
template <class T> bool arrived(stream<T> &in) { return turns::unless_waiting(!in.empty()); }
#else // Within a call, a read that has to wait simply stalls the loop.
template <class T> NNET_INLINE bool arrived(stream<T> &in) { return !free_running || !in.empty(); }
#endif

// For the testbench: whether an output holds fewer beats than that.
template <class T> bool lacks(stream<T> &out, long beats) { return long(out.size()) < beats; }

template <long long BEATS, class T> void pass_on(stream<T> &out, stream<T> &port) {
#if NNET_CALL_IS_CLOCK
    NNET_PIPELINED_FUNCTION
#ifndef __SYNTHESIS__ // where a read cannot wait
    if (port.empty()) return;
#endif
    out.write(port.read());
#else
    for (long long beat = 0; free_running || beat < BEATS; beat++) {
        NNET_PIPELINED_LOOP
        out.write(port.read());
    }
#endif
}

union float_bits {
    float value;
    unsigned bits;
};

template <int W> NNET_INLINE typename native<W, true>::type code(const ap_int<W> &x) { return x.to_int64(); }
template <int W> NNET_INLINE typename native<W, false>::type code(const ap_uint<W> &x) { return x.to_uint64(); }
template <int W, int I, ap_q_mode Q, ap_o_mode O>
NNET_INLINE typename native<W, true>::type code(const ap_fixed<W, I, Q, O> &x) {
    const ap_int<W> bits = x.range(W - 1, 0);
    return code(bits);
}
template <int W, int I, ap_q_mode Q, ap_o_mode O>
NNET_INLINE typename native<W, false>::type code(const ap_ufixed<W, I, Q, O> &x) {
    const ap_uint<W> bits = x.range(W - 1, 0);
    return code(bits);
}
NNET_INLINE long long code(float x) {
    float_bits both;
    both.value = x;
    return both.bits;
}

template <class T> NNET_INLINE void set_bits(T &x, unsigned long long bits) { x.range(T::width - 1, 0) = ap_uint<T::width>(bits); }
NNET_INLINE void set_bits(float &x, unsigned long long bits) {
    float_bits both;
    both.bits = unsigned(bits);
    x = both.value;
}

template <class T, class V> NNET_INLINE T make(V bits) {
    T result = 0;
    set_bits(result, (unsigned long long)bits);
    return result;
}

template <class T> struct width_of { static const int value = T::width; };
template <> struct width_of<float> { static const int value = 32; };

// Where words share a row, each fills whole bytes, so that it can be written alone.
template <class T, int PACKING> struct in_ultra_ram {
    ap_uint<(PACKING > 1 ? ceil_div(width_of<T>::value, 8) * 8 : width_of<T>::value)> bits;

    NNET_INLINE operator T() const { return make<T>(bits.to_uint64()); }
    NNET_INLINE void operator=(const T &x) { bits = code(x); }
};

template <class T> struct ultra_packing { static const int value = 0; };
template <class T, int PACKING> struct ultra_packing<in_ultra_ram<T, PACKING> > { static const int value = PACKING; };

NNET_INLINE long long low_bits(const wide &x) { return x.to_int64(); }

NNET_END

#endif
