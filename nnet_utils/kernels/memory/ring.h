// Hands out the slots of a ring of blocks in scratch memory: each to a store, then to a fetch, and then again.
// So no read overtakes its write, and no write its slot's last read. No side gets more addresses than its FIFO holds.
//
//   CFG::blocks       in one call, for which it takes one base address
//   CFG::slots        in the ring
//   CFG::first_word   where that lies in scratch memory
//   CFG::slot_words, word_bytes
//   CFG::ahead        the blocks that one side may have under way
#ifndef NNET_KERNELS_RING_H
#define NNET_KERNELS_RING_H

#include "../../blocks/flow.h"
#include "../../blocks/memory_beats.h"

NNET_BEGIN

template <class CFG, int FIRST_SLOTS> class ring_side {
    allowance<FIRST_SLOTS, CFG::slots + 1> ready;
    allowance<CFG::ahead, CFG::ahead + 1> room;
    counter<CFG::slots> slot;
    int word = 0;

  public:
    bool finished = false; // a block, in the clock before

    // Tells whether it gave out an address.
    template <class ADDRESSES>
    NNET_INLINE bool offer(ADDRESSES &addresses, const address_beat &base, bool may_offer, bool other_finished) {
        const bool offers = may_offer & ready.any() & room.any();
        if (offers) {
            const unsigned long long offset = (unsigned long long)word + CFG::first_word;
            addresses.write(with_address<address_beat>(address_in(base) + offset * CFG::word_bytes));
            word = slot.advance() ? 0 : narrow<1ll * CFG::slots * CFG::slot_words>(word + CFG::slot_words);
        }
        ready.change(other_finished, offers);
        room.change(finished, offers);
        return offers;
    }
};

template <class CFG> struct ring_state {
    ring_side<CFG, CFG::slots> writer;
    ring_side<CFG, 0> reader;
    address_beat base = cleared;
    bool has_base = false;
    counter<CFG::blocks> block;
    countdown<CFG::blocks> unwritten, unread;
};

template <class CFG, class WRITE_AT, class READ_AT, class BASES, class STORED, class FETCHED>
NNET_KERNEL void ring(WRITE_AT &write_at, READ_AT &read_at, BASES &bases, STORED &stored, FETCHED &fetched) {
    static_assert(CFG::slots > 0 && CFG::ahead > 0, "a ring needs a slot, and room for its address");
    NNET_STATE(ring_state<CFG>, self)

    NNET_EACH_CLOCK(self.unread.any()) {
        NNET_PIPELINE
        const bool had_base = self.has_base;
        self.reader.offer(read_at, self.base, true, self.writer.finished);
        if (self.writer.offer(write_at, self.base, had_base, self.reader.finished)) {
            self.has_base = !self.block.advance();
            self.unwritten.spend();
        }
        address_beat base;
        if (!had_base & self.unwritten.any() && bases.read_nb(base)) self.base = base, self.has_base = true;
        if (self.reader.finished) self.unread.spend();

        token done;
        self.writer.finished = stored.read_nb(done);
        self.reader.finished = fetched.read_nb(done);
    }
}

NNET_END

#endif
