"""How the product of two tensors is cut into clocks, and where that puts each element of its matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from ....graph.matmul import MatMul
from ....graph.node import Node
from ....types import Shape
from ....walk import Loop, Walk
from ...model.layout import Layout, Span
from ...numbers import ceil_div, divisors
from .folding import Folding

_NEAR = 1.5


@dataclass(frozen=True)
class Tiling:
    """The product's loops, cut into tiles of one clock each. A tile of the matrices is one word of the RAM.

    The loops' axes are the outer ones, then that of the inputs, then that of the outputs.
    """

    node: Node
    folding: Folding

    @property
    def _order(self) -> Shape:
        assert isinstance(self.node.op, MatMul)
        return self.node.op.order

    @cached_property
    def sizes(self) -> Shape:
        return (*self.node.inputs[0].shape, self.node.shape[-1])

    @cached_property
    def arriving(self) -> list[int]:
        """The axes along which the matrices vary, in the order in which they arrive."""
        return [self._order.index(at) for at, size in enumerate(self.node.inputs[1].shape) if size > 1]

    @cached_property
    def tiled(self) -> tuple[int | None, int, int]:
        """The axes of the groups, outputs and inputs. Groups are neighbouring vectors with a matrix each."""
        inputs = len(self.sizes) - 2
        inner = max((axis for axis in range(inputs) if self.sizes[axis] > 1), default=None)
        return inner if inner in self.arriving else None, inputs + 1, inputs

    def tile(self, axis: int) -> int:
        return self.folding[self.tiled.index(axis)] if axis in self.tiled else 1

    def folds(self, axis: int) -> int:
        return ceil_div(self.sizes[axis], self.tile(axis))

    def span(self, axis: int) -> Span:
        """An axis is padded to whole tiles."""
        return Span(self.folds(axis) * self.tile(axis), self.sizes[axis])

    @property
    def is_padded(self) -> bool:
        return not all(self.span(axis).is_full for axis in self.tiled[1:])

    @property
    def clocks(self) -> int:
        return math.prod(map(self.folds, range(len(self.sizes))))

    def layouts(self, most_matrix_lanes: int) -> tuple[Layout, Layout, Layout]:
        """Of the vectors, the matrices and the result."""
        *outer, inputs, outputs = map(self.span, range(len(self.sizes)))
        return (
            Layout.of([*outer, inputs], self.folding.input_lanes),
            Layout.of(map(self.span, self.arriving), self._matrix_lanes(most_matrix_lanes)),
            Layout.of([*outer, outputs], self.folding.output_lanes),
        )

    def inside(self, axis: int) -> list[int]:
        return self.arriving[self.arriving.index(axis) + 1 :]

    @property
    def strides_in_word(self) -> Shape:
        return tuple(math.prod(map(self.tile, self.inside(x))) if x in self.arriving else 0 for x in self.tiled)

    def _matrix_lanes(self, most: int) -> int:
        """The innermost run of a tile, and more of the tile where that arrives next and is needed to keep the rate."""
        lanes, size = 1, math.prod(self.span(axis).size for axis in self.arriving)
        for axis in reversed(self.arriving):
            allowed = [each for each in divisors(self.tile(axis)) if lanes * each <= most]
            enough = (each for each in allowed if lanes > 1 and size // (lanes * each) <= self.clocks)
            taken = next(enough, allowed[-1])
            lanes *= taken
            if taken < self.sizes[axis]:
                break
        return lanes

    def _word_stride(self, axis: int) -> int:
        """How many words apart two neighbouring tiles along an axis lie. Zero if the matrices do not vary along it."""
        return math.prod(map(self.folds, self.inside(axis))) if axis in self.arriving else 0

    def _beats_per_tile(self, axis: int, lanes: int) -> Loop:
        """The beats in which a tile's indices along an axis arrive, and how many pieces of its word apart they are."""
        lanes_inside = math.prod(map(self.tile, self.inside(axis)))
        beats_inside = ceil_div(lanes_inside, lanes)
        return Loop(ceil_div(lanes_inside * self.tile(axis), lanes) // beats_inside, beats_inside)

    def walks(self, lanes: int) -> tuple[Walk, Walk, Walk]:
        """Within one block: the writer's words, which piece of its word each beat is, and the reader's words.

        The outermost loops that both sides have in common count the blocks, and so are in no walk.
        """
        outer = range(len(self.sizes) - 2)
        reading = [axis for axis in (*outer, *self.tiled[1:]) if self.folds(axis) > 1]
        words: list[Loop] = []
        pieces: list[Loop] = []
        for axis in self.arriving:
            counts_blocks = not words and reading[:1] == [axis]
            if counts_blocks:
                reading.pop(0)
            elif self.folds(axis) > 1:
                words.append(Loop(self.folds(axis), self._word_stride(axis)))
                pieces.append(Loop(self.folds(axis)))
            if (within_tile := self._beats_per_tile(axis, lanes)).size > 1:
                words.append(Loop(within_tile.size))
                pieces.append(within_tile)
        read = (Loop(self.folds(axis), self._word_stride(axis)) for axis in reading)
        return Walk.over(*words), Walk.over(*pieces), Walk.over(*read)


def tile_sizes(size: int) -> list[int]:
    """Its divisors, and where those are far apart, as for a prime, sizes that leave little padding."""
    between = {ceil_div(size, ceil_div(size, 1 << bits)) for bits in range(size.bit_length())}
    lone = [tile for tile in between if all(max(tile, each) >= _NEAR * min(tile, each) for each in divisors(size))]
    return sorted([*divisors(size), *lone])
