"""Transposes whose beats differ on the two sides, through skewed banks (swap.h)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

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
    cell: int
    groups: int
    group_size: int
    in_place: bool
    wide_turn: Walk
    narrow_turn: Walk
    narrow_word: Walk
    narrow_piece: Walk
    offsets: tuple[int, ...]
    flow: FlowConfig


@dataclass(frozen=True)
class _Side:
    own_lanes: list[Digit]
    """The digits that lie in its beats, and not in the other side's."""
    loops: list[Digit]
    beats_of: Callable[[Digit], int]


@dataclass(frozen=True, eq=False)
class Swap(Buffer):
    """Its beats hold a side's own digits, outermost, and then the shared ones.

    A cell's address is its beat on the wide side. Its group is its chunk of that beat plus its place in the narrow
    side's beat, modulo the groups.
    """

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

    def _narrow_walks(self) -> tuple[Walk, Walk, Walk]:
        """How the narrow side's loops move its first cell's word, group and piece."""
        wide, narrow = self._wide_and_narrow
        word, turn, piece = [], [], []
        for digit in narrow.loops:
            if digit in wide.own_lanes and self._pieces > 1:  # it goes through a group's pieces, and then to the next
                word += [Loop(self._groups), Loop(self._pieces)]
                turn += [Loop(self._groups, 1), Loop(self._pieces)]
                piece += [Loop(self._groups), Loop(self._pieces, 1)]
            else:
                word.append(Loop(digit.size, wide.beats_of(digit)))
                turn.append(Loop(digit.size, weight_in(wide.own_lanes, digit)))
                piece.append(Loop(digit.size))
        return Walk.over(*word), Walk.over(*turn), Walk.over(*piece)

    def config(self) -> SwapConfig:
        (wide, narrow), (word, turn, piece) = self._wide_and_narrow, self._narrow_walks()
        cell = size_of(self.digits.shared)
        wide_turn = Walk.over(*(Loop(digit.size, weight_in(narrow.own_lanes, digit)) for digit in wide.loops))
        offsets = Walk.over(*(Loop(digit.size, wide.beats_of(digit)) for digit in narrow.own_lanes)).values()
        return SwapConfig(
            job=self.digits.padded,
            data_t=self.type,
            cell=cell,
            groups=self._groups,
            group_size=self._pieces * cell,
            in_place=self.in_place,
            wide_turn=turn if self.in_place else wide_turn,  # in place, the sides share their loops
            narrow_turn=turn,
            narrow_word=word,
            narrow_piece=piece,
            offsets=tuple((offsets % self._ram_words).tolist()),
            flow=self.flow.config(),
        )

    def remarks(self) -> list[str]:
        banks = self._groups * self._pieces * size_of(self.digits.shared)
        return [f"RAM: {banks} banks of {self._ram_words} words."]

    @property
    def note(self) -> str:
        return "in place" if self.in_place else ""

    def parts(self) -> list[Part]:
        groups, cell = self._groups, size_of(self.digits.shared)
        group_size, bits = self._pieces * cell, self.type.width
        together = group_size if self._input_is_wide else cell  # banks that are written as one word
        return [
            Memory(
                "ram",
                self._ram_words,
                together * bits,
                groups * group_size // together,
                lanes=together,
                is_bindable=True,
            ),
            shifter(groups, groups * group_size * bits),
            shifter(groups, groups * cell * bits),
            Logic("multiplexer", cell * bits, groups, self._pieces if self._input_is_wide else 1),
            Logic("adder", 2 * index_bits(self._ram_words), groups),
            *self.control_parts(),
        ]
