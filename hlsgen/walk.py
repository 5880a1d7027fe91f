"""Nested loops with strides: the one form in which hlsgen gives addresses (nnet_utils/blocks/walk.h)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .types import Array, Shape


def strides_of(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Loop(NamedTuple):
    """One of several nested loops, which moves some value by `stride` in each trip."""

    size: int
    stride: int = 0


@dataclass(frozen=True)
class Walk:
    loops: tuple[Loop, ...] = (Loop(1),)
    """Outermost first."""
    start: int = 0

    @staticmethod
    def over(*loops: Loop, start: int = 0) -> Walk:
        """Without the loops of one trip."""
        return Walk(tuple(loop for loop in loops if loop.size > 1) or (Loop(1),), start)

    @property
    def sizes(self) -> Shape:
        return tuple(loop.size for loop in self.loops)

    @property
    def strides(self) -> Shape:
        return tuple(loop.stride for loop in self.loops)

    @property
    def trips(self) -> int:
        return math.prod(self.sizes)

    def merged(self) -> Walk:
        """The same values, from as few loops as can be."""
        loops: list[Loop] = []
        for loop in self.loops:
            runs_on = loops and loops[-1].stride == loop.size * loop.stride
            loops.append(Loop(loops.pop().size * loop.size, loop.stride) if runs_on else loop)
        return Walk.over(*loops, start=self.start)

    def values(self) -> Array:
        """One for each trip."""
        values = np.array([self.start], np.int64)
        for size, stride in self.loops:
            values = (values[:, None] + np.arange(size) * stride).ravel()
        return values

    def gaps(self) -> tuple[int, int]:
        """The most by which a value lies above the number of its trip, and the most by which it lies below."""
        counting = strides_of(self.sizes)
        gains = [(loop.size - 1) * (loop.stride - trips) for loop, trips in zip(self.loops, counting, strict=True)]
        return self.start + sum(max(gain, 0) for gain in gains), sum(max(-gain, 0) for gain in gains) - self.start
