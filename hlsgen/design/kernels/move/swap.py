"""Transposes whose beats differ on the two sides, through skewed banks (swap.h).

A 4 x 4 tile arrives by rows, a to d, and leaves by columns. Each row is stored one group further round:

              group 0   group 1   group 2   group 3
    word 0      a0        a1        a2        a3
    word 1      b3        b0        b1        b2
    word 2      c2        c3        c0        c1
    word 3      d1        d2        d3        d0

A row is one word of every group. A column is one word of each group too, along a diagonal. So either takes one clock.
How far a beat is turned round the groups is its `turn`.

In general the side with more lanes plays the rows, and is called wide. The other is narrow. A place in the picture
holds `pieces` cells, if the narrow side needs fewer groups than the wide side has cells.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ....permute_config import PermuteConfig
from ....types import Type
from ....walk import Loop, Walk
from ...model.kernel import Beats
from ...model.parts import Logic, Memory, Part, shifter
from ...model.setting import Setting
from ...numbers import divisors, index_bits
from ..blocks.buffer import Buffer
from ..blocks.flow import Flow, FlowConfig
from .digits import Digit, Digits, size_of, weight_in


@dataclass(frozen=True)
class SwapConfig:
    job: PermuteConfig
    data_t: Type
    cell: int | None
    groups: int
    group_size: int
    in_place: bool | None
    wide_turn: Walk | None
    narrow_turn: Walk
    narrow_word: Walk
    narrow_piece: Walk | None
    offsets: tuple[int, ...]
    flow: FlowConfig

    defaults = "swap_defaults"


@dataclass(frozen=True)
class _Side:
    own_lanes: list[Digit]
    """The digits that lie in its beats, and not in the other side's."""
    loops: list[Digit]
    beats_of: Callable[[Digit], int]


class _NarrowLoop(NamedTuple):
    """One of the narrow side's loops, and how far each trip moves in the picture."""

    size: int
    words: int = 0
    groups: int = 0
    pieces: int = 0


@dataclass(frozen=True, eq=False)
class Swap(Buffer):
    """A beat of either side holds that side's own digits, outermost, and then the shared ones, which make a cell."""

    digits: Digits
    in_place: bool

    name = "swap"

    @staticmethod
    def of(digits: Digits, blocks: int, type: Type, setting: Setting, in_place: bool) -> Swap:
        beats = size_of(digits.input_loops), size_of(digits.output_loops)
        flow = Flow.of(blocks, beats, *digits.gaps(), setting, in_place)
        if beats[0] > beats[1]:
            flow = flow.in_whole_blocks()  # it is stored in the output's order
        given, taken = Beats(digits.input.lanes, blocks * beats[0]), Beats(digits.output.lanes, blocks * beats[1])
        return Swap((given,), taken, blocks * flow.period, type, flow, digits, in_place)

    @property
    def _input_is_wide(self) -> bool:
        return self.flow.input_beats <= self.flow.output_beats

    @cached_property
    def _wide_and_narrow(self) -> tuple[_Side, _Side]:
        digits = self.digits
        given = _Side(digits.input_only, digits.input_loops, digits.input_beats)
        taken = _Side(digits.output_only, digits.output_loops, digits.output_beats)
        return (given, taken) if self._input_is_wide else (taken, given)

    @cached_property
    def _groups(self) -> int:
        """Few groups make a small rotator. A chunk must be a whole range of one digit, though."""
        wide, narrow = self._wide_and_narrow
        if len(wide.own_lanes) != 1:
            return size_of(wide.own_lanes)
        return next(count for count in divisors(size_of(wide.own_lanes)) if count >= size_of(narrow.own_lanes))

    @property
    def _pieces(self) -> int:
        """The cells in a group."""
        return size_of(self._wide_and_narrow[0].own_lanes) // self._groups

    @property
    def _ram_words(self) -> int:
        flow = self.flow
        return flow.capacity if self._input_is_wide else flow.capacity // flow.input_beats * flow.output_beats

    @property
    def _cell(self) -> int:
        return size_of(self.digits.shared)

    def _narrow_walks(self) -> tuple[Walk, Walk, Walk]:
        """Where the first cell of each narrow beat lies: its word, its group and its piece."""
        wide, narrow = self._wide_and_narrow
        loops: list[_NarrowLoop] = []
        for digit in narrow.loops:
            if digit not in wide.own_lanes:  # it goes down the picture
                loops.append(_NarrowLoop(digit.size, words=wide.beats_of(digit)))
            elif self._pieces == 1:  # across it
                loops.append(_NarrowLoop(digit.size, groups=weight_in(wide.own_lanes, digit)))
            else:  # through a group's pieces, and then to the next group
                loops += [_NarrowLoop(self._groups, groups=1), _NarrowLoop(self._pieces, pieces=1)]
        return (
            Walk.over(*(Loop(loop.size, loop.words) for loop in loops)),
            Walk.over(*(Loop(loop.size, loop.groups) for loop in loops)),
            Walk.over(*(Loop(loop.size, loop.pieces) for loop in loops)),
        )

    def config(self) -> SwapConfig:
        (wide, narrow), (word, turn, piece) = self._wide_and_narrow, self._narrow_walks()
        # A wide beat is turned by the place that its cells will have in the narrow side's beats.
        wide_turn = Walk.over(*(Loop(digit.size, weight_in(narrow.own_lanes, digit)) for digit in wide.loops))
        offsets = Walk.over(*(Loop(digit.size, wide.beats_of(digit)) for digit in narrow.own_lanes)).values()
        return SwapConfig(
            job=self.digits.padded,
            data_t=self.type,
            cell=self._cell if self._cell > 1 else None,
            groups=self._groups,
            group_size=self._pieces * self._cell,
            in_place=self.in_place or None,
            wide_turn=None if self.in_place else wide_turn,  # in place, the sides share their walks
            narrow_turn=turn,
            narrow_word=word,
            narrow_piece=piece if self._pieces > 1 else None,
            offsets=tuple((offsets % self._ram_words).tolist()),
            flow=self.flow.config(),
        )

    def remarks(self) -> list[str]:
        banks = self._groups * self._pieces * self._cell
        return [f"RAM: {banks} banks of {self._ram_words} words."]

    @property
    def note(self) -> str:
        return "in place" if self.in_place else ""

    def parts(self) -> list[Part]:
        groups, cell, bits = self._groups, self._cell, self.type.width
        group_size = self._pieces * cell
        together = group_size if self._input_is_wide else cell  # banks that are written as one word
        rams = groups * group_size // together
        return [
            Memory("ram", self._ram_words, together * bits, rams, lanes=together, is_bindable=True),
            shifter(groups, groups * group_size * bits),
            shifter(groups, groups * cell * bits),
            Logic("multiplexer", cell * bits, groups, self._pieces if self._input_is_wide else 1),
            Logic("adder", 2 * index_bits(self._ram_words), groups),
            *self.control_parts(),
        ]
