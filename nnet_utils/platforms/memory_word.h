// A word of external memory, as a pointer of the top function has it.
#ifndef NNET_PLATFORMS_MEMORY_WORD_H
#define NNET_PLATFORMS_MEMORY_WORD_H

#include "../blocks/lanes.h"

NNET_BEGIN

#ifdef NNET_PLATFORMS_AMD_H // whose bus is as wide as an ap_uint
template <int BITS> using memory_word = ap_uint<BITS>;

template <int BITS> NNET_INLINE unsigned chunk_of(const ap_uint<BITS> &word, int at) {
    const ap_uint<32> chunk = word.range(32 * at + 31, 32 * at);
    return chunk.to_uint();
}
template <int BITS> NNET_INLINE void set_chunk(ap_uint<BITS> &word, int at, unsigned chunk) {
    word.range(32 * at + 31, 32 * at) = ap_uint<32>(chunk);
}
#else
template <int BITS> struct memory_word {
    unsigned chunks[BITS / 32];
};

template <int BITS> NNET_INLINE unsigned chunk_of(const memory_word<BITS> &word, int at) { return word.chunks[at]; }
template <int BITS> NNET_INLINE void set_chunk(memory_word<BITS> &word, int at, unsigned chunk) { word.chunks[at] = chunk; }
#endif

NNET_END

#endif
