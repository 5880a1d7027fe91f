"""Sums and means of floats: exact, then rounded once."""

from fractions import Fraction

import numpy as np
import pytest
from support import single
from support.oracles import run_golden

import hlsgen

DTYPES = ["float16", "float32"]


def hard_rows(dtype, count, rows=600):
    """Any finite bits, close sizes that cancel, ties, subnormals, and values near the largest."""
    rng, info, unsigned = np.random.default_rng(count), np.finfo(dtype), f"u{np.dtype(dtype).itemsize}"
    shape, top = (rows // 4, count), (1 << info.nexp) - 2
    centres = rng.choice([0, 1, top, *range(top)], (shape[0], 1))
    near = np.clip(centres + rng.integers(-2, 3, shape), 0, top)
    below = np.clip(centres - (info.nmant + rng.integers(0, 3, shape)) * (np.arange(count) > 0), 0, top)
    fractions = rng.integers(0, 1 << info.nmant, shape)
    sizes = np.r_[
        rng.integers(0, top + 1, shape) << info.nmant | fractions,
        near << info.nmant | fractions,
        near << info.nmant | fractions & 3,
        below << info.nmant | fractions & 1,
    ]
    return (sizes | rng.integers(0, 2, sizes.shape) << info.bits - 1).astype(unsigned).view(dtype)


def ulps_off(got, exact, dtype):
    """In steps of the floats around the exact result. An infinity counts as the next power of two."""
    info = np.finfo(dtype)
    beyond = Fraction(2) ** int(info.maxexp)
    exact, got = max(min(exact, beyond), -beyond), Fraction(float(np.clip(float(got), -beyond, beyond)))
    octave = max(int(np.frexp(float(abs(exact)))[1]) - 1, info.minexp) if exact else info.minexp
    return abs(got - exact) / Fraction(2) ** int(octave - info.nmant)


@pytest.mark.parametrize("count", [1, 2, 3, 16, 61])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_sum_is_the_nearest_float_and_a_mean_nearly(dtype, count):
    x = hard_rows(dtype, count)
    sums, means = (
        run_golden(single(f, x.shape, dtype), {"x": x})["y"] for f in (lambda x: x.sum(1), lambda x: x.mean(1))
    )
    assert sums.dtype == means.dtype == x.dtype
    for row, total, mean in zip(x, sums, means, strict=True):
        exact = sum(map(Fraction, row.tolist()))
        off = ulps_off(total, exact, dtype)
        assert off < 0.5 or (off == 0.5 and total.view(f"u{x.itemsize}") % 2 == 0), row
        assert ulps_off(mean, exact / count, dtype) <= 0.6, row


@pytest.mark.parametrize("dtype", DTYPES)
def test_long_sums_at_the_ends_of_the_range(dtype):
    info, count = np.finfo(dtype), 70001
    values = np.array([info.max, -info.smallest_subnormal, -np.inf, 0.1], dtype)
    x = np.repeat(values[:, None], count, 1)
    np.testing.assert_array_equal(run_golden(single(lambda x: x.mean(1), x.shape, dtype), {"x": x})["y"], values)
    x[:, 1::2] *= -1
    sums = run_golden(single(lambda x: x.sum(1), x.shape, dtype), {"x": x})["y"]
    np.testing.assert_array_equal(sums, np.where(np.isinf(values), np.nan, values))


@pytest.mark.parametrize(("dtype", "io_type"), [("float16", "io_parallel"), ("float32", "io_stream")])
def test_infinities_and_nan_are_numpys_in_c_simulation(tmp_path, dtype, io_type):
    x = hlsgen.Input("x", (3, 5), dtype)
    model = hlsgen.Model([x], {"total": x.sum(0), "mean": x.mean(1)})
    project = hlsgen.convert(model, tmp_path, lanes=2, io_type=io_type)
    choices = [np.nan, -np.nan, np.inf, -np.inf, *[0.0, -0.0, 15, -5, 2.5] * 4]
    data = np.random.default_rng(0).choice(choices, (300, 3, 5)).astype(dtype)
    results = project.predict(data)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(results["total"], data.sum(1))
        np.testing.assert_array_equal(results["mean"], data.mean(2))
    assert project.verify(hard_rows(dtype, 5).reshape(-1, 3, 5)).passed
    assert project.verify(data).passed
