"""The ONNX reader against onnxruntime: what it computes, and what it rejects."""

import itertools
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from support import EXPORTS, cli, node, onnx_model, run_onnxruntime
from support.networks import chain, plain, quant
from support.oracles import graph_of, run_executor, run_golden

import hlsgen
from hlsgen.frontends.onnx import registry

onnxruntime.set_default_logger_severity(4)
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
NEAREST = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def assert_same(model, data, **options):
    got = run_golden(model, data, **options)
    for name, expected in run_onnxruntime(model, data).items():
        np.testing.assert_array_equal(got[name], expected, err_msg=name)


def check_resizes(pairs, opset, operands, **attributes):
    """Each pair is a length, and its new length or its scale."""
    names = [f"{size} by {change}" for size, change in pairs]
    nodes = [
        onnx.helper.make_node("Resize", [f"x{size}", *operands, f"s{change}"], [name], **attributes)
        for (size, change), name in zip(pairs, names, strict=True)
    ]
    data = {f"x{size}": np.arange(size, dtype="f4") for size, _ in pairs}
    constants = {f"s{change}": [change] for _, change in pairs}
    model = onnx_model(nodes, {name: x.shape for name, x in data.items()}, names, constants, opset)
    assert_same(model, data, precision="int16")


SIZES = [
    (20, 6),
    (14, 19),
    (28, 38),
    *itertools.product((1, 3, 7, 11, 14, 18, 23, 111), (1, 2, 13, 19, 21, 26, 29, 39)),
]
SIZES = sorted({*SIZES, *map(tuple, np.random.default_rng(0).integers(1, 300, (150, 2)).tolist())})
SCALES = list(itertools.product((5, 7, 10, 23, 60), (0.3, 0.6, 0.7, 1.0, 1.05, 1.1, 1.7, 2.0, 2.3, 3.0)))


@pytest.mark.parametrize(
    ("coordinates", "nearest"), list(itertools.product([*COORDINATES, "tf_half_pixel_for_nn"], NEAREST))
)
def test_resize_picks_onnxruntimes_pixels(coordinates, nearest):
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": nearest}
    check_resizes(SIZES, 19, ["", ""], **attributes)
    check_resizes(SCALES, 19, [""], **attributes)


def test_resize_of_opset_10_and_with_an_aspect_ratio():
    check_resizes(SCALES, 10, [])
    x = np.arange(14 * 23, dtype="f4").reshape(14, 23)
    for policy, sizes in itertools.product(("not_larger", "not_smaller"), ([19, 6], [7, 40], [14, 24], [21, 35])):
        resize = node("Resize", ["x", "", "", "s"], keep_aspect_ratio_policy=policy)
        assert_same(onnx_model([resize], {"x": x.shape}, constants={"s": sizes}), {"x": x}, precision="int16")


@pytest.mark.parametrize("length", [1, 2, 8, 9, 17, 101, 128, 129, 511, 1000, 4096, 65537, (1 << 21) + 1])
def test_softmax_sums_to_one_at_any_length(length):
    rng = np.random.default_rng(0)
    rows = [np.zeros(length), rng.normal(size=length) * 3]
    if length < 1 << 20:  # one value above a level floor makes every sum from 1 to the length
        rows += [np.where(np.arange(length), -drop, 0) for drop in np.linspace(0, 22, 61)]
        rows += [np.where(np.arange(length), -drop, 0) for drop in np.linspace(0, 3, 200 if length < 200 else 1)]
    x = np.rint(np.array(rows) * 1024) / 1024
    y = run_golden(onnx_model([node("Softmax", "x")], {"x": x.shape}), {"x": x})["y"].astype("f8")
    powers = np.exp(x - x.max(1, keepdims=True))
    assert np.abs(y.sum(1) - 1).max() < 0.01
    assert np.abs(y - powers / powers.sum(1, keepdims=True)).max() < 0.01


def test_a_long_softmax_in_cpp(tmp_path):
    project = hlsgen.convert(onnx_model([node("Softmax", "x")], {"x": (3, 4096)}), tmp_path, lanes=8)
    np.testing.assert_allclose(project.predict(np.ones((3, 4096))).sum(1), 1, atol=0.01)
    assert project.verify().passed


@pytest.mark.parametrize("precision", ["fixed<16,6>", "fixed<20,5>", "fixed<6,4>", "int12", "fixed<10,-3>"])
def test_table_bounds_hold_for_every_code(precision):
    type = hlsgen.types.parse_type(precision)
    x = (np.arange(type.low, type.high + 1) * 2.0**-type.fraction).astype("f4")
    cases = [("Sigmoid", {}, 0.003), ("Tanh", {}, 0.003), ("Selu", {}, 0.006)]
    cases += [("Elu", {"alpha": alpha}, 0.006) for alpha in (0.01, 2.0, 2.01, 64.0, 128.0, -128.0)]
    for op, attributes, bound in cases:
        model = onnx_model([node(op, "x", **attributes)], {"x": x.shape})
        error = run_golden(model, {"x": x}, precision=precision)["y"] - run_onnxruntime(model, {"x": x})["y"]
        assert np.abs(error[x <= 0] if op == "Selu" else error).max() <= bound, (op, attributes)


def one(op, shape, *constants, opset=18, dtype=np.float32, outputs="y", **attributes):
    names = {f"c{at}": value for at, value in enumerate(constants) if value is not None}
    inputs = ["x", *(f"c{at}" if value is not None else "" for at, value in enumerate(constants))]
    return onnx_model([node(op, inputs, outputs, **attributes)], {"x": (dtype, shape)}, outputs.split(), names, opset)


IMAGE, KERNEL, ones = (1, 3, 5, 7), np.ones((2, 3, 3, 2)), np.ones
INVALID = {
    "gains for rows": one("BatchNormalization", (5, 1), *[ones(5)] * 4),
    "one gain": one("BatchNormalization", IMAGE, *[ones(1)] * 4),
    "gain matrix": one("BatchNormalization", IMAGE, *[ones((3, 1))] * 4),
    "kernel_shape": one("Conv", IMAGE, KERNEL, kernel_shape=[2, 3]),
    "short bias": one("Conv", IMAGE, KERNEL, ones(1)),
    "bias matrix": one("Conv", IMAGE, KERNEL, ones((6, 2))),
    "pads twice": one("Conv", IMAGE, KERNEL, pads=[1] * 4, auto_pad="VALID"),
    "groups": one("Conv", IMAGE, KERNEL, group=2),
    "negative pads": one("Conv", IMAGE, KERNEL, pads=[-1, 0, 0, 0]),
    "Conv alpha": one("Conv", IMAGE, KERNEL, alpha=2.0),
    "pool of padding": one("MaxPool", IMAGE, kernel_shape=[2, 2], pads=[2, 0, 0, 0]),
    "mean of padding": one("AveragePool", IMAGE, kernel_shape=[2, 2], pads=[0, 0, 0, 3]),
    "flat pool": one("GlobalAveragePool", (3, 5)),
    "C too large": one("Gemm", (1, 5), ones((5, 2)), ones((3, 2))),
    "C of rank 3": one("Gemm", (3, 5), ones((5, 2)), ones((1, 3, 2))),
    "inner size": one("MatMul", (3, 5), ones((4, 2))),
    "mixed types": one("Add", (3, 5), np.int64(2)),
    "three addends": one("Add", (3, 5), 1.0, 2.0),
    "vector bound": one("Clip", (3, 5), ones(5)),
    "old attribute": one("Clip", (3, 5), min=0.0),
    "misspelt attribute": one("Softmax", (3, 5), axes=0),
    "integer sigmoid": one("Sigmoid", (3, 5), dtype=np.int32),
    "integer slope": one("LeakyRelu", (3, 5), alpha=1),
    "short repeats": one("Tile", (3, 5), [2]),
    "float shape": one("Reshape", (3, 5), [5.0, 3.0]),
    "negative perm": one("Transpose", (3, 5), perm=[-1, 0]),
    "numpy's pad mode": one("Pad", (3, 5), [0, 1, 0, 1], mode="symmetric"),
    "two pad values": one("Pad", (3, 5), [0, 1, 0, 1], [0.0, 0.0]),
    "uneven split": one("Split", (7,), outputs="y z", opset=13),
    "negative part": one("Split", (7,), [8, -1], outputs="y z"),
    "no parts": one("Split", (8,), outputs="y z"),
    "step of zero": one("Slice", (7,), [0], [5], [0], [0]),
    "float index": one("Gather", (7,), [1.0]),
    "far index": one("Gather", (7,), [7]),
    "scales and sizes": one("Resize", (7,), None, [2.0], [14]),
    "shrinking Upsample": one("Upsample", (8,), [0.5], opset=9),
    "nearest antialias": one("Resize", (7,), None, [0.5], antialias=1),
    "blocks": one("DepthToSpace", (1, 6, 2, 2), blocksize=2),
    "axes as attribute": one("ReduceSum", (3, 5), axes=[1]),
    "scales for an axis of 1": one("DequantizeLinear", (3, 1), ones(3), dtype=np.int8),
    "one zero point": one("QuantizeLinear", (5, 3), ones(3), np.int8(0)),
    "float codes": one("DequantizeLinear", (5, 3), 0.5),
}


@pytest.mark.parametrize("name", INVALID)
def test_what_onnxruntime_rejects_is_refused(name):
    model = INVALID[name]
    tensor = model.graph.input[0].type.tensor_type
    x = np.ones([size.dim_value for size in tensor.shape.dim], onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run_onnxruntime(model, {"x": x})
    with pytest.raises(hlsgen.Error, match=rf"node 'y' \({model.graph.node[0].op_type}\): "):
        graph_of(model)


def eighths(shape, seed=0):
    return (np.random.default_rng(seed).integers(-15, 16, shape) / 8).astype("f4")


@pytest.mark.parametrize("bias", [(), (7,), (3, 1), (3, 7)])
def test_gemm_with_a_constant_first_operand(bias):
    for a, b in itertools.product((0, 1), repeat=2):
        x, constants = eighths((7, 5) if b else (5, 7)), {"w": eighths((5, 3) if a else (3, 5), 1), "c": eighths(bias)}
        gemm = node("Gemm", "w x c", transA=a, transB=b, alpha=0.5, beta=2.0)
        assert_same(onnx_model([gemm], {"x": x.shape}, constants=constants), {"x": x})


def test_split_with_an_empty_part():
    def model(last):
        return onnx_model([node("Split", "x s", "a b c", axis=1), last], {"x": (3, 7)}, constants={"s": [2, 0, 5]})

    assert_same(model(node("Concat", "c a", axis=1)), {"x": eighths((3, 7))})
    assert_same(model(node("Concat", "c b a", axis=1)), {"x": eighths((3, 7))})
    with pytest.raises(hlsgen.Error, match=r"Relu.*\(3, 0\) is empty"):
        graph_of(model(node("Relu", "b")))


def test_pad_with_an_infinity():
    x, pads = eighths((1, 2, 5, 7)) - 9, [0, 0, 1, 2, 0, 0, 0, 1]
    pad, pool = plain("Pad", "x p v", "a"), plain("MaxPool", "a", kernel_shape=[2, 3])
    assert_same(chain([pad, pool], x.shape, p=pads, v=-np.inf), {"x": x})
    layers = [quant("x", "q", 0.137, 8), plain("Pad", "q p v", "a"), plain("MaxPool", "a", "b", kernel_shape=[2, 3])]
    model = chain([*layers, quant("b", "y", 0.274, 8)], x.shape, p=pads, v=-np.inf)
    np.testing.assert_allclose(run_golden(model, {"x": x})["y"], run_executor(model, {"x": x})["y"], atol=1e-5)
    model, lowest = chain([pad, plain("Softmax", "a")], (3,), p=[0, 2], v=-np.inf), np.full(3, -32.0)
    np.testing.assert_allclose(run_golden(model, {"x": lowest})["y"], [1 / 3] * 3 + [0] * 2, atol=0.001)
    with pytest.raises(hlsgen.Error, match=r"node 'y' \(Pad\): fixed point has no -inf to pad with"):
        run_golden(one("Pad", (2,), [1, 0], -np.inf), {"x": [1, 2]})


def test_nodes_after_a_refused_one_are_checked_too():
    nodes = [node("Asin", "x", "a"), node("Transpose", "a", "b"), node("Clip", "a b", "c"), node("Tile", "c r")]
    with pytest.raises(hlsgen.Error, match=r"(?s)3 nodes.*\(Asin\).*\(Clip\).*cut the model.*\(Tile\): repeats"):
        graph_of(onnx_model(nodes, {"x": (3, 5)}, constants={"r": [2]}), calibration=np.ones((3, 5)))


@pytest.mark.parametrize("name", ["vit", "encoder"])
def test_every_refused_node_of_a_transformer_is_named(name):
    model = onnx.load(EXPORTS / f"networks/{name}.dynamo.onnx")
    for each in model.graph.node:
        each.op_type = "Hardmax" if each.op_type in ("Softmax", "LayerNormalization") else each.op_type
    refused = [each.name for each in model.graph.node if each.op_type not in registry.OPERATORS]
    with pytest.raises(hlsgen.Error, match=f"{len(refused)} nodes are refused") as error:
        graph_of(model)
    assert all(f"node {each!r}" in str(error.value) for each in refused)


def test_an_unrolled_gru_converts_with_default_options(tmp_path):
    project = hlsgen.convert(EXPORTS / "networks/gru_unrolled.dynamo.onnx", tmp_path)
    result = project.verify()
    assert result.passed
    assert result.source["max_error"] < 0.01


def test_a_layer_precision_has_an_effect_or_is_refused():
    layers = [plain("Relu", "w", "folded"), quant("x", "q", 0.25, 8), plain("Add", "q folded", name="sum")]
    model, narrow = chain(layers, (5,), w=np.arange(5.0)), {"precision": "fixed<6,4>"}
    for name in ("folded", "q", "Quant"):
        with pytest.raises(hlsgen.Error, match=rf"layers\['{name}'\]: `precision` has no effect"):
            graph_of(model, layers={name: narrow})
    with pytest.raises(hlsgen.Error, match=r"layers\['y'\]: `precision` has no effect"):
        graph_of(model, layers={"sum": narrow, "y": {"precision": "int4"}})
    assert str(graph_of(model, layers={"*": narrow}).outputs["y"].type) == "fixed<6,4>"
    parts = graph_of(one("Split", (7,), [2, 5], outputs="y z"), layers={"z": narrow}).outputs
    assert [part.type.width for part in parts.values()] == [16, 6]


def test_an_operator_from_another_module_is_listed(monkeypatch):
    monkeypatch.setitem(registry.OPERATORS, "Mine", None)
    registry.operator("Mine", limits="Its own limits.")(lambda call: call.value())
    assert ["Mine", __name__, "Its", "own", "limits."] in [line.split() for line in cli("ops").output.splitlines()]


def test_each_layer_is_read_once_when_an_input_is_widened(monkeypatch):
    reads, original = [], registry.OPERATORS["MatMul"]
    counting = replace(original, handler=lambda call: reads.append(1) or original.handler(call))
    monkeypatch.setitem(registry.OPERATORS, "MatMul", counting)
    layers = [plain("Flatten", "x", "a"), quant("a", "q", 4.0, 8, signed=0), plain("MatMul", "q w")]
    graph = graph_of(chain(layers, (1, 5), w=np.ones((5, 3))))
    assert (graph.inputs["x"].type.integer, len(reads)) == (11, 1)
