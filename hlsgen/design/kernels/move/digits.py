"""A permutation's axes cut at the lane boundaries of both its sides, into digits."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ....permute_config import PermuteConfig, permute_config_gen
from ....walk import Loop, Walk
from ...model.layout import Layout, Span
from ...numbers import round_up
from .movement import Transposition


class Cut(NamedTuple):
    """A beat holds `units` indices of one axis, and all of the axes inside it."""

    axis: int
    units: int

    def units_of(self, axis: int, size: int, order: Sequence[int]) -> int:
        """How many indices of any axis a beat holds, if the side has its axes in that order."""
        if axis == self.axis:
            return self.units
        return size if order.index(axis) > order.index(self.axis) else 1


class Digit(NamedTuple):
    size: int
    input_stride: int
    output_stride: int
    """What one step is on each side, in elements."""


@dataclass(frozen=True)
class Digits:
    """The digits of one block, outermost first in the order of each side, and the two sides' layouts."""

    padded: PermuteConfig
    given: tuple[Digit, ...]
    taken: tuple[Digit, ...]
    input: Layout
    output: Layout

    @staticmethod
    def of(job: Transposition, input_cut: Cut, output_cut: Cut) -> Digits | None:
        """Axes are padded to whole beats. None if the cuts do not nest, or would need padding within a beat."""
        shape, perm, axes = job.block.from_shape, job.block.perm, range(len(job.block.perm))
        in_input = [input_cut.units_of(axis, shape[axis], axes) for axis in axes]
        in_output = [output_cut.units_of(axis, shape[axis], perm) for axis in axes]
        sizes = list(map(round_up, shape, map(max, in_input, in_output)))
        bounds = [list(itertools.pairwise(sorted({1, *own}))) for own in zip(in_input, in_output, sizes, strict=True)]
        if any(high % low for pairs in bounds for low, high in pairs):
            return None
        layouts = []
        for order, cut, in_beat in ((axes, input_cut, in_input), (perm, output_cut, in_output)):
            spans = [Span(job.blocks, job.blocks), *(Span(sizes[axis], shape[axis]) for axis in order)]
            layouts.append(Layout.of(spans, math.prod(in_beat)))
            inner = order[order.index(cut.axis) + 1 :]
            if not layouts[-1].is_valid or any(sizes[axis] > shape[axis] for axis in inner):
                return None
        padded = permute_config_gen(job.block.name, sizes, perm)
        digits = [
            Digit(high // low, low * padded.input_stride(axis), low * padded.output_stride(axis))
            for axis in axes
            for low, high in reversed(bounds[axis])
        ]
        return Digits(padded, tuple(digits), tuple(sorted(digits, key=lambda each: -each.output_stride)), *layouts)

    def input_beats(self, digit: Digit) -> int:
        """What one step is in the input's beats. Zero for a digit that lies within a beat."""
        return digit.input_stride // self.input.lanes

    def output_beats(self, digit: Digit) -> int:
        return digit.output_stride // self.output.lanes

    @cached_property
    def input_lanes(self) -> list[Digit]:
        """Those that lie within the input's beats."""
        return [digit for digit in self.given if not self.input_beats(digit)]

    @cached_property
    def output_lanes(self) -> list[Digit]:
        return [digit for digit in self.taken if not self.output_beats(digit)]

    @cached_property
    def shared(self) -> list[Digit]:
        """Those in both sides' beats. They make one wider element, a cell."""
        return [digit for digit in self.input_lanes if digit in self.output_lanes]

    @cached_property
    def input_only(self) -> list[Digit]:
        return [digit for digit in self.input_lanes if digit not in self.shared]

    @cached_property
    def output_only(self) -> list[Digit]:
        return [digit for digit in self.output_lanes if digit not in self.shared]

    @cached_property
    def input_loops(self) -> list[Digit]:
        """Those that count the input's beats."""
        return list(filter(self.input_beats, self.given))

    @cached_property
    def output_loops(self) -> list[Digit]:
        return list(filter(self.output_beats, self.taken))

    @property
    def is_own_inverse(self) -> bool:
        """Whether the output's loops and lanes are the input's in pairs that trade places."""
        given, taken = self.input_loops + self.input_only, self.output_loops + self.output_only
        if [digit.size for digit in given] != [digit.size for digit in taken]:
            return False
        moves = [given.index(digit) for digit in taken]
        return self.input.lanes == self.output.lanes and all(moves[moves[at]] == at for at in range(len(moves)))

    def gaps(self) -> tuple[int, int]:
        """The most by which an element's input beat comes after its output beat, and before it."""
        gains = [(digit.size - 1) * (self.input_beats(digit) - self.output_beats(digit)) for digit in self.given]
        return sum(max(gain, 0) for gain in gains), sum(max(-gain, 0) for gain in gains)

    def beat_order(self) -> Walk:
        """For each output beat, the input beat that holds its first element."""
        return Walk.over(*(Loop(digit.size, self.input_beats(digit)) for digit in self.output_loops))


def size_of(digits: Sequence[Digit]) -> int:
    return math.prod(digit.size for digit in digits)


def weight_in(digits: Sequence[Digit], digit: Digit) -> int:
    """What a digit is worth in a number that is made of these. Zero if it is none of them."""
    return size_of(digits[digits.index(digit) + 1 :]) if digit in digits else 0
