// The blocks of a project's firmware/settings.h, which gives each frame its parameters from the top function's arguments.
// In the open tools' Verilog, a module of hlsgen's own does that in the same way.
//
// The host raises `hold`, writes a parameter's words and then its stamp, and lowers `hold`. A stamp of zero stands for the
// initial values, and any other changes with the words. A frame gets what was there when `hold` was last seen
// low. A copy into a RAM takes many clocks, so it starts over if the stamp changes meanwhile.
//
//   FEED::data_t, width       the type of an element, and its bits
//   FEED::count, words        of the elements, and of the words that carry them
//   FEED::initial::at(place)  for a parameter in registers
#ifndef NNET_BLOCKS_FEEDS_H
#define NNET_BLOCKS_FEEDS_H

#include "../platforms/register_file.h"
#include "commands.h"
#include "lanes.h"

NNET_BEGIN

// A parameter that reaches its kernel as one beat.
template <class FEED> class register_feed {
    typedef typename FEED::data_t data_t;
    typedef in_words<FEED::width> packing;

  public:
    registers<data_t, FEED::count> values = cleared;

    NNET_INLINE void take(const register_words<FEED::words> &given, unsigned stamp) {
        NNET_UNROLL(i, FEED::count) {
            const int first = FEED::width > 32 ? 2 * i : i / packing::elements, last = first + (FEED::width > 32);
            const unsigned long long two = (unsigned long long)given.data[last] << 32 | given.data[first];
            values[i] = stamp ? make<data_t>(FEED::width > 32 ? two : packing::element(given.data[first], i)) : make<data_t>(FEED::initial::at(i));
        }
    }

    // In io_parallel: once for each of a call's frames.
    template <int FRAMES> NNET_INLINE void give(data_t *wires) const {
        NNET_UNROLL(frame, FRAMES) copy_lanes(wires, frame * FEED::count, values, 0, FEED::count);
    }
};

// A parameter that its kernel keeps in a RAM.
template <class FEED> class ram_feed {
    unsigned stamp = 0;
    counter<FEED::words> word;
    bool rewinds = false, copies = false;

  public:
    NNET_INLINE bool is_busy() const { return copies; }

    NNET_INLINE void take(unsigned given) {
        if (given != stamp) rewinds = copies = given != 0, word = counter<FEED::words>();
        stamp = given;
    }

    template <class OUT> NNET_INLINE void give(OUT &out, const volatile unsigned *given, bool starts) {
        const bool sends_word = copies && !rewinds;
        const load_kind kind = rewinds ? LOAD_REWIND : copies ? LOAD_WORD : stamp ? START_WITH_LOADED : START_WITH_INITIAL;
        if (copies || starts) out.write(load_command_of(kind, sends_word ? given[word.value] : 0));
        if (sends_word) copies = !word.advance();
        rewinds = false;
    }
};

// Whether the feeds hold one whole set of parameters, as opposed to none or a copy that the host has disturbed.
// A call does not watch `hold` while it waits for a beat, and may have missed a set. So it waits while that is high.
struct agreement {
    bool is_whole = false;

    NNET_INLINE void note(bool is_held, bool is_copying) { is_whole = !is_copying && ((free_running && is_whole) || !is_held); }
};

// Follows the frames of the first input. A kernel may hold a frame until the call's next one comes, so a layer further on
// could never let go of its RAM between the two. With CFG::once_a_call, only a call's first frame takes new values.
template <class CFG> class frame_watch {
    counter<CFG::beats> beat;
    countdown<CFG::trips> left;
    bool is_waiting = false; // for its parameters, with its first beat read
    bool has_started = false;

  public:
    NNET_INLINE bool may_take() const { return !CFG::once_a_call || !has_started; }
    NNET_INLINE bool is_busy() const { return left.any(); }
    NNET_INLINE bool takes_beat() const { return !is_waiting; }
    NNET_INLINE bool is_at_start() const { return beat.value == 0; }

    NNET_INLINE void tick(bool goes_on) {
        is_waiting = !goes_on;
        if (goes_on) beat.advance(), left.spend(), has_started = true;
    }
};

NNET_END

#endif
