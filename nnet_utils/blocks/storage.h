// Where a kernel's largest RAM lies. The tool chooses, unless the config has:
//
//   CFG::ultra_ram_packing   binds it to UltraRAM, with this many words side by side in each row of 72 bits
#ifndef NNET_BLOCKS_STORAGE_H
#define NNET_BLOCKS_STORAGE_H

#include "../project.h"

NNET_BEGIN

// `type` is the element with which to declare that RAM. It is read and written as a T.
template <class CFG, class T, class = void> struct stored { typedef T type; };

template <class CFG, class T> struct stored<CFG, T, decltype(void(CFG::ultra_ram_packing))> {
    static_assert(CFG::ultra_ram_packing == ceil_pow2(CFG::ultra_ram_packing), "ultra_ram_packing must be a power of two");
    typedef in_ultra_ram<T, CFG::ultra_ram_packing> type;
};

NNET_END

#endif
