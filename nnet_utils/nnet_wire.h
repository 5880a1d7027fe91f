// Any movement within a beat, and every movement in io_parallel: nothing but wiring.
//
//   CFG::trips, epilogue   as in nnet_elementwise.h
//   CFG::data_t            the type of an element
//   CFG::size(source)      the lanes of each source
//   CFG::collected         the lanes of all of them side by side, and one more for the fill
//   CFG::source(lane)      which of those each output lane takes
//   CFG::fill              the fill's code
#ifndef NNET_WIRE_H
#define NNET_WIRE_H

#include "nnet_outlet.h"

namespace nnet {

template <class CFG, class ALL, class X> NNET_INLINE void collect(ALL &all, int &source, int &first, const X &x) {
    NNET_FLATTEN
    const int count = CFG::size(source++);
    NNET_COPY(all, first, x, 0, count)
    first += count;
}

// `all` is room for the sources side by side.
template <class CFG, class Y, class ALL, class... X> NNET_INLINE void connect(Y &y, ALL &all, const X &...x) {
    NNET_FLATTEN
    int source = 0, first = 0;
    const int each[] = {(collect<CFG>(all, source, first, x), 0)...};
    (void)each;
    all[CFG::collected - 1] = make<typename CFG::data_t>(CFG::fill + 0);
    NNET_LANES(i, CFG::epilogue::lanes) y[i] = all[CFG::source(i)];
}

template <class CFG, class OUT, class... IN> NNET_KERNEL void wire(OUT &out, IN &...in) {
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_CLOCK
        if (result.ready()) {
            if (!all_arrived(in...)) continue;
            array<typename CFG::data_t, CFG::collected> all;
            array<typename CFG::data_t, CFG::epilogue::lanes> beat;
            NNET_REGISTERS(all.data)
            NNET_REGISTERS(beat.data)
            connect<CFG>(beat, all, in.read()...);
            result.put(out, beat);
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class... IN> NNET_INLINE void wire_parallel(OUT *out, const IN *...in) {
    NNET_FLATTEN
    NNET_WIRES(typename CFG::data_t, all, CFG::collected)
    NNET_WIRES(typename CFG::data_t, picked, CFG::epilogue::lanes)
    connect<CFG>(picked, all, in...);
    CFG::epilogue::apply(out, 0, picked);
}

// Where ports are pipes, a whole call's tensor is one beat.
template <class PIPE, class BEAT, class T> NNET_KERNEL void receive(T *wires) {
    const BEAT beat = PIPE().read();
    NNET_REGISTERS(beat.data)
    NNET_COPY(wires, 0, beat.data, 0, int(BEAT::size))
}

template <class PIPE, class BEAT, class T> NNET_KERNEL void transmit(const T *wires) {
    BEAT beat;
    NNET_REGISTERS(beat.data)
    NNET_COPY(beat.data, 0, wires, 0, int(BEAT::size))
    PIPE().write(beat);
}

} // namespace nnet

#endif
