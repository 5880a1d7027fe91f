"""Merges rows of updates into a table, by addresses from a second stream (scatter.h)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ....graph import indexed
from ....graph.node import Node
from ....types import Type
from ...model.config import Spelt
from ...model.kernel import Beats, Kernel, Plan
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import index_bits
from ..blocks.flow import FlowConfig
from .rows import ByAddresses, Rows, Unrolled, UnrolledConfig, period_of, whole_blocks


@dataclass(frozen=True)
class ScatterConfig:
    data_t: Type
    update_t: Type
    address_t: Type
    merge: Spelt
    start: int
    rows: int
    row_beats: int
    distance: int
    flow: FlowConfig


def _op(node: Node) -> indexed.Scatter:
    assert isinstance(node.op, indexed.Scatter)
    return node.op


def _merge(node: Node) -> Spelt:
    return Spelt(f"nnet::by_{_op(node).merge}")


def _merges(node: Node, count: int) -> list[Part]:
    choice = Logic("multiplexer", node.type.width, count)
    if _op(node).merge == "replace":
        return [choice]
    return [choice, Logic("adder" if _op(node).merge == "sum" else "comparator", node.type.width, count)]


@dataclass(frozen=True, eq=False)
class Scatter(ByAddresses):
    distance: int

    name = "scatter"
    operators = (indexed.Scatter,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        (batch, size, _), count = node.shape, node.inputs[0].shape[1]
        rows = Rows.of(node, batch * max(size, count), setting)
        updates, addresses, result = (
            rows.layout(batch, count),
            rows.layout_of_addresses(batch, count),
            rows.layout(batch, size),
        )
        given, taken = count * rows.beats, size * rows.beats
        distance = setting.target.distance_for(taken)
        flow = whole_blocks(batch, given, taken, 2 * distance - 1, setting, most=2)
        trips = batch * period_of(flow) + _clocks_to_clear(taken, setting.frames)
        kernel = Scatter(
            (Beats.of(updates), Beats.of(addresses)), Beats.of(result), trips, node.type, flow, node, rows, distance
        )
        yield Plan((updates, addresses), (kernel,), result)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        (batch, size, row), addresses = node.shape, node.inputs[1]
        sizes = UnrolledConfig(node.type, frames * batch, size, addresses.shape[1], row, _merge(node), _op(node).start)
        decoders = Logic("comparator", 1, sizes.choices // row)
        return UnrolledScatter.of(node, frames, sizes, decoders, *_merges(node, sizes.choices))

    def config(self) -> ScatterConfig:
        node, (updates, addresses) = self.node, self.node.inputs
        return ScatterConfig(
            data_t=self.type,
            update_t=updates.type,
            address_t=addresses.type,
            merge=_merge(node),
            start=_op(node).start,
            rows=node.shape[1],
            row_beats=self.rows.beats,
            distance=self.distance,
            flow=self.flow.config(),
        )

    def parts(self) -> list[Part]:
        words, lanes, tables = self.flow.output_beats, self.output.lanes, self.flow.capacity // self.flow.input_beats
        bits, can_meet = lanes * self.type.width, self.rows.beats < self.distance
        return [
            *(Memory("ram", words, bits, lanes=lanes, is_bindable=not is_odd) for is_odd in range(tables)),
            Logic("register", bits + index_bits(words) + 2, self.distance - 1),
            Logic("comparator", index_bits(words), (self.distance - 1) * can_meet),
            Logic("multiplexer", bits, can_meet + tables - 1, self.distance - 1),
            *_merges(self.node, lanes * (tables + can_meet)),
            *self.control_parts(),
        ]

    def schedule(self) -> Schedule:
        stores, sends, stored = self.block_clocks()
        first, beats = _clocks_to_clear(self.flow.output_beats, self.flow.frames), self.rows.beats
        return Schedule(self.trips, (first + stores, first + stores[::beats]), first + sends, (stored, stored // beats))

    @property
    def least_bits(self) -> int:
        return self.node.size // self.node.shape[0] * self.type.width


def _clocks_to_clear(words: int, frames: int | None) -> int:
    """A call begins with them. Where it has more frames, only the first waits."""
    return words if frames == 1 else 0


@dataclass(frozen=True, eq=False)
class UnrolledScatter(Unrolled):
    name = "scatter"
