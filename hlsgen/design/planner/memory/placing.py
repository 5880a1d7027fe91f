"""Moves out what keeps a design from fitting its part, the largest first, and shortens bursts until it fits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from ....graph.node import Graph
from ....options import Options
from ....passes.memory.all import with_moves_together
from ....passes.memory.placement import Holder, Placement
from ....passes.ports import pack_ports
from ...fifos.timing import FULL_RATE_DEPTH
from ...model.design import Channel, Design
from ...model.interface import Interface
from ...model.parts import ULTRA_RAM_BITS
from ...resources.devices import Device
from ...resources.estimate import estimate
from .savings import Movable, steps_that_free

_SHARE_OF_RAM = 0.9
"""What a design aims at once it has to shrink. That leaves room for the estimate's error."""
_BLOCKS_IN_ULTRA_RAM = ULTRA_RAM_BITS // (18 * 1024)
_MOST_ROUNDS = 16

Planner = Callable[[Placement, bool], Design]
"""The second argument says whether to size the FIFOs."""


def placed(
    graph: Graph,
    options: Options,
    interfaces: Mapping[str, Interface],
    planned: Planner,
    device: Device | None,
) -> Design:
    """The design with what the user moves out, and what else has to go. Nothing has to for a part that is not known."""
    assert options.memory_bits
    ports = frozenset(name for name, interface in interfaces.items() if interface.is_in_memory)
    on_chip = frozenset(name for name, layer in options.layers.items() if layer.storage == "chip")
    movable = Movable.of(with_moves_together(pack_ports(graph, options)))
    placement = _with_asked_layers(
        Placement(options.memory_bits, options.burst_bytes, ports, on_chip), options, movable
    )
    if device:
        trial = _fitted(planned(placement, False), lambda own: planned(own, False), movable, device)
        placement = trial.placement or placement
    design = planned(placement, True)
    idle = _idle_options(design, movable)
    if fifos := _asked_fifos(design, movable):
        design = planned(placement.with_halvings(fifos), True)
    if device:
        design = _fitted(design, lambda own: planned(own, True), movable, device)
    return replace(design, idle_options=design.idle_options + idle)


def _with_asked_layers(placement: Placement, options: Options, movable: Movable) -> Placement:
    """With the blocks and weights that `storage` moves out."""
    names = _external_layers(options)
    weights = {Holder("weights", name): 0 for name in names if name in movable.bandings}
    return placement.with_halvings(
        {Holder("block", name): 0 for name in names if name not in movable.bandings} | weights
    )


def _asked_fifos(design: Design, movable: Movable) -> dict[Holder, int]:
    """For each other layer that `storage` names, the longest FIFO beside it."""
    longest = (_longest_fifo(design, name) for name in _external_layers(design.options) if name not in movable)
    return {Holder("fifo", channel.identifier): 0 for channel in longest if channel}


def _longest_fifo(design: Design, layer: str) -> Channel | None:
    beside = [
        fifo.channel
        for fifo in design.fifos
        if layer in design.layers[fifo.reader].names + design.layers[fifo.writer].names
        if design.depths[fifo.channel.identifier] > FULL_RATE_DEPTH
        if not (design.layers[fifo.reader].kernel.uses_memory or design.layers[fifo.writer].kernel.uses_memory)
    ]
    return max(beside, key=lambda channel: design.depths[channel.identifier] * channel.beat_bits, default=None)


def _idle_options(design: Design, movable: Movable) -> tuple[tuple[str, str], ...]:
    """The keys of `layers` whose `storage` finds nothing to move out."""
    keys = {
        name: design.options.layers[name].patterns.get("storage", name) for name in _external_layers(design.options)
    }
    served = {key for name, key in keys.items() if name in movable or _longest_fifo(design, name)}
    return tuple((key, "storage") for key in dict.fromkeys(keys.values()) if key not in served)


def _external_layers(options: Options) -> list[str]:
    return [name for name, layer in options.layers.items() if layer.storage == "external"]


def _fitted(design: Design, planned: Callable[[Placement], Design], movable: Movable, device: Device) -> Design:
    """Where nothing makes it fit, the design that came nearest."""
    tried, room = dict[int, Design](), _SHARE_OF_RAM * device.capacity.bram18
    for _ in range(_MOST_ROUNDS):
        used = estimate(design, device.name).total
        # At first, UltraRAM may be idle only because tables cannot lie in it.
        spare = 0 if tried else _BLOCKS_IN_ULTRA_RAM * (device.capacity.uram - used.uram)
        tried[used.bram18] = design
        if used.bram18 <= device.capacity.bram18:
            break
        excess = used.bram18 - room
        steps = steps_that_free(excess - spare, design, movable, room) or steps_that_free(excess, design, movable, room)
        if not steps:
            break
        assert design.placement
        design = planned(design.placement.with_halvings(steps))
    return tried[min(tried)]
