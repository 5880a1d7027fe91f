// Streams of the portable simulator. Never synthesized.
// Kernels run one after another, so a stream holds all that one call sends through it.
#ifndef NNET_SIM_STREAM_H
#define NNET_SIM_STREAM_H

#include "sim_ram.h"

#define NNET_LASTING
#define NNET_EACH_CLOCK(condition) while (condition)
// A free-running design stops after the frames that the host has written.
#define NNET_ENDLESS false
#define NNET_FRAMES_AT_ONCE (NNET_FREE_RUNNING ? nnet::status::current().frames : 1)

namespace nnet {

// The part that does not depend on the beat's type is compiled once.
class byte_queue {
  public:
    explicit byte_queue(const char *name) : name(name), storage(0), head(0), tail(0), end(0) {}
    byte_queue(const byte_queue &) = delete;

    // Keeps its bytes in the host's memory for as long as they fit. The first `filled` are there already.
    NNET_INLINE void borrow(const void *memory, long bytes, long filled) {
        status::current().unread_streams++;
        head = (char *)memory, tail = head + filled, end = head + bytes;
    }
    // Where the next bytes are to be written.
    NNET_INLINE void *push(long bytes) {
        char *const place = __builtin_expect(end - tail < bytes, 0) ? grow(bytes) : tail;
        tail = place + bytes;
        return place;
    }
    // Where the next bytes can be read, until any stream is used again.
    NNET_INLINE const void *pop(long bytes) {
        if (__builtin_expect(tail - head <= bytes, 0)) return pop_last(bytes);
        head += bytes;
        return head - bytes;
    }

  private:
    NNET_KERNEL char *grow(long bytes) {
        const long unread = tail - head;
        const char *const borrowed = storage ? 0 : head;
        const long done = storage ? head - storage->bytes() : 0, needed = done + unread + bytes;
        if (!head) status::current().unread_streams++;
        if (!storage && (storage = buffer::spares())) buffer::spares() = storage->next_spare;
        if (!storage || storage->size < needed) {
            if (!(storage = (buffer *)__builtin_realloc(storage, sizeof(buffer) + 2 * needed))) __builtin_abort();
            storage->size = 2 * needed;
        }
        if (borrowed) __builtin_memcpy(storage->bytes(), borrowed, unread);
        head = storage->bytes() + done, end = storage->bytes() + storage->size;
        return tail = head + unread;
    }
    NNET_KERNEL const void *pop_last(long bytes) {
        if (tail - head < bytes) {
            status::fail("was read while empty", name);
            __builtin_memset(grow(bytes), 0, bytes);
        }
        const void *const place = head;
        status::current().unread_streams--;
        if (storage) storage->next_spare = buffer::spares(), buffer::spares() = storage;
        storage = 0, head = tail = end = 0;
        return place;
    }

    const char *name;
    buffer *storage;
    char *head, *tail, *end;
};

template <class T> NNET_INLINE void assign(T &to, const T &from) { to = from; }
#ifdef NNET_UNTIMED
template <class T, unsigned N> NNET_INLINE void assign(array<T, N> &to, const array<T, N> &from) {
    NNET_COPY(to.data, 0, from.data, 0, int(N))
}
#endif

// One beat after another, where they lie in a stream's memory. It holds until any stream is written or read again.
template <class T, unsigned N> struct in_place { T *data; };

template <class T> struct stream : byte_queue {
    explicit stream(const char *name, int = 0) : byte_queue(name) {}

    NNET_INLINE void write(const T &beat) { assign(*static_cast<T *>(push(sizeof(T))), beat); }
    NNET_INLINE T read() { return *static_cast<const T *>(pop(sizeof(T))); }
    // All that a kernel will read is there when it starts.
    NNET_INLINE bool has_beat() const { return true; }
    NNET_INLINE bool read_nb(T &beat) { return assign(beat, *static_cast<const T *>(pop(sizeof(T)))), true; }
    template <class LANE, unsigned N> NNET_INLINE bool read_nb(in_place<LANE, N> &beat) { return beat.data += N, true; }
};

// Takes several beats at once. Each `read_nb` then moves on to the next, so this starts one before the first.
template <class T, int N> NNET_INLINE in_place<T, N> incoming(stream<array<T, N> > &in, long beats) {
    return {beats ? (T *)in.pop(beats * N * sizeof(T)) - N : 0};
}

} // namespace nnet

#endif
