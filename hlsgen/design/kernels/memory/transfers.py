"""The kernels that read and write runs of elements (fetch.h and store.h).

They are planned with the streams of their tensors alone. planner/memory/ adds those to the memory.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph.node import Node
from ....passes.memory import transfers
from ....passes.memory.placement import Bus, plain_bits
from ....passes.memory.transfers import Runs
from ....types import Array, Type
from ....walk import Loop, Walk
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Part, shifter
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...numbers import ceil_div, index_bits
from .bursts import BURSTS_FOR_LATENCY, BURSTS_FOR_TURNS, Bursts

_ADDRESS_BITS = 64


@dataclass(frozen=True)
class TransferConfig:
    data_t: Type
    lanes: int | None
    lane_bits: int
    bursts: Bursts


@dataclass(frozen=True, eq=False)
class Mover(Kernel):
    """One that has its own bursts."""

    type: Type
    lane_bits: int
    addressing: Bursts
    blocks: int
    """In a frame."""
    port: str | None = None
    weights: Array | None = None
    """With neither, it works in scratch memory."""

    sets_pace = True
    is_lockstep = False
    uses_memory = True

    @property
    def _runs(self) -> int:
        return self.blocks * self.addressing.runs_in_block

    @property
    def _block_clocks(self) -> int:
        return self.trips // self.blocks

    def _parts(self, lanes: int) -> list[Part]:
        own = self.addressing
        counters = index_bits(own.in_call) + 2 * index_bits(own.span) + 4 * index_bits(own.in_flight + 1)
        parts: list[Part] = [
            Logic("counter", counters),
            Logic("adder", _ADDRESS_BITS),
            Logic("register", _ADDRESS_BITS, 3),
        ]
        if not own.is_aligned:
            parts += [shifter(lanes, lanes * self.type.width), Logic("register", lanes * self.type.width, 2)]
        return parts

    @property
    def note(self) -> str:
        return f"bursts of {self.addressing.longest_bytes:,} bytes"

    @property
    def least_bits(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class FetchKernel(Mover):
    """In scratch memory, its one input says that a block is there."""

    name = "fetch"
    operators = (transfers.Fetch, transfers.FetchWeights)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        op, frames = node.op, setting.frames or 1
        if isinstance(op, transfers.Fetch):
            lane_bits, layout = plain_bits(node.type), Layout.rows(node.size, op.runs.length, op.lanes)
            bursts = Bursts.of(op.runs, lane_bits // 8, op.bus, frames, BURSTS_FOR_TURNS, op.port_size)
            trips = bursts.runs_in_block * bursts.run_clocks
            kernel = FetchKernel((), Beats.of(layout), trips, node.type, lane_bits, bursts, 1, port=op.port)
        else:
            assert isinstance(op, transfers.FetchWeights)
            layout = Layout.rows(node.size, op.codes.size, op.lanes)
            runs = Runs(Walk.over(Loop(op.passes)), ceil_div(op.codes.size, op.lanes))
            bursts = Bursts.of(runs, op.bus.word_bytes, op.bus, frames, BURSTS_FOR_LATENCY, 0)
            trips = op.passes * bursts.run_clocks
            kernel = FetchKernel((), Beats.of(layout), trips, node.type, node.type.width, bursts, 1, weights=op.codes)
        yield Plan((), (kernel,), layout)

    def config(self) -> TransferConfig:
        return TransferConfig(self.type, None, self.lane_bits, self.addressing)

    def parts(self) -> list[Part]:
        return self._parts(self.output.lanes)

    def schedule(self) -> Schedule:
        block_starts = np.arange(self.blocks) * self._block_clocks
        return Schedule(self.trips, (block_starts,) * len(self.inputs), self.addressing.beat_clocks(self._runs))


@dataclass(frozen=True, eq=False)
class StoreKernel(Mover):
    """Its output says that a block is written."""

    name = "store"
    operators = (transfers.Store, transfers.Spill)
    has_outlet = False

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        op, (x,), frames = node.op, node.inputs, setting.frames or 1
        if isinstance(op, transfers.Spill):
            layout, tile_words = Layout.rows(x.size, op.tile_size, op.lanes), ceil_div(op.tile_size, op.lanes)
            yield Plan((layout,), through_scratch(layout, x.type, op.order, tile_words, op.bus, frames), layout)
            return
        assert isinstance(op, transfers.Store)
        lane_bits, layout = plain_bits(x.type), Layout.rows(x.size, op.runs.length, op.lanes)
        bursts = Bursts.of(op.runs, lane_bits // 8, op.bus, frames, BURSTS_FOR_TURNS, op.port_size)
        trips = bursts.runs_in_block * bursts.run_clocks
        kernel = StoreKernel((Beats.of(layout),), Beats(1, 1), trips, x.type, lane_bits, bursts, 1, port=op.port)
        yield Plan((layout,), (kernel,), Layout.dense(1, 1))

    def config(self) -> TransferConfig:
        return TransferConfig(self.type, self.inputs[0].lanes, self.lane_bits, self.addressing)

    def parts(self) -> list[Part]:
        return self._parts(self.inputs[0].lanes)

    def schedule(self) -> Schedule:
        block_ends = np.arange(1, self.blocks + 1) * self._block_clocks - 1
        return Schedule(self.trips, (self.addressing.beat_clocks(self._runs),), block_ends)


def through_scratch(
    layout: Layout, type: Type, order: Walk, tile_words: int, bus: Bus, frames: int
) -> tuple[StoreKernel, FetchKernel]:
    """Each block is written in one run, and its tiles are read in this order. A beat of the layout is a word."""
    block_words = order.trips * tile_words
    blocks, words = layout.beats // block_words, Beats.of(layout)
    tiles = (Loop(loop.size, loop.stride * tile_words) for loop in order.loops)
    read = Runs.of(Walk.over(*tiles, Loop(tile_words, 1), start=order.start * tile_words))
    writes, reads = (
        Bursts.of(runs, bus.word_bytes, bus, blocks * frames, BURSTS_FOR_TURNS, None)
        for runs in (Runs(Walk(), block_words), read)
    )
    write_trips, read_trips = (blocks * own.runs_in_block * own.run_clocks for own in (writes, reads))
    return (
        StoreKernel((words,), Beats(1, blocks), write_trips, type, type.width, writes, blocks),
        FetchKernel((Beats(1, blocks),), words, read_trips, type, type.width, reads, blocks),
    )
