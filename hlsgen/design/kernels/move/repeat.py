"""Rows in their order, some of them more than once (repeat.h)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph.copy import Copy
from ....graph.node import Node
from ....passes.copies import only_repeats
from ....types import Array, Type
from ...model.config import Rom
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...numbers import ceil_div, divisors, index_bits
from ..blocks.delay import line_parts
from .movement import AxisMap


@dataclass(frozen=True)
class RepeatConfig:
    data_t: Type
    row_beats: int
    again: Rom
    distance: int


@dataclass(frozen=True, eq=False)
class Repeat(Kernel):
    type: Type
    row_beats: int
    is_new: Array
    """For each output row of a pattern that recurs, whether it is the input's next."""
    distance: int

    name = "repeat"
    operators = (Copy,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        """A broadcast of one row is left to `reorder`, which needs no table for it."""
        taken = AxisMap.of(node)
        if taken is None or taken.size == 1 or not only_repeats(taken.indices, taken.size):
            return
        is_new = _one_period(np.diff(taken.indices, prepend=-1) > 0)
        goal = setting.storage_goal(taken.inner, node.type)
        for lanes in setting.units_per_beat(taken.inner, node.size // taken.inner):
            given, result = (Layout.rows(x.size, taken.inner, lanes) for x in (node.inputs[0], node))
            beats = ceil_div(taken.inner, lanes)
            distance = setting.target.distance_for(beats)
            kernel = Repeat((Beats.of(given),), Beats.of(result), result.beats, node.type, beats, is_new, distance)
            yield Plan((given,), (kernel,), result, goal)

    def config(self) -> RepeatConfig:
        again = np.roll(~self.is_new, -1).astype(int)
        return RepeatConfig(self.type, self.row_beats, Rom(again, counted=True), self.distance)

    def remarks(self) -> list[str]:
        return [f"Every {self.is_new.sum()} rows of {self.row_beats} beat(s) become {len(self.is_new)}."]

    def parts(self) -> list[Part]:
        bits, rows = self.output.lanes * self.type.width, len(self.is_new)
        control: list[Part] = [Memory("control", rows, 1), Logic("counter", index_bits(rows))]
        line = line_parts(self.row_beats, self.output.lanes, self.type.width, self.distance, is_bindable=True)
        return [*line, Logic("multiplexer", bits), *control]

    def schedule(self) -> Schedule:
        clocks = np.arange(self.trips)
        return Schedule(
            self.trips, (clocks.reshape(-1, len(self.is_new), self.row_beats)[:, self.is_new].ravel(),), clocks
        )

    @property
    def least_bits(self) -> int:
        return self.row_beats * self.output.lanes * self.type.width


def _one_period(pattern: Array) -> Array:
    length = next(n for n in divisors(len(pattern)) if np.array_equal(pattern[n:], pattern[:-n]))
    return pattern[:length]
