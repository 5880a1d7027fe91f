"""The gearbox (repack.h), and the slices that it makes of a stream by dropping what lies outside them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ....graph.copy import Copy, is_rising
from ....graph.node import Node
from ....types import Array, Type
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Memory, Part, shifter
from ...model.schedule import Schedule
from ...model.setting import Setting
from ..blocks.boxes import Boxes, box_parts
from .movement import AxisMap

_BEATS_SAMPLED = 4096


@dataclass(frozen=True)
class RepackConfig:
    data_t: Type
    input: Boxes
    output: Boxes
    fill: int | None
    aligned: bool | None
    granule: int

    defaults = "repack_defaults"


@dataclass(frozen=True, eq=False)
class Repack(Kernel):
    type: Type
    source: Layout
    result: Layout
    fill: int

    name = "repack"
    operators = (Copy,)

    @staticmethod
    def between(source: Layout, result: Layout, type: Type, fill: int) -> Repack:
        trips = _clocks_of_elements(source, result) + source.empty_beats + result.empty_beats
        return Repack((Beats.of(source),), Beats.of(result), trips, type, source, result, fill)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        """A slice is only a smaller box in its operand's stream. The next gearbox drops the rest, if one is needed."""
        taken = AxisMap.of(node)
        if taken is None or not is_rising(taken.indices):
            return
        for layout in _sliceable_layouts(taken, setting):
            if sliced := layout.sliced(taken.outer, taken.size, taken.inner, taken.indices):
                yield Plan((layout,), (), sliced)

    @property
    def is_aligned(self) -> bool:
        a, b = self.source, self.result
        whole_beats = a.tail == a.lanes and not a.head
        return (a.lanes, a.head, a.tail) == (b.lanes, b.head, b.tail) and (whole_beats or a.row.count == b.row.count)

    @property
    def granule(self) -> int:
        return math.gcd(*(lanes for side in (self.source, self.result) for lanes in (side.lanes, side.head, side.tail)))

    @property
    def shifts(self) -> int:
        return (self.source.lanes + self.result.lanes - self.result.tail) // self.granule

    def config(self) -> RepackConfig:
        sides = Boxes.of([self.source]), Boxes.of([self.result])
        fill = self.fill if self.result.is_padded else 0
        return RepackConfig(self.type, *sides, fill or None, self.is_aligned or None, self.granule)

    def parts(self) -> list[Part]:
        lanes, bits = (self.source.lanes, self.result.lanes), self.type.width
        control = [*box_parts(self.source), *box_parts(self.result)]
        if self.is_aligned:
            return control
        return [
            *control,
            Memory("registers", 1, (max(lanes) - self.granule) * bits),
            Logic("counter", 3 * (sum(lanes) // self.granule).bit_length()),
            Logic("multiplexer", (sum(lanes) - self.granule) * bits, inputs=4),
            shifter(self.shifts, (lanes[1] + self.shifts * self.granule // 4) * bits),
        ]

    @property
    def exact_trips(self) -> int:
        return self.schedule().trips

    def schedule(self) -> Schedule:
        return self._schedule

    @cached_property
    def _schedule(self) -> Schedule:
        reads_needed, clocks = _lazy_reads(self.source.counts(), self.result.counts())
        writes = np.cumsum(clocks) - 1
        # A beat's reads end in the clock of its write. What is left to drop after the last write follows that.
        beats = np.arange(self.source.beats)
        served = np.minimum(np.searchsorted(reads_needed, beats + 1), len(writes) - 1)
        reads = writes[served] - reads_needed[served] + beats + 1
        return Schedule(int(max(reads[-1], writes[-1])) + 1, (reads,), writes)


def _lazy_reads(given: Array, taken: Array) -> tuple[Array, Array]:
    """From the elements in each beat: the input beats that each output beat needs, and the clocks that it takes."""
    reads_needed = np.searchsorted(np.cumsum(np.r_[0, given]), np.cumsum(taken))
    return reads_needed, np.maximum(np.diff(reads_needed, prepend=0), 1)


@lru_cache(maxsize=4096)
def _clocks_of_elements(source: Layout, result: Layout) -> int:
    """The clocks for the beats that hold elements. Long frames are judged by their start; the schedule is exact."""
    sampled = min(source.elements, _BEATS_SAMPLED * min(source.lanes, result.lanes))
    clocks = int(_lazy_reads(_first_counts(source, sampled), _first_counts(result, sampled))[1].sum())
    busier_side = max(side.beats - side.empty_beats for side in (source, result))
    return max(clocks * source.elements // sampled, busier_side)


def _first_counts(layout: Layout, elements: int) -> Array:
    """The elements in each beat that has any, up to that many elements."""
    row = min(layout.row.count, elements)
    ends_in_row = np.r_[np.arange(layout.lanes - layout.head, row, layout.lanes), row]
    ends = (np.arange(0, elements, row)[:, None] + ends_in_row).ravel()
    return np.asarray(np.diff(np.r_[0, ends[ends < elements], elements]))


def _sliceable_layouts(taken: AxisMap, setting: Setting) -> Iterator[Layout]:
    """The operand's own, and then with beats that stay within the sliced axis, or within one index of it."""
    (offered,) = setting.offered
    yield offered
    for row in (taken.size * taken.inner, taken.inner):
        for lanes in setting.units_per_beat(row, offered.elements // row):
            yield Layout.rows(offered.elements, row, lanes)
