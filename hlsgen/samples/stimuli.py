"""Seeded inputs: typical ones, on which the source model is compared too, and extreme ones."""

from collections.abc import Mapping

import numpy as np

from ..graph.layers import ModelGraph
from ..graph.node import Graph, Node
from ..types import Array
from .encoding import encode_input, quantizer_of

_LARGEST_TYPICAL_INTEGER = 1 << 15


def typical_values(
    graph: ModelGraph, count: int, rng: np.random.Generator, ranges: Mapping[str, tuple[float, float]]
) -> dict[str, Array]:
    """Real values that the ports hold exactly: within each element's calibration range, or else within 1.

    `ranges` has one for each whole input, which is all that older projects know.
    """
    by_element = dict(zip(graph.inputs, graph.picks.calibration, strict=False))

    def draw(name: str, x: Node) -> Array:
        shape, unit = (count, *x.shape), 2.0**-x.type.fraction
        if (most := dict(graph.picks.counts).get(name)) is not None:
            return rng.integers(most, size=shape, endpoint=True).astype(np.float32)
        if quantizer := quantizer_of(x):
            return np.asarray((rng.uniform(x.low, x.high, shape) - quantizer.zero_point) * quantizer.scale, np.float32)
        if x.type.kind == "float":
            return rng.normal(size=shape).astype(x.type.value_dtype)
        reach = max(1, 16 * unit) if x.type.fraction else _LARGEST_TYPICAL_INTEGER
        ends = np.clip(
            by_element.get(name, ranges.get(name, (-reach, reach))), x.type.saturated_low * unit, x.high * unit
        )
        # No finer than a float32, which is what the source model takes.
        grid = np.maximum(unit, 2.0 ** np.ceil(np.log2(np.abs(ends).max(0) + unit) - 23))
        low, high = np.ceil(ends[0] / grid).astype(np.int64), np.floor(ends[1] / grid).astype(np.int64)
        return np.asarray(rng.integers(np.minimum(low, high), high, shape, endpoint=True) * grid, np.float32)

    return {name: draw(name, x) for name, x in graph.inputs.items()}


def extreme_codes(graph: Graph, count: int, rng: np.random.Generator) -> dict[str, Array]:
    """Codes from the whole range. From the second sample on: all highest, all lowest, and a mix of the two."""

    def draw(x: Node) -> Array:
        dtype, low = x.type.code_dtype, max(x.low, x.type.saturated_low)
        codes = rng.integers(low, x.high, (count, *x.shape), dtype, endpoint=True)
        ends = np.array([x.high, low], dtype)
        if x.type.kind == "float":
            ends = np.array([np.inf, -np.inf, np.nan, 0.0, -0.0], x.type.value_dtype).view(dtype)
        if (quantizer := quantizer_of(x)) and quantizer.rounding == "SIGN":
            codes |= 1
        codes[1:2], codes[2:3] = ends[:2]
        codes[3:4] = rng.choice(ends, codes[3:4].shape)
        return codes

    return {name: draw(x) for name, x in graph.inputs.items()}


def bench_codes(graph: ModelGraph, count: int, ranges: Mapping[str, tuple[float, float]]) -> dict[str, Array]:
    """For the testbench. A network's results would all saturate on extreme inputs, so half are typical."""
    rng = np.random.default_rng(0)
    extreme, typical = extreme_codes(graph, (count + 1) // 2, rng), typical_values(graph, count // 2, rng, ranges)
    return {
        name: np.concatenate([extreme[name], encode_input(name, x, typical[name])[0]])
        for name, x in graph.inputs.items()
    }
