"""Moves out what keeps a design from fitting its part, the largest first, and shortens bursts until it fits."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ....graph.network import Dense
from ....graph.node import Graph
from ....options import Options
from ....passes.memory.all import with_moves_together
from ....passes.memory.placement import Holder, Placement
from ....passes.memory.spills import chains_of
from ....passes.memory.weights import row_count
from ....passes.ports import pack_ports
from ...fifos.timing import FULL_RATE_DEPTH
from ...kernels.memory.transfers import Mover
from ...model.design import Channel, Design, Layer
from ...model.fabric import Resources
from ...model.interface import Interface
from ...model.parts import ULTRA_RAM_BITS
from ...resources.devices import Device
from ...resources.estimate import estimate

_BLOCKS_IN_ULTRA_RAM = ULTRA_RAM_BITS // (18 * 1024)
_SHARE_OF_RAM = 0.9
"""What a design aims at once it has to shrink. That leaves room for the estimate's error."""
_LEFT_AFTER_A_STEP = {"block": 0.7, "port": 0.5, "weights": 0.5, "fifo": 0.5}
"""The share of its RAM that a holder is expected to keep when it is halved. A block's goes with the root."""
_FEWEST_BLOCKS_WORTH_MOVING = 8
"""The FIFOs of words take about so many block RAMs themselves."""
_MOST_ROUNDS = 16

Planner = Callable[[Placement, bool], Design]
"""The second argument says whether to size the FIFOs."""


@dataclass(frozen=True)
class Movable:
    """The layers whose storage can lie outside."""

    blocks: frozenset[str]
    rows: dict[str, int]
    """For those with weights, the vectors or the rows of windows that can share a pass of them."""

    @staticmethod
    def of(graph: Graph) -> Movable:
        """The graph has its permutations merged."""
        products = [node for node in graph.nodes if isinstance(node.op, Dense)]
        blocks = frozenset(name for chain in chains_of(graph).values() for name in chain.names)
        return Movable(blocks, {name: row_count(node) for node in products for name in node.names})

    def __contains__(self, layer: str) -> bool:
        return layer in self.blocks or layer in self.rows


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
    weights = {Holder("weights", name): 0 for name in names if name in movable.rows}
    return placement.with_halvings({Holder("block", name): 0 for name in names if name not in movable.rows} | weights)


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
    """Where nothing more can shrink, the last design that was tried."""
    for _ in range(_MOST_ROUNDS):
        assert design.placement
        used = estimate(design, device.name).total.bram18
        excess = used - _SHARE_OF_RAM * device.capacity.bram18
        steps = _steps(design, design.placement, movable, device, excess) if used > device.capacity.bram18 else {}
        if not steps:
            break
        design = planned(design.placement.with_halvings(steps))
    return design


def _steps(design: Design, placement: Placement, movable: Movable, device: Device, excess: float) -> dict[Holder, int]:
    """New counts of halvings for the largest holders, which are expected to free that many block RAMs."""
    held, tables = _blocks_by_holder(design, placement, movable, device)
    # No table can lie in UltraRAM. So if they alone are too many, nothing else is worth moving.
    if (table_excess := tables.total() - _SHARE_OF_RAM * device.capacity.bram18) > 0:
        held, excess = tables, table_excess
    largest = [(-float(blocks), holder) for holder, blocks in held.items()]
    heapq.heapify(largest)
    steps: dict[Holder, int] = {}
    while largest and excess > 0:
        negative, holder = heapq.heappop(largest)
        count = steps.get(holder, placement.halvings.get(holder, 0 if holder.kind == "port" else None))
        if count is None and -negative >= _FEWEST_BLOCKS_WORTH_MOVING:
            steps[holder], excess = 0, excess + negative
        elif count is not None and _can_halve(holder, count, placement, movable):
            left = negative * _LEFT_AFTER_A_STEP[holder.kind]
            steps[holder], excess = count + 1, excess + negative - left
            heapq.heappush(largest, (left, holder))
    return steps


def _can_halve(holder: Holder, count: int, placement: Placement, movable: Movable) -> bool:
    if holder.kind == "weights":
        return movable.rows[holder.name] > 1 << count
    return placement.bus(count + 1) != placement.bus(count)


def _blocks_by_holder(
    design: Design, placement: Placement, movable: Movable, device: Device
) -> tuple[Counter[Holder], Counter[Holder]]:
    """The block RAMs that each takes or frees UltraRAM for, and those of them that hold weights."""

    def blocks(resources: Resources) -> int:
        return resources.bram18 + _BLOCKS_IN_ULTRA_RAM * resources.uram

    used, held, tables = estimate(design, device.name), Counter[Holder](), Counter[Holder]()
    for layer in design.layers:
        if holder := _holder_of(layer, placement, movable):
            held[holder] += blocks(used.layers[layer.identifier])
            if holder.kind == "weights" and holder not in placement.halvings:
                tables[holder] += used.layers[layer.identifier].bram18
    for fifo in design.fifos:
        ends = design.layers[fifo.reader], design.layers[fifo.writer]
        mover = next((layer for layer in ends if isinstance(layer.kernel, Mover)), None)
        holder = _holder_of(mover, placement, movable) if mover else Holder("fifo", fifo.channel.identifier)
        if holder and all(placement.on_chip.isdisjoint(layer.names) for layer in ends):
            held[holder] += blocks(used.channels[fifo.channel.identifier])
    return +held, +tables


def _holder_of(layer: Layer, placement: Placement, movable: Movable) -> Holder | None:
    """What a layer's RAM shrinks with."""
    if not placement.on_chip.isdisjoint(layer.names):
        return None
    if layer.kernel.folds and layer.names[0] in movable.rows:
        return Holder("weights", layer.names[0])
    if layer.kernel.is_lockstep:
        return None
    if ports := [name for name in layer.names if name in placement.ports]:
        return Holder("port", ports[0])
    outside = [holder for holder in placement.halvings if holder.name in layer.names]
    if outside:
        return outside[0]
    return Holder("block", layer.names[0]) if layer.names[0] in movable.blocks and not layer.kernel.folds else None
