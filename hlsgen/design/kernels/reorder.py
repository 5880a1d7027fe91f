"""Whole beats through one RAM (nnet_reorder.h): flips, broadcasts, gathers of rows, and cells that change places."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...graph.copy import Copy, is_identity, is_rising
from ...graph.node import Node
from ...types import Array, Type
from ..buffer import Buffer, Flow, Side, Walk, storage_goal
from ..config import Loop, Rom, Symbol
from ..kernel import Beats, Plan
from ..layout import Layout, Span
from ..movement import AxisMap
from ..numbers import ceil_div, index_bits, round_up
from ..resources.cost import Logic, Memory, Part
from ..setting import Setting
from .wire import Wire


@dataclass(frozen=True)
class ReorderConfig:
    data_t: Type
    blocks: int
    depth: int
    distance: int
    writer: Side
    reader: Side


@dataclass(frozen=True, eq=False)
class Reorder(Buffer):
    writer: Side
    reader: Side
    order: str
    """How it reads a block, in words."""

    name = "reorder"
    operators = (Copy,)

    @staticmethod
    def _of(type: Type, lanes: int, flow: Flow, writer: Side, reader: Side, order: str) -> Reorder:
        given, taken = (Beats(lanes, flow.blocks * beats) for beats in (flow.input_beats, flow.output_beats))
        return Reorder((given,), taken, flow.blocks * flow.period, type, flow, writer, reader, order)

    @staticmethod
    def strided(
        walk: Walk, beats: int, blocks: int, lanes: int, type: Type, setting: Setting, in_place: bool
    ) -> Reorder:
        """Reads each block of `beats` beats by the walk. Only a walk that is its own inverse can be in place."""
        taken = int(np.prod([loop.size for loop in walk.loops]))
        flow = Flow.of(blocks, (beats, taken), *walk.gaps(), setting, in_place)
        writer, reader = flow.sides()
        if in_place:
            writer = writer.walking(walk.in_sequence(), beats, beats, odd=walk)
            reader = reader.walking(walk, beats, beats, odd=walk.in_sequence())
        else:
            writer = writer.walking(Walk.over(Loop(beats, 1)), flow.capacity, beats)
            reader = reader.walking(walk, flow.capacity, beats)
        turns = "; in odd blocks the writer does, and the reader counts up" if in_place else ""
        return Reorder._of(type, lanes, flow, writer, reader, f"The reader takes, {walk}{turns}.")

    @staticmethod
    def transposing_in_place(
        shape: tuple[int, int, int], blocks: int, lanes: int, type: Type, setting: Setting
    ) -> Reorder:
        """Swaps the rows and columns of (rows, columns, beats of a cell) in one block of RAM."""
        rows, columns, cell = shape
        beats = rows * columns * cell
        flow = Flow.of(blocks, (beats, beats), (rows - 1) * (columns - 1) * cell, 0, setting, in_place=True)
        writer, reader = (
            replace(
                side,
                rule=Symbol("nnet::MODULAR"),
                rank=3,
                size=shape[::-1],
                last_cell=beats - cell,
                first_stride=stride,
            )
            for side, stride in zip(flow.sides(), (cell, columns * cell), strict=True)
        )
        order = f"It transposes {rows} x {columns} cells of {cell} beat(s) in place."
        return Reorder._of(type, lanes, flow, writer, reader, order)

    @staticmethod
    def tabled(taken: AxisMap, row_beats: int, lanes: int, type: Type, setting: Setting) -> Reorder:
        """Reads rows in any order."""
        gains = (taken.indices - np.arange(len(taken.indices))) * row_beats
        beats = taken.size * row_beats, len(taken.indices) * row_beats
        flow = Flow.of(taken.outer, beats, int(gains.max()), int(-gains.min()), setting)
        writer, reader = flow.sides()
        writer = writer.walking(Walk.over(Loop(beats[0], 1)), flow.capacity, beats[0])
        reader = reader.walking(Walk((Loop(row_beats, 1), Loop(len(taken.indices)))), flow.capacity, beats[0])
        starts = Rom(taken.indices.astype(np.int64) * row_beats % flow.capacity)
        reader = replace(reader, rule=Symbol("nnet::TABLED"), row_start=starts)
        return Reorder._of(type, lanes, flow, writer, reader, f"It takes rows of {row_beats} beat(s) as a table says.")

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
        goal = storage_goal(1.1 if is_flip else 2.2, rows * taken.inner, node.type, setting)
        for plan in sorted(plans, key=lambda plan: plan.inputs != setting.offered):
            yield replace(plan, storage_goal=goal)

    def config(self) -> ReorderConfig:
        return ReorderConfig(
            self.type, self.call_blocks, self.flow.capacity, self.flow.distance, self.writer, self.reader
        )

    def remarks(self) -> list[str]:
        return [self.order]

    @property
    def note(self) -> str:
        if self.reader.row_start:
            return f"irregular: a table of {self.reader.size[-1]} rows"
        return "in place" if self.reader.alternates or self.reader.last_cell else ""

    def parts(self) -> list[Part]:
        depth, lanes = self.flow.capacity, self.output.lanes
        parts = [Memory("ram", depth, lanes * self.type.width, lanes=lanes), *self.control_parts()]
        if self.reader.row_start:
            parts.append(Memory("control", self.reader.size[-1], index_bits(depth)))
        if self.reader.last_cell:
            parts.append(Logic("counter", index_bits(depth), 4))
        return parts


def _strided_kernels(
    rows: int, row_beats: int, is_flip: bool, blocks: int, lanes: int, type: Type, setting: Setting
) -> Iterator[Reorder]:
    """A flip of that many rows, in place and not, or a broadcast of one row to that many."""
    if not is_flip:
        walk = Walk.over(Loop(row_beats, 1), Loop(rows))
        yield Reorder.strided(walk, row_beats, blocks, lanes, type, setting, in_place=False)
        return
    walk = Walk.over(Loop(row_beats, 1), Loop(rows, -row_beats), start=(rows - 1) * row_beats)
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
