// A port of the clocked simulation, with the beats that go through it.
#ifndef NNET_SIM_BENCH_PORT_H
#define NNET_SIM_BENCH_PORT_H

#include <stdio.h>

#include "host.h"

NNET_BEGIN
namespace clocked {

// Stands in for a stream, over beats that lie in memory.
template <class BEAT> struct beat_cursor {
    BEAT *next;

    void write(const BEAT &beat) { *next++ = beat; }
    BEAT read() { return *next++; }
};

struct port {
    fifo *stream;
    bool is_input;
    long frame_beats, code_bytes; // of a beat
    void (*convert)(void *codes, long beats, char *stored, bool is_input);
    char *stored;
    long stored_beats;
    long first_frame_end, halfway, last_frame_end; // clocks
    int file;

    // With a file of codes, an input sends those, and an output keeps its beats. Without, an input sends zeros.
    void open(const char *path, long frames) {
        stored_beats = path ? frames * frame_beats : is_input ? frame_beats : 0;
        stored = (char *)__builtin_calloc(stored_beats + 1, stream->beat_bytes);
        if (!is_input) return;
        void *const codes = __builtin_calloc(stored_beats, code_bytes);
        FILE *const file = path ? fopen(path, "rb") : 0;
        if (path && (!file || long(fread(codes, code_bytes, stored_beats, file)) != stored_beats)) __builtin_abort();
        convert(codes, stored_beats, stored, true);
        __builtin_free(codes);
    }

    void save(const char *path) const {
        block<char> codes(stored_beats * code_bytes);
        convert(codes.data, stored_beats, stored, false);
        FILE *const file = fopen(path, "wb");
        if (!file || long(fwrite(codes.data, code_bytes, stored_beats, file)) != stored_beats || fclose(file)) __builtin_abort();
    }

    void send() {
        const char *const beat = stored + stream->written % stored_beats * stream->beat_bytes;
        __builtin_memcpy(stream->append(), beat, stream->beat_bytes);
    }

    void receive() {
        const long number = stream->read++, bytes = stream->beat_bytes;
        if (number < stored_beats) __builtin_memcpy(stored + number * bytes, stream->beat(number), bytes);
    }

    void note_progress(long frames) {
        if (!first_frame_end && stream->read == frame_beats) first_frame_end = now.clock + 1;
        if (!halfway && stream->read == frames / 2 * frame_beats) halfway = now.clock + 1;
        if (!last_frame_end && stream->read == frames * frame_beats) last_frame_end = now.clock + 1;
    }
};

// A port in memory, or the weights.
struct array_in_memory {
    unsigned char *bytes;
    long size;
    bool is_input;
    int file;

    void move(const char *path) const {
        FILE *const other = fopen(path, is_input ? "rb" : "wb");
        if (!other || long(is_input ? fread(bytes, 1, size, other) : fwrite(bytes, 1, size, other)) != size || fclose(other)) __builtin_abort();
    }
};

// KIND is one of those in host.h.
template <class KIND, class BEAT> void convert(void *codes, long beats, char *stored, bool is_input) {
    beat_cursor<BEAT> cursor = {(BEAT *)stored};
    if (is_input) KIND::to_port(codes, beats, cursor);
    else KIND::from_port(codes, beats, cursor);
}

template <class KIND, class BEAT> port port_of(stream<BEAT> &end, bool is_input, long frame_beats, long code_bytes) {
    return {&end.state, is_input, frame_beats, code_bytes, convert<KIND, BEAT>, 0, 0, 0, 0, 0, 0};
}

} // namespace clocked

NNET_END

#endif
