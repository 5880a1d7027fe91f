"""Which steps free a number of block RAMs at the least cost in traffic: moving something out, or halving it."""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from ....graph.network import Dense
from ....graph.node import Graph
from ....passes.memory.placement import Holder, Placement
from ....passes.memory.spills import chains_of
from ....passes.memory.weights import Banding, bandings_of
from ...kernels.memory.transfers import Mover
from ...model.design import Design, Layer
from ...model.parts import fifo_parts, resources_of

_BLOCK_BITS = 18 * 1024
_BLOCKS_FOR_BURSTS = 8
"""About what the FIFOs of words take themselves. A saving of less is not worth the kernels' logic."""
_LEFT_AFTER_HALVING = {"block": 0.7, "port": 0.5, "fifo": 0.5}
"""The share of its RAM that a holder keeps when its bursts are halved. A block's goes with the root."""


@dataclass(frozen=True)
class Movable:
    """The layers whose storage can lie outside."""

    blocks: frozenset[str]
    bandings: dict[str, list[Banding]]
    """For those with weights, by the number of halvings."""

    @staticmethod
    def of(graph: Graph) -> Movable:
        """The graph has its permutations merged."""
        products = [node for node in graph.nodes if isinstance(node.op, Dense)]
        blocks = frozenset(name for chain in chains_of(graph).values() for name in chain.names)
        return Movable(blocks, {name: bandings_of(node) for node in products for name in node.names})

    def __contains__(self, layer: str) -> bool:
        return layer in self.blocks or layer in self.bandings


class _Step(NamedTuple):
    rank: float
    """The lowest is taken first."""
    holder: Holder
    halvings: int
    freed: float
    left: float


def steps_that_free(blocks: float, design: Design, movable: Movable, most_in_tables: float) -> dict[Holder, int]:
    """New counts of halvings. No table can lie in UltraRAM, so those must also come down to `most_in_tables`."""
    placement = design.placement
    assert placement
    held = _blocks_by_holder(design, placement, movable)
    tables = {x: held[x] for x in held if x.kind == "weights" and x not in placement.halvings}
    in_tables, taken = sum(tables.values()), dict[Holder, int]()

    def after(holder: Holder, halvings: int | None, blocks: float) -> list[_Step]:
        if holder.kind == "weights":
            return _fewer_rows(holder, halvings, blocks, movable.bandings[holder.name])
        return _shorter_bursts(holder, halvings, blocks, placement)

    counts = {x: placement.halvings.get(x, 0 if x.kind == "port" else None) for x in held}
    waiting = sorted(step for holder, count in counts.items() for step in after(holder, count, held[holder]))
    while waiting and (blocks > 0 or in_tables > most_in_tables):
        step = heapq.heappop(waiting)
        if blocks <= 0 and step.holder not in tables:
            continue
        taken[step.holder], blocks = step.halvings, blocks - step.freed
        in_tables -= tables.pop(step.holder, 0)
        for following in after(step.holder, step.halvings, step.left):
            heapq.heappush(waiting, following)
    return taken


def _shorter_bursts(holder: Holder, halvings: int | None, blocks: float, placement: Placement) -> list[_Step]:
    """The next step, if there is one. The largest savings come first."""
    if halvings is None:
        freed = blocks - _BLOCKS_FOR_BURSTS
        return [_Step(-freed, holder, 0, freed, 0)] if freed >= _BLOCKS_FOR_BURSTS else []
    left = blocks * _LEFT_AFTER_HALVING[holder.kind]
    can_halve = blocks > _BLOCKS_FOR_BURSTS and placement.bus(halvings + 1) != placement.bus(halvings)
    return [_Step(left - blocks, holder, halvings + 1, blocks - left, left)] if can_halve else []


def _fewer_rows(holder: Holder, halvings: int | None, blocks: float, bandings: list[Banding]) -> list[_Step]:
    """The same for weights. A saving counts less, the more bits it adds to the traffic for each that it frees."""
    steps, read_now = [], 0 if halvings is None else bandings[halvings].read_bits
    for count, (held_bits, read_bits) in enumerate(bandings):
        if halvings is None:
            left = held_bits / _BLOCK_BITS + _BLOCKS_FOR_BURSTS  # at the least. A later round sees the rest.
        else:
            left = blocks * held_bits / bandings[halvings].held_bits
        if left < blocks and read_bits > read_now:
            worth = min((blocks - left) * _BLOCK_BITS / (read_bits - read_now), 1)
            steps.append((worth, _Step((left - blocks) * worth, holder, count, blocks - left, left)))
    return [max(steps)[1]] if steps else []


def _blocks_by_holder(design: Design, placement: Placement, movable: Movable) -> Counter[Holder]:
    """The block RAMs that each would take with no UltraRAM."""
    held, fabric = Counter[Holder](), design.target.fabric
    for layer in design.layers:
        if holder := _holder_of(layer, placement, movable):
            held[holder] += resources_of(layer.parts(), fabric).bram18
    for fifo in design.fifos:
        channel, ends = fifo.channel, (design.layers[fifo.reader], design.layers[fifo.writer])
        mover = next((layer for layer in ends if isinstance(layer.kernel, Mover)), None)
        holder = _holder_of(mover, placement, movable) if mover else Holder("fifo", channel.identifier)
        if holder and all(placement.on_chip.isdisjoint(layer.names) for layer in ends):
            held[holder] += resources_of(
                fifo_parts(design.depths[channel.identifier], channel.beat_bits), fabric
            ).bram18
    return +held


def _holder_of(layer: Layer, placement: Placement, movable: Movable) -> Holder | None:
    """What a layer's RAM shrinks with."""
    if not placement.on_chip.isdisjoint(layer.names):
        return None
    if layer.kernel.folds and layer.names[0] in movable.bandings:
        return Holder("weights", layer.names[0])
    if layer.kernel.is_lockstep:
        return None
    if ports := [name for name in layer.names if name in placement.ports]:
        return Holder("port", ports[0])
    outside = [holder for holder in placement.halvings if holder.name in layer.names]
    if outside:
        return outside[0]
    return Holder("block", layer.names[0]) if layer.names[0] in movable.blocks and not layer.kernel.folds else None
