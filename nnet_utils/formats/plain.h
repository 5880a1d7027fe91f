// Ports whose beat is one word, for the portable simulator and the open tools.
//
// Each vendor's header supplies the same formats, for N lanes of W bits, with lane i from bit i * W:
//   bits_format                        an unsigned word
//   dma_format                         the same, with marks on a frame's ends and on its real bytes
//   video_format                       the same, filled up to whole bytes, with marks on a picture's start and a line's end
// and each format has:
//   beat_t, lanes, lane_bits, bytes
//   get(beat, lane), set(beat, lane, code)
//   mark(beat, first, last, kept)      says whether the beat starts a frame or picture, whether it ends a packet or line,
//                                      and how many of its bytes count
//   is_marked(beat, ...)               for the testbench: whether it says so
// A framer reads the marks that its format has, with is_first(beat), is_last(beat) and is_kept(beat, byte).
#ifndef NNET_FORMATS_PLAIN_H
#define NNET_FORMATS_PLAIN_H

NNET_BEGIN

template <int W, int N> struct bits_format {
    static const int lane_bits = W, lanes = N, bytes = W * N / 8;
    typedef array<uinteger<W>, N> beat_t;

    static NNET_INLINE long long get(const beat_t &beat, int lane) { return code(beat[lane]); }
    static NNET_INLINE void set(beat_t &beat, int lane, long long bits) { beat[lane] = make<uinteger<W> >(bits); }
    static NNET_INLINE void mark(beat_t &, bool, bool, int) {}
    static bool is_marked(const beat_t &, bool, bool, int) { return true; }
};

template <int W, int N> struct dma_format {
    static const int lane_bits = W, lanes = N, bytes = W * N / 8;
    typedef bits_format<W, N> payload;
    struct beat_t {
        typename payload::beat_t data;
        array<uinteger<1>, bytes> keep;
        uinteger<1> last;
    };

    static NNET_INLINE long long get(const beat_t &beat, int lane) { return payload::get(beat.data, lane); }
    static NNET_INLINE void set(beat_t &beat, int lane, long long bits) { payload::set(beat.data, lane, bits); }

    static NNET_INLINE void mark(beat_t &beat, bool, bool last, int kept) {
        beat.last = make<uinteger<1> >(last);
        NNET_UNROLL(i, bytes) beat.keep[i] = make<uinteger<1> >(i < kept);
    }

    static NNET_INLINE bool is_last(const beat_t &beat) { return code(beat.last); }
    static NNET_INLINE bool is_kept(const beat_t &beat, int byte) { return code(beat.keep[byte]); }

    static bool is_marked(const beat_t &beat, bool, bool last, int kept) {
        bool right = code(beat.last) == last;
        for (int i = 0; i < bytes; i++) right &= code(beat.keep[i]) == (i < kept);
        return right;
    }
};

template <int W, int N> struct video_format {
    static const int lane_bits = W, lanes = N, bytes = ceil_div(W * N, 8);
    typedef bits_format<W, N> payload;
    struct beat_t {
        typename payload::beat_t data;
        uinteger<1> user, last;
    };

    static NNET_INLINE long long get(const beat_t &beat, int lane) { return payload::get(beat.data, lane); }
    static NNET_INLINE void set(beat_t &beat, int lane, long long bits) { payload::set(beat.data, lane, bits); }

    static NNET_INLINE void mark(beat_t &beat, bool first, bool last, int) {
        beat.user = make<uinteger<1> >(first), beat.last = make<uinteger<1> >(last);
    }

    static NNET_INLINE bool is_first(const beat_t &beat) { return code(beat.user); }
    static NNET_INLINE bool is_last(const beat_t &beat) { return code(beat.last); }
    static bool is_marked(const beat_t &beat, bool first, bool last, int) {
        return is_first(beat) == first && is_last(beat) == last;
    }
};

NNET_END

#endif
