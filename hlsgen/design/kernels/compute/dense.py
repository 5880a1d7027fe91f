"""Products with a constant matrix, and their folding (dense.h)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph import network
from ....graph.node import Node
from ....graph.permute import before_reshapes
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, divisors, index_bits
from .folding import MOST_MULTIPLIERS, Folding, check_unrolled, choose_folding
from .methods import ProductKernel, Products, Tile


@dataclass(frozen=True)
class DenseConfig:
    tile: Tile
    rows: int
    output_folds: int
    input_folds: int
    distance: int


@dataclass(frozen=True)
class UnrolledDenseConfig:
    tile: Tile
    vectors: int


@dataclass(frozen=True, eq=False)
class UnrolledDense(ProductKernel):
    name = "dense"

    def config(self) -> UnrolledDenseConfig:
        return UnrolledDenseConfig(self.products.tile(), self.products.copies)

    def parts(self) -> list[Part]:
        return self.products.parts()

    @property
    def least_clocks(self) -> int:
        return 1


@dataclass(frozen=True, eq=False)
class Dense(ProductKernel):
    distance: int

    name = "dense"
    operators = (network.Dense,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        folding, vectors = _choose_folding(node, setting), node.size // node.shape[-1]
        given = Layout.dense(node.inputs[0].size, folding.input_lanes)
        result = Layout.dense(node.size, folding.output_lanes)
        trips = vectors * _weights(node).size // math.prod(folding)
        distance = setting.target.distance_for(_weights(node).shape[2] // folding.inputs)
        products = Products(node, folding, setting.multiplier)
        yield Plan((given,), (Dense((Beats.of(given),), Beats.of(result), trips, distance, products=products),), result)

    @classmethod
    def clocks_alone(cls, node: Node, frames: int) -> int:
        return ceil_div(_products(node) * frames, MOST_MULTIPLIERS)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        check_unrolled(_products(node) * frames)
        given, result = Beats(node.inputs[0].size * frames, 1), Beats(node.size * frames, 1)
        vectors = frames * node.size // node.shape[-1]
        products = Products(node, Folding(*_weights(node).shape), copies=vectors, shared_over=interval)
        return UnrolledDense((given,), result, 1, products=products)

    @property
    def _folds(self) -> Folding:
        """Into how many parts each axis of the weights is cut."""
        return Folding(*map(ceil_div, _weights(self.products.node).shape, self.products.folding))

    def config(self) -> DenseConfig:
        folds = self._folds
        return DenseConfig(self.products.tile(), math.prod(folds), folds.outputs, folds.inputs, self.distance)

    def parts(self) -> list[Part]:
        folds = self._folds
        row = Logic("counter", 2 * index_bits(math.prod(folds)))
        return [*self.products.folded_parts(folds.outputs, folds.inputs, self.distance), row]

    def schedule(self) -> Schedule:
        clocks = np.arange(self.trips).reshape(-1, self._folds.outputs, self._folds.inputs)
        return Schedule(self.trips, (clocks[:, 0].ravel(),), clocks[:, :, -1].ravel())

    @property
    def note(self) -> str:
        return f"reuse factor {math.prod(self._folds)}"

    @property
    def least_clocks(self) -> int:
        return self.trips


def _weights(node: Node) -> np.ndarray:
    assert isinstance(node.op, network.Dense | network.LoadedDense)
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
    cap = None if setting.simd else cap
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

    plain = Products(node, Folding(groups, outputs, inputs), setting.multiplier)

    def tie_break(choice: Folding) -> tuple[int, ...]:
        around = held_bits(choice) if isinstance(source.op, network.Window) else -choice.inputs
        needs_gearbox = any(layout.lanes != choice.input_lanes for layout in setting.offered)
        return plain.dsps_at(choice, setting.target.fabric), needs_gearbox, around

    fitting = [choice for choice in choices if choice.input_lanes <= most_lanes]
    return choose_folding(node, plain.folding, fitting, clocks, setting, tie_break)
