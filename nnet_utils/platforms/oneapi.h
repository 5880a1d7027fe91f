// The platform of Intel oneAPI. macros.h explains the names.
#ifndef NNET_PLATFORMS_ONEAPI_H
#define NNET_PLATFORMS_ONEAPI_H

// Altera HLS IP Gen says `altera` in its headers and namespaces. Its attributes still say `intel`.
#if __has_include(<sycl/ext/altera/fpga_extensions.hpp>)
#define NNET_VENDOR altera
#else
#define NNET_VENDOR intel
#endif
#define NNET_VENDOR_HEADER(path) <sycl/ext/NNET_VENDOR/path>

#include <cstdlib>
#include <string>
#include <sycl/sycl.hpp>
#include NNET_VENDOR_HEADER(experimental/task_sequence.hpp)
#include NNET_VENDOR_HEADER(fpga_extensions.hpp)
#ifdef NNET_OPEN_AC_TYPES
#define AC_USER_DEFINED_ASSERT(condition, file, line, message)
#include <ac_fixed.h>
#else
#include NNET_VENDOR_HEADER(ac_types/ac_fixed.hpp)
#endif

#define NNET_UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

#define NNET_PRODUCT_IN(WHAT, T, name, a, b)                                                       \
    T name;                                                                                        \
    nnet::fpga::math_dsp_control<nnet::fpga::Preference::WHAT>([&] { name = (a) * (b); });
#define NNET_DSP_PRODUCT(T, name, a, b) NNET_PRODUCT_IN(DSP, T, name, a, b)
#define NNET_LUT_PRODUCT(T, name, a, b) NNET_PRODUCT_IN(Softlogic, T, name, a, b)

// An array that only unrolled loops index becomes registers without being told.
#define NNET_WIRES(T, name, n) [[intel::fpga_register]] T name[n];
// By default the compiler would round the words up to a power of two, as it needs the lanes to be.
#define NNET_RAM(T, name, lanes, words) [[intel::fpga_memory, intel::force_pow2_depth(0)]] T name[words][nnet::ceil_pow2(lanes)];
#define NNET_BANKS(T, name, banks, words) [[intel::numbanks(nnet::ceil_pow2(banks))]] NNET_RAM(T, name, banks, words)
#define NNET_DISTANCE_BEFORE(ram, clocks) [[intel::ivdep(ram, clocks)]]

#if NNET_FREE_RUNNING
#define NNET_EACH_CLOCK(condition)                                                                 \
    [[intel::initiation_interval(1)]] for (bool stops = false; !stops; stops = nnet::is_told_to_stop<CFG>())
#else
#define NNET_EACH_CLOCK(condition) [[intel::initiation_interval(1)]] while (condition)
#endif

#define NNET_PIPE(T, name, depth)                                                                  \
    class name##_id;                                                                               \
    typedef nnet::pipe_end<nnet::fpga::experimental::pipe<name##_id, T, depth, nnet::pipe_properties<T>::type>, T> name##_pipe;
// An emulator's host pipe must hold all that the testbench moves at once, or it can hang. A port needs no buffer.
#if !defined(FPGA_HARDWARE) && !defined(FPGA_SIMULATOR)
#define NNET_HOST_PIPE(T, name, beats) NNET_PIPE(T, name, beats)
#endif
#define NNET_KEPT(T, name) nnet::kept<CFG, T, __LINE__> name##_kept; T &name = name##_kept.value;
#define NNET_PIN_PIPE(name) class name##_id; typedef nnet::count_pin<name##_id> name##_pipe;
#define NNET_REGISTER_FILE(T, name) inline nnet::register_file<T> name;
#define NNET_KERNEL_ENTRY                                                                          \
    auto get(sycl::ext::oneapi::experimental::properties_tag) {                                    \
        return sycl::ext::oneapi::experimental::properties{nnet::fpga::experimental::streaming_interface<>, \
                                                           nnet::fpga::experimental::pipelined<interval>}; \
    }                                                                                              \
    SYCL_EXTERNAL void operator()() const;
// Intel's sample of parallel loops marks each task so, against a loss of throughput.
#define NNET_TASK [[intel::use_stall_enable_clusters]]
#define NNET_ON_STOP(...) __VA_ARGS__

#define NNET_REGISTER_KERNEL_ENTRY SYCL_EXTERNAL void operator()() const;
// All pointers of one buffer location share an Avalon host. A latency of 0 stands for one that varies, as DRAM's does.
#define NNET_MEMORY_ARGUMENT(POINTER, name, bits)                                                  \
    sycl::ext::oneapi::experimental::annotated_arg<POINTER, decltype(sycl::ext::oneapi::experimental::properties{ \
        nnet::fpga::experimental::buffer_location<0>, nnet::fpga::experimental::awidth<41>,        \
        nnet::fpga::experimental::dwidth<bits>, nnet::fpga::experimental::latency<0>,              \
        nnet::fpga::experimental::maxburst<nnet::smaller(32768 / bits, 256)>})> name;
#if NNET_FREE_RUNNING
#define NNET_EACH_COMMAND(condition) for (bool stops = false; !stops; stops = nnet::is_told_to_stop<CFG>())
#else
#define NNET_EACH_COMMAND(condition) while (condition)
#endif
#define NNET_FENCE sycl::atomic_fence(sycl::memory_order::seq_cst, sycl::memory_scope::device);
#define NNET_TAKE(in) std::remove_reference_t<decltype(in)>::pipe_t::read()
#define NNET_ALLOCATE_SHARED(bytes)                                                                \
    sycl::aligned_alloc_shared<unsigned char>(4096, bytes, nnet::queue(), nnet::fpga::experimental::property::usm::buffer_location(0))
#define NNET_FREE_SHARED(bytes) // A free-running kernel may read it until the process ends.

#include "macros.h"

#include "../blocks/types.h"

NNET_BEGIN

namespace fpga = sycl::ext::NNET_VENDOR;

constexpr ac_q_mode vendor_mode(rounding q) {
    const ac_q_mode modes[] = {AC_TRN, AC_TRN_ZERO, AC_RND, AC_RND_ZERO, AC_RND_MIN_INF, AC_RND_INF, AC_RND_CONV};
    return modes[q];
}
constexpr ac_o_mode vendor_mode(overflow o) {
    const ac_o_mode modes[] = {AC_WRAP, AC_SAT, AC_SAT_ZERO, AC_SAT_SYM};
    return modes[o];
}

template <int W, int I, rounding Q = TRN, overflow O = WRAP>
using fixed = ac_fixed<W, I, true, vendor_mode(Q), vendor_mode(O)>;
template <int W, int I, rounding Q = TRN, overflow O = WRAP>
using ufixed = ac_fixed<W, I, false, vendor_mode(Q), vendor_mode(O)>;
template <int W> using integer = ac_int<W, true>;
template <int W> using uinteger = ac_int<W, false>;
typedef float float32;
template <class T, int PACKING> using in_ultra_ram = T;
typedef ac_int<128, true> wide;

template <class T> typename native<T::width, T::sign>::type code(const T &x) {
    return x.template slc<T::width>(0).to_int64();
}
inline long long code(float x) { return sycl::bit_cast<unsigned>(x); }

template <class T, class V> T make(V bits) {
    if constexpr (std::is_same_v<T, float>) {
        return sycl::bit_cast<float>(unsigned(bits));
    } else {
        T result = 0;
        result.set_slc(0, ac_int<T::width, T::sign>((long long)bits));
        return result;
    }
}

inline long long low_bits(const wide &x) { return x.to_int64(); }

const bool is_endless = free_running;
inline int frames_in_run() { return 1; }
inline void note_saturation(bool) {}

template <class BEAT> struct pipe_properties { typedef decltype(sycl::ext::oneapi::experimental::properties{}) type; };

// A pipe is a type. Kernels take objects.
// No pipe tells whether it is empty. So a free-running kernel finds that out by reading, and the beat waits here.
template <class PIPE, class T> struct pipe_end {
    typedef PIPE pipe_t;
    typedef T beat_t;
    T waiting;
    bool is_waiting = false;

    bool has_beat() {
        if (!is_waiting) waiting = PIPE::read(is_waiting);
        return is_waiting;
    }
    T read() {
        is_waiting = false;
        if constexpr (free_running) return waiting;
        else return PIPE::read();
    }
    bool read_nb(T &beat) {
        bool got;
        beat = PIPE::read(got);
        return got;
    }
    void write(const T &beat) { PIPE::write(beat); }
};

// A stream with no `ready`, which has a beat for each new count. It never holds up its kernel.
template <class ID> struct count_pin {
#if defined(FPGA_HARDWARE) || defined(FPGA_SIMULATOR)
    static const int capacity = 0;
#else
    static const int capacity = 1 << 16; // the counts that a testbench has not read yet
#endif
    typedef decltype(sycl::ext::oneapi::experimental::properties(fpga::experimental::protocol_avalon_streaming)) properties;
    typedef unsigned short beat_t;
    typedef fpga::experimental::pipe<ID, beat_t, capacity, properties> pipe_t;
};

template <class ID> void show(count_pin<ID> &, int count) {
    bool is_taken;
    count_pin<ID>::pipe_t::write(count, is_taken);
}

// A variable of the device, which the kernel holds in registers while it runs.
typedef decltype(sycl::ext::oneapi::experimental::properties(sycl::ext::oneapi::experimental::device_image_scope,
                                                             sycl::ext::oneapi::experimental::host_access_none)) private_to_device;
template <class T> struct bytes_of { unsigned char bytes[sizeof(T)]; }; // since it may have no constructor
template <class OWNER, class T, int PLACE>
sycl::ext::oneapi::experimental::device_global<bytes_of<T>, private_to_device> between_calls;

template <class OWNER, class T, int PLACE> struct kept {
    T value = sycl::bit_cast<T>(between_calls<OWNER, T, PLACE>.get());
    ~kept() { between_calls<OWNER, T, PLACE>.get() = sycl::bit_cast<bytes_of<T> >(value); }
};

// Within a call, a read that has to wait simply stalls the loop.
template <class IN> bool arrived(IN &in) {
    if constexpr (free_running) return in.has_beat();
    else return true;
}

template <class FUNCTION, FUNCTION &F> using task = fpga::experimental::task_sequence<F>;

inline sycl::queue open_device() {
#if defined(FPGA_HARDWARE)
    return sycl::queue(fpga::fpga_selector_v);
#elif defined(FPGA_SIMULATOR)
    return sycl::queue(fpga::fpga_simulator_selector_v);
#else
    // Each task holds one of the emulator's threads while it runs, and by default there are only 32.
    setenv("OCL_TBB_NUM_WORKERS", std::to_string(kernel_count + 32).c_str(), false);
    return sycl::queue(fpga::fpga_emulator_selector_v);
#endif
}

inline sycl::queue &queue() {
    static sycl::queue instance = open_device();
    return instance;
}

// The registers of the parameters are a variable of the device, to which the host copies.
template <class T>
using register_file = sycl::ext::oneapi::experimental::device_global<
    T, decltype(sycl::ext::oneapi::experimental::properties(sycl::ext::oneapi::experimental::device_image_scope,
                                                            sycl::ext::oneapi::experimental::host_access_write))>;

template <class T> void write_registers(register_file<T> &file, const void *words, long bytes, long offset) {
    queue().memcpy(file, words, bytes, offset).wait();
}

template <class END> struct host_end {
    typename END::beat_t read() { return END::pipe_t::read(queue()); }
    void write(const typename END::beat_t &beat) { END::pipe_t::write(queue(), beat); }
};

// How a free-running design stops. The host writes to the stop pipe of the top kernel, and that tells each task twice.
// The first time a task leaves its loop and discards its input, so that none is left waiting to write.
// The second time, when the tasks before it have returned, it empties its pipes and returns too.
template <class OWNER> class stop_id;
template <class OWNER> using stop_pipe = fpga::experimental::pipe<stop_id<OWNER>, bool, 2>;

template <class CFG> bool is_told_to_stop() {
    bool told;
    stop_pipe<CFG>::read(told);
    return told;
}

template <class IN> bool discard_one(IN &in) {
    typename IN::beat_t beat;
    return in.read_nb(beat);
}

template <class CFG, class... IN> void discard(IN &...in) {
    bool told = false, found = true;
    while (!told || found) {
        told = told || is_told_to_stop<CFG>();
        found = (false | ... | discard_one(in));
    }
}

template <class CFG> void tell_to_stop() { stop_pipe<CFG>::write(true); }

template <class CFG, class TASK> void finish(TASK &task) {
    tell_to_stop<CFG>();
    task.get();
}

// For the host: the kernel runs as long as this object lasts. Its output pipes must have room when that ends.
template <class KERNEL> struct running {
    explicit running(const KERNEL &kernel = {}) { queue().single_task(kernel); }
    ~running() {
        stop_pipe<KERNEL>::write(queue(), true);
        queue().wait();
    }
};

template <class KERNEL> void launch(const KERNEL &kernel) {
    if constexpr (free_running) {
        static running<KERNEL> until_exit(kernel);
    } else {
        queue().single_task(kernel);
    }
}

inline void await() {
    if (!free_running) queue().wait_and_throw();
}

NNET_END

#endif
