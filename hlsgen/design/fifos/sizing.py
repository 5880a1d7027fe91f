"""Sizes the FIFOs, by simulating the kernels' schedules. It needs no compiler.

Each kernel gets an earliest timing, from its inputs, and a latest one that still ends the frame in time. Kernels are
then moved within those bounds until each FIFO's two ends are as near as they can be. What the FIFOs hold under the
resulting timing is their depth. Since that timing is one that works, the design cannot deadlock, nor be slower.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ...types import Array
from ..model.design import Design, Fifo, Layer
from ..model.schedule import Schedule
from ..numbers import index_bits
from .timing import Timing, most_held, shifted

FULL_RATE_DEPTH = 2
_ROUNDS = 2
_MOST_WAITS = 64
"""A round settles one wait of a writer in the frame, since each wait puts off those after it."""
_STAGES_AROUND = 4
"""For a kernel's read, its memories, its multipliers and its write."""
_MEASURED_PERIOD = 5.0
"""In ns. A shorter clock deepens every pipeline in proportion."""


def pipeline_stages(design: Design, layer: Layer) -> int:
    """More than the open tools give the kernel. A tree takes a stage for each level, and an epilogue's step two."""
    tree = index_bits(max((channel.lanes for channel in layer.inputs), default=1))
    steps = len(layer.epilogue.statements) if layer.epilogue else 0
    stages = max(design.target.pipeline_depth, _STAGES_AROUND + tree + 2 * steps)
    return math.ceil(stages * max(_MEASURED_PERIOD / design.options.clock_period, 1))


class Sizing:
    """For the FIFOs of one connected part, given its layers' schedules and the clocks that a frame may take."""

    def __init__(
        self, design: Design, fifos: list[Fifo], ringed: set[Fifo], schedules: Mapping[int, Schedule], period: int
    ) -> None:
        self._state = [fifo for fifo in design.state_fifos if fifo in fifos]
        fifos = [fifo for fifo in fifos if fifo not in self._state]
        self._design, self._fifos, self._ringed = design, fifos, ringed
        self._inputs: dict[int, list[Fifo]] = defaultdict(list)
        self._outputs: dict[int, list[Fifo]] = defaultdict(list)
        for fifo in fifos:
            self._inputs[fifo.reader].append(fifo)
            self._outputs[fifo.writer].append(fifo)
        self._layers = sorted(schedules)
        self._schedules = schedules
        lost_clocks = period - max(schedule.trips for schedule in schedules.values())
        overlaps = design.options.free_running or design.options.frames_per_call > 1
        self._period = period if overlaps else None
        self._early = {at: Timing(self._schedules[at], self._period, 0) for at in self._layers}
        self._follow_inputs()
        end = max(int(timing.times(np.array([timing.last_clock]))[0]) for timing in self._early.values())
        self._late = {at: self._ending_by(at, end + lost_clocks) for at in self._layers}
        self._precede_readers()

    def depths(self) -> dict[str, int]:
        for fifo in filter(self._is_before_narrowest, self._fifos):
            self._hurry_reader(fifo)
        self._precede_readers()
        for _ in range(_ROUNDS):
            for fifo in sorted(self._fifos, key=lambda fifo: -fifo.writer):
                self._delay_writer(fifo)
            self._follow_inputs()
        return self._depths_as_timed()

    def depths_within(self, limits: Mapping[Fifo, int]) -> dict[str, int]:
        """With writers that wait when these FIFOs hold that much. One stays deeper if there is no time for that."""
        for _ in range(_MOST_WAITS):
            for fifo in reversed(self._fifos):
                self._wait_for_room(fifo, limits.get(fifo) or self._least_depth(fifo)[0])
            self._follow_inputs()
            if all(self._depth(fifo, 0) <= limit for fifo, limit in limits.items()):
                break
        return self._depths_as_timed()

    def _depths_as_timed(self) -> dict[str, int]:
        margins, levels = self._pipeline_margins()
        depths = {fifo: self._depth(fifo, margins.get(fifo, 0)) for fifo in self._fifos}
        depths = {fifo: max(depths[fifo], self._depth_if_paced(fifo, depths)) for fifo in depths}
        depths |= {fifo: self._state_depth(fifo, max(levels.values()) - levels[fifo.writer]) for fifo in self._state}
        return {fifo.channel.identifier: depth for fifo, depth in depths.items()}

    def _state_depth(self, fifo: Fifo, margin: int) -> int:
        """A whole frame, and the beats by which the next state may be written sooner than this one is read."""
        written, read = self._times(fifo)
        return max(fifo.channel.beats + max(most_held(written, read + margin, None), 0), FULL_RATE_DEPTH)

    def _ending_by(self, layer: int, end: int) -> Timing:
        timing = Timing(self._schedules[layer], self._period, end)
        timing.not_after(np.array([timing.last_clock]), np.array([end]))
        return timing

    def _clocks(self, fifo: Fifo) -> tuple[Array, Array]:
        """The writer's and the reader's own clocks for each beat."""
        return self._schedules[fifo.writer].writes, self._schedules[fifo.reader].reads[fifo.operand]

    def _follow_inputs(self) -> None:
        for fifo in self._fifos:
            writes, reads = self._clocks(fifo)
            self._early[fifo.reader].not_before(reads, self._early[fifo.writer].times(writes) + 1)

    def _precede_readers(self) -> None:
        for fifo in reversed(self._fifos):
            writes, reads = self._clocks(fifo)
            self._late[fifo.writer].not_after(writes, self._late[fifo.reader].times(reads) - 1)

    def _least_depth(self, fifo: Fifo) -> tuple[int, Array, Array]:
        """With the writer as late and the reader as early as they can be, and those times."""
        writes, reads = self._clocks(fifo)
        written, read = self._late[fifo.writer].times(writes), self._early[fifo.reader].times(reads)
        return most_held(written, read, self._period, FULL_RATE_DEPTH), written, read

    def _delay_writer(self, fifo: Fifo) -> None:
        self._wait_for_room(fifo, self._least_depth(fifo)[0])

    def _wait_for_room(self, fifo: Fifo, depth: int) -> None:
        _, read = self._times(fifo)
        self._early[fifo.writer].not_before(self._clocks(fifo)[0], shifted(read, -depth, self._period) + 1)

    def _hurry_reader(self, fifo: Fifo) -> None:
        depth, written, _ = self._least_depth(fifo)
        self._late[fifo.reader].not_after(self._clocks(fifo)[1], shifted(written, depth, self._period) - 1)

    def _is_before_narrowest(self, fifo: Fifo) -> bool:
        """A branch that must wait for another does so best where it carries the fewest bits."""
        later = fifo
        while fifo in self._ringed and len(self._inputs[later.reader]) == len(self._outputs[later.reader]) == 1:
            later = self._outputs[later.reader][0]
            if later.channel.beats * later.channel.beat_bits < fifo.channel.beats * fifo.channel.beat_bits:
                return True
        return False

    def _pipeline_margins(self) -> tuple[dict[Fifo, int], dict[int, int]]:
        """At a join, the clocks by which the other branches may be later than their schedules, in real pipelines.

        Gives the stages on the longest way to the end of each layer, too.
        """
        level: dict[int, int] = {}
        ancestors, margins = {}, {}
        for at in self._layers:
            writers = [fifo.writer for fifo in self._inputs[at]]
            level[at] = pipeline_stages(self._design, self._design.layers[at]) + max(
                (level[writer] for writer in writers), default=0
            )
            ancestors[at] = 1 << at  # a bit for each layer
            for writer in writers:
                ancestors[at] |= ancestors[writer]
            for fifo in filter(self._ringed.__contains__, self._inputs[at]):
                forks = [(ancestors[writer] & ancestors[fifo.writer]).bit_length() - 1 for writer in writers]
                margins[fifo] = max(level[x] - level.get(fork, 0) for x, fork in zip(writers, forks, strict=True))
        return margins, level

    def _times(self, fifo: Fifo) -> tuple[Array, Array]:
        """When each beat is written, and when it is read."""
        writes, reads = self._clocks(fifo)
        return self._early[fifo.writer].times(writes), self._early[fifo.reader].times(reads)

    def _depth(self, fifo: Fifo, margin: int) -> int:
        written, read = self._times(fifo)
        unsure = self._schedules[fifo.reader].unsure_reads(fifo.operand) if fifo in self._ringed else 0
        depth = most_held(written, read + margin, self._period, None if unsure else FULL_RATE_DEPTH) + unsure
        return max(depth if self._design.options.free_running else min(depth, fifo.channel.beats), FULL_RATE_DEPTH)

    def _depth_if_paced(self, fifo: Fifo, depths: Mapping[Fifo, int]) -> int:
        """A RAM kernel runs ahead of its schedule until the FIFOs behind it are full, and stands still while they are.

        It then takes its input at the pace of their last reader. The bursts that they were to even out wait in front.
        """
        if not self._period or not self._schedules[fifo.reader].needs:
            return 0
        behind = [each for each in self._chain_behind(fifo.reader) if depths[each] > FULL_RATE_DEPTH]
        if not behind:
            return 0
        (written, _), (_, last_reads) = self._times(fifo), self._times(behind[-1])
        paced = last_reads[np.arange(len(written)) * len(last_reads) // len(written)]
        read = paced + (written - paced).max() + 1  # as soon after the writes as that pace allows
        calls_behind = sum((depths[each] - FULL_RATE_DEPTH) / each.channel.beats for each in behind)
        with_bursts = depths[fifo] + math.ceil(calls_behind * fifo.channel.beats)
        return min(most_held(written, read, self._period), with_bursts)

    def _chain_behind(self, layer: int) -> Iterator[Fifo]:
        """The FIFOs from this layer to the next fork, RAM kernel or port."""
        while len(self._outputs[layer]) == 1:
            yield (fifo := self._outputs[layer][0])
            layer = fifo.reader
            if self._schedules[layer].needs:
                return
