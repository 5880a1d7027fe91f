"""ONNX at its edges: integers that wrap, scalars, empty sequences, and refusals and advice that name the real cause."""

import tracemalloc

import numpy as np
import pytest
from onnx import helper
from support import node, onnx_model, run_onnxruntime, side_by_side
from support.networks import chain, plain, quant
from support.oracles import graph_of, run_golden

import hlsgen


def integers(dtype, shape, seed):
    limits = np.iinfo(dtype)
    values = np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values.flat[:2] = limits.min, limits.max
    return values


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32])
def test_integer_arithmetic_wraps_at_its_own_type(dtype):
    a, b = integers(dtype, (7, 5), 0), integers(dtype, (7, 5), 1)[::-1]
    cases = {
        "sum": (node("Add", "a b", "sum"), a + b),
        "difference": (node("Sub", "a b", "difference"), a - b),
        "product": (node("Mul", "a b", "product"), a * b),
        "from_constant": (node("Sub", "three a", "from_constant"), dtype(3) - a),
        "quotient": (node("Div", "sum three", "quotient"), np.trunc((a + b) / 3)),
        "size": (node("Abs", "a", "size"), np.abs(a)),
    }
    if np.iinfo(dtype).min:
        cases["negated"] = node("Neg", "a", "negated"), -a
    inputs = {"a": (dtype, a.shape), "b": (dtype, b.shape)}
    model = onnx_model([each for each, _ in cases.values()], inputs, cases, {"three": np.array(3, dtype)})
    got, theirs = run_golden(model, {"a": a, "b": b}), run_onnxruntime(model, {"a": a, "b": b})
    for name, (_, expected) in cases.items():
        np.testing.assert_array_equal(got[name], expected, err_msg=name)
        np.testing.assert_array_equal(theirs[name], expected, err_msg=name)


def test_integer_reductions_and_products_wrap(tmp_path):
    x, weights = integers(np.int32, (3, 5), 0), integers(np.int16, (5, 2), 1).astype(np.int32)
    cases = {
        "total": (node("ReduceSum", "x", "total", keepdims=0), x.sum(dtype=np.int32)),
        "l1": (node("ReduceL1", "x", "l1", keepdims=0), np.abs(x).sum(dtype=np.int32)),
        "squares": (node("Pow", "x two", "squares"), x * x),
        "product": (node("MatMul", "x w", "product"), x @ weights),
        "gemm": (node("Gemm", "x w", "gemm"), x @ weights),
        "rows": (node("Einsum", "x", "rows", equation="ij->i"), x.sum(1, np.int32)),
    }
    constants = {"w": weights, "two": np.array(2, np.int32)}
    model = onnx_model([each for each, _ in cases.values()], {"x": (np.int32, x.shape)}, cases, constants)
    got = hlsgen.convert(model, tmp_path).predict(x)
    for name, (_, expected) in cases.items():
        np.testing.assert_array_equal(got[name], expected, err_msg=name)


def test_wrapping_as_the_source_does_is_not_blamed(tmp_path):
    model = onnx_model([node("Sub", "x five")], {"x": (np.uint8, (1,))}, constants={"five": np.array(5, np.uint8)})
    result = hlsgen.convert(model, tmp_path).verify(np.array([3], np.uint8))
    assert result.outputs.tolist() == [254]
    assert "widen" not in str(result)


def test_functions_of_a_scalar(tmp_path):
    unary = ("Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Sigmoid", "Elu", "Sign", "ReduceL2")
    models = {op: onnx_model([node(op, "x")], {"x": ()}) for op in unary}
    models["power"] = onnx_model([node("Pow", "x c")], {"x": ()}, constants={"c": 1.3})
    models["norm"] = onnx_model([node("ReduceL2", "x", keepdims=0)], {"x": (5,)})
    model = side_by_side(models)
    data = {f"{key}/x": np.full((5,) if key == "norm" else (), 2.25, np.float32) for key in models}
    hlsgen.convert(model, tmp_path)
    got = hlsgen.load(tmp_path).predict(data)
    for name, expected in run_onnxruntime(model, data).items():
        assert got[name].shape == ()
        np.testing.assert_allclose(got[name], expected, rtol=0.004, err_msg=name)


@pytest.mark.parametrize("lengths_are_input", [False, True])
@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_sequence_of_no_steps_ends_in_zeros(op, gates, lengths_are_input):
    rng, lengths = np.random.default_rng(0), np.array([2, 0, 3], np.int32)
    shapes = {"W": (2, gates * 2, 5), "R": (2, gates * 2, 2), "h": (2, 3, 2), "c": (2, 3, 2)}
    constants = {name: rng.uniform(-0.5, 0.5, shape) for name, shape in shapes.items()} | {"lengths": lengths}
    data, inputs = {"x": rng.uniform(-1, 1, (3, 3, 5)).astype(np.float32)}, {"x": (3, 3, 5)}
    if lengths_are_input:
        data["lengths"], inputs["lengths"] = constants.pop("lengths"), (np.int32, (3,))
    states = ["h", "c"] if op == "LSTM" else ["h"]
    outputs = ["y", *(f"last_{state}" for state in states)]
    operands = ["x", "W", "R", "", "lengths", *states]
    layer = node(op, operands, " ".join(outputs), hidden_size=2, direction="bidirectional")
    model = onnx_model([layer], inputs, outputs, constants)
    got = run_golden(model, data)
    assert not got["last_h"][:, 1].any()
    for name, expected in run_onnxruntime(model, data).items():
        np.testing.assert_allclose(got[name], expected, atol=0.01, err_msg=name)


COLUMN, ROW = np.ones((30_000, 1)), np.ones((1, 30_000))


@pytest.mark.parametrize(
    ("op", "constants"),
    [
        ("Add", [COLUMN, ROW]),
        ("MatMul", [COLUMN, ROW]),
        ("Where", [COLUMN > 0, ROW, ROW]),
        ("Gather", [ROW, np.zeros(30_000, np.int32)]),
        ("Pad", [ROW, [0, 0, 30_000, 0]]),
        ("Pad", [ROW, [0, 30_000], 0.0, np.array([0], np.int32)]),
        ("Tile", [ROW, [30_000, 1]]),
        ("Expand", [ROW, [30_000, 1]]),
        ("ConstantOfShape", [[30_000, 30_000]]),
        ("Range", [0.0, 9e8, 1.0]),
        ("Range", [np.int32(0), np.int32(900_000_000), np.int32(1)]),
        ("OneHot", [np.zeros(30_000, np.int64), 30_000, [0.0, 1.0]]),
        ("Quant", [ROW, COLUMN, 0.0, 4.0]),
    ],
)
def test_a_huge_constant_is_refused_before_it_is_made(op, constants, monkeypatch):
    monkeypatch.setattr("hlsgen.frontends.onnx.fold.plain_session", lambda _: pytest.fail("it was evaluated"))
    named = {f"c{at}": values for at, values in enumerate(constants)}
    model = onnx_model([node(op, list(named), "huge"), node("Add", "x huge")], {"x": (1,)}, constants=named)
    tracemalloc.start()
    try:
        with pytest.raises(hlsgen.Error, match=r"'huge'.* its size is 900,0\d\d,000, and the limit"):
            graph_of(model)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("op", "domain", "has_standard_opset"),
    [("Inverse", "com.microsoft", True), ("Attention", "com.microsoft", True), ("Scaler", "ai.onnx.ml", False)],
)
def test_a_foreign_domain_is_named(op, domain, has_standard_opset):
    model = onnx_model([node(op, "x", domain=domain)], {"x": (2, 2)})
    if not has_standard_opset:
        model.ClearField("opset_import")
    model.opset_import.append(helper.make_opsetid(domain, 1))
    with pytest.raises(hlsgen.Error, match=rf"\({op}\): it is of the domain '{domain}'"):
        graph_of(model)


def test_a_dilated_pool_that_onnxruntime_pads_otherwise_is_explained(tmp_path):
    pool = node("MaxPool", "x", kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER")
    with pytest.raises(hlsgen.MismatchError) as error:
        hlsgen.convert(onnx_model([pool], {"x": (1, 1, 7)}), tmp_path).verify(np.arange(7).reshape(1, 1, 7))
    result = error.value.verification
    assert result.outputs.ravel().tolist() == [2, 3, 4, 5, 6, 5, 6]
    assert "the shapes differ at node 'y' (MaxPool): onnxruntime leaves the dilations out" in str(result)
    assert "could not be run" not in str(result)


def test_inputs_that_the_models_quantizer_clips_are_not_blamed(tmp_path):
    layers = [quant("x", "a", 0.25, 3), plain("Sigmoid", "a", "y")]
    project = hlsgen.convert(chain(layers, (5,)), tmp_path)
    with pytest.raises(hlsgen.MismatchError) as failure:
        project.verify(np.array([-9, -0.25, 0, 0.5, 9]), tolerance=1e-9)
    assert failure.value.verification.input_overflows == 0
    assert "inputs overflow" not in str(failure.value)


def test_an_error_that_starts_at_a_quantizer_is_put_down_to_it(tmp_path):
    project = hlsgen.convert(chain([quant("x", "y", 1.0, 3)], (1,)), tmp_path, ports={"x": {"precision": "fixed<8,4>"}})
    with pytest.raises(hlsgen.MismatchError, match=r"starts at the step 'y'.* `precision` of float inputs"):
        project.verify(np.array([0.51]), tolerance=0.1)


def test_scales_that_are_powers_of_two_are_not_advised_to_be():
    def averaged(scale):
        layers = [quant("x", "a", 0.125, 4), plain("GlobalAveragePool", "a", "b"), quant("b", "y", scale, 4)]
        return chain(layers, (1, 3, 6))

    with pytest.warns(hlsgen.DesignWarning, match=r"fall on a tie.*; use a scale .* 0\.1% larger$"):
        graph_of(averaged(0.125))
    graph_of(averaged(0.125 * 1.001))
