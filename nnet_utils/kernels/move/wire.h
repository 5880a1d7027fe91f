// Any movement within a beat, and every movement in io_parallel: nothing but wiring.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::data_t            the type of an element
//   CFG::input_lanes       of each source
//   CFG::collected         the lanes of all of them side by side, and one more for the fill
//   CFG::source            which of those each output lane takes. A transpose has the members of
//                          blocks/permutation.h in its place.
//   CFG::fill              the fill's code
#ifndef NNET_KERNELS_WIRE_H
#define NNET_KERNELS_WIRE_H

#include "../../blocks/outlet.h"
#include "../../blocks/permutation.h"

NNET_BEGIN

template <class CFG> struct permuted_source : permuted<CFG> {};
template <class CFG> struct listed_source : CFG::source {};

template <class CFG, class ALL, class X> NNET_INLINE void collect(ALL &all, int &source, int &first, const X &x) {
    const int count = CFG::input_lanes::at(source++);
    copy_lanes(all, first, x, 0, count);
    first += count;
}

// `all` is room for the sources side by side.
template <class CFG, class Y, class ALL, class... X> NNET_INLINE void connect(Y &y, ALL &all, const X &...x) {
    typedef typename if_transposes<CFG, permuted_source<CFG>, listed_source<CFG> >::type source_of;
    static_assert(CFG::input_lanes::count == sizeof...(X), "input_lanes needs an entry for each source");
    int source = 0, first = 0;
    const int each[] = {(collect<CFG>(all, source, first, x), 0)...};
    (void)each;
    all[CFG::collected - 1] = make<typename CFG::data_t>(CFG::fill + 0);
    NNET_UNROLL(i, CFG::epilogue::lanes) y[i] = all[source_of::at(i)];
}

template <class CFG, class OUT, class... IN> NNET_KERNEL void wire(OUT &out, IN &...in) {
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (result.ready()) {
            if (!all_arrived(in...)) continue;
            registers<typename CFG::data_t, CFG::collected> all;
            registers<typename CFG::data_t, CFG::epilogue::lanes> beat;
            connect<CFG>(beat, all, in.read()...);
            result.put(out, beat);
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class... IN> NNET_INLINE void wire_parallel(OUT *out, const IN *...in) {
    NNET_WIRES(typename CFG::data_t, all, CFG::collected)
    NNET_WIRES(typename CFG::data_t, picked, CFG::epilogue::lanes)
    connect<CFG>(picked, all, in...);
    CFG::epilogue::apply(out, 0, picked);
}

// Where ports are pipes, a whole call's tensor is one beat.
template <class PIPE, class BEAT, class T> NNET_KERNEL void receive(T *wires) {
    const registers<T, BEAT::size> beat = PIPE().read();
    copy_lanes(wires, 0, beat, 0, BEAT::size);
}

template <class PIPE, class BEAT, class T> NNET_KERNEL void transmit(const T *wires) {
    registers<T, BEAT::size> beat;
    copy_lanes(beat, 0, wires, 0, BEAT::size);
    PIPE().write(beat);
}

NNET_END

#endif
