"""Gathers, scatters and rankings with indices from data, against plain loops."""

import re

import numpy as np
import pytest
from support import cli, planned

import hlsgen
from hlsgen.graph import golden
from hlsgen.sim.simulator import Simulator

MERGES = {None: lambda old, new: new, "sum": np.add, "max": np.maximum, "min": np.minimum}
TABLE = np.random.default_rng(5).integers(-99, 99, (7, 5))


def scattered(x, places, updates, reduce):
    result = np.array(x)
    for place, update in zip(places, updates, strict=True):
        result[place] = MERGES[reduce](result[place], update)
    return result


def scattered_along_0(x, at, updates, reduce):
    places = [(index, *place[1:]) for place, index in np.ndenumerate(np.broadcast_to(at, updates.shape))]
    return scattered(x, places, updates.ravel(), reduce)


def order_of(x, k, largest=True):
    return np.array([sorted(range(len(row)), key=lambda at: -row[at] if largest else row[at])[:k] for row in x])


def rows(reduce, shape, count, x=None):
    """Into a tensor, or into that constant."""
    operands = [(count, shape[0]), (count, *shape[1:]), *([shape] if x is None else [])]
    return (
        lambda at, new, old=x: hlsgen.scatter(old, at, new, 0, reduce),
        lambda at, new, old=x: scattered(old, at, new, reduce),
        operands,
    )


# For the builder, for numpy, and the operands. The first has the indices: their shape, and then their axis's size.
CASES = {
    "rows": (lambda at, x: x[at], lambda at, x: x[at], [(11, 7), (7, 5)]),
    "one_row": (lambda at, x: x[at], lambda at, x: x[at], [(1, 1), (1, 3)]),
    "interleaver": (lambda at, x: x.take(at), lambda at, x: x.take(at), [(13, 11), (11,)]),
    "shared": (lambda at, x: x.take(at, 1), lambda at, x: x.take(at, 1), [(2, 2, 5), (3, 5, 2)]),
    "elements": (
        lambda at, x: hlsgen.take_along_axis(x, at, 0),
        lambda at, x: np.take_along_axis(x, at, 0),
        [(2, 3, 4), (4, 3)],
    ),
    "pairs": (lambda at, x: hlsgen.take_nd(x, at), lambda at, x: x[at[:, 0], at[:, 1]], [(5, 2, 3), (3, 4, 2)]),
    "embedding": (lambda at: hlsgen.take(TABLE, at, 0), lambda at: TABLE[at], [(2, 3, 7)]),
    "pair_embedding": (lambda at: hlsgen.take(TABLE[:2], at, 1), lambda at: TABLE[:2, at], [(7, 5)]),
    "code_book": (lambda at: hlsgen.take(TABLE, at), lambda at: TABLE.take(at), [(6, 35)]),
    "sum": rows("sum", (3, 2), 17, np.zeros((3, 2), int)),
    "long_rows": rows("sum", (2, 9), 5),
    "replace": rows(None, (5, 3), 7),
    "max": rows("max", (7, 5), 4, TABLE),
    "min": rows("min", (1,), 6),
    "histogram": (
        lambda at: hlsgen.scatter(np.zeros(5, int), at, 1, reduce="sum"),
        lambda at: np.bincount(at % 5, minlength=5),
        [(23, 5)],
    ),
    "each_column": (
        lambda at, new, old: hlsgen.scatter_along_axis(old, at, new, 0, "sum"),
        lambda at, new, old: scattered_along_0(old, at, new, "sum"),
        [(5, 3, 2), (5, 3), (2, 3)],
    ),
    "points": (
        lambda at, new: hlsgen.scatter_nd(np.zeros((3, 4), int), at, new),
        lambda at, new: scattered(np.zeros((3, 4), int), map(tuple, at), new, None),
        [(6, 2, 3), (6,)],
    ),
    "one_hot": (lambda at: hlsgen.one_hot(at, 5, 0), lambda at: np.eye(5, dtype=int)[at].T, [(3, 5)]),
    "top": (lambda x: hlsgen.top_k(x, 3), lambda x: np.sort(x)[:, :-4:-1], [(2, 11, 99)]),
    "ties": (lambda x: hlsgen.argtop_k(x, 4), lambda x: order_of(x, 4), [(3, 13, 2)]),
    "sort": (lambda x: hlsgen.argtop_k(x, 5, 0, False), lambda x: order_of(x.T, 5, False).T, [(5, 2, 2)]),
}
EACH_KERNEL = ("rows", "interleaver", "embedding", "sum", "replace", "ties")


def model_and_data(names, samples=6):
    rng, inputs, outputs, data, expected = np.random.default_rng(0), [], {}, {}, {}
    for name in names:
        build, reference, ((*shape, size), *others) = CASES[name]
        values = [
            rng.integers(-size, size, (samples, *shape)),
            *(rng.integers(-128, 128, (samples, *x)) for x in others),
        ]
        values[0][0] = values[0][0].flat[0]  # one index all the way
        own = [hlsgen.Input(f"{name}_{at}", x.shape[1:], "int8") for at, x in enumerate(values)]
        inputs, data = inputs + own, data | {x.name: each for x, each in zip(own, values, strict=True)}
        outputs[name], expected[name] = build(*own), np.array([reference(*x) for x in zip(*values, strict=True)])
    return hlsgen.Model(inputs, outputs), data, expected


@pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")
@pytest.mark.parametrize(
    ("names", "options"),
    [
        (CASES, {}),
        (EACH_KERNEL, {"lanes": 4, "frames_per_call": 3, "backend": "oneapi"}),
        ((*EACH_KERNEL, "long_rows", "shared"), {"lanes": 2, "free_running": True, "backend": "vivado"}),
        (CASES, {"io_type": "io_parallel", "frames_per_call": 2}),
    ],
)
def test_against_loops(tmp_path, names, options):
    model, data, expected = model_and_data(names)
    project = hlsgen.convert(model, tmp_path, **options)
    np.testing.assert_equal(project.golden(data), expected)
    np.testing.assert_equal(project.predict(data), expected)
    assert project.verify()  # its extreme indices are out of range
    if "io_type" not in options:
        project.report(check=True, stall_seed=1)


@pytest.mark.parametrize(
    ("backend", "io_type"), [("vivado", "io_stream"), ("vitis", "io_parallel"), ("oneapi", "io_stream")]
)
def test_with_the_vendors_headers(tmp_path, vendor, backend, io_type):
    model, data, expected = model_and_data(EACH_KERNEL, samples=2)
    project = hlsgen.convert(
        model, tmp_path, backend=backend, io_type=io_type, **{"lanes": 2} if io_type == "io_stream" else {}
    )
    np.testing.assert_equal(project.predict(data, **vendor(backend)), expected)


def gather_and_scatter(size=8, count=6, row=2, type="int8"):
    x, at = hlsgen.Input("x", (size, row), "int8"), hlsgen.Input("at", (count,), type)
    taken = x[at].named("taken")
    return hlsgen.Model([x, at], {"taken": taken, "sums": hlsgen.scatter(x, at, taken + 1, reduce="sum")})


def test_an_index_out_of_range_is_refused_and_in_hardware_harmless(tmp_path):
    project = hlsgen.convert(gather_and_scatter(), tmp_path)
    x, at = np.arange(1, 17).reshape(8, 2), np.array([1, 8, -9, 127, -128, -1])
    for run in (project.predict, project.golden):
        with pytest.raises(hlsgen.Error, match="'taken': index 8 of sample 0 is out of range for an axis of size 8"):
            run({"x": x, "at": at})
        with pytest.raises(hlsgen.Error, match="input 'at': index 257 is out of range for its port"):
            run({"x": x, "at": np.full(6, 257)})
    sums = x.copy()
    sums[[1, 7]] = 2 * x[[1, 7]] + 1
    expected = {"taken": [[x[1], *[[0, 0]] * 4, x[7]]], "sums": [sums]}
    data = {"x": x[None].astype(np.int8), "at": at[None].astype(np.int8)}
    for got in (golden.run(project._contents.graph, data), Simulator(project._contents, "portable", None).run(data)):
        for name, values in expected.items():
            np.testing.assert_array_equal(got[name], values)


@pytest.mark.parametrize("row", [1, 2])
def test_the_verilog_takes_a_row_a_clock_however_the_indices_repeat(tmp_path, open_tools, row):
    at, new = hlsgen.Input("at", (61,), "int8"), hlsgen.Input("new", (61, row), "int8")
    sums = hlsgen.scatter(np.zeros((5, row), int), at, new, reduce="sum")
    model = hlsgen.Model([at, new], {"y": sums[at] if row == 2 else sums})
    project, rng = hlsgen.convert(model, tmp_path, lanes=row, free_running=True), np.random.default_rng(0)
    # The same index in every clock, in every second, and so on up to beyond the RAM's latency.
    data = {"at": np.arange(61) % np.arange(1, 6)[:, None], "new": rng.integers(-128, 128, (5, 61, row))}
    assert project.verify(data, simulator="rtl").clocks["cycles_per_frame"] <= 62
    assert project.verify(simulator="rtl")


@pytest.mark.parametrize("options", [{"lanes": 2}, {"io_type": "io_parallel"}])
def test_the_verilog_of_each_kernel(tmp_path, open_tools, options):
    model, _, _ = model_and_data(("interleaver", "embedding", "min", "sort"))
    assert hlsgen.convert(model, tmp_path, **options).verify(simulator="rtl", samples=6)


@pytest.mark.parametrize("simulator", ["portable", "rtl"])
def test_indices_that_the_host_sets(tmp_path, request, simulator):
    if simulator == "rtl":
        request.getfixturevalue("open_tools")
    x, order = hlsgen.Input("x", (31,), "int8"), hlsgen.Parameter("order", np.arange(31)[::-1], "uint5")
    model = hlsgen.Model([x], {"y": x[order], "sums": hlsgen.scatter(np.zeros(31, int), order, x, reduce="sum")})
    project, rng = hlsgen.convert(model, tmp_path, lanes=1, free_running=True), np.random.default_rng(0)
    frames, other = rng.integers(-128, 128, (3, 31)), rng.integers(0, 5, 31)
    np.testing.assert_array_equal(project.predict(frames, simulator)["y"], frames[:, ::-1])
    expected = {"y": frames[:, other], "sums": [np.bincount(other, frame, 31) for frame in frames]}
    np.testing.assert_equal(project.predict(frames, simulator, parameters={"order": other}), expected)
    with pytest.raises(hlsgen.Error, match=r"index 31 .* out of range"):
        project.predict(frames, parameters={"order": np.full(31, 31)})


def clocks_of(model, kernel, **options):
    return max(
        layer.trips for layer in planned(model, free_running=True, **options).layers if layer.kernel.name == kernel
    )


def test_rates_follow_lanes_and_target_cycles():
    model = gather_and_scatter(101, 499, 12)
    assert [clocks_of(model, kernel) for kernel in ("gather", "scatter")] == [499, 499]
    assert [clocks_of(model, kernel, lanes=4) for kernel in ("gather", "scatter")] == [3 * 499] * 2
    assert clocks_of(model, "scatter", target_cycles=1000) == 998
    x, at = hlsgen.Input("x", (4096,), "int8"), hlsgen.Input("at", (4096,), "uint12")
    assert clocks_of(hlsgen.Model([x, at], x[at]), "gather", lanes=8) <= 1.01 * 512


def test_in_yaml_with_picked_types(tmp_path):
    (tmp_path / "m.yaml").write_text("""
version: 1
inputs:
  x: {shape: [6, 3]}
  to: {shape: [9], type: int32}
layers:
  - {name: sent, op: take, inputs: [x, to], axis: 0}
  - {name: gain, op: take, inputs: [to], table: [[0.1], [0.2], [0.3], [0.4], [0.5]], axis: 0}
  - {name: scaled, op: multiply, inputs: [sent, gain]}
  - {name: sums, op: scatter, inputs: [to, scaled], shape: [7, 3], reduce: sum}
  - {name: counts, op: scatter, inputs: [to], shape: [7], value: 1, reduce: sum}
  - {name: best, op: top_k, inputs: [sums], k: 2, axis: 0, largest: false}
  - {name: hot, op: one_hot, inputs: [to], depth: 6}
  - {name: fixed, op: take, inputs: [x], indices: [2, 0], axis: 1}
outputs: [best, counts, hot, fixed]
""")
    assert cli("convert", tmp_path / "m.yaml", "-o", tmp_path / "p").exit_code == 0
    result = hlsgen.load(tmp_path / "p").verify()
    assert (result.source["samples"], result.first_overflow) == (8, None)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, at: x[x], "indices must be whole numbers, and these are fixed<8,4"),
        (lambda x, at: x[:, at], "use `take` for another axis"),
        (lambda x, at: hlsgen.scatter(x, at, x), "shapes (4, 3) and (2, 3) do not broadcast"),
        (lambda x, at: hlsgen.scatter(x, [4], 1), "index 4 is out of range for an axis of size 4"),
        (lambda x, at: hlsgen.scatter(x, at, 1, reduce="mul"), "unknown reduction 'mul'"),
        (lambda x, at: hlsgen.take_along_axis(x, at), "need as many axes"),
        (lambda x, at: hlsgen.top_k(x, 4), "k is 4, and must be from 1"),
    ],
)
def test_refusals(function, message):
    x, at = hlsgen.Input("x", (4, 3), "fixed<8,4>"), hlsgen.Input("at", (2,), "int8")
    with pytest.raises(hlsgen.Error, match=re.escape(message)):
        planned(hlsgen.Model([x, at], function(x, at)))
