"""A function of two 8-bit integers whose every result is given: arithmetic, and a correction where that is off."""

from collections.abc import Callable

import numpy as np

from ...graph import golden
from ...graph.copy import broadcast_to, joint_shape
from ...graph.elementwise import Lookup, Threshold, binary, clip_codes, round_to
from ...graph.node import Graph, Node, apply, source
from ...types import Array, Type
from ..arithmetic import factor_codes
from ..precision.constants import combine

Operand = Node | Array
_CODES = 256
_MOST_EXCEPTIONS = 128
"""Each takes two comparators. Beyond them, a table of all pairs is smaller."""


def of_pairs(
    a: Operand, b: Operand, first: int, wanted: Array, unrounded: Callable[[Operand, Operand], Operand]
) -> Node:
    """`wanted[a - first, b - first]`, which is nearly always `unrounded(a, b)` to the nearest integer.

    One operand may be a constant.
    """
    low, high = int(wanted.min()), int(wanted.max())

    def nearest(x: Operand, y: Operand) -> Node:
        exact = unrounded(x, y)
        assert isinstance(exact, Node)
        return clip_codes(round_to(exact, 0, "RND_CONV"), low, high, 0)

    a, b = (
        x.astype(np.int64) if isinstance(x, np.ndarray) else clip_codes(x, first, first + _CODES - 1, 0) for x in (a, b)
    )
    errors = wanted - _on_all_pairs(nearest, a, b, first)
    for axis, x in enumerate((a, b)):
        occurring = np.unique(x) if isinstance(x, np.ndarray) else np.arange(x.low, x.high + 1)
        np.moveaxis(errors, axis, 0)[np.setdiff1d(np.arange(_CODES), occurring - first)] = 0
    result = nearest(a, b)
    if not errors.any():
        return result
    number, offset = _pair_number(a, b), first * (_CODES + 1)
    if np.count_nonzero(errors) > _MOST_EXCEPTIONS:
        return apply(Lookup(wanted.ravel()[number.low - offset : number.high - offset + 1], 0), number)
    steps = np.diff(errors.ravel(), prepend=0, append=0)
    for kind, counts in (("add", np.maximum(steps, 0)), ("subtract", np.maximum(-steps, 0))):
        thresholds = np.repeat(np.arange(len(steps)) + offset, counts).reshape(*(1,) * number.rank, -1)
        result = binary(kind, result, apply(Threshold(thresholds, 0), number))  # type: ignore[arg-type]
    return clip_codes(result, low, high, 0)


def _pair_number(a: Operand, b: Operand) -> Node:
    row = a * _CODES if isinstance(a, np.ndarray) else combine("multiply", a, np.array(_CODES), factor_codes)
    return broadcast_to(combine("add", row, b, factor_codes), joint_shape(a.shape, b.shape))


def _on_all_pairs(function: Callable[[Operand, Operand], Node], a: Operand, b: Operand, first: int) -> Array:
    """Built as it is for these operands, of which a constant is worked out ahead."""
    codes = np.arange(first, first + _CODES)
    pairs = dict(zip("ab", np.meshgrid(codes, codes, indexing="ij"), strict=True))
    type = Type.holding(first, first + _CODES - 1)
    tensors = {
        name: source((_CODES, _CODES), type) for name, x in zip("ab", (a, b), strict=True) if isinstance(x, Node)
    }
    graph = Graph(tensors, {"result": function(*(tensors.get(name, pairs[name]) for name in "ab"))})
    results = golden.run(graph, {name: pairs[name][None].astype(type.code_dtype) for name in tensors})
    return np.asarray(results["result"][0])
