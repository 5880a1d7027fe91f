import itertools

import numpy as np
import pytest
from support import IO_TYPES, Cases, layers_of, single

import hlsgen

KINDS = ("sum", "mean", "max", "amin", "argmax", "argmin")


def add_reduce(cases, kind, shape, axis, keepdims=False, type="fixed<10,4>", **settings):
    count = np.prod(np.take(shape, axis))
    tolerance = 2.0**-7 / count if kind == "mean" else 0
    return cases.add(
        lambda x: getattr(x, kind)(axis, keepdims=keepdims), shape, type=type, tolerance=tolerance, **settings
    )


@pytest.mark.parametrize(("io_type", "lanes"), [("io_stream", None), ("io_stream", 4), ("io_parallel", None)])
def test_every_axis_of_the_listed_shapes(tmp_path, io_type, lanes):
    cases, kinds = Cases(), itertools.cycle(KINDS[lanes or 0 :] + KINDS[: lanes or 0] + ("sum",))
    for shape in [(89,), (29, 89), (5, 7, 11), (5, 11, 7, 128), (3, 7, 280)]:
        for axis, keepdims in itertools.product(range(len(shape)), (False, True)):
            add_reduce(cases, next(kinds), shape, axis, keepdims)
    report = cases.run(tmp_path, io_type=io_type, lanes=lanes, backend="oneapi")
    for layer in report["layers"] if io_type == "io_stream" else ():
        assert layer["cycles"] <= layer["bound"]["cycles"]


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_every_set_of_axes(tmp_path, io_type):
    cases, kinds = Cases(), itertools.cycle(KINDS[:4])
    for count in (2, 3, 4):
        for axes in itertools.combinations(range(4), count):
            add_reduce(cases, next(kinds), (3, 5, 2, 6), axes)
    cases.add(lambda x: x.argmax(), (3, 4, 5), type="uint2")
    cases.add(lambda x: x.argmin(1), (3, 1, 5))
    cases.add(lambda x: x.reshape(6, 2, 2).max(1), (2, 12), type="bool")
    cases.run(tmp_path, io_type=io_type, lanes=12, frames_per_call=2)


def test_rate_and_open_accumulators(tmp_path):
    cases = Cases()
    outer = add_reduce(cases, "max", (3, 70, 6, 4), 1)
    inner = add_reduce(cases, "sum", (80, 12), 1)
    widening = add_reduce(cases, "sum", (64, 256), 0, type="int16")
    report = cases.run(tmp_path, frames_per_call=8)
    assert [layer["buffer_bits"] for layer in layers_of(report, outer)] == [6 * 4 * 10]
    for case, beats in ((outer, 3 * 70 * 6), (inner, 80), (widening, 64)):
        (layer,) = layers_of(report, case)
        assert layer["activity"]["end"] <= 1.05 * 8 * beats


def test_means(tmp_path):
    x, small = hlsgen.Input("x", (8, 8, 3), "fixed<10,7>"), hlsgen.Input("small", (4,), "fixed<8,4>")
    thirds, wide = hlsgen.Input("thirds", (256, 3), "int8"), hlsgen.Input("wide", (7,), "int40")
    outputs = {"top": x.mean((0, 1)), "fine": small.mean(), "kept": thirds.mean(1), "wide": wide.mean()}
    outputs["named"] = thirds.mean(1)
    model = hlsgen.Model([x, small, thirds, wide], outputs)
    project = hlsgen.convert(model, tmp_path, layers={"named": {"precision": "fixed<9,8>"}})
    data = {"x": np.full((8, 8, 3), 63.875), "small": [1 / 16, 0, 0, 0], "wide": [2**39 - 1] * 6 + [3]}
    data["thirds"] = np.stack([np.arange(-128, 128), np.full(256, 100), np.zeros(256)], 1)
    results = project.predict(data)
    np.testing.assert_array_equal(results["top"], [63.875] * 3)
    assert results["fine"] == 1 / 64
    np.testing.assert_array_equal(results["kept"], np.rint(data["thirds"].mean(1) * 4) / 4)
    np.testing.assert_array_equal(results["named"], np.rint(data["thirds"].mean(1) * 2) / 2)
    steps = 2 ** project._contents.graph.outputs["wide"].type.fraction
    assert steps >= 8 and results["wide"] * steps == (2 * steps * sum(data["wide"]) + 7) // 14
    assert project.verify().passed
    assert "/" not in "".join(
        line.split("//")[0]
        for line in (tmp_path / "firmware/parameters.h").read_text().splitlines()
        if "include" not in line
    )


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_floats(tmp_path, dtype):
    x = hlsgen.Input("x", (6, 4), dtype)
    kinds = list(itertools.product(("max", "min", "argmax", "argmin"), (0, 1)))
    project = hlsgen.convert(hlsgen.Model([x], {f"{k}{a}": getattr(x, k)(a) for k, a in kinds}), tmp_path, lanes=2)
    data = np.random.default_rng(0).choice(
        [np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1.5, -2, 3, -1e-6], (300, 6, 4)
    )
    results = project.predict(data.astype(dtype))
    for kind, axis in kinds:
        np.testing.assert_array_equal(results[f"{kind}{axis}"], getattr(data.astype(dtype), kind)(axis + 1))
    assert project.verify(data).passed
    assert project.verify(samples=200).passed


def test_sums_never_overflow(tmp_path):
    project = hlsgen.convert(single(lambda x: x.sum(), (4,), "uint62"), tmp_path)
    assert int(project.predict(np.full(4, 2**62 - 1))) == 2**64 - 4
