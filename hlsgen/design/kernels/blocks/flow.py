"""How blocks pass through a RAM (blocks/flow.h): how large it is, and how its two sides wait for each other."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from ...model.schedule import Schedule
from ...model.setting import Setting
from ...numbers import ceil_div, round_up


@dataclass(frozen=True)
class FlowConfig:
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


@dataclass(frozen=True)
class Flow(FlowConfig):
    """Its `blocks` are those of one frame, where the config counts those of a call."""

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
        values = {field.name: getattr(self, field.name) for field in fields(FlowConfig)}
        return FlowConfig(**values | {"blocks": self.blocks * (self.frames or 1)})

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
