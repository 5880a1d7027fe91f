// A transpose that moves the innermost axis, through skewed banks.
//
// The wide side's beat is cut into chunks, one for each group of banks, and each row's chunks are stored one group
// further round than those of the row before. So the wide side meets every bank once, at one address, and the
// narrow side takes one cell from each of several groups. An element's address is its beat on the wide side.
//
//   CFG::from_shape, perm, perm_strides   see blocks/permutation.h
//   CFG::data_t                           the type of an element
//   CFG::cell                             elements that lie together in the beats of both sides
//   CFG::groups, group_size               groups of banks, and banks in each
//   CFG::in_place                         whether the sides trade walks in odd blocks, so that one block of RAM is enough
//   CFG::wide_turn, narrow_turn           walks that give the group of the first chunk of each side's beats
//   CFG::narrow_word                      the walk that gives the address of the narrow side's first cell
//   CFG::narrow_piece                     and its place in its group, where a group has room for several
//   CFG::offsets                          how far each cell of that beat lies from the first
//   CFG::flow                             see blocks/flow.h
//   CFG::epilogue                         see blocks/outlet.h
#ifndef NNET_KERNELS_SWAP_H
#define NNET_KERNELS_SWAP_H

#include "../../blocks/cursors.h"
#include "../../blocks/flow.h"
#include "../../blocks/outlet.h"
#include "../../blocks/permutation.h"

NNET_BEGIN

struct swap_defaults {
    static const int cell = 1;
    static const bool in_place = false;
    typedef void wide_turn; // in place, it is narrow_turn
    typedef standing_still narrow_piece;
};

template <class CFG> struct swap_sizes {
    typedef typename CFG::flow flow;
    typedef typename choose<CFG::in_place, typename CFG::narrow_turn, typename CFG::wide_turn>::type wide_turn;
    static const bool input_is_wide = flow::input_beats <= flow::output_beats;
    static const int wide_lanes = CFG::groups * CFG::group_size, narrow_lanes = CFG::offsets::count * CFG::cell;
    static const int input_lanes = input_is_wide ? wide_lanes : narrow_lanes;
    static const int output_lanes = input_is_wide ? narrow_lanes : wide_lanes;
    static const int block_words = smaller(flow::input_beats, flow::output_beats);
    static const int ram_words = input_is_wide ? flow::capacity : flow::capacity / flow::input_beats * block_words;

    static_assert(CFG::from_shape::product() == 1ll * block_words * wide_lanes, "the wide side's beats must hold from_shape");
    static_assert(CFG::offsets::count <= CFG::groups, "each cell of the narrow side needs a group of its own");
    static_assert(walk_check<CFG, typename CFG::narrow_word, input_is_wide>::holds(input_lanes, output_lanes),
                  "narrow_word must follow perm_strides");
};

template <class CFG, bool IS_WIDE> struct swap_side {
    typedef swap_sizes<CFG> all;
    typedef typename choose<IS_WIDE, typename all::wide_turn, typename CFG::narrow_turn>::type turn_walk;
    typedef in_order<typename all::wide_turn::loops> straight;
    typedef typename choose<IS_WIDE, straight, typename CFG::narrow_word>::type own_walk;
    typedef typename choose<IS_WIDE, typename CFG::narrow_word, straight>::type other_walk;
    typedef typename choose<CFG::in_place, alternating_cursor<own_walk, other_walk, all::ram_words>,
                            ring_cursor<own_walk, all::ram_words, all::block_words> >::type cursor_t;
    static const int groups = CFG::groups;
    static const int chunks = IS_WIDE ? groups : CFG::offsets::count, chunk_size = IS_WIDE ? CFG::group_size : CFG::cell;
    static const int pieces = CFG::group_size / chunk_size;
    static const bool is_ever_skewed = !IS_WIDE || CFG::in_place;

    cursor_t cursor;
    int turn = 0, turn_back = 0; // turn_back is -turn, modulo the groups
    int piece = 0;

    // For each group of banks, how far its chunk lies from the beat's first. -1 where the beat has none.
    NNET_INLINE void find_offsets(array<int, groups> &by_group) const {
        registers<int, groups> by_chunk;
        NNET_UNROLL(c, groups) by_chunk[c] = c < CFG::offsets::count ? CFG::offsets::at(c) : -1;
        rotate<groups>(by_group, by_chunk, is_ever_skewed ? turn_back : 0);
    }

    static NNET_INLINE bool is_used(int offset) { return chunks == groups || offset >= 0; }

    // With add_mod, each offset would get an adder of its own, and Yosys chains those.
    NNET_INLINE int address(int offset) const {
        const bool is_skewed = IS_WIDE == cursor.is_odd_block();
        return is_ever_skewed ? wrap<cursor_t::modulus>(cursor.address() + (is_skewed ? offset : 0)) : cursor.address();
    }

    NNET_INLINE loop_step advance() {
        const loop_step step = cursor.advance();
        turn = add_mod<groups>(turn, gain<turn_walk, groups>(step));
        turn_back = add_mod<groups>(turn_back, groups - gain<turn_walk, groups>(step));
        if (pieces > 1) piece = add_mod<pieces>(piece, gain<typename CFG::narrow_piece, pieces>(step));
        return step;
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void swap(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef swap_sizes<CFG> all;
    typedef swap_side<CFG, all::input_is_wide> input;
    typedef swap_side<CFG, !all::input_is_wide> output;
    typedef buffer_state<typename CFG::flow, input, output> state_t;
    const int groups = CFG::groups, group_size = CFG::group_size;
    typedef typename stored<CFG, data_t>::type stored_t;
    NNET_BANKS(stored_t, ram, groups * group_size, all::ram_words)
    NNET_STATE(state_t, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_DISTANCE_BEFORE(ram, CFG::flow::distance)
    NNET_EACH_CLOCK(self.flow.is_busy()) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, CFG::flow::distance)
        progress read, written;
        if (self.flow.may_read()) {
            const int size = output::chunk_size;
            registers<int, groups> offsets;
            registers<data_t, groups * size> loaded = cleared;
            self.reader.find_offsets(offsets);
            NNET_UNROLL(g, groups) {
                if (!output::is_used(offsets[g])) continue;
                const int address = self.reader.address(offsets[g]);
                NNET_SELECT(p, output::pieces, output::pieces > 1 ? self.reader.piece : 0) {
                    NNET_UNROLL(i, size) loaded[g * size + i] = ram[address][g * group_size + p * size + i];
                }
            }
            registers<data_t, all::output_lanes> beat;
            rotate<groups>(beat, loaded, self.reader.turn);
            result.put(out, beat);
            result.send(out);
            read.count(self.reader.advance());
        }

        registers<data_t, all::input_lanes> given;
        if (self.flow.may_write() && in.read_nb(given)) {
            const int size = input::chunk_size;
            registers<data_t, groups * size> padded = cleared, turned;
            copy_lanes(padded, 0, given, 0, all::input_lanes);
            rotate<groups>(turned, padded, self.writer.turn_back);
            registers<int, groups> offsets;
            self.writer.find_offsets(offsets);
            NNET_UNROLL(g, groups) {
                if (!input::is_used(offsets[g])) continue;
                const int address = self.writer.address(offsets[g]);
                NNET_SELECT(p, input::pieces, input::pieces > 1 ? self.writer.piece : 0) {
                    NNET_UNROLL(i, size) ram[address][g * group_size + p * size + i] = turned[g * size + i];
                }
            }
            written.count(self.writer.advance());
        }
        self.flow.tick(written, read);
    }
}

NNET_END

#endif
