// copy BYTES TURN_BYTES: prints the clocks that the traffic of a plain copy takes.
#include "dram.h"

#include <cstdio>
#include <cstdlib>

int main(int, char **words) {
    const unsigned pages = std::atoi(words[1]) / page_bytes, turn = std::atoi(words[2]) / page_bytes;
    Dram dram;
    std::printf("%ld\n", move_pages(dram, {0, pages}, {64 << 20, pages}, turn));
}
