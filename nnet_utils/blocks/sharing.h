// Where several kernels share the memory: whose turn it is, and for how many beats.
#ifndef NNET_BLOCKS_SHARING_H
#define NNET_BLOCKS_SHARING_H

#include "counters.h"
#include "memory_beats.h"

NNET_BEGIN

typedef registers<uinteger<16>, 2> turn_beat;

NNET_INLINE turn_beat turn_of(int client, int beats) {
    turn_beat turn;
    turn[0] = make<uinteger<16> >(client), turn[1] = make<uinteger<16> >(beats);
    return turn;
}

//   CFG::clients   how many there are
//   CFG::turns     in one call
template <class CFG> class current_turn {
    enum { MOST_BEATS = 512 };
    countdown<CFG::turns> turns;
    int owner = 0, beats = 0;
    bool open = false;

  public:
    NNET_INLINE bool is_busy() const { return turns.any(); }
    NNET_INLINE bool is_open() const { return open; }
    NNET_INLINE int client() const { return owner; }

    template <class TURNS> NNET_INLINE void await(TURNS &next) {
        turn_beat turn(cleared);
        open = next.read_nb(turn);
        owner = narrow<CFG::clients>(code(turn[0])), beats = narrow<MOST_BEATS>(code(turn[1]));
    }

    // Tells whether that beat was the turn's last.
    NNET_INLINE bool count_beat() {
        open = beats != 1;
        beats = narrow<MOST_BEATS>(beats - 1);
        if (!open) turns.spend();
        return !open;
    }
};

// One of a kernel's streams, of which it takes any number.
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
