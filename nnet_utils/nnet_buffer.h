// What the kernels share that move data through a RAM: a writer and a reader that go on independently,
// block after block. The writer polls its stream, so a missing frame never holds back the last one.
//
//   CFG::data_t           the type of an element
//   CFG::blocks           blocks in one call
//   CFG::depth            words of the RAM
//   CFG::distance         clocks after which one side sees the other's move: the dependence distance
//   CFG::writer, reader   the two sides. Each has:
//     beats               its beats in a block
//     waits               false for a writer whose RAM holds all that a call brings
//     head_start          beats that it may move before the other side moves any. The reader's is negative.
//     blocks_open         whole blocks that it may move before the other side ends one
//     most_ahead          a bound on the size of the two counts that start from those
//     rule                how it finds its addresses, and what that rule lists below
#ifndef NNET_BUFFER_H
#define NNET_BUFFER_H

#include "nnet_outlet.h"

// NNET_TURN is a side's turn in a clock, in which it moves one beat if it may. The other two declare that beat.
// Where nothing is timed, a turn moves all the beats that it may, and they stay in the stream's own memory.
#ifdef NNET_UNTIMED
#define NNET_TURN(may_move) while (may_move)
#define NNET_INCOMING(T, name, lanes, flow, in) auto name = incoming<T, lanes>(in, flow.writable);
#define NNET_OUTGOING(T, name, lanes, flow, result, out) auto name = outgoing<T, lanes>(result, out, flow.readable);
#else
#define NNET_TURN(may_move) if (may_move)
#define NNET_INCOMING(T, name, lanes, flow, in) array<T, lanes> name; NNET_REGISTERS(name.data)
#define NNET_OUTGOING(T, name, lanes, flow, result, out) array<T, lanes> name; NNET_REGISTERS(name.data)
#endif

namespace nnet {

// What one side did in its turn.
struct progress {
    int beats;
    bool ended_block;

    NNET_INLINE void count(loop_step step) { beats++, ended_block = step.wrapped; }
};

// Lets one side move while it is far enough behind the other, or while it has a whole block to itself.
template <class SIDE, class OTHER, int DISTANCE> class gate {
    static const int surplus = SIDE::beats - OTHER::beats; // in a block
    int beats, blocks; // each less one, so that its sign says whether any is left
#ifdef NNET_UNTIMED
    int rest_of_block;

  public:
    NNET_INLINE gate() : beats(SIDE::head_start - 1), blocks(SIDE::blocks_open - 1), rest_of_block(SIDE::beats) {}

    NNET_INLINE int allowed_beats() const {
        if (!SIDE::waits || blocks >= 0 || beats >= rest_of_block) return rest_of_block;
        return beats < 0 ? 0 : beats + 1;
    }

    NNET_INLINE void tick(progress own, progress other) {
        beats += other.beats + other.ended_block * surplus - own.beats;
        blocks += other.ended_block - own.ended_block;
        rest_of_block = own.ended_block ? SIDE::beats : rest_of_block - own.beats;
    }
#else
    static const int most_blocks = SIDE::most_ahead / SIDE::beats + 2, late = DISTANCE - 1;
    int moves, ends; // the other side's, of the last clocks: one bit a clock

  public:
    NNET_INLINE gate() : beats(SIDE::head_start - 1), blocks(SIDE::blocks_open - 1), moves(0), ends(0) {}

    NNET_INLINE bool is_open() const { return !SIDE::waits || (beats & blocks) >= 0; }

    NNET_INLINE void tick(progress own, progress other) {
        NNET_FLATTEN
        const int move_seen = moves >> (late - 1), end_seen = ends >> (late - 1);
        beats = narrow_signed<SIDE::most_ahead>(beats + (surplus && end_seen ? 1 + surplus : move_seen) - own.beats);
        blocks = narrow_signed<most_blocks>(blocks + end_seen - own.ended_block);
        moves = narrow<1 << late>(moves << 1 | other.beats);
        ends = narrow<1 << late>(ends << 1 | other.ended_block);
    }
#endif
};

template <class CFG> class flow_control {
    gate<typename CFG::writer, typename CFG::reader, CFG::distance> writing;
    gate<typename CFG::reader, typename CFG::writer, CFG::distance> reading;
    countdown<CFG::blocks> unwritten, unread;

  public:
    NNET_INLINE bool is_busy() const { return unread.any(); }
#ifdef NNET_UNTIMED
    int writable = writing.allowed_beats(), readable = reading.allowed_beats(); // in the next turns
    NNET_INLINE bool may_write(progress written) const { return written.beats < writable; }
    NNET_INLINE bool may_read(progress read) const { return read.beats < readable; }
#else
    NNET_INLINE bool may_write(progress) const { return writing.is_open() & unwritten.any(); }
    NNET_INLINE bool may_read(progress) const { return reading.is_open(); }
#endif

    // To be called once in every clock, after both turns.
    NNET_INLINE void tick(progress written, progress read) {
        NNET_FLATTEN
        writing.tick(written, read);
        reading.tick(read, written);
        if (written.ended_block) unwritten.spend();
        if (read.ended_block) unread.spend();
#ifdef NNET_UNTIMED
        writable = unwritten.any() ? writing.allowed_beats() : 0, readable = reading.allowed_beats();
#endif
    }
};

enum address_rule { STRIDED, TABLED, MODULAR };
template <class SIDE, int RULE = SIDE::rule> struct cursor;

// Nested loops, each with a stride. A permutation that is its own inverse takes turns between two walks:
// each word is then written where one was just read, and one block of RAM is enough.
//   rank, size(axis)   the loops, innermost first
//   start              the first address
//   step(axis)         what is added when an axis goes up by one. The last entry leads to the next block.
//   odd_step(axis)     the same in odd blocks, if the side `alternates`
//   modulus            at which addresses wrap
template <class SIDE> struct cursor<SIDE, STRIDED> {
    odometer<SIDE> position;
    int base;
    bool odd;

    NNET_INLINE cursor() : base(SIDE::start), odd(false) {}

    NNET_INLINE int address() const { return base; }
    NNET_INLINE loop_step advance() {
        NNET_FLATTEN
        return follow(position.advance());
    }
    NNET_INLINE loop_step follow(loop_step step) {
        NNET_FLATTEN
        base = add_mod<SIDE::modulus>(base, SIDE::alternates && odd ? SIDE::odd_step(step.axis) : SIDE::step(step.axis));
        odd = SIDE::alternates && odd != step.wrapped;
        return step;
    }
};

// The same, with rows in any order.
//   row_start(row)   what is added for each index of the outermost loop
template <class SIDE> struct cursor<SIDE, TABLED> : cursor<SIDE, STRIDED> {
    NNET_INLINE int address() const {
        return add_mod<SIDE::modulus>(this->base, SIDE::row_start(this->position.index[SIDE::rank - 1]));
    }
};

// A transpose of rows x columns cells in one block of RAM. Cell i lies at i * stride, modulo one less than
// the number of cells, and the last cell stays last. Where cell `columns` lies is the next block's stride.
//   rank, size(axis)   three loops: the beats of a cell, the columns and the rows
//   last_cell          the address of the last cell
//   first_stride       in words
template <class SIDE> struct cursor<SIDE, MODULAR> {
    odometer<SIDE> position;
    int cell, stride, stride_less_modulus, next_stride;
    bool in_first_row, starts_second_row;

    NNET_INLINE cursor()
        : cell(0), stride(SIDE::first_stride), stride_less_modulus(SIDE::first_stride - SIDE::last_cell), next_stride(0),
          in_first_row(true), starts_second_row(false) {}

    NNET_INLINE int address() const {
        return (position.is_last(1) & position.is_last(2) ? SIDE::last_cell : cell) + position.index[0];
    }

    NNET_INLINE loop_step advance() {
        NNET_FLATTEN
        const bool ends_cell = position.is_last(0), ends_row = ends_cell & position.is_last(1);
        const bool ends_block = ends_row & position.is_last(2);
        if (starts_second_row) next_stride = cell;
        starts_second_row = ends_row & in_first_row;
        if (ends_row) in_first_row = ends_block;
        if (ends_cell) {
            const int wrapped = cell + stride_less_modulus;
            cell = ends_block ? 0 : narrow<SIDE::last_cell>(wrapped < 0 ? cell + stride : wrapped);
        }
        if (ends_block) stride = next_stride, stride_less_modulus = next_stride - SIDE::last_cell;
        return position.advance();
    }
};

} // namespace nnet

#endif
