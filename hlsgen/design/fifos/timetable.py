"""When each kernel of a design runs: an earliest timing, from its inputs, and a latest that ends the frame in time.

The earliest timing is always one that works. Putting a writer off within its latest timing empties its FIFO.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...types import Array
from ..model.design import Fifo
from ..model.schedule import Schedule
from .timing import FULL_RATE_DEPTH, Timing, most_held, shifted


class Timetable:
    def __init__(self, fifos: Sequence[Fifo], schedules: Mapping[int, Schedule], clocks: int, overlaps: bool) -> None:
        """A frame may take that many clocks. The FIFOs come in the order of their readers."""
        self._fifos, self._schedules = fifos, schedules
        self.period = clocks if overlaps else None
        self._earliest = {at: Timing(schedule, self.period, 0) for at, schedule in schedules.items()}
        self.let_readers_follow()
        spare_clocks = clocks - max(schedule.trips for schedule in schedules.values())
        end = max(timing.end for timing in self._earliest.values()) + spare_clocks
        self._latest = {at: Timing(schedule, self.period, end) for at, schedule in schedules.items()}
        for timing in self._latest.values():
            timing.not_after(np.array([timing.last_clock]), np.array([end]))
        self.let_writers_precede()

    def times(self, fifo: Fifo) -> tuple[Array, Array]:
        """When each beat is written, and when it is read."""
        return self._written(fifo, self._earliest), self._read(fifo, self._earliest)

    def least_depth(self, fifo: Fifo) -> int:
        """With its writer as late and its reader as early as they can be."""
        written, read = self._written(fifo, self._latest), self._read(fifo, self._earliest)
        return most_held(written, read, self.period, FULL_RATE_DEPTH)

    def let_readers_follow(self) -> None:
        """No beat is read before the clock after its write."""
        for fifo in self._fifos:
            self._earliest[fifo.reader].not_before(self._reads(fifo), self._written(fifo, self._earliest) + 1)

    def let_writers_precede(self) -> None:
        """The same rule for the latest timings."""
        for fifo in reversed(self._fifos):
            self._latest[fifo.writer].not_after(self._writes(fifo), self._read(fifo, self._latest) - 1)

    def hold_writer_back(self, fifo: Fifo, depth: int) -> None:
        """A beat is written only after the one `depth` before it was read."""
        room = shifted(self._read(fifo, self._earliest), -depth, self.period) + 1
        self._earliest[fifo.writer].not_before(self._writes(fifo), room)

    def hurry_reader(self, fifo: Fifo, depth: int) -> None:
        """A beat must be read before the one `depth` after it is due."""
        due = shifted(self._written(fifo, self._latest), depth, self.period) - 1
        self._latest[fifo.reader].not_after(self._reads(fifo), due)

    def _writes(self, fifo: Fifo) -> Array:
        """In the writer's own clocks, as `_reads` is in the reader's."""
        return self._schedules[fifo.writer].writes

    def _reads(self, fifo: Fifo) -> Array:
        return self._schedules[fifo.reader].reads[fifo.operand]

    def _written(self, fifo: Fifo, timings: Mapping[int, Timing]) -> Array:
        return timings[fifo.writer].times(self._writes(fifo))

    def _read(self, fifo: Fifo, timings: Mapping[int, Timing]) -> Array:
        return timings[fifo.reader].times(self._reads(fifo))
