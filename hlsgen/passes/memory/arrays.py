"""Reads and writes a box of a `memory` port in bursts, whatever order its stream has.

A tile is one run of memory, or between two ports a run on each side. Tiles change places by their addresses,
and the chip does the rest.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.copy import concatenate, remap
from ...graph.node import Node, apply
from ...graph.permute import reshape
from ...types import Shape
from ...walk import Loop, Walk, strides_of
from .placement import Bus, plain_bits
from .strided import Arrangement, rearranged
from .tiles import Tiles, across_tiles, overlapping, plain, run_extents, tiled, within
from .transfers import Fetch, Runs, Store

_SHORTER_FOR_A_DIVISOR = 0.7
"""A burst may be shorter by this factor, if tiles then divide their axis."""


@dataclass(frozen=True)
class PlainArray:
    port: str
    tensor: Node
    bus: Bus

    @property
    def lanes(self) -> int:
        return self.bus.lanes_of(plain_bits(self.tensor.type))

    @property
    def burst(self) -> int:
        return self.bus.burst_words * self.lanes

    def fetch(self, walk: Walk) -> Node:
        signature = self.tensor.with_shape((walk.trips,))
        return apply(Fetch(self.bus, self.lanes, self.port, self.tensor.size, Runs.of(walk), signature))

    def store(self, x: Node, walk: Walk) -> Node:
        return apply(Store(self.bus, self.lanes, self.port, self.tensor.size, Runs.of(walk)), x)


def _tile_by_tile(box: Arrangement, tiles: Tiles, steps: Shape, order: Shape) -> Walk:
    """Neighbouring tiles lie `steps` indices apart. Within a tile, addresses rise."""
    across = across_tiles(box, tiles.counts, [step * own for step, own in zip(steps, box.strides, strict=True)], order)
    return Walk.over(*across.loops, *map(Loop, tiles.extents, box.strides), start=across.start)


def _runs_for_stream(box: Arrangement, burst: int) -> list[int]:
    """The extents of a tile. Inner axes that the stream carries as they lie are not cut."""
    extents = run_extents(box, burst)
    for axis in reversed(box.axes):
        if box.order[axis] != axis or axis in box.flipped:
            break
        extents[axis] = box.sizes[axis]
    for axis, size in enumerate(box.sizes):
        near = range(extents[axis], int(extents[axis] * _SHORTER_FOR_A_DIVISOR), -1)
        extents[axis] = next((extent for extent in near if size % extent == 0), extents[axis])
    return extents


def _ragged_axis(box: Arrangement, extents: list[int]) -> tuple[int, list[range]] | None:
    """An axis that tiles do not divide, with the indices of the whole tiles and those of the rest."""
    for axis, size in enumerate(box.sizes):
        if rest := size % extents[axis]:
            return axis, [range(size - rest), range(size - rest, size)]
    return None


def _stream_shape(box: Arrangement) -> Shape:
    return tuple(box.sizes[axis] for axis in box.order)


def fetched(array: PlainArray, box: Arrangement) -> Node:
    extents = _runs_for_stream(box, array.burst)
    if ragged := _ragged_axis(box, extents):
        axis, spans = ragged
        return concatenate(
            [fetched(array, box.part(axis, own.start, len(own))) for own in spans], box.order.index(axis)
        )
    tiles = Tiles.covering(box.sizes, extents)
    x = array.fetch(_tile_by_tile(box, tiles, tiles.extents, box.order))
    x = rearranged(x, tiles.sizes, tiled(box.order, box.axes), plain(box.order), within(box.flipped))
    return reshape(x, _stream_shape(box))


def stored(array: PlainArray, box: Arrangement, x: Node) -> list[Node]:
    """The results of the stores that write x into the box."""
    extents, x = _runs_for_stream(box, array.burst), reshape(x, _stream_shape(box))
    if ragged := _ragged_axis(box, extents):
        axis, spans = ragged
        parts = [
            (box.part(axis, own.start, len(own)), remap(x, {box.order.index(axis): np.array(own)})) for own in spans
        ]
        return [done for part in parts for done in stored(array, *part)]
    tiles = Tiles.covering(box.sizes, extents)
    in_tiles = tiled(box.order, box.axes)
    x = rearranged(
        rearranged(x, tiles.sizes, plain(box.order), in_tiles), tiles.sizes, in_tiles, in_tiles, within(box.flipped)
    )
    return [array.store(x, _tile_by_tile(box, tiles, tiles.extents, box.order))]


def copied(source: PlainArray, box: Arrangement, result: PlainArray) -> Node:
    """From a box of one port to the whole of another. Where tiles do not divide an axis, they overlap a little."""
    sizes = _stream_shape(box)
    whole = Arrangement(sizes, strides_of(sizes), 0, tuple(box.axes), frozenset())
    read, written = run_extents(box, source.burst), run_extents(whole, result.burst)
    wanted = [max(read[axis], written[box.order.index(axis)]) for axis in box.axes]
    cuts = [overlapping(size, extent, source.lanes) for size, extent in zip(box.sizes, wanted, strict=True)]
    counts, steps, extents = zip(*cuts, strict=True)
    tiles = Tiles(extents, counts)
    x = source.fetch(_tile_by_tile(box, tiles, steps, box.order))
    x = rearranged(x, tiles.sizes, tiled(box.order, box.axes), tiled(box.order, box.order), within(box.flipped))
    counts, steps, extents = zip(*(cuts[axis] for axis in box.order), strict=True)
    return result.store(x, _tile_by_tile(whole, Tiles(extents, counts), steps, whole.order))
