"""Quantizers with widths for each element, and those that are written out with Round, Floor and Ceil."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from onnx import helper
from support import IO_TYPES, node, onnx_model, run_onnxruntime, side_by_side
from support.oracles import graph_of

import hlsgen
from hlsgen.graph.cast_each import CastEach
from hlsgen.graph.network import Dense
from hlsgen.types import ROUNDINGS

OVERFLOWS = ("WRAP", "SAT", "SAT_SYM")
HALF = Fraction(1, 2)
WHOLE = {
    "TRN": math.floor,
    "TRN_ZERO": math.trunc,
    "RND": lambda x: math.floor(x + HALF),
    "RND_MIN_INF": lambda x: math.ceil(x - HALF),
    "RND_INF": lambda x: math.trunc(x + (HALF if x > 0 else -HALF)),
    "RND_ZERO": lambda x: math.ceil(x - HALF) if x > 0 else math.floor(x + HALF),
    "RND_CONV": round,
}


@np.vectorize
def fixed(x, signed, integer, fraction, rounding, overflow):
    bits, unit = int(signed + integer + fraction), Fraction(2) ** -int(fraction)
    if bits <= 0:
        return 0.0
    code, low = WHOLE[rounding](Fraction(x) / unit), -(1 << bits - 1) if signed else 0
    high = low + (1 << bits) - 1
    if overflow == "WRAP":
        return float(((code - low) % (1 << bits) + low) * unit)
    return float(min(max(code, -high if signed and overflow == "SAT_SYM" else low), high) * unit)


def random_widths(rng, shape):
    return {"k": rng.integers(0, 2, shape), "i": rng.integers(-2, 4, shape), "f": rng.integers(-1, 4, shape)}


def with_fixed_quantizer(before, widths, shape, constants=(), **modes):
    last = node("FixedQuant", f"{'a' if before else 'x'} k i f", domain="hlsgen", **modes)
    return onnx_model([*before, last], {"x": shape}, constants=widths | dict(constants), opset=20)


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_every_mode_in_the_firmware(tmp_path, io_type):
    rng, shape = np.random.default_rng(0), (3, 5)
    widths = {modes: random_widths(rng, shape) for modes in itertools.product(ROUNDINGS, OVERFLOWS)}
    models = {
        "_".join(modes): with_fixed_quantizer([], own, shape, rounding=modes[0], overflow=modes[1])
        for modes, own in widths.items()
    }
    x = (rng.integers(-600, 600, (60, *shape)) / 32).astype("f4")
    ports = {f"{name}/x": {"precision": "fixed<11,6>"} for name in models}
    project = hlsgen.convert(side_by_side(models), tmp_path, io_type=io_type, ports=ports)
    result = project.verify(dict.fromkeys(ports, x), tolerance=0)
    for modes, own in widths.items():
        expected = fixed(x.astype(float), *own.values(), *modes)
        np.testing.assert_array_equal(result.outputs[f"{'_'.join(modes)}/y"], expected, err_msg=str(modes))


@pytest.mark.parametrize("widths_shape", [(), (7,)])
def test_a_port_loses_nothing_that_its_quantizers_need(tmp_path, widths_shape):
    rng = np.random.default_rng(1)
    ties = rng.integers(-700, 700, (150, 7)) / 16
    x = np.concatenate([ties, ties + 2.0**-14, ties - 2.0**-14]).astype("f4")
    widths = {modes: random_widths(rng, widths_shape) for modes in itertools.product(ROUNDINGS, OVERFLOWS)}
    models = {
        "_".join(modes): with_fixed_quantizer(
            [node("Identity", "x", "a")], own, (7,), rounding=modes[0], overflow=modes[1]
        )
        for modes, own in widths.items()
    }
    project = hlsgen.convert(side_by_side(models), tmp_path, port_format="dma")
    data = {f"{name}/x": x for name in models}
    got, ports = project.golden(data), graph_of(side_by_side(models)).inputs
    for modes, own in widths.items():
        name = "_".join(modes)
        np.testing.assert_array_equal(got[f"{name}/y"], fixed(x.astype(float), *own.values(), *modes), err_msg=name)
        assert ports[f"{name}/x"].type.width <= 10
    for port in project._contents.host_ports(inputs=True):
        np.testing.assert_array_equal(port.quantizer.codes(x), ports[port.name].op.quantizer(x))


BEFORE = {
    "mean": ([node("ReduceMean", "q axes", "a", keepdims=0)], {"axes": [0]}),
    "leaky": ([node("LeakyRelu", "q", "a", alpha=0.3)], {}),
    "tanh": ([node("Tanh", "q", "a")], {}),
    "gains": ([node("Mul", "q gains", "a")], {"gains": [0.3, -1.7, 2.2, 0.011, 5.0]}),
}


@pytest.mark.parametrize("before", BEFORE)
def test_functions_before_the_quantizer_are_exact(tmp_path, before):
    rng, (nodes, constants) = np.random.default_rng(2), BEFORE[before]
    nodes = [node("FixedQuant", "x one three three", "q", domain="hlsgen"), *nodes]
    models = {
        "_".join(modes): with_fixed_quantizer(
            nodes,
            random_widths(rng, 5),
            (6, 5),
            constants | {"one": 1, "three": 3},
            rounding=modes[0],
            overflow=modes[1],
        )
        for modes in [("RND", "WRAP"), ("RND_CONV", "SAT"), ("TRN", "SAT_SYM"), ("RND_ZERO", "WRAP")]
    }
    project = hlsgen.convert(side_by_side(models), tmp_path)
    x = (rng.integers(-64, 64, (200, 6, 5)) / 8).astype("f4")
    assert project.verify({f"{name}/x": x for name in models}, tolerance=0).source["max_error"] == 0


def test_widths_for_each_element_are_one_node():
    widths = random_widths(np.random.default_rng(3), 64)
    graph = graph_of(with_fixed_quantizer([node("Relu", "x", "a")], widths, (64,), rounding="RND"))
    assert sum(isinstance(x.op, CastEach) for x in graph.nodes) == 1 and len(graph.nodes) < 10


@pytest.mark.parametrize(("signed", "narrow", "least"), [(1, 0, 2), (1, 1, 1), (0, 1, 1)])
def test_qonnx_bit_widths_for_each_channel_and_element(tmp_path, signed, narrow, least):
    rng, flags = np.random.default_rng(4), {"signed": signed, "narrow": narrow}
    bits = {"by_element": (3, 4), "by_weight": (4, 5), "by_channel": (5,)}
    bits = {
        name: rng.permutation(np.resize(np.arange(least, 7.0), math.prod(s))).reshape(s) for name, s in bits.items()
    }
    constants = bits | {"w": rng.normal(size=(4, 5)), "s": 2.0 ** -rng.integers(1, 4, 4), "t": 0.125, "z": 0.0}
    nodes = [
        node("Quant", "x s z by_element", "a", **flags),
        node("Quant", "w t z by_weight", "b", **flags),
        node("MatMul", "a b", "c"),
        node("IntQuant", "c t z by_channel", **flags),
    ]

    def quantized(values, scale, widths):
        low, high = (narrow - 2 ** (widths - 1), 2 ** (widths - 1) - 1) if signed else (0, 2**widths - 1 - narrow)
        codes = np.clip(np.rint(values / scale), low, high)
        return np.where(signed & (widths == 1), np.where(values >= 0, 1, -1), codes) * scale

    x = (rng.integers(-200, 200, (6, 3, 4)) / 64).astype("f4")
    sums = quantized(x, constants["s"], bits["by_element"]) @ quantized(constants["w"], 0.125, bits["by_weight"])
    result = hlsgen.convert(onnx_model(nodes, {"x": (3, 4)}, constants=constants), tmp_path).verify(x, tolerance=0)
    np.testing.assert_array_equal(result.outputs, quantized(sums, 0.125, bits["by_channel"]))


@pytest.mark.parametrize("operator", ["Round", "Floor", "Ceil"])
def test_written_out_quantizers(tmp_path, operator):
    def quantizer(x, y):
        steps = [("Div", " s"), (operator, ""), ("Add", " z"), ("Clip", " low high"), ("Sub", " z"), ("Mul", " s")]
        names = [x, *(f"{y}{at}" for at in range(5)), y]
        return [node(op, names[at] + others, names[at + 1]) for at, (op, others) in enumerate(steps)]

    rng = np.random.default_rng(5)
    constants = {"s": 0.3, "z": 1.0, "low": -8.0, "high": 7.0, "w": rng.normal(size=(6, 4))}
    nodes = [*quantizer("x", "a"), *quantizer("w", "b"), node("MatMul", "a b"), node(operator, "x", "whole")]
    model = onnx_model(nodes, {"x": (1, 6)}, ("y", "whole"), constants)
    x = (rng.integers(-48, 48, (50, 1, 6)) / 16).astype("f4")
    got = hlsgen.convert(model, tmp_path).predict(x)
    expected = [run_onnxruntime(model, {"x": sample}) for sample in x]
    np.testing.assert_array_equal(got["whole"], [each["whole"] for each in expected])
    np.testing.assert_allclose(got["y"], [each["y"] for each in expected], atol=1e-5)
    (product,) = (x for x in graph_of(model).nodes if isinstance(x.op, Dense))
    assert np.abs(product.op.weights).max() <= 9 and product.inputs[0].type.width <= 5


def test_an_input_that_saturates_is_no_tie(tmp_path):
    project = hlsgen.convert(onnx_model([node("Round", "x")], {"x": (4,)}), tmp_path)
    with pytest.raises(hlsgen.Error):
        project.verify(np.array([1, 2, 3, 500.0]))


def test_rounding_a_constant_leaves_a_model_a_float_one():
    model = onnx_model([node("Floor", "c", "a"), node("Add", "x a")], {"x": (4,)}, constants={"c": 1.5})
    assert graph_of(model).inputs["x"].type.width == 16


def test_widths_that_are_refused(tmp_path):
    wide = with_fixed_quantizer([], {"k": [1, 1], "i": [40, 0], "f": [0, 30]}, (2,))
    with pytest.raises(hlsgen.Error, match="span 71 bits together"):
        hlsgen.convert(wide, tmp_path)
    quant = helper.make_node("Quant", ["x", "s", "s", "b"], ["y"], domain="qonnx.custom_op.general", signed=1, narrow=0)
    with pytest.raises(hlsgen.Error, match=r"bit width \[2.5, 4.0\] is not supported"):
        hlsgen.convert(onnx_model([quant], {"x": (2,)}, constants={"s": 1.0, "b": [2.5, 4.0]}), tmp_path)
