"""Control flow, old opsets, three spatial axes, composed operators and indices, against onnxruntime."""

import numpy as np
import pytest
from onnx import parser
from support import node, onnx_model, planned, run_onnxruntime, side_by_side
from support.oracles import graph_of, run_golden

import hlsgen

RNG = np.random.default_rng(0)
pytestmark = pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")


def text(body, opset=17, more=""):
    return parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}{more}]> g {body}')


def check(model, data=None, tolerance=0.01, source=None, **options):
    """The golden model, within that share of each output's largest value."""
    shapes = {name: x.shape for name, x in graph_of(model, **options).inputs.items()}
    data = {name: (RNG.integers(-1024, 1024, shape) / 1024).astype("f4") for name, shape in shapes.items()} | (
        data or {}
    )
    got = run_golden(model, data, **options)
    for name, values in run_onnxruntime(source or model, data).items():
        allowed = tolerance * np.abs(values * 1.0).max()
        np.testing.assert_allclose(got[name].astype(float), values.astype(float), 0, allowed, err_msg=name, strict=True)


FLOW = {
    "squeeze": """(float[batch, 1, 4] x) => (float[?, ?] y) <int64[1] one = {1}> {
        r = Relu(x)  s = Shape(r)  n = Gather(s, one)  c = Equal(n, one)
        y = If(c) <then_branch = a () => (float[?, ?] t) { t = Squeeze(r, one) },
                   else_branch = b () => (float[?, ?] t) { t = Identity(r) }> }""",
    "cell": """(float[5, 2] x) => (float[2] last, float[5, 2] all)
        <int64 n = {5}, bool go = {1}, float[2] h0 = {0, 0}, float[2, 2] w = {0.5, -0.3, 0.2, 0.7}> {
        last, all = Loop(n, go, h0) <body = b (int64 i, bool c, float[2] h) => (bool d, float[2] next, float[2] shown) {
            d = Identity(c)  row = Gather(x, i)  m = MatMul(h, w)  s = Add(m, row)  next = Tanh(s)
            shown = Neg(next) }> }""",
    "while_with_if": """(float[3] x) => (float[3] y) <bool go = {1}, int64 two = {2}> {
        y = Loop("", go, x) <body = b (int64 i, bool c, float[3] h) => (bool d, float[3] next) {
            d = Less(i, two)
            next = If(d) <then_branch = a () => (float[3] t) { t = Add(h, x) },
                          else_branch = e () => (float[3] t) { t = Mul(h, h) }> }> }""",
    "list": """(float[3, 2] x) => (float[2, 3] y) <bool go = {1}> {
        rows = SplitToSequence<keepdims = 0>(x)  n = SequenceLength(rows)  none = SequenceEmpty()
        some = Loop(n, go, none) <body = b (int64 i, bool c, seq(float[2]) l) => (bool d, seq(float[2]) m) {
            d = Identity(c)  row = SequenceAt(rows, i)  r = Relu(row)  m = SequenceInsert(l, r) }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(some) }""",
    "erased": """(float[4, 2] x) => (float[4] y) <int64 second = {-3}> {
        rows = SplitToSequence<keepdims = 0>(x)  three = SequenceErase(rows, second)  two = SequenceErase(three)
        y = ConcatFromSequence<axis = 0>(two) }""",
    "scan_backwards": """(float[2] s, float[2, 4] x) => (float[2] last, float[2, 4] y) {
        last, y = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = b (float[2] h, float[2] e) => (float[2] next, float[2] shown) {
                next = Max(h, e)  shown = Sub(next, h) }> }""",
}


@pytest.mark.parametrize("name", FLOW)
def test_fixed_control_flow(name):
    check(text(FLOW[name]))


BRANCHES = "<then_branch = a () => (float[3] t) { t = Relu(x) }, else_branch = b () => (float[3] t) { t = Neg(x) }>"
BODY = "<body = b (int64 i, bool c, float[3] h) => (bool d, float[3] next) { d = Identity(c)  next = Add(h, x) }>"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            text(f"(float[3] x, bool c) => (float[3] y) {{ y = If(c) {BRANCHES} }}"),
            "on the data; compute both .* Where",
        ),
        (
            text(f'(float[3] x, int64 n) => (float[3] y) {{ y = Loop(n, "", x) {BODY} }}'),
            "trips depends on the data; run",
        ),
        (
            text(f'(float[3] x) => (float[3] y) <int64 n = {{99999}}> {{ y = Loop(n, "", x) {BODY} }}'),
            "99,999.*`state`",
        ),
        (text("(float[3] x) => (int64[1, ?] y) { y = NonZero(x) }"), "size of its result depends on the data.*TopK"),
        (
            text(
                "(float[1, 3] x) => (float[1, 1] y) { y = ai.onnx.ml.TreeEnsembleRegressor(x) }",
                more=', "ai.onnx.ml" : 3',
            ),
            "tree ensemble of the domain 'ai.onnx.ml'.*conifer",
        ),
    ],
)
def test_what_stays_refused_says_what_to_do(model, message):
    with pytest.raises(hlsgen.Error, match=message):
        graph_of(model)


def test_old_opsets(tmp_path):
    """The second operand of an Add lies at `axis`, and PRelu's slope at the channels."""
    body = """(float[n, 3, 3] x) => (float[n, 2] y)
        <float[%s] b = {0.5, -1, 0.25}, float[2, 3] w = {0.5, -0.3, 0.2, 0.7, 0.1, 1}, float[2] c = {1, 2}> {
        a = Add%s(x, b)  r = PRelu(a, b)  p = ReduceMin<axes = [2], keepdims = 0>(r)
        y = Gemm<transB = 1%s>(p, w, c) }"""
    old = text(body % ("3", "<broadcast = 1, axis = 1>", ", broadcast = 1"), opset=6)
    check(old, source=text(body % ("3, 1", "", ""), opset=9), dims={"n": 2})
    assert hlsgen.convert(old, tmp_path).verify()


def test_operators_below_their_opset(tmp_path):
    body = """(float[2, 3] x) => (float[2, 3] y) <float[3] s = {1, 0.5, 2}> {
        a = LayerNormalization(x, s)  b = %sGelu(a)  y = Gelu<approximate = "tanh">(b) }"""
    model = text(body % "com.microsoft.", opset=13, more=', "com.microsoft" : 1')
    check(model, source=text(body % "", opset=20))
    assert hlsgen.convert(model, tmp_path).verify()


def volume(op, inputs="x", constants=None, **attributes):
    return onnx_model([node(op, inputs, **attributes)], {"x": (1, 2, 5, 4, 3)}, constants=constants, opset=19)


def test_three_spatial_axes(tmp_path):
    weights = {"w": RNG.normal(size=(4, 1, 2, 3, 2)), "b": RNG.normal(size=4)}
    models = {
        "conv": volume(
            "Conv", "x w b", weights, group=2, pads=[1, 0, 1, 0, 1, 0], strides=[2, 1, 1], dilations=[2, 1, 1]
        ),
        "max": volume("MaxPool", kernel_shape=[2, 1, 2], strides=[2, 2, 2], ceil_mode=1),
        "mean": volume("AveragePool", kernel_shape=[3, 2, 2], auto_pad="SAME_UPPER"),
    }
    check(model := side_by_side(models))
    assert hlsgen.convert(model, tmp_path, channels_last=True).verify()
    x = hlsgen.Input("x", (1, 2, 5, 4, 3))
    assert graph_of(hlsgen.Model([x], x.conv(weights["w"], group=2, pads=1))).picks.outputs[0].error < 0.02


UNARY = ["Softsign", "Mish", "Sin", "Cos", "Celu", "ThresholdedRelu", "LpNormalization"]


@pytest.mark.parametrize("op", UNARY)
def test_functions_over_the_whole_range(op):
    x = (np.arange(-32767, 32768, 7) / 1024).astype("f4")[:9360].reshape(-1, 3)
    x[0] = 0
    for attributes in ({}, *{"Celu": [{"alpha": 0.3}], "LpNormalization": [{"p": 1}]}.get(op, [])):
        model = onnx_model([node(op, "x", **attributes)], {"x": x.shape})
        got, expected = run_golden(model, {"x": x})["y"], run_onnxruntime(model, {"x": x})["y"]
        np.testing.assert_allclose(got, expected, rtol=0.0005, atol=0.001)


def test_composed_operators_in_hardware(tmp_path):
    models = {op: onnx_model([node(op, "x")], {"x": (2, 3)}) for op in (*UNARY, "Trilu", "IsInf")}
    models["mean"] = onnx_model([node("Mean", "c x x")], {"x": (2, 3)}, constants={"c": [0.1, 0.2, 0.3]})
    models["sums"] = onnx_model([node("CumSum", "x a", reverse=1)], {"x": (7, 3)}, constants={"a": 0})
    assert hlsgen.convert(side_by_side(models), tmp_path).verify()


def assignment(places):
    places = np.array(places)
    shapes = {"x": (4, 5, 3), "new": places.shape[:-1] + (4, 5, 3)[places.shape[-1] :]}
    return onnx_model([node("ScatterND", "x at new")], shapes, constants={"at": places})


def test_constant_indices_need_no_scatter_kernel(tmp_path):
    box = np.stack(np.meshgrid([1, 2], [2, 3, 4], [0, 1, 2], indexing="ij"), -1)
    model = side_by_side(
        {"box": assignment(box), "rows": assignment([[3], [0]]), "points": assignment([[1, -1], [0, 2]])}
    )
    check(model, tolerance=0)
    assert hlsgen.convert(model, tmp_path).verify()
    assert {layer.kernel.name for layer in planned(assignment(box)).layers} <= {"merge", "repack", "elementwise"}


def test_messages_as_pytorch_exports_them(tmp_path):
    """An index for each element still moves whole rows, and `include_self=False` needs no end of float32."""
    model = text(
        """(float[5, 4] x, int64[2, 9] edges) => (float[5, 4] y, float[5, 2] top, int64[5, 2] places)
        <int64 from = {0}, int64[1] to = {1}, int64[2] shape = {9, 4}, int64[1] k = {2}> {
        senders = Gather(edges, from)  sent = Gather(x, senders)
        row = Gather(edges, to)  column = Transpose(row)  at = Expand(column, shape)
        ends = ConstantOfShape<value = float[1] {-3.4028235e38}>(shape)
        cleared = ScatterElements<reduction = "min">(x, at, ends)
        y = ScatterElements<reduction = "max">(cleared, at, sent)
        top, places = TopK<sorted = 0>(y, k) }""",
        opset=18,
    )
    project = hlsgen.convert(model, tmp_path)
    result = project.verify()
    assert (result.source["samples"], result.source["max_error"]) == (8, 0)
    assert max(layer.kernel.output.lanes for layer in planned(model).layers if layer.kernel.name == "scatter") == 4


def test_made_up_indices_stay_in_range_after_arithmetic():
    constants = {"table": RNG.normal(size=(50, 3)), "offsets": np.int32([0, 20, 45])}
    model = onnx_model(
        [node("Add", "x offsets", "at"), node("Gather", "table at")], {"x": (np.int32, (3,))}, constants=constants
    )
    assert graph_of(model).picks.counts == (("x", 4),)
    check(model, {"x": np.int32([19, 24, 4])})
