"""Sizes the FIFOs from the kernels' schedules. It needs no compiler.

Kernels are moved in the timetable until each FIFO's two ends are as near as they can be. What the FIFOs then hold is
their depth. Since that timetable is one that works, the design cannot deadlock, nor be slower.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ..model.design import Design, Fifo
from ..model.schedule import Schedule
from .margins import Margins
from .timetable import Timetable
from .timing import FULL_RATE_DEPTH, most_held

_ROUNDS = 2
"""A reader that was put off in one round lets its writers wait in the next."""
_MOST_WAITS = 64
"""A round settles one wait of a writer in the frame, since each wait puts off those after it."""


class Sizing:
    """For FIFOs that hang together, given their layers' schedules and the clocks that a frame may take.

    `on_branches` are those between a fork and its join.
    """

    def __init__(
        self, design: Design, fifos: list[Fifo], on_branches: set[Fifo], schedules: Mapping[int, Schedule], period: int
    ) -> None:
        self._design, self._on_branches, self._schedules = design, on_branches, schedules
        self._state = [fifo for fifo in design.state_fifos if fifo in fifos]
        self._fifos = [fifo for fifo in fifos if fifo not in self._state]
        self._inputs: dict[int, list[Fifo]] = {at: [] for at in sorted(schedules)}
        self._outputs: dict[int, list[Fifo]] = {at: [] for at in schedules}
        for fifo in self._fifos:
            self._inputs[fifo.reader].append(fifo)
            self._outputs[fifo.writer].append(fifo)
        overlaps = design.options.free_running or design.options.frames_per_call > 1
        self._table = Timetable(self._fifos, schedules, period, overlaps)

    def depths(self) -> dict[str, int]:
        table = self._table
        for fifo in filter(self._narrows_later, self._fifos):
            table.hurry_reader(fifo, table.least_depth(fifo))
        table.let_writers_precede()
        for _ in range(_ROUNDS):
            for fifo in sorted(self._fifos, key=lambda fifo: -fifo.writer):
                table.hold_writer_back(fifo, table.least_depth(fifo))
            table.let_readers_follow()
        return self._depths_as_timed()

    def depths_within(self, limits: Mapping[Fifo, int]) -> dict[str, int]:
        """With writers that wait when these FIFOs hold that much. One stays deeper if there is no time for that."""
        table = self._table
        for _ in range(_MOST_WAITS):
            for fifo in reversed(self._fifos):
                table.hold_writer_back(fifo, limits.get(fifo) or table.least_depth(fifo))
            table.let_readers_follow()
            if all(self._depth(fifo, 0) <= limit for fifo, limit in limits.items()):
                break
        return self._depths_as_timed()

    def _narrows_later(self, fifo: Fifo) -> bool:
        """A branch that must wait for another does so best where it carries the fewest bits."""
        later = fifo
        while fifo in self._on_branches and len(self._inputs[later.reader]) == len(self._outputs[later.reader]) == 1:
            later = self._outputs[later.reader][0]
            if later.channel.beats * later.channel.beat_bits < fifo.channel.beats * fifo.channel.beat_bits:
                return True
        return False

    def _depths_as_timed(self) -> dict[str, int]:
        margins = Margins(self._design, self._inputs)
        depths = {x: self._depth(x, margins.at_join(x) if x in self._on_branches else 0) for x in self._fifos}
        depths = {fifo: max(depths[fifo], self._depth_if_paced(fifo, depths)) for fifo in depths}
        depths |= {fifo: self._state_depth(fifo, margins.after(fifo.writer)) for fifo in self._state}
        return {fifo.channel.identifier: depth for fifo, depth in depths.items()}

    def _depth(self, fifo: Fifo, margin: int) -> int:
        """If its reader is that many clocks late."""
        written, read = self._table.times(fifo)
        unsure = self._schedules[fifo.reader].unsure_reads(fifo.operand) if fifo in self._on_branches else 0
        depth = most_held(written, read + margin, self._table.period, None if unsure else FULL_RATE_DEPTH) + unsure
        return max(depth if self._design.options.free_running else min(depth, fifo.channel.beats), FULL_RATE_DEPTH)

    def _state_depth(self, fifo: Fifo, margin: int) -> int:
        """A whole frame, and the beats by which the next state may be written sooner than this one is read."""
        written, read = self._table.times(fifo)
        return max(fifo.channel.beats + max(most_held(written, read + margin, None), 0), FULL_RATE_DEPTH)

    def _depth_if_paced(self, fifo: Fifo, depths: Mapping[Fifo, int]) -> int:
        """A RAM kernel runs ahead of its schedule until the FIFOs behind it are full, and stands still while they are.

        It then takes its input at the pace of their last reader. The bursts that they were to even out wait in front.
        """
        if not self._table.period or not self._schedules[fifo.reader].needs:
            return 0
        behind = [each for each in self._chain_behind(fifo.reader) if depths[each] > FULL_RATE_DEPTH]
        if not behind:
            return 0
        (written, _), (_, last_reads) = self._table.times(fifo), self._table.times(behind[-1])
        paced = last_reads[np.arange(len(written)) * len(last_reads) // len(written)]
        read = paced + (written - paced).max() + 1  # as soon after the writes as that pace allows
        calls_behind = sum((depths[each] - FULL_RATE_DEPTH) / each.channel.beats for each in behind)
        with_bursts = depths[fifo] + math.ceil(calls_behind * fifo.channel.beats)
        return min(most_held(written, read, self._table.period), with_bursts)

    def _chain_behind(self, layer: int) -> Iterator[Fifo]:
        """The FIFOs from this layer to the next fork, RAM kernel or port."""
        while len(self._outputs[layer]) == 1:
            yield (fifo := self._outputs[layer][0])
            layer = fifo.reader
            if self._schedules[layer].needs:
                return
