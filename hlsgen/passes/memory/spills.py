"""Sends permutations and flips of streams through scratch memory.

One that does not fit the chip is three that do: tiles are gathered on chip, change places by their addresses,
and are scattered on chip.
"""

import math
from dataclasses import replace

import numpy as np

from ...errors import about
from ...graph.copy import remap
from ...graph.node import Graph, Node, apply, named
from ...graph.permute import reshape
from ...walk import Walk, strides_of
from ..rebuild import rebuild
from .placement import SHORTEST_BURST_WORDS, Bus, Placement
from .strided import Arrangement, Strided, rearranged
from .tiles import across_tiles, plain, spill_tiles, tiled, within
from .transfers import Spill

_BURSTS_IN_SMALL_BLOCK = 16
"""Unless the user sets the bursts, a block has at least this many. Then the chip holds at most half of it."""
_FULL_ENOUGH = 0.93
"""A word holds whole beats, and so needs no gearbox, if they fill this much of it."""


def chains_of(graph: Graph) -> dict[Node, Strided]:
    """By the last node of each: the longest rows of reshapes, permutations and flips that nothing else reads."""
    chains, outputs = dict[Node, Strided](), set(graph.outputs.values())
    for node in graph.nodes:
        if len(node.inputs) != 1:
            continue
        (x,) = node.inputs
        is_private = x in chains and len(graph.readers[x]) == 1 and x not in outputs
        if is_private and (longer := chains[x].then_whole(node)):
            chains[node] = longer
            del chains[x]
        elif first := Strided.of(x).then_whole(node):
            chains[node] = first
    return {node: chain for node, chain in chains.items() if chain.arrangement().moves}


def word_lanes(bus: Bus, lane_bits: int, stream_lanes: int) -> int:
    """The elements in a word of scratch memory."""
    most = bus.lanes_of(lane_bits)
    in_whole_beats = most - most % stream_lanes
    return in_whole_beats if in_whole_beats >= _FULL_ENOUGH * most else most


def with_spills(graph: Graph, placement: Placement, stream_lanes: int) -> Graph:
    chains, rebuilt = chains_of(graph), {node: node for node in graph.inputs.values()}

    def rewrite(node: Node, inputs: list[Node]) -> Node:
        chain = chains.get(node)
        halvings = placement.halvings_of("block", chain.names) if chain else None
        if chain is None or halvings is None:
            rebuilt[node] = apply(node.op, *inputs)
            return rebuilt[node]
        with named(*chain.names), about(f"layer {chain.names[0]!r}"):
            moved = spilled(rebuilt[chain.base], chain.arrangement(), placement, halvings, stream_lanes)
            rebuilt[node] = reshape(moved, node.shape)
        return rebuilt[node]

    return rebuild(graph, rewrite)


def spilled(x: Node, box: Arrangement, placement: Placement, halvings: int, stream_lanes: int) -> Node:
    """The elements of x, which are the box as it lies, in the order in which a stream carries it."""
    bus = placement.bus(halvings)
    lanes = word_lanes(bus, x.type.width, stream_lanes)
    has_blocks = box.order[0] == 0 and 0 not in box.flipped
    block = x.size // box.sizes[0] if has_blocks else x.size
    modest = block if placement.burst_bytes else max(block // _BURSTS_IN_SMALL_BLOCK, SHORTEST_BURST_WORDS * lanes)
    tiles, inside = spill_tiles(box, min(bus.burst_words * lanes, modest, block), lanes, stream_lanes)
    padded = [count * extent for count, extent in zip(tiles.counts, tiles.extents, strict=True)]

    padding = {axis: np.r_[np.arange(size), np.full(padded[axis] - size, -1)] for axis, size in enumerate(box.sizes)}
    x = remap(reshape(x, box.sizes), padding, x.low)
    x = rearranged(x, tiles.sizes, plain(box.axes), tiled(box.axes, inside))
    order = across_tiles(replace(box, start=0), tiles.counts, strides_of(tiles.counts), box.order)
    x = apply(Spill(bus, lanes, _within_block(order), tiles.size, (x.size,)), x)
    x = rearranged(x, tiles.sizes, tiled(box.order, inside), plain(box.order), within(box.flipped))

    skipped = [padded[axis] - box.sizes[axis] if axis in box.flipped else 0 for axis in box.axes]
    kept = {place: skipped[axis] + np.arange(box.sizes[axis]) for place, axis in enumerate(box.order)}
    return remap(reshape(x, [padded[axis] for axis in box.order]), kept)


def _within_block(order: Walk) -> Walk:
    """Without an outer loop that only counts blocks."""
    first, *inner = order.merged().loops
    counts_blocks = first.stride == math.prod(loop.size for loop in inner)
    return Walk.over(*inner, start=order.start) if counts_blocks else order
