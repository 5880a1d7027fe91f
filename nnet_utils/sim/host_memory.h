// The external memory of a C simulation, and the ports that lie in it.
#ifndef NNET_SIM_HOST_MEMORY_H
#define NNET_SIM_HOST_MEMORY_H

#include <stdlib.h>

#include "host.h"

NNET_BEGIN

// All of it, from address 0. Each thread has its own.
template <long long BYTES> struct host_memory {
    unsigned char *const bytes;

    host_memory() : bytes(NNET_ALLOCATE_SHARED(BYTES)) {
        if (!bytes) __builtin_abort();
        __builtin_memset(bytes, 0xa5, BYTES);
    }
    ~host_memory() { NNET_FREE_SHARED(bytes); }

    static unsigned char *start() {
        static thread_local host_memory instance;
        return instance.bytes;
    }
};

// A plain array of codes. Its beats are its elements.
template <class CODE> struct memory_port {
    static void to_port(const void *codes, long count, unsigned char *array) { __builtin_memcpy(array, codes, count * sizeof(CODE)); }
    static void expect(void *, long, unsigned char *) {}
    static void from_port(void *codes, long count, unsigned char *array) { __builtin_memcpy(codes, array, count * sizeof(CODE)); }
};

NNET_END

#endif
