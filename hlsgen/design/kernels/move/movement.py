"""Permutations and copies as their kernels see them: one block, repeated."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....graph.copy import Copy, is_identity
from ....graph.node import Node
from ....graph.permute import Permute
from ....permute_config import PermuteConfig, permute_config_gen
from ....types import Array


@dataclass(frozen=True)
class Transposition:
    """`blocks` times a permutation, with unit axes dropped, adjacent ones merged, and the first axis moving."""

    blocks: int
    block: PermuteConfig

    @staticmethod
    def of(node: Node) -> Transposition:
        assert isinstance(node.op, Permute)
        whole = permute_config_gen(node.names[0], node.inputs[0].shape, node.op.perm).simplified()
        if len(whole.perm) < 2 or whole.perm[0] != 0:
            return Transposition(1, whole)
        blocks, *shape = whole.from_shape
        return Transposition(blocks, permute_config_gen(whole.name, shape, [axis - 1 for axis in whole.perm[1:]]))


@dataclass(frozen=True, eq=False)
class AxisMap:
    """A copy with one source and no fill, from (outer, size, inner) to (outer, len(indices), inner)."""

    outer: int
    size: int
    inner: int
    indices: Array

    @staticmethod
    def of(node: Node) -> AxisMap | None:
        if not isinstance(node.op, Copy) or len(node.inputs) > 1 or node.op.fill is not None:
            return None
        shape, changed = node.inputs[0].shape, changed_axes(node)
        if len(changed) != 1:
            return None
        axis = changed[0]
        return AxisMap(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]), node.op.maps[0][axis])


def changed_axes(node: Node) -> list[int]:
    assert isinstance(node.op, Copy)
    sources = list(zip(node.inputs, node.op.maps, strict=True))
    return [axis for axis in range(node.rank) if not all(is_identity(own[axis], x.shape[axis]) for x, own in sources)]


@dataclass(frozen=True, eq=False)
class Block:
    """Any permutation or copy, as `count` blocks that are each moved in the same way."""

    node: Node
    count: int

    @staticmethod
    def of(node: Node) -> Block:
        if isinstance(node.op, Permute):
            return Block(node, Transposition.of(node).blocks)
        return Block(node, math.prod(node.shape[: min(changed_axes(node), default=node.rank)]))

    @property
    def input_sizes(self) -> tuple[int, ...]:
        return tuple(x.size // self.count for x in self.node.inputs)

    @property
    def size(self) -> int:
        return self.node.size // self.count

    def permutation(self, blocks: int = 1) -> PermuteConfig | None:
        """Of that many blocks, unless the node is a copy."""
        if not isinstance(self.node.op, Permute):
            return None
        block = Transposition.of(self.node).block
        return (block if block.perm else permute_config_gen(block.name, [1], [0])).repeated(blocks)

    def table(self, blocks: int = 1) -> Array:
        """For each element of that many blocks, its place among the sources laid end to end. The fill comes last."""
        if permutation := self.permutation(blocks):
            return permutation.table
        sizes = np.array([*self.input_sizes, 0])
        starts = np.cumsum(sizes) - sizes
        table = self._copied(starts)
        source = np.searchsorted(starts, table, "right") - 1
        first_block = table + starts[source] * (blocks - 1)
        return np.asarray(first_block + np.arange(blocks)[:, None] * sizes[source]).ravel()

    def _copied(self, starts: Array) -> Array:
        node = self.node
        assert isinstance(node.op, Copy)
        first = min(changed_axes(node), default=node.rank)
        table = np.full(node.shape[first:], starts[-1])
        for x, maps, start in zip(node.inputs, node.op.maps, starts, strict=False):
            grids = np.ix_(*maps[first:])
            present = math.prod(grid >= 0 for grid in grids)
            places = np.ravel_multi_index(grids, x.shape[first:], "clip") if grids else 0
            table = np.where(present, start + places, table)
        return table.ravel()
