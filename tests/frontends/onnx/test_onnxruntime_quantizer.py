"""Models as onnxruntime's quantizer writes them give onnxruntime's very results."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from scipy.special import softmax
from support import node, onnx_model, run_onnxruntime
from support.oracles import graph_of, run_golden

import hlsgen
from hlsgen.graph import golden
from hlsgen.samples.encoding import encode_inputs

RNG = np.random.default_rng(0)
CONTRIB = "com.microsoft"
pytestmark = pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")


class Samples(quantization.CalibrationDataReader):
    def __init__(self, values):
        self._values = iter(values)

    def get_next(self):
        return next(({"x": x} for x in self._values), None)


def network():
    shapes = {
        "w1": (4, 3, 3, 3),
        "b1": (4,),
        "w2": (4, 1, 3, 3),
        "b2": (4,),
        "w3": (6, 8),
        "b3": (6,),
        "w4": (6, 5),
        "b4": (5,),
    }
    nodes = [
        node("Conv", "x w1 b1", "a", pads=[1] * 4),
        node("LeakyRelu", "a", "b", alpha=0.1),
        node("Conv", "b w2 b2", "c", pads=[1] * 4, group=4),
        node("Add", "b c", "d"),
        node("GlobalAveragePool", "d", "e"),
        node("Sigmoid", "e", "f"),
        node("Mul", "f d", "g"),
        node("Concat", "g a", "h", axis=1),
        node("AveragePool", "h", "i", kernel_shape=[2, 2], strides=[2, 2]),
        node("MaxPool", "i", "j", kernel_shape=[3, 3]),
        node("Flatten", "j", "k"),
        node("Gemm", "k w3 b3", "l", transB=1),
        node("MatMul", "l w4", "m"),
        node("Add", "m b4", "n"),
        node("Softmax", "n"),
    ]
    constants = {name: RNG.normal(size=shape) / 3 for name, shape in shapes.items()}
    model = onnx_model(nodes, {"x": (1, 3, 6, 6)}, ("y", "n", "h"), constants, opset=17)
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.helper.make_tensor_value_info(name, 1, None) for name in "ynh")
    return onnx.shape_inference.infer_shapes(model)


def quantized(folder, **settings):
    samples = RNG.normal(size=(16, 1, 3, 6, 6)).astype("f4")
    quantization.quantize_static(network(), folder / "q.onnx", Samples(samples), **settings)
    return onnx.load(folder / "q.onnx")


def check_exact(model, data):
    """The golden model, on samples along a first axis. An output in real numbers has float32's rounding."""
    graph = graph_of(model)
    codes = golden.run(graph, encode_inputs(graph, data)[0])
    theirs = [run_onnxruntime(model, dict(zip(data, x, strict=True))) for x in zip(*data.values(), strict=True)]
    for name, y in graph.outputs.items():
        expected = np.array([each[name] for each in theirs])
        np.testing.assert_allclose(y.type.values(codes[name]), expected, rtol=1e-6, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"), [("QInt8", "QInt8", True), ("QUInt8", "QUInt8", False)]
)
def test_the_operator_format(tmp_path, activations, weights, per_channel):
    types = {"activation_type": QuantType[activations], "weight_type": QuantType[weights]}
    # Processors without VNNI saturate a pair of 8-bit products, unless the weights have 7 bits.
    model = quantized(
        tmp_path, quant_format=QuantFormat.QOperator, per_channel=per_channel, reduce_range=per_channel, **types
    )
    assert sum(op.startswith(("QLinear", "QGemm")) for op in {each.op_type for each in model.graph.node}) == 11
    check_exact(model, {"x": RNG.normal(size=(40, 1, 3, 6, 6)).astype("f4")})
    if per_channel:
        assert hlsgen.convert(model, tmp_path / "p", lanes=1).verify().source["max_error"] < 1e-5


@pytest.mark.parametrize("activations", ["QUInt8", "QUInt4"])
def test_four_bits_of_onnxruntimes_domain(tmp_path, activations):
    nodes = [node("MatMul", "x w", "a"), node("Relu", "a", "b"), node("MatMul", "b v")]
    model = onnx_model(
        nodes, {"x": (1, 8)}, constants={"w": RNG.normal(size=(8, 6)), "v": RNG.normal(size=(6, 3))}, opset=17
    )
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, (1, 3)))
    samples, contrib = RNG.normal(size=(32, 1, 8)).astype("f4"), {"UseQDQContribOps": True}
    types = {"activation_type": QuantType[activations], "weight_type": QuantType.QInt4}
    quantization.quantize_static(
        model, tmp_path / "q.onnx", Samples(samples), per_channel=True, extra_options=contrib, **types
    )
    assert any(each.domain == CONTRIB for each in onnx.load(tmp_path / "q.onnx").graph.node)
    assert hlsgen.convert(tmp_path / "q.onnx", tmp_path / "p").verify(samples).source["max_error"] < 1e-5


def contrib_model(op, inputs, shapes, constants, **attributes):
    constants = {name: np.float32(x) if isinstance(x, float) else np.uint8(x) for name, x in constants.items()}
    specs = {name: (np.bool_ if name == "c" else np.uint8, shape) for name, shape in shapes.items()}
    model = onnx_model([node(op, inputs, domain=CONTRIB, **attributes)], specs, constants=constants)
    model.opset_import.append(onnx.helper.make_opsetid(CONTRIB, 1))
    return model


@pytest.mark.parametrize("op", ["QLinearAdd", "QLinearMul"])
@pytest.mark.parametrize("scales", [(0.0123, 0.0456, 0.0789), (0.1, 0.3, 0.2), (0.5, 0.25, 1.0), (0.02, 0.02, 0.04)])
def test_every_pair_of_codes(op, scales):
    constants = dict(zip(("sa", "sb", "sy"), scales, strict=True)) | {"za": 3, "zb": 130, "zy": 77}
    codes = np.arange(256, dtype=np.uint8)
    for a, b in ((codes[:, None], codes), (codes, codes[:, None]), np.meshgrid(codes, codes)):
        model = contrib_model(op, "a sa za b sb zb sy zy", {"a": a.shape, "b": b.shape}, constants)
        check_exact(model, {"a": a[None], "b": b[None]})
    model = contrib_model(op, "a sa za b sb zb sy zy", {"a": (256, 86)}, constants | {"b": codes[::3]})
    check_exact(model, {"a": codes[None, :, None].repeat(86, 2)})


def test_where():
    constants = {"sa": 0.1, "za": 3, "sb": 0.07, "zb": 130, "sy": 0.2, "zy": 77}
    model = contrib_model("QLinearWhere", "c a sa za b sb zb sy zy", dict.fromkeys("cab", (256,)), constants)
    codes = np.arange(256, dtype=np.uint8)[None].repeat(2, 0)
    check_exact(model, {"c": np.array([[True], [False]]).repeat(256, 1), "a": codes, "b": codes})


@pytest.mark.parametrize("scale", [0.0371, 0.05, 0.1])
@pytest.mark.parametrize(
    "window", [{"kernel_shape": [2, 2]}, {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "channels_last": 1}]
)
def test_average_pools_also_at_ties(scale, window):
    model = contrib_model(
        "QLinearAveragePool",
        "a sa za sy zy",
        {"a": (1, 9, 9, 9)},
        {"sa": 0.05, "za": 9, "sy": scale, "zy": 3},
        **window,
    )
    check_exact(model, {"a": RNG.integers(256, size=(4, 1, 9, 9, 9), dtype=np.uint8)})


def test_softmax_is_exact_but_next_to_a_tie():
    constants = {"sa": 0.043, "za": 9, "sy": 1 / 256, "zy": 0}
    model = contrib_model("QLinearSoftmax", "a sa za sy zy", {"a": (2000, 10)}, constants, opset=13)
    a = RNG.integers(256, size=(2000, 10), dtype=np.uint8)
    ours, theirs = run_golden(model, {"a": a})["y"].astype(int), run_onnxruntime(model, {"a": a})["y"]
    levels = 256 * softmax(0.043 * a, axis=1)
    is_tie = np.abs(levels % 1 - 0.5) < 0.001
    assert (np.abs(ours - theirs) <= is_tie).all()


def test_dynamic_quantization_is_refused_with_a_remedy(tmp_path):
    quantization.quantize_dynamic(network(), tmp_path / "q.onnx")
    with pytest.raises(hlsgen.Error, match=r"DynamicQuantizeLinear\): dynamic quantization .* quantize_static"):
        graph_of(tmp_path / "q.onnx")
