// Moves integer codes to and from the ports of the top function.
// Each kind of port has `to_port` for an input, and `expect` and `from_port` for an output, before and after a call.
#ifndef NNET_SIM_HOST_H
#define NNET_SIM_HOST_H

#include "status.h"

#define NNET_HOST_ARRAY(T, name, count) nnet::block<T> name##_block(count); T *const name = name##_block.data;

NNET_BEGIN

// A port that is an array of COUNT values.
template <class CODE, class T, long COUNT> struct array_port {
    static NNET_INLINE void to_port(const void *codes, long, T *values) {
        for (long i = 0; i < COUNT; i++) values[i] = make<T>((long long)static_cast<const CODE *>(codes)[i]);
    }
    static void expect(void *, long, T *) {}
    static NNET_INLINE void from_port(void *codes, long, const T *values) {
        for (long i = 0; i < COUNT; i++) static_cast<CODE *>(codes)[i] = CODE(code(values[i]));
    }
};

// A stream whose beat is an array of lanes.
template <class CODE, class BEAT> struct lanes_port {
    typedef array_port<CODE, typename BEAT::value_type, BEAT::size> lanes;

    template <class STREAM> static NNET_KERNEL void to_port(const void *codes, long beats, STREAM &port) {
        for (long b = 0; b < beats; b++) {
            BEAT beat;
            lanes::to_port(static_cast<const CODE *>(codes) + b * BEAT::size, 1, beat.data);
            port.write(beat);
        }
    }

    template <class STREAM> static void expect(void *, long, STREAM &) {}

    template <class STREAM> static NNET_KERNEL void from_port(void *codes, long beats, STREAM &port) {
        for (long b = 0; b < beats; b++) {
            const BEAT beat = port.read();
            lanes::from_port(static_cast<CODE *>(codes) + b * BEAT::size, 1, beat.data);
        }
    }

#ifdef NNET_SIM_UNTIMED_H // whose beats lie as codes do, so its streams can work in the host's own arrays
    static void to_port(const void *codes, long beats, stream<BEAT> &port) {
        port.borrow(codes, beats * sizeof(BEAT), beats * sizeof(BEAT));
    }
    static void expect(void *codes, long beats, stream<BEAT> &port) { port.borrow(codes, beats * sizeof(BEAT), 0); }
    static void from_port(void *codes, long beats, stream<BEAT> &port) {
        const void *const given = port.pop(beats * sizeof(BEAT));
        if (given != codes) __builtin_memcpy(codes, given, beats * sizeof(BEAT));
    }
#endif
};

// A stream whose beat is one word. A frame or picture has PACKETS of PACKET_BEATS, and LAST_BYTES count in the last.
template <class CODE, class FORMAT, long PACKETS, long PACKET_BEATS, int LAST_BYTES> struct word_port {
    typedef typename FORMAT::beat_t beat_t;

    static bool is_first(long beat) { return beat % (PACKETS * PACKET_BEATS) == 0; }
    static bool is_last(long beat) { return (beat + 1) % PACKET_BEATS == 0; }
    static int bytes(long beat) { return is_last(beat) ? LAST_BYTES : int(FORMAT::bytes); }

    template <class STREAM> static NNET_KERNEL void to_port(const void *codes, long beats, STREAM &port) {
        const CODE *next = static_cast<const CODE *>(codes);
        for (long b = 0; b < beats; b++) {
            beat_t beat = beat_t();
            for (int i = 0; i < FORMAT::lanes; i++) FORMAT::set(beat, i, *next++);
            FORMAT::mark(beat, is_first(b), is_last(b), bytes(b));
            port.write(beat);
        }
    }

    template <class STREAM> static void expect(void *, long, STREAM &) {}

    template <class STREAM> static NNET_KERNEL void from_port(void *codes, long beats, STREAM &port) {
        const int spare = 8 * sizeof(CODE) - FORMAT::lane_bits;
        CODE *next = static_cast<CODE *>(codes);
        for (long b = 0; b < beats; b++) {
            const beat_t beat = port.read();
            for (int i = 0; i < FORMAT::lanes; i++) *next++ = CODE((unsigned long long)FORMAT::get(beat, i) << spare) >> spare;
            if (!FORMAT::is_marked(beat, is_first(b), is_last(b), bytes(b)))
                status::fail("marks the wrong beat as a start or an end, or the wrong bytes as real", 0);
        }
    }
};

// Why the last call's results cannot be trusted, or null. `subject` is the stream.
inline const char *call_fault(const char *&subject) {
    status &now = status::current();
    if (now.unread_streams) status::fail("still held data at the end of a call", "(one of them)");
    const char *const fault = now.fault;
    subject = now.subject;
    now = status();
    return fault;
}

NNET_END

#endif
