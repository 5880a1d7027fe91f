// Gives what comes from memory to the client whose turn it is: deal(the clients' streams..., turns, in).
//
//   CFG::data_t, lanes    of a beat
//   CFG::clients, turns   see blocks/sharing.h
#ifndef NNET_KERNELS_DEAL_H
#define NNET_KERNELS_DEAL_H

#include "../../blocks/sharing.h"

NNET_BEGIN

template <class CFG, class... STREAMS> NNET_KERNEL void deal(STREAMS &...streams) {
    static_assert(sizeof...(STREAMS) == CFG::clients + 2, "each client needs a stream");
    NNET_STATE(current_turn<CFG>, turn)

    NNET_EACH_CLOCK(turn.is_busy()) {
        NNET_PIPELINE
        registers<typename CFG::data_t, CFG::lanes> beat;
        if (!turn.is_open()) {
            turn.await(nth<CFG::clients, STREAMS...>::of(streams...));
        } else if (nth<CFG::clients + 1, STREAMS...>::of(streams...).read_nb(beat)) {
            one_of<0, CFG::clients>::write(turn.client(), beat, streams...);
            turn.count_beat();
        }
    }
}

NNET_END

#endif
