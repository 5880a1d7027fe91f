"""A retrained model in the design of the first, against onnxruntime."""

import numpy as np
import pytest
from onnx import numpy_helper
from support import node, onnx_model, planned, run_onnxruntime, single
from support.networks import quantized_mlp

import hlsgen
from hlsgen import Error

ALL = {"*": {"runtime_weights": True}}


def network(seed):
    rng = np.random.default_rng(seed)
    shapes = {"k": (4, 1, 2, 2), "kb": 4, "up": (4, 1, 3, 1), "w": (3, 14), "b": 3, "m": (3, 2), "mb": 2}
    nodes = [
        node("Conv", "x k kb", "conv", group=2),
        node("Relu", "conv", "lit"),
        node("ConvTranspose", "lit up", "tall", strides=[2, 1]),
        node("Flatten", "tall", "flat"),
        node("Gemm", "flat w b", "fc", transB=1),
        node("MatMul", "fc m", "product"),
        node("Add", "product mb"),
    ]
    weights = {name: rng.normal(0, 0.5, shape) for name, shape in shapes.items()}
    return onnx_model(nodes, {"x": (1, 2, 4, 3)}, constants=weights), weights


@pytest.mark.parametrize("options", [{"reuse_factor": 2, "free_running": True}, {"io_type": "io_parallel"}])
def test_a_retrained_float_network(tmp_path, options):
    project = hlsgen.convert(network(0)[0], tmp_path, layers=ALL, **options)
    assert project.parameters.keys() == network(0)[1].keys()
    x = np.random.default_rng(0).uniform(-1, 1, (10, 1, 2, 4, 3)).astype(np.float32)
    for seed in (0, 1):
        model, weights = network(seed)
        expected = np.array([run_onnxruntime(model, {"x": sample})["y"] for sample in x])
        got = project.verify(x, parameters=weights if seed else None).outputs
        assert np.abs(got - expected).max() < 0.01 * np.abs(expected).max()
    with pytest.raises(Error, match=r"parameter 'w': its values go from .*`weight_precision`"):
        project.predict(x, parameters={"w": 100 * weights["w"]})


def test_quantized_weights_pass_through_their_quantizer(tmp_path):
    model = quantized_mlp()
    project = hlsgen.convert(model, tmp_path / "a", layers=ALL)
    rng = np.random.default_rng(0)
    others = {name: rng.permutation(x.ravel()).reshape(x.shape) for name, x in project.parameters.items()}
    for tensor in model.graph.initializer:
        if tensor.name in others:
            tensor.CopyFrom(numpy_helper.from_array(others[tensor.name], tensor.name))
    x = rng.normal(size=(20, *project.input_shapes["x"]))
    expected = hlsgen.convert(model, tmp_path / "b").golden(x)
    assert not np.allclose(project.golden(x), expected)
    np.testing.assert_allclose(project.predict(x, parameters=others), expected, atol=1e-5)


def test_the_builder_names_them_after_their_layer_and_the_rate_stays(tmp_path):
    rng = np.random.default_rng(0)
    first, second = rng.integers(-128, 128, (2, 32, 16))
    model = single(lambda x: (x @ first).named("fc"), 32, "int8")
    layers = {"fc": {"runtime_weights": True, "reuse_factor": 32}}
    project, x = hlsgen.convert(model, tmp_path, layers=layers, free_running=True), rng.integers(-128, 128, (4, 32))
    np.testing.assert_array_equal(project.predict(x, parameters={"fc.weights": second}), x @ second)
    figures = project.report(check=True).to_dict()
    assert figures["cycles_per_frame"] == 32
    assert first.size * 8 <= figures["buffer_bits"] < 1.25 * first.size * 8


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ({"lit": {"runtime_weights": True}}, r"node 'lit' \(Relu\): `runtime_weights` is for Conv"),
        ({"fl*": {"runtime_weights": True}}, "reaches no layer with weights"),
    ],
)
def test_refusals(layers, message):
    with pytest.raises(Error, match=message):
        planned(network(0)[0], layers=layers)
