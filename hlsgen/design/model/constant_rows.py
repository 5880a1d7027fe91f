"""Cuts constants that vary along a tensor into the rows of a table, one for each beat in which they differ."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...types import Array
from ...walk import Loop, Walk
from .layout import Layout, Span
from .units import Pattern


@dataclass(frozen=True, eq=False)
class ConstantRows:
    places: Array
    """By row and lane, the index into the constants. It has one column if the lanes of a beat share theirs."""
    walk: Walk
    """Over the beats. It gives the row."""

    @staticmethod
    def of(pattern: Pattern, layout: Layout) -> ConstantRows | None:
        """None if the layout's padding lies across the pattern's runs."""
        axes = layout.along([size for size, _ in pattern])
        if axes is None:
            return None
        runs, stride = [], 1
        for (size, varies), spans in reversed(list(zip(pattern, axes, strict=True))):
            padded = math.prod(span.size for span in spans)
            runs.append(_Run(padded, stride * _nearest_elements(spans) if varies else None))
            stride *= size if varies else 1
        runs = _joined_up_to(layout.lanes, runs)
        beats = runs[0].size // layout.lanes
        places = np.zeros((1, 1), int) if runs[0].places is None else runs[0].places.reshape(beats, -1)
        loops = [Loop(beats, int(runs[0].places is not None))]
        for run in runs[1:]:
            loops.append(Loop(run.size, 0 if run.places is None else len(places)))
            if run.places is not None:
                places = (run.places[:, None, None] + places).reshape(-1, places.shape[1])
        while loops and not loops[-1].stride:
            loops.pop()
        return ConstantRows(places, Walk.over(*reversed(loops)))


UNIFORM = ConstantRows(np.zeros((1, 1), int), Walk())


@dataclass(frozen=True, eq=False)
class _Run:
    size: int
    places: Array | None
    """What each position adds to the index into the constants. None if they do not vary along it."""

    def spelt_out(self) -> Array:
        return np.zeros(self.size, int) if self.places is None else self.places


def _nearest_elements(spans: list[Span]) -> Array:
    """For each place of a padded axis, its element. Padding takes that of a neighbour."""
    elements = np.zeros(1, int)
    for span in spans:
        own = np.minimum(np.searchsorted(span.places, np.arange(span.size)), span.count - 1)
        elements = (elements[:, None] * span.count + own).ravel()
    return elements


def _joined_up_to(lanes: int, runs: list[_Run]) -> list[_Run]:
    """From runs that are innermost first: with the first taking in as much of the next as makes it whole beats."""
    inner, *outer = runs
    while inner.size % lanes:
        taken = outer.pop(0)
        needed = lanes // math.gcd(lanes, inner.size)
        if taken.places is None and taken.size % needed == 0:
            outer.insert(0, _Run(taken.size // needed, None))
            taken = _Run(needed, None)
        inner = _Run(taken.size * inner.size, (taken.spelt_out()[:, None] + inner.spelt_out()).ravel())
    return [inner, *outer]
