// Ports whose beat is one word, for Vivado HLS and Vitis HLS. plain.h lists the names.
#ifndef NNET_FORMATS_AMD_H
#define NNET_FORMATS_AMD_H

// The headers that come with hls4ml lack this one. Synthesis never does without it.
#if defined(__has_include) && !defined(__SYNTHESIS__)
#if !__has_include("ap_axi_sdata.h")
#define NNET_LACKS_AP_AXIU
#endif
#endif
#ifndef NNET_LACKS_AP_AXIU
#include "ap_axi_sdata.h"
#endif

NNET_BEGIN

#ifdef NNET_LACKS_AP_AXIU
template <int BITS, int, int, int> struct ap_axiu {
    ap_uint<BITS> data;
    ap_uint<BITS / 8> keep, strb;
    ap_uint<1> user, last, id, dest;
};
#endif

template <int W, int N> struct bits_format {
    static const int lane_bits = W, lanes = N, bytes = W * N / 8;
    typedef ap_uint<W * N> beat_t;

    static NNET_INLINE long long get(const beat_t &beat, int lane) {
        const ap_uint<W> bits = beat.range(lane * W + W - 1, lane * W);
        return bits.to_uint64();
    }
    static NNET_INLINE void set(beat_t &beat, int lane, long long bits) {
        beat.range(lane * W + W - 1, lane * W) = ap_uint<W>(bits);
    }
    static NNET_INLINE void mark(beat_t &, bool, bool, int) {}
    static bool is_marked(const beat_t &, bool, bool, int) { return true; }
};

template <int W, int N> struct dma_format {
    static const int lane_bits = W, lanes = N, bytes = W * N / 8;
    typedef bits_format<W, N> payload;
    typedef ap_axiu<W * N, 0, 0, 0> beat_t;

    static NNET_INLINE long long get(const beat_t &beat, int lane) {
        return payload::get(beat.data, lane);
    }
    static NNET_INLINE void set(beat_t &beat, int lane, long long bits) {
        payload::set(beat.data, lane, bits);
    }

    // Every byte that is kept is data, so TSTRB equals TKEEP.
    static NNET_INLINE void mark(beat_t &beat, bool, bool last, int kept) {
        ap_uint<bytes> keep = 0;
        NNET_UNROLL(i, bytes) keep[i] = i < kept;
        beat.keep = keep, beat.strb = keep, beat.last = last;
    }

    static NNET_INLINE bool is_last(const beat_t &beat) { return beat.last != 0; }
    static NNET_INLINE bool is_kept(const beat_t &beat, int byte) { return beat.keep[byte]; }

    static bool is_marked(const beat_t &beat, bool, bool last, int kept) {
        bool right = beat.last == last && beat.strb == beat.keep;
        for (int i = 0; i < bytes; i++) right &= bool(beat.keep[i]) == (i < kept);
        return right;
    }
};

// The beat of AMD's vision library.
template <int W, int N> struct video_format {
    static const int lane_bits = W, lanes = N, bytes = ceil_div(W * N, 8);
    typedef ap_axiu<8 * bytes, 1, 1, 1> beat_t;

    static NNET_INLINE long long get(const beat_t &beat, int lane) {
        const ap_uint<W> bits = beat.data.range(lane * W + W - 1, lane * W);
        return bits.to_uint64();
    }
    static NNET_INLINE void set(beat_t &beat, int lane, long long bits) {
        beat.data.range(lane * W + W - 1, lane * W) = ap_uint<W>(bits);
    }

    // It also clears the bits that no lane has.
    static NNET_INLINE void mark(beat_t &beat, bool first, bool last, int) {
        beat.data = ap_uint<W * N>(beat.data);
        beat.keep = -1, beat.strb = -1, beat.id = 0, beat.dest = 0;
        beat.user = first, beat.last = last;
    }

    static NNET_INLINE bool is_first(const beat_t &beat) { return beat.user != 0; }
    static NNET_INLINE bool is_last(const beat_t &beat) { return beat.last != 0; }
    static bool is_marked(const beat_t &beat, bool first, bool last, int) {
        return is_first(beat) == first && is_last(beat) == last && beat.data == ap_uint<W * N>(beat.data);
    }
};

NNET_END

#endif
