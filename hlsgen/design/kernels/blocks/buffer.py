"""What the kernels share that move blocks through a RAM (blocks/flow.h): how large it is, and how its sides wait."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....types import Type
from ...model.kernel import Kernel
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...numbers import ceil_div, index_bits, round_up

SPARE_BEATS = 64
"""What a buffer may hold beyond its share of blocks."""


@dataclass(frozen=True)
class FlowConfig:
    blocks: int
    input_beats: int
    output_beats: int
    most_late: int
    most_early: int
    capacity: int
    distance: int


@dataclass(frozen=True)
class Flow:
    """How the blocks of one frame pass through a RAM."""

    blocks: int
    input_beats: int
    output_beats: int
    """Both for one block."""
    most_late: int
    """The most by which an element's input beat comes after its output beat, each counted in its block."""
    most_early: int
    """The most by which it comes before."""
    capacity: int
    """In input beats."""
    distance: int
    frames: int | None

    @staticmethod
    def of(
        blocks: int, beats: tuple[int, int], most_late: int, most_early: int, setting: Setting, in_place: bool = False
    ) -> Flow:
        """In place, each word is written where one was just read. Otherwise the RAM is a ring that keeps the rate."""
        given, taken = beats
        most_late = max(most_late, given - taken, 0)
        most_early = 0 if in_place else max(most_early, taken - given, 0)
        distance = setting.target.distance_for(given if in_place else 2 * given)
        capacity = most_late + most_early + 2 * distance - max(taken - given, 0)
        if in_place or given != taken:
            capacity = given if in_place else max(capacity, given)
        if setting.frames:
            capacity = min(capacity, blocks * setting.frames * given)
        return Flow(blocks, given, taken, most_late, most_early, capacity, distance, setting.frames)

    def in_whole_blocks(self) -> Flow:
        return replace(self, capacity=round_up(self.capacity, self.input_beats))

    @property
    def holds_call(self) -> bool:
        return self.frames is not None and self.capacity >= self.blocks * self.frames * self.input_beats

    @property
    def period(self) -> int:
        """The clocks from block to block. A RAM too small for the round trip of the two sides' counts loses some."""
        longer = max(self.input_beats, self.output_beats)
        if self.holds_call or self.input_beats != self.output_beats:
            return longer
        return max(longer, ceil_div(longer * (self.most_late + self.most_early + 2 * self.distance), self.capacity))

    def config(self) -> FlowConfig:
        blocks = self.blocks * (self.frames or 1)
        return FlowConfig(
            blocks, self.input_beats, self.output_beats, self.most_late, self.most_early, self.capacity, self.distance
        )

    def schedule(self) -> Schedule:
        starts = np.arange(self.blocks)[:, None] * self.period
        lag = self.most_late + self.distance
        reads, writes = (
            (starts + np.arange(self.input_beats)).ravel(),
            (starts + lag + np.arange(self.output_beats)).ravel(),
        )
        needs = np.minimum(np.arange(self.output_beats) + self.most_late + 1, self.input_beats)
        earlier_blocks = np.arange(self.blocks)[:, None] * self.input_beats
        return Schedule(self.blocks * self.period, (reads,), writes, ((earlier_blocks + needs).ravel(),))


@dataclass(frozen=True, eq=False)
class Buffer(Kernel):
    type: Type
    flow: Flow

    is_lockstep = False

    def control_parts(self) -> list[Part]:
        """Each side's loops, its address and its count of the other."""
        flow = self.flow
        loops = index_bits(flow.input_beats) + index_bits(flow.output_beats)
        return [Logic("counter", loops + 4 * flow.distance), Logic("counter", index_bits(flow.capacity + 1), 4)]

    def schedule(self) -> Schedule:
        return self.flow.schedule()

    @property
    def wait(self) -> float:
        return self.flow.most_late / self.inputs[0].number

    @property
    def bursts(self) -> tuple[int, int]:
        return (0, 0) if self.flow.holds_call else (self.flow.input_beats, self.flow.output_beats)

    @property
    def least_bits(self) -> int | None:
        is_even = self.flow.input_beats == self.flow.output_beats
        return self.flow.most_late * self.output.lanes * self.type.width if is_even else None


def storage_goal(blocks: float, block_size: int, type: Type, setting: Setting) -> int:
    return int(blocks * block_size + SPARE_BEATS * setting.port_lanes) * type.width
