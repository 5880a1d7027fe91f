// Keeps the writer and the reader of a RAM apart, so that they can go on independently, block after block.
// The writer polls its stream, so a missing frame never holds back the last one.
//
//   FLOW::blocks                      in one call
//   FLOW::input_beats, output_beats   in a block
//   FLOW::most_late                   the most by which an element's input beat comes after its output beat,
//                                     each counted in its block. The reader stays that far behind.
//   FLOW::most_early                  the most by which it comes before. The writer leaves that much room.
//   FLOW::capacity                    of the RAM, in input beats
//   FLOW::distance                    clocks after which one side sees the other's move: the dependence distance
#ifndef NNET_BLOCKS_FLOW_H
#define NNET_BLOCKS_FLOW_H

#include "counters.h"
#include "storage.h"

NNET_BEGIN

// What one side did in this clock.
struct progress {
    bool moved = false, ended_block = false;

    NNET_INLINE void count(loop_step step) { moved = true, ended_block = step.wrapped; }
};

// A flag as it was CLOCKS clocks ago.
template <int CLOCKS> class delayed_flag {
    int history = 0; // one bit a clock

  public:
    NNET_INLINE int seen() const { return history >> (CLOCKS - 1); }
    NNET_INLINE void push(bool flag) { history = narrow<1 << CLOCKS>(history << 1 | flag); }
};

// A count from -MOST to MOST. It is kept less one, so that a single bit says whether any is left.
template <int START, int MOST> class allowance {
    int less_one = START - 1;

  public:
    NNET_INLINE bool any() const { return less_one >= 0; }
    NNET_INLINE void change(int gained, int spent) { less_one = narrow_signed<MOST>(less_one + gained - spent); }
};

// What each side may do before the other has moved at all. The writer has the empty RAM, less the room that it must
// leave. The reader starts in debt, by the beats that it must stay behind.
template <class FLOW> struct writer_terms {
    static const int own_beats = FLOW::input_beats, other_beats = FLOW::output_beats;
    static const int first_beats = FLOW::capacity - FLOW::most_early, first_blocks = FLOW::capacity / own_beats;
};

template <class FLOW> struct reader_terms {
    static const int own_beats = FLOW::output_beats, other_beats = FLOW::input_beats;
    static const int first_beats = -FLOW::most_late, first_blocks = 0;
};

// One side's permission to move. It keeps two accounts, and either will do:
//   beats    Each move of the other side earns one, and each of its own spends one. This lets it follow within a block.
//   blocks   Each block that the other side ends earns one. This lets it finish a block though no further one comes.
template <class FLOW, class TERMS> class gate {
    // The other side's block has to earn a whole block of this side's. So its last move also pays the difference.
    static const int difference = TERMS::own_beats - TERMS::other_beats;
    // How far the sides can be apart. Where their blocks differ in length, the counts also drift within a block.
    static const int longer = larger(TERMS::own_beats, TERMS::other_beats);
    static const int drift = difference == 0 ? 0 : (writer_terms<FLOW>::first_blocks + 2) * longer;
    static const int most_beats = larger(FLOW::capacity, larger(FLOW::most_late, FLOW::most_early) + 1) + drift;

    allowance<TERMS::first_beats, most_beats> beats;
    allowance<TERMS::first_blocks, most_beats / TERMS::own_beats + 2> blocks;
    delayed_flag<FLOW::distance - 1> other_moved, other_ended; // the accounts themselves are the last clock of delay

  public:
    NNET_INLINE bool is_open() const { return beats.any() | blocks.any(); }

    NNET_INLINE void tick(progress own, progress other) {
        const int earned = difference != 0 && other_ended.seen() ? 1 + difference : other_moved.seen();
        beats.change(earned, own.moved);
        blocks.change(other_ended.seen(), own.ended_block);
        other_moved.push(other.moved);
        other_ended.push(other.ended_block);
    }
};

template <class FLOW> class flow_control {
    static const int whole_blocks = writer_terms<FLOW>::first_blocks;
    static const bool holds_call = !free_running && whole_blocks >= FLOW::blocks;
    static_assert(FLOW::distance >= 2 && FLOW::distance <= 30, "distance must be from 2 to 30 clocks");
    static_assert(whole_blocks > 0 || FLOW::capacity > FLOW::most_late + FLOW::most_early,
                  "capacity must be a whole block, or more than most_late + most_early, or both sides would wait");

    gate<FLOW, writer_terms<FLOW> > writing;
    gate<FLOW, reader_terms<FLOW> > reading;
    countdown<FLOW::blocks> unwritten, unread;

  public:
    NNET_INLINE bool is_busy() const { return unread.any(); }
    NNET_INLINE bool may_write() const { return (holds_call || writing.is_open()) & unwritten.any(); }
    NNET_INLINE bool may_read() const { return reading.is_open(); }

    // To be called once in every clock, after both sides.
    NNET_INLINE void tick(progress written, progress read) {
        writing.tick(written, read);
        reading.tick(read, written);
        if (written.ended_block) unwritten.spend();
        if (read.ended_block) unread.spend();
    }
};

// The state of a kernel that moves blocks through a RAM.
template <class FLOW, class WRITER, class READER> struct buffer_state {
    WRITER writer;
    READER reader;
    flow_control<FLOW> flow;
};

NNET_END

#endif
