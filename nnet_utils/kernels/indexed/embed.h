// Rows of a constant table, by addresses from a stream, at a beat a clock. An address past the last row gives zeros.
//
//   CFG::trips, epilogue   as in elementwise.h
//   CFG::data_t            the type of an element
//   CFG::address_t         and of an address
//   CFG::rows              in the table
//   CFG::row_beats         beats in a row
//   CFG::side              or else, rows that lie side by side in a beat. In io_parallel, all of a call's.
//   CFG::table             for each beat of each row, its lanes
#ifndef NNET_KERNELS_EMBED_H
#define NNET_KERNELS_EMBED_H

#include "../../blocks/outlet.h"

NNET_BEGIN

template <class CFG, class Y, class ADDRESSES> NNET_INLINE void look_up_rows(Y &y, const ADDRESSES &addresses, int beat) {
    static_assert(CFG::side == 1 || CFG::row_beats == 1, "rows take several beats, or share one, and not both");
    enum { row_lanes = CFG::epilogue::lanes / CFG::side };
    NNET_UNROLL(place, CFG::side) {
        const bool is_inside = code(addresses[place]) < CFG::rows;
        const int word = (is_inside ? code(addresses[place]) : 0) * CFG::row_beats + beat;
        NNET_UNROLL(i, row_lanes) {
            const auto entry = CFG::table::at(word, i);
            y[place * row_lanes + i] = make<typename CFG::data_t>(is_inside ? entry : 0);
        }
    }
}

template <class CFG> struct embed_state {
    registers<typename CFG::address_t, CFG::side> addresses = cleared;
    counter<CFG::row_beats> beat;
    bool within_row = false;
};

template <class CFG, class OUT, class IN> NNET_KERNEL void embed(OUT &out, IN &in) {
    static_assert(CFG::trips % CFG::row_beats == 0, "a call must have whole rows");
    NNET_STATE(embed_state<CFG>, self)
    NNET_STATE(outlet<typename CFG::epilogue>, result)
    NNET_STATE(countdown<CFG::trips>, left)

    NNET_EACH_CLOCK(left.any()) {
        NNET_PIPELINE
        if (result.ready()) {
            if (!self.within_row) {
                if (!arrived(in)) continue;
                self.addresses = in.read();
            }
            registers<typename CFG::data_t, CFG::epilogue::lanes> beat;
            look_up_rows<CFG>(beat, self.addresses, self.beat.value);
            result.put(out, beat);
            self.within_row = !self.beat.advance();
        }
        result.send(out);
        left.spend();
    }
}

template <class CFG, class OUT, class IN> NNET_INLINE void embed_parallel(OUT *out, const IN *in) {
    NNET_WIRES(typename CFG::data_t, taken, CFG::epilogue::lanes)
    look_up_rows<CFG>(taken, in, 0);
    CFG::epilogue::apply(out, 0, taken);
}

NNET_END

#endif
