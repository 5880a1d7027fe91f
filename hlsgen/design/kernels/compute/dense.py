"""Products with a constant matrix, and their folding (dense.h)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .... import limits
from ....graph import network
from ....graph.node import Node
from ....graph.permute import before_reshapes
from ....types import Type
from ...model.config import Rom, Spelt
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, divisors, index_bits
from ..blocks.delay import line_parts
from ..blocks.products import Product, product_type, product_with
from .folding import MOST_MULTIPLIERS, Folding, choose_folding, shared


@dataclass(frozen=True)
class DenseConfig:
    data_t: Type
    sum_t: Type
    product_t: Spelt
    product: Spelt
    groups: int
    outputs: int
    inputs: int
    weight: Rom
    output_folds: int | None = None
    input_folds: int | None = None
    distance: int | None = None
    vectors: int | None = None


@dataclass(frozen=True, eq=False)
class Dense(Kernel):
    node: Node
    folding: Folding
    vectors: int
    distance: int
    shared_over: int | None = None
    """In io_parallel, the clocks over which the tool may share multipliers."""

    name = "dense"
    operators = (network.Dense,)
    sets_pace = True
    folds = True

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        folding, vectors = _choose_folding(node, setting), node.size // node.shape[-1]
        given = Layout.dense(node.inputs[0].size, folding.input_lanes)
        result = Layout.dense(node.size, folding.groups * folding.outputs)
        trips = vectors * _weights(node).size // math.prod(folding)
        distance = setting.target.distance_for(_weights(node).shape[2] // folding.inputs)
        kernel = Dense((Beats.of(given),), Beats.of(result), trips, node, folding, vectors, distance)
        yield Plan((given,), (kernel,), result)

    @classmethod
    def clocks_alone(cls, node: Node, frames: int) -> int:
        return ceil_div(_products(node) * frames, MOST_MULTIPLIERS)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        products = _products(node) * frames
        limits.check("in io_parallel, the number of products", products, limits.PARALLEL_PRODUCTS, "use io_stream")
        given, result = Beats(node.inputs[0].size * frames, 1), Beats(node.size * frames, 1)
        vectors = frames * node.size // node.shape[-1]
        return Dense((given,), result, 1, node, Folding(*_weights(node).shape), vectors, target.distance, interval)

    @property
    def _folds(self) -> Folding:
        """Into how many parts each axis of the weights is cut."""
        return Folding(*(size // part for size, part in zip(_weights(self.node).shape, self.folding, strict=True)))

    @cached_property
    def _product(self) -> Product:
        tiles = _weights(self.node).reshape(
            [size for pair in zip(self._folds, self.folding, strict=True) for size in pair]
        )
        return product_with(tiles.transpose(0, 2, 4, 1, 3, 5).reshape(math.prod(self._folds), -1), self.node.inputs[0])

    def tile(self) -> DenseConfig:
        """What one clock computes."""
        types = self.node.inputs[0].type, self.node.type, product_type(self.node)
        return DenseConfig(*types, Spelt(f"nnet::{self._product.functor}"), *self.folding, Rom(self._product.table))

    def config(self) -> DenseConfig:
        if self.shared_over:
            return replace(self.tile(), vectors=self.vectors)
        folds, weight = self._folds, Rom(self._product.table, counted=True)
        return replace(
            self.tile(), weight=weight, output_folds=folds.outputs, input_folds=folds.inputs, distance=self.distance
        )

    def arithmetic_parts(self) -> list[Part]:
        product, x_bits = self._product, self.node.inputs[0].type.width
        weights = Rom(product.table).memory()
        copies = self.vectors if self.shared_over else 1
        term_bits = 1 if product.functor == "by_xnor" else x_bits + weights.word_bits // product.table.shape[1]
        additions = max(int(np.count_nonzero(product.table.any(axis=0))) - self.folding.output_lanes, 0) * copies
        return [weights, *product.parts(x_bits, copies), Logic("adder", term_bits + 1, additions)]

    def parts(self) -> list[Part]:
        folds, arithmetic, x_bits = self._folds, self.arithmetic_parts(), self.node.inputs[0].type.width
        if self.shared_over:
            return shared(arithmetic, self.shared_over)
        stored_lanes = self.folding.inputs if folds.outputs > 1 else 0
        sum_bits = self.output.lanes * self.node.type.width if folds.inputs > 1 else 0
        lines = line_parts(folds.inputs, stored_lanes, x_bits, self.distance) + line_parts(
            1, 1, sum_bits, self.distance
        )
        return [*arithmetic, *lines, Logic("adder", sum_bits), Logic("counter", 2 * index_bits(math.prod(folds)))]

    def schedule(self) -> Schedule:
        clocks = np.arange(self.trips).reshape(-1, self._folds.outputs, self._folds.inputs)
        return Schedule(self.trips, (clocks[:, 0].ravel(),), clocks[:, :, -1].ravel())

    @property
    def note(self) -> str:
        return "" if self.shared_over else f"reuse factor {math.prod(self._folds)}"

    @property
    def least_bits(self) -> None:
        return None

    @property
    def least_clocks(self) -> int:
        return self.trips


def _weights(node: Node) -> np.ndarray:
    assert isinstance(node.op, network.Dense)
    return node.op.weights


def _products(node: Node) -> int:
    return node.size * int(_weights(node).shape[2])


def _choose_folding(node: Node, setting: Setting) -> Folding:
    (groups, outputs, inputs), source = _weights(node).shape, before_reshapes(node.inputs[0])
    vectors, idle, cap = node.size // node.shape[-1], 0, setting.lanes_option
    result_lanes = min(setting.target.most_lanes(node.type), cap or node.size)
    if isinstance(source.op, network.Window):
        # `lanes` counts channels, each with all its taps. No product runs while the window passes other pixels.
        cap = cap and cap * source.shape[-1]
        idle = source.shape[0] * math.prod(source.op.padded(source.inputs[0], axis) for axis in (0, 1)) - vectors
    most_lanes = min(setting.target.most_lanes(node.inputs[0].type), cap or node.inputs[0].size)
    choices = [Folding(1, some, part) for some in divisors(outputs) for part in divisors(inputs)]
    choices += [Folding(some, outputs, inputs) for some in divisors(groups)[1:]]

    def folds(choice: Folding) -> int:
        return int(groups * outputs * inputs // math.prod(choice))

    def held_bits(choice: Folding) -> int:
        """In registers: the whole windows from which a beat is cut, and the sums with their epilogue."""
        taken = math.lcm(choice.input_lanes, source.shape[-1]) * node.inputs[0].type.width
        return taken + 2 * choice.output_lanes * node.type.width

    def clocks(choice: Folding) -> int:
        results = groups * outputs // (choice.groups * choice.outputs)
        pauses = ceil_div(choice.groups * choice.outputs, result_lanes) - 1
        return int(idle + vectors * (folds(choice) + pauses * results))

    fitting = [choice for choice in choices if choice.input_lanes <= most_lanes]
    whole = Folding(groups, outputs, inputs)
    if isinstance(source.op, network.Window):
        return choose_folding(node, whole, fitting, clocks, setting, tie_break=held_bits)
    return choose_folding(node, whole, fitting, clocks, setting)
