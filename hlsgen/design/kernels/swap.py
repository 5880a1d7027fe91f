"""Transposes whose beats differ on the two sides, through skewed banks (nnet_swap.h)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ...types import Type
from ..buffer import Buffer, Flow, Side, Walk
from ..config import Loop, steps_of
from ..digits import Digit, Digits, size_of, strides_of, values_of
from ..kernel import Beats
from ..numbers import divisors, index_bits
from ..resources.cost import Logic, Memory, Part, shifter
from ..setting import Setting


@dataclass(frozen=True)
class SkewedSide(Side):
    chunks: int = 1
    chunk_size: int = 1
    turn_step: tuple[int, ...] = ()
    part_step: tuple[int, ...] = ()
    skewed: bool = False
    odd_skewed: bool = False
    offset: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class SwapConfig:
    data_t: Type
    blocks: int
    depth: int
    distance: int
    groups: int
    group_size: int
    writer: SkewedSide
    reader: SkewedSide


@dataclass(frozen=True, eq=False)
class Swap(Buffer):
    """Its beats hold a side's own digits, outermost, and then the shared ones."""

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

    @cached_property
    def _banks(self) -> _Banks:
        return _Banks.of(self.digits, self.flow)

    def config(self) -> SwapConfig:
        banks, (writer, reader) = self._banks, self.flow.sides()
        sides = self._side(writer, is_input=True), self._side(reader, is_input=False)
        return SwapConfig(
            self.type, self.call_blocks, banks.depth, self.flow.distance, banks.groups, banks.group_size, *sides
        )

    def _side(self, side: Side, is_input: bool) -> SkewedSide:
        banks, element = self._banks, size_of(self.digits.shared)
        is_wide = is_input == banks.input_is_wide
        # In place, the writer needs the reader's loops, since it takes the reader's walk in odd blocks.
        loops = banks.loops(wide=is_wide and not self.in_place)
        walk = Walk(loops.address)
        if self.in_place:
            even, odd = (walk.in_sequence(), walk) if is_input else (walk, walk.in_sequence())
            side = side.walking(even, banks.depth, banks.words, odd)
        else:
            side = side.walking(walk, banks.depth, banks.words)
        return SkewedSide(
            **vars(side),
            chunks=banks.groups if is_wide else len(banks.offsets),
            chunk_size=banks.group_size if is_wide else element,
            turn_step=steps_of(loops.turn, banks.groups),
            part_step=steps_of(loops.part, banks.group_size // element),
            skewed=not is_wide,
            odd_skewed=is_wide == self.in_place,
            offset=banks.offsets if self.in_place or not is_wide else (0,),
        )

    def remarks(self) -> list[str]:
        wide, narrow = ("writer", "reader") if self._banks.input_is_wide else ("reader", "writer")
        turns = " In odd blocks they trade walks." if self.in_place else ""
        walk = Walk(self._banks.loops(wide=False).address)
        return [f"The {wide} counts up. The {narrow}'s first chunk is, {walk}.{turns}"]

    @property
    def note(self) -> str:
        return "in place" if self.in_place else ""

    def parts(self) -> list[Part]:
        banks, bits = self._banks, self.type.width
        element = size_of(self.digits.shared)
        together = banks.group_size if banks.input_is_wide else element  # banks that are written as one word
        return [
            Memory("ram", banks.depth, together * bits, banks.groups * banks.group_size // together, lanes=together),
            shifter(banks.groups, banks.groups * banks.group_size * bits),
            shifter(banks.groups, banks.groups * element * bits),
            Logic(
                "multiplexer",
                element * bits,
                banks.groups,
                1 if not banks.input_is_wide else banks.group_size // element,
            ),
            Logic("adder", 2 * index_bits(banks.depth), banks.groups),
            *self.control_parts(),
        ]


@dataclass(frozen=True)
class _Loops:
    """One side's loops, innermost first, with how they move each of its three values."""

    address: tuple[Loop, ...]
    turn: tuple[Loop, ...]
    part: tuple[Loop, ...]


@dataclass(frozen=True)
class _Banks:
    """An element's address is its beat on the wider side.

    Its group is its chunk of that beat plus its lane on the narrower side, modulo the groups.
    """

    input_is_wide: bool
    wide_lanes: list[Digit]
    wide_loops: list[Digit]
    narrow_lanes: list[Digit]
    narrow_loops: list[Digit]
    groups: int
    group_size: int
    depth: int

    @staticmethod
    def of(digits: Digits, flow: Flow) -> _Banks:
        given, taken = (digits.input_only, digits.input_loops), (digits.output_only, digits.output_loops)
        input_is_wide = flow.input_beats <= flow.output_beats
        wide, narrow = (given, taken) if input_is_wide else (taken, given)
        # Few groups make a small rotator. A chunk must be a whole range of one digit, though.
        lanes = size_of(wide[0])
        groups = next(count for count in divisors(lanes) if count >= size_of(narrow[0])) if len(wide[0]) == 1 else lanes
        depth = flow.capacity if input_is_wide else flow.capacity // flow.input_beats * flow.output_beats
        return _Banks(input_is_wide, *wide, *narrow, groups, lanes // groups * size_of(digits.shared), depth)

    @property
    def words(self) -> int:
        return size_of(self.wide_loops)

    @property
    def offsets(self) -> tuple[int, ...]:
        return tuple((values_of(self.narrow_lanes, strides_of(self.wide_loops)) % self.depth).tolist())

    def loops(self, wide: bool) -> _Loops:
        address = strides_of(self.wide_loops)
        turn = strides_of(self.narrow_lanes if wide else self.wide_lanes)
        parts = size_of(self.wide_lanes) // self.groups
        rows = []  # size, and the strides of address, turn and part
        for digit in reversed(self.wide_loops if wide else self.narrow_loops):
            if digit in self.wide_lanes and parts > 1:
                rows += [(parts, 0, 0, 1), (self.groups, 0, 1, 0)]
            else:
                rows.append((digit.size, address.get(digit, 0), turn.get(digit, 0), 0))
        rows = [row for row in rows if row[0] > 1] or [(1, 0, 0, 0)]
        return _Loops(*(tuple(Loop(row[0], row[value]) for row in rows) for value in (1, 2, 3)))
