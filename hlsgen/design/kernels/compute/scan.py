"""Recurrent layers: the states, their product with the weights, and the cell (scan.h)."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....graph import scan
from ....graph.node import Node
from ....graph.scan import Cell, joint_type
from ....types import Type
from ...model.constant_rows import UNIFORM, ConstantRows
from ...model.epilogue import LaneFunction
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Memory, Multipliers, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, divisors, index_bits
from ..epilogue.lane import Lane
from .folding import MOST_MULTIPLIERS, Folding, check_unrolled, choose_folding, shared
from .methods import ProductKernel, Products, Tile

_CLOCKS: dict[type, int] = {Multipliers: 3, Memory: 2, Logic: 1}
"""What a tool is taken to need for a step of the cell, by its slowest part. One with no part is wiring."""
_SLOWER_BY_DEFAULT = 1.25
"""Most of a step is the wait for its results, so near the fastest folding, multipliers gain next to nothing."""


@dataclass(frozen=True)
class ScanConfig:
    steps: int
    all_units: int
    units: int
    states: int
    shown: int
    state_t: Type
    shown_t: Type
    distance: int | None
    sequences: int | None
    given: int | None
    tile: Tile
    cell: LaneFunction


@dataclass(frozen=True, eq=False)
class Scan(ProductKernel):
    node: Node
    cell: Cell
    units: int
    """That one clock works on."""
    sequences: int
    distance: int
    shared_over: int | None = None
    """In io_parallel, the clocks over which the tool may share multipliers."""

    name = "scan"
    operators = (scan.Scan,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        cell, sequences = _op(node).cell(node), node.shape[0]
        pace = _Pace(node, setting.target.distance + _cell_clocks(cell))
        folding = _choose_folding(pace, setting)
        units, distance, trips = (
            folding.outputs // len(cell.operands.sums),
            pace.distance(folding),
            pace.clocks(folding),
        )
        given, start, result = (Layout.dense(x.size, units * x.shape[-1]) for x in (*node.inputs, node))
        inputs, products = (Beats.of(given), Beats.of(start)), Products(cell.product, folding, setting.multiplier)
        kernel = Scan(inputs, Beats.of(result), trips, node, cell, units, sequences, distance, products=products)
        yield Plan((given, start), (kernel,), result)

    @classmethod
    def clocks_alone(cls, node: Node, frames: int) -> int:
        """At least a clock for each step, so that one step's multipliers can serve them all."""
        return frames * math.prod(node.shape[:2]) * ceil_div(_op(node).product.weights.size, MOST_MULTIPLIERS)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        cell, weights, (sequences, steps, units, _) = _op(node).cell(node), _op(node).product.weights, node.shape
        check_unrolled(frames * sequences * steps * weights.size)
        inputs, result = tuple(Beats(x.size * frames, 1) for x in node.inputs), Beats(node.size * frames, 1)
        products = Products(cell.product, Folding(*weights.shape), None, frames * sequences * steps, interval)
        return Scan(
            inputs, result, 1, node, cell, units, frames * sequences, target.distance, interval, products=products
        )

    @cached_property
    def _lane(self) -> Lane:
        lane = _lane_with_operands(self.cell, self.units)
        lane.compute(self.cell.steps)
        return lane

    @property
    def _folds(self) -> tuple[int, int]:
        """Of the units, and of the inputs of each sum."""
        return self.node.shape[2] // self.units, self.node.shape[2] // self.products.folding.inputs

    def config(self) -> ScanConfig:
        lane, op = self._lane, _op(self.node)
        results = map(lane.code_of, self.cell.results)
        return ScanConfig(
            tile=self.products.tile(),
            cell=LaneFunction(
                joint_type(op.states), self.units, 3, tuple(lane.statements), tuple(results), lane.tables
            ),
            state_t=joint_type(op.states),
            shown_t=self.node.type,
            units=self.units,
            all_units=self.node.shape[2],
            given=len(self.cell.operands.given) if self.shared_over else None,
            states=len(op.states),
            shown=op.shown,
            steps=self.node.shape[1],
            sequences=self.sequences if self.shared_over else None,
            distance=None if self.shared_over else self.distance,
        )

    def parts(self) -> list[Part]:
        if self.shared_over:
            return [*self.products.parts(), *shared(self._lane.parts * self.products.copies, self.shared_over)]
        arithmetic = [*self.products.parts(), *self._lane.parts]
        (unit_folds, input_folds), types = self._folds, _op(self.node).states
        lanes = self.units * len(types)
        states = Memory("ram", 2 * unit_folds, lanes * joint_type(types).width, lanes=lanes)
        vector = Memory("ram", 2 * input_folds, types[0].width, self.products.folding.inputs)
        sum_bits = self.products.folding.outputs * self.cell.product.type.width if input_folds > 1 else 0
        counters = Logic("counter", 2 * index_bits(unit_folds * input_folds) + index_bits(self.trips))
        return [*arithmetic, states, vector, Memory("registers", 1, sum_bits), Logic("adder", sum_bits), counters]

    def path(self) -> list[Part]:
        return (self.products.path() + self._lane.path_to(self.cell.results)) * self.node.shape[1]

    def schedule(self) -> Schedule:
        (unit_folds, input_folds), rest = self._folds, self.distance - 1
        sequences = np.arange(self.sequences)[:, None] * (self.trips // self.sequences)
        steps = unit_folds + rest + np.arange(self.node.shape[1])[:, None] * (unit_folds * input_folds + rest)
        cells = (sequences + (steps + np.arange(1, unit_folds + 1) * input_folds - 1).ravel()).ravel()
        return Schedule(self.trips, (cells, (sequences + np.arange(unit_folds)).ravel()), cells)

    @property
    def note(self) -> str:
        return "" if self.shared_over else f"reuse factor {math.prod(self._folds)}, {self.distance - 1} idle a step"

    @property
    def least_clocks(self) -> int:
        return 1 if self.shared_over else self.sequences * self.node.shape[1] * math.prod(self._folds)


def _op(node: Node) -> scan.Scan:
    assert isinstance(node.op, scan.Scan)
    return node.op


def _lane_with_operands(cell: Cell, units: int) -> Lane:
    (all_units,) = cell.results[0].shape
    rows = ConstantRows.of(((all_units, True),), Layout.dense(all_units, units)) if all_units > 1 else UNIFORM
    assert rows
    lane, used = Lane(units, rows), {x for step in cell.steps for x in step.inputs} | set(cell.results)
    for at, kind in enumerate(cell.operands):
        for place, x in enumerate(kind):
            if x in used:
                lane.read(x, f"x{at}[{len(kind)} * i + {place}]")
    return lane


def _cell_clocks(cell: Cell) -> int:
    """Along its longest path."""
    lane, ready = _lane_with_operands(cell, 1), defaultdict[Node, int](int)
    for step in cell.steps:
        lane.parts.clear()
        lane.compute([step])
        own = max((_CLOCKS[type(part)] for part in lane.parts), default=0)
        ready[step] = max((ready[x] + own for x in step.inputs), default=0)
    return max(ready.values())


@dataclass(frozen=True)
class _Pace:
    """The clocks that a scan takes with some folding."""

    node: Node
    beside_product: int
    """Those of the RAM and the cell."""

    @property
    def whole(self) -> Folding:
        return Folding(*_op(self.node).product.weights.shape)

    def distance(self, folding: Folding) -> int:
        """From reading a state to having stored the next. The sums come from a tree of adders."""
        return self.beside_product + _CLOCKS[Multipliers] + index_bits(folding.inputs + 1)

    def step(self, folding: Folding) -> int:
        return math.prod(self.whole) // math.prod(folding) + self.distance(folding) - 1

    def clocks(self, folding: Folding) -> int:
        start = self.whole.outputs // folding.outputs + self.distance(folding) - 1
        return self.node.shape[0] * (start + self.node.shape[1] * self.step(folding))


def _choose_folding(pace: _Pace, setting: Setting) -> Folding:
    """Each further unit in a clock takes a cell of its own, so one unit gets all its inputs at once first."""
    node, all_units = pace.node, pace.whole.inputs
    gates, widest = pace.whole.outputs // all_units, setting.lanes_option or all_units
    most_units = min(widest, *(setting.target.most_lanes(x.type) // x.shape[-1] for x in (*node.inputs, node)))
    choices = [Folding(1, gates, inputs) for inputs in divisors(all_units)]
    choices += [Folding(1, gates * units, all_units) for units in divisors(all_units) if 1 < units <= most_units]
    if setting.reuse_factor or setting.target_cycles or setting.simd or setting.pe:
        return choose_folding(node, pace.whole, choices, pace.clocks, setting)
    allowed = [choice for choice in choices if math.prod(choice) <= MOST_MULTIPLIERS]
    enough = _SLOWER_BY_DEFAULT * min(map(pace.step, allowed))
    return next(choice for choice in allowed if pace.step(choice) <= enough)
