"""Whole beats through one RAM (reorder.h): flips, broadcasts, gathers of rows, and cells that change places."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....graph.copy import Copy, is_identity, is_rising
from ....graph.node import Node
from ....permute_config import PermuteConfig, permute_config_gen
from ....types import Array, Type
from ....walk import Loop, Walk
from ...model.config import Rom, Symbol
from ...model.kernel import Beats, Plan
from ...model.layout import Layout, Span
from ...model.parts import Logic, Memory, Part
from ...model.setting import Setting
from ...numbers import ceil_div, index_bits, round_up
from ..blocks.buffer import Buffer
from ..blocks.flow import Flow, FlowConfig
from .movement import AxisMap, Transposition
from .wire import Wire

Storage = Literal["RING", "ROW_TABLE", "ALTERNATING", "RECTANGLE"]


@dataclass(frozen=True)
class ReorderConfig:
    job: PermuteConfig | None
    data_t: Type
    order: Walk
    row_start: Rom | None
    storage: Symbol
    flow: FlowConfig


@dataclass(frozen=True, eq=False)
class Reorder(Buffer):
    order: Walk
    """For each output beat of a block, its input beat."""
    storage: Storage
    job: PermuteConfig | None
    row_starts: Array | None

    name = "reorder"
    operators = (Copy,)

    @staticmethod
    def _of(
        type: Type,
        lanes: int,
        flow: Flow,
        order: Walk,
        storage: Storage,
        job: PermuteConfig | None = None,
        row_starts: Array | None = None,
    ) -> Reorder:
        given, taken = (Beats(lanes, flow.blocks * beats) for beats in (flow.input_beats, flow.output_beats))
        return Reorder((given,), taken, flow.blocks * flow.period, type, flow, order, storage, job, row_starts)

    @staticmethod
    def strided(
        order: Walk,
        beats: int,
        blocks: int,
        lanes: int,
        type: Type,
        setting: Setting,
        in_place: bool,
        job: PermuteConfig | None = None,
    ) -> Reorder:
        """Reads each block of `beats` beats in that order. Only one that is its own inverse can be in place."""
        flow = Flow.of(blocks, (beats, order.trips), *order.gaps(), setting, in_place)
        return Reorder._of(type, lanes, flow, order, "ALTERNATING" if in_place else "RING", job)

    @staticmethod
    def transposing_in_place(job: Transposition, lanes: int, type: Type, setting: Setting) -> Reorder:
        """Swaps the rows and columns of (rows, columns, cell) in one block of RAM. A cell is whole beats."""
        rows, columns, cell = job.block.from_shape
        order = permute_config_gen("", (rows, columns, cell // lanes), job.block.perm).walk
        flow = Flow.of(job.blocks, (order.trips, order.trips), *order.gaps(), setting, in_place=True)
        return Reorder._of(type, lanes, flow, order, "RECTANGLE", job.block)

    @staticmethod
    def tabled(taken: AxisMap, row_beats: int, lanes: int, type: Type, setting: Setting) -> Reorder:
        """Reads rows in any order."""
        gains = (taken.indices - np.arange(len(taken.indices))) * row_beats
        beats = taken.size * row_beats, len(taken.indices) * row_beats
        flow = Flow.of(taken.outer, beats, int(gains.max()), int(-gains.min()), setting)
        order = Walk((Loop(len(taken.indices)), Loop(row_beats, 1)))
        starts = taken.indices.astype(np.int64) * row_beats % flow.capacity
        return Reorder._of(type, lanes, flow, order, "ROW_TABLE", row_starts=starts)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        taken = AxisMap.of(node)
        if taken is None or is_rising(taken.indices):
            return
        is_flip = is_identity(taken.indices[::-1], taken.size)
        rows = taken.size
        plans = list(_by_rows(taken, is_flip, node, setting))
        if is_flip or taken.size == 1:
            plans += _by_several_rows(taken, is_flip, node, setting)
        elif len(taken.indices) > taken.size:
            places = _latest_places(taken)
            plans += _by_spread_rows(taken, places, node, setting)
            reach = np.abs(places[taken.indices] - np.arange(len(taken.indices))).max()
            rows = min(int(reach) + 1, rows)
        goal = setting.storage_goal(rows * taken.inner, node.type, in_place=is_flip)
        for plan in sorted(plans, key=lambda plan: plan.inputs != setting.offered):
            yield replace(plan, storage_goal=goal)

    def config(self) -> ReorderConfig:
        starts = None if self.row_starts is None else Rom(self.row_starts)
        return ReorderConfig(
            self.job, self.type, self.order, starts, Symbol(f"nnet::{self.storage}"), self.flow.config()
        )

    def remarks(self) -> list[str]:
        return [f"RAM: {self.flow.capacity} words of {self.output.lanes} lane(s)."]

    @property
    def note(self) -> str:
        if self.row_starts is not None:
            return f"irregular: a table of {len(self.row_starts)} rows"
        return "" if self.storage == "RING" else "in place"

    def parts(self) -> list[Part]:
        depth, lanes = self.flow.capacity, self.output.lanes
        parts = [Memory("ram", depth, lanes * self.type.width, lanes=lanes, is_bindable=True), *self.control_parts()]
        if self.row_starts is not None:
            parts.append(Memory("control", len(self.row_starts), index_bits(depth)))
        if self.storage == "RECTANGLE":
            parts.append(Logic("counter", index_bits(depth), 4))
        return parts


def _strided_kernels(
    rows: int, row_beats: int, is_flip: bool, blocks: int, lanes: int, type: Type, setting: Setting
) -> Iterator[Reorder]:
    """A flip of that many rows, in place and not, or a broadcast of one row to that many."""
    if not is_flip:
        walk = Walk.over(Loop(rows), Loop(row_beats, 1))
        yield Reorder.strided(walk, row_beats, blocks, lanes, type, setting, in_place=False)
        return
    walk = Walk.over(Loop(rows, -row_beats), Loop(row_beats, 1), start=(rows - 1) * row_beats)
    for in_place in (False,) if setting.frames == blocks == 1 else (True, False):
        yield Reorder.strided(walk, rows * row_beats, blocks, lanes, type, setting, in_place)


def _by_rows(taken: AxisMap, is_flip: bool, node: Node, setting: Setting) -> Iterator[Plan]:
    """Each index of the axis is a row of whole beats."""
    sizes = node.inputs[0].size, node.size
    for lanes in setting.units_per_beat(taken.inner, max(sizes) // taken.inner):
        given, result = (Layout.rows(size, taken.inner, lanes) for size in sizes)
        beats = ceil_div(taken.inner, lanes)
        if is_flip or taken.size == 1:
            kernels = list(_strided_kernels(len(taken.indices), beats, is_flip, taken.outer, lanes, node.type, setting))
        else:
            kernels = [Reorder.tabled(taken, beats, lanes, node.type, setting)]
        yield from (Plan((given,), (kernel,), result) for kernel in kernels)


def _by_spread_rows(taken: AxisMap, places: Array, node: Node, setting: Setting) -> Iterator[Plan]:
    """Empty rows make the input as long as the output, so that a ring of a few rows does in place of the block."""
    length = len(taken.indices)
    spread = replace(taken, size=length, indices=places[taken.indices])
    rows = Span(length, length).keeping(places)
    for lanes in setting.units_per_beat(taken.inner, node.size // taken.inner):
        beats = ceil_div(taken.inner, lanes)
        given = Layout.of([Span(taken.outer, taken.outer), rows, Span(beats * lanes, taken.inner)], lanes)
        if given.is_valid:
            kernel = Reorder.tabled(spread, beats, lanes, node.type, setting)
            yield Plan((given,), (kernel,), Layout.rows(node.size, taken.inner, lanes))


def _latest_places(taken: AxisMap) -> Array:
    """Where each input row lies among as many as the output has: as late as it can without holding the output up."""
    rows, length = np.arange(taken.size), len(taken.indices)
    first_use = np.full(taken.size, length)
    np.minimum.at(first_use, taken.indices, np.arange(length))
    lead = (rows - first_use).max()  # by so many rows the input must be ahead in any case
    most_empty_before = np.clip(first_use + lead - rows, 0, length - taken.size)
    return np.asarray(rows + np.minimum.accumulate(most_empty_before[::-1])[::-1])


def _by_several_rows(taken: AxisMap, is_flip: bool, node: Node, setting: Setting) -> Iterator[Plan]:
    """A beat holds several indices of the axis. Wiring after the RAM reverses those, or makes them of one."""
    inner, length, outer = taken.inner, len(taken.indices), Span(taken.outer, taken.outer)
    for rows in setting.units_per_beat(length, taken.outer, inner):
        padded, lanes = round_up(length, rows), rows * inner
        if rows == 1 or padded == rows:
            continue
        stored = lanes if is_flip else inner
        given = Layout.rows(node.inputs[0].size, taken.size * inner, stored)
        # A flip brings the padding of a row to its front.
        result = Layout.of([outer, Span(padded, length, padded - length if is_flip else 0).times(inner)], lanes)
        first_lanes: Array = np.arange(rows)[::-1] * inner if is_flip else np.zeros(rows, int)
        wire = Wire.of((first_lanes[:, None] + np.arange(inner)).ravel(), [stored], result.beats, node.type)
        for kernel in _strided_kernels(padded // rows, 1, is_flip, taken.outer, stored, node.type, setting):
            yield Plan((given,), (kernel, wire), result)
