"""LSTM, GRU and RNN against onnxruntime, and the scan under them."""

import numpy as np
import onnx
import pytest
from support import EXPORTS, edit, node, onnx_model, run_onnxruntime
from support.oracles import graph_of, run_golden

import hlsgen

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


def layer(op, steps=5, batch=1, units=4, outputs="y", given=(), constant=(), gain=0.6, **attributes):
    """Of the optional inputs, those in `given` are the model's inputs, and those in `constant` are initializers."""
    rng, count, rows = (
        np.random.default_rng(units),
        1 + (attributes.get("direction") == "bidirectional"),
        GATES[op] * units,
    )
    shapes = {"w": (count, rows, 3), "r": (count, rows, units), "b": (count, 2 * rows), "n": (batch,)}
    shapes |= {"h": (count, batch, units), "c": (count, batch, units), "p": (count, 3 * units)}
    constants = {name: rng.uniform(-gain, gain, shapes[name]) for name in ("w", "r", *constant)}
    inputs = {"x": (steps, batch, 3)} | {
        name: (np.int32, shapes[name]) if name == "n" else shapes[name] for name in given
    }
    names = ["x", *(name if name in constants | inputs else "" for name in shapes)][: 8 if op == "LSTM" else 6]
    step = onnx.helper.make_node(op, names, outputs.split(" "), hidden_size=units, **attributes)
    return onnx_model([step], inputs, outputs.split(), constants)


def stacked():
    first, second = layer("GRU", units=3, linear_before_reset=1), layer("LSTM", units=2)
    second = onnx.compose.add_prefix(second, "upper_")
    constants = {each.name: onnx.numpy_helper.to_array(each) for m in (first, second) for each in m.graph.initializer}
    nodes = [*first.graph.node, node("Squeeze", "y axis", "upper_x"), *second.graph.node]
    return onnx_model(nodes, {"x": (5, 1, 3)}, ["upper_y"], constants | {"axis": [1]})


def variants():
    hard = {"activations": ["HardSigmoid", "Tanh", "Tanh"], "activation_alpha": [0.25], "activation_beta": [0.4]}
    return {
        "lstm": layer(
            "LSTM", batch=2, units=6, outputs="y y_h y_c", given="hc", constant="bp", direction="bidirectional"
        ),
        "coupled": layer("LSTM", units=1, outputs=" y_h", constant="bh", input_forget=1, clip=0.7, **hard),
        "gru": layer("GRU", units=5, constant="bh", linear_before_reset=1, direction="reverse"),
        "reset_first": layer("GRU", steps=3, batch=2, outputs="y y_h", given="hn", constant="b", direction="reverse"),
        "relu": layer("RNN", steps=1, constant="bh", activations=["Relu"]),
        "stacked": stacked(),
    }


def samples(shapes, count):
    rng = np.random.default_rng(0)
    return {
        name: rng.integers(1, 4, (count, *shape), np.int32)
        if name == "n"
        else rng.uniform(-1, 1, (count, *shape)).astype("f4")
        for name, shape in shapes.items()
    }


@pytest.mark.parametrize("name", variants())
def test_attributes_and_optional_inputs_against_onnxruntime(name):
    model = variants()[name]
    data = {name: x[0] for name, x in samples({name: x.shape for name, x in graph_of(model).inputs.items()}, 1).items()}
    got = run_golden(model, data)
    for name, expected in run_onnxruntime(model, data).items():
        np.testing.assert_allclose(got[name], expected, rtol=0, atol=0.006, err_msg=name)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lstm", {"frames_per_call": 2, "reuse_factor": 3}),
        ("lstm", {"io_type": "io_parallel", "frames_per_call": 2, "backend": "vivado"}),
        ("reset_first", {"target_cycles": 2000, "free_running": True, "backend": "oneapi"}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*does not fit its")
def test_c_simulation_equals_the_golden_model(tmp_path, name, options):
    project = hlsgen.convert(variants()[name], tmp_path, **options)
    assert project.verify(samples(project.input_shapes, 4)).passed
    project.report(check=True)


@pytest.mark.parametrize("name", ["lstm", "gru"])
def test_exports_are_within_a_hundredth(tmp_path, name):
    project = hlsgen.convert(EXPORTS / f"networks/{name}.dynamo.onnx", tmp_path)
    x = samples(project.input_shapes, 30)["x"]
    model = onnx.load(EXPORTS / f"networks/{name}.dynamo.onnx")
    expected = np.array([run_onnxruntime(model, {"x": each})["y"] for each in x])
    assert np.abs(hlsgen.Project(tmp_path).golden(x) - expected).max() < 0.01 * np.abs(expected).max()


def test_hardware_does_not_grow_with_the_sequence(tmp_path):
    short, long = (
        hlsgen.convert(layer("LSTM", steps, units=8, outputs=" y_h"), tmp_path, free_running=True).report().to_dict()
        for steps in (7, 700)
    )
    assert (short["multipliers"], short["weight_bits"]) == (long["multipliers"], long["weight_bits"])
    # Only the cell state's integer bits grow, with the logarithm.
    assert long["buffer_bits"] + long["fifo_bits"] < 1.3 * (short["buffer_bits"] + short["fifo_bits"])
    assert long["cycles_per_frame"] < 100 * short["cycles_per_frame"]


def test_a_state_with_no_bound_gets_its_range_from_samples(tmp_path):
    weights = {"w": np.ones((1, 1, 1)), "r": np.full((1, 1, 1), 2.0)}
    model = onnx_model([node("RNN", "x w r", hidden_size=1, activations=["Relu"])], {"x": (7, 1, 1)}, constants=weights)
    project, x = hlsgen.convert(model, tmp_path), np.ones((7, 1, 1))
    np.testing.assert_allclose(project.verify(x).outputs.ravel(), [1, 3, 7, 15, 31, 63, 127], atol=1e-4)
    with pytest.raises(hlsgen.Error, match=r"layer 'y': .* saturate"):
        project.predict(30 * x)
    named = hlsgen.convert(model, tmp_path, precision="fixed<16,6,RND,SAT>")
    np.testing.assert_allclose(named.predict(x).ravel(), [1, 3, 7, 15, 31, 32, 32], atol=1e-4)


def test_the_declared_distance_is_the_true_one(tmp_path):
    project = hlsgen.convert(layer("RNN"), tmp_path, reuse_factor=1)
    project.report(check=True)
    edit(
        tmp_path / "firmware/nnet_utils/kernels/compute/scan.h",
        "(vector_ram, CFG::distance)",
        "(vector_ram, CFG::distance + 1)",
    )
    with pytest.raises(hlsgen.ToolError, match="dependence nearer than the declared distance"):
        project.report(check=True)


def test_the_verilog_equals_the_golden_model(tmp_path, open_tools):
    project = hlsgen.convert(
        layer("LSTM", steps=2, units=2, constant="b", given="h"), tmp_path, free_running=True, reuse_factor=4
    )
    assert project.verify(samples(project.input_shapes, 2), simulator="rtl").passed


def changed(model, **constants):
    for each in model.graph.initializer:
        if each.name in constants:
            each.CopyFrom(onnx.numpy_helper.from_array(constants[each.name], each.name))
    return model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (layer("RNN", activations=["Softsign"]), "activation 'Softsign' is not supported; Sigmoid"),
        (layer("GRU", activations=["Tanh"]), r"names 1 activation\(s\), and needs 2"),
        (layer("GRU", direction="sideways"), "direction 'sideways' is not supported"),
        (layer("LSTM", clip=-1.0), "its clip is -1.0"),
        (layer("LSTM", given="b"), "its B must be constant"),
        (changed(layer("GRU"), r=np.ones((1, 12, 3), "f4")), r"its R has shape \(1, 12, 3\).*need \(1, 12, 4\)"),
        (changed(layer("RNN"), w=np.full((1, 4, 3), np.nan, "f4")), "its W holds NaN"),
        (changed(layer("RNN", constant="h"), h=np.ones((1, 2, 4), "f4")), "its initial state has shape"),
        (changed(layer("RNN", constant="n"), n=np.array([6], "i4")), "between 0 and the input's 5 steps"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals(tmp_path, model, message):
    with pytest.raises(hlsgen.Error, match=f"node 'y'.*{message}"):
        hlsgen.convert(model, tmp_path)
