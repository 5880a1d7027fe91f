// A transpose that moves the innermost axis, through skewed banks.
//
// The wider side's beat is cut into chunks, one for each group of banks, and each row's chunks are stored
// one group further round than those of the row before. So the wider side meets every bank once, at one
// address, and the narrower side takes one element from each of several groups.
//
// Beside the members that nnet_buffer.h explains:
//   CFG::groups, group_size   groups of banks, and banks in each
//   CFG::writer, reader       each has:
//     chunks, chunk_size      chunks in its beat, and lanes in each
//     turn_step(axis)         how each loop moves the group of its first chunk
//     part_step(axis)         and the place within a group, where a chunk is narrower than that
//     skewed, odd_skewed      whether its chunks lie at different addresses, in even and in odd blocks
//     offset(chunk)           how far each then lies from the first
#ifndef NNET_SWAP_H
#define NNET_SWAP_H

#include "nnet_buffer.h"
#include "nnet_lanes.h"

namespace nnet {

template <class CFG, class SIDE> struct skewed_cursor : cursor<SIDE> {
    static const int groups = CFG::groups, parts = CFG::group_size / SIDE::chunk_size;
    static const bool is_ever_skewed = SIDE::skewed || SIDE::alternates;
    int turn, turn_back, part; // turn_back is -turn, modulo the groups

    NNET_INLINE skewed_cursor() : turn(0), turn_back(0), part(0) {}

    // The address of a chunk that lies this far from the first, if chunks lie apart in this block.
    // With add_mod, each offset would get an adder of its own, and Yosys chains those.
    NNET_INLINE int address_at(int offset) const {
        const bool skewed = SIDE::alternates && this->odd ? SIDE::odd_skewed : SIDE::skewed;
        return is_ever_skewed ? wrap<SIDE::modulus>(this->base + (skewed ? offset : 0)) : this->base;
    }

    // Where a chunk starts, if the RAM's words are laid end to end. A processor is quicker to index than to shift.
    NNET_INLINE int place(int chunk) const {
        const int bank = add_mod<groups>(chunk, turn) * CFG::group_size + (parts > 1 ? part * SIDE::chunk_size : 0);
        return address_at(SIDE::offset(chunk)) * (groups * CFG::group_size) + bank;
    }

    NNET_INLINE loop_step advance() {
        NNET_FLATTEN
#ifdef NNET_UNTIMED // the usual step gets a copy with constant strides
        if (__builtin_expect(!this->position.is_last(0), true)) {
            this->position.index[0]++;
            return follow({0, false});
        }
#endif
        return follow(this->position.advance());
    }

    NNET_INLINE loop_step follow(loop_step step) {
        NNET_FLATTEN
        cursor<SIDE>::follow(step);
        turn = add_mod<groups>(turn, SIDE::turn_step(step.axis));
        turn_back = add_mod<groups>(turn_back, groups - SIDE::turn_step(step.axis));
        if (parts > 1) part = add_mod<parts>(part, SIDE::part_step(step.axis));
        return step;
    }
};

// The address that each group of banks has for a side's current beat.
template <class CFG, class SIDE> struct group_addresses {
    array<int, CFG::groups> of;
    array<bool, CFG::groups> is_used;

    NNET_INLINE explicit group_addresses(const skewed_cursor<CFG, SIDE> &at) {
        NNET_FLATTEN
        array<int, CFG::groups> by_chunk, offsets; // -1 where the beat has no chunk
        NNET_REGISTERS(of.data)
        NNET_REGISTERS(is_used.data)
        NNET_REGISTERS(by_chunk.data)
        NNET_REGISTERS(offsets.data)
        NNET_LANES(c, CFG::groups) by_chunk[c] = c < SIDE::chunks ? SIDE::offset(c) : -1;
        rotate<CFG::groups>(offsets, by_chunk, at.is_ever_skewed ? at.turn_back : 0);
        NNET_LANES(g, CFG::groups) {
            is_used[g] = SIDE::chunks == CFG::groups || offsets[g] >= 0;
            of[g] = at.address_at(offsets[g]);
        }
    }
};

template <class CFG, class OUT, class IN> NNET_KERNEL void swap(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    typedef typename CFG::writer input;
    typedef typename CFG::reader output;
    typedef skewed_cursor<CFG, input> writer_t;
    typedef skewed_cursor<CFG, output> reader_t;
    const int groups = CFG::groups, group_size = CFG::group_size;
    NNET_BANKS(data_t, ram, groups * group_size, CFG::depth)
    NNET_STATE(writer_t, writer)
    NNET_STATE(reader_t, reader)
    NNET_STATE(flow_control<CFG>, flow)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_INDEPENDENT(ram, CFG::distance)
    NNET_EACH_CLOCK(flow.is_busy()) {
        NNET_CLOCK
        NNET_DISTANCE(ram, CFG::distance)
        progress read = {}, written = {};
        NNET_OUTGOING(data_t, beat, output::chunks * output::chunk_size, flow, result, out)
        NNET_TURN(flow.may_read(read)) {
            const int size = output::chunk_size;
#ifdef NNET_UNTIMED
            if (reader_t::is_ever_skewed) gather<output::chunks, size>(beat.data, ram.data, reader);
            else copy_turned<output::chunks * size>(beat.data, ram.word(reader.base), reader.turn * size);
#else
            const group_addresses<CFG, output> address(reader);
            array<data_t, groups * size> loaded;
            NNET_REGISTERS(loaded.data)
            NNET_LANES(g, groups) {
                NNET_LANES(i, size) loaded[g * size + i] = data_t();
                if (!address.is_used[g]) continue;
                NNET_SELECT(p, reader_t::parts, reader.part) {
                    NNET_LOAD_LANES(loaded, g * size, ram, g * group_size + p * size, address.of[g], size)
                }
            }
            rotate<groups>(beat, loaded, reader.turn);
#endif
            result.put(out, beat);
            result.send(out);
            read.count(reader.advance());
        }

        const int size = input::chunk_size;
        NNET_INCOMING(data_t, given, input::chunks * size, flow, in)
        NNET_TURN(flow.may_write(written) && in.read_nb(given)) {
#ifdef NNET_UNTIMED
            if (writer_t::is_ever_skewed) scatter<input::chunks, size>(ram.data, given.data, writer);
            else copy_turned<input::chunks * size>(ram.word(writer.base), given.data, writer.turn_back * size);
#else
            const group_addresses<CFG, input> address(writer);
            array<data_t, groups * size> padded, stored;
            NNET_REGISTERS(padded.data)
            NNET_REGISTERS(stored.data)
            NNET_LANES(i, groups * size) padded[i] = i < input::chunks * size ? given[i] : data_t();
            rotate<groups>(stored, padded, writer.turn_back);
            NNET_LANES(g, groups) {
                if (!address.is_used[g]) continue;
                NNET_SELECT(p, writer_t::parts, writer.part) {
                    NNET_STORE_LANES(ram, g * group_size + p * size, address.of[g], stored, g * size, size)
                }
            }
#endif
            written.count(writer.advance());
        }
        flow.tick(written, read);
    }
}

} // namespace nnet

#endif
