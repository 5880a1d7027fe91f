// Whole beats in another order, or again and again, through one RAM: transposes that keep the innermost
// axis, flips, broadcasts and gathers of rows. nnet_buffer.h explains the members of CFG.
#ifndef NNET_REORDER_H
#define NNET_REORDER_H

#include "nnet_buffer.h"

namespace nnet {

template <class CFG, class OUT, class IN> NNET_KERNEL void reorder(OUT &out, IN &in) {
    const int lanes = CFG::epilogue::lanes;
    typedef typename CFG::data_t data_t;
    NNET_RAM(data_t, ram, lanes, CFG::depth)
    NNET_STATE(cursor<typename CFG::writer>, writer)
    NNET_STATE(cursor<typename CFG::reader>, reader)
    NNET_STATE(flow_control<CFG>, flow)
    NNET_STATE(outlet<typename CFG::epilogue>, result)

    NNET_INDEPENDENT(ram, CFG::distance)
    NNET_EACH_CLOCK(flow.is_busy()) {
        NNET_CLOCK
        NNET_DISTANCE(ram, CFG::distance)
        progress read = {}, written = {};
        NNET_OUTGOING(data_t, beat, lanes, flow, result, out)
        NNET_TURN(flow.may_read(read)) {
            const int address = reader.address();
            NNET_LOAD_LANES(beat.data, 0, ram, 0, address, lanes)
            result.put(out, beat);
            result.send(out);
            read.count(reader.advance());
        }

        NNET_INCOMING(data_t, given, lanes, flow, in)
        NNET_TURN(flow.may_write(written) && in.read_nb(given)) {
            const int address = writer.address();
            NNET_STORE_LANES(ram, 0, address, given.data, 0, lanes)
            written.count(writer.advance());
        }
        flow.tick(written, read);
    }
}

} // namespace nnet

#endif
