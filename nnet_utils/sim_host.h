// Moves a call's integer codes to and from the ports of the top function. Never synthesized.
#ifndef NNET_SIM_HOST_H
#define NNET_SIM_HOST_H

#include "sim_memory.h"

namespace nnet {

template <class CODE, class T> NNET_INLINE void to_array(const void *codes, long count, T *values) {
    for (long i = 0; i < count; i++) values[i] = make<T>((long long)static_cast<const CODE *>(codes)[i]);
}

template <class CODE, class T> NNET_INLINE void from_array(void *codes, long count, const T *values) {
    for (long i = 0; i < count; i++) static_cast<CODE *>(codes)[i] = CODE(code(values[i]));
}

// A port whose beat is an array of lanes. Before a call each input gets `to_stream`, and each output `expect`.
template <class CODE, class BEAT, bool LIES_AS_CODES = sizeof(BEAT) == BEAT::size * sizeof(CODE)> struct lanes_port {
    template <class STREAM> static NNET_KERNEL void to_stream(const void *codes, long beats, STREAM &port) {
        for (long b = 0; b < beats; b++) {
            BEAT beat;
            to_array<CODE>(static_cast<const CODE *>(codes) + b * BEAT::size, BEAT::size, beat.data);
            port.write(beat);
        }
    }

    template <class STREAM> static void expect(void *, long, STREAM &) {}

    template <class STREAM> static NNET_KERNEL void from_stream(void *codes, long beats, STREAM &port) {
        for (long b = 0; b < beats; b++) {
            const BEAT beat = port.read();
            from_array<CODE>(static_cast<CODE *>(codes) + b * BEAT::size, BEAT::size, beat.data);
        }
    }
};

#ifdef NNET_UNTIMED
// Here the stream works in the host's own array.
template <class CODE, class BEAT> struct lanes_port<CODE, BEAT, true> {
    static void to_stream(const void *codes, long beats, stream<BEAT> &port) {
        port.borrow(codes, beats * sizeof(BEAT), beats * sizeof(BEAT));
    }
    static void expect(void *codes, long beats, stream<BEAT> &port) { port.borrow(codes, beats * sizeof(BEAT), 0); }
    static void from_stream(void *codes, long beats, stream<BEAT> &port) {
        const void *const given = port.pop(beats * sizeof(BEAT));
        if (given != codes) __builtin_memcpy(codes, given, beats * sizeof(BEAT));
    }
};
#endif

// Why the last call's results cannot be trusted, or null. `subject` is the stream.
inline const char *call_fault(const char *&subject) {
    status &now = status::current();
    if (now.unread_streams) status::fail("still held data at the end of a call", "(one of them)");
    const char *const fault = now.fault;
    subject = now.subject;
    now = status();
    return fault;
}

} // namespace nnet

#endif
