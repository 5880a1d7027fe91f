// Heap storage and fault reporting for the portable simulator. Never synthesized.
#ifndef NNET_SIM_MEMORY_H
#define NNET_SIM_MEMORY_H

namespace nnet {

// This thread's call of the top function, and what went wrong in it.
struct status {
    const char *fault, *subject;
    int unread_streams;
    long frames; // that a free-running design is given at once

    static status &current() {
        static __thread status instance;
        return instance;
    }
    static void fail(const char *fault, const char *subject) {
        if (!current().fault) current().fault = fault, current().subject = subject;
    }
};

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

// An array that is too large to trust to the stack.
template <class T> struct block {
    T *const data;

    explicit block(unsigned long count) : data(static_cast<T *>(__builtin_malloc(count * sizeof(T)))) {
        if (!data) __builtin_abort();
    }
    ~block() { __builtin_free(data); }
    block(const block &) = delete;
};

} // namespace nnet

#endif
