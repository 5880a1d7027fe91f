// C simulation of a design whose streams form loops. There no kernel can run to its end before the next one starts.
// So the top function calls them round after round. Each runs for some clocks, or until it has to wait, and keeps its state.
#ifndef NNET_SIM_TURNS_H
#define NNET_SIM_TURNS_H

#include "status.h"

#undef NNET_BEGIN_TURNS
#undef NNET_END_TURNS
#undef NNET_STATE
#undef NNET_EACH_CLOCK
#define NNET_BEGIN_TURNS(most_rounds) for (nnet::turns rounds(most_rounds); rounds.go_on();) {
#define NNET_END_TURNS }
#define NNET_STATE(T, name) static thread_local nnet::kept_in_call<T> name##_kept; T &name = name##_kept.get();
#define NNET_EACH_CLOCK(condition) for (nnet::turn own_turn; own_turn.goes_on(condition);)

NNET_BEGIN

class turns {
    long long rounds_left;

  public:
    struct record {
        long call;
        bool any_is_busy, kernel_waits;
    };
    static record &now() {
        static thread_local record instance;
        return instance;
    }

    explicit turns(long long most_rounds) : rounds_left(most_rounds * larger(status::current().frames, 1)) {
        now().call++, now().any_is_busy = true;
    }

    bool go_on() {
        if (!now().any_is_busy) return false;
        now().any_is_busy = false;
        if (rounds_left-- == 0) status::fail("never gave all its beats", "(an output)");
        return rounds_left >= 0;
    }

    // Ends a kernel's turn if the beat that it needs is not there.
    static bool unless_waiting(bool has_beat) {
        if (!has_beat) now().kernel_waits = true;
        return has_beat;
    }
};

class turn {
    turns::record &now = turns::now();
    int clocks_left = 256;

  public:
    turn() { now.kernel_waits = false; }

    NNET_INLINE bool goes_on(bool is_busy) {
        const bool is_over = now.kernel_waits || clocks_left-- == 0;
        if (is_busy && is_over) now.any_is_busy = true;
        return is_busy && !is_over;
    }
};

// A kernel's state, which lasts from turn to turn and starts anew with each call of the top function.
template <class T> class kept_in_call {
    T state;
    long call = 0;

  public:
    T &get() {
        if (call != turns::now().call) state = T(), call = turns::now().call;
        return state;
    }
};

NNET_END

#endif
