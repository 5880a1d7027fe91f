"""Elementwise functions and normalizations: their stated bounds at the ends of every range, and their hardware."""

import numpy as np
import onnx
import pytest
from scipy.special import erf, expit, log_softmax
from support import EXPORTS, node, onnx_model, run_onnxruntime, side_by_side
from support.oracles import graph_of, run_executor, run_golden

import hlsgen
from hlsgen.graph.elementwise import Lookup
from hlsgen.types import parse_type

TYPES = ["fixed<16,6>", "fixed<8,3>", "ufixed<12,-4>", "fixed<32,8>", "fixed<40,24>", "fixed<14,14>", "fixed<6,9>"]
TYPES += ["ufixed<1,1>"]


def values_of(type, count=1 << 16):
    """Every value of a narrow type. Of a wide one its ends, some of each octave, and many near zero."""
    type, rng = parse_type(type), np.random.default_rng(0)
    if type.high - type.low < count:
        return np.arange(type.low, type.high + 1) * 2.0**-type.fraction
    sizes = np.r_[2 ** rng.uniform(0, type.width, count // 4), rng.uniform(0, 12, count // 4) * 2.0**type.fraction]
    edges = np.add.outer(2.0 ** np.arange(type.width), [-1, 0, 1]).ravel()
    return np.clip(np.rint(np.r_[sizes, -sizes, edges, -edges]), type.low, type.high) * 2.0**-type.fraction


def results(nodes, type, constants=None, ports=None, **data):
    model = onnx_model(nodes, {name: x.shape for name, x in data.items()}, constants=constants, opset=23)
    ports = {name: {"precision": type} for name in data} | (ports or {})
    return run_golden(model, data, ports=ports)["y"].astype(np.float64)


def assert_within(got, exact, share, plus):
    excess = np.abs(got - exact) - share * np.abs(exact) - plus
    assert excess.max() <= 0, (got.flat[excess.argmax()], exact.flat[excess.argmax()])


def assert_within_or_saturated(got, exact, type):
    limit = 2.0 ** max(15, parse_type(type).integer)
    assert_within(np.clip(got, -limit, limit), np.clip(exact, -limit, limit), 0.0005, 0.00002)


def gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2


def gelu_by_tanh(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def steps(text, **constants):
    """Nodes from lines such as `a = Mul x x`."""
    lines = [line.split() for line in text.split(";")]
    return [node(op, operands, result) for result, _, op, *operands in lines], constants


BY_TABLE = {
    "Erf": (steps("y = Erf x"), erf),
    "Gelu": (steps("y = Gelu x"), gelu),
    "Gelu by tanh": (([node("Gelu", "x", approximate="tanh")], {}), gelu_by_tanh),
    "Softplus": (steps("y = Softplus x"), lambda x: np.logaddexp(x, 0)),
    "HardSwish": (steps("y = HardSwish x"), lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    "SiLU": (steps("s = Sigmoid x; y = Mul x s"), lambda x: x * expit(x)),
    "Mish": (steps("s = Softplus x; t = Tanh s; y = Mul t x"), lambda x: x * np.tanh(np.logaddexp(x, 0))),
    "Gelu with Erf": (
        steps("a = Div x r; e = Erf a; b = Add e one; h = Mul x half; y = Mul h b", r=2**0.5, one=1.0, half=0.5),
        gelu,
    ),
    "sigmoid with Exp": (steps("n = Neg x; e = Exp n; d = Add e one; y = Div one d", one=1.0), expit),
    "log of a sigmoid": (steps("s = Sigmoid x; y = Log s"), lambda x: -np.logaddexp(-x, 0)),
}


@pytest.mark.parametrize("name", BY_TABLE)
def test_a_chain_is_one_table_within_its_bound(name):
    (nodes, constants), function = BY_TABLE[name]
    ports = {"y": {"precision": "fixed<52,32>"}} if name == "SiLU" else {}
    for type in TYPES[: 2 if name == "log of a sigmoid" else None]:
        x = values_of(type)
        exact = function(x)
        got = results(nodes, type, constants, ports, x=x)
        assert_within(got, exact, 0, 0.0005 * np.maximum(np.abs(exact), 1))
    graph = graph_of(onnx_model(nodes, {"x": (3,)}, constants=constants, opset=23), ports=ports)
    tables = [each for each in graph.nodes if isinstance(each.op, Lookup)]
    assert len({each.inputs[0] for each in tables}) == 1
    assert len(tables[0].op.entries) <= 512


@pytest.mark.parametrize("exponent", [-8, -2, -1, -0.5, 0, 0.5, 0.75, 1, 2.2, 3, 7, 8])
def test_powers(exponent):
    for type in TYPES:
        x, step = values_of(type, 1 << 14), min(2.0 ** -parse_type(type).fraction, 1)
        base = x if exponent % 1 == 0 else np.maximum(x, 0)
        exact = np.where((base == 0) & (exponent < 0), step, base) ** exponent
        assert_within_or_saturated(results([node("Pow", "x p")], type, {"p": exponent * 1.0}, x=x), exact, type)


@pytest.mark.parametrize("type", TYPES)
def test_logarithm_exponential_and_quotient(type):
    x, step = values_of(type), min(2.0 ** -parse_type(type).fraction, 1)
    assert_within(results([node("Log", "x")], type, x=x), np.log(np.maximum(x, step)), 0, 0.0005)
    assert_within_or_saturated(results([node("Exp", "x")], type, x=x), np.exp(np.minimum(x, 99)), "int8")
    a = np.random.default_rng(1).permutation(x)
    assert_within_or_saturated(results([node("Div", "a x")], type, a=a, x=x), a / np.where(x, x, step), type)
    rows, divisors = np.resize(a, (500, 3)), np.resize(a[::-1], (500, 1))
    got = results(steps("r = Sqrt d; y = Div a r")[0], type, a=rows, d=divisors)
    assert_within_or_saturated(got, rows / np.sqrt(np.maximum(divisors, step)), type)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_integer_quotients_are_exact(dtype):
    rng, ends, shape = np.random.default_rng(0), np.iinfo(dtype), (2, 4000)
    x, d = rng.integers(ends.min, ends.max, shape, dtype, True) >> rng.integers(0, ends.bits, shape, dtype)
    got = run_golden(onnx_model([node("Div", "x d")], dict.fromkeys("xd", (dtype, x.shape))), {"x": x, "d": d})["y"]
    np.testing.assert_array_equal(got, np.trunc(x / np.where(d, d, 1)))


def rows_to_normalize(type, count):
    """Random rows of every size, equal values, one step apart, and the ends of the range."""
    type, rng = parse_type(type), np.random.default_rng(count)
    codes = rng.normal(size=(24, count)) * 2 ** np.linspace(0, type.width, 24)[:, None]
    first = np.arange(count) == 0
    special = [0 * first, first, type.high - first, np.where(first, type.low, type.high), type.low + 0 * first]
    return np.clip(np.rint(np.r_[codes, special]), type.low, type.high) * 2.0**-type.fraction


@pytest.mark.parametrize("count", [1, 2, 7, 768, 20011])
@pytest.mark.parametrize("type", ["fixed<16,6>", "fixed<8,8>", "fixed<24,8>"])
def test_normalizations(type, count):
    x, wide = rows_to_normalize(type, count), {"precision": "fixed<24,10,RND,SAT>"}
    for op, epsilon in (("LayerNormalization", 1e-5), ("LayerNormalization", 1e-12), ("RMSNormalization", 1e-6)):
        centred = x - x.mean(1, keepdims=True) * (op != "RMSNormalization")
        deviation = np.sqrt((centred**2).mean(1) + epsilon)
        model = onnx_model([node(op, "x g", epsilon=epsilon)], {"x": x.shape}, constants={"g": [1.0]}, opset=23)
        got = run_golden(model, {"x": x}, ports={"x": {"precision": type}}, **wide)["y"]
        has_exact_sums = parse_type(type).width + np.log2(count) <= 30
        covered = has_exact_sums | (deviation >= 2.0 ** (parse_type(type).integer - 16))
        assert_within(got[covered], (centred / deviation[:, None])[covered], 0.0005, 0.0001)
    assert_within(results([node("LogSoftmax", "x")], type, x=x), log_softmax(x, 1), 0, 0.001)
    norms = results([node("ReduceL2", "x a", keepdims=0)], type, {"a": [1]}, x=x)
    assert_within(norms, np.linalg.norm(x, axis=1), 0.0005, 0.00002)


def written_out_layer_norm(epsilon):
    text = "m = ReduceMean x last; c = Sub x m; s = Pow c two; v = ReduceMean s last; e = Add v eps; r = Sqrt e; "
    return steps(text + "n = Div c r; y = Mul n g", last=[-1], two=2.0, eps=epsilon, g=np.linspace(-1, 1.5, 7))


def every_step():
    """One model that holds each elementwise primitive, and the options for its ports."""
    rng = np.random.default_rng(0)
    gains = {"g": rng.normal(size=7), "b": rng.normal(size=7)}
    listed = {
        "choose": steps("c = Less x g; n = Not c; a = Abs x; p = PRelu x b; y = Where n a p", **gains),
        "sign": steps("s = Sign x; h = HardSigmoid x; m = Max s h g; y = Gelu m", g=gains["g"]),
        "layer": steps("y = LayerNormalization x g b", **gains),
        "log_softmax": steps("y = LogSoftmax x"),
        "wide": steps("a = Abs x; d = Add a one; y = Div x d", one=np.linspace(1, 2, 7)),
        "floats": steps("y = ReduceMean x last", last=[-1]),
    }
    models = {name: onnx_model(nodes, {"x": (3, 7)}, constants=own, opset=23) for name, (nodes, own) in listed.items()}
    return side_by_side(models), {"wide/x": {"precision": "fixed<40,12>"}, "floats/x": {"precision": "float16"}}


def check_against_onnxruntime(model, run):
    rng = np.random.default_rng(0)
    shapes = {info.name: [size.dim_value for size in info.type.tensor_type.shape.dim] for info in model.graph.input}
    data = {name: (rng.integers(-999, 999, shape) / 512).astype("f4") for name, shape in shapes.items()}
    got = run(data)
    for name, expected in run_onnxruntime(model, data).items():
        np.testing.assert_allclose(got[name], expected, rtol=0, atol=0.004, err_msg=name)


def test_every_step_under_amds_headers(tmp_path, vendor):
    model, ports = every_step()
    project = hlsgen.convert(model, tmp_path, io_type="io_parallel", ports=ports)
    check_against_onnxruntime(model, project.golden)
    assert project.verify(samples=200, **vendor("vitis")).passed


@pytest.mark.usefixtures("open_tools")
def test_every_step_in_rtl_simulation(tmp_path):
    model, ports = every_step()
    assert hlsgen.convert(model, tmp_path, lanes=1, ports=ports).verify(samples=8, simulator="rtl").passed


def test_a_normalization_keeps_the_rate_of_its_ports(tmp_path):
    """On rows that the lanes do not divide, so that spare lanes meet the tables too."""
    model = onnx_model([node("RMSNormalization", "x g")], {"x": (5, 13)}, constants={"g": [1.5]}, opset=23)
    ports = {name: {"lanes": 4} for name in "xy"}
    project = hlsgen.convert(model, tmp_path, backend="oneapi", free_running=True, ports=ports)
    assert project.verify().passed
    assert project.report().to_dict()["cycles_per_frame"] == 5 * 4


def test_written_out_forms_and_other_shapes():
    rng, image = np.random.default_rng(0), {"x": (2, 6, 3, 5)}
    gains = {"g": rng.normal(size=6), "b": rng.normal(size=6)}
    listed = {
        "tiny_epsilon": written_out_layer_norm(1e-12),
        "unit_vectors": steps("n = ReduceL2 x last; c = Clip n eps; y = Div x c", last=[-1], eps=1e-12),
        "masked_maximum": steps(
            "c = Less x g; w = Where c x far; y = ReduceMax w last", g=[9.0] + [0] * 6, far=-np.inf, last=[1]
        ),
        "powers": steps("y = Pow x p", p=[0, 1, 2, 3, 3, 2, 1.0]),
        "compared": steps("a = Greater x c; b = LessOrEqual x far; y = Xor a b", c=0.1, far=np.inf),
    }
    models = {name: onnx_model(nodes, {"x": (9, 7)}, constants=own, opset=21) for name, (nodes, own) in listed.items()}
    models["instance"] = onnx_model([node("InstanceNormalization", "x g b")], image, constants=gains, opset=21)
    models["group"] = onnx_model([node("GroupNormalization", "x g b", num_groups=2)], image, constants=gains, opset=21)
    model = side_by_side(models)
    check_against_onnxruntime(model, lambda data: run_golden(model, data))
    by_group = {"g": [1.5, -2], "b": [0.5, 0]}
    old = onnx_model([node("GroupNormalization", "x g b", num_groups=2)], image, constants=by_group, opset=18)
    check_against_onnxruntime(old, lambda data: run_golden(old, data))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (node("PRelu", "x wide"), "slope has shape .* does not broadcast"),
        (node("LayerNormalization", "x wide"), "scale has shape .* does not broadcast"),
        (node("LayerNormalization", "x five", axis=3), "axis 3 is out of range"),
        (node("LayerNormalization", "x five", epsilon=-1.0), "epsilon is -1"),
        (node("InstanceNormalization", "x five five"), r"scale has shape \(5,\).* needs \(3,\)"),
        (node("GroupNormalization", "x five five", num_groups=2), "2 groups do not divide its 3 channels"),
        (node("Gelu", "x", approximate="fast"), "approximate 'fast' is not supported"),
        (node("Pow", "x x"), "exponent must be constant"),
        (node("Pow", "x nine"), "exponent is 9"),
        (node("Where", "x x x"), "not valid ONNX"),
        (node("And", "x x"), "not valid ONNX"),
        (node("Less", "x nan"), "compares with NaN"),
        (node("TopK", "x at", "y places"), "its k must be constant"),
    ],
)
def test_refusals(step, message):
    constants = {"wide": np.ones((4, 3, 5)), "five": np.ones(5), "nine": 9.0, "nan": np.nan}
    with pytest.raises(hlsgen.Error, match=f"node 'y'.*{message}"):
        graph_of(onnx_model([step], {"x": (1, 3, 5), "at": (np.int64, (1,))}, constants=constants, opset=21))


@pytest.mark.parametrize(
    "name", ["misc_ops", "mixer", "mbv3_se", "yolo5", "unet_bilinear", "unet_convt", "q_unet_convt", "deepsets_masked"]
)
def test_exports_are_within_one_percent(name):
    model, rng = onnx.load(next(EXPORTS.glob(f"networks/{name}.*"))), np.random.default_rng(0)
    shapes = {name: x.shape for name, x in graph_of(model).inputs.items()}
    data = {"x": rng.uniform(-1, 1, shapes["x"]).astype("f4")}
    data |= {"m": rng.integers(0, 2, shapes["m"]).astype("f4")} if "m" in shapes else {}
    expected = (run_executor if name.startswith("q_") else run_onnxruntime)(model, data)["y"]
    assert np.abs(run_golden(model, data)["y"] - expected).max() <= np.abs(expected).max() / 100
