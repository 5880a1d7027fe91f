// Runs a design's Verilog on the controller's own clock. The standard input has one step a line:
//   load ADDRESS FILE           puts whole pages into the memory
//   save ADDRESS FILE PAGES     takes them out
//   write OFFSET VALUE          sets a register
//   wait                        prints the clocks until the call is done
//   stream FILE FILE BEATS      sends a frame to x again and again, and prints the clocks between the ends of y's
//                               first two frames, of BEATS each. It saves the second.
#include "Vmyproject.h"
#include "dram.h"

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

static Dram dram;
static Vmyproject design;
static long now;

#define TO_DRAM(pin) dram.pin = design.m_axi_gmem_##pin;
#define FROM_DRAM(pin) design.m_axi_gmem_##pin = dram.pin;

// The master's pins come from registers, and the controller's may answer them within the clock.
static void settle() {
    design.ap_clk = 0, design.eval();
    TO_DRAM(ARVALID) TO_DRAM(ARADDR) TO_DRAM(ARLEN) TO_DRAM(ARSIZE) TO_DRAM(ARBURST) TO_DRAM(RREADY)
    TO_DRAM(AWVALID) TO_DRAM(AWADDR) TO_DRAM(AWLEN) TO_DRAM(AWSIZE) TO_DRAM(AWBURST) TO_DRAM(BREADY)
    TO_DRAM(WVALID) TO_DRAM(WDATA) TO_DRAM(WSTRB) TO_DRAM(WLAST)
    dram.eval();
    FROM_DRAM(ARREADY) FROM_DRAM(AWREADY) FROM_DRAM(WREADY) FROM_DRAM(BVALID) FROM_DRAM(RVALID) FROM_DRAM(RDATA) FROM_DRAM(RLAST)
}

static void tick() {
    design.ap_clk = 1, design.eval();
    dram.tick();
    now++;
}

static void clock_once() { settle(), tick(); }

static void write_register(unsigned offset, unsigned value) {
    design.s_axi_control_AWADDR = offset, design.s_axi_control_WDATA = value, design.s_axi_control_WSTRB = 15;
    design.s_axi_control_AWVALID = design.s_axi_control_WVALID = design.s_axi_control_BREADY = 1;
    for (bool answered = false; !answered;) {
        settle();
        const bool has_address = design.s_axi_control_AWREADY, has_word = design.s_axi_control_WREADY;
        answered = design.s_axi_control_BVALID;
        tick();
        design.s_axi_control_AWVALID &= !has_address, design.s_axi_control_WVALID &= !has_word;
    }
}

static long wait_until_done() {
    const long start = now;
    design.s_axi_control_ARADDR = 0, design.s_axi_control_ARVALID = design.s_axi_control_RREADY = 1;
    while (!(design.s_axi_control_RVALID && design.s_axi_control_RDATA & 2)) clock_once();
    return now - start;
}

static std::string contents_of(const std::string &name) {
    std::ifstream file(name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

#ifdef HAS_STREAMS
static long stream(const std::string &sent, std::string &received) {
    const long frame_beats = received.size() / word_bytes;
    long beats_in = 0, beats_out = 0, first_end = 0;
    design.x_TVALID = design.y_TREADY = 1;
    while (beats_out < 2 * frame_beats) {
        std::memcpy(design.x_TDATA.data(), &sent[beats_in * word_bytes % sent.size()], word_bytes);
        settle();
        beats_in += design.x_TREADY;
        if (design.y_TVALID) std::memcpy(&received[beats_out++ % frame_beats * word_bytes], design.y_TDATA.data(), word_bytes);
        tick();
        if (!first_end && beats_out == frame_beats) first_end = now;
    }
    return now - first_end;
}
#endif

int main() {
    design.ap_rst_n = 0, clock_once(), clock_once(), design.ap_rst_n = 1;
    std::string step, name, other;
    for (unsigned place, count; std::cin >> step;) {
        if (step == "load" && std::cin >> place >> name) {
            std::string data = contents_of(name);
            move_pages(dram, {}, {place, unsigned(data.size() / page_bytes), &data[0]}, 1);
        } else if (step == "save" && std::cin >> place >> name >> count) {
            std::string data(count * page_bytes, 0);
            move_pages(dram, {place, count, &data[0]}, {}, 1);
            std::ofstream(name, std::ios::binary) << data;
        } else if (step == "write" && std::cin >> place >> count) {
            write_register(place, count);
        } else if (step == "wait") {
            std::cout << wait_until_done() << "\n";
#ifdef HAS_STREAMS
        } else if (step == "stream" && std::cin >> name >> other >> count) {
            std::string data(count * word_bytes, 0);
            std::cout << stream(contents_of(name), data) << "\n";
            std::ofstream(other, std::ios::binary) << data;
#endif
        }
    }
}
