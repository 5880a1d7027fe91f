// Ports whose beat is one word, for oneAPI. plain.h lists the names.
// A `dma` frame is an Avalon packet of 8-bit symbols, with the first in the low bits.
#ifndef NNET_FORMATS_ONEAPI_H
#define NNET_FORMATS_ONEAPI_H

// The header comes with the FPGA support package, as the vendor's ac_types do. An emulator without that lacks both.
#ifndef NNET_OPEN_AC_TYPES
#include NNET_VENDOR_HEADER(prototype/pipes_ext.hpp)
#endif

NNET_BEGIN

#ifdef NNET_OPEN_AC_TYPES
template <class T, bool, bool> struct StreamingBeat {
    T data;
    bool sop, eop;
    int empty;
};
#else
using fpga::experimental::StreamingBeat;
#endif

// Intel's header and its samples disagree on the default order, so it is stated.
template <class T, bool EMPTY> struct pipe_properties<StreamingBeat<T, true, EMPTY> > {
    typedef decltype(sycl::ext::oneapi::experimental::properties(fpga::experimental::bits_per_symbol<8>,
                                                                 fpga::experimental::first_symbol_in_high_order_bits<false>)) type;
};

template <int W, int N> struct bits_format {
    static const int lane_bits = W, lanes = N, bytes = W * N / 8;
    typedef ac_int<W * N, false> beat_t;

    static long long get(const beat_t &beat, int lane) { return beat.template slc<W>(lane * W).to_uint64(); }
    static void set(beat_t &beat, int lane, long long bits) { beat.set_slc(lane * W, ac_int<W, false>(bits)); }
    static void mark(beat_t &, bool, bool, int) {}
    static bool is_marked(const beat_t &, bool, bool, int) { return true; }
};

template <int W, int N> struct dma_format {
    static const int lane_bits = W, lanes = N, bytes = W * N / 8;
    static const bool uses_empty = bytes > 1;
    typedef bits_format<W, N> payload;
    typedef StreamingBeat<typename payload::beat_t, true, uses_empty> beat_t;

    static long long get(const beat_t &beat, int lane) { return payload::get(beat.data, lane); }
    static void set(beat_t &beat, int lane, long long bits) { payload::set(beat.data, lane, bits); }

    static void mark(beat_t &beat, bool first, bool last, int kept) {
        beat.sop = first, beat.eop = last;
        if constexpr (uses_empty) beat.empty = bytes - kept;
    }

    static bool is_last(const beat_t &beat) { return beat.eop; }
    // `empty` has a meaning only at a packet's end.
    static bool is_kept(const beat_t &beat, int byte) {
        if constexpr (uses_empty) return !beat.eop || beat.empty < bytes - byte;
        else return true;
    }

    static bool is_marked(const beat_t &beat, bool first, bool last, int kept) {
        if constexpr (uses_empty) {
            if (beat.empty != bytes - kept) return false;
        }
        return beat.sop == first && beat.eop == last;
    }
};

// `sop` stands for TUSER, and `eop` for TLAST.
template <int W, int N> struct video_format {
    static const int lane_bits = W, lanes = N, bytes = ceil_div(W * N, 8);
    typedef StreamingBeat<ac_int<8 * bytes, false>, true, false> beat_t;

    static long long get(const beat_t &beat, int lane) { return beat.data.template slc<W>(lane * W).to_uint64(); }
    static void set(beat_t &beat, int lane, long long bits) { beat.data.set_slc(lane * W, ac_int<W, false>(bits)); }

    // It also clears the bits that no lane has.
    static void mark(beat_t &beat, bool first, bool last, int) {
        beat.data = beat.data.template slc<W * N>(0);
        beat.sop = first, beat.eop = last;
    }

    static bool is_first(const beat_t &beat) { return beat.sop; }
    static bool is_last(const beat_t &beat) { return beat.eop; }
    static bool is_marked(const beat_t &beat, bool first, bool last, int) {
        return beat.sop == first && beat.eop == last && beat.data == beat.data.template slc<W * N>(0);
    }
};

NNET_END

#endif
