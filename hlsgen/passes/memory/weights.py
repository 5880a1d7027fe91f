"""Streams the weights of products from memory.

The roles change: a block of vectors is held on chip as a matrix, and the rows of weights pass it as its vectors.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import about
from ...graph.copy import remap
from ...graph.matmul import MatMul
from ...graph.network import Dense
from ...graph.node import Graph, Node, Signature, apply
from ...graph.permute import reshape, transpose
from ...types import Shape, Type
from ..rebuild import rebuild
from .placement import Placement
from .transfers import FetchWeights

_LEAST_USED = 0.9
"""Where no nearby count divides the vectors, the last block is padded."""


@dataclass(frozen=True)
class BoundedMatMul(MatMul):
    """One operand's values are known, and with them the range of the sums."""

    low: int
    high: int

    def infer(self, *inputs: Node) -> Signature:
        a, b = inputs
        shape = (*a.shape[:-1], b.shape[self.order[-1]])
        return Signature.of_range(shape, self.low, self.high, a.type.fraction + b.type.fraction)

    def reordered(self, node: Node, orders: Sequence[Shape]) -> None:  # type: ignore[override]
        return None


def vector_count(node: Node) -> int:
    return node.size // node.shape[-1]


def with_streamed_weights(graph: Graph, placement: Placement) -> Graph:
    def rewrite(node: Node, inputs: list[Node]) -> Node | None:
        halvings = placement.halvings_of("weights", node.names)
        if not isinstance(node.op, Dense) or halvings is None:
            return None
        with about(f"layer {node.names[0]!r}"):
            return _streamed(node, node.op, inputs[0], placement, _block_size(vector_count(node), halvings))

    return rebuild(graph, rewrite)


def _block_size(vectors: int, halvings: int) -> int:
    most = -(-vectors >> halvings)
    divisor = max(size for size in range(1, most + 1) if vectors % size == 0)
    return divisor if divisor >= _LEAST_USED * most else most


def _streamed(node: Node, op: Dense, x: Node, placement: Placement, block: int) -> Node:
    (groups, _, inputs), vectors = op.weights.shape, vector_count(node)
    passes, bus = -(-vectors // block), placement.bus()
    x = remap(reshape(x, (vectors, -1)), {0: np.r_[np.arange(vectors), np.full(passes * block - vectors, -1)]}, x.low)
    weight_bits = Type.holding(int(op.weights.min()), int(op.weights.max()), op.fraction).width
    weights = apply(FetchWeights(bus, bus.lanes_of(weight_bits), op.weights, op.fraction, passes))
    held = reshape(x, (passes, block, groups, 1, inputs))
    sums = apply(BoundedMatMul((0, 2, 3, 4, 1), node.low, node.high), weights, held)
    by_vector = reshape(transpose(sums, (0, 3, 1, 2)), (passes * block, -1))
    return reshape(remap(by_vector, {0: np.arange(vectors)}), node.shape)
