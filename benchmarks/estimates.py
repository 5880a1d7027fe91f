"""The report's estimates of area beside what Yosys makes of the same design.

The constants in hlsgen/design/model/parts.py were fitted to the calibration designs. The others measure the error.
"""

import argparse
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from manual import show
from products import NARROW_PORT, as_onnx, network

import hlsgen
from hlsgen.rtl.run.synthesis import synthesize
from hlsgen.store.contents import open_contents

TESTS = Path(__file__).parent.parent / "tests"
sys.path.insert(0, str(TESTS))
from support.networks import quantized_cnn, quantized_mlp  # noqa: E402

SHOWN = ("lut", "ff", "bram18", "dsp")
PARALLEL, SHARED = {"io_type": "io_parallel"}, {"reuse_factor": 4}
TABLE = np.random.default_rng(0).permutation(256)


def built(shape, function, type="fixed<16,6>"):
    x = hlsgen.Input("x", shape, type)
    return hlsgen.Model([x], function(x))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape) / 4


def among(values, *shape):
    return np.random.default_rng(shape).choice(values, shape)


def residual(x, channels):
    return (x.conv(normal(channels, channels, 3, 3), pads=1).relu().conv(normal(channels, channels, 1, 1)) + x).relu()


CALIBRATION = {
    "perceptron": (built((16,), lambda x: (x @ normal(16, 32)).relu() @ normal(32, 8)), {"target_cycles": 32}),
    "deep weights": (built((64,), lambda x: (x @ normal(64, 48)).relu() @ normal(48, 6)), {"target_cycles": 800}),
    "jet tagger": (
        built((16,), lambda x: ((x @ normal(16, 64)).relu() @ normal(64, 32)).relu() @ normal(32, 5)),
        {"target_cycles": 128},
    ),
    "built-in weights": (built((6,), lambda x: x @ normal(6, 5)), {}),
    "ternary": (built((32,), lambda x: x @ among([-1, 0, 1], 32, 16), "int8"), {"target_cycles": 16}),
    "powers of two": (built((32,), lambda x: x @ among([-8, -2, 0, 1, 4], 32, 16), "int8"), {"target_cycles": 32}),
    "quantized perceptron": (quantized_mlp(), {"target_cycles": 48}),
    "residual": (built((1, 4, 20, 20), lambda x: residual(x, 4)), {"target_cycles": 3200, "channels_last": True}),
    "scale and clip": (built((32, 32), lambda x: (x * normal(32) + normal(32)).clip(0, 6)), {"lanes": 4}),
    "centre": (built((40, 32), lambda x: x - x.mean(0)), {"lanes": 2}),
    "extremes": (built((32, 64), lambda x: {"a": x.max(1), "b": x.argmin(0)}), {"lanes": 4}),
    "swap 32 x 32": (built((32, 32), lambda x: x.T), {"lanes": 4}),
    "swap 128 x 64": (built((128, 64), lambda x: x.T), {"lanes": 8, "free_running": True}),
    "swap 31 x 23": (built((31, 23), lambda x: x.T), {"lanes": 4, "packing": "dense"}),
    "reorder": (built((16, 24, 8), lambda x: x.transpose(1, 0, 2)), {"lanes": 8}),
    "pad and slice": (built((32, 32), lambda x: x.pad([(1, 1), (3, 5)])[::2, 2:34]), {"lanes": 4}),
    "table": (built((256,), lambda x: x[TABLE]), {"lanes": 4}),
    "swap 45 x 70": (built((45, 70), lambda x: x.T, "int8"), {"lanes": 8, "packing": "dense"}),
    "swap 53 x 90": (built((53, 90), lambda x: x.T, "int12"), {"lanes": 6, "packing": "dense"}),
    "swap 47 x 58": (built((47, 58), lambda x: x.T, "int10"), {"lanes": 5, "packing": "dense"}),
    "patches": (TESTS / "data/exports/patches.legacy.onnx", {"lanes": 4}),
    "unrolled, by element": (as_onnx(network((12, 24, 8), 4, 0.6, by_element=True)), PARALLEL | NARROW_PORT),
    "unrolled, sparse, 15 ns": (
        as_onnx(network((16, 32, 16, 5), 5, 0.75, by_element=True)),
        PARALLEL | NARROW_PORT | {"clock_period": 15},
    ),
    "shared multipliers": (built((16,), lambda x: x @ among(range(-90, 90), 16, 8), "int8"), PARALLEL | SHARED),
    "products in logic": (
        built((32,), lambda x: x @ among(range(-16, 16), 32, 8), "int6"),
        {"reuse_factor": 16, "layers": {"matmul": {"multiplier": "lut"}}},
    ),
}

HELD_OUT = {
    "autoencoder": (built((24,), lambda x: (x @ normal(24, 20)).relu() @ normal(20, 24)), {"target_cycles": 120}),
    "8-bit classifier": (
        built((196,), lambda x: (x @ among(range(-90, 90), 196, 20)).argmax(0), "uint8"),
        {"target_cycles": 400, "lanes": 7},
    ),
    "quantized CNN": (quantized_cnn(), {"target_cycles": 1200}),
    "residual, 8 channels": (
        built((1, 8, 12, 40), lambda x: residual(x, 8), "fixed<12,4>"),
        {"target_cycles": 12_000, "channels_last": True, "precision": "fixed<12,4>"},
    ),
    "image filter": (built((1, 1, 90, 600), lambda x: x.conv(normal(2, 1, 3, 3)).max(1), "uint8"), {"lanes": 1}),
    "corner turn": (built((96, 256), lambda x: x.T, "int32"), {"lanes": 4, "free_running": True}),
    "swap 59 x 42": (built((59, 42), lambda x: x.T, "int14"), {"lanes": 7, "packing": "dense"}),
    "RGB to planes": (built((48, 64, 3), lambda x: x.transpose(2, 0, 1), "uint8"), {"lanes": 4, "packing": "dense"}),
    "flip and mean": (built((60, 48), lambda x: x.flip(0) - x.mean(1, keepdims=True)), {"lanes": 4}),
    "space to depth": (TESTS / "data/exports/focus.legacy.onnx", {"lanes": 4}),
    "mirror pad": (TESTS / "data/exports/mirror_pad.legacy.onnx", {"lanes": 2}),
    "io_parallel, floats": (built((8,), lambda x: (x @ normal(8, 12) + normal(12)).relu() @ normal(12, 3)), PARALLEL),
    "io_parallel, by element, 15 ns": (
        as_onnx(network((14, 28, 12, 4), 5, 0.7, by_element=True)),
        PARALLEL | NARROW_PORT | {"clock_period": 15},
    ),
    "io_parallel, convolution": (
        built((1, 2, 5, 5), lambda x: x.conv(among(range(-7, 8), 3, 2, 3, 3)).relu().max((2, 3)), "uint4"),
        PARALLEL,
    ),
    "io_parallel, shared": (
        built((12,), lambda x: (x @ normal(12, 10)).relu() @ normal(10, 4)),
        PARALLEL | {"reuse_factor": 6},
    ),
}


def measure(model, options):
    """The estimate, and the result."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        project = hlsgen.convert(model, folder, **options)
        return project.report().to_dict()["resources"], synthesize(open_contents(project.path), place=False)


def summary(label, pick, results):
    """Over the designs for which either figure is not zero."""
    errors = {
        key: [abs(ours[key] - yosys[key]) / max(yosys[key], 1) for ours, yosys in results if ours[key] or yosys[key]]
        for key in SHOWN
    }
    return [label, *(f"{pick(errors[key] or [0]):.0%}" for key in SHOWN)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="run the calibration designs instead")
    is_held_out = not parser.parse_args().calibration
    designs = HELD_OUT if is_held_out else CALIBRATION
    results = {name: measure(*design) for name, design in designs.items()}
    rows = [["Estimate / Yosys", "LUT", "FF", "BRAM18", "DSP"]]
    rows += [[name, *(f"{ours[key]:,} / {yosys[key]:,}" for key in SHOWN)] for name, (ours, yosys) in results.items()]
    rows += [summary("median error", statistics.median, results.values()), summary("worst", max, results.values())]
    show("estimates", rows, is_whole=is_held_out)
