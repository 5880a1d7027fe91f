"""Functions, comparisons, normalizations and upsampling between quantizers, and MultiThreshold."""

import numpy as np
import pytest
from support import QONNX, side_by_side
from support.networks import chain, plain, quant
from support.oracles import graph_of, run_executor, run_golden

import hlsgen

RNG = np.random.default_rng(0)
CONSTANTS = {"one": 1.0, "half": 0.5, "root": 2**0.5, "two": 2.0, "level": np.float32(0.037) * 3, "zero": 0.0}
CONSTANTS |= {"slopes": np.array([-0.3, 0.1, 0.7, 0.2, 1.5]), "gains": RNG.normal(size=5), "last": [-1]}
CONSTANTS |= {"weights": RNG.normal(size=(5, 5)) / 3, "offsets": RNG.normal(size=5) / 3}


def lines(text):
    return [plain(op, operands, result) for result, _, op, *operands in map(str.split, text.split(";"))]


UNARY = ("Abs", "Neg", "Sign", "Exp", "Erf", "Gelu", "Softplus", "HardSigmoid", "HardSwish")
OF_ONE_VALUE = {op: lines(f"b = {op} a") for op in UNARY}
OF_ONE_VALUE |= {
    "PRelu": lines("b = PRelu a slopes"),
    "square": lines("b = Pow a two"),
    "root": lines("r = Relu a; b = Sqrt r"),
    "Log": lines("r = Abs a; s = Add r half; b = Log s"),
    "Reciprocal": lines("s = Add a half; b = Reciprocal s"),
    "Max": lines("m = Max a slopes; b = Min m one"),
    "SiLU": lines("s = Sigmoid a; b = Mul a s"),
    "softsign": lines("m = Abs a; s = Add m one; b = Div a s"),
    "Gelu with Erf": lines("d = Div a root; e = Erf d; s = Add e one; p = Mul a s; b = Mul p half"),
    "above a level": lines("c = Greater a level; b = Where c a zero"),
    "from a level": lines("c = LessOrEqual level a; b = Where c a zero"),
    "at a level": lines("c = Equal a level; b = Where c one a"),
}
OF_A_ROW = {
    "LayerNormalization": lines("b = LayerNormalization a gains offsets"),
    "LogSoftmax": lines("b = LogSoftmax a"),
    "norm": lines("n = ReduceL2 a last; s = Add n half; b = Div a s"),
    "written out": lines("s = Pow a two; m = ReduceMean s last; e = Add m half; r = Sqrt e; b = Div a r"),
    "ReduceL1": lines("b = ReduceL1 a last"),
}
AFTER_A_QUANTIZER = [quant("x", "a", 0.037, 8)]
AFTER_A_SUM = [quant("x", "q", 0.037, 8), quant("weights", "w", RNG.uniform(0.011, 0.019, 5), 6)]
AFTER_A_SUM += lines("t = MatMul q w; a = Add t offsets")


def network(before, between, shape=(400, 5), bits=8, **constants):
    layers = [*before, *between, quant("b", "y", 7.3 / 2**bits, bits)]
    read = {name for each, _ in layers for name in each.input}
    return chain(layers, shape, 20, **{name: x for name, x in (CONSTANTS | constants).items() if name in read})


def levels_off(model, bits=8):
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    data = {"x": np.random.default_rng(1).uniform(-4.8, 4.8, shape).astype("f4")}
    return np.rint(np.abs(run_golden(model, data)["y"] - run_executor(model, data)["y"]) / (7.3 / 2**bits))


@pytest.mark.parametrize("name", OF_ONE_VALUE)
def test_a_function_of_one_value_gives_the_executors_levels(name):
    for before in (AFTER_A_QUANTIZER, AFTER_A_SUM):
        assert not levels_off(network(before, OF_ONE_VALUE[name])).any()


@pytest.mark.parametrize("name", OF_A_ROW)
def test_a_function_of_a_row_is_seldom_a_level_off(name):
    for before in (AFTER_A_QUANTIZER, AFTER_A_SUM):
        off = levels_off(network(before, OF_A_ROW[name]))
        assert off.max() <= 1
        assert off.mean() <= 0.001


def test_upsampling():
    shape, kernel = (1, 4, 5, 7), RNG.normal(size=(4, 3, 3, 3)) / 4
    scales = RNG.uniform(0.02, 0.04, (1, 3, 1, 1))
    between = [quant("kernel", "w", scales, 5), plain("ConvTranspose", "a w", "b", strides=[2, 2], group=2)]
    assert not levels_off(network(AFTER_A_QUANTIZER, between, shape, kernel=kernel)).any()
    between = [plain("Resize", ["a", "", "scales"], "b", mode="linear")]
    assert not levels_off(network(AFTER_A_QUANTIZER, between, shape, scales=[1, 1, 2, 2.0])).any()


def thresholded(before, shape, thresholds, **attributes):
    step = plain("MultiThreshold", "a limits", domain=QONNX, out_dtype="INT8", **attributes)
    read = {name for each, _ in before for name in each.input}
    return chain(
        [*before, step], shape, 20, limits=thresholds, **{name: CONSTANTS[name] for name in read & set(CONSTANTS)}
    )


def test_multi_threshold(tmp_path):
    limits, on_levels = RNG.normal(size=(5, 6)), np.float32(0.037) * np.array([[-7, 3, 3, 40]], "f4")
    models = {
        "pixels": thresholded(lines("a = Mul x half"), (1, 5, 2, 3), limits * 99, out_bias=-3.0),
        "nhwc": thresholded(lines("a = Identity x"), (1, 2, 3, 5), limits, data_layout="NHWC", out_scale=0.3),
        "on_levels": thresholded(AFTER_A_QUANTIZER, (9, 5), on_levels, out_scale=2.0, out_bias=-1.0),
        "falling": thresholded([*AFTER_A_SUM[:-1], *lines("a = Mul t gains")], (9, 5), limits),
        "curved": thresholded([*AFTER_A_SUM[:-1], *lines("a = Gelu t")], (9, 5), limits / 4),
    }
    project = hlsgen.convert(side_by_side(models), tmp_path, lanes=5)
    data = {name: RNG.integers(-99, 99, (30, *shape)) / 64 for name, shape in project.input_shapes.items()}
    data["pixels/x"] *= 256
    assert project.verify(data).source["max_error"] < 1e-6
    with pytest.raises(hlsgen.Error, match=r"thresholds have shape \(5, 6\).*one row of numbers, or 4"):
        graph_of(thresholded(AFTER_A_QUANTIZER, (9, 4), limits))
