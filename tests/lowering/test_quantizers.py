"""Quantizers against their runtimes: over float types, on ties, and in random graphs."""

import itertools
import warnings

import numpy as np
import pytest
from support import node, onnx_model, run_onnxruntime, side_by_side
from support.networks import chain, plain, quant
from support.oracles import graph_of, run_executor, run_golden

import hlsgen

ROUNDINGS = ("ROUND", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN")


def levels_off(model, x, scale):
    """How far each result is from the executor's, in units of the last scale."""
    data = {"x": np.asarray(x, "f4")}
    return np.rint(np.abs((run_golden(model, data)["y"] - run_executor(model, data)["y"]) / scale))


@pytest.mark.parametrize(
    ("opset", "values", "scale", "attributes"),
    [
        (19, "f2", "f2", {}),
        (21, "f4", "f4", {}),
        (23, "f2", "f2", {}),
        (23, "f4", "f2", {}),
        (23, "f2", "f4", {}),
        (23, "f2", "f2", {"precision": 1}),
        (23, "f4", "f4", {"precision": 10}),
    ],
)
def test_quantize_linear_divides_in_onnxruntimes_type(tmp_path, opset, values, scale, attributes):
    x = np.linspace(-1.7, 1.7, 2048).astype(values)
    x = (np.rint(x.astype("f8") * 2**24) / 2**24).astype(values)
    constants = {"s": np.array(0.0137, scale), "z": np.int8(3), "c": np.array(0.7, values)}

    def model(*nodes):
        return onnx_model(nodes, {"x": (x.dtype.type, x.shape)}, constants=constants, opset=opset)

    both = side_by_side(
        {
            "port": model(node("QuantizeLinear", "x s z", **attributes)),
            "inside": model(node("Identity", "x", "a"), node("QuantizeLinear", "a s z", **attributes)),
        }
    )
    data = {"port/x": x, "inside/x": x}
    hlsgen.convert(both, tmp_path, lanes=8)
    got = hlsgen.load(tmp_path).golden(data)
    for name, expected in run_onnxruntime(both, data).items():
        np.testing.assert_array_equal(got[name], expected, err_msg=name)


BETWEEN = {
    "nothing": [plain("Identity", "a", "b")],
    "relu": [plain("Relu", "a", "b")],
    "product": [plain("Mul", "a three", "b")],
    "quotient": [plain("Div", "a three", "b")],
    "sum": [plain("Add", "a scale", "b")],
    "falling": [plain("LeakyRelu", "a", "b", alpha=-3.0)],
    "join": [plain("Concat", "a a", "b", axis=2)],
    "pad": [plain("Pad", "a pads", "b")],
    "pool": [plain("MaxPool", "a", "b", kernel_shape=[1])],
    "normalization": [plain("BatchNormalization", "a gain zero zero gain", "b", epsilon=0.0)],
}


@pytest.mark.parametrize("between", BETWEEN)
@pytest.mark.parametrize("bits", [8, 14])
def test_what_depends_on_one_code_follows_float32(between, bits):
    x = np.tile(np.arange(-(1 << bits - 1), 1 << bits - 1) * 0.137, (1, 2, 1))
    constants = {"three": 3.0, "scale": 0.137, "pads": [0, 0, 1, 0, 0, 2], "gain": [9.0, 1.0], "zero": [0.0, 0.0]}
    for mode, scale in zip(ROUNDINGS, itertools.cycle((0.274, 0.137, np.array([[0.274], [0.137]])))):
        layers = [quant("x", "a", 0.137, bits), *BETWEEN[between], quant("b", "y", scale, bits, rounding_mode=mode)]
        assert not levels_off(chain(layers, x.shape, **constants), x, scale).any(), mode


def test_tables_and_negative_scales_in_cpp(tmp_path):
    scales = np.array([[0.274], [-0.137], [0.411]])
    models = {
        "table": chain([quant("x", "a", 0.137, 8), quant("a", "y", scales / 63, 16)], (3, 67)),
        "negative port": chain([quant("x", "a", -0.137, 6, zero_point=3), plain("Relu", "a")], (3, 67)),
        "negative": chain([plain("Relu", "x", "a"), quant("a", "y", -scales / 9, 5, rounding_mode="FLOOR")], (3, 67)),
    }
    result = hlsgen.convert(side_by_side(models), tmp_path).verify()
    assert result.passed
    assert result.source["max_error"] < 1e-5


def around_matmul(x_scale, weight_scale, scale, **attributes):
    weights = np.random.default_rng(0).integers(-3, 4, (7, 5)) * weight_scale
    layers = [quant("x", "a", x_scale, 4), quant("w", "q", weight_scale, 4), plain("MatMul", "a q", "b")]
    return chain([*layers, quant("b", "y", scale, 8, name="after", **attributes)], (300, 7), w=weights)


def test_ties_after_a_sum_are_warned_of():
    with pytest.warns(hlsgen.DesignWarning, match=r"quantizer 'after': about 10\.\d% of the values .* fall on a tie"):
        graph_of(around_matmul(0.1, 0.3, 0.3))
    with pytest.warns(hlsgen.DesignWarning, match="quantizer 'after': sums that cancel to zero fall on a tie"):
        graph_of(around_matmul(0.1, 0.3, 1.2917, rounding_mode="FLOOR"))
    residual = [quant("x", "a", 0.1, 4), quant("x", "b", 0.3, 4), plain("Add", "a b", "c"), quant("c", "y", 0.2, 6)]
    average = [quant("x", "a", 0.13, 4), plain("GlobalAveragePool", "a", "b"), quant("b", "y", 0.13, 4)]
    for layers in (residual, average):
        with pytest.warns(hlsgen.DesignWarning, match="quantizer 'y'.* fall on a tie"):
            graph_of(chain(layers, (1, 3, 4)))
    x = np.random.default_rng(1).normal(size=(300, 7))
    for scales in ((0.125, 0.25, 0.25), (0.1, 0.3, 0.2917)):
        assert not levels_off(around_matmul(*scales), x, scales[-1]).any()


@pytest.mark.parametrize("width", [36, 37, 40, 44])
def test_a_wide_accumulator_keeps_its_bits_through_a_leaky_relu(width):
    model = chain([plain("LeakyRelu", "x", "a", alpha=2.0**-7), quant("a", "y", 0.25, 8, rounding_mode="FLOOR")], (4,))
    last_bit = 2.0 ** (8 - width)
    y = run_golden(model, {"x": [-last_bit, 0, 0.25 - last_bit, -32 - last_bit]}, precision=f"fixed<{width},8>")["y"]
    assert y.tolist() == [-0.25, 0, 0, -0.5]


def random_network(rng):
    """Layers between quantizers, each with its own random scale, zero point, width and rounding."""
    shape, layers, constants = (1, 3, 11, 13), [], {}
    dyadic = rng.random() < 0.3

    def scales(size=()):
        return 2.0 ** -rng.integers(2, 5, size) if dyadic else rng.uniform(0.05, 0.3, size)

    def add(op, *operands, **attributes):
        """Strings name tensors, and the rest are constants."""
        name = f"t{len(layers)}"
        names = [x if isinstance(x, str) else f"{name}_{at}" for at, x in enumerate(operands)]
        constants.update({own: x for own, x in zip(names, operands, strict=True) if not isinstance(x, str)})
        layers.append(plain(op, names, name, **attributes))
        return name

    def quantized(source, scale, name=None, **attributes):
        layers.append(quant(source, name := name or f"t{len(layers)}", scale, rng.integers(2, 9), **attributes))
        return name

    def activation(source, name=None):
        scale = scales() * rng.choice([1, 1, 1, -1])
        settings = {"signed": int(rng.random() < 0.8), "narrow": int(rng.integers(2)), "zero_point": rng.integers(3)}
        return quantized(source, scale, name, rounding_mode=rng.choice(ROUNDINGS), **settings), scale

    def weights(size, scale_shape):
        constants[name := f"w{len(layers)}"] = rng.normal(size=size) / 3
        return quantized(name, scales(scale_shape))

    def per_channel(low, high, *axes):
        return rng.uniform(low, high, (3, *axes))

    linear = [
        lambda x: add("Conv", x, weights((3, 3, 3, 3), (3, 1, 1, 1)), pads=[1] * 4),
        lambda x: add("MatMul", x, weights((13, 13), ())),
        lambda x: add("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4),
        lambda x: add("Add", x, activation(add("Mul", x, per_channel(-2, 2, 1, 1)))[0]),
        lambda x: add("Gather", x, [2, 0, 1], axis=1),
    ]
    functions = [
        lambda x: add("Relu", x),
        lambda x: add("LeakyRelu", x, alpha=rng.choice([0.125, 0.3])),
        lambda x: add("Clip", x, -0.7, 1.3),
        lambda x: add("Div", x, per_channel(0.5, 2, 1, 1)),
        lambda x: add("Sub", per_channel(-1, 1, 1, 1), x),
        lambda x: add("BatchNormalization", x, *[per_channel(-1, 1) for _ in range(3)], per_channel(0.3, 2)),
    ]
    x, scale = activation("x")
    for name in (None, None, "y"):
        x = rng.choice(linear)(x)
        for function in rng.choice(functions, rng.integers(3)):
            x = function(x)
        x, scale = activation(x, name)
    return chain(layers, shape, **constants), shape, scale


def test_random_quantized_graphs_agree_with_the_executor():
    """With no warning of ties, only float noise at a threshold can differ, which is rare."""
    shares = {}
    for seed in range(120):
        rng = np.random.default_rng(seed)
        model, shape, scale = random_network(rng)
        with warnings.catch_warnings(record=True, action="always") as told:
            off = levels_off(model, rng.normal(size=shape), scale)
        assert all("fall on a tie" in str(each.message) for each in told), seed
        if not told:
            shares[seed] = np.count_nonzero(off) / off.size
    assert len(shares) >= 80
    assert not {seed: share for seed, share in shares.items() if share}


@pytest.mark.filterwarnings("ignore:.*fall on a tie")
def test_random_quantized_graphs_in_cpp(tmp_path):
    models = {seed: random_network(np.random.default_rng(seed))[0] for seed in range(6)}
    assert hlsgen.convert(side_by_side(models), tmp_path).verify(samples=4).passed
