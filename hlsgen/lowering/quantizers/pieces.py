"""Cuts a function that falls and rises, such as Gelu, at its turning points. Each piece then has exact thresholds."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ...graph.elementwise import binary, constant
from ...graph.node import Node
from ...graph.real import Pointwise, RealTensor, evaluate, pointwise
from ...types import Array, distinct

_MOST_TURNS = 3
_OCTAVES = 48
_POINTS_PER_OCTAVE = 256
_NOISE = 1e-12
_POINTS_AT_A_TURN = 1025


def _keeps_order(function: Pointwise) -> bool:
    """Or reverses it."""
    return function.rises or function.kind == "affine"


def is_monotonic(value: RealTensor) -> bool:
    return all(map(_keeps_order, value.pending))


def by_monotonic_pieces(
    value: RealTensor, build: Callable[[RealTensor], Node], levels: Callable[[Array], Array]
) -> Node | None:
    """Some levels of the value, from those of pieces that `build` makes. None if its channels turn at different points.

    Each piece holds its operand between two turning points. So all but one stand at a turning point's level.
    """
    turning = [at for at, each in enumerate(value.pending) if not _keeps_order(each)]
    first, end = turning[0], turning[-1] + 1
    before, curve, x = value.pending[:first], value.pending[first:end], value.node
    if not all(each.is_uniform for each in curve):
        return None
    ends = [RealTensor(x, before).reals(np.array(code, np.float64)) for code in (x.low, x.high)]
    turns = _turning_points(curve, float(np.min(ends)), float(np.max(ends)))
    if len(turns) > _MOST_TURNS:
        return None
    pieces = [
        build(RealTensor(x, (*before, pointwise("clip", *bounds), *value.pending[first:]), None, value.spacing))
        for bounds in pairwise([-np.inf, *turns, np.inf])
    ]
    result = pieces[0]
    for piece, turn in zip(pieces[1:], turns, strict=True):
        level = levels(evaluate(value.pending[first:], np.full((1,) * x.rank, turn)))
        result = binary("subtract", binary("add", result, piece), constant(level, 0, x.shape))
    return result


def _turning_points(curve: Sequence[Pointwise], low: float, high: float) -> list[float]:
    def function(points: Array) -> Array:
        return evaluate(curve, points).ravel()

    sizes = max(-low, high) * np.geomspace(2.0**-_OCTAVES, 1, _OCTAVES * _POINTS_PER_OCTAVE)
    points = distinct(np.clip(np.r_[-sizes, 0, sizes], low, high))
    values = function(points)
    rises = np.diff(values)
    moving = np.flatnonzero(np.abs(rises) > _NOISE * np.maximum(np.abs(values[1:]), 1))
    turns = []
    for at in np.flatnonzero(np.diff(np.sign(rises[moving])))[: _MOST_TURNS + 1]:
        near, direction = points[moving[at] : moving[at + 1] + 2], np.sign(rises[moving[at]])
        for _ in range(4):
            best = int(np.argmax(direction * function(near)))
            turn = near[best]
            around = np.linspace(near[max(best - 1, 0)], near[min(best + 1, len(near) - 1)], _POINTS_AT_A_TURN)
            near = distinct(np.append(around, turn))
        turns.append(float(turn))
    return turns
