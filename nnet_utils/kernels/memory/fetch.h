// Runs of elements from external memory, as a stream in which each run starts a beat.
// It asks for a burst only when the FIFO of words has room for it, so a slow reader never holds up the bus.
//
//   CFG::data_t      the type of an element
//   CFG::lane_bits   what one takes of a word
//   CFG::bursts      see blocks/bursts.h
//   CFG::epilogue    see blocks/outlet.h
#ifndef NNET_KERNELS_FETCH_H
#define NNET_KERNELS_FETCH_H

#include "../../blocks/bursts.h"
#include "../../blocks/outlet.h"

NNET_BEGIN

template <class CFG> struct fetch_state {
    typedef typename CFG::bursts bursts;
    burst_commands<bursts> asker;
    burst_steps<bursts> steps;
    finished_bursts<bursts> finished;
    allowance<bursts::in_flight, bursts::in_flight + 1> room;
    registers<typename CFG::data_t, CFG::epilogue::lanes> word_before = cleared;
    bool burst_ended = false; // in the clock before
};

template <class CFG, class OUT, class COMMANDS, class DONE, class BASES, class WORDS>
NNET_KERNEL void fetch(OUT &out, COMMANDS &commands, DONE &done, BASES &bases, WORDS &words) {
    typedef typename CFG::bursts bursts;
    const int lanes = CFG::epilogue::lanes;
    typedef word_packing<bursts::word_bytes, typename CFG::data_t, lanes, CFG::lane_bits> packing;
    static_assert(bursts::is_aligned || run_shape<bursts>::units == lanes, "only whole elements can be shifted");
    NNET_STATE(fetch_state<CFG>, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_EACH_CLOCK(self.finished.is_busy()) {
        NNET_PIPELINE
        const bool asked = self.asker.tick(commands, bases, self.room.any());
        self.room.change(self.burst_ended, asked);
        if (self.burst_ended) self.finished.count(done);
        self.burst_ended = false;

        typename packing::word_t word(cleared);
        if (!self.steps.has_word() || words.read_nb(word)) {
            const typename packing::lanes_t given = packing::lanes_in(word);
            typename packing::lanes_t beat = given;
            if (!bursts::is_aligned) {
                registers<typename CFG::data_t, 2 * lanes> both;
                copy_lanes(both, 0, self.word_before, 0, lanes);
                copy_lanes(both, lanes, given, 0, lanes);
                funnel<lanes, 1>::shift(beat, both, self.steps.offset());
                self.word_before = given;
            }
            if (bursts::is_aligned || !self.steps.is_first()) result.put(out, beat);
            result.send(out);
            self.burst_ended = self.steps.advance();
        }
    }
}

NNET_END

#endif
