// Memories of the portable simulator, and how it moves many lanes at once. Never synthesized.
#ifndef NNET_SIM_RAM_H
#define NNET_SIM_RAM_H

#if NNET_SHORTCUTS
#define NNET_UNTIMED // nothing counts clocks, so kernels may take the shortcuts that depend on that
#define NNET_FEW_LANES 4 // are best kept in registers, one by one
// More move as bytes, which spares the compiler a loop. The assignment only checks the types.
#define NNET_COPY(to, to_first, from, from_first, count)                                           \
    {                                                                                              \
        if ((count) > NNET_FEW_LANES)                                                              \
            __builtin_memcpy(&to[to_first], &from[from_first], (count) * sizeof(to[0] = from[0])); \
        else                                                                                       \
            _Pragma("GCC unroll 4") NNET_LANES(lane, count) {                                      \
                to[(to_first) + lane] = from[(from_first) + lane];                                 \
            }                                                                                      \
    }
#define NNET_LOAD_LANES(to, to_first, ram, bank, address, count)                                   \
    NNET_COPY(to, to_first, ram.word(address), bank, count)
#define NNET_STORE_LANES(ram, bank, address, from, from_first, count)                              \
    NNET_COPY(ram.word(address), bank, from, from_first, count)
#endif

namespace nnet {

template <class T, int BANKS, int DEPTH> struct memory : block<T> {
    explicit memory(const char *) : block<T>(1ul * BANKS * DEPTH) {}

    NNET_INLINE void declare_distance(int) {}
    NNET_INLINE T *word(int address) const { return this->data + long(address) * BANKS; }
    NNET_INLINE T load(int bank, int address) const { return word(address)[bank]; }
    NNET_INLINE void store(int bank, int address, T value) { word(address)[bank] = value; }
};

#ifdef NNET_UNTIMED
// Copies N lanes, with those from `turn` on moved to the front.
template <int N, class T> NNET_INLINE void copy_turned(T *to, const T *from, int turn) {
    __builtin_memcpy(to, from + turn, (N - turn) * sizeof(T));
    __builtin_memcpy(to + N - turn, from, turn * sizeof(T));
}

// These two move a beat of CHUNKS chunks of SIZE lanes. Chunk c lies in the RAM at `at.place(c)`.
// Many places are first worked out in a loop of their own, which the compiler vectorizes.
template <int CHUNKS, int SIZE, class T, class AT> NNET_INLINE void gather(T *beat, const T *ram, const AT &at) {
    if (CHUNKS <= NNET_FEW_LANES || SIZE > 1) {
        _Pragma("GCC unroll 4") for (int c = 0; c < CHUNKS; c++) NNET_COPY(beat, c * SIZE, ram, at.place(c), SIZE)
        return;
    }
    int places[CHUNKS];
    for (int c = 0; c < CHUNKS; c++) places[c] = at.place(c);
    _Pragma("GCC unroll 8") for (long c = 0; c < CHUNKS; c++) beat[c] = ram[places[c]];
}

template <int CHUNKS, int SIZE, class T, class AT> NNET_INLINE void scatter(T *ram, const T *beat, const AT &at) {
    if (CHUNKS <= NNET_FEW_LANES || SIZE > 1) {
        _Pragma("GCC unroll 4") for (int c = 0; c < CHUNKS; c++) NNET_COPY(ram, at.place(c), beat, c * SIZE, SIZE)
        return;
    }
    int places[CHUNKS];
    for (int c = 0; c < CHUNKS; c++) places[c] = at.place(c);
    // Four at once, as a load may have to wait until the place of each store before it is known.
    for (long c = 0; c + 4 <= CHUNKS; c += 4) {
        const int p0 = places[c], p1 = places[c + 1], p2 = places[c + 2], p3 = places[c + 3];
        const T x0 = beat[c], x1 = beat[c + 1], x2 = beat[c + 2], x3 = beat[c + 3];
        ram[p0] = x0, ram[p1] = x1, ram[p2] = x2, ram[p3] = x3;
    }
    for (long c = CHUNKS / 4 * 4; c < CHUNKS; c++) ram[places[c]] = beat[c];
}
#endif

} // namespace nnet

#endif
