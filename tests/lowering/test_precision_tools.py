"""What helps to choose precision: trace, errors by layer, the tolerance, and patterns in `layers`."""

import json

import numpy as np
import onnx
import pytest
from support import cli, node, onnx_model, single
from support.networks import quantized_mlp

import hlsgen
from hlsgen.graph.layers import layer_types
from hlsgen.store.contents import open_contents

W = np.array([[0.3, -0.7], [0.11, 0.52], [-0.9, 0.05]])


def chain(gain=1.0):
    nodes = [
        node("MatMul", "x w", "a", name="/enc/fc[0]"),
        node("Relu", "a", "b", name="/enc/act"),
        node("MatMul", "b v", "c", name="/dec/fc"),
        node("Relu", "c", name="/dec/act"),
    ]
    return onnx_model(nodes, {"x": (1, 3)}, constants={"w": W, "v": np.abs(W.T) * gain})


def types_of(project):
    return {name: str(type) for name, type in layer_types(open_contents(project.path).graph).items()}


def test_trace_gives_every_layer_in_the_form_of_the_samples(tmp_path):
    x = hlsgen.Input("x", (1, 3, 5), "int8")
    total = (x.swapaxes(1, 2) * 0.5).named("half").sum(2)
    hlsgen.convert(hlsgen.Model(x, {"y": total}), tmp_path)
    data = np.arange(30).reshape(2, 3, 5)
    for samples in (data[:1], data, data[:, None]):
        half = samples.swapaxes(-1, -2) / 2
        expected = {"swapaxes_1": half * 2, "half": half, "y": half.sum(-1)}
        np.testing.assert_equal(hlsgen.load(tmp_path).trace(samples), expected)


def test_a_quantized_network_is_traced_in_real_values(tmp_path):
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx

    hlsgen.convert(quantized_mlp(), tmp_path)
    x = np.linspace(-1, 1, 24, dtype="f4")[None]
    expected = execute_onnx(ModelWrapper(str(tmp_path / "model/source.onnx")), {"x": x}, True)
    traced = hlsgen.load(tmp_path).trace(x)
    for layer, tensor in {"fc0": "fc0_sum", "fc0_normal": "fc0_normal", "fc1_out": "fc1_out", "fc2": "fc2"}.items():
        np.testing.assert_allclose(traced[layer], expected[tensor], atol=1e-5)


def test_csim_says_first_that_a_design_is_far_and_where_that_starts(tmp_path):
    onnx.save(chain(500), tmp_path / "m.onnx")
    words = "csim", tmp_path / "m.onnx", "-o", tmp_path / "p", "--precision", "fixed<16,6,RND_CONV,SAT>"
    result = cli(*words)
    first, *rest = result.stdout.splitlines()
    assert result.exit_code == 1
    assert first.startswith("FAIL: more than 10% from the source model") and "layer '/dec/fc' overflows" in first
    assert any(line.startswith("  '/dec/fc': ") for line in rest)
    source = json.loads(cli(*words, "--json").stdout)["source"]
    assert [layer["max_error"] > 1 for layer in source["layers"]] == [False, False, True, True]
    assert source["layers"][-1]["max_error"] == source["max_error"]
    failed = cli(*words, "--tolerance", 1)
    assert (failed.exit_code, failed.stdout[:38]) == (1, "FAIL: further than the tolerance of 1 ")
    assert "PASS" not in failed.stdout
    project = hlsgen.load(tmp_path / "p")
    assert str(project.verify(tolerance=source["max_error"])).startswith("PASS")
    with pytest.raises(hlsgen.MismatchError) as error:
        project.verify(tolerance=0)
    assert (error.value.verification.passed, error.value.verification.mismatches) == (False, 0)
    for bad in (-1, float("nan"), "1"):
        with pytest.raises(hlsgen.Error, match="the tolerance must be"):
            project.verify(tolerance=bad)
    assert cli(*words[:-1], "fixed<28,12>").stdout.startswith("PASS")


def test_a_tolerance_needs_a_source_model(tmp_path):
    with pytest.raises(hlsgen.Error, match="this project has none"):
        hlsgen.convert(single(lambda x: x + 1, (3,)), tmp_path).verify(tolerance=1)


def test_names_win_over_wildcards_and_those_over_types(tmp_path):
    layers = {
        "b": {"precision": "fixed<9,3>"},
        "/enc/*": {"precision": "fixed<10,3>"},
        "*fc[0]": {"precision": "fixed<11,3>"},
        "matmul": {"precision": "fixed<12,3>"},
        "Relu": {"precision": "fixed<13,3>"},
    }
    expected = {"/enc/fc[0]": 11, "/enc/act": 9, "/dec/fc": 12, "/dec/act": 13}
    project = hlsgen.convert(chain(), tmp_path, layers=layers)
    assert types_of(project) == {name: f"fixed<{width},3>" for name, width in expected.items()}
    built = hlsgen.convert(single(lambda x: x.sum(0) + 1, (3, 5)), tmp_path, layers={"sum": {"precision": "int9"}})
    assert types_of(built)["sum_1"] == "int9"


@pytest.mark.parametrize("key", ["/enc/fc[0]", "a", "MatMul", "*"])
def test_weights_have_a_precision_of_their_own(tmp_path, key):
    project = hlsgen.convert(chain(), tmp_path, layers={key: {"weight_precision": "fixed<4,1,RND,SAT>"}})
    np.testing.assert_array_equal(project.trace(np.eye(3))["/enc/fc[0]"], np.round(W * 8) / 8)
    assert types_of(project)["/enc/fc[0]"] == "fixed<16,6,RND_CONV,SAT>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": {"/mid/*": {"lanes": 1}}}, "unknown layer '/mid/*'"),
        ({"layers": {"Conv": {"lanes": 1}}}, "unknown layer 'Conv'"),
        ({"layers": {"b": {"weight_precision": "int4"}}}, "layers['b']: there are no float weights"),
        ({"layers": {"Relu": {"weight_precision": "int4"}}}, "layers['Relu']: there are no float weights"),
        ({"layers": {"a": {"weight_precision": "float32"}}}, "must be a fixed-point or an integer type"),
        ({"layers": {"a": {"patterns": {}}}}, "unknown option 'patterns'"),
        ({"ports": {"x": {"channels_last": True}}}, "port 'x': `channels_last` needs a rank of 3"),
        ({"fifos": {"a": 2}, "io_type": "io_parallel"}, "io_parallel has no FIFOs"),
    ],
)
def test_named_options_without_an_effect_are_refused(tmp_path, options, message):
    with pytest.raises(hlsgen.Error) as error:
        hlsgen.convert(chain(), tmp_path, **options)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lanes", {"lanes": 2, "io_type": "io_parallel"}),
        ("lanes", {"ports": {"x": {"lanes": 5}}, "io_type": "io_parallel"}),
        ("fifo_depth", {"fifo_depth": 2, "io_type": "io_parallel"}),
        ("target_cycles", {"target_cycles": 2, "io_type": "io_parallel"}),
        ("reuse_factor", {"reuse_factor": 2}),
        ("channels_last", {"channels_last": True}),
        ("precision", {"precision": "fixed<8,3>"}),
    ],
)
def test_model_wide_options_without_an_effect_get_a_warning(tmp_path, name, options):
    with pytest.warns(hlsgen.DesignWarning, match=f"option '{name}' has no effect"):
        hlsgen.convert(single(lambda x: x.T, (3, 5)), tmp_path, **options)
