"""The builder's functions, comparisons and pools, against numpy, scipy and onnxruntime."""

import numpy as np
import pytest
from scipy import special
from support import cli, node, onnx_model, random_values, run_onnxruntime, single
from support.oracles import run_golden

import hlsgen
from hlsgen.frontends.read import read
from hlsgen.frontends.sources import open_source

RNG = np.random.default_rng(0)
X = np.concatenate([np.arange(-64, 64) / 16, [-8, 7.9375]]).reshape(2, 65)
SLOPES = np.linspace(-1, 1, 65)


def results(function, x, type):
    """Of the golden model, and of the model's meaning, with which `verify` compares it."""
    model = single(function, x.shape, type)
    ours, reading = run_golden(model, {"x": x})["y"], read(model, [{"ports": {"x": {"precision": type}}}])
    return ours, open_source(reading.source_file, reading.source, reading.graph).run({"x": x[None]}, ["y"])["y"][0]


EXACT = [
    lambda x, _: abs(x),
    lambda x, _: x**2,
    lambda x, _: x.round(),
    lambda x, _: x < 0.3,
    lambda x, _: x <= 1,
    lambda x, _: SLOPES > x,  # noqa: SIM300
    lambda x, _: x >= x[::-1],
    lambda x, _: x == 0.5,
    lambda x, _: x != x[:, ::-1],
    lambda x, _: (x > -1) & (x < 2) | (x == 3),
    lambda x, _: ~(x > 1) ^ (x < 0),
    lambda x, _: True & (x > 0),
    lambda x, module: module.where(x > 1, x, -x),
    lambda x, module: module.where(x, True, x - 2),
    lambda x, module: module.where(x < 0, -1, 1),
    lambda x, module: module.where(SLOPES > 0, 0.25, x),
    lambda x, module: module.maximum(x, x[0]),
    lambda x, module: module.minimum(1.5, x),
]


@pytest.mark.parametrize("function", EXACT, ids=range(len(EXACT)))
def test_operators_are_numpys(function):
    for got in results(lambda x: function(x, hlsgen), X, "fixed<8,4>"):
        np.testing.assert_array_equal(got, function(X, np))


@pytest.mark.parametrize("name", ["sign", "floor", "ceil", "logical_not", "logical_and", "logical_or", "logical_xor"])
def test_exact_methods(name):
    others = [X[::-1] * 16 % 3 - 1] if name[8:] in ("and", "or", "xor") else []
    for got in results(lambda x: getattr(x, name)(*others), X, "fixed<8,4>"):
        np.testing.assert_array_equal(got, getattr(np, name)(X, *others))


CURVES = {
    **{name: (lambda x, name=name: getattr(x, name)(), getattr(np, name)) for name in ("exp", "sin", "cos", "tanh")},
    **{
        name: (lambda x, name=name: getattr(abs(x) + 0.5, name)(), lambda x, name=name: getattr(np, name)(abs(x) + 0.5))
        for name in ("sqrt", "reciprocal", "log", "log2", "log10")
    },
    "cube root": (lambda x: abs(x) ** (1 / 3),) * 2,
    "quotient": (lambda x: x / (x * x + 1),) * 2,
    "inverse": (lambda x: 3 / (abs(x) + 1),) * 2,
    "doubling": (lambda x: 2**x,) * 2,
    "hypot": (lambda x: hlsgen.hypot(3, x), lambda x: np.hypot(3, x)),
    "erf": (lambda x: x.erf(), special.erf),
    "sigmoid": (lambda x: x.sigmoid(), special.expit),
    "softmax": (lambda x: x.softmax(0), lambda x: special.softmax(x, 0)),
    "log_softmax": (lambda x: x.log_softmax(), lambda x: special.log_softmax(x, 1)),
    "slopes": (lambda x: x.leaky_relu(SLOPES), lambda x: np.where(x < 0, x * SLOPES, x)),
    "slopes of data": (lambda x: x.leaky_relu(x[0]), lambda x: np.where(x < 0, x * x[0], x)),
}


@pytest.mark.parametrize("name", CURVES)
def test_curves(name):
    function, reference = CURVES[name]
    ours, meaning = results(function, X, "fixed<8,4>")
    np.testing.assert_allclose(ours, reference(X), rtol=0.002, atol=0.01 if name == "softmax" else 0.002)
    np.testing.assert_allclose(meaning, reference(X), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "keys", "op", "attributes"),
    [
        ("softplus", {}, "Softplus", {}),
        ("softsign", {}, "Softsign", {}),
        ("mish", {}, "Mish", {}),
        ("hard_swish", {}, "HardSwish", {}),
        ("hard_sigmoid", {"alpha": 0.3}, "HardSigmoid", {"alpha": 0.3}),
        ("gelu", {}, "Gelu", {}),
        ("gelu", {"approximate": True}, "Gelu", {"approximate": "tanh"}),
        ("elu", {"alpha": 2}, "Elu", {"alpha": 2.0}),
        ("selu", {}, "Selu", {}),
        ("leaky_relu", {}, "LeakyRelu", {}),
    ],
)
def test_activations_are_onnxs(method, keys, op, attributes):
    expected = run_onnxruntime(
        onnx_model([node(op, "x", **attributes)], {"x": X.shape}, opset=20), {"x": X.astype("f")}
    )
    ours, meaning = results(lambda x: getattr(x, method)(**keys), X, "fixed<8,4>")
    np.testing.assert_allclose(ours, expected["y"], atol=0.006)
    np.testing.assert_allclose(meaning, expected["y"], atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "keys", "attributes"),
    [
        ((1, 2, 7, 5), {"size": 2}, {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ((2, 1, 7), {"size": 3, "strides": 2, "pads": (1, 2)}, {"kernel_shape": [3], "strides": [2], "pads": [1, 2]}),
        (
            (1, 1, 8, 7),
            {"size": (3, 2), "ceil_mode": True},
            {"kernel_shape": [3, 2], "strides": [3, 2], "ceil_mode": 1},
        ),
        ((1, 1, 3, 4, 5), {"size": 2, "strides": 1, "dilations": 2}, {"kernel_shape": [2] * 3, "dilations": [2] * 3}),
    ],
)
def test_pools_are_onnxs(shape, keys, attributes):
    x = random_values(RNG, shape, "int8")
    for op, more in (("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": True})):
        model = onnx_model([node(op, "x", **attributes, **more)], {"x": shape}, opset=19)
        expected = run_onnxruntime(model, {"x": x.astype("f")})["y"]
        method = hlsgen.Tensor.max_pool if op == "MaxPool" else hlsgen.Tensor.average_pool
        ours, meaning = results(lambda x: method(x, **keys, **more), x, "int8")  # noqa: B023
        np.testing.assert_allclose(ours, expected, atol=0 if op == "MaxPool" else 1 / 8)  # half a step of a third's
        np.testing.assert_allclose(meaning, expected, atol=1e-4)


def test_the_magnitude_of_i_and_q_in_yaml(tmp_path):
    (tmp_path / "m.yaml").write_text("""
        version: 1
        inputs: {i: {shape: [1, 1, 8], type: int16}, q: {shape: [1, 1, 8], type: int16}}
        layers:
          - {name: size, op: hypot, inputs: [i, q]}
          - {name: loud, op: greater, inputs: [size], value: 20000}
          - {name: kept, op: where, inputs: [loud, size], if_false: 0}
          - {name: peaks, op: max_pool, inputs: [kept], size: 4}
          - {name: cosine, op: div, inputs: [i, size]}
          - {name: root, op: pow, inputs: [size], exponent: 0.5}
        outputs: [size, peaks, cosine, root]
    """)
    assert "PASS" in cli("csim", tmp_path / "m.yaml", "-o", tmp_path / "prj").stdout
    i, q = random_values(RNG, (2, 20, 1, 1, 8), "int16")
    got, size = hlsgen.load(tmp_path / "prj").predict({"i": i, "q": q}), np.hypot(i, q)
    np.testing.assert_allclose(got["size"], size, rtol=0.0005)
    np.testing.assert_allclose(
        got["peaks"], np.where(size > 20000, size, 0).reshape(20, 1, 1, 2, 4).max(-1), rtol=0.0005
    )
    np.testing.assert_allclose(got["cosine"], i / size, atol=0.002)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x & 3, "`&` takes truth values"),
        (lambda x: ~(x + 1), "`~` takes truth values"),
        (lambda x: 0 < x < 2, "a comparison has no values yet"),
        (lambda x: x**x, "exponent must be constant"),
        (lambda x: x**9, "up to 8"),
        (lambda x: x < [1, 2], "less: .*broadcast"),
        (lambda x: x.max_pool(2), r"max_pool: it needs a tensor of \(N, C\)"),
        (lambda x: x.reshape(1, 1, 3).max_pool(4), "max_pool: "),
        (lambda x: x.softmax(1), "softmax: .*axis"),
        (lambda x: x.elu("1"), "`alpha` must be one constant number"),
        (lambda x: hlsgen.where(x, -np.inf, x), "infinit"),
        (lambda x: hlsgen.where(1, 2, 3), "at least one operand must be a tensor"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(hlsgen.Error, match=message):
        read(single(function, (3,)), [])


def test_a_parameter_stands_where_a_constant_can(tmp_path):
    x, limit = hlsgen.Input("x", (4,), "int8"), hlsgen.Parameter("limit", 2, "uint4")
    outputs = {"gated": hlsgen.where(abs(x) > limit, x, limit), "share": x / limit, "bent": x.leaky_relu(limit)}
    got = hlsgen.convert(hlsgen.Model([x], outputs), tmp_path).golden([-9, -3, 4, 6], parameters={"limit": 4})
    assert got["gated"].tolist() == [-9, 4, 4, 6] and got["bent"].tolist() == [-36, -12, 4, 6]
    np.testing.assert_allclose(got["share"], [-2.25, -0.75, 1, 1.5], rtol=0.001)


def test_tensors_can_still_be_looked_up():
    a, b = hlsgen.Input("a", (3,)), hlsgen.Input("b", (3,))
    assert [a, b].index(b) == 1 and a not in [b, None, "a"] and {a: 1}[a] == 1
