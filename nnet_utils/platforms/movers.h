// The processes at which the design's streams meet its registers and its memory:
//   offer<CFG>(out, address)                                gives an address once for each call
//   read_memory<CFG>(words, commands, memory)
//   write_memory<CFG>(answers, commands, words, memory, bytes)
//   end_call<CFG>(done)                                     ends a call when a `memory` port is done
// In the open tools' Verilog, modules of hlsgen's own stand in their place.
//
//   CFG::count        the beats or commands of one call
//   CFG::word_bytes
#ifndef NNET_PLATFORMS_MOVERS_H
#define NNET_PLATFORMS_MOVERS_H

#include "../blocks/counters.h"
#include "../blocks/memory_beats.h"

#if defined(NNET_CLOCKED)
#include "../sim/clocked_memory.h"
#else
#include "pointers.h"
#endif

NNET_BEGIN

#ifdef NNET_NETLIST
template <class CFG, class... ANY> NNET_INLINE void offer(ANY &&...) {}
template <class CFG, class... ANY> NNET_INLINE void end_call(ANY &&...) {}
#else
template <class CFG, class OUT> NNET_KERNEL void offer(OUT &out, unsigned long long address) {
    NNET_STATE(countdown<CFG::count>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (!NNET_HAS_ROOM(out)) continue;
        out.write(with_address<address_beat>(address));
        left.spend();
    }
}

template <class CFG, class DONE> NNET_KERNEL void end_call(DONE &done) {
    NNET_STATE(countdown<CFG::count>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (!arrived(done)) continue;
        done.read();
        left.spend();
    }
}
#endif

NNET_END

#endif
