"""Products of two tensors in io_parallel (matmul.h)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....graph import matmul
from ....graph.node import Node
from ....types import Type
from ...model.kernel import Beats
from ...model.parts import Part
from .folding import Folding, check_unrolled
from .methods import ProductKernel, Products, Tile


@dataclass(frozen=True)
class Matrix:
    """Where the weights of a tile lie among the second tensor's elements."""

    element_t: Type
    group_stride: int
    output_stride: int
    input_stride: int


@dataclass(frozen=True)
class UnrolledMatMulConfig:
    tile: Tile
    matrix: Matrix
    vectors: int
    matrix_start: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class UnrolledMatMul(ProductKernel):
    frames: int

    name = "matmul"

    @staticmethod
    def of(node: Node, frames: int, interval: int) -> UnrolledMatMul:
        folding, vectors = Folding(1, node.shape[-1], node.inputs[0].shape[-1]), frames * node.size // node.shape[-1]
        check_unrolled(vectors * math.prod(folding))
        inputs = tuple(Beats(x.size * frames, 1) for x in node.inputs)
        products = Products(node, folding, copies=vectors, shared_over=interval)
        return UnrolledMatMul(inputs, Beats(node.size * frames, 1), 1, frames, products=products)

    def config(self) -> UnrolledMatMulConfig:
        node, b = self.products.node, self.products.node.inputs[1]
        assert isinstance(node.op, matmul.MatMul)
        places = np.arange(self.frames * b.size).reshape(self.frames, *b.shape)
        starts = places.transpose(0, *(axis + 1 for axis in node.op.order))[..., 0, 0]
        starts = np.broadcast_to(starts, (self.frames, *node.shape[:-1]))
        inputs, outputs = (math.prod(b.shape[axis + 1 :]) for axis in node.op.order[-2:])
        matrix = Matrix(b.type, 0, outputs, inputs)
        return UnrolledMatMulConfig(self.products.tile(), matrix, starts.size, tuple(starts.ravel().tolist()))

    def parts(self) -> list[Part]:
        return self.products.parts()
