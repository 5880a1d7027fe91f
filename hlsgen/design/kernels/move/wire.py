"""Movement within a beat, and all movement in io_parallel (wire.h)."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....graph.copy import Copy
from ....graph.node import Node
from ....graph.permute import Permute
from ....permute_config import PermuteConfig
from ....types import Array, Type
from ...model.config import Rom
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.setting import Setting
from ...model.target import Target
from .movement import Block

_LONGEST_IN_CONFIG = 64


@dataclass(frozen=True)
class WireConfig:
    job: PermuteConfig | None
    data_t: Type
    input_lanes: tuple[int, ...]
    collected: int
    source: tuple[int, ...] | Rom | None
    fill: int


@dataclass(frozen=True, eq=False)
class Wire(Kernel):
    type: Type
    sources: Array | PermuteConfig
    """For each output lane, its place among the inputs' lanes laid end to end. The fill comes last."""
    fill: int = 0

    name = "wire"
    operators = (Copy, Permute)

    @staticmethod
    def of(table: Array, input_lanes: Sequence[int], beats: int, type: Type, fill: int | None = None) -> Wire:
        inputs = tuple(Beats(lanes, beats) for lanes in input_lanes)
        return Wire(inputs, Beats(len(table), beats), beats, type, table, fill or 0)

    @staticmethod
    def transposing(job: PermuteConfig, beats: int, type: Type) -> Wire:
        return Wire((Beats(job.size, beats),), Beats(job.size, beats), beats, type, job)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        """A beat holds whole blocks."""
        block = Block.of(node)
        sizes = (*block.input_sizes, block.size)
        if max(sizes) > setting.most_lanes:
            return
        # Layouts of the blocks themselves: as they arrive or are wanted, or else some to a beat.
        around = [
            each.rescaled(size, 1) for each, size in zip((*setting.offered, setting.wanted), sizes, strict=True) if each
        ]
        counts = itertools.chain.from_iterable(setting.units_per_beat(block.count, 1, size) for size in set(sizes))
        for blocks in dict.fromkeys([*around, *(Layout.dense(block.count, count) for count in counts)]):
            if blocks and blocks.lanes * max(sizes) <= setting.most_lanes:
                *inputs, output = filter(None, (blocks.rescaled(1, size) for size in sizes))
                yield Plan(tuple(inputs), (cls._moving(block, blocks.lanes, blocks.beats),), output)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        block = Block.of(node)
        return cls._moving(block, block.count * frames, 1)

    @staticmethod
    def _moving(block: Block, count: int, beats: int) -> Wire:
        if job := block.permutation(count):
            return Wire.transposing(job, beats, block.node.type)
        assert isinstance(block.node.op, Copy)
        lanes = [count * size for size in block.input_sizes]
        return Wire.of(block.table(count), lanes, beats, block.node.type, block.node.op.fill)

    def config(self) -> WireConfig:
        lanes, sources = tuple(each.lanes for each in self.inputs), self.sources
        if isinstance(sources, PermuteConfig):
            return WireConfig(sources, self.type, lanes, sum(lanes) + 1, None, self.fill)
        listed = Rom(sources) if len(sources) > _LONGEST_IN_CONFIG else tuple(sources.tolist())
        return WireConfig(None, self.type, lanes, sum(lanes) + 1, listed, self.fill)
