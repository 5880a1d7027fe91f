"""What lies in external memory, and how much of it the chip still holds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ...errors import Error
from ...types import Type

LONGEST_BURST_BYTES, LONGEST_BURST_WORDS = 4096, 256
"""Both are AXI4's."""
SHORTEST_BURST_WORDS = 2


class Holder(NamedTuple):
    """Something that takes RAM on chip, by the name of its layer, its port or its FIFO."""

    kind: Literal["block", "weights", "port", "fifo"]
    name: str


class Bus(NamedTuple):
    word_bits: int
    burst_words: int

    @property
    def word_bytes(self) -> int:
        return self.word_bits // 8

    def lanes_of(self, lane_bits: int) -> int:
        """The most elements in a word."""
        if lane_bits > self.word_bits:
            raise Error(
                f"its elements have {lane_bits} bits, and a word of memory has {self.word_bits}; raise `memory_bits`"
            )
        return self.word_bits // lane_bits


def plain_bits(type: Type) -> int:
    """Of an element in a plain array, as the host has it."""
    return 8 * type.code_dtype.itemsize


@dataclass(frozen=True)
class Placement:
    word_bits: int
    burst_bytes: int | None
    ports: frozenset[str]
    """Those that are arrays in memory."""
    on_chip: frozenset[str] = frozenset()
    """The layers that the user keeps there."""
    halvings: Mapping[Holder, int] = field(default_factory=dict)
    """For all that is moved out: how often its bursts are halved, or the vectors that share a pass of its weights."""

    def halvings_of(self, kind: str, names: Iterable[str]) -> int | None:
        """None if these layers stay on chip."""
        return max(
            (count for (own, name), count in self.halvings.items() if own == kind and name in names), default=None
        )

    def bus(self, halvings: int = 0) -> Bus:
        words = min((self.burst_bytes or LONGEST_BURST_BYTES) * 8 // self.word_bits, LONGEST_BURST_WORDS)
        power_of_two = 1 << max(words, 1).bit_length() - 1
        return Bus(self.word_bits, max(power_of_two >> halvings, min(SHORTEST_BURST_WORDS, power_of_two)))

    def with_halvings(self, changes: Mapping[Holder, int]) -> Placement:
        return replace(self, halvings={**self.halvings, **changes})
