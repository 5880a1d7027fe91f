// Where in its RAM one side of a kernel is. `advance` moves on by a beat.
#ifndef NNET_BLOCKS_CURSORS_H
#define NNET_BLOCKS_CURSORS_H

#include "walk.h"

NNET_BEGIN

// Follows the same walk in every block. Each block lies BLOCK_WORDS further round a RAM of WORDS.
template <class WALK, int WORDS, int BLOCK_WORDS> struct ring_cursor {
    // Addresses that never pass the end need no correction, so their sums may wrap where the bits do.
    static const int modulus = WORDS == BLOCK_WORDS ? ceil_pow2(WORDS) : WORDS;
    odometer<typename WALK::loops> position;
    int word = WALK::start % modulus;

    NNET_INLINE int address() const { return word; }
    NNET_INLINE bool is_odd_block() const { return false; }

    NNET_INLINE loop_step advance() {
        const loop_step step = position.advance();
        word = add_mod<modulus>(word, gain<WALK, modulus, BLOCK_WORDS % WORDS>(step));
        return step;
    }
};

// Takes turns between two walks over the same loops. With a permutation that is its own inverse, each word is then
// written where one was just read, and one block of RAM is enough.
template <class EVEN, class ODD, int WORDS> struct alternating_cursor {
    static const int modulus = ceil_pow2(WORDS), to_odd = ODD::start - EVEN::start;
    odometer<typename EVEN::loops> position;
    int word = EVEN::start;
    bool odd = false;

    NNET_INLINE int address() const { return word; }
    NNET_INLINE bool is_odd_block() const { return odd; }

    NNET_INLINE loop_step advance() {
        const loop_step step = position.advance();
        word = add_mod<modulus>(word, odd ? gain<ODD, modulus, -to_odd>(step) : gain<EVEN, modulus, to_odd>(step));
        odd = odd != step.wrapped;
        return step;
    }
};

// A ring whose rows come in any order. The outer loop counts rows, and STARTS::at(row) is added for each.
template <class WALK, class STARTS, int WORDS, int BLOCK_WORDS> struct table_cursor : ring_cursor<WALK, WORDS, BLOCK_WORDS> {
    NNET_INLINE int address() const { return add_mod<table_cursor::modulus>(this->word, STARTS::at(this->position.index(0))); }
};

// Transposes ROWS x COLUMNS cells of CELL beats in one block of RAM. Cell i lies at i * stride, modulo one less than
// the number of cells, and the last cell stays last. Where cell COLUMNS lies is the next block's stride.
template <int ROWS, int COLUMNS, int CELL, int FIRST_STRIDE> struct rectangle_cursor {
    enum { row, column, beat_of_cell };
    static const int last_cell = (ROWS * COLUMNS - 1) * CELL;
    odometer<sizes<ROWS, COLUMNS, CELL> > position;
    int cell = 0, stride = FIRST_STRIDE, stride_less_modulus = FIRST_STRIDE - last_cell, next_stride = 0;
    bool in_first_row = true, starts_second_row = false;

    NNET_INLINE int address() const {
        return (position.is_last(row) & position.is_last(column) ? int(last_cell) : cell) + position.index(beat_of_cell);
    }

    NNET_INLINE loop_step advance() {
        const bool ends_cell = position.is_last(beat_of_cell), ends_row = ends_cell & position.is_last(column);
        const bool ends_block = ends_row & position.is_last(row);
        if (starts_second_row) next_stride = cell;
        starts_second_row = ends_row & in_first_row;
        if (ends_row) in_first_row = ends_block;
        if (ends_cell) {
            const int wrapped = cell + stride_less_modulus;
            cell = ends_block ? 0 : narrow<last_cell>(wrapped < 0 ? cell + stride : wrapped);
        }
        if (ends_block) stride = next_stride, stride_less_modulus = next_stride - last_cell;
        return position.advance();
    }
};

NNET_END

#endif
