// Streams of the simulator behind `predict`. Kernels run one after another, so a stream holds all that one call
// sends through it.
#ifndef NNET_SIM_UNTIMED_H
#define NNET_SIM_UNTIMED_H

#if NNET_HAS_LOOPS
#include "turns.h"
#undef NNET_CAN_TAKE
#define NNET_CAN_TAKE(in, beats) nnet::turns::unless_waiting(in.bytes_held() >= long((beats) * sizeof(in.read())))
#endif

NNET_BEGIN

// A free-running design stops after the frames that the host has written.
const bool is_endless = false;
NNET_INLINE long frames_in_run() { return free_running ? status::current().frames : 1; }

// The storage of one stream. A drained stream gives it back, so that a thread needs few and touches little memory.
struct buffer {
    buffer *next_spare;
    long size;

    char *bytes() { return (char *)(this + 1); }
    static buffer *&spares() {
        static __thread buffer *first;
        return first;
    }
};

// Frees them, at the end of its scope.
struct spare_buffers {
    ~spare_buffers() {
        while (buffer *const spare = buffer::spares()) buffer::spares() = spare->next_spare, __builtin_free(spare);
    }
};

// The part that does not depend on the beat's type is compiled once.
class byte_queue {
  public:
    byte_queue(const char *name, int filler) : name(name), filler(filler), storage(0), head(0), tail(0), end(0) {}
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

    NNET_INLINE long bytes_held() const { return tail - head; }

  private:
    NNET_KERNEL char *grow(long bytes) {
        const long unread = tail - head;
        const char *const borrowed = storage ? 0 : head;
        const long needed = unread + bytes;
        if (storage) __builtin_memmove(storage->bytes(), head, unread);
        if (!head) status::current().unread_streams++;
        if (!storage && (storage = buffer::spares())) buffer::spares() = storage->next_spare;
        if (!storage || storage->size < needed) {
            if (!(storage = (buffer *)__builtin_realloc(storage, sizeof(buffer) + 2 * needed))) __builtin_abort();
            storage->size = 2 * needed;
        }
        if (borrowed) __builtin_memcpy(storage->bytes(), borrowed, unread);
        head = storage->bytes(), end = storage->bytes() + storage->size;
        return tail = head + unread;
    }
    NNET_KERNEL const void *pop_last(long bytes) {
        if (tail - head < bytes) {
            status::fail("was read while empty", name);
            __builtin_memset(grow(bytes), filler, bytes);
        }
        const void *const place = head;
        status::current().unread_streams--;
        if (storage) storage->next_spare = buffer::spares(), buffer::spares() = storage;
        storage = 0, head = tail = end = 0;
        return place;
    }

    const char *name;
    int filler; // each byte of a read from an empty stream
    buffer *storage;
    char *head, *tail, *end;
};

// A beat that is missing has all its marks, so that no framer waits for them for ever.
template <class BEAT> constexpr int filler_of(decltype(&BEAT::last)) { return 0xff; }
template <class BEAT> constexpr int filler_of(...) { return 0; }

template <class T> struct stream : byte_queue {
    explicit stream(const char *name, int = 0) : byte_queue(name, filler_of<T>(0)) {}

    NNET_INLINE void write(const T &beat) { *static_cast<T *>(push(sizeof(T))) = beat; }
    NNET_INLINE T read() { return *static_cast<const T *>(pop(sizeof(T))); }
#if NNET_HAS_LOOPS
    NNET_INLINE bool has_beat() const { return turns::unless_waiting(bytes_held()); }
    NNET_INLINE bool read_nb(T &beat) { return bytes_held() && (beat = read(), true); }
#else // All that a kernel will read is there when it starts.
    NNET_INLINE bool has_beat() const { return true; }
    NNET_INLINE bool read_nb(T &beat) { return beat = *static_cast<const T *>(pop(sizeof(T))), true; }
#endif
};

NNET_END

#endif
