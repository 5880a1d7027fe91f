// Streams of the clocked simulation, in which one call of the top function is one clock of every kernel, and FIFOs
// have their real depths.
#ifndef NNET_SIM_CLOCKED_H
#define NNET_SIM_CLOCKED_H

NNET_BEGIN

const bool is_endless = free_running;
NNET_INLINE int frames_in_run() { return 1; }

namespace clocked {

const int HOST = -1;

// What one clock does to a FIFO is seen in the next.
// A write to a full FIFO stays in the kernel's output register, and stalls the kernel until there is room.
struct fifo {
    const char *name;
    long depth, beat_bytes, written, read, written_at, read_at, most_held;
    int writer, reader;
    char *ring;
    long places; // of the ring, a power of two

    char *beat(long number) const { return ring + (number & (places - 1)) * beat_bytes; }

    // Where the next beat goes.
    char *append() {
        if (written - read == places) grow();
        return beat(written++);
    }

    // Each beat then lies at one of two places, so it is put at both.
    NNET_KERNEL void grow() {
        const long bytes = places * beat_bytes;
        if (!(ring = (char *)__builtin_realloc(ring, 2 * bytes))) __builtin_abort();
        __builtin_memcpy(ring + bytes, ring, bytes);
        places *= 2;
    }
};

struct kernel {
    long iterations;
    fifo *overfull, *awaited; // why it could not go on in this clock
    bool finished, polls, moved;
};

struct machine {
    long clock;
    int current, kernels_seen, fifo_count;
    kernel kernels[kernel_count];
    fifo fifos[stream_count];
    bool violated;
};
static machine now;

NNET_KERNEL inline void violate(const char *rule, const char *subject) {
    const long iteration = now.current == HOST ? now.clock : now.kernels[now.current].iterations - 1;
    __builtin_printf("violation %d %ld %s %s\n", now.current, iteration, subject, rule);
    now.violated = true;
}

NNET_INLINE long readable(const fifo &f) { return f.written - (f.written_at == now.clock) - f.read; }
NNET_INLINE bool is_overfull(const fifo &f) { return f.written - f.read + (f.read_at == now.clock) > f.depth; }

NNET_KERNEL inline fifo &declare(const char *name, long depth, long beat_bytes) {
    if (now.fifo_count == stream_count) __builtin_abort();
    const fifo fresh = {name, depth, beat_bytes, 0, 0, -1, -1, 0, HOST, HOST, (char *)__builtin_calloc(1, beat_bytes), 1};
    return now.fifos[now.fifo_count++] = fresh;
}

// Whether the next kernel of the top function runs in this clock.
NNET_KERNEL inline bool begin_clock(bool unfinished) {
    if (++now.current == kernel_count) __builtin_abort();
    if (now.current == now.kernels_seen) now.kernels_seen++;
    kernel &self = now.kernels[now.current];
    if (self.overfull && !is_overfull(*self.overfull)) {
        self.overfull = 0;
        for (int f = 0; f < now.fifo_count; f++)
            if (now.fifos[f].writer == now.current && is_overfull(now.fifos[f])) self.overfull = &now.fifos[f];
    }
    self.awaited = 0, self.moved = false, self.finished = !unfinished && !self.overfull;
    const bool runs = unfinished && !self.overfull;
    self.iterations += runs;
    return runs;
}

NNET_KERNEL inline bool has_beat(fifo &f, bool polling) {
    kernel &self = now.kernels[f.reader = now.current];
    self.polls |= polling;
    if (readable(f) > 0) return true;
    if (!polling && !self.awaited) self.iterations--; // a blocking read stalls the loop, which is no iteration
    self.awaited = &f;
    return false;
}

NNET_KERNEL inline const void *take(fifo &f) {
    if (f.read_at == now.clock) violate("two accesses to a stream in one iteration", f.name);
    else if (readable(f) <= 0) violate("read of an empty stream", f.name);
    f.reader = now.current, f.read_at = now.clock;
    now.kernels[now.current].moved = true;
    return f.beat(f.read++);
}

NNET_KERNEL inline void *give(fifo &f) {
    if (f.written_at == now.clock) violate("two accesses to a stream in one iteration", f.name);
    if (f.written && f.writer != now.current) violate("two kernels on one end of a stream", f.name);
    void *const place = f.append();
    f.writer = now.current, f.written_at = now.clock;
    now.kernels[now.current].moved = true;
    if (is_overfull(f)) now.kernels[now.current].overfull = &f;
    if (f.written - f.read > f.most_held) f.most_held = f.written - f.read;
    return place;
}

} // namespace clocked

template <class T> struct stream {
    clocked::fifo &state;

    explicit stream(const char *name, int depth = 0) : state(clocked::declare(name, depth, sizeof(T))) {}

    NNET_INLINE void write(const T &beat) { *static_cast<T *>(clocked::give(state)) = beat; }
    NNET_INLINE T read() { return *static_cast<const T *>(clocked::take(state)); }
    NNET_INLINE bool has_beat() { return clocked::has_beat(state, false); }
    NNET_INLINE bool read_nb(T &beat) { return clocked::has_beat(state, true) && (beat = read(), true); }
};

NNET_END

#endif
