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

NNET_END

#endif
