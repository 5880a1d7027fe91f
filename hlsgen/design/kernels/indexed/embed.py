"""Rows of a constant table, by addresses from a stream (embed.h)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .... import limits
from ....graph import indexed
from ....graph.node import Node
from ....types import Type
from ...model.config import Rom
from ...model.kernel import Beats, Kernel, Plan
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import index_bits
from .rows import Rows


@dataclass(frozen=True)
class EmbedConfig:
    data_t: Type
    address_t: Type
    rows: int
    row_beats: int
    side: int
    table: Rom


@dataclass(frozen=True, eq=False)
class Embed(Kernel):
    node: Node
    rows: Rows

    name = "embed"
    operators = (indexed.Embed,)
    sets_pace = True

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        count = node.inputs[0].size
        rows = Rows.of(node, count, setting, most_side=2 * count - 1)
        addresses, result = rows.layout_of_addresses(1, count), rows.layout(1, count)
        yield Plan((addresses,), (Embed((Beats.of(addresses),), Beats.of(result), result.beats, node, rows),), result)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        assert isinstance(node.op, indexed.Embed)
        count, row = frames * node.inputs[0].size, node.shape[-1]
        what = "in io_parallel, its elements times its indices"
        limits.check(what, count * node.op.table.size, limits.PARALLEL_PRODUCTS, "use io_stream")
        return Embed((Beats(count, 1),), Beats(count * row, 1), 1, node, Rows(row, row, count))

    def config(self) -> EmbedConfig:
        op, rows = self.node.op, self.rows
        assert isinstance(op, indexed.Embed)
        padded = np.pad(op.table, [(0, 0), (0, -rows.length % rows.lanes)], "edge").reshape(-1, rows.lanes)
        return EmbedConfig(self.node.type, self.node.inputs[0].type, len(op.table), rows.beats, rows.side, Rom(padded))

    def parts(self) -> list[Part]:
        table = self.config().table
        zeros = Logic("multiplexer", self.node.type.width, self.output.lanes)
        return [table.memory(self.rows.side), zeros, Logic("counter", index_bits(len(table.entries)))]

    def schedule(self) -> Schedule:
        clocks = np.arange(self.trips)
        return Schedule(self.trips, (clocks[:: self.rows.beats],), clocks)
