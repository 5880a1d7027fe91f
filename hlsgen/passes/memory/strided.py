"""Reshapes, permutations, flips and slices in a row, as one walk over the tensor that they start from."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...graph.copy import Copy, remap
from ...graph.node import Node
from ...graph.permute import Permute, Reshape, inverse, reshape, transpose
from ...types import Array, Shape
from ...walk import Loop, Walk, strides_of

_Label = TypeVar("_Label", bound=Hashable)


@dataclass(frozen=True)
class Strided:
    base: Node
    walk: Walk
    shape: Shape
    names: tuple[str, ...] = ()
    """Of the layers that move something."""

    @staticmethod
    def of(node: Node) -> Strided:
        return Strided(node, Walk.over(Loop(node.size, 1)), node.shape)

    def axes(self) -> list[list[Loop]] | None:
        """The loops that make each axis, or None if a loop lies across two."""
        waiting, axes = list(self.walk.loops), []
        for size in reversed(self.shape):
            own: list[Loop] = []
            while size > 1:
                loop = waiting.pop()
                taken = min(size, loop.size)
                if size % taken or loop.size % taken:
                    return None
                own.insert(0, Loop(taken, loop.stride))
                if taken < loop.size:
                    waiting.append(Loop(loop.size // taken, loop.stride * taken))
                size //= taken
            axes.append(own)
        return axes[::-1]

    def then(self, node: Node) -> Strided | None:
        """With one more operation, if that still is a walk which visits no element twice."""
        if isinstance(node.op, Reshape):
            return replace(self, shape=node.shape)
        axes, start = self.axes(), self.walk.start
        if axes is None:
            return None
        if isinstance(node.op, Permute):
            axes = [axes[axis] for axis in node.op.perm]
        elif isinstance(node.op, Copy) and len(node.inputs) == 1 and node.op.fill is None:
            for axis, indices in enumerate(node.op.maps[0]):
                if (taken := _taken(axes[axis], indices)) is None:
                    return None
                axes[axis], start = list(taken.loops), start + taken.start
        else:
            return None
        walk = Walk.over(*(loop for own in axes for loop in own), start=start).merged()
        return Strided(self.base, walk, node.shape, (*self.names, *node.names))

    def then_whole(self, node: Node) -> Strided | None:
        """The same, if the operation drops no element either."""
        return self.then(node) if node.size == self.base.size else None

    def arrangement(self) -> Arrangement:
        loops = self.walk.loops
        order = sorted(range(len(loops)), key=lambda at: -abs(loops[at].stride))
        return Arrangement(
            sizes=tuple(loops[at].size for at in order),
            strides=tuple(abs(loops[at].stride) or 1 for at in order),
            start=self.walk.start + sum((loop.size - 1) * loop.stride for loop in loops if loop.stride < 0),
            order=inverse(order),
            flipped=frozenset(axis for axis, at in enumerate(order) if loops[at].stride < 0),
        )


def step_of(indices: Array) -> int | None:
    """The one difference between neighbours, if there is one."""
    steps = np.diff(indices)
    return 1 if not len(steps) else int(steps[0]) if steps[0] and (steps == steps[0]).all() else None


def _taken(loops: Sequence[Loop], indices: Array) -> Walk | None:
    """The walk over these indices of an axis. An axis of several loops can only be taken whole."""
    step, size = step_of(indices), math.prod(loop.size for loop in loops)
    if step is None:
        return None
    if len(indices) == size:
        last = sum((loop.size - 1) * loop.stride for loop in loops)
        return Walk.over(*(Loop(each.size, step * each.stride) for each in loops), start=last if step < 0 else 0)
    if len(loops) > 1:
        return None
    return Walk.over(Loop(len(indices), step * loops[0].stride), start=int(indices[0]) * loops[0].stride)


@dataclass(frozen=True)
class Arrangement:
    """A box in memory, with its axes as they lie there, and the order in which a stream carries it."""

    sizes: Shape
    strides: Shape
    start: int
    order: Shape
    """The axes, outermost in the stream first."""
    flipped: frozenset[int]

    @property
    def axes(self) -> range:
        return range(len(self.sizes))

    @property
    def moves(self) -> bool:
        return bool(self.flipped) or self.order != tuple(self.axes)

    def as_it_lies(self) -> Arrangement:
        return replace(self, order=tuple(self.axes), flipped=frozenset())

    def inverse(self) -> Arrangement:
        """With the result in memory, and the operand as the stream."""
        sizes = tuple(self.sizes[axis] for axis in self.order)
        flipped = frozenset(map(self.order.index, self.flipped))
        return Arrangement(sizes, strides_of(sizes), 0, inverse(self.order), flipped)

    def part(self, axis: int, first: int, count: int) -> Arrangement:
        """Only these of an axis's indices, which are counted as the stream carries them."""
        lowest = self.sizes[axis] - first - count if axis in self.flipped else first
        sizes = (*self.sizes[:axis], count, *self.sizes[axis + 1 :])
        return replace(self, sizes=sizes, start=self.start + lowest * self.strides[axis])


def rearranged(
    x: Node,
    sizes: Mapping[_Label, int],
    given: Iterable[_Label],
    taken: Iterable[_Label],
    flipped: Iterable[_Label] = (),
) -> Node:
    """The elements of x have axes with the labels `given`. Some are flipped, and then all put into another order."""
    before, after = ([label for label in labels if sizes[label] > 1] for labels in (given, taken))
    x = reshape(x, [sizes[label] for label in before])
    x = remap(x, {before.index(label): np.arange(sizes[label])[::-1] for label in flipped if label in before})
    return transpose(x, [before.index(label) for label in after])
