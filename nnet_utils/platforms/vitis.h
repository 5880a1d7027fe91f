// The platform of Vitis HLS.
#ifndef NNET_PLATFORMS_VITIS_H
#define NNET_PLATFORMS_VITIS_H

#define NNET_PACK(name) NNET_HLS(aggregate variable=name compact=bit)
#define NNET_TWO_PORTS(name) NNET_HLS(bind_storage variable=name type=ram_s2p)
// A stalled pipeline would hold its last beats back until more input comes.
#define NNET_PIPELINED_FUNCTION NNET_HLS(pipeline II=1 style=flp)
#define NNET_PIPELINED_LOOP NNET_PIPELINED_FUNCTION

#include "amd.h"

#endif
