"""When each clock of a kernel's schedule takes place, for one frame that may repeat for ever."""

from __future__ import annotations

import numpy as np

from ...types import Array
from ..model.schedule import Schedule

FULL_RATE_DEPTH = 2
"""The least at which a FIFO passes a beat in every clock."""
_NEVER = 1 << 60
_SPARSE = 8
"""From so many clocks for each beat on, searching for a clock costs less than keeping them all."""


class Timing:
    """For each of a kernel's clocks, how much later it comes than if the kernel started at 0 and never waited.

    With a `period`, every frame is timed like this one, that much later than the one before.
    """

    def __init__(self, schedule: Schedule, period: int | None, delay: int) -> None:
        self.last_clock = max(schedule.trips - 1, int(schedule.writes[-1]))
        self._slack = period - schedule.trips if period else None
        self._length = schedule.trips if period else self.last_clock + 1
        self._kept = _busy_clocks(schedule, self.last_clock, self._length)
        self._delays = np.full(self._length if self._kept is None else len(self._kept), delay, np.int64)

    def _places(self, clocks: Array) -> tuple[Array | slice, Array]:
        """Where these clocks' delays are kept, and their times with no delay. Some may lie in a later frame."""
        first, last, within = int(clocks[0]), int(clocks[-1]), clocks
        if last >= self._length:
            frames, within = np.divmod(clocks, self._length)
            clocks = clocks + frames * (self._slack or 0)
        elif self._kept is None and last - first + 1 == len(clocks):
            return slice(first, last + 1), clocks
        return within if self._kept is None else np.searchsorted(self._kept, within), clocks

    def times(self, clocks: Array) -> Array:
        places, undelayed = self._places(clocks)
        return np.asarray(undelayed + self._delays[places])

    @property
    def end(self) -> int:
        """The time of its last clock."""
        return int(self.times(np.array([self.last_clock]))[0])

    def not_before(self, clocks: Array, times: Array) -> None:
        """Puts these clocks off to at least these times. What follows a clock waits with it."""
        places, undelayed = self._places(clocks)
        delays, now, least = self._delays, self._delays[places], times - undelayed
        if (now >= least).all():
            return
        delays[places] = np.maximum(now, least)
        np.maximum.accumulate(delays, out=delays)
        if self._slack is not None:
            np.maximum(delays, delays[-1] - self._slack, out=delays)

    def not_after(self, clocks: Array, times: Array) -> None:
        """Brings these clocks forward to at most these times, and with them all that comes before."""
        places, undelayed = self._places(clocks)
        delays, now, most = self._delays, self._delays[places], times - undelayed
        if (now <= most).all():
            return
        delays[places] = np.minimum(now, most)
        np.minimum.accumulate(delays[::-1], out=delays[::-1])
        if self._slack is not None:
            np.minimum(delays, delays[0] + self._slack, out=delays)


def _busy_clocks(schedule: Schedule, last_clock: int, length: int) -> Array | None:
    """Those in which a beat moves, with the first and the last, if they are few. No other clock's delay matters."""
    events = [*schedule.reads, schedule.writes, np.array([0, last_clock, length - 1])]
    if sum(map(len, events)) * _SPARSE >= length:
        return None
    return np.sort(np.concatenate(events) % length, kind="stable")  # which only merges the sorted runs


def shifted(times: Array, beats: int, period: int | None) -> Array:
    """For each beat, the time of the one that many beats later. That may be in another frame, or in none."""
    frames, first = divmod(beats, len(times))
    earlier, later = (each * period if period else np.sign(each) * _NEVER for each in (frames, frames + 1))
    return np.concatenate([times[first:] + earlier, times[:first] + later])


def most_held(writes: Array, reads: Array, period: int | None, at_least: int | None = None) -> int:
    """The depth that a FIFO needs for writes and reads at these times. A place is free in the clock after its read.

    Most FIFOs need no more than `at_least`, and that is quicker to see.
    """
    if at_least and (shifted(reads, -at_least, period) < writes).all():
        return at_least
    frames, within = np.divmod(writes - reads[0], period) if period else (0, writes - reads[0])
    read_before = frames * len(reads) + np.searchsorted(reads - reads[0], within)
    return int((np.arange(1, len(writes) + 1) - read_before).max())
