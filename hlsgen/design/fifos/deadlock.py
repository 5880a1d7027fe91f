"""Plays one frame with the FIFO depths that the user forced, and refuses them if it does not come out."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...errors import deadlock_error
from ..model.design import Design, Fifo

_EXACT_DEPTHS = 1024
"""Up to this depth a FIFO grows by one beat at a time, and from there on by this share of itself."""


def deepen_until_live(
    design: Design, fifos: Sequence[Fifo], depths: Mapping[str, int], forced: Mapping[str, int]
) -> dict[str, int]:
    """The depths of these FIFOs, with those that are not forced grown as far as the forced ones need."""
    game, first_ring = _Game(design, fifos, depths), None
    while ring := game.play():
        full = [fifo for fifo, is_full in ring if is_full]
        cheapest = min(full, key=lambda fifo: (fifo.channel.identifier in forced, fifo.channel.beat_bits))
        if cheapest.channel.identifier in forced:
            first_ring = first_ring or ring
        game.deepen(cheapest)
    grown = {fifo.channel.identifier: queue.depth for fifo, queue in game.queues.items()}
    if first_ring:
        cures = [
            (name, depths[name], depth) for name, depth in grown.items() if name in forced and depth > depths[name]
        ]
        waits = [
            (design.layers[fifo.writer].identifier, fifo.channel.identifier) for fifo, is_full in first_ring if is_full
        ]
        raise deadlock_error(cures, waits)
    return grown


@dataclass(eq=False, slots=True)
class _Queue:
    """A FIFO in the game, with its writer's and its reader's own clocks for each beat."""

    fifo: Fifo
    writer: int
    reader: int
    writes: list[int]
    reads: list[int]
    depth: int


class _Game:
    """Time plays no part in a deadlock, so each kernel in turn runs as far as its FIFOs let it."""

    def __init__(self, design: Design, fifos: Sequence[Fifo], depths: Mapping[str, int]) -> None:
        layers = {at for fifo in fifos for at in (fifo.writer, fifo.reader)}
        schedules = {at: design.layers[at].kernel_schedule().at_worst() for at in layers}
        self.queues: dict[Fifo, _Queue] = {}
        self._touching: dict[int, list[_Queue]] = defaultdict(list)
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        for fifo in fifos:
            writes, reads = schedules[fifo.writer].writes, schedules[fifo.reader].reads[fifo.operand]
            depth = depths[fifo.channel.identifier]
            self.queues[fifo] = _Queue(fifo, fifo.writer, fifo.reader, writes.tolist(), reads.tolist(), depth)
            for own, other in ((fifo.writer, fifo.reader), (fifo.reader, fifo.writer)):
                self._touching[own].append(self.queues[fifo])
                self._neighbours[own].add(other)
        self._ends = {at: schedule.trips for at, schedule in schedules.items()}
        self._clock = dict.fromkeys(schedules, 0)
        self._waits: dict[int, _Queue] = {}
        self._to_try = set(schedules)

    def deepen(self, fifo: Fifo) -> None:
        queue = self.queues[fifo]
        queue.depth += 1 + queue.depth // _EXACT_DEPTHS
        self._to_try.add(fifo.writer)

    def play(self) -> list[tuple[Fifo, bool]]:
        """Until the frame is out, or else gives a ring of FIFOs that kernels wait on, and whether each is full."""
        while self._to_try:
            self._run(self._to_try.pop())
        order: list[int] = []
        layer = next(iter(self._waits), None)
        while layer is not None and layer not in order:
            order.append(layer)
            queue = self._waits[layer]
            layer = queue.reader if queue.writer == layer else queue.writer
        ring = [] if layer is None else order[order.index(layer) :]
        return [(self._waits[at].fifo, self._waits[at].writer == at) for at in ring]

    def _run(self, layer: int) -> None:
        stop, clock = self._ends[layer], self._clock
        self._waits.pop(layer, None)
        for queue in self._touching[layer]:
            if queue.reader == layer:
                own, allowed = queue.reads, bisect_left(queue.writes, clock[queue.writer])
            else:
                own, allowed = queue.writes, bisect_left(queue.reads, clock[queue.reader]) + queue.depth
            if allowed < len(own) and own[allowed] < stop:
                stop, self._waits[layer] = own[allowed], queue
        if stop > clock[layer]:
            clock[layer] = stop
            self._to_try |= self._neighbours[layer]
