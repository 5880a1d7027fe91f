"""Gives each FIFO its depth: the one that keeps the rate, a shallower one that nearly does, or the user's."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from functools import cache

from ..model.connected import between_fork_and_join, components
from ..model.design import Design, Fifo, Layer
from ..model.parts import bits_in
from ..model.schedule import Schedule
from ..tradeoffs import RATE_FOR_ANY_FIFO, RATE_FOR_SHALLOW_FIFOS, SPARE_BEATS
from .deadlock import deepen_until_live
from .forced import forced_depths
from .sizing import Sizing
from .timing import FULL_RATE_DEPTH

_SIZES_TRIED = 128


def with_depths(design: Design) -> Design:
    fifos = design.fifos
    on_branches, inputs = between_fork_and_join(fifos), defaultdict(list)
    for fifo in fifos:
        inputs[fifo.reader].append(fifo.writer)
    part_of, parts = components(range(len(design.layers)), inputs.__getitem__), defaultdict(list)
    for fifo in fifos:
        parts[part_of[fifo.reader]].append(fifo)
    sized: dict[str, int] = {}
    period = max(layer.trips for layer in design.layers)
    for own in parts.values():
        own_depths, own_period = _sized(design, own, on_branches)
        sized, period = sized | own_depths, max(period, own_period)
    forced = forced_depths(design, sized)
    depths, in_a_frame = sized | forced, [fifo for fifo in fifos if fifo not in design.state_fifos]
    if any(depths[fifo.channel.identifier] < sized[fifo.channel.identifier] for fifo in on_branches):
        depths |= deepen_until_live(design, [fifo for fifo in in_a_frame if fifo in on_branches], depths, forced)
    return replace(design, depths=depths, period=period)


def _sized(design: Design, fifos: list[Fifo], on_branches: set[Fifo]) -> tuple[dict[str, int], int]:
    """The depths in one connected part of the design, and the clocks a frame that they sustain."""
    layers = {at: design.layers[at] for fifo in fifos for at in (fifo.writer, fifo.reader)}
    schedules = {at: layer.kernel_schedule() for at, layer in layers.items()}
    slowest = max(schedule.trips for schedule in schedules.values())
    period = slowest + int(RATE_FOR_ANY_FIFO * slowest)
    choices = [schedules]
    # A schedule ties a RAM's last writes to its next frame's reads. Before a join, that would hold up a whole frame.
    branch_readers = {fifo.reader for fifo in fifos if fifo in on_branches}
    if apart := {at: schedules[at].frames_apart() for at in branch_readers if schedules[at].overlaps_within(slowest)}:
        choices.append(schedules | apart)
    depths = min(
        (Sizing(design, fifos, on_branches, each, period).depths() for each in choices),
        key=lambda depths: sum(_bits(fifo, depths) for fifo in fifos),
    )
    if design.options.target_cycles or design.state_fifos or not all(map(_keeps_no_block, layers.values())):
        return depths, period
    return _shallower(design, fifos, on_branches, schedules, depths, period)


def _shallower(
    design: Design,
    fifos: list[Fifo],
    on_branches: set[Fifo],
    schedules: dict[int, Schedule],
    depths: dict[str, int],
    period: int,
) -> tuple[dict[str, int], int]:
    """Lets the input wait a little, where the full rate takes a FIFO of many rows in a job that needs none.

    That happens between a slice and a pad: one drops beats while the other has none to add, and the other way round.
    """
    streams = {channel for at in schedules for channel in design.layers[at].inputs + design.layers[at].outputs}
    ports = [port.channel for port in design.inputs + design.outputs if port.channel in streams]
    port_lanes = max(port.lanes for port in ports)
    busiest = max(*(port.beats for port in ports), *(each.beats * each.lanes // port_lanes for each in streams))
    slower = int(RATE_FOR_SHALLOW_FIFOS * busiest / design.options.frames_per_call)
    spare = SPARE_BEATS * max(port.beat_bits for port in ports)

    def deepest(depths: dict[str, int]) -> int:
        """In bits. A FIFO on a branch does not count, as it holds what a join waits for at any rate."""
        return max((_bits(fifo, depths) for fifo in fifos if fifo not in on_branches), default=0)

    @cache
    def within(bits: int) -> dict[str, int]:
        most = {fifo: max(bits // fifo.channel.beat_bits, FULL_RATE_DEPTH) for fifo in fifos if fifo not in on_branches}
        limits = {fifo: min(depth, depths[fifo.channel.identifier]) for fifo, depth in most.items()}
        return Sizing(design, fifos, on_branches, schedules, slower).depths_within(limits)

    worthwhile = range(spare, deepest(depths) // 2 + 1, max(spare // 8, deepest(depths) // _SIZES_TRIED))
    at = bisect_left(worthwhile, True, key=lambda bits: deepest(within(bits)) <= bits) if slower > period else None
    if at is None or at == len(worthwhile):
        return depths, period
    return within(worthwhile[at]), slower


def _bits(fifo: Fifo, depths: dict[str, int]) -> int:
    return depths[fifo.channel.identifier] * fifo.channel.beat_bits


def _keeps_no_block(layer: Layer) -> bool:
    """Beside a RAM of blocks or of weights, a FIFO is too small a saving to pay for with the rate."""
    return not layer.kernel.folds and not layer.kernel.uses_memory and not bits_in(layer.parts(), "ram")
