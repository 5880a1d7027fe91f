"""Rows of a table, by addresses from a second stream (gather.h)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph import indexed
from ....graph.node import Node
from ....types import Type
from ...model.kernel import Beats, Kernel, Plan
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import index_bits
from ..blocks.flow import FlowConfig
from .rows import ByAddresses, Rows, Unrolled, UnrolledConfig, period_of, whole_blocks

_DISTANCES_UNNOTICED = 64
"""In a block of this many dependence distances, the loss of one is not worth a third table."""


@dataclass(frozen=True)
class GatherConfig:
    data_t: Type
    address_t: Type
    rows: int
    row_beats: int
    side: int
    flow: FlowConfig


@dataclass(frozen=True, eq=False)
class Gather(ByAddresses):
    name = "gather"
    operators = (indexed.Gather,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        (batch, size, _), count = node.inputs[0].shape, node.shape[1]
        rows = Rows.of(node, batch * max(size, count), setting, most_side=2 * max(size, count) - 1)
        table, addresses, result = (
            rows.layout(batch, size),
            rows.layout_of_addresses(batch, count),
            rows.layout(batch, count),
        )
        given, taken = table.beats // batch, result.beats // batch
        distance = setting.target.distance_for(2 * given)
        is_long = max(given, taken) >= _DISTANCES_UNNOTICED * distance
        flow = whole_blocks(batch, given, taken, distance, setting, most=2 if is_long else 2 + 2 * distance)
        inputs = Beats.of(table), Beats.of(addresses)
        kernel = Gather(inputs, Beats.of(result), batch * period_of(flow), node.type, flow, node, rows)
        yield Plan((table, addresses), (kernel,), result)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        batch, size, row = node.inputs[0].shape
        sizes = UnrolledConfig(node.type, frames * batch, size, node.shape[1], row)
        return UnrolledGather.of(
            node, frames, sizes, Logic("multiplexer", node.type.width, frames * node.size, size + 1)
        )

    def config(self) -> GatherConfig:
        table, addresses = self.node.inputs
        return GatherConfig(
            self.type, addresses.type, table.shape[1], self.rows.beats, self.rows.side, self.flow.config()
        )

    def parts(self) -> list[Part]:
        words, lanes, side, bits = self.flow.capacity, self.output.lanes, self.rows.side, self.type.width
        copies = [Memory("ram", words, bits, (side - 1) * lanes)] if side > 1 else []
        return [
            Memory("ram", words, lanes * bits, lanes=lanes, is_bindable=True),
            *copies,
            Logic("multiplexer", bits, lanes, side + 1),
            Logic("adder", index_bits(words), side),
            *self.control_parts(),
        ]

    def schedule(self) -> Schedule:
        stores, sends, stored = self.block_clocks()
        addressed = np.arange(len(sends)) // self.rows.beats + 1
        return Schedule(self.trips, (stores, sends[:: self.rows.beats]), sends, (stored, addressed))

    @property
    def note(self) -> str:
        return f"{self.rows.side} rows a clock, each from its own copy" if self.rows.side > 1 else ""

    @property
    def least_bits(self) -> int:
        table = self.node.inputs[0]
        return table.size // table.shape[0] * self.type.width


@dataclass(frozen=True, eq=False)
class UnrolledGather(Unrolled):
    name = "gather"
