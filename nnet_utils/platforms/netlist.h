// The platform of the open tools. macros.h explains the names.
//
// Streams and RAMs are calls of functions that have no body. clang has to leave them in its output,
// where hlsgen's translator finds them and gives them their meaning in hardware.
#ifndef NNET_PLATFORMS_NETLIST_H
#define NNET_PLATFORMS_NETLIST_H

// `convergent` keeps a call in its own branch, and `noduplicate` keeps the loop around it rolled.
#pragma clang attribute push(__attribute__((convergent, nomerge)), apply_to = function)
extern "C" {
__attribute__((noduplicate)) void hw_clock() noexcept;
void *hw_argument() noexcept;
long long hw_kept() noexcept;
void hw_stream(void *stream, const char *name, int depth) noexcept;
void hw_read(void *stream) noexcept;
bool hw_poll(void *stream) noexcept;
long long hw_get(void *stream, int signal, int lane, int width) noexcept;
void hw_set(void *stream, int signal, int lane, int width, long long value) noexcept;
void hw_write(void *stream) noexcept;
void hw_ram(void *ram, const char *name, int width, int depth, int ultra_packing) noexcept;
void hw_distance(void *ram, int clocks) noexcept;
long long hw_load(void *ram, int bank, int address) noexcept;
void hw_store(void *ram, int bank, int address, long long value) noexcept;
}
#pragma clang attribute pop
extern "C" __attribute__((const, nothrow)) long long hw_wrap(long long value, int width, bool is_signed);
extern "C" __attribute__((const, nothrow)) long long hw_within(long long value, long long low, long long high);
extern "C" __attribute__((const, nothrow)) long long hw_multiply(long long a, long long b, bool in_dsps);

// Only the variables of the kernels themselves need debug information, from which registers get their names.
#define NNET_INLINE inline __attribute__((always_inline, nodebug))
#ifdef NNET_ONE_MODULE // io_parallel
#define NNET_KERNEL NNET_INLINE
#else
#define NNET_KERNEL __attribute__((noinline))
#endif
#define NNET_UNROLL(i, n) _Pragma("clang loop unroll(full)") for (int i = 0; i < (n); i++)
#define NNET_DSP_PRODUCT(T, name, a, b) const T name = T(hw_multiply(a, b, true));
#define NNET_LUT_PRODUCT(T, name, a, b) const T name = T(hw_multiply(a, b, false));
#define NNET_UNSIGNED(bits, name, x) const value_t name = value_t(hw_within(x, 0, (1ULL << (bits)) - 1));
#define NNET_WITHIN(x, low, high) hw_within(x, low, high)
#define NNET_RAM(T, name, lanes, words) nnet::memory<T> name(#name, words);
#define NNET_DISTANCE(ram, clocks) hw_distance(&ram, clocks);
#define NNET_KEPT(T, name) T name; nnet::keep(name);
#define NNET_EACH_CLOCK(condition) while (hw_clock(), (condition))

// A port is a stream of depth 0.
#define NNET_FIFO(T, name, depth) nnet::stream<T> name; hw_stream(&name, #name, depth);
#define NNET_STREAM_PORT(name) hw_stream(&name, #name, 0);
#define NNET_PIN_PORT(name) NNET_STREAM_PORT(name)
#define NNET_PIPE(T, name, depth)                                                                  \
    struct name##_pipe : nnet::stream<T> {                                                         \
        NNET_INLINE name##_pipe() { hw_stream(this, #name, depth); }                               \
    };

#include "macros.h"

#include "../blocks/types.h"

NNET_BEGIN

// The translator finds each number's width from its range. Copies are spelt out, as LLVM cannot always
// turn a copy of bytes into registers.
template <int W, bool SIGNED> struct word {
    static const int width = W;
    static const bool is_signed = SIGNED;
    long long value;

    word() = default;
    NNET_INLINE word(const word &other) : value(other.value) {}
    NNET_INLINE word &operator=(const word &other) {
        value = other.value;
        return *this;
    }
};

template <int W, int I, rounding Q = TRN, overflow O = WRAP> using fixed = word<W, true>;
template <int W, int I, rounding Q = TRN, overflow O = WRAP> using ufixed = word<W, false>;
template <int W> using integer = word<W, true>;
template <int W> using uinteger = word<W, false>;
typedef word<32, false> float32;
__extension__ typedef __int128 wide;

template <int W, bool S> NNET_INLINE typename native<W, S>::type code(const word<W, S> &x) { return x.value; }

template <class T, class V> NNET_INLINE T make(V bits) {
    T result;
    result.value = hw_wrap((long long)bits, T::width, T::is_signed);
    return result;
}

NNET_INLINE long long low_bits(wide x) { return (long long)x; }

const bool is_endless = free_running;
NNET_INLINE int frames_in_run() { return 1; }
NNET_INLINE void note_saturation(bool) {}

// A state that starts from hw_kept() keeps its value when the kernel starts over.
template <class T> NNET_INLINE void keep(T &x) { x = T(hw_kept()); }
template <int W, bool S> NNET_INLINE void keep(word<W, S> &x) { keep(x.value); }
template <class T, unsigned N> NNET_INLINE void keep(registers<T, N> &x) { NNET_UNROLL(i, int(N)) keep(x[i]); }

// A beat is an array of lanes, or a struct of such an array `data` with `last`, and `keep` or `user`.
template <class BEAT> struct stream {
    NNET_INLINE BEAT read() {
        BEAT beat;
        hw_read(this);
        get(beat, TDATA, 0);
        return beat;
    }

    NNET_INLINE bool read_nb(BEAT &beat) {
        if (!hw_poll(this)) return false;
        get(beat, TDATA, 0);
        return true;
    }

    NNET_INLINE void write(const BEAT &beat) {
        set(beat, TDATA, 0);
        hw_write(this);
    }

  private:
    enum { TDATA, TKEEP, TLAST, TUSER };

    NNET_INLINE void get(bool &x, int signal, int lane) { x = hw_get(this, signal, lane, 1); }
    template <int W, bool S> NNET_INLINE void get(word<W, S> &x, int signal, int lane) {
        x = make<word<W, S> >(hw_get(this, signal, lane, W));
    }
    template <class T, unsigned N> NNET_INLINE void get(array<T, N> &x, int signal, int) {
        NNET_UNROLL(i, int(N)) get(x[i], signal, i);
    }
    template <class PACKET> NNET_INLINE void get(PACKET &x, int, int, decltype(&PACKET::keep) = 0) {
        get(x.data, TDATA, 0), get(x.keep, TKEEP, 0), get(x.last, TLAST, 0);
    }
    template <class VIDEO> NNET_INLINE void get(VIDEO &x, int, int, decltype(&VIDEO::user) = 0) {
        get(x.data, TDATA, 0), get(x.last, TLAST, 0), get(x.user, TUSER, 0);
        if (spare_bits(x.data)) hw_get(this, TDATA, x.data.size, spare_bits(x.data));
    }

    NNET_INLINE void set(bool x, int signal, int lane) { hw_set(this, signal, lane, 1, x); }
    template <int W, bool S> NNET_INLINE void set(const word<W, S> &x, int signal, int lane) {
        hw_set(this, signal, lane, W, x.value);
    }
    template <class T, unsigned N> NNET_INLINE void set(const array<T, N> &x, int signal, int) {
        NNET_UNROLL(i, int(N)) set(x[i], signal, i);
    }
    template <class PACKET> NNET_INLINE void set(const PACKET &x, int, int, decltype(&PACKET::keep) = 0) {
        set(x.data, TDATA, 0), set(x.keep, TKEEP, 0), set(x.last, TLAST, 0);
    }
    template <class VIDEO> NNET_INLINE void set(const VIDEO &x, int, int, decltype(&VIDEO::user) = 0) {
        set(x.data, TDATA, 0), set(x.last, TLAST, 0), set(x.user, TUSER, 0);
        if (spare_bits(x.data)) hw_set(this, TDATA, x.data.size, spare_bits(x.data), 0);
    }

    // Those that fill the lanes up to whole bytes.
    template <class T, unsigned N> static NNET_INLINE int spare_bits(const array<T, N> &) { return -(T::width * int(N)) & 7; }
};

// The top module holds its last beat.
typedef stream<uinteger<16> > count_pin;
NNET_INLINE void show(count_pin &pin, int count) { pin.write(make<uinteger<16> >(count)); }

// A blocking read simply stalls until its beat is there.
template <class STREAM> NNET_INLINE bool arrived(STREAM &) { return true; }

// Banks that share their addresses become one RAM with a wide word.
template <class T> struct memory {
    struct cell {
        memory *ram;
        int address, bank;

        NNET_INLINE operator T() const { return make<T>(hw_load(ram, bank, address)); }
        NNET_INLINE void operator=(const T &x) const { hw_store(ram, bank, address, x.value); }
    };
    struct row {
        memory *ram;
        int address;

        NNET_INLINE cell operator[](int bank) const { return {ram, address, bank}; }
    };

    NNET_INLINE memory(const char *name, int words, int packing = 0) { hw_ram(this, name, T::width, words, packing); }
    NNET_INLINE row operator[](int address) { return {this, address}; }
};

template <class T, int PACKING> struct in_ultra_ram;
template <class T, int PACKING> struct memory<in_ultra_ram<T, PACKING> > : memory<T> {
    NNET_INLINE memory(const char *name, int words) : memory<T>(name, words, PACKING) {}
};

template <class FUNCTION, FUNCTION &F> struct task {
    template <class... ARGUMENTS> NNET_INLINE void async(ARGUMENTS... arguments) { F(arguments...); }
};

NNET_END

#endif
