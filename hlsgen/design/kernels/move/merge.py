"""Concatenation, padding and the copy of a box (merge.h)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph.copy import Copy
from ....graph.node import Node
from ....types import Type
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout, Span
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...numbers import round_up
from ..blocks.boxes import Boxes, box_parts


@dataclass(frozen=True)
class MergeConfig:
    data_t: Type
    fill: int
    output: Boxes


@dataclass(frozen=True, eq=False)
class Merge(Kernel):
    type: Type
    boxes: tuple[Layout, ...]
    """The output stream, with the box of each source in turn."""
    fill: int

    name = "merge"
    operators = (Copy,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        assert isinstance(node.op, Copy)
        boxes = _boxes(node)
        if boxes is None:
            return
        row = boxes[0][-1].size
        fill = node.low if node.op.fill is None else node.op.fill
        for lanes in setting.units_per_beat(row, node.size // row):
            padded = [
                Layout((*box[:-1], Span(round_up(row, lanes), box[-1].count, box[-1].start)), lanes) for box in boxes
            ]
            inputs, output = tuple(map(_without_empty_beats, padded)), Layout.rows(node.size, row, lanes)
            kernel = Merge(tuple(map(Beats.of, inputs)), Beats.of(output), output.beats, node.type, tuple(padded), fill)
            yield Plan(inputs, (kernel,), output)

    def config(self) -> MergeConfig:
        return MergeConfig(self.type, self.fill, Boxes.of(self.boxes))

    def remarks(self) -> list[str]:
        sizes = ", ".join(str(span.size) for span in self.boxes[0].spans)
        boxes = [", ".join(f"{span.start}:{span.start + span.count}" for span in box.spans) for box in self.boxes]
        return [f"Of an output of ({sizes}), source {at} gives [{box}]." for at, box in enumerate(boxes)]

    def parts(self) -> list[Part]:
        choice = Logic("multiplexer", self.output.lanes * self.type.width, inputs=len(self.boxes) + 1)
        return [*box_parts(self.boxes[0], len(self.boxes)), choice]

    def schedule(self) -> Schedule:
        return Schedule(self.trips, tuple(np.flatnonzero(box.counts()) for box in self.boxes), np.arange(self.trips))


def _boxes(node: Node) -> list[list[Span]] | None:
    """Each source's box, with the axes merged that all of them fill. None unless each is taken whole and in order."""
    assert isinstance(node.op, Copy)
    boxes = []
    for x, maps in zip(node.inputs, node.op.maps, strict=True):
        box = [Span(len(own), size, int(np.argmax(own >= 0))) for size, own in zip(x.shape, maps, strict=True)]
        for span, own in zip(box, maps, strict=True):
            if not np.array_equal(own[own >= 0], np.arange(span.count)) or own[span.start + span.count - 1] < 0:
                return None
        boxes.append(box)
    partial = [axis for axis in range(node.rank) if not all(box[axis].is_full for box in boxes)]
    outer = math.prod(node.shape[: min(partial, default=node.rank)])
    factors = [
        math.prod(node.shape[axis + 1 : end]) for axis, end in zip(partial, [*partial[1:], node.rank], strict=False)
    ]
    lead = [Span(outer, outer)] if outer > 1 or not partial else []
    return [[*lead, *(box[axis].times(factor) for axis, factor in zip(partial, factors, strict=True))] for box in boxes]


def _without_empty_beats(box: Layout) -> Layout:
    """The stream of a source: the beats of the output that its box touches."""
    rows = box.elements // box.row.count
    return Layout.of([Span(rows, rows), Span(len(box.row_beats) * box.lanes, box.row.count, box.head)], box.lanes)
