"""How runs of elements in memory are cut into bursts (blocks/bursts.h)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....passes.memory.placement import Bus
from ....passes.memory.transfers import Runs
from ....types import Array
from ....walk import Loop, Walk
from ...numbers import ceil_div

BURSTS_FOR_TURNS, BURSTS_FOR_LATENCY = 8, 2
"""What a FIFO of words holds. With 8, reads and writes take turns of 16 KiB, and DRAM seldom changes direction."""
_FEWEST_WORDS_IN_FLIGHT, _MOST_BURSTS_IN_FLIGHT = 128, 32
"""The first covers a memory's latency where bursts are short."""
_CLOCKS_FOR_A_RUN = 2


@dataclass(frozen=True)
class Bursts:
    word_bytes: int
    unit_bytes: int
    starts: Walk
    run: int
    is_aligned: bool
    burst_words: int
    in_flight: int
    in_block: int
    in_call: int
    span: int

    @staticmethod
    def of(runs: Runs, unit_bytes: int, bus: Bus, blocks: int, held_bursts: int, block_stride: int | None) -> Bursts:
        """`runs` are those of one of a call's blocks. With no `block_stride`, each block has its own base address."""
        units = bus.word_bytes // unit_bytes
        starts = runs.starts
        if block_stride is not None:
            starts = Walk.over(Loop(blocks, block_stride), *starts.loops, start=starts.start)
        beats = ceil_div(runs.length, units)
        in_block = runs.starts.trips * ceil_div(beats, bus.burst_words)
        held_words = max(held_bursts * bus.burst_words, _FEWEST_WORDS_IN_FLIGHT)
        last_start = starts.start + sum((loop.size - 1) * max(loop.stride, 0) for loop in starts.loops)
        return Bursts(
            word_bytes=bus.word_bytes,
            unit_bytes=unit_bytes,
            starts=starts,
            run=runs.length,
            is_aligned=not any(place % units for place in (starts.start, *starts.strides)),
            burst_words=bus.burst_words,
            in_flight=min(
                ceil_div(held_words, min(beats, bus.burst_words)), _MOST_BURSTS_IN_FLIGHT, 2 * in_block * blocks
            ),
            in_block=in_block,
            in_call=in_block * blocks,
            span=last_start + runs.length,
        )

    def moved_by(self, units: int) -> Bursts:
        return replace(self, starts=replace(self.starts, start=self.starts.start + units), span=self.span + units)

    @property
    def units(self) -> int:
        return self.word_bytes // self.unit_bytes

    @property
    def run_beats(self) -> int:
        return ceil_div(self.run, self.units)

    @property
    def runs_in_call(self) -> int:
        return self.in_call // ceil_div(self.run_beats, self.burst_words)

    @property
    def runs_in_block(self) -> int:
        return self.runs_in_call * self.in_block // self.in_call

    @property
    def run_clocks(self) -> int:
        return max(self.run_beats + (not self.is_aligned), _CLOCKS_FOR_A_RUN)

    @property
    def longest_words(self) -> int:
        return min(self.run_beats, self.burst_words) + (not self.is_aligned)

    @property
    def longest_bytes(self) -> int:
        return min(self.run * self.unit_bytes, self.burst_words * self.word_bytes)

    @property
    def has_whole_words(self) -> bool:
        return self.is_aligned and self.run % self.units == 0

    @property
    def words_in_call(self) -> int:
        if self.is_aligned:
            return self.runs_in_call * self.run_beats
        return int(((self.starts.values() % self.units + self.run - 1) // self.units + 1).sum())

    def beat_clocks(self, runs: int) -> Array:
        """For each beat of that many runs."""
        return np.asarray(np.arange(runs)[:, None] * self.run_clocks + np.arange(self.run_beats)).ravel()
