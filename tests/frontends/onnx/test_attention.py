"""Masks, ONNX's Attention, and whole transformers."""

import runpy

import numpy as np
import onnx
import pytest
from support import EXPORTS, ROOT, node, onnx_model, run_onnxruntime
from support.oracles import graph_of, run_executor, run_golden

import hlsgen

SCORES = (2, 5, 5)
CAUSAL = np.triu(np.ones((5, 5), bool), 1)
LOWEST = float(np.finfo(np.float32).min)


def masked(*nodes, inputs=None, **constants):
    """The nodes turn the scores x into those of a Softmax, s."""
    return onnx_model([*nodes, node("Softmax", "s")], {"x": SCORES, **(inputs or {})}, constants=constants)


KEEPS, KEYS = {"m": (np.bool_, (2, 1, 5))}, {"m": (np.int8, (2, 5))}
AS_FLOAT = [
    node(
        "Unsqueeze",
        "m axis",
        "a",
    ),
    node("Cast", "a", "b", to=1),
    node("Sub", "one b", "c"),
]
MASKS = {
    "added": masked(node("Add", "x c", "s"), c=np.where(CAUSAL, -np.inf, 0.25 * np.arange(5))),
    "filled": masked(node("Where", "c v x", "s"), c=CAUSAL, v=-np.inf),
    "then scaled": masked(node("Where", "m x v", "a"), node("Div", "a d", "s"), inputs=KEEPS, v=-1e20, d=8.0),
    "moved": masked(
        node("Where", "m zero v", "a"),
        node("Expand", "a shape", "b"),
        node("Transpose", "b", "c", perm=[0, 2, 1]),
        node("Add", "c x", "s"),
        inputs=KEEPS,
        zero=0.0,
        v=LOWEST,
        shape=SCORES,
    ),
    "multiplied": masked(
        *AS_FLOAT, node("Mul", "c v", "d"), node("Add", "x d", "s"), inputs=KEYS, axis=[1], one=1.0, v=LOWEST
    ),
    "subtracted": masked(
        *AS_FLOAT, node("Mul", "v c", "d"), node("Sub", "x d", "s"), inputs=KEYS, axis=[1], one=1.0, v=1e12
    ),
    "two": masked(
        node("Where", "m zero v", "a"),
        node("Add", "a c", "b"),
        node("Add", "x b", "s"),
        inputs=KEEPS,
        zero=0.0,
        v=-np.inf,
        c=np.where(CAUSAL, -np.inf, 0),
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_masked_shares_are_exactly_zero_whatever_the_scores(name):
    rng, model = np.random.default_rng(0), MASKS[name]
    for keeps in ([[0, 1, 1, 0, 1], [1, 0, 0, 0, 0]], [[0] * 5, [1] * 5]):
        data = {"x": (rng.integers(-1024, 1024, SCORES) / 32).astype("f4")}
        for info in model.graph.input[1:]:
            is_bool = info.type.tensor_type.elem_type == onnx.TensorProto.BOOL
            data["m"] = np.array(keeps, bool)[:, None] if is_bool else np.array(keeps, np.int8)
        # A row that is all -inf gives NaN in the source, and zeros here.
        got, expected = run_golden(model, data)["y"], np.nan_to_num(run_onnxruntime(model, data)["y"])
        np.testing.assert_allclose(got, expected, rtol=0, atol=0.005)
        assert not got[expected == 0].any()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (masked(node("Add", "x c", "a"), node("Relu", "a", "s"), c=-np.inf), "an infinity"),
        (masked(node("Add", "x c", "s"), c=np.inf), "an infinity"),
        (masked(node("Add", "x c", "a"), node("Mul", "a d", "s"), c=-np.inf, d=-1.0), "negative or tiny factor"),
    ],
    ids=["no softmax", "positive", "negated"],
)
def test_an_infinity_that_is_no_mask_is_refused(model, message):
    with pytest.raises(hlsgen.Error, match=message):
        graph_of(model)


@pytest.mark.parametrize("count", [1, 5, 300, 4096])
def test_between_quantizers_a_softmax_is_as_fine_as_their_levels(count):
    steps = [
        node("Quant", "x scale zero bits", "a", signed=1, narrow=0),
        node("Softmax", "a", "b"),
        node("Identity", "b"),
        node("Quant", "v scale zero bits", "w", signed=1, narrow=0),
        node("MatMul", "w w", "attends"),
    ]
    inputs, constants = {"x": (40, count), "v": (1, 1)}, {"scale": 0.0731, "zero": 0.0, "bits": 8.0}
    model = onnx_model(steps, inputs, ("y", "attends"), constants)
    rng = np.random.default_rng(0)
    x = (np.rint(rng.uniform(-1, 1, (40, count)) * np.geomspace(1, 127, 40)[:, None]) * 0.0731).astype("f4")
    x[-1], x[-1, 0] = -128 * 0.0731, 127 * 0.0731
    exact = np.exp(x.astype(float)) / np.exp(x.astype(float)).sum(1, keepdims=True)
    np.testing.assert_allclose(run_golden(model, {"x": x, "v": [[0]]})["y"], exact, rtol=0, atol=5e-5)


def attention(inputs="q k v", outputs="y", shapes=((1, 2, 3, 4), (1, 2, 5, 4), (1, 2, 5, 6)), mask=None, **attributes):
    step = onnx.helper.make_node("Attention", inputs.split(" "), outputs.split(" "), **attributes)
    given = dict(zip("qkv", shapes, strict=True)) | ({"m": mask} if mask else {})
    return onnx_model([step], given, outputs.split(), opset=23)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (attention(shapes=[(1, 3, 8)] * 3), "`q_num_heads` is missing"),
        (attention(shapes=[(1, 3, 8)] * 3, q_num_heads=3, kv_num_heads=3), "does not divide the 8 features"),
        (attention(shapes=[(1, 3, 3, 4), (1, 2, 5, 4), (1, 2, 5, 4)]), "do not fit"),
        (attention(shapes=[(1, 2, 3, 4), (1, 2, 5, 3), (1, 2, 5, 4)]), "sizes 4 and 3 meet"),
        (attention("q k v m", mask=(3, 6)), r"attn_mask has shape \(3, 6\)"),
        (attention("q k v  k"), "both past_key and past_value"),
        (attention(outputs="y   s", is_causal=1, qk_matmul_output_mode=2), "would hold the mask's -inf"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_invalid_attention_is_refused(model, message):
    with pytest.raises(hlsgen.Error, match=f"node 'y'.*{message}"):
        graph_of(model)


def samples(shapes, count):
    rng = np.random.default_rng(0)
    data = {name: rng.uniform(-1, 1, (count, *shape)) for name, shape in shapes.items()}
    # The particle transformer's second input says which particles there are. The first always is.
    return {name: (x > -0.5) | (np.arange(8) == 0) if name == "m" else x for name, x in data.items()}


@pytest.mark.parametrize("name", ["encoder.dynamo", "vit.dynamo", "part.dynamo", "q_mha.qonnx"])
def test_exports_are_within_a_hundredth(name):
    model = onnx.load(EXPORTS / f"networks/{name}.onnx")
    shapes = {name: x.shape for name, x in graph_of(model).inputs.items()}
    data = {name: x[0].astype("f4") for name, x in samples(shapes, 1).items()}
    expected = (run_executor if name.endswith("qonnx") else run_onnxruntime)(model, data)["y"]
    assert np.abs(run_golden(model, data)["y"] - expected).max() < 0.01 * np.abs(expected).max()


def test_a_masked_transformer_in_c_simulation(tmp_path):
    project = hlsgen.convert(EXPORTS / "networks/part.dynamo.onnx", tmp_path, backend="oneapi")
    assert project.verify(samples(project.input_shapes, 10), tolerance=0.003).passed


def multiplier_clocks(report):
    return max(layer["bound"]["cycles"] for layer in report["layers"] if layer["kernel"] in ("dense", "matmul"))


@pytest.mark.parametrize(("options", "clocks"), [({}, 8), ({"target_cycles": 128}, 128)], ids=str)
def test_a_free_running_encoder_is_limited_by_its_multipliers(tmp_path, options, clocks):
    """Its largest product has 8 * 16 * 48 terms, so 128 clocks take 48 multipliers, and 8 are a token a clock."""
    project = hlsgen.convert(EXPORTS / "networks/encoder.dynamo.onnx", tmp_path, free_running=True, **options)
    report = project.report(check=True).to_dict()
    assert report["cycles_per_frame"] == multiplier_clocks(report) == clocks
    kinds = {layer["summary"].split()[0] for layer in report["layers"]}
    assert "matmul" in kinds
    assert "permute" not in kinds


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = runpy.run_path(str(ROOT / "examples/transformer.py"))["project"]
    report, result = project.report().to_dict(), project.verify(samples(project.input_shapes, 10))
    assert report["multipliers"] <= 200
    assert report["cycles_per_frame"] == multiplier_clocks(report)
    assert result.source["max_error"] < 0.01 * result.source["largest_output"]


def test_the_verilog_of_masked_attention_equals_the_golden_model(tmp_path, open_tools):
    shapes = (1, 3, 4), (1, 3, 2), (1, 3, 2)
    model = attention("q k v m", shapes=shapes, mask=(np.bool_, (3, 3)), q_num_heads=2, kv_num_heads=1, is_causal=1)
    project = hlsgen.convert(model, tmp_path, free_running=True, reuse_factor=3)
    assert project.verify(simulator="rtl").passed
