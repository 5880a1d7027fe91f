// Cuts runs of neighbouring elements in memory into bursts. Places count units, of which a word has a power of two.
//
//   BURSTS::word_bytes, unit_bytes   a unit is an element of a plain array, or else a whole word
//   BURSTS::starts                   the walk over the runs' first units, from one base address
//   BURSTS::run                      the units of each
//   BURSTS::is_aligned               whether each starts a word
//   BURSTS::burst_words              after how many words a run is cut. Its last burst may have one more.
//   BURSTS::in_flight                the bursts for which the FIFO of words has room
//   BURSTS::in_block                 the bursts after which the kernel says that it is done
//   BURSTS::in_call                  those of one call
//   BURSTS::span                     a bound on all places
#ifndef NNET_BLOCKS_BURSTS_H
#define NNET_BLOCKS_BURSTS_H

#include "flow.h"
#include "memory_beats.h"
#include "walk.h"

NNET_BEGIN

template <class BURSTS> struct run_shape {
    static const int units = BURSTS::word_bytes / BURSTS::unit_bytes; // in a word
    static const int beats = ceil_div(BURSTS::run, units);
    static const int bursts = ceil_div(beats, BURSTS::burst_words);
    static_assert(ceil_pow2(units) == units, "a word must have a power of two of units");
    static_assert(ceil_pow2(BURSTS::burst_words) == BURSTS::burst_words, "burst_words must be a power of two");
    static_assert(BURSTS::in_block % bursts == 0 && BURSTS::in_call % BURSTS::in_block == 0, "a block must have whole runs, and a call whole blocks");
};

// Sends the commands. It takes a base address whenever the walk starts over.
template <class BURSTS> class burst_commands {
    typedef run_shape<BURSTS> shape;
    typedef typename BURSTS::starts starts;
    static const int span = ceil_pow2(BURSTS::span), burst_units = BURSTS::burst_words * shape::units;
    address_beat base = cleared;
    odometer<typename starts::loops> run;
    counter<shape::bursts> burst;
    countdown<BURSTS::in_call> unsent;
    int start = starts::start, jump = 0;
    bool has_base = false, has_start = true;

  public:
    // Tells whether it sent one. Moving on to the next run takes a clock of its own, which keeps the feedback short.
    template <class COMMANDS, class BASES> NNET_INLINE bool tick(COMMANDS &commands, BASES &bases, bool may_send) {
        const bool sends = may_send & has_base & has_start;
        if (!has_start) start = narrow<span>(start + jump);
        has_start = true;
        if (sends) {
            commands.write(next_command());
            unsent.spend();
            if (burst.advance()) end_run();
        } else if (!has_base & unsent.any()) {
            has_base = bases.read_nb(base);
        }
        return sends;
    }

  private:
    NNET_INLINE command next_command() const {
        const int cut = (start & -shape::units) + burst.value * burst_units;
        const int first = burst.value == 0 ? start : cut, end = burst.is_last() ? start + BURSTS::run : cut + burst_units;
        const int length = narrow<2 * burst_units + 1>(end - first);
        return command_for(address_in(base) + (unsigned long long)first * BURSTS::unit_bytes, length * BURSTS::unit_bytes);
    }

    NNET_INLINE void end_run() {
        const loop_step step = run.advance();
        jump = gain<starts, span>(step), has_start = false, has_base = !step.wrapped;
    }
};

// Follows the words. A run takes a step for each of its beats, and one more if runs may start within a word.
template <class BURSTS> class burst_steps {
    typedef run_shape<BURSTS> shape;
    typedef typename BURSTS::starts starts;
    static const int units = BURSTS::is_aligned ? 1 : shape::units;
    static const int spare_units = shape::beats * shape::units - BURSTS::run;
    odometer<typename starts::loops> run;
    counter<shape::beats + !BURSTS::is_aligned> step;
    counter<BURSTS::burst_words> word;
    counter<shape::bursts> burst;
    int first_unit = starts::start % units;
    bool first = true, needs_extra_word = starts::start % units > spare_units;

  public:
    // Where the run starts in its first word.
    NNET_INLINE int offset() const { return first_unit; }
    NNET_INLINE bool is_first() const { return first; }
    NNET_INLINE bool is_extra() const { return !BURSTS::is_aligned && step.is_last(); }
    NNET_INLINE bool has_word() const { return !is_extra() || needs_extra_word; }

    // Tells whether a burst has ended.
    NNET_INLINE bool advance() {
        const bool is_cut = shape::bursts > 1 && word.advance() & !burst.is_last();
        needs_extra_word = first_unit > spare_units;
        first = step.advance();
        if (is_cut | first) burst.advance();
        if (first) word = counter<BURSTS::burst_words>();
        if (first && units > 1) first_unit = add_mod<units>(first_unit, gain<starts, units>(run.advance()));
        return is_cut | first;
    }
};

// Says when a block is done, and knows when the call is.
template <class BURSTS> class finished_bursts {
    counter<BURSTS::in_block> burst;
    countdown<BURSTS::in_call / BURSTS::in_block> blocks;

  public:
    NNET_INLINE bool is_busy() const { return blocks.any(); }

    template <class DONE> NNET_INLINE void count(DONE &done) {
        if (!burst.advance()) return;
        done.write(any_token());
        blocks.spend();
    }
};

NNET_END

#endif
