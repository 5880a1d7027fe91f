"""A parameter that is too large for registers (hold.h), and the table in which it lies (blocks/loaded.h)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....graph.node import compact
from ....types import Array, Type
from ...model.config import Rom
from ...model.kernel import Kernel
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.target import Target
from ...numbers import ceil_div, index_bits


@dataclass(frozen=True, eq=False)
class LoadedTable:
    data_t: Type
    width: int
    rows: int
    lanes: int
    passes: int
    initial: Rom
    rows_differ: bool
    lanes_differ: bool
    distance: int

    @staticmethod
    def of(codes: Array, type: Type, passes: int, target: Target) -> LoadedTable:
        """From the codes that it has after a reset, by row and lane."""
        (rows, lanes), initial = codes.shape, compact(codes)
        differ = len(initial) > 1, initial.shape[1] > 1
        return LoadedTable(type, type.width, rows, lanes, passes, Rom(initial), *differ, target.distance_for(rows))

    def parts(self) -> list[Part]:
        """Each word of a row has a RAM of its own."""
        in_word = min(32 // self.width, self.lanes)
        ram = Memory("ram", max(self.rows, 2), in_word * self.width, ceil_div(self.lanes, in_word), lanes=in_word)
        counters = Logic("counter", index_bits(self.rows**2 * ram.banks * self.passes) + self.distance)
        return [ram, self.initial.memory(), Logic("multiplexer", self.lanes * self.width), counters]


@dataclass(frozen=True)
class HoldConfig:
    table: LoadedTable


@dataclass(frozen=True, eq=False)
class Hold(Kernel):
    table: LoadedTable

    name = "hold"
    waits_for_host = True

    def config(self) -> HoldConfig:
        return HoldConfig(self.table)

    def parts(self) -> list[Part]:
        return self.table.parts()

    def schedule(self) -> Schedule:
        return Schedule(self.trips, (np.arange(1),), np.arange(self.trips))

    @property
    def least_bits(self) -> None:
        return None
