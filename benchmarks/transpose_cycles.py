"""Cycles and storage of stream transposes, beside the lower limits and beside hls4ml's kernel.

Cycles are those of the clocked simulation, in which one loop iteration counts as one clock. hls4ml's figures are
counted from its source (nnet_transpose_stream.h): it reads all beats into registers and then writes all beats. A beat
is the whole innermost axis in both.
"""

import math
import tempfile

from manual import show

import hlsgen
from hlsgen.report.text import number

BITS = 16
CASES = [
    ((64, 64), (1, 0)),
    ((32, 32, 16), (2, 0, 1)),
    ((16, 32, 32), (0, 2, 1)),
    ((3, 128, 128), (1, 2, 0)),
    ((32, 32, 16), (1, 0, 2)),
]
HEADING = ["Shape and perm", "Clocks a frame", "In calls of one", "hls4ml", "Latency", "RAM bits", "hls4ml's registers"]


def report(shape, perm, free_running):
    x = hlsgen.Input("x", shape, f"fixed<{BITS},6>")
    with tempfile.TemporaryDirectory() as folder:
        project = hlsgen.convert(hlsgen.Model([x], x.transpose(perm)), folder, free_running=free_running)
        return project.report(check=True).to_dict()


def row(shape, perm):
    free, called, size = report(shape, perm, True), report(shape, perm, False), math.prod(shape)
    cycles, latency, bits = (
        f"{number(free[key])} ({number(free['bound'][key])})"
        for key in ("cycles_per_frame", "latency_cycles", "buffer_bits")
    )
    theirs = size // shape[-1] + size // shape[perm[-1]]
    figures = cycles, number(called["cycles_per_frame"]), number(theirs), latency, bits, number(size * BITS)
    return [f"{shape} by {perm}", *figures]


if __name__ == "__main__":
    show("transposes", [HEADING, *(row(*case) for case in CASES)])
