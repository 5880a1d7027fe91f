"""Cycles and storage over their limits, for random free-running graphs of data-moving layers.

usage: random_graphs.py [GRAPHS] [--simulate EVERY] [--worst N]

Every graph is planned. Its cycles are those that the FIFOs are sized to sustain. Every
50th graph is also compiled: it must equal the golden model and keep the hardware rules, and its cycles are then
those of the clocked simulation. The limits are worked out here, from the shapes alone.
"""

import argparse
import math
import tempfile
import warnings

import numpy as np
from manual import show

import hlsgen
from hlsgen.design.model.parts import bits_in
from hlsgen.frontends.read import read
from hlsgen.pipeline import design_of

SIZES = (2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 31, 32, 40, 61, 64, 67, 100, 128, 197, 256)
SMALLEST, LARGEST, BITS = 2_000, 200_000, 16


def random_layer(rng, shape):
    """Its text, which is also its code, and how many blocks it may store."""
    axis = int(rng.integers(len(shape)))
    size = shape[axis]
    first = int(rng.integers(size // 3 + 1))
    last = size - int(rng.integers(size // 3 + 1))
    widths = [tuple(rng.integers(0, size // 8 + 2, 2).tolist()) if at == axis else (0, 0) for at in range(len(shape))]
    layers = [
        *[(f"transpose({rng.permutation(len(shape)).tolist()})", 2.2)] * 3,
        (f"take(np.random.default_rng(0).permutation({size}), {axis})", 2.2),
        (f"flip({axis})", 1.1),
        (f"roll({rng.integers(1, size + 1)}, {axis})", 2.2),
        (f"__getitem__(np.s_[{':, ' * axis}{first}:{last}:{rng.choice([1, 1, 2, 3])}])", 0),
        (f"pad({widths})", 0),
        (
            f"{rng.choice(['sum', 'max'])}({axis}, keepdims={len(shape) == 1})",
            (1 + math.ceil(math.log2(size)) / BITS) / size,
        ),
        (str(rng.choice(["relu()", f"__add__(np.arange({shape[-1]}))"])), 0),
    ]
    return layers[rng.integers(len(layers))]


def random_case(seed):
    """The model, its options, its text, the limit on cycles, and the target for storage."""
    rng = np.random.default_rng(seed)
    shape = (1,)
    while not SMALLEST <= math.prod(shape) <= LARGEST:
        shape = tuple(rng.choice(SIZES, rng.integers(2, 5)).tolist())
    lanes, is_dense = int(rng.choice([1, 2, 3, 4, 6, 8, 16])), bool(rng.integers(2))
    tensors, text, storage = [hlsgen.Input("x", shape, f"int{BITS}")], "x", 0
    for _ in range(rng.integers(1, 4)):
        code, blocks = random_layer(rng, tensors[-1].shape)
        tensors.append(eval(f"x.{code}", {"x": tensors[-1], "np": np}))
        text, storage = f"{text}.{code}", storage + blocks * tensors[-2].size + 64 * lanes
    ports = [x.size if is_dense else x.shape[-1] for x in (tensors[0], tensors[-1])]
    port_beats = [
        x.size // row * math.ceil(row / lanes) for x, row in zip((tensors[0], tensors[-1]), ports, strict=True)
    ]
    limit = max(*port_beats, *(math.ceil(x.size / lanes) for x in tensors))
    options = {"lanes": lanes, "packing": "dense"} if is_dense else {"ports": {name: {"lanes": lanes} for name in "xy"}}
    model = hlsgen.Model([tensors[0]], {"y": tensors[-1]})
    text = f"{shape} {text}, {lanes} lanes, {'dense' if is_dense else 'rows'}"
    return model, options | {"free_running": True}, text, limit, storage * BITS, lanes


def measure(seed, simulate):
    model, options, text, limit, storage, lanes = random_case(seed)
    reading = read(model, [options])
    design = design_of(reading.graph, reading.options)
    cycles = design.period
    bits = sum(bits_in(layer.parts(), "ram", "registers") for layer in design.layers)
    bits += sum(design.depths[channel.identifier] * channel.beat_bits for channel in design.inner_channels)
    width = max(channel.lanes for layer in design.layers for channel in layer.inputs + layer.outputs)
    if simulate:
        with tempfile.TemporaryDirectory() as folder:
            project = hlsgen.convert(model, folder, **options)
            project.verify(samples=6)
            cycles = project.report(check=True).to_dict()["cycles_per_frame"]
    return cycles / limit, bits / storage, width / lanes, f"{seed}: {text}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", type=int, nargs="?", default=1000)
    parser.add_argument("--simulate", type=int, default=50)
    parser.add_argument("--worst", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", hlsgen.DesignWarning)
    results = [measure(seed, (seed + 1) % arguments.simulate == 0) for seed in range(arguments.graphs)]
    rows = [[f"{len(results):,} random graphs", "Median", "95th percentile", "Worst"]]
    figures = ("Clocks over their limit", "Storage over its allowance", "Widest stream over the ports")
    for at, name in enumerate(figures):
        rows.append([name, *(f"{value:.2f}" for value in np.percentile([each[at] for each in results], [50, 95, 100]))])
        for result in sorted(results, key=lambda result: -result[at])[: arguments.worst]:
            print(f"{name} {result[at]:.2f}: {result[-1]}")
    show("random graphs", rows)


if __name__ == "__main__":
    main()
