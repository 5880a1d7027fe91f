"""A reshape, a permute and a reshape that have not been built yet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..graph.node import Node, named
from ..graph.permute import reshape, transpose
from ..permute_config import permute_config_gen
from ..types import Shape


def simplify(shape: Sequence[int], perm: Sequence[int]) -> tuple[Shape, Shape]:
    config = permute_config_gen("", shape, perm).simplified()
    return config.from_shape, config.perm


@dataclass(frozen=True)
class View:
    """`base.reshape(factors).transpose(perm).reshape(shape)`, with the permutation simplified."""

    base: Node
    factors: Shape
    perm: Shape
    shape: Shape
    names: tuple[str, ...] = ()

    @staticmethod
    def of(node: Node) -> View:
        return View(node, *simplify([node.size], [0]), node.shape)

    @property
    def moves(self) -> bool:
        return len(self.perm) > 1

    def split(self) -> tuple[Shape, list[list[int]]] | None:
        """Finer factors of the base, and those that make each axis, if the two shapes share a factorization."""
        axes: list[list[tuple[int, int, int]]] = []
        waiting = [(factor, 0, self.factors[factor]) for factor in reversed(self.perm)]
        for size in self.shape:
            axes.append([])
            while size > 1:
                factor, part, length = waiting.pop()
                taken = min(size, length)
                if size % taken or length % taken:
                    return None
                axes[-1].append((factor, part, taken))
                waiting += [(factor, part + 1, length // taken)] * (taken < length)
                size //= taken
        pieces = sorted(piece for axis in axes for piece in axis)
        return tuple(piece[2] for piece in pieces), [[pieces.index(piece) for piece in axis] for axis in axes]

    def permuted(self, perm: Sequence[int], names: tuple[str, ...]) -> View | None:
        """One more permutation, if it merges with this one."""
        if len(simplify(self.shape, perm)[1]) <= 1:
            return replace(self, shape=tuple(self.shape[axis] for axis in perm))
        split = self.split()
        if split is None:
            return None
        factors, order = simplify(split[0], [piece for axis in perm for piece in split[1][axis]])
        shape = tuple(self.shape[axis] for axis in perm)
        return View(self.base, factors, order, shape, names + self.names if len(order) > 1 else ())

    def cheapest_order(self) -> Shape:
        """The order of axes that is nearest to the base's. Axes of size 1 keep their places."""
        split = self.split()
        if split is None:
            return tuple(range(len(self.shape)))
        ranked = iter(sorted((axis for axis, pieces in enumerate(split[1]) if pieces), key=lambda a: min(split[1][a])))
        return tuple(next(ranked) if pieces else axis for axis, pieces in enumerate(split[1]))

    def build(self) -> Node:
        with named(*(self.names or self.base.names)):
            moved = transpose(reshape(self.base, self.factors), self.perm) if self.moves else self.base
            return reshape(moved, self.shape)
