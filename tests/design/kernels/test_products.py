"""The ways to form products: graphs of adders, packed DSPs and logic, and the options that choose among them."""

import itertools

import numpy as np
import pytest
from support import node, onnx_model, planned, single
from support.products import check, extremes, products_model

import hlsgen
from hlsgen.design.kernels.adders.graph import Input, adder_graph
from hlsgen.design.resources.estimate import estimate
from hlsgen.frontends.read import read
from hlsgen.graph.elements.ranges import element_ranges

RNG = np.random.default_rng(26)


def totals(design, part="xcvu13p"):
    return estimate(design, part).total


def dense_of(design):
    return next(layer.kernel.products for layer in design.layers if layer.kernel.name == "dense")


def unrolled_cases():
    sparse = RNG.integers(-15, 16, (13, 7)) * (RNG.random((13, 7)) < 0.4)
    sparse[3], sparse[:, 2] = 0, 0
    return [
        ("int8", sparse),
        ("uint3", RNG.integers(-128, 128, (5, 11))),
        ("uint1", RNG.integers(-1, 2, (31, 3))),
        ("int16", RNG.integers(-(1 << 40), 1 << 40, (3, 2))),
        ("int32", -RNG.integers(1, 9, (4, 3))),
        ("int4", np.array([[8, -1, 0]])),
    ]


@pytest.mark.parametrize("io_type", ["io_parallel", "io_stream"])
def test_graphs_of_adders_are_exact_and_take_no_multiplier(tmp_path, io_type):
    model, samples, expected = products_model(unrolled_cases())
    project = hlsgen.convert(model, tmp_path, io_type=io_type)
    check(project, samples, expected)
    report = project.report().to_dict()
    assert report["multipliers"] == report["resources"]["dsp"] == 0


def test_a_matrix_that_is_cut_into_blocks_is_exact(tmp_path):
    tall, wide = RNG.integers(-2000, 2000, (29, 3)), RNG.integers(-9, 9, (3, 67))
    model, samples, expected = products_model([("int8", tall), ("int8", wide)])
    check(hlsgen.convert(model, tmp_path, reuse_factor=1), samples, expected)


def test_outputs_share_their_terms():
    row = RNG.integers(1, 99, 8)
    alone, thrice = (adder_graph(np.array([rows]), (Input(0, 15, 0),) * 8) for rows in ([row], [row, -row, 4 * row]))
    assert len(thrice.adders) < 1.6 * len(alone.adders)


def test_an_adder_is_as_wide_as_its_own_range():
    (adder,) = adder_graph(np.array([[[3, 5]]]), (Input(0, 5, 0), Input(0, 0, 0))).adders
    assert adder.high - adder.low == 15


def test_each_elements_range_holds_its_values_and_narrows_the_next_product():
    gains, first, second = np.array([0, 1, 4, 32]), RNG.integers(-9, 9, (4, 6)), RNG.integers(-9, 9, (6, 3))
    first[:, 0], first[1:, 1] = 0, 0

    def layers(x):
        return ((x * gains).clip(-300, 300) @ first + np.arange(6)).clip(0, None)

    (result,) = read(single(layers, (4,), "int4"), [{}]).graph.outputs.values()
    low, high, _ = element_ranges(result).by_place(6)
    values = layers(np.array(list(itertools.product(range(-8, 8), repeat=4))))
    assert (low.tolist(), high.tolist()) == (values.min(0).tolist(), values.max(0).tolist())
    graph = dense_of(planned(single(lambda x: (x * gains) @ second[:4], (4,), "int4"))).method.graph
    assert {at: value.bits for at, (value, _) in graph.inputs.items()} == {1: 4, 2: 4, 3: 4}


@pytest.mark.parametrize("overflow", ["WRAP", "SAT"])
def test_widths_for_each_element_reach_the_adders(tmp_path, overflow):
    widths = {"k": np.array([1, 0, 0, 1, 0]), "i": np.array([2, 0, 3, -1, 1]), "f": np.array([1, 0, -1, 3, 4])}
    nodes = [node("FixedQuant", "x k i f", "q", domain="hlsgen", rounding="RND", overflow=overflow)]
    weights = RNG.integers(1, 20, (5, 4)) / 8
    model = onnx_model([*nodes, node("MatMul", "q w")], {"x": (1, 5)}, constants=widths | {"w": weights})
    options = {"io_type": "io_parallel", "ports": {"x": {"precision": "fixed<10,5>"}}}
    graph = dense_of(planned(model, **options)).method.graph
    assert {at: value.bits for at, (value, _) in graph.inputs.items()} == {0: 4, 2: 2, 3: 3, 4: 5}
    hlsgen.convert(model, tmp_path, **options).verify(extremes("int10", (1, 5)).astype("f4") / 32, tolerance=0)


def test_a_sum_that_nothing_needs_takes_no_adder(tmp_path):
    """The first is always cut off, but would pass if it were taken for zero. The next layer ignores the second."""
    first, second = np.array([[-3, 5, 7], [-5, 3, 9]]), np.array([[3, 1], [0, 0], [1, 5]])

    def layers(x):
        return ((x + 4) @ first + 20).clip(0, None) @ second

    assert [each.term is None for each in dense_of(planned(single(layers, (2,), "uint4"))).method.graph.outputs] == [
        1,
        1,
        0,
    ]
    x = extremes("uint4", (2,))
    np.testing.assert_array_equal(hlsgen.convert(single(layers, (2,), "uint4"), tmp_path).predict(x), layers(x))


def packed_cases():
    pairs = [("int4", "int4"), ("uint4", "int4"), ("int8", "int8"), ("uint8", "uint8"), ("int3", "uint5")]
    pairs += [("uint2", "int2"), ("int16", "int4"), ("uint1", "int7")]
    constants = [(x, np.vstack([extremes(w, (10,), 6)] * 2)) for x, w in pairs]
    return constants + [(x, (w, (7, 5))) for x, w in pairs[1:4]]


@pytest.mark.parametrize(("part", "cases"), [("xcvu13p", slice(None)), ("xc7z020", slice(4)), ("agf014", slice(2))])
def test_packed_products_are_exact_at_the_extremes(tmp_path, part, cases):
    model, samples, expected = products_model(packed_cases()[cases])
    layers = {"matmul": {"simd": 3, "pe": 5, "multiplier": "dsp"}}
    backend = "oneapi" if part == "agf014" else "vitis"
    check(hlsgen.convert(model, tmp_path, part=part, backend=backend, layers=layers), samples, expected)


@pytest.mark.parametrize("backend", ["vitis", "vivado", "oneapi"])
def test_each_way_is_exact_with_the_vendors_types(tmp_path, vendor, backend):
    x, weights = hlsgen.Input("x", (7,), "int4"), extremes("int4", (5,), 7)
    layers = {"adders": {}, "packed": {"multiplier": "dsp", "simd": 1}, "logic": {"multiplier": "lut", "simd": 1}}
    model = hlsgen.Model([x], {f"y_{name}": (x @ np.roll(weights, at)).named(name) for at, name in enumerate(layers)})
    project = hlsgen.convert(model, tmp_path, backend=backend, layers=layers)
    assert project.report().to_dict()["resources"]["dsp"] == 2
    assert project.verify(extremes("int4", (7,)), **vendor(backend)).passed


@pytest.mark.parametrize(
    ("bits", "part", "dsps"), [(4, "xcvu13p", 32), (8, "xcvu13p", 64), (4, "xc7z020", 48), (8, "xc7z020", 64)]
)
def test_a_dsp_forms_as_many_products_as_its_shape_allows(bits, part, dsps):
    model = single(lambda x: x @ extremes(f"int{bits}", (32,), 128), (128,), f"uint{bits}")
    design = planned(model, part=part, layers={"matmul": {"simd": 8, "pe": 16}})
    assert (dense_of(design).folding, totals(design, part).dsp) == ((1, 16, 8), dsps)
    assert totals(planned(model, part=part, reuse_factor=32), part).dsp <= dsps


@pytest.mark.parametrize(("given", "taken"), [(2, 16), (8, 4), (16, 2)])
def test_the_shape_matches_the_streams(given, taken):
    model = single(lambda x: x @ extremes("int8", (32,), 64), (8, 64), "int8")
    design = planned(model, ports={"x": {"lanes": given}, "y": {"lanes": taken}}, reuse_factor=64)
    assert (len(design.layers), dense_of(design).folding) == (1, (1, taken, given))


def test_products_go_into_what_the_part_has_left():
    model, *_ = products_model([("int6", extremes("int6", (columns,), 64)) for columns in (24, 4)])
    roomy, tight = (totals(planned(model, part=part, reuse_factor=4), part) for part in ("xc7z045", "xc7z020"))
    assert (roomy.dsp, tight.dsp) == (192 + 32, 192)


@pytest.mark.parametrize(("multiplier", "reuse_factor", "dsps"), [("dsp", 1, 24), ("lut", 4, 0), ("auto", 4, 6)])
def test_multiplier_is_obeyed(tmp_path, multiplier, reuse_factor, dsps):
    weights, x = RNG.integers(1000, 2000, (6, 4)), extremes("int16", (6,))
    layers = {"matmul": {"multiplier": multiplier, "reuse_factor": reuse_factor}}
    project = hlsgen.convert(single(lambda x: x @ weights, (6,)), tmp_path, layers=layers)
    np.testing.assert_array_equal(project.predict(x), x @ weights)
    assert project.report().to_dict()["resources"]["dsp"] == dsps


def test_what_follows_a_sum_is_folded_as_far_as_its_rate_allows(tmp_path):
    weights, gains = RNG.integers(-7, 8, (18, 16)), RNG.integers(1000, 9000, 16)
    model = single(lambda x: (x @ weights).named("sums") * gains, (8, 18), "int8")
    project = hlsgen.convert(model, tmp_path, layers={"sums": {"simd": 1, "pe": 16}}, free_running=True)
    x, report = extremes("int8", (8, 18)), project.report().to_dict()
    np.testing.assert_array_equal(project.predict(x), x @ weights * gains)
    assert (report["multipliers"], report["cycles_per_frame"]) == (16 + 1, 8 * 18)


def test_options_that_cannot_hold_are_told():
    model = single(lambda x: (x @ RNG.integers(-9, 9, (12, 7))).T, (3, 12))
    with pytest.warns(hlsgen.DesignWarning, match="do not allow simd 5 and pe 7, .* simd 6 and pe 7"):
        planned(model, layers={"matmul": {"simd": 5, "pe": 7}})
    with pytest.raises(hlsgen.Error, match=r"`pe` has no effect there, as it is for matrix products .* in io_stream"):
        planned(model, io_type="io_parallel", layers={"matmul": {"pe": 7}})
    with pytest.raises(hlsgen.Error, match="`multiplier` has no effect there"):
        planned(model, layers={"transpose": {"multiplier": "dsp"}})
    with pytest.raises(hlsgen.Error, match="unknown multiplier 'dps'"):
        planned(model, layers={"matmul": {"multiplier": "dps"}})
