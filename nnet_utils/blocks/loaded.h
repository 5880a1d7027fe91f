// A table that the host can load, and of which a kernel reads one row in each clock, by the macros in platforms/macros.h.
//
//   TABLE::data_t, width         the type of an element, and its bits
//   TABLE::rows, lanes
//   TABLE::passes                how often a frame goes through the rows
//   TABLE::initial::at(row, i)   what it holds until it is loaded
//   TABLE::rows_differ           whether that has a row for each, or one for all; likewise
//   TABLE::lanes_differ
//   TABLE::distance              the dependence distance
#ifndef NNET_BLOCKS_LOADED_H
#define NNET_BLOCKS_LOADED_H

#include "commands.h"

NNET_BEGIN

template <class TABLE> class loaded_table {
    static const int in_word = in_words<TABLE::width>::elements, words_in_row = ceil_div(TABLE::lanes, in_word);
    static_assert(TABLE::width <= 32, "an element must fit a word");
    counter<TABLE::rows> row, loaded_row; // apart, so that no command lies on the way to the address that is read
    counter<words_in_row> word;
    counter<TABLE::passes> pass;
    int recent_loads = 0; // one bit a clock
    bool in_frame = false, is_loaded = false, is_settled = true;

  public:
    typedef typename TABLE::data_t data_t;
    static const int lanes = TABLE::lanes, ram_words = larger(TABLE::rows, 2);

    NNET_INLINE int address() const { return row.value; }
    NNET_INLINE int load_address() const { return loaded_row.value; }
    NNET_INLINE bool takes_command() const { return !in_frame; }
    NNET_INLINE bool may_read() const { return in_frame && is_settled; }

    // Whether a command of that kind has an element for the lane.
    NNET_INLINE bool fills(int kind, int lane) const { return kind == LOAD_WORD && word.value == lane / in_word; }
    static NNET_INLINE data_t element(unsigned given, int lane) { return make<data_t>(in_words<TABLE::width>::element(given, lane)); }

    NNET_INLINE void obey(int kind) {
        if (kind == LOAD_REWIND) loaded_row = counter<TABLE::rows>(), word = counter<words_in_row>();
        if (kind == LOAD_WORD && word.advance()) loaded_row.advance();
        in_frame = !(kind & LOAD_WORD), is_loaded = kind & START_WITH_LOADED;
    }

    // A clock that loads is in no frame, so only those before it count.
    NNET_INLINE void tick(bool has_loaded) {
        is_settled = recent_loads == 0;
        recent_loads = narrow<1 << TABLE::distance>(recent_loads << 1 | has_loaded);
    }

    NNET_INLINE bool reads_ram() const { return is_loaded; }
    NNET_INLINE data_t initial(int lane) const {
        return make<data_t>(TABLE::initial::at(TABLE::rows_differ ? row.value : 0, TABLE::lanes_differ ? lane : 0));
    }

    NNET_INLINE void advance() {
        if (row.advance() && pass.advance()) in_frame = false;
    }
};

NNET_END

#endif
