// Any movement of elements within a block, from tables. Each element has been given a bank such that no
// beat meets one twice. An input beat is stored at one address.
//
// Beside the members that nnet_buffer.h explains:
//   CFG::input_lanes, banks
//   CFG::lane_to_store(beat, bank)   the lane of an input beat that goes into each bank
//   CFG::word_to_load(beat, bank)    the word of the block that an output beat takes from each bank
//   CFG::bank_to_send(beat, lane)    the bank whose element goes into each lane of an output beat
#ifndef NNET_SHUFFLE_H
#define NNET_SHUFFLE_H

#include "nnet_buffer.h"
#include "nnet_lanes.h"

namespace nnet {

template <class CFG, class OUT, class IN> NNET_KERNEL void shuffle(OUT &out, IN &in) {
    typedef typename CFG::data_t data_t;
    NNET_BANKS(data_t, ram, CFG::banks, CFG::depth)
    NNET_STATE(cursor<typename CFG::writer>, writer)
    NNET_STATE(cursor<typename CFG::reader>, reader)
    NNET_STATE(flow_control<CFG>, flow)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_INDEPENDENT(ram, CFG::distance)
    NNET_EACH_CLOCK(flow.is_busy()) {
        NNET_CLOCK
        NNET_DISTANCE(ram, CFG::distance)
        progress read = {}, written = {};
        NNET_TURN(flow.may_read(read)) {
            const int at = reader.position.index[0];
            array<data_t, CFG::banks> by_bank;
            array<data_t, CFG::epilogue::lanes> beat;
            NNET_REGISTERS(by_bank.data)
            NNET_REGISTERS(beat.data)
            NNET_LANES(b, CFG::banks) {
                by_bank[b] = NNET_LOAD(ram, b, add_mod<CFG::depth>(reader.address(), CFG::word_to_load(at, b)));
            }
            NNET_LANES(i, CFG::epilogue::lanes) beat[i] = pick(by_bank, CFG::bank_to_send(at, i));
            result.put(out, beat);
            result.send(out);
            read.count(reader.advance());
        }

        array<data_t, CFG::input_lanes> given;
        NNET_REGISTERS(given.data)
        NNET_TURN(flow.may_write(written) && in.read_nb(given)) {
            const int at = writer.position.index[0];
            NNET_LANES(b, CFG::banks) NNET_STORE(ram, b, writer.address(), pick(given, CFG::lane_to_store(at, b)));
            written.count(writer.advance());
        }
        flow.tick(written, read);
    }
}

} // namespace nnet

#endif
