"""In which of its clocks a kernel moves each beat of a frame, if nothing holds it up."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...types import Array


@dataclass(frozen=True, eq=False)
class Schedule:
    trips: int
    """The clocks from one frame to the next."""
    reads: tuple[Array, ...]
    """For each input, the clock of each beat."""
    writes: Array
    """The same for the output. A kernel with a RAM writes its last beats during the next frame."""
    needs: tuple[Array, ...] = ()
    """If its streams are not in lockstep: for each input, the beats that it is sure to have read before each write."""

    @staticmethod
    def every_clock(trips: int, inputs: int = 1) -> Schedule:
        clocks = np.arange(trips)
        return Schedule(trips, (clocks,) * inputs, clocks)

    def unsure_reads(self, operand: int) -> int:
        """How many beats fewer the kernel may have read than `reads` says, when its output holds it up."""
        if not self.needs:
            return 0
        return max(int((np.searchsorted(self.reads[operand], self.writes) - self.needs[operand]).max()), 0)

    def overlaps_within(self, clocks: int) -> bool:
        """Whether its last writes fall in its next frame, though both would be over in that many clocks."""
        return bool(self.trips <= self.writes[-1] < clocks)

    def frames_apart(self) -> Schedule:
        """With no read of the next frame before the last write of this one."""
        return replace(self, trips=int(self.writes[-1]) + 1)

    def at_worst(self) -> Schedule:
        """The order in which a deadlock is likeliest, with one beat in each clock: no read before a write needs it."""
        if not self.needs:
            return self
        # Every beat takes its turn with a write: a read with the first one that needs it, and a write with itself.
        pairs = zip(self.needs, self.reads, strict=True)
        turns = [np.searchsorted(needed, np.arange(len(reads)), "right") for needed, reads in pairs]
        turns.append(np.arange(len(self.writes)))
        planned_clocks = np.concatenate([*self.reads, self.writes])
        order = np.lexsort((planned_clocks, np.concatenate(turns)))  # by turn, and within one as planned
        new_clocks = np.argsort(order)
        *reads, writes = np.split(new_clocks, np.cumsum([len(reads) for reads in self.reads]))
        return Schedule(len(order), tuple(reads), writes)

    def regrouped(self, gather: int, split: int) -> Schedule:
        """With an outlet that gathers results into one beat, or stands still while it sends one in several."""
        if split == 1:
            last = slice(gather - 1, None, gather)
            return replace(self, writes=self.writes[last], needs=tuple(need[last] for need in self.needs))
        pauses = split - 1
        reads = tuple(clocks + pauses * np.searchsorted(self.writes, clocks) for clocks in self.reads)
        first_parts = self.writes + pauses * np.arange(len(self.writes))
        writes = (first_parts[:, None] + np.arange(split)).ravel()
        return Schedule(self.trips + pauses * len(self.writes), reads, writes)
