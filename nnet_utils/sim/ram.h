// A RAM of the portable simulators.
#ifndef NNET_SIM_RAM_H
#define NNET_SIM_RAM_H

NNET_BEGIN

template <class T, int BANKS, int WORDS> struct memory : block<T> {
    explicit memory(const char *) : block<T>(1ul * BANKS * WORDS) {}

    NNET_INLINE void declare_distance(int) {}
    NNET_INLINE T *operator[](int address) const { return this->data + long(address) * BANKS; }
};

NNET_END

#endif
