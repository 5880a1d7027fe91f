"""Any movement within a block, from tables (shuffle.h). It is the kernel that always applies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....graph.copy import Copy
from ....graph.node import Node
from ....graph.permute import Permute
from ....permute_config import PermuteConfig
from ....types import Array, Type
from ...model.config import Rom
from ...model.kernel import Beats, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Memory, Part
from ...model.setting import Setting
from ...numbers import ceil_div, index_bits
from ...tradeoffs import LARGEST_GROUP
from ..blocks.buffer import Buffer
from ..blocks.flow import Flow, FlowConfig
from .banks import assign_banks, keeps_lanes
from .movement import Block


@dataclass(frozen=True)
class ShuffleConfig:
    job: PermuteConfig | None
    data_t: Type
    input_lanes: int
    banks: int
    lane_to_store: Rom
    word_to_load: Rom
    bank_to_send: Rom
    flow: FlowConfig


@dataclass(frozen=True, eq=False)
class Shuffle(Buffer):
    table: Array
    """For each element of an output block, its place in the input block."""
    job: PermuteConfig | None
    """What the table was made from, if it transposes."""

    name = "shuffle"
    operators = (Copy, Permute)
    is_last_resort = True

    @staticmethod
    def of(
        table: Array,
        size: int,
        lanes: tuple[int, int],
        blocks: int,
        type: Type,
        setting: Setting,
        job: PermuteConfig | None,
    ) -> Shuffle:
        """For input blocks of `size` elements. Each block starts a beat on both sides."""
        beats = ceil_div(size, lanes[0]), ceil_div(len(table), lanes[1])
        gains = table // lanes[0] - np.arange(len(table)) // lanes[1]
        flow = Flow.of(blocks, beats, int(gains.max()), int(-gains.min()), setting)
        given, taken = (Beats(width, blocks * count) for width, count in zip(lanes, beats, strict=True))
        return Shuffle((given,), taken, blocks * flow.period, type, flow, table, job)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        if len(node.inputs) > 1 or (isinstance(node.op, Copy) and node.op.fill is not None):
            return
        block = Block.of(node)
        (size,), tables = block.input_sizes, {}
        goal = setting.storage_goal(size, node.type)
        for lanes in _lane_pairs(block, setting):
            # So many blocks end on a beat on both sides.
            even = int(np.lcm(lanes[0] // np.gcd(lanes[0], size), lanes[1] // np.gcd(lanes[1], block.size)))
            for group in {1, even} if even < block.count and even * max(size, block.size) <= LARGEST_GROUP else {1}:
                if group not in tables:
                    tables[group] = block.table(group)
                blocks, job = ceil_div(block.count, group), block.permutation(group)
                kernel = Shuffle.of(tables[group], group * size, lanes, blocks, node.type, setting, job)
                given = _layout(block.count, size, group, lanes[0])
                yield Plan((given,), (kernel,), _layout(block.count, block.size, group, lanes[1]), goal)

    @cached_property
    def _repeats(self) -> bool:
        return bool(np.bincount(self.table).max() > 1)

    @cached_property
    def _keeps_lanes(self) -> bool:
        return keeps_lanes(self.table, self.inputs[0].lanes, self.output.lanes)

    @cached_property
    def _banks(self) -> Array:
        """Of each output element."""
        return assign_banks(self.table, self.inputs[0].lanes, self.output.lanes)

    def config(self) -> ShuffleConfig:
        flow, bank, count = self.flow, self._banks, int(self._banks.max()) + 1
        input_beat, input_lane = np.divmod(self.table, self.inputs[0].lanes)
        output_beat, output_lane = np.divmod(np.arange(len(self.table)), self.output.lanes)
        lane_to_store = np.zeros((flow.input_beats, count), int)
        lane_to_store[input_beat, bank] = input_lane
        # A bank or a lane that a beat does not need repeats what its first lane does, which is safe to read.
        word_to_load = np.repeat(input_beat[output_lane == 0, None], count, axis=1)
        word_to_load[output_beat, bank] = input_beat
        bank_to_send = np.repeat(bank[output_lane == 0, None], self.output.lanes, axis=1)
        bank_to_send[output_beat, output_lane] = bank
        return ShuffleConfig(
            job=self.job,
            data_t=self.type,
            input_lanes=self.inputs[0].lanes,
            banks=count,
            lane_to_store=Rom(lane_to_store, counted=True),
            word_to_load=Rom(word_to_load % flow.capacity, counted=True),
            bank_to_send=Rom(bank_to_send, counted=True),
            flow=flow.config(),
        )

    @property
    def note(self) -> str:
        return f"a table of {len(self.table)} elements"

    def parts(self) -> list[Part]:
        flow, bits, given, taken = self.flow, self.type.width, self.inputs[0].lanes, self.output.lanes
        banks = int(self._banks.max()) + 1 if self._repeats else max(given, taken)
        address_bits, block_stands_still = index_bits(flow.capacity), flow.capacity == flow.input_beats
        lanes_for_a_bank = 1 if self._keeps_lanes else given
        return [
            Memory("ram", flow.capacity, bits, banks, is_bindable=True),
            Memory("control", 1 if self._keeps_lanes else flow.input_beats, banks * index_bits(given)),
            Memory("control", flow.output_beats, banks * address_bits + taken * index_bits(banks)),
            Logic("multiplexer", bits, banks, lanes_for_a_bank),
            Logic("multiplexer", bits, taken, banks),
            Logic("adder", 2 * address_bits, 0 if block_stands_still else banks),
            *self.control_parts(addresses=0 if block_stands_still else 2),
        ]


def _lane_pairs(block: Block, setting: Setting) -> list[tuple[int, int]]:
    """The neighbours' own lanes, and then equal ones that keep the rate."""
    around = setting.offered[0].lanes, (setting.wanted or setting.offered[0]).lanes
    equal = [(lanes, lanes) for lanes in setting.units_per_beat(max(block.size, *block.input_sizes), block.count)]
    return list(dict.fromkeys([around, *equal] if max(around) <= setting.most_lanes else equal))


def _layout(count: int, size: int, group: int, lanes: int) -> Layout:
    if group == 1:
        return Layout.rows(count * size, size, lanes)
    return Layout.dense(count * size, group * size).with_lanes(lanes)
