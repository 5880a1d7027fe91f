// The platform of Vitis HLS.
#ifndef NNET_PLATFORMS_VITIS_H
#define NNET_PLATFORMS_VITIS_H

#define NNET_PACK(name) NNET_HLS(aggregate variable=name compact=bit)
#define NNET_ANY_RAM(name) NNET_HLS(bind_storage variable=name type=ram_s2p)
#define NNET_ULTRA_RAM(name) NNET_HLS(bind_storage variable=name type=ram_s2p impl=uram)
#define NNET_ULTRA_FIFO(name) NNET_HLS(bind_storage variable=name type=fifo impl=uram)
#define NNET_DSP_PRODUCT(T, name, a, b) const T name = (a) * (b); NNET_HLS(bind_op variable=name op=mul impl=dsp)
#define NNET_LUT_PRODUCT(T, name, a, b) const T name = (a) * (b); NNET_HLS(bind_op variable=name op=mul impl=fabric)
// A stalled pipeline would hold its last beats back until more input comes.
#define NNET_PIPELINED_FUNCTION NNET_HLS(pipeline II=1 style=flp)
#define NNET_PIPELINED_LOOP NNET_PIPELINED_FUNCTION

#include "amd.h"

#endif
