"""Moves out what keeps a design from fitting its part, the largest first, and shortens bursts until it fits."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ....errors import Error, about
from ....graph.network import Dense
from ....graph.node import Graph
from ....options import Options
from ....passes.memory.all import with_moves_together
from ....passes.memory.placement import Holder, Placement
from ....passes.memory.spills import chains_of
from ....passes.memory.weights import vector_count
from ....passes.ports import pack_ports
from ...fifos.timing import FULL_RATE_DEPTH
from ...kernels.memory.transfers import Mover
from ...model.design import Design, Layer
from ...model.fabric import Resources
from ...model.interface import Interface
from ...model.parts import ULTRA_RAM_BITS, bits_in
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


@dataclass(frozen=True)
class Movable:
    """The layers whose storage can lie outside."""

    blocks: frozenset[str]
    vectors: dict[str, int]
    """For those with weights, how many vectors a frame multiplies by them."""

    @staticmethod
    def of(graph: Graph) -> Movable:
        """The graph has its permutations merged."""
        products = [node for node in graph.nodes if isinstance(node.op, Dense)]
        blocks = frozenset(name for chain in chains_of(graph).values() for name in chain.names)
        return Movable(blocks, {name: vector_count(node) for node in products for name in node.names})


def placed(
    graph: Graph,
    options: Options,
    interfaces: Mapping[str, Interface],
    planned: Callable[[Placement], Design],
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
    design = planned(placement)
    if fifos := _asked_fifos(design, movable):
        design = planned(placement.with_halvings(fifos))
    return _fitted(design, planned, movable, device) if device else design


def _with_asked_layers(placement: Placement, options: Options, movable: Movable) -> Placement:
    """With the blocks and weights that `storage` moves out."""
    names = _external_layers(options)
    weights = {Holder("weights", name): 0 for name in names if name in movable.vectors}
    return placement.with_halvings(
        {Holder("block", name): 0 for name in names if name not in movable.vectors} | weights
    )


def _asked_fifos(design: Design, movable: Movable) -> dict[Holder, int]:
    """For each other layer that `storage` names, the longest FIFO beside it. It refuses one that stores nothing."""
    options, found, served = design.options, {}, set()
    for name in _external_layers(options):
        key = options.layers[name].patterns.get("storage", name)
        beside = [
            fifo.channel
            for fifo in design.fifos
            if name in design.layers[fifo.reader].names + design.layers[fifo.writer].names
            if design.depths[fifo.channel.identifier] > FULL_RATE_DEPTH
        ]
        if name in movable.blocks or name in movable.vectors:
            served.add(key)
        elif beside:
            served.add(key)
            found[Holder("fifo", max(beside, key=lambda c: design.depths[c.identifier] * c.beat_bits).identifier)] = 0
    for key in sorted(
        {options.layers[name].patterns.get("storage", name) for name in _external_layers(options)} - served
    ):
        with about(f"layers[{key!r}]"):
            raise Error(
                "`storage` has no effect there, as the layer has no transposed or flipped block, no weights "
                "and no long FIFO; remove it"
            )
    return found


def _external_layers(options: Options) -> list[str]:
    return [name for name, layer in options.layers.items() if layer.storage == "external"]


def _fitted(design: Design, planned: Callable[[Placement], Design], movable: Movable, device: Device) -> Design:
    """Where nothing more can shrink, the last design that was tried."""
    for rounds in range(_MOST_ROUNDS):
        assert design.placement
        used = estimate(design, device.name)
        excess = used.total.bram18 - (_SHARE_OF_RAM if rounds else 1) * device.capacity.bram18
        steps = _steps(design, design.placement, movable, device, excess) if excess > 0 else {}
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
        return movable.vectors[holder.name] > 1 << count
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
    if layer.kernel.folds and bits_in(layer.parts(), "weights") and layer.names[0] in movable.vectors:
        return Holder("weights", layer.names[0])
    if layer.kernel.is_lockstep:
        return None
    if ports := [name for name in layer.names if name in placement.ports]:
        return Holder("port", ports[0])
    outside = [holder for holder in placement.halvings if holder.name in layer.names]
    if outside:
        return outside[0]
    return Holder("block", layer.names[0]) if layer.names[0] in movable.blocks and not layer.kernel.folds else None
