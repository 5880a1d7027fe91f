// The registers through which the host sets parameters.
//
//   NNET_REGISTER_FILE(T, name)                      declares them, as a struct T that `name.get()` gives
//   write_registers(name, words, bytes, offset)      is how the host writes to that
//
// On oneAPI they are part of the design. AMD's top function has an argument for each, and there they are the testbench's.
#ifndef NNET_PLATFORMS_REGISTER_FILE_H
#define NNET_PLATFORMS_REGISTER_FILE_H

#include "../project.h"

NNET_BEGIN

template <int COUNT> struct register_words { unsigned data[COUNT]; };

#ifndef NNET_REGISTER_FILE
#define NNET_REGISTER_FILE(T, name) const nnet::register_file<T> name = {};

template <class T> struct register_file {
    static NNET_INLINE T &get() {
        static __thread T instance;
        return instance;
    }
};

template <class T> void write_registers(const register_file<T> &file, const void *words, long bytes, long offset) {
    __builtin_memcpy((char *)&file.get() + offset, words, bytes);
}
#endif

#ifdef NNET_NETLIST
// In io_parallel: reads what hlsgen's own module offers under that name, once for all of a call's frames.
template <int COUNT, int FRAMES, class T> NNET_INLINE void from_registers(T *wires, const char *name) {
    stream<array<T, COUNT> > offered;
    hw_stream(&offered, name, 0);
    const array<T, COUNT> values = offered.read();
    NNET_UNROLL(i, FRAMES * COUNT) wires[i] = values[i % COUNT];
}
#endif

NNET_END

#endif
