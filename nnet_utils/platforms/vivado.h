// The platform of Vivado HLS.
#ifndef NNET_PLATFORMS_VIVADO_H
#define NNET_PLATFORMS_VIVADO_H

#define NNET_PACK(name) NNET_HLS(data_pack variable=name)
#define NNET_ANY_RAM(name) NNET_HLS(resource variable=name core=RAM_2P)
#define NNET_ULTRA_RAM(name) NNET_HLS(resource variable=name core=RAM_S2P_URAM)
#define NNET_ULTRA_FIFO(name) NNET_HLS(resource variable=name core=FIFO_URAM)
#define NNET_DSP_PRODUCT(T, name, a, b) const T name = (a) * (b); NNET_HLS(resource variable=name core=DSP48)
#define NNET_LUT_PRODUCT(T, name, a, b) const T name = (a) * (b); NNET_HLS(resource variable=name core=Mul_LUT)
// A stalled pipeline would hold its last beats back until more input comes. Only a function can be told to flush.
#define NNET_PIPELINED_FUNCTION NNET_HLS(pipeline II=1 enable_flush)
#define NNET_PIPELINED_LOOP NNET_HLS(pipeline II=1)

#include "amd.h"

#endif
