// Takes the words to be written from the store whose turn it is, and notes who is to get the answer:
// collect(words, turns of the answers, turns, the clients' words...).
//
//   CFG::data_t, lanes    of a beat
//   CFG::clients, turns   see blocks/sharing.h
#ifndef NNET_KERNELS_COLLECT_H
#define NNET_KERNELS_COLLECT_H

#include "../../blocks/sharing.h"

NNET_BEGIN

template <class CFG, class WORDS, class ANSWER_TURNS, class TURNS, class... CLIENTS>
NNET_KERNEL void collect(WORDS &words, ANSWER_TURNS &answer_turns, TURNS &turns, CLIENTS &...clients) {
    static_assert(sizeof...(CLIENTS) == CFG::clients, "each client needs a stream");
    NNET_STATE(current_turn<CFG>, turn)

    NNET_EACH_CLOCK(turn.is_busy()) {
        NNET_PIPELINE
        registers<typename CFG::data_t, CFG::lanes> word(cleared);
        if (!turn.is_open()) {
            turn.await(turns);
        } else if (one_of<0, CFG::clients>::poll(turn.client(), word, clients...)) {
            words.write(word);
            if (turn.count_beat()) answer_turns.write(turn_of(turn.client(), 1));
        }
    }
}

NNET_END

#endif
