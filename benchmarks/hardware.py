"""Area and clock of each kernel, free-running on 16-bit elements, by the open tools.

Area is by Yosys for UltraScale+, and the clock by nextpnr on an ECP5-85k, whose noise is about 4%.
Clocks per frame are counted in the simulated Verilog. None of it is what a vendor's tool will make of the C++.
FINN's figures are for its InnerShuffle RTL of April 2026 under the same tools. They are not measured in this run.
"""

import argparse
import tempfile
from typing import NamedTuple

import numpy as np
from manual import show

import hlsgen
from hlsgen.report.text import number
from hlsgen.rtl.run.synthesis import synthesize
from hlsgen.store.contents import open_contents


class Case(NamedTuple):
    shape: tuple
    function: object
    lanes: int
    finn: tuple = ()
    """LUT, BRAM18 and MHz."""


INTERLEAVER = [(31 * i + 64 * i * i) % 1024 for i in range(1024)]
CASES = {
    "swap 32 x 32": Case((32, 32), lambda x: x.T, 4, (539, 4, 168)),
    "swap 64 x 64": Case((64, 64), lambda x: x.T, 8, (1542, 8, 138)),
    "swap 64 x 64, wide": Case((64, 64), lambda x: x.T, 16, (3990, 16, 112)),
    "swap 256 x 256": Case((256, 256), lambda x: x.T, 8, (1720, 128, None)),
    "swap 48 x 40": Case((48, 40), lambda x: x.T, 8),
    "swap 64 x 256": Case((64, 256), lambda x: x.T, 4),
    "swap 61 x 67": Case((61, 67), lambda x: x.T, 8),
    "reorder of cells": Case((16, 24, 8), lambda x: x.transpose(1, 0, 2), 8),
    "flip": Case((32, 32), lambda x: x.flip(0), 4),
    "roll by 3": Case((32, 64), lambda x: x.roll(3, 1), 8),
    "interleaver": Case((1024,), lambda x: x.take(INTERLEAVER), 8),
    "resize 19 to 31": Case((19, 64), lambda x: x.take(np.arange(31) * 19 // 31, 0), 8),
    "pad by 1": Case((30, 30), lambda x: x.pad(1), 8),
    "slice": Case((32, 32), lambda x: x[1::2, 3:28], 8),
    "slice, narrow": Case((32, 32), lambda x: x[1::2, 3:28], 1),
    "maximum of rows": Case((32, 64), lambda x: x.max(1), 8),
    "maximum of columns": Case((32, 64), lambda x: x.max(0), 8),
    "argmax of rows": Case((32, 64), lambda x: x.argmax(1), 8),
    "sum of rows": Case((32, 64), lambda x: x.sum(1), 8),
    "mean of 49 rows": Case((49, 64), lambda x: x.mean(0), 4),
    "scale and clip": Case((32, 32), lambda x: (x * 0.75 + 1).clip(0, 6), 8),
    "matrix product": Case((16, 8), lambda x: x @ np.linspace(-1, 1, 32).reshape(8, 4), 2),
}


def row(name, case, place):
    x = hlsgen.Input("x", case.shape, "fixed<16,6>")
    with tempfile.TemporaryDirectory() as folder:
        model = hlsgen.Model([x], case.function(x))
        project = hlsgen.convert(model, folder, lanes=case.lanes, packing="dense", free_running=True)
        clocks = project.verify(samples=2, simulator="rtl").clocks
        contents = open_contents(project.path)
        figures = synthesize(contents, place)
    kernels = " + ".join(layer.kernel for layer in contents.manifest.layers)
    ours = [figures[key] for key in ("lut", "ff", "bram18", "dsp", "mhz")]
    beside = [", ".join(map(number, case.finn))] if case.finn else []
    return [name, kernels, *map(number, [case.lanes, round(clocks["cycles_per_frame"]), *ours]), *beside]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="run only the cases whose name has this in it")
    parser.add_argument("--area-only", action="store_true", help="skip placement, which takes most of the time")
    arguments = parser.parse_args()
    heading = ["Job", "Kernels", "Lanes", "Clocks a frame", "LUT", "FF", "BRAM18", "DSP", "MHz"]
    chosen = {name: case for name, case in CASES.items() if arguments.word in name}
    for table, more in (("swaps", ["FINN's LUT, BRAM18, MHz"]), ("kernels", [])):
        own = {name: case for name, case in chosen.items() if bool(case.finn) == bool(more)}
        rows = [heading + more, *(row(name, case, not arguments.area_only) for name, case in own.items())]
        show(table, rows, 2, is_whole=not (arguments.word or arguments.area_only))
