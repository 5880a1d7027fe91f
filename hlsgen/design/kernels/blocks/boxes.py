"""The config of blocks/boxes.h: a stream's loops, and boxes in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.layout import Layout
from ...model.parts import Logic, Memory, Part
from ...numbers import index_bits


@dataclass(frozen=True)
class AxisMask:
    axis: int
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Boxes:
    loops: tuple[int, ...]
    lanes: int
    first: tuple[int, ...]
    last: tuple[int, ...]
    head: tuple[int, ...]
    tail: tuple[int, ...]
    mask: AxisMask | None

    defaults = "boxes_defaults"

    @staticmethod
    def of(layouts: Sequence[Layout]) -> Boxes:
        """From layouts with the same padded shape and lanes, one for each box."""
        shared, first, last = layouts[0], [], []
        for layout in layouts:
            outer = layout.spans[:-1]
            first += [*(span.start for span in outer), layout.row_beats[0]]
            last += [*(span.size - 1 if span.mask else span.start + span.count - 1 for span in outer)]
            last.append(layout.row_beats[-1])
        masks = (AxisMask(axis, tuple(span.mask)) for axis, span in enumerate(shared.spans) if span.mask)
        return Boxes(
            loops=(*(span.size for span in shared.spans[:-1]), shared.row.size // shared.lanes),
            lanes=shared.lanes,
            first=tuple(first),
            last=tuple(last),
            head=tuple(layout.head for layout in layouts),
            tail=tuple(layout.tail for layout in layouts),
            mask=next(masks, None),
        )


def box_parts(layout: Layout, boxes: int = 1) -> list[Part]:
    bits = index_bits(layout.beats) + len(layout.spans)
    masks = [Memory("control", span.size, 1) for span in layout.spans if span.mask]
    return [Logic("counter", bits), Logic("comparator", bits, boxes), *masks]
