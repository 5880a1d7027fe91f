// A stream in which each run starts a beat, to runs of elements in external memory.
// A burst's command follows its last word into the FIFO, so the bus never waits for the stream.
// A block is done when all its writes are answered.
//
//   CFG::data_t      the type of an element
//   CFG::lanes       in a beat, and in a word
//   CFG::lane_bits   what one takes of a word
//   CFG::bursts      see blocks/bursts.h
#ifndef NNET_KERNELS_STORE_H
#define NNET_KERNELS_STORE_H

#include "../../blocks/bursts.h"
#include "../../blocks/lanes.h"

NNET_BEGIN

template <class CFG> struct store_state {
    typedef typename CFG::bursts bursts;
    burst_commands<bursts> asker;
    burst_steps<bursts> steps;
    finished_bursts<bursts> finished;
    countdown<bursts::in_call> unfilled;
    allowance<bursts::in_flight, bursts::in_flight + 1> room;
    allowance<0, bursts::in_flight + 1> filled;
    registers<typename CFG::data_t, CFG::lanes> beat_before = cleared;
    bool burst_ended = false, answered = false; // in the clock before
};

template <class CFG, class DONE, class COMMANDS, class WORDS, class IN, class BASES, class ANSWERS>
NNET_KERNEL void store(DONE &done, COMMANDS &commands, WORDS &words, IN &in, BASES &bases, ANSWERS &answers) {
    typedef typename CFG::bursts bursts;
    const int lanes = CFG::lanes;
    typedef word_packing<bursts::word_bytes, typename CFG::data_t, lanes, CFG::lane_bits> packing;
    static_assert(bursts::is_aligned || run_shape<bursts>::units == lanes, "only whole elements can be shifted");
    NNET_STATE(store_state<CFG>, self)

    NNET_EACH_CLOCK(self.finished.is_busy()) {
        NNET_PIPELINE
        const bool asked = self.asker.tick(commands, bases, self.filled.any());
        self.filled.change(self.burst_ended, asked);
        self.burst_ended = false;

        typename packing::lanes_t beat(cleared);
        if (self.room.any() & self.unfilled.any() && (self.steps.is_extra() || in.read_nb(beat))) {
            typename packing::lanes_t placed = beat;
            if (!bursts::is_aligned) {
                registers<typename CFG::data_t, 2 * lanes - 1> both;
                copy_lanes(both, 0, self.beat_before, 1, lanes - 1);
                copy_lanes(both, lanes - 1, beat, 0, lanes);
                funnel<lanes, 1>::shift(placed, both, lanes - 1 - self.steps.offset());
                self.beat_before = beat;
            }
            if (self.steps.has_word()) words.write(packing::word_of(placed));
            self.burst_ended = self.steps.advance();
            if (self.burst_ended) self.unfilled.spend();
        }

        self.room.change(self.answered, self.burst_ended);
        if (self.answered) self.finished.count(done);
        token answer;
        self.answered = answers.read_nb(answer);
    }
}

NNET_END

#endif
