import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import BACKENDS, EXPORTS, IO_TYPES, QONNX_DATA, node, onnx_model, run_onnxruntime, side_by_side
from support.networks import quant, quantized_cnn, quantized_mlp

import hlsgen

CHANNELS_LAST = "qonnx.custom_op.channels_last"


def tensor_file(path):
    return numpy_helper.to_array(onnx.load_tensor(str(QONNX_DATA / path)))


def windowed_models(rng):
    def conv(shape, weights, bias=True, **attributes):
        constants = {"w": rng.integers(-7, 8, weights) / 8, "b": rng.integers(-7, 8, weights[0]) / 4}
        return onnx_model(
            [node("Conv", "x w b" if bias else "x w", **attributes)], {"x": shape}, constants=constants, opset=19
        )

    def pool(op, shape, **attributes):
        return onnx_model([node(op, "x", **attributes)], {"x": shape}, opset=19)

    def product(op, inputs, shape, constants, **attributes):
        constants = {name: rng.integers(-7, 8, size) / 8 for name, size in constants.items()}
        return onnx_model([node(op, inputs, **attributes)], {"x": shape}, constants=constants, opset=19)

    return {
        "padded": conv((1, 4, 5, 7), (6, 4, 3, 2), pads=[1, 0, 2, 1]),
        "strided": conv((2, 2, 9, 8), (3, 2, 3, 3), strides=[2, 3], auto_pad="SAME_LOWER"),
        "dilated": conv((1, 6, 8, 11), (4, 3, 2, 3), False, dilations=[3, 2], group=2),
        "depthwise": conv((1, 4, 6, 5), (8, 1, 3, 3), group=4, auto_pad="SAME_UPPER"),
        "pointwise": conv((1, 3, 5, 7), (2, 3, 1, 1), strides=[2, 2], pads=[1, 1, 0, 0]),
        "one_axis": conv((1, 3, 17), (5, 3, 4), strides=[2], pads=[2, 1]),
        "max": pool("MaxPool", (1, 4, 7, 8), kernel_shape=[3, 2], strides=[2, 3], pads=[1, 1, 1, 0], ceil_mode=1),
        "max_1d": pool("MaxPool", (1, 2, 11), kernel_shape=[3], dilations=[2]),
        "border": pool("AveragePool", (1, 2, 5, 6), kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        "counted": pool(
            "AveragePool",
            (1, 2, 6, 7),
            kernel_shape=[3, 2],
            strides=[2, 2],
            pads=[1, 0, 1, 0],
            ceil_mode=1,
            count_include_pad=1,
        ),
        "window_of_one": pool("AveragePool", (1, 3, 5, 7), kernel_shape=[1, 1], strides=[2, 2]),
        "gemm": product("Gemm", "x w c", (6, 3), {"w": (5, 6), "c": (3, 1)}, transA=1, transB=1, alpha=0.5, beta=2.0),
        "left": product("MatMul", "w x", (2, 4, 3), {"w": (5, 4)}),
        "vector": product("MatMul", "x w", (3, 4), {"w": (4,)}),
    }


@pytest.mark.filterwarnings("ignore:.*reuse_factor")
@pytest.mark.parametrize(
    "options",
    [{}, {"lanes": 2, "reuse_factor": 6, "frames_per_call": 2}, {"io_type": "io_parallel", "frames_per_call": 2}],
)
def test_windows_and_products_agree_with_onnxruntime(tmp_path, options):
    rng = np.random.default_rng(0)
    model = side_by_side(windowed_models(rng))
    project = hlsgen.convert(model, tmp_path, **options)
    data = {name: (rng.integers(-16, 16, shape) / 16).astype("f4") for name, shape in project.input_shapes.items()}
    got = project.predict(data)
    for name, expected in run_onnxruntime(model, data).items():
        assert got[name].shape == expected.shape, name
        np.testing.assert_allclose(got[name], expected, atol=1e-4, rtol=0, err_msg=name)
    assert project.verify().passed
    project.report(check=True)


def test_tables_keep_their_error_bounds(tmp_path):
    bounds = {"Sigmoid": 0.003, "Tanh": 0.003, "Elu": 0.006, "Selu": 0.006, "LeakyRelu": 0.001}
    models = {op: onnx_model([node(op, "x")], {"x": (4096, 16)}) for op in bounds}
    models["steep"] = onnx_model([node("Elu", "x", alpha=100.0)], {"x": (4096, 16)})
    models |= {count: onnx_model([node("Softmax", "x")], {"x": (60, count)}) for count in (2, 10, 1000)}
    model, rng = side_by_side(models), np.random.default_rng(0)
    project = hlsgen.convert(model, tmp_path, precision="fixed<20,6>", lanes=8)
    data = {
        name: rng.normal(size=shape) * np.geomspace(0.01, 8, shape[0])[:, None]
        for name, shape in project.input_shapes.items()
    }
    data = {name: (np.rint(x.clip(-31, 31) * 2**14) / 2**14).astype("f4") for name, x in data.items()}
    got = project.predict(data)
    for name, expected in run_onnxruntime(model, data).items():
        assert np.abs(got[name] - expected).max() <= (bounds | {"steep": 0.006}).get(name.split("/")[0], 0.01), name
    assert project.verify(data).passed


def test_quantizers_agree_with_the_executor(tmp_path):
    rng, models = np.random.default_rng(0), {}

    def add(name, *layers, **constants):
        """The layers lead from `a`, which is the input times one factor per channel, to `y`."""
        nodes = [*(each for each, _ in layers)]
        for _, own in layers:
            constants |= own
        constants.setdefault("f", np.array([1.5, -2.25, 0.5, 3])[:, None])
        models[name] = onnx_model([node("Mul", "x f", "a"), *nodes], {"x": (1, 4, 64)}, constants=constants, opset=13)

    for mode in ("ROUND", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"):
        add(f"{mode} by shifts", quant("a", "y", 0.125, 5, rounding_mode=mode, narrow=1))
        add(f"{mode} wide", quant("a", "y", 2.0**-12, 15, rounding_mode=mode))
    add(
        "per channel",
        quant("a", "y", rng.uniform(0.05, 0.2, (4, 1)), 4, zero_point=rng.integers(0, 5, (4, 1)), signed=0),
    )
    add("one bit", quant("a", "y", 0.3, 1))
    add("half zero point", quant("a", "y", 0.3, 3, zero_point=0.5))
    add("bipolar", (node("BipolarQuant", "a s"), {"s": 0.7}))
    add("leaky", (node("LeakyRelu", "a", "b", alpha=0.3), {}), quant("b", "y", 0.07, 5))
    add("falling", (node("LeakyRelu", "a", "b", alpha=-0.5), {}), quant("b", "y", 0.25, 4))
    add("tanh", (node("Tanh", "a", "b"), {}), quant("b", "y", 0.11, 4))
    add(
        "residual",
        quant("a", "b", 0.13, 4),
        quant("x", "c", 0.21, 3),
        (node("Add", "b c", "d"), {}),
        quant("d", "y", 0.1731, 4),
    )
    add(
        "trunc",
        quant("a", "b", 0.03, 8),
        (node("Trunc", "b s z i o n", rounding_mode="FLOOR"), {"s": 0.03, "z": 0.0, "i": 8.0, "o": 0.24, "n": 4.0}),
    )
    project = hlsgen.convert(side_by_side(models), tmp_path, lanes=8)
    data = {
        name: (rng.integers(-512, 512, (4, *shape)) / 512).astype("f4") for name, shape in project.input_shapes.items()
    }
    assert project.verify(data).source["max_error"] < 1e-5
    assert project.verify().passed


def test_first_trunc_version_annotations_and_channels_last_nodes(tmp_path):
    from qonnx.core.datatype import DataType
    from qonnx.core.modelwrapper import ModelWrapper

    rng = np.random.default_rng(0)
    nodes = [
        node(
            "Conv",
            "x w",
            "a",
            domain=CHANNELS_LAST,
            kernel_shape=[2, 2],
            strides=[1, 1],
            pads=[0] * 4,
            dilations=[1, 1],
            group=1,
        ),
        node("MaxPool", "a", "b", domain=CHANNELS_LAST, kernel_shape=[2, 2], strides=[2, 2]),
        node("Trunc", "b s z i o", "c", rounding_mode="ROUND"),
        node("BatchNormalization", "c g h m v", domain=CHANNELS_LAST),
    ]
    constants = {
        "w": rng.integers(-8, 8, (3, 2, 2, 2)) * 1.0,
        "s": 1.0,
        "z": 0.0,
        "i": 12.0,
        "o": 9.0,
        **dict.fromkeys("ghmv", (0.3, 1.1, 2.0)),
    }
    model = ModelWrapper(onnx_model(nodes, {"x": (1, 5, 7, 2)}, constants=constants, opset=13))
    model.model.opset_import[1].version = 1
    model.set_tensor_datatype("x", DataType["UINT4"])
    model.set_tensor_datatype("w", DataType["INT4"])
    with pytest.warns(hlsgen.DesignWarning, match="'precision' has no effect"):
        project = hlsgen.convert(model, tmp_path, precision="fixed<4,2>")
    assert project.verify().source.get("failure") is None
    assert project.verify().source["max_error"] < 1e-4
    report = project.report().to_dict()
    assert report["ports"][0]["type"] == "uint4"
    assert [layer["kernel"] for layer in report["layers"]] == ["window", "dense", "window", "reduce"]


@pytest.mark.filterwarnings("ignore:.*square.*no quantizer to bound it")
def test_structures_beyond_a_plain_chain(tmp_path):
    rng, models = np.random.default_rng(0), {}

    def add(name, *layers, shape=(1, 8), **constants):
        constants |= {key: value for _, own in layers for key, value in own.items()}
        models[name] = onnx_model([each for each, _ in layers], {"x": shape}, constants=constants, opset=13)

    def plain(*args, **attributes):
        return node(*args, **attributes), {}

    x, weights = quant("x", "a", 0.05, 6), rng.normal(size=(8, 4))
    codes = rng.integers(-127, 128, (8, 4)).astype(np.int8)
    add(
        "int8 weights",
        x,
        plain("DequantizeLinear", "c s", "w", axis=1),
        plain("MatMul", "a w"),
        c=codes,
        s=[0.01, 0, 0.3, 0.02],
    )
    add(
        "cast weights",
        x,
        plain("Cast", "c", "f", to=1),
        plain("Mul", "f s", "w"),
        plain("MatMul", "a w"),
        c=codes,
        s=0.37,
    )
    halves = quant("u", "p", 0.031, 8), quant("u", "q", 0.2, 4), plain("Concat", "p q", "w", axis=1)
    add("joined weights", x, *halves, plain("MatMul", "a w"), u=weights * 3)
    add("pad", x, plain("Relu", "a", "b"), plain("Pad", "b p v"), p=[0, 1, 0, 2], v=-0.3)
    add("mask", x, plain("Add", "a m"), m=[0.0123] * 7 + [-1000.0])
    add(
        "square",
        quant("u", "w", rng.uniform(0.01, 0.1, 4), 8),
        plain("MatMul", "x w", "b"),
        plain("Mul", "b b"),
        u=weights,
    )
    add("pixels", plain("Flatten", "x", "a"), plain("Div", "a d", "b"), quant("b", "y", 1 / 255, 8, signed=0), d=255.0)
    project = hlsgen.convert(side_by_side(models), tmp_path)
    data = {name: rng.integers(-256, 256, (20, 1, 8)) / 256 for name in project.input_shapes}
    data["pixels/x"] = rng.integers(0, 256, (20, 1, 8))
    assert project.verify(data).source["max_error"] < 2e-4


def test_weights_alone_are_quantized(tmp_path):
    rng, nodes, constants = np.random.default_rng(0), [], {}
    for at in range(12):
        weights, own = quant(f"w{at}", f"q{at}", 0.0047, 8)
        constants |= own | {f"w{at}": rng.normal(size=(48, 48)) / 5}
        nodes += [weights, node("MatMul", f"x{at} q{at}", f"s{at}"), node("Relu", f"s{at}", f"x{at + 1}")]
    project = hlsgen.convert(onnx_model(nodes, {"x0": (1, 48)}, ["x12"], constants), tmp_path, reuse_factor=48)
    result = project.verify(samples=4)
    assert (result.source["share_close"], result.first_overflow) == (1, None)


def test_quantize_linear_around_a_transpose(tmp_path):
    nodes = [
        node("QuantizeLinear", "x s z", "q"),
        node("Transpose", "q", "t", perm=[0, 2, 1]),
        node("DequantizeLinear", "t s z", axis=2),
    ]
    model = onnx_model(
        nodes, {"x": (1, 3, 5)}, constants={"s": [0.03, 0.011, 0.5], "z": np.array([100, 3, 128], np.uint8)}
    )
    project = hlsgen.convert(model, tmp_path)
    x = np.random.default_rng(0).normal(size=(1, 3, 5)).astype("f4") * 3
    np.testing.assert_array_equal(project.predict(x).astype("f4"), run_onnxruntime(model, {"x": x})["y"])
    assert project.report().to_dict()["ports"][0]["type"] == "uint8"


@pytest.mark.parametrize(("backend", "io_type"), [*zip(BACKENDS, IO_TYPES * 2, strict=False)])
def test_whole_networks(tmp_path, backend, io_type):
    models = {"mlp": quantized_mlp(), "cnn": quantized_cnn(), "unit": onnx.load(EXPORTS / "shuffle_unit.brevitas.onnx")}
    project = hlsgen.convert(side_by_side(models), tmp_path, backend=backend, io_type=io_type)
    assert project.verify().source["share_close"] >= 0.995
    project.report(check=True, stall_seed=3)


@pytest.mark.parametrize(("channels_last", "swaps"), [(False, 1), (True, 0)])
def test_transposes_remain_only_at_ports(tmp_path, channels_last, swaps):
    report = hlsgen.convert(quantized_cnn(), tmp_path, channels_last=channels_last).report().to_dict()
    kernels = [layer["kernel"] for layer in report["layers"] if layer["kernel"] != "elementwise"]
    assert kernels == ["swap"] * swaps + ["window", "dense", "window", "reduce", "window", "dense", "dense"]
    assert report["layers"][swaps]["ram_bits"] == 2 * (12 + 2) * 3 * 8


def test_a_transpose_at_an_output_stores_the_quantizers_codes(tmp_path):
    model = quantized_cnn()
    model.graph.output[0].name = "conv0_out"
    report = hlsgen.convert(model, tmp_path).report().to_dict()
    assert (report["layers"][-1]["kernel"], report["layers"][-1]["ram_bits"]) == ("swap", 8 * 10 * 12 * 4)


def test_folding(tmp_path):
    def dense_layers(model, **options):
        project = hlsgen.convert(model, tmp_path, **options)
        report = project.report(check=True).to_dict()
        return project, report, [layer for layer in report["layers"] if layer["kernel"] == "dense"]

    _, _, layers = dense_layers(quantized_mlp(), reuse_factor=4, layers={"fc0": {"reuse_factor": 96}})
    assert [layer["note"] for layer in layers] == ["reuse factor 96", "reuse factor 4", "reuse factor 4"]
    assert max(layer["cycles"] for layer in layers) == layers[0]["cycles"] == 96
    assert layers[0]["multipliers"] <= 24 * 32 // 96 + 1
    project, report, layers = dense_layers(quantized_cnn(), target_cycles=2000, frames_per_call=64)
    assert 1000 < report["cycles_per_frame"] <= 1.05 * 2000
    assert report["multipliers"] < 60
    assert project.verify().source["share_close"] >= 0.995
    with pytest.warns(hlsgen.DesignWarning, match="target_cycles 5 is missed: layer 'conv0' needs"):
        hlsgen.convert(quantized_cnn(), tmp_path, target_cycles=5)


def test_fifos_keep_a_folded_cnn_at_its_target(tmp_path):
    path = QONNX_DATA / "mnist-conv/model.onnx"
    report = hlsgen.convert(path, tmp_path, target_cycles=20_000, frames_per_call=32).report().to_dict()
    assert report["interval_cycles"] <= 20_000
    assert report["cycles_per_frame"] <= 1.05 * report["interval_cycles"]


def test_700000_weights(tmp_path):
    model = onnx_model(
        [node("MatMul", "x w")],
        {"x": (1, 1000)},
        constants={"w": np.random.default_rng(0).normal(size=(1000, 700)) / 30},
    )
    project = hlsgen.convert(model, tmp_path)
    assert project.verify().source["max_error"] < 0.03
    assert project.report().to_dict()["multipliers"] <= 4096


def test_espcn_example_at_full_size(tmp_path, monkeypatch):
    import runpy

    from PIL import Image
    from support import ROOT

    monkeypatch.chdir(tmp_path)
    result = runpy.run_path(str(ROOT / "examples/espcn.py"))["result"]
    assert result.passed
    assert result.source["share_close"] >= 0.995
    assert Image.open("upscaled.png").size == (256, 256)


def test_integer_bits_are_picked_from_samples(tmp_path):
    path, digit = QONNX_DATA / "mnist-conv/model.onnx", tensor_file("mnist-conv/test_data_set_0/input_0.pb")
    with pytest.raises(hlsgen.Error, match=r"layer 'Convolution28': .* saturate .*`calibration`"):
        hlsgen.convert(path, tmp_path / "guessed").golden(digit / 9)
    seeded = np.random.default_rng(0).uniform(0, 255, (120, *digit.shape)).astype("f4")
    project = hlsgen.convert(path, tmp_path / "picked", calibration=np.concatenate([digit[None], seeded[100:]]))
    inputs, model = np.concatenate([digit[None], seeded[:100]]), onnx.load(path)
    expected = np.array([run_onnxruntime(model, {"Input3": x})["Plus214_Output_0"].argmax() for x in inputs])
    result = project.verify(inputs)
    same = result.outputs.argmax(-1).ravel() == expected
    assert same[0]
    assert same.mean() >= 0.98
    assert result.first_overflow is None


@pytest.mark.parametrize("name", ["TFC_1W1A", "TFC_2W2A", "kwsmlp_w3a3", "branched_model_ch_last"])
def test_public_models(tmp_path, name):
    if "HLSGEN_MODELS" not in os.environ:
        pytest.skip("HLSGEN_MODELS does not name a folder of the public models in docs/reference/performance.md")
    project = hlsgen.convert(Path(os.environ["HLSGEN_MODELS"], f"{name}.onnx"), tmp_path)
    assert project.verify().source["share_close"] >= 0.995
    assert project.report(stall_seed=0).to_dict()["latency_cycles"] > 0
