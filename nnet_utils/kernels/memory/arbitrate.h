// Lets several fetches, or several stores, share the memory. It looks at each one's commands in turn, and notes
// whose it passed on: arbitrate(commands, turns, the clients' commands...).
//
//   CFG::clients   how many there are
//   CFG::turns     their commands in one call
//   CFG::word_bytes
#ifndef NNET_KERNELS_ARBITRATE_H
#define NNET_KERNELS_ARBITRATE_H

#include "../../blocks/sharing.h"

NNET_BEGIN

template <class CFG, class COMMANDS, class TURNS, class... CLIENTS>
NNET_KERNEL void arbitrate(COMMANDS &commands, TURNS &turns, CLIENTS &...clients) {
    static_assert(sizeof...(CLIENTS) == CFG::clients, "each client needs a stream");
    NNET_STATE(counter<CFG::clients>, client)
    NNET_STATE(countdown<CFG::turns>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        command asked(cleared);
        if (one_of<0, CFG::clients>::poll(client.value, asked, clients...)) {
            commands.write(asked);
            turns.write(turn_of(client.value, words_in<CFG::word_bytes>(asked)));
            left.spend();
        }
        client.advance();
    }
}

NNET_END

#endif
