"""Folds the gains and offsets that follow a layer with float weights into those, before anything is rounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ..graph.real import RealTensor, pointwise
from ..types import Array

_LARGEST_OFFSET = 2.0**24
"""A larger one may be a mask."""


@dataclass(frozen=True, eq=False)
class Line:
    """`gain * x + offset`, with constants that broadcast against x."""

    gain: Array
    offset: Array
    is_normalization: bool = False
    """Whether its result takes `precision`. That of plain arithmetic grows instead."""

    def then(self, following: "Line") -> "Line":
        gain, offset = following.gain * self.gain, following.gain * self.offset + following.offset
        return Line(np.asarray(gain), np.asarray(offset), self.is_normalization or following.is_normalization)


def line_of(kind: str, constant: Array, constant_is_first: bool = False) -> Line | None:
    """Of an arithmetic operation with a constant, if it is one."""
    one, numbers = np.ones(()), constant.astype(np.float64)
    if kind == "divide" and not constant_is_first and numbers.all():
        return Line(np.asarray(1 / numbers), 0 * one)
    if kind == "subtract":
        return Line(-one, numbers) if constant_is_first else Line(one, -numbers)
    return {"add": Line(one, numbers), "multiply": Line(numbers, 0 * one)}.get(kind)


def foldable(lines: Iterable[Line], rank: int, axis: int, outputs: int, picks: bool) -> list[Line]:
    """The first of these that are the same for all of one output. `axis` has the outputs, and counts from the end.

    Under a named precision a bias alone is added after the rounding, as it is written.
    """

    def fits(line: Line) -> bool:
        for values in (line.gain, line.offset):
            along = values.shape[axis] if values.ndim >= -axis else 1
            if values.ndim > rank or along != values.size or along not in (1, outputs) or not np.isfinite(values).all():
                return False
        return bool(np.abs(line.offset).max() < _LARGEST_OFFSET)

    found = list(takewhile(fits, lines))
    return found if picks or any(line.is_normalization or (np.abs(line.gain) != 1).any() for line in found) else []


def as_one(lines: Sequence[Line]) -> Line | None:
    """With vectors, by output."""
    if not lines:
        return None
    whole = Line(np.ones(()), np.zeros(()))
    for line in lines:
        whole = whole.then(Line(line.gain.reshape(-1), line.offset.reshape(-1), line.is_normalization))
    return whole


def results_before(last: RealTensor, lines: Sequence[Line]) -> list[tuple[RealTensor, bool]]:
    """From the last line's result: the layer's own and each line's, for `trace`, and whether it is still known."""
    results = [(last, True)]
    for line in reversed(lines):
        inverse = np.divide(1, line.gain, out=np.zeros(line.gain.shape), where=line.gain != 0)
        value, is_known = results[0]
        undone = value.then(pointwise("affine", inverse, -line.offset * inverse))
        results.insert(0, (undone, is_known and bool(line.gain.all())))
    return results
