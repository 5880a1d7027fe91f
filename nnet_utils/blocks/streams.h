// For kernels that take any number of streams.
#ifndef NNET_BLOCKS_STREAMS_H
#define NNET_BLOCKS_STREAMS_H

#include "../project.h"

NNET_BEGIN

template <int AT, class FIRST, class... REST> struct nth {
    typedef typename nth<AT - 1, REST...>::type type;
    static NNET_INLINE type &of(FIRST &, REST &...rest) { return nth<AT - 1, REST...>::of(rest...); }
};

template <class FIRST, class... REST> struct nth<0, FIRST, REST...> {
    typedef FIRST type;
    static NNET_INLINE type &of(FIRST &first, REST &...) { return first; }
};

// One of the COUNT streams from number FIRST on, chosen while the design runs.
template <int FIRST, int COUNT, int AT = 0> struct one_of {
    template <class BEAT, class... STREAMS> static NNET_INLINE bool poll(int chosen, BEAT &beat, STREAMS &...streams) {
        if (chosen == AT) return nth<FIRST + AT, STREAMS...>::of(streams...).read_nb(beat);
        return one_of<FIRST, COUNT, AT + 1>::poll(chosen, beat, streams...);
    }

    template <class BEAT, class... STREAMS> static NNET_INLINE void write(int chosen, const BEAT &beat, STREAMS &...streams) {
        if (chosen == AT) nth<FIRST + AT, STREAMS...>::of(streams...).write(beat);
        one_of<FIRST, COUNT, AT + 1>::write(chosen, beat, streams...);
    }
};

template <int FIRST, int COUNT> struct one_of<FIRST, COUNT, COUNT> {
    template <class... ANY> static NNET_INLINE bool poll(int, ANY &...) { return false; }
    template <class... ANY> static NNET_INLINE void write(int, ANY &...) {}
};

NNET_END

#endif
