"""A recurrence along a sequence: the one primitive under LSTM, GRU and RNN."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..types import Array, Shape, Type
from . import golden
from .network import Dense
from .node import Node, Op, Signature, Source, apply, in_order, named, source
from .record import Record


class Operands(NamedTuple):
    """What a cell computes from. Each is a vector with one value for each unit."""

    given: Sequence[Node]
    sums: Sequence[Node]
    states: Sequence[Node]


class Cell(NamedTuple):
    product: Node
    """All sums, by unit and gate, from the first state."""
    operands: Operands
    steps: Sequence[Node]
    """Constants and elementwise layers, each after its inputs."""
    results: Sequence[Node]


@dataclass(frozen=True, eq=False)
class Scan(Op):
    """In each step, the first state of all units times the weights gives each unit a sum for each of its gates.

    From those, its states and the step's given values, the cell computes the unit's next states.
    The operands are those values, as (sequences, steps, units, values), and the first states, as
    (sequences, units, states). The result has the first few states after each step: (sequences, steps, units, shown).
    """

    product: Dense
    states: tuple[Type, ...]
    """All have one binary point, which is also that of the second operand."""
    steps: tuple[tuple[Op, Shape], ...]
    """The cell: operations, and the numbers of their inputs. The numbers count the cell's operands first."""
    results: Shape
    shown: int

    stored = Record("Scan", "product", "states", "steps", "results", "shown")
    is_matrix_product = True

    @property
    def picked(self) -> bool:  # type: ignore[override]
        return any(op.picked for op, _ in self.steps)

    def cell(self, node: Node) -> Cell:
        with named(*node.names):
            product, operands = _operands(node.inputs[0], self.product, self.states)
            nodes = [x for kind in operands for x in kind]
            for op, inputs in self.steps:
                nodes.append(apply(op, *(nodes[at] for at in inputs)))
        return Cell(product, operands, nodes[-len(self.steps) :], [nodes[at] for at in self.results])

    def infer(self, *inputs: Node) -> Signature:
        type = joint_type(self.states[: self.shown])
        return Signature((*inputs[0].shape[:-1], self.shown), type, type.low, type.high)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        return self.evaluate_with_overflows(node, *codes)[0]

    def evaluate_with_overflows(self, node: Node, *codes: Array) -> tuple[Array, int]:
        cell, overflows = self.cell(node), Counter[str]()
        given, start = (x.reshape(-1, *x.shape[2:]) for x in codes)
        states = list(np.moveaxis(start, -1, 0))
        result = np.empty((len(given), *node.shape[1:]), node.type.code_dtype)
        for step in range(node.shape[1]):
            sums = self.product.evaluate(cell.product, states[0]).reshape(*start.shape[:2], -1)
            operands = [*np.moveaxis(given[:, step], -1, 0), *np.moveaxis(sums, -1, 0), *states]
            values = dict(zip((x for kind in cell.operands for x in kind), operands, strict=True))
            for each in cell.steps:
                values[each] = golden.evaluate(each, values, len(given), overflows)
            states = [values[each] for each in cell.results]
            result[:, step] = np.stack(states[: self.shown], -1)
        return result.reshape(-1, *node.shape), overflows.total()

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return 0 if axis == 0 else None


def joint_type(types: Sequence[Type]) -> Type:
    """Of types with one binary point."""
    return Type.holding(min(each.low for each in types), max(each.high for each in types), types[0].fraction)


def _operands(given: Node, weights: Dense, types: Sequence[Type]) -> tuple[Node, Operands]:
    *_, units, count = given.shape
    states = [source((units,), type) for type in types]
    product = apply(weights, states[0])
    values = [apply(Source(given.with_shape((units,)))) for _ in range(count)]
    sums = [apply(Source(product.with_shape((units,)))) for _ in range(product.size // units)]
    return product, Operands(values, sums, states)


def scan(
    given: Node, start: Node, weights: Dense, types: Sequence[Type], cell: Callable[[Operands], list[Node]], shown: int
) -> Node:
    """`cell` builds the next states, in these types, with elementwise layers."""
    _, operands = _operands(given, weights, types)
    results, known = cell(operands), [x for kind in operands for x in kind]
    assert [x.type for x in results] == list(types)
    steps = in_order(results, known)
    number = {node: at for at, node in enumerate([*known, *steps])}
    listed = tuple((node.op, tuple(number[x] for x in node.inputs)) for node in steps)
    return apply(Scan(weights, tuple(types), listed, tuple(number[x] for x in results), shown), given, start)
