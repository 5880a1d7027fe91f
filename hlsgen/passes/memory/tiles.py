"""Cuts a box into tiles, so that memory sees long bursts while the chip holds little."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...permute_config import permute_config_gen
from ...types import Shape
from ...walk import Loop, Walk
from .strided import Arrangement

_SHORT_BURST = 0.9
"""A tile may fall short of a burst by this factor."""
_PADDING_WEIGHT = 5
"""Padding costs rate, so one percent more of it must save this many percent of storage."""


class Piece(NamedTuple):
    """One of the two axes into which tiles cut an axis."""

    axis: int
    kind: Literal["across", "within"]


@dataclass(frozen=True)
class Tiles:
    extents: Shape
    """Of a tile, along each axis of the box."""
    counts: Shape

    @staticmethod
    def covering(sizes: Shape, extents: Sequence[int]) -> Tiles:
        return Tiles(tuple(extents), tuple(-(-size // extent) for size, extent in zip(sizes, extents, strict=True)))

    @property
    def size(self) -> int:
        return math.prod(self.extents)

    @property
    def sizes(self) -> dict[Piece, int]:
        across = {Piece(axis, "across"): count for axis, count in enumerate(self.counts)}
        return across | {Piece(axis, "within"): extent for axis, extent in enumerate(self.extents)}


def plain(order: Sequence[int]) -> list[Piece]:
    """The pieces of a tensor whose axes have this order."""
    return [Piece(axis, kind) for axis in order for kind in ("across", "within")]


def tiled(across: Sequence[int], inside: Sequence[int]) -> list[Piece]:
    """Those of one that comes tile by tile."""
    return [*(Piece(axis, "across") for axis in across), *within(inside)]


def within(axes: Sequence[int] | frozenset[int]) -> list[Piece]:
    return [Piece(axis, "within") for axis in axes]


def across_tiles(box: Arrangement, counts: Shape, steps: Sequence[int], order: Sequence[int]) -> Walk:
    """Over the tiles' first places. Neighbours along each axis lie `steps` apart, and a flipped one runs backwards."""
    loops = [Loop(counts[axis], -steps[axis] if axis in box.flipped else steps[axis]) for axis in order]
    return Walk.over(*loops, start=box.start + sum((counts[axis] - 1) * steps[axis] for axis in box.flipped))


def run_extents(box: Arrangement, burst: int) -> list[int]:
    """Of the tile that is one run of memory, with at most `burst` elements."""
    extents, run = [1] * len(box.sizes), 1
    for axis in reversed(box.axes):
        if box.strides[axis] != run:
            break
        extents[axis] = min(box.sizes[axis], max(burst // run, 1))
        run *= extents[axis]
        if extents[axis] < box.sizes[axis]:
            break
    return extents


def is_smaller_through_scratch(box: Arrangement, shortest: int, longest: int) -> bool:
    """Whether a port's shortest bursts leave more on chip than the longest do on a way through scratch memory."""
    tiles = Tiles.covering(box.sizes, run_extents(box, shortest))
    return _held(tiles, tiled(box.order, box.axes), plain(box.order), 1) > 2 * math.sqrt(longest * math.prod(box.sizes))


def overlapping(size: int, extent: int, lanes: int) -> tuple[int, int, int]:
    """The count, step and extent of equal tiles that cover an axis exactly, with as little overlap as can be."""
    if extent in (1, size):
        return size // extent, extent, extent
    unit = lanes if size % lanes == 0 and extent >= lanes else 1  # so that runs start at whole words
    units, fewest = size // unit, -(-size // extent)

    def cut(count: int) -> tuple[int, int, int]:
        step = units // count
        return count, step * unit, (units - (count - 1) * step) * unit

    choices = map(cut, range(fewest, min(2 * fewest, units) + 1))
    return min(choices, key=lambda choice: choice[0] * (choice[2] + lanes))


class Spilled(NamedTuple):
    tiles: Tiles
    inside: Shape
    """The order of axes within a tile, as it lies in memory."""


def spill_tiles(box: Arrangement, burst: int, word_lanes: int, stream_lanes: int) -> Spilled:
    """For a box that both arrives and leaves as a stream: the tiles of about a burst that take the least RAM.

    For R x C elements those are h x w = B, with h * C + w * R on chip. That is least at 2 * sqrt(B * R * C).
    """

    def cost(choice: Spilled) -> float:
        tiles, middle = choice.tiles, choice.inside
        gathered = _held(tiles, plain(box.axes), tiled(box.axes, middle), stream_lanes)
        scattered = _held(tiles, tiled(box.order, middle), plain(box.order), stream_lanes)
        flips = sum(2 * math.prod(tiles.extents[x] for x in middle[middle.index(axis) :]) for axis in box.flipped)
        moved = math.prod(tiles.counts) * (tiles.size + -tiles.size % word_lanes)
        return float((gathered + scattered + flips + burst) * (moved / math.prod(box.sizes)) ** _PADDING_WEIGHT)

    tilings = (
        Tiles.covering(box.sizes, extents) for extents in _spill_extents(box, burst * _SHORT_BURST, stream_lanes)
    )
    return min((Spilled(tiles, inside) for tiles in tilings for inside in (tuple(box.axes), box.order)), key=cost)


def _spill_extents(box: Arrangement, least: float, lanes: int) -> Iterator[list[int]]:
    """One axis is cut on each side. What lies inside the cuts on both sides costs nothing more, and is taken whole."""
    place = box.order.index
    for first in box.axes:
        for second in (axis for axis in box.axes if axis >= first and place(axis) <= place(first)):
            whole = [box.sizes[axis] if axis > first and place(axis) > place(second) else 1 for axis in box.axes]
            for along_first in _extents_along(box.sizes[first], lanes) if first != second else [1]:
                whole[first] = along_first
                rest = math.prod(whole)
                enough = [extent for extent in _extents_along(box.sizes[second], lanes) if extent * rest >= least]
                yield from ([*whole[:second], extent, *whole[second + 1 :]] for extent in enough[:4])


def _extents_along(size: int, lanes: int) -> list[int]:
    """Its divisors, and for a size that has few, whole beats that leave little padding."""
    near_powers = {factor << bits for factor in (2, 3, 5, 7) for bits in range(size.bit_length())}
    least_padded = (math.ceil(size / math.ceil(size / extent)) for extent in near_powers)
    small = [each for each in range(1, math.isqrt(size) + 1) if size % each == 0]
    in_beats = (extent + -extent % min(lanes, 1 << extent.bit_length() - 1) for extent in least_padded)
    return sorted({*small, *(size // each for each in small), *(extent for extent in in_beats if extent < size)})


def _held(tiles: Tiles, given: list[Piece], taken: list[Piece], lanes: int) -> float:
    """About the elements that the kernels on chip store for this permutation."""
    sizes = tiles.sizes
    job = permute_config_gen("", [sizes[piece] for piece in given], list(map(given.index, taken))).simplified()
    if len(job.perm) < 2:
        return 0
    outer = 1 if job.perm[0] == 0 else 0
    shape, perm = job.from_shape[outer:], tuple(axis - outer for axis in job.perm[outer:])
    if perm not in ((1, 0), (1, 0, 2)):
        return 2 * math.prod(shape)
    # Two axes change places within one block, and most cheaply if whole beats do.
    has_whole_beats = math.prod(shape[2:]) % lanes == 0 or shape[0] % lanes == shape[1] % lanes == 0
    return math.prod(shape) * (1 if has_whole_beats else 1.25)
