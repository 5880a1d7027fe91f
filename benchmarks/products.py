"""Products beside da4ml's and FINN's, by the open tools.

Area is by Yosys for UltraScale+, and counts inverters, shift registers and distributed RAM as LUTs. Carry chains
count on neither side. Clocks are by nextpnr on an ECP5-85k, whose noise is about 4%. A latency is the registers on
a path from input to output, times the placed period. da4ml runs here, with two adders a stage. FINN's figures are
for the RTL MVU of its dev branch at PE 16 and SIMD 8 under the same tools, and are not measured in this run.
"""

import argparse
import json
import re
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from da4ml.codegen import RTLModel
from da4ml.trace import FixedVariableArray, comb_trace, to_pipeline
from da4ml.trace.ops import quantize, relu
from manual import show
from msgspec.structs import replace

import hlsgen
from hlsgen.report.text import number
from hlsgen.rtl.run.synthesis import area_of, clock_of, synthesize
from hlsgen.rtl.verilog import KernelModule, Pins, Verilog, build_verilog
from hlsgen.store.contents import open_contents

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import node, onnx_model, single

PEER_TOP = """module peer_top (input wire ap_clk, input wire ap_rst_n,
    input wire [{inputs} - 1:0] x, input wire x_ap_vld,
    output wire [{outputs} - 1:0] y, output wire y_ap_vld);
    peer peer (.clk(ap_clk), .model_inp(x), .model_out(y));
    assign y_ap_vld = x_ap_vld;
endmodule
"""


class Layer(NamedTuple):
    widths: tuple
    """The sign, integer and fractional bits to which its inputs are rounded, and in which they wrap."""
    weights: np.ndarray
    bias: np.ndarray


def network(sizes, bits, zeros, by_element=False):
    """Each layer has a bias and a Relu. The inputs have 8 bits, or with `by_element` from none to 8."""
    rng, layers = np.random.default_rng(sizes), []
    for at, (inputs, outputs) in enumerate(pairwise(sizes)):
        signs, integers, fractions = (np.full(inputs, each) for each in (int(at == 0), 3 + (at > 0), 4))
        if by_element:
            integers, fractions = rng.integers(0, 4, inputs), rng.integers(-1, 5, inputs)
        weights = rng.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), (inputs, outputs))
        weights = weights * (rng.random(weights.shape) >= zeros) / 2**bits
        layers.append(Layer((signs, integers, fractions), weights, rng.integers(-32, 32, outputs) / 32))
    return layers


UNROLLED = {
    "16 x 32, 5 bits, half zero": network((16, 32), 5, 0.5),
    "16 x 16, 8 bits, dense": network((16, 16), 8, 0),
    "64 x 32, 4 bits, 90% zero": network((64, 32), 4, 0.9),
    "32 x 32, widths by element": network((32, 32), 5, 0.6, by_element=True),
    "16-64-32-32-5, by element": network((16, 64, 32, 32, 5), 5, 0.7, by_element=True),
}
NARROW_PORT = {"ports": {"x0": {"precision": "fixed<8,4>"}}}
FINN = {4: {"lut": 3744, "dsp": 32}, 8: {"lut": 5755, "dsp": 64}}


def as_onnx(layers):
    nodes, constants = [], {}
    for at, (widths, weights, bias) in enumerate(layers):
        constants |= dict(zip((f"{key}{at}" for key in "kifwb"), (*widths, weights, bias), strict=True))
        modes = {"domain": "hlsgen", "rounding": "RND", "overflow": "WRAP"}
        nodes += [
            node("FixedQuant", f"x{at} k{at} i{at} f{at}", f"q{at}", **modes),
            node("MatMul", f"q{at} w{at}", f"p{at}"),
            node("Add", f"p{at} b{at}", f"s{at}"),
            node("Relu", f"s{at}", f"x{at + 1}"),
        ]
    return onnx_model(nodes, {"x0": (1, len(layers[0].weights))}, [f"x{len(layers)}"], constants)


def ours(model, place, **options):
    with tempfile.TemporaryDirectory() as folder:
        project = hlsgen.convert(model, folder, **options)
        clocks = project.verify(samples=4, simulator="rtl").clocks
        contents = open_contents(project.path)
        stages, summary = clocks["latency_cycles"] - 1, build_verilog(contents).summary
        return synthesize(contents, place) | {"stages": stages, "summary": summary}


def da4ml(layers, place, summary):
    """It is measured in the place of the design that `summary` describes."""
    y = x = FixedVariableArray.from_kif(*(np.full(len(layers[0].weights), bits) for bits in (1, 3, 4)))
    for widths, weights, bias in layers:
        y = relu(quantize(y, *widths, overflow_mode="WRAP", round_mode="RND") @ weights + bias)
    logic = comb_trace(x, y)
    pipeline = to_pipeline(logic, 2, verbose=False)
    inputs, outputs = (int(np.sum(kifs)) for kifs in (logic.inp_kifs, logic.out_kifs))
    with tempfile.TemporaryDirectory() as name:
        RTLModel(pipeline, "peer", name).write()
        sources = [
            path.read_text() for path in Path(name, "src").rglob("*.v") if not re.search("wrapper|lookup", path.name)
        ]
        ports = [Pins("x", True, {"TDATA": inputs}), Pins("y", False, {"TDATA": outputs})]
        kernel = KernelModule("peer", "peer", "peer", len(pipeline.solutions), [], [])
        verilog = Verilog(Path(name), replace(summary, top="peer_top", ports=ports, kernels=[kernel]), None)
        verilog.path.write_text("\n".join([*sources, PEER_TOP.format(inputs=inputs, outputs=outputs)]))
        clock = clock_of(verilog) if place else {"mhz": None}
        return area_of(verilog, "xcup") | clock | {"stages": kernel.stages}


def unrolled_row(name, layers, place, remembered):
    place = place and len(layers) == 1
    key = f"{name}, {place}"
    own = ours(as_onnx(layers), place, io_type="io_parallel", **NARROW_PORT)
    peer = remembered[key] = remembered.get(key) or da4ml(layers, place, own["summary"])
    cells = [number(side[key]) for side in (own, peer) for key in ("lut", "ff", "stages", "mhz")]
    latency = place and f"{own['stages'] / own['mhz'] / (peer['stages'] / peer['mhz']):.2f}"
    return [name, *cells, f"{own['lut'] / peer['lut']:.2f}", latency or "-"]


def weights_of(bits, *shape):
    return np.random.default_rng(bits).integers(-(1 << bits - 1), 1 << bits - 1, shape)


def folded_row(name, bits):
    model = single(lambda x: x @ weights_of(bits, 128, 32), (128,), f"int{bits}")
    layers, ports = {"matmul": {"simd": 8, "pe": 16}}, {"x": {"lanes": 8}, "y": {"lanes": 16}}
    own = ours(model, False, layers=layers, ports=ports, free_running=True)
    ratios = [f"{own[key] / FINN[bits][key]:.2f}" for key in ("lut", "dsp")]
    return [name, *(number(own[key]) for key in ("lut", "ff", "dsp")), *map(number, FINN[bits].values()), *ratios]


def two_tensors():
    a, b = hlsgen.Input("a", (16, 32), "int8"), hlsgen.Input("b", (32, 16), "int8")
    return hlsgen.Model([a, b], a @ b)


def recurrent():
    constants = {"w": weights_of(8, 1, 8, 4) / 256, "r": weights_of(8, 1, 8, 8) / 512}
    return onnx_model([node("RNN", "x w r", "y", hidden_size=8)], {"x": (6, 1, 4)}, constants=constants)


def folded(bits):
    return single(lambda x: x @ weights_of(bits, 64, 16), (64,), f"int{bits}")


EIGHT_BY_FOUR = {"layers": {"matmul": {"simd": 8, "pe": 4}}, "lanes": 8}
EIGHT_BY_TWO = {"layers": {"matmul": {"simd": 8, "pe": 2}}, "lanes": 8}
NARROW_DSPS = {"backend": "oneapi"}
CLOCKED = {
    "product, 4 bits": (folded(4), EIGHT_BY_FOUR),
    "product, 8 bits": (folded(8), EIGHT_BY_FOUR),
    "product, 8 bits, for Agilex": (folded(8), EIGHT_BY_FOUR | NARROW_DSPS),
    "product, 16 bits": (folded(16), {"reuse_factor": 128, "lanes": 8}),
    "window": (
        single(lambda x: x.conv(weights_of(8, 4, 4, 3, 3), pads=1), (1, 4, 16, 16), "int8"),
        {"reuse_factor": 18, "channels_last": True},
    ),
    "matmul": (two_tensors(), EIGHT_BY_TWO),
    "matmul, for Agilex": (two_tensors(), EIGHT_BY_TWO | NARROW_DSPS),
    "scan": (recurrent(), {"reuse_factor": 8, "precision": "fixed<16,6>"}),
}


def clocked_row(name, model, options):
    own = ours(model, True, free_running=True, **options)
    return [name, *(number(own[key]) for key in ("lut", "ff", "dsp", "mhz"))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="run only the cases whose name has this in it")
    parser.add_argument("--area-only", action="store_true", help="skip placement, which takes most of the time")
    parser.add_argument("--peer", type=Path, help="keep da4ml's figures in this file, and take those that it has")
    given = parser.parse_args()
    remembered = json.loads(given.peer.read_text()) if given.peer and given.peer.exists() else {}
    is_whole, sides = not (given.word or given.area_only), ["LUT", "FF", "Stages", "MHz"]
    unrolled = [["Unrolled", *sides, "da4ml's LUT", *sides[1:], "LUT ratio", "Latency ratio"]]
    unrolled += [
        unrolled_row(*case, not given.area_only, remembered) for case in UNROLLED.items() if given.word in case[0]
    ]
    if given.peer:
        given.peer.write_text(json.dumps(remembered))
    show("unrolled products", unrolled, is_whole=is_whole)
    packed = [["Folded", "LUT", "FF", "DSP", "FINN's LUT", "DSP", "LUT ratio", "DSP ratio"]]
    packed += [folded_row(name, bits) for bits in FINN if given.word in (name := f"128 x 32, {bits} bits")]
    show("folded products", packed, is_whole=is_whole)
    clocked = [["At 8 lanes", "LUT", "FF", "DSP", "MHz"]]
    clocked += [
        clocked_row(name, *case) for name, case in CLOCKED.items() if given.word in name and not given.area_only
    ]
    show("clocks of products", clocked, is_whole=is_whole)


if __name__ == "__main__":
    main()
