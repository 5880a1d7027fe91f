"""Transposes through external memory, as Verilog on LiteDRAM, beside the best plain copy through the same controller.

The designs move 32-bit elements, have a 512-bit master and run on the controller's clock. Their results are compared
with numpy's. The copy is only traffic, in bursts of 4 KiB, with whichever length of turn suits it best.
It needs `pip install ".[dram]"`. The second table is by Yosys and nextpnr, and the third is estimated.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from dram import SIZE, WORD_BITS, Dram
from large_network import IMAGE, resnet18
from manual import show

import hlsgen
from hlsgen.report.text import number

EXAMPLES = Path(__file__).parent.parent / "examples"
LANES, WORD_BYTES, PAGE_BYTES = WORD_BITS // 32, WORD_BITS // 8, 4096
COPIED_BYTES, TURNS = 8 << 20, [4096 << doublings for doublings in range(7)]


class Case(NamedTuple):
    shape: tuple
    perm: tuple
    in_memory: bool = False


CASES = {
    "4,096 x 4,096": Case((4096, 4096), (1, 0)),
    "2,039 x 2,053": Case((2039, 2053), (1, 0)),
    "160 x 192 x 224, axes reversed": Case((160, 192, 224), (2, 1, 0)),
    "127 x 131 x 251, last axis first": Case((127, 131, 251), (2, 0, 1)),
    "2,048 x 2,048, memory to memory": Case((2048, 2048), (1, 0), True),
    "2,039 x 2,053, memory to memory": Case((2039, 2053), (1, 0), True),
    "160 x 192 x 224, memory to memory": Case((160, 192, 224), (2, 1, 0), True),
}


def converted(case, folder):
    x = hlsgen.Input("x", case.shape, "uint32")
    model = hlsgen.Model([x], {"y": x.transpose(case.perm)})
    if case.in_memory:
        return hlsgen.convert(model, folder, memory_bits=WORD_BITS, port_format="memory")
    streams = {"lanes": LANES, "packing": "dense", "free_running": True}
    return hlsgen.convert(model, folder, memory_bits=WORD_BITS, layers={"y": {"storage": "external"}}, **streams)


def clocks_of(project, case, dram, folder):
    """Of one frame, once it is seen to be right."""
    x = np.random.default_rng(0).integers(1 << 32, size=case.shape, dtype=np.uint32)
    unit = PAGE_BYTES if case.in_memory else WORD_BYTES
    units = -(-x.nbytes // unit)
    (folder / "x").write_bytes(x.tobytes().ljust(units * unit, b"\0"))
    if case.in_memory:
        start = [("write", *write) for write in project.register_writes(ports={"x": 0, "y": SIZE // 2})]
        script = [("load", 0, "x"), *start, ("wait",), ("save", SIZE // 2, "y", units)]
    else:
        script = [*(("write", *write) for write in project.register_writes(scratch=0)), ("stream", "x", "y", units)]
    (clocks,) = dram.run(project.verilog(), folder, script)
    np.testing.assert_array_equal(np.fromfile(folder / "y", np.uint32)[: x.size], x.transpose(case.perm).ravel())
    return clocks


def rate_row(name, case, dram, copy_share):
    with tempfile.TemporaryDirectory() as folder:
        project = converted(case, Path(folder) / "project")
        share = 2 * 4 * np.prod(case.shape) / WORD_BYTES / clocks_of(project, case, dram, Path(folder))
        report = project.report().to_dict()
    on_chip = (report["buffer_bits"] + report["fifo_bits"]) // 8192
    bursts = ", ".join(number(each["burst_bytes"]) for each in report["external_memory"]["transfers"])
    return [name, bursts, number(on_chip), f"{share:.2f}", f"{share / copy_share:.2f}"]


def rates(word, folder):
    dram = Dram(folder)
    clocks, turn = min((dram.copy_clocks(COPIED_BYTES, turn), turn) for turn in TURNS)
    share = 2 * COPIED_BYTES / WORD_BYTES / clocks
    yield ["Job", "Bytes a burst", "KiB on chip", "Clocks that move data", "Beside the copy"]
    yield ["The best plain copy", number(PAGE_BYTES), number(turn // 1024), f"{share:.2f}", "1.00"]
    yield from (rate_row(name, case, dram, share) for name, case in CASES.items() if word in name)


def hardware_row(title, model, **options):
    with tempfile.TemporaryDirectory() as folder:
        figures = hlsgen.convert(model, folder, **options).synth(tool="open")
    return [title, *(number(figures[key]) for key in ("lut", "ff", "bram18", "mhz"))]


def hardware():
    x = hlsgen.Input("x", (1024, 1024), "uint32")
    options = {"part": "xczu7ev", "memory_bits": 128, "lanes": 4, "free_running": True, "burst_bytes": 256}
    yield ["Design", "LUT", "FF", "BRAM18", "MHz"]
    yield hardware_row("The corner turn, on the xczu7ev", EXAMPLES / "corner_turn.yaml")
    yield hardware_row("With bursts of 256 bytes", EXAMPLES / "corner_turn.yaml", burst_bytes=256)
    yield hardware_row("And of 1,024 x 1,024", hlsgen.Model([x], {"y": x.T}), **options)
    yield hardware_row("The rotation, on the xc7z020", EXAMPLES / "rotate.yaml")


def network():
    images = np.random.default_rng(1).random((2, *IMAGE), np.float32)
    options = {"part": "xczu7ev-ffvc1156-2-e", "memory_bits": 128, "target_cycles": 8_500_000}
    with tempfile.TemporaryDirectory() as folder:
        project = hlsgen.convert(resnet18(), folder, channels_last=True, calibration=images, **options)
        report = project.report().to_dict()
        np.testing.assert_array_equal(project.predict(images[0]), project.golden(images[0]))
    memory, keys = report["external_memory"], ("lut", "bram18", "uram", "dsp")
    yield ["", "LUT", "BRAM18", "URAM", "DSP", "MB read a frame", "Clocks of the bus", "Of the slowest kernel"]
    traffic = round(memory["read_bytes_per_frame"] / 1e6), memory["cycles_per_frame"], report["interval_cycles"]
    yield ["ResNet-18", *(number(report["resources"][key]) for key in keys), *map(number, traffic)]
    yield ["xczu7ev", *(number(report["capacity"][key]) for key in keys), "", "", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="run only the transposes whose name has this in it")
    parser.add_argument("--keep", type=Path, help="a folder in which the compiled controller is kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        show("dram", list(rates(arguments.word, arguments.keep or Path(temporary))), is_whole=not arguments.word)
    if not arguments.word:
        show("memory examples", list(hardware()))
        show("memory network", list(network()))
