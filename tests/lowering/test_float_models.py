"""Float models are right with default options, or refused with the layer and the remedy."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from support import cli, node, onnx_model, run_onnxruntime, side_by_side, single
from support.networks import chain, plain, quant, quantized_mlp
from support.oracles import graph_of

import hlsgen
from hlsgen.graph.network import Dense
from hlsgen.sim import refusals, unusual
from hlsgen.types import parse_type

NAMED = "fixed<16,6,RND_CONV,SAT>"
RNG = np.random.default_rng(0)


def written(text, shape, dtype=np.float32, **constants):
    """A model from lines such as `a = Mul x w`. A last word such as `axis=1` is an attribute."""
    nodes = []
    for result, _, op, *words in map(str.split, text.split(";")):
        attributes = {key: json.loads(value) for key, value in (word.split("=") for word in words if "=" in word)}
        nodes.append(node(op, [word for word in words if "=" not in word], result, **attributes))
    return onnx_model(nodes, {"x": (dtype, shape)}, constants=constants)


def floats(*values):
    return np.array(values, np.float32)


def source_gives(model, x):
    return run_onnxruntime(model, {"x": x})["y"]


def assert_each_right(model, x, folder, **options):
    """Each value within 1% of itself."""
    got = hlsgen.convert(model, folder, **options).golden(x)
    np.testing.assert_allclose(got, source_gives(model, x), rtol=0.01, atol=1e-9)


def normalized(text, shape, gamma, variance, **constants):
    zeros = np.zeros(len(gamma))
    return written(text, shape, g=gamma, b=zeros, m=zeros, v=variance, **constants)


CONSTANTS = {
    "factors": (written("y = Mul x w", (4,), w=[2000, 1, 1, 0.03]), floats(0, 1, 1, 30)),
    "divisors": (written("y = Div x w", (3,), w=[0.001, 3, 70000]), floats(1 / 64, 1, 30)),
    "variances": (
        normalized("y = BatchNormalization x g b m v", (1, 2), [1.0, 500.0], [100, 1e8]),
        floats([20, 20]),
    ),
    "small weights": (written("y = MatMul x w", (1, 2000), w=np.full((2000, 1), 1 / 2000)), np.ones((1, 2000), "f4")),
    "a small input's weight": (written("y = MatMul x w", (1, 2), w=[[1.1], [0.0047]]), floats([0, 30])),
    "addends": (written("a = Add x b; y = Mul a w", (2,), b=[20.3, 1e-4], w=[1.0, 1e4]), floats(0, 0)),
    "a tiny bound": (written("a = Clip x low; y = Log a", (2,), low=1e-7), floats(0, 3)),
    "a huge bound": (written("y = Min x b", (3,), b=[0.3, 1e20, 2.1]), floats(-2, -2, 5)),
    "slopes": (written("y = PRelu x s", (2,), s=[100.1, 0.001]), floats(-0.25, -30)),
    "filters before a normalization": (
        normalized(
            "c = Conv x w; y = BatchNormalization c g b m v",
            (1, 1, 3, 3),
            [1.0, 1.0],
            [6.4e-4, 4],
            w=np.stack([np.full((1, 3, 3), 0.003), np.full((1, 3, 3), 0.7)]),
        ),
        np.ones((1, 1, 3, 3), "f4"),
    ),
    "weights before a gain": (
        written("a = MatMul x w; b = Add a c; y = Mul b g", (1, 2), w=[[3e-4, 1], [1e-4, 2]], c=[1e-4, 1], g=[1e3, 90]),
        floats([1, 2]),
    ),
}


@pytest.mark.parametrize("precision", [None, NAMED])
@pytest.mark.parametrize("name", CONSTANTS)
def test_constants_keep_their_significant_bits(tmp_path, name, precision):
    assert_each_right(*CONSTANTS[name], tmp_path, precision=precision)


@pytest.mark.parametrize("precision", [None, NAMED])
def test_constants_of_a_python_model_keep_their_bits(tmp_path, precision):
    x, w, data = hlsgen.Input("x", (1, 1, 3)), np.full((2, 1, 3), 0.0003), np.array([[[1, 2, 30.0]]])
    outputs = {"scaled": x * [100.1, 1, 0.001], "folded": x.conv(w) * [[1000.0], [2000.0]] + 0.5}
    project = hlsgen.convert(hlsgen.Model(x, outputs), tmp_path, precision=precision)
    got = project.golden(data)
    np.testing.assert_allclose(got["scaled"].ravel(), [100.1, 2, 0.03], rtol=0.01)
    np.testing.assert_allclose(got["folded"].ravel(), [10.4, 20.3], rtol=0.01)
    np.testing.assert_allclose(project.trace(data)["conv_1"].ravel(), [0.0099, 0.0099], rtol=0.01)


def test_a_constant_that_no_type_holds_is_refused():
    with pytest.raises(hlsgen.Error, match=r"node 'y' \(Max\): its constant holds both 0.3 and 1e\+20"):
        graph_of(written("y = Max x b", (2,), b=[0.3, 1e20]))


def people(count):
    return RNG.normal([40, 60000, 0.02], [12, 25000, 0.004], (count, 1, 3)).astype("f4")


def test_features_of_any_size_are_each_right_with_calibration(tmp_path):
    model = written("a = Sub x m; y = Div a s", (1, 3), m=[40, 60000, 0.02], s=[12, 25000, 0.004])
    project, x = hlsgen.convert(model, tmp_path, calibration=people(50), port_format="dma"), people(200)
    expected = np.array([source_gives(model, each) for each in x])
    assert (np.abs(project.predict(x) - expected).max(0) < 0.01 * np.abs(expected).max(0)).all()
    assert project.verify().passed
    with pytest.raises(hlsgen.Error, match=r"input 'x': .* saturates"):
        project.pack(x * 100)


def test_channels_of_any_size_pass_through_a_network_mostly_in_single_multipliers(tmp_path):
    """Where the sums cancel, `accuracy` can ask for wider weights."""
    sizes, in_one_dsp = np.geomspace(1e-3, 1e3, 5), []
    for _ in range(12):
        first = RNG.normal(size=(3, 5)) * sizes / [[40], [60000], [0.02]]
        second = RNG.normal(size=(5, 2)) / sizes[:, None]
        model = written("a = MatMul x w; b = Relu a; y = MatMul b v", (1, 3), w=first, v=second)
        products = [each for each in graph_of(model, calibration=people(50)).nodes if isinstance(each.op, Dense)]
        in_one_dsp += [x.inputs[0].type.width <= 27 and np.abs(x.op.weights).max() < 1 << 17 for x in products]
    assert len(in_one_dsp) == 24 and sum(in_one_dsp) >= 20
    assert hlsgen.convert(model, tmp_path, calibration=people(50)).verify(people(200)).passed


RELU_RNN = onnx_model(
    [node("RNN", "x w r", " y", hidden_size=1, activations=["Relu"])],
    {"x": (64, 1, 1)},
    constants={"w": np.ones((1, 1, 1)), "r": np.ones((1, 1, 1))},
)
FIVE_PRODUCTS = "a = MatMul x w; b = MatMul a w; c = MatMul b w; d = MatMul c w; y = MatMul d w"
RIGHT = {
    "a large bias": (written("y = Gemm x w b", (1, 2), w=[[0.1], [0.2]], b=[300.0]), floats([1, 2])),
    "pixels": (
        written("a = Cast x to=1; y = Conv a w", (1, 1, 3, 3), np.uint8, w=np.full((1, 1, 3, 3), 0.111)),
        np.full((1, 1, 3, 3), 213, np.uint8),
    ),
    "a state with no bound": (RELU_RNN, np.ones((64, 1, 1), "f4")),
    "Softmax written out": (
        written("e = Exp x; s = ReduceSum e axes; y = Div e s", (1, 4), axes=[1]),
        floats([11, 12, 15, 1]),
    ),
    "Softmax of small values": (
        written("e = Exp x; s = ReduceSum e axes; y = Div e s", (1, 3), axes=[1]),
        floats([-20, -21, -22]),
    ),
    "log-sum-exp": (written("e = Exp x; s = ReduceSum e; y = Log s", (3,)), floats(0, 12, 20)),
    "Log of Softmax": (written("s = Softmax x; y = Log s", (3,)), floats(0, 12, -8)),
    "ArgMax of Sigmoid": (written("s = Sigmoid x; y = ArgMax s", (3,)), floats(7, 9, 11)),
    "ArgMax of percentages": (written("s = Sigmoid x; p = Mul s g; y = ArgMax p", (3,), g=100.0), floats(7, 9, 11)),
    "ArgMax of a falling function": (written("s = Tanh x; p = Mul s g; y = ArgMax p", (3,), g=-2.0), floats(1, 0, 2)),
    "five products": (written(FIVE_PRODUCTS, (1, 4), w=np.full((4, 4), 5.67)), np.ones((1, 4), "f4")),
    "a table before a gain": (
        written("a = Mul x small; t = Tanh a; y = MatMul t w", (1, 2), small=[0.001, 0.002], w=[[900.0], [700.0]]),
        floats([0.5, 1]),
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_with_default_options(tmp_path, name):
    model, x = RIGHT[name]
    got, expected = hlsgen.convert(model, tmp_path).golden(x), source_gives(model, x)
    assert np.abs(got - expected).max() <= 0.01 * np.abs(expected).max()


def test_tables_follow_a_named_precision(tmp_path):
    model, x = written("y = Sigmoid x", (3,)), floats(7, 9, 11)
    got = hlsgen.convert(model, tmp_path, precision="fixed<32,8>").golden(x)
    np.testing.assert_allclose(got, source_gives(model, x), atol=4e-6)


def clipped_pixels():
    return chain([plain("Clip", "x low high", "a"), quant("a", "y", 1.0, 8, signed=0)], (2,), low=0.0, high=255.0)


def five_quantized_products():
    weights, constants = quant("v", "w", 0.37, 8)
    model = written(FIVE_PRODUCTS, (1, 4))
    return onnx_model([weights, *model.graph.node], {"x": (1, 4)}, constants={"v": np.full((4, 4), 11.1)} | constants)


NINTH_POWER = "a = Mul x x; b = Mul a a; c = Mul b b; d = Mul c x; y = Mul d small"
REFUSED = {
    "pixels": (written("y = Div x d", (2,), d=255.0), floats(255, 3), "input 'x': 255 saturates"),
    "pixels before a clip": (clipped_pixels(), floats(255, 3), "input 'x': 255 saturates"),
    "tiny inputs": (written("y = Mul x g", (2,), g=1e4), floats(1e-4, 2e-4), "input 'x': .* vanish"),
    "one tiny input": (written("y = Mul x g", (3,), g=[1e4, 1, 1.1]), floats(1e-4, 1, -1), "output 'y': .* vanish"),
    "a power": (written(NINTH_POWER, (1,), small=1e-9), floats(20), "layer '.': .* saturate"),
    "an exponential": (written("y = Exp x", (1,)), floats(20), "layer 'y': .* saturate"),
    "a divisor": (
        written("e = Exp x; s = ReduceMax e; y = Div e s", (2,)),
        floats(-20, -21),
        "layer 'y': .* vanish",
    ),
    "small inputs that a normalization enlarges": (
        written("y = LayerNormalization x g", (2, 12), g=np.full(12, 1.1)),
        (np.sin(np.arange(24).reshape(2, 12)) / 100 + 0.5).astype("f4"),
        "output 'y': .* at or before layer 'y'",
    ),
    "small results": (
        written("y = MatMul x w", (8, 2), w=[[1000.3], [0.01]]),
        np.stack([np.zeros(8), np.linspace(1, 2, 8)], 1).astype("f4"),
        "output 'y': .* vanish",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_samples_that_saturate_or_vanish_are_refused_and_right_after_calibration(tmp_path, name):
    model, x, message = REFUSED[name]
    project = hlsgen.convert(model, tmp_path)
    for run in (project.golden, project.predict):
        with pytest.raises(hlsgen.Error, match=message + ".*`calibration`"):
            run(x)
    with pytest.raises(hlsgen.MismatchError, match="FAIL: more than 1% from the source"):
        project.verify(x)
    if name not in ("an exponential", "a divisor"):
        assert hlsgen.convert(model, tmp_path, calibration=x).verify(x).passed


def test_predict_runs_the_golden_model_only_to_name_a_layer_that_saturates(tmp_path, monkeypatch):
    project = hlsgen.convert(written("y = Exp x", (3,)), tmp_path)
    with pytest.raises(hlsgen.Error, match=r"layer 'y': 1 value\(s\) saturate"):
        project.predict(floats(1, 20, 3))
    monkeypatch.delattr(refusals, "run_golden")
    np.testing.assert_allclose(project.predict(floats(1, 2, 3)), np.exp([1, 2, 3]), rtol=0.01)


def test_only_unusual_samples_cost_a_run_of_the_source(tmp_path, monkeypatch):
    project, runs = hlsgen.convert(written("a = Add x b; y = Tanh a", (4,), b=0.3), tmp_path), []
    monkeypatch.setattr(unusual, "source_of", lambda contents: runs.append(contents) or refusals.source_of(contents))
    x = np.random.default_rng(0).uniform(-1, 1, (200, 4))
    for usual in (x, np.abs(x), x * 2, x * 0):
        project.golden(usual)
    assert not runs
    for other in (x * 8, x * [1, 1, 1, 0.1], x[0] / 9):
        project.golden(other)
    assert len(runs) == 3


@pytest.mark.parametrize("text", ["y = LpNormalization x", "y = LayerNormalization x s"])
def test_one_quiet_sample_among_many_is_refused_where_the_model_enlarges_it(tmp_path, text):
    model, x = written(text, (8,), s=np.ones(8)), np.random.default_rng(0).uniform(-1, 1, (20_000, 8)).astype("f4")
    project = hlsgen.convert(model, tmp_path)
    project.golden(x)
    x[12_345] *= 3e-3
    with pytest.raises(hlsgen.Error, match=r"output 'y': .* vanish"):
        project.golden(x)
    quiet = x[12_340:12_350]
    got = hlsgen.convert(model, tmp_path, calibration=quiet).golden(quiet)
    np.testing.assert_allclose(got, [source_gives(model, each) for each in quiet], atol=0.01)


SPREAD = np.random.default_rng(0).uniform(-1, 1, (100, 8, 2))
ONLY_THE_PORT_ROUNDS = {
    "a difference": (lambda x: x[:, 0] - x[:, 1], SPREAD[..., :1] + SPREAD * 0.002),
    "a quiet channel": (lambda x: x[:, 1], SPREAD * [1, 1e-4]),
    "a close contest": (lambda x: x.argmax(0), 0.5 + SPREAD * 0.001),
}


@pytest.mark.parametrize("name", ONLY_THE_PORT_ROUNDS)
def test_what_a_port_loses_is_refused_and_right_after_calibration(tmp_path, name):
    function, x = ONLY_THE_PORT_ROUNDS[name]
    model, expected = hlsgen.Model(port := hlsgen.Input("x", (8, 2)), function(port)), np.array([*map(function, x)])
    project = hlsgen.convert(model, tmp_path)
    project.golden(SPREAD)
    with pytest.raises(hlsgen.Error, match="vanish"):
        project.golden(x)
    got = hlsgen.convert(model, tmp_path, calibration=x).golden(x)
    assert np.mean(np.abs(got - expected) > 0.01 * np.abs(expected).max()) <= 0.005 * (name == "a close contest")


def test_a_feature_that_was_constant_in_the_calibration_is_checked(tmp_path):
    model, x = written("y = MatMul x w", (3,), w=[[1.1], [0.7], [1e4]]), SPREAD[:, :3, 0]
    project = hlsgen.convert(model, tmp_path, calibration=x * [1, 1, 0])
    with pytest.raises(hlsgen.Error, match="vanish"):
        project.golden(x * [1, 1, 1e-4])


def test_signs_that_a_port_loses_are_not_put_down_to_float32(tmp_path):
    with pytest.raises(hlsgen.Error, match="vanish"):
        hlsgen.convert(written("y = Sign x", (8, 2)), tmp_path).golden(SPREAD**9)


@pytest.mark.parametrize("function", ["Elu", "LeakyRelu"])
def test_a_wide_operand_of_an_activation_keeps_the_range_of_its_samples(tmp_path, function):
    model = written(f"a = Mul x g; b = Add a c; y = {function} b", (2,), g=[3e6, 0.7], c=[1e-5, 1e-5])
    x = RNG.normal(size=(40, 2)).astype("f4")
    got, expected = hlsgen.convert(model, tmp_path, calibration=x).golden(x), [source_gives(model, each) for each in x]
    assert np.abs(got - expected).max() < 0.01 * np.abs(expected).max()


def test_products_with_no_quantizer_between_them_are_refused_where_they_saturate(tmp_path):
    project = hlsgen.convert(five_quantized_products(), tmp_path)
    with pytest.raises(hlsgen.Error, match=r"layer '.': .* saturate"):
        project.golden(np.ones((1, 4)))


def test_a_lone_result_is_refused_where_it_vanishes_and_not_where_it_is_small_by_chance(tmp_path):
    with pytest.raises(hlsgen.Error, match=r"output 'y': .* vanish"):
        hlsgen.convert(written("a = Exp x; y = Mul a g", (1,), g=1e6), tmp_path).golden(floats(-15))
    project = hlsgen.convert(written("y = MatMul x w", (1, 2), w=[[0.3], [-0.7]]), tmp_path)
    assert abs(project.golden(floats([0.7, 0.3001]))) < 0.002


def test_infinities_are_refused(tmp_path):
    masked = onnx_model([node("Add", "x m", "a"), node("Softmax", "a")], {"x": (2,), "m": (2,)})
    with pytest.raises(hlsgen.Error, match=r"input 'm': -inf saturates.*bool input"):
        hlsgen.convert(masked, tmp_path).golden({"x": [30, -5], "m": [-np.inf, 0]})
    with pytest.raises(hlsgen.Error, match=r"node 'a' \(Pad\): .*finite value"):
        graph_of(written("a = Pad x p v; b = Mul a g; y = Exp b", (2,), p=[1, 0], v=-np.inf, g=0.01))


def test_a_model_that_no_type_serves_is_refused_by_its_layer():
    with pytest.raises(hlsgen.Error, match=r"layer 'y': no types were found .* name a `precision`"):
        graph_of(written("y = Exp x", (2,)), calibration=floats(50, 60))


def test_a_named_type_does_what_it_says(tmp_path):
    model, x = RIGHT["a large bias"]
    for options in ({"precision": NAMED}, {"layers": {"y": {"precision": NAMED}}}):
        project = hlsgen.convert(model, tmp_path, **options)
        assert project.golden(x) == 32 - 2**-10
    with pytest.raises(hlsgen.MismatchError, match="FAIL: more than 10% from the source"):
        project.verify(x)
    assert project.verify(x, tolerance=300).passed


def test_inputs_that_are_only_moved_keep_the_usual_type():
    assert graph_of(written("y = Transpose x", (2, 3))).inputs["x"].type == parse_type(NAMED)


@pytest.mark.parametrize("text", ["y = Softmax x", "s = Sigmoid x; y = Mul x s"])
def test_a_layers_bits_follow_from_it_and_its_inputs(tmp_path, text):
    alone, x = written(text, (1, 10)), RNG.normal(size=(50, 1, 10))
    product = onnx_model([node("MatMul", "x x", "a"), node("Mul", "a g")], {"x": (2, 2)}, constants={"g": 1e-5})
    beside = hlsgen.convert(side_by_side({"a": alone, "b": product}), tmp_path / "beside")
    inner = hlsgen.convert(written(text.replace("y =", "z =") + "; y = Neg z", (1, 10)), tmp_path / "inner")
    expected = hlsgen.convert(alone, tmp_path / "alone").golden(x)
    np.testing.assert_array_equal(beside.golden({"a/x": x, "b/x": RNG.normal(size=(50, 2, 2))})["a/y"], expected)
    np.testing.assert_array_equal(inner.trace(x)["z"], expected)


def test_a_larger_accuracy_buys_a_smaller_design(tmp_path):
    weights = {"w": RNG.normal(size=(16, 16)) / 4, "v": RNG.normal(size=(16, 4)) / 4}
    model, bits = written("a = MatMul x w; b = Tanh a; y = MatMul b v", (1, 16), **weights), []
    x = RNG.normal(size=(200, 1, 16)).astype("f4")
    expected = np.array([source_gives(model, each) for each in x])
    for accuracy in (0.1, 0.01, 0.0001):
        project = hlsgen.convert(model, tmp_path, accuracy=accuracy, io_type="io_parallel")
        assert np.abs(project.golden(x) - expected).max() <= accuracy * np.abs(expected).max()
        bits.append(parse_type(project.report().to_dict()["picked_types"]["layers"]["y"]["type"]).width)
    assert bits[0] < bits[1] < bits[2]


def test_the_report_lists_the_picked_types_and_their_samples(tmp_path):
    model, x = RIGHT["a large bias"]
    report = hlsgen.convert(model, tmp_path, calibration=np.stack([x, -x, x / 3]), io_type="io_parallel").report()
    picked = report.to_dict()["picked_types"]
    assert (picked["samples"], picked["source"]) == (3, "calibration")
    assert parse_type(picked["layers"]["y"]["type"]).integer == 10
    assert "3 calibration sample(s)" in str(report) and picked["layers"]["y"]["type"] in str(report)


def test_csim_holds_a_yaml_model_to_its_meaning_from_the_folder_alone(tmp_path):
    (model := tmp_path / "m.yaml").write_text(
        "version: 1\ninputs: {x: {shape: [2]}}\noutputs: [y]\nlayers:\n"
        "  - {name: a, op: pad, inputs: [x], pad_width: [1, 0], constant_values: -0.5}\n"
        "  - {name: y, op: multiply, inputs: [a], value: [1, 100.1, 0.001]}\n"
    )
    for folder, words in (("right", ()), ("wrong", ("--config", tmp_path / "c.yaml"))):
        (tmp_path / "c.yaml").write_text("layers: {y: {precision: 'fixed<8,5,RND,SAT>'}}")
        assert cli("convert", model, "-o", tmp_path / folder, *words).exit_code == 0
    model.unlink()
    right, wrong = (cli("csim", tmp_path / folder, "--json") for folder in ("right", "wrong"))
    assert (right.exit_code, json.loads(right.stdout)["source"]["constant_outputs"]) == (0, [])
    assert (wrong.exit_code, json.loads(wrong.stdout)["passed"]) == (1, False)
    assert "output 'y'[2] stays 0, while the source's goes from" in cli("csim", tmp_path / "wrong").stdout


def test_every_layer_of_a_python_model_has_a_meaning(tmp_path):
    x, n, w = hlsgen.Input("x", (1, 4, 5)), hlsgen.Input("n", (5,), "int4"), RNG.normal(size=(6, 2, 3))
    a = x.conv(w, RNG.normal(size=6), pads=1, group=2).relu()[0]
    outputs = {
        "products": RNG.normal(size=(3, 6)) @ a @ RNG.normal(size=(5, 2)),
        "tensors": (a @ a.T).mean(0) / 7,
        "joined": hlsgen.concatenate([1 - a.clip(0.1, [1, 2, 3, 4, 5]), n.expand_dims(0)]).max(1, keepdims=True),
        "places": (n * 0.75).astype("int3").roll(2).argmax(),
        "sum": (x.flip(1) * n).sum((1, 2)),
    }
    result = hlsgen.convert(hlsgen.Model([x, n], outputs), tmp_path).verify()
    assert 0 < result.source["max_error"] < 0.01 * result.source["largest_output"]


def test_csim_fails_if_the_source_cannot_be_run(tmp_path):
    onnx.save(written("y = Sigmoid x", (2,)), tmp_path / "m.onnx")
    cli("convert", tmp_path / "m.onnx", "-o", tmp_path / "p")
    (tmp_path / "p/model/source.onnx").unlink()
    failed, alone = cli("csim", tmp_path / "p"), cli("csim", tmp_path / "p", "--tolerance", "inf")
    assert failed.exit_code == 1 and "PASS" not in failed.stdout
    assert alone.exit_code == 0 and alone.stdout.startswith("PASS, whatever the source")


@pytest.mark.filterwarnings("ignore:quantizer 'y'")
def test_a_step_that_float32_flips_is_reported_as_that(tmp_path):
    layers = [quant("x", "q", 0.1, 4), plain("ReduceMean", "q", "a", axes=[1]), quant("a", "y", 0.1, 4)]
    project = hlsgen.convert(chain(layers, (500, 4)), tmp_path)
    result = project.verify()
    assert result.source["max_error"] > 0.09
    assert "step 'y' flips at a tie, by float32's own rounding" in str(result)


def test_models_that_round_nothing_are_not_run(tmp_path):
    onnx.save(written("a = Transpose x; y = ReduceSum a", (2, 3)), tmp_path / "moved.onnx")
    program = "import sys, hlsgen; hlsgen.convert(*sys.argv[1:]); assert 'onnxruntime' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, tmp_path / "moved.onnx", tmp_path / "p"], check=True)
    for model in (quantized_mlp(), single(lambda x: x.T * 3, (2, 3))):
        assert graph_of(model).picks.samples == 0
