// Heap storage and fault reporting for the simulators. Nothing in this folder is synthesized.
#ifndef NNET_SIM_STATUS_H
#define NNET_SIM_STATUS_H

NNET_BEGIN

// This thread's call of the top function, and what went wrong in it.
struct status {
    const char *fault, *subject;
    int unread_streams;
    long frames;    // that a free-running design is given at once
    bool saturated; // whether a value left a type that hlsgen picked

    static status &current() {
        static __thread status instance;
        return instance;
    }
    static void fail(const char *fault, const char *subject) {
        if (!current().fault) current().fault = fault, current().subject = subject;
    }
    // Names the subject of a fault that has none yet.
    static void blame(const char *subject) {
        if (current().fault && !current().subject) current().subject = subject;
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

NNET_END

#endif
