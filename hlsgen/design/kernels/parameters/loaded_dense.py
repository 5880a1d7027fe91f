"""Products with weights that the host can load (loaded_dense.h). They fold as those with constants do."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ....graph import network
from ....graph.node import Node, Source, apply
from ....graph.permute import before_reshapes
from ....passes.parameters import Feed
from ....types import Array
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ..compute.dense import Dense, DenseConfig, UnrolledDense
from ..compute.methods import ProductKernel, in_tiles
from .hold import LoadedTable


@dataclass(frozen=True)
class LoadedDenseConfig(DenseConfig):
    table: LoadedTable


@dataclass(frozen=True, eq=False)
class LoadedDense(Dense):
    table: LoadedTable

    name = "loaded_dense"
    operators = (network.LoadedDense,)  # type: ignore[assignment]
    waits_for_host = True

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        feed, commands = before_reshapes(node.inputs[1]).op, Layout.dense(1, 1)
        assert isinstance(feed, Feed)
        for plan in Dense.plans(_with_weights_as_operand(node), setting):
            (plain,) = plan.kernels
            assert isinstance(plain, Dense)
            codes, vectors = feed.parameter.codes.ravel()[places_of(plain)], node.size // node.shape[-1]
            table = LoadedTable.of(codes, feed.parameter.node.type, vectors, setting.target)
            inputs = (*plain.inputs, Beats.of(commands))
            kernel = LoadedDense(inputs, plain.output, plain.trips, plain.distance, table, products=plain.products)
            yield Plan((*plan.inputs, commands), (kernel,), plan.output)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        plain = Dense.unrolled(_with_weights_as_operand(node), frames, interval, target)
        assert isinstance(plain, UnrolledDense)
        weights = Beats(math.prod(plain.products.folding) * frames, 1)
        return UnrolledLoadedDense((*plain.inputs, weights), plain.output, 1, products=plain.products)

    def config(self) -> LoadedDenseConfig:
        return LoadedDenseConfig(**vars(super().config()), table=self.table)

    def parts(self) -> list[Part]:
        return [*super().parts(), *self.table.parts()]

    def schedule(self) -> Schedule:
        plain = super().schedule()
        return replace(plain, reads=(*plain.reads, np.arange(1)))


@dataclass(frozen=True, eq=False)
class UnrolledLoadedDense(UnrolledDense):
    name = "loaded_dense"


def places_of(kernel: ProductKernel) -> Array:
    """Of its weights in their parameter, by clock and lane."""
    op = kernel.products.node.op
    assert isinstance(op, network.LoadedDense)
    return in_tiles(op.weights, kernel.products.folding)


def _with_weights_as_operand(node: Node) -> Node:
    """The multipliers go by the type of the second operand."""
    assert isinstance(node.op, network.LoadedDense)
    return replace(node, inputs=(node.inputs[0], apply(Source(node.op.parameter))))
