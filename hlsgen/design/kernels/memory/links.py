"""The small kernels that join fetches and stores to one memory, and to the registers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ....types import Type
from ...model.kernel import Beats, Kernel
from ...model.parts import Logic, Part
from ...numbers import index_bits

_COMMAND_BITS, _ADDRESS_BITS = 80, 64


@dataclass(frozen=True, eq=False)
class Link(Kernel):
    """It carries no tensor, and is added once the FIFOs are sized. So it has no beats and no schedule of its own."""

    inputs: tuple[Beats, ...] = field(default=(), init=False)
    output: Beats = field(default=Beats(1, 1), init=False)
    trips: int = field(default=1, init=False)
    settings: Any

    is_lockstep = False
    has_outlet = False
    uses_memory = True

    def config(self) -> Any:
        return self.settings

    @property
    def least_bits(self) -> None:
        return None


@dataclass(frozen=True)
class RingConfig:
    blocks: int
    slots: int
    first_word: int
    slot_words: int
    word_bytes: int
    ahead: int


@dataclass(frozen=True, eq=False)
class Ring(Link):
    settings: RingConfig

    name = "ring"

    def parts(self) -> list[Part]:
        own = self.settings
        counters = index_bits(own.slots * own.slot_words) + 2 * index_bits(own.slots + 1) + index_bits(own.ahead + 1)
        return [Logic("counter", counters, 2), Logic("adder", _ADDRESS_BITS, 2), Logic("register", _ADDRESS_BITS)]

    @property
    def note(self) -> str:
        return f"{self.settings.slots} slot(s) of {self.settings.slot_words * self.settings.word_bytes:,} bytes"


@dataclass(frozen=True)
class SharingConfig:
    clients: int
    turns: int
    word_bytes: int | None = None
    data_t: Type | None = None
    lanes: int | None = None


@dataclass(frozen=True, eq=False)
class Arbitrate(Link):
    settings: SharingConfig

    name = "arbitrate"

    def parts(self) -> list[Part]:
        return [Logic("multiplexer", _COMMAND_BITS, inputs=self.settings.clients), Logic("register", _COMMAND_BITS)]


@dataclass(frozen=True, eq=False)
class Deal(Link):
    settings: SharingConfig

    name = "deal"

    def parts(self) -> list[Part]:
        return [Logic("counter", 12)]


@dataclass(frozen=True, eq=False)
class Collect(Link):
    settings: SharingConfig

    name = "collect"

    def parts(self) -> list[Part]:
        return [
            Logic("counter", 12),
            Logic("multiplexer", 32 * (self.settings.lanes or 1), inputs=self.settings.clients),
        ]


@dataclass(frozen=True)
class EndConfig:
    count: int
    word_bytes: int | None = None
    has_whole_words: bool | None = None


@dataclass(frozen=True, eq=False)
class End(Link):
    """Where a stream meets the registers or the bus. Each platform has its own (platforms/movers.h)."""

    settings: EndConfig
    top_arguments: tuple[str, ...] = ()

    @property
    def header(self) -> str:
        return "platforms/movers.h"

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.top_arguments


@dataclass(frozen=True, eq=False)
class Offer(End):
    name = "offer"


@dataclass(frozen=True, eq=False)
class EndCall(End):
    name = "end_call"


@dataclass(frozen=True, eq=False)
class ReadMemory(End):
    name = "read_memory"

    def parts(self) -> list[Part]:
        return [Logic("counter", _COMMAND_BITS)]


@dataclass(frozen=True, eq=False)
class WriteMemory(End):
    name = "write_memory"

    def parts(self) -> list[Part]:
        return [Logic("counter", _COMMAND_BITS + 40)]
