// The controller, and a master that moves whole pages in the longest bursts that AXI4 allows.
#include "Vdram.h"

#include <cstring>

const unsigned word_bytes = 64, page_bytes = 4096, page_words = page_bytes / word_bytes;

struct Dram : Vdram {
    Dram() {
        sys_rst = 1;
        tick(), tick();
        sys_rst = 0;
    }

    void tick() {
        sys_clk = 1, eval();
        sys_clk = 0;
    }
};

struct Pages {
    unsigned address = 0, count = 0;
    char *data = nullptr; // with none, the words do not matter
};

// It asks for `turn` reads, then for as many writes, and so on. Gives the clocks until all are answered.
inline long move_pages(Dram &dram, Pages reads, Pages writes, unsigned turn) {
    const unsigned most_under_way = 16;
    unsigned reads_asked = 0, writes_asked = 0, words_read = 0, words_written = 0, writes_answered = 0;
    dram.ARLEN = dram.AWLEN = page_words - 1, dram.ARSIZE = dram.AWSIZE = 6, dram.ARBURST = dram.AWBURST = 1;
    dram.WSTRB = ~0ull, dram.RREADY = dram.BREADY = 1;
    long clocks = 0;
    for (; words_read < reads.count * page_words || writes_answered < writes.count; clocks++) {
        const bool reads_left = reads_asked < reads.count, writes_left = writes_asked < writes.count;
        const bool is_read_turn = !writes_left || (reads_left && reads_asked / turn <= writes_asked / turn);
        dram.ARVALID = is_read_turn && reads_left && reads_asked - words_read / page_words < most_under_way;
        dram.AWVALID = !is_read_turn && writes_asked - writes_answered < most_under_way;
        dram.ARADDR = reads.address + reads_asked * page_bytes;
        dram.AWADDR = writes.address + writes_asked * page_bytes;
        dram.WVALID = words_written < writes_asked * page_words;
        dram.WLAST = (words_written + 1) % page_words == 0;
        if (dram.WVALID && writes.data) std::memcpy(dram.WDATA.data(), writes.data + words_written * word_bytes, word_bytes);
        dram.eval();
        if (dram.RVALID && reads.data) std::memcpy(reads.data + words_read * word_bytes, dram.RDATA.data(), word_bytes);
        reads_asked += dram.ARVALID && dram.ARREADY;
        writes_asked += dram.AWVALID && dram.AWREADY;
        words_written += dram.WVALID && dram.WREADY;
        words_read += dram.RVALID;
        writes_answered += dram.BVALID;
        dram.tick();
    }
    dram.ARVALID = dram.AWVALID = dram.WVALID = 0;
    return clocks;
}
