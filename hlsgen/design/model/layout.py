"""Which of a tensor's elements each beat of a stream holds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...types import Array
from ..numbers import round_up


@dataclass(frozen=True)
class Span:
    """One axis of a stream: `size` places, of which `count` from `start` on hold the tensor."""

    size: int
    count: int
    start: int = 0
    mask: bytes = b""
    """If the places that count are not one run: a byte for each place, which is 1 for those."""

    @property
    def is_full(self) -> bool:
        return self.count == self.size

    @property
    def places(self) -> Array:
        """Those that hold the tensor."""
        if self.mask:
            return np.flatnonzero(np.frombuffer(self.mask, np.uint8))
        return np.arange(self.start, self.start + self.count)

    def keeping(self, indices: Array) -> Span:
        """With only these of its elements, which are in rising order."""
        if not self.mask and indices[-1] - indices[0] + 1 == len(indices):
            return Span(self.size, len(indices), self.start + int(indices[0]))
        mask = np.zeros(self.size, np.uint8)
        mask[self.places[indices]] = 1
        return Span(self.size, len(indices), 0, mask.tobytes())

    def divided(self, factor: int) -> Span | None:
        """The same span in units of `factor` places, if those are each wholly in or out."""
        if self.mask or self.size % factor or self.count % factor or self.start % factor:
            return None
        return Span(self.size // factor, self.count // factor, self.start // factor)

    def times(self, factor: int) -> Span:
        return Span(self.size * factor, self.count * factor, self.start * factor)


def _joined(outer: Span, inner: Span) -> Span | None:
    """Two axes as one, if their elements are one run."""
    if outer.mask or inner.mask or not (inner.is_full or outer.count == 1):
        return None
    return Span(outer.size * inner.size, outer.count * inner.count, outer.start * inner.size + inner.start)


@dataclass(frozen=True)
class Layout:
    """A stream carries a padded tensor, `lanes` places to a beat. The tensor itself is a box in that.

    With one full span, rows divide evenly into beats. With one that is not full they run on, and only the
    frame is padded. With more, each row is padded. A slice is the same stream with a smaller box.
    Spare lanes hold some code from the tensor's range.
    """

    spans: tuple[Span, ...]
    """Outermost first, and as few as can be."""
    lanes: int

    @staticmethod
    def of(spans: Iterable[Span], lanes: int) -> Layout:
        merged: list[Span] = []
        for span in spans:
            while merged and (both := _joined(merged[-1], span)):
                span = both
                merged.pop()
            if span.size > 1:
                merged.append(span)
        return Layout(tuple(merged or [Span(1, 1)]), lanes)

    @staticmethod
    def rows(elements: int, row: int, lanes: int) -> Layout:
        """Each row starts a beat."""
        return Layout.of([Span(elements // row, elements // row), Span(round_up(row, lanes), row)], lanes)

    @staticmethod
    def dense(elements: int, lanes: int) -> Layout:
        return Layout.rows(elements, elements, lanes)

    @property
    def row(self) -> Span:
        return self.spans[-1]

    @property
    def is_valid(self) -> bool:
        """Whether beats stay within rows, and at most one outer axis has a mask."""
        return self.row.size % self.lanes == 0 and not self.row.mask and sum(bool(s.mask) for s in self.spans) < 2

    @cached_property
    def beats(self) -> int:
        return math.prod(span.size for span in self.spans) // self.lanes

    @cached_property
    def elements(self) -> int:
        return math.prod(span.count for span in self.spans)

    @property
    def is_padded(self) -> bool:
        return self.beats * self.lanes > self.elements

    @property
    def row_beats(self) -> range:
        """The beats of a row that hold elements."""
        return range(self.row.start // self.lanes, (self.row.start + self.row.count - 1) // self.lanes + 1)

    @property
    def head(self) -> int:
        """The lane of a row's first element."""
        return self.row.start % self.lanes

    @property
    def tail(self) -> int:
        """One past the lane of its last."""
        return (self.row.start + self.row.count - 1) % self.lanes + 1

    @property
    def empty_beats(self) -> int:
        return self.beats - self.elements // self.row.count * len(self.row_beats)

    def counts(self) -> Array:
        """The elements in each beat."""
        starts = np.arange(0, self.row.size, self.lanes)
        ends = np.minimum(starts + self.lanes, self.row.start + self.row.count)
        counts = np.maximum(ends - np.maximum(starts, self.row.start), 0)
        for span in reversed(self.spans[:-1]):
            repeated = np.zeros((span.size, len(counts)), counts.dtype)
            repeated[span.places] = counts
            counts = repeated.ravel()
        return np.asarray(counts)

    def with_lanes(self, lanes: int) -> Layout:
        return replace(self, lanes=lanes)

    def along(self, shape: Sequence[int]) -> list[list[Span]] | None:
        """The spans that make each axis of a shape, or None if some padding lies across axes."""
        waiting = list(self.spans)
        axes: list[list[Span]] = []
        for size in reversed(shape):
            taken: list[Span] = []
            while size > 1:
                span = waiting.pop()
                if size % span.count:
                    outer = span.divided(size)
                    if outer is None:
                        return None
                    waiting.append(outer)
                    span = Span(size, size)
                taken.insert(0, span)
                size //= span.count
            axes.insert(0, taken)
        axes[0][:0] = waiting
        return axes

    def sliced(self, outer: int, size: int, inner: int, kept: Array) -> Layout | None:
        """The same stream as a slice along the middle axis of (outer, size, inner), if that is a layout."""
        axes = self.along((outer, size, inner))
        if axes is None or len(axes[1]) != 1:
            return None
        result = Layout.of([*axes[0], axes[1][0].keeping(kept), *axes[2]], self.lanes)
        return result if result.is_valid else None

    def rescaled(self, old: int, new: int) -> Layout | None:
        """With every block of `old` elements turned into one of `new`, if beats hold whole blocks."""
        blocks = self.row.divided(old)
        if blocks is None or self.lanes % old:
            return None
        result = Layout.of([*self.spans[:-1], blocks.times(new)], self.lanes // old * new)
        return result if result.is_valid else None

    def __str__(self) -> str:
        axes = [str(s.size) if s.is_full else f"{s.count} of {s.size}" for s in self.spans]
        return f"({', '.join(axes)}) by {self.lanes}"
