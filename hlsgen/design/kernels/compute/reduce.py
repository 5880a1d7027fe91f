"""Reductions along one run of axes (reduce.h)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph import reduce
from ....graph.node import Node
from ....types import Type
from ...model.config import Spelt
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, index_bits
from ..blocks.delay import line_parts


@dataclass(frozen=True)
class ReduceConfig:
    operation: Spelt
    count: int
    value_t: Type
    index_t: Type | None
    rows: int
    taps: int
    kept: int
    open: int
    distance: int

    defaults = "reduce_defaults"

    @property
    def steps(self) -> int:
        """The beats that go into one result."""
        return ceil_div(self.count, self.taps)


@dataclass(frozen=True, eq=False)
class Reduce(Kernel):
    sizes: ReduceConfig
    is_indexed: bool

    name = "reduce"
    operators = (reduce.Reduce,)

    @staticmethod
    def of(node: Node, beat: tuple[int, int, int], beats: int, target: Target) -> Reduce:
        """For beats of (rows, taps, kept) lanes, which are parts of the tensor's (outer, reduced, inner) axes."""
        op, x = node.op, node.inputs[0]
        assert isinstance(op, reduce.Reduce)
        (rows, taps, kept), (_, count, inner) = beat, _axes(node)
        steps = ceil_div(count, taps)
        open_beats = ceil_div(inner, kept) if steps > 1 else 1
        is_indexed = op.kind.startswith("arg")
        config = ReduceConfig(
            operation=_operation(op, x.type),
            value_t=x.type if is_indexed else node.type,
            index_t=node.type if is_indexed else None,
            rows=rows,
            taps=taps,
            kept=kept,
            count=count,
            open=open_beats,
            distance=target.distance_for(open_beats),
        )
        return Reduce((Beats(math.prod(beat), beats),), Beats(rows * kept, beats // steps), beats, config, is_indexed)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        plans = [
            Plan((given,), (Reduce.of(node, beat, given.beats, setting.target),), result)
            for beat, given, result in _beat_shapes(node, setting)
        ]
        return iter(sorted(plans, key=lambda plan: plan.inputs != setting.offered))

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        outer, count, inner = _axes(node)
        return Reduce.of(node, (frames * outer, count, inner), 1, target)

    def config(self) -> ReduceConfig:
        return self.sizes

    @property
    def _value_bits(self) -> int:
        return self.sizes.value_t.width + (self.sizes.index_t.width if self.sizes.index_t else 0)

    @property
    def least_bits(self) -> int:
        return self.sizes.open * self.output.lanes * self._value_bits if self.sizes.steps > 1 else 0

    def parts(self) -> list[Part]:
        sizes = self.sizes
        updates = self.output.lanes * (sizes.taps - (sizes.steps == 1))
        bits = self._value_bits if sizes.steps > 1 else 0
        line = line_parts(sizes.open, self.output.lanes, bits, sizes.distance, is_bindable=not self.is_indexed)
        control = [*line, Logic("counter", index_bits(sizes.steps))]
        if sizes.operation == _SUM:
            return [*control, Logic("adder", self._value_bits, updates)]
        return [
            *control,
            Logic("comparator", sizes.value_t.width, updates),
            Logic("multiplexer", self._value_bits, updates),
        ]

    def path(self) -> list[Part]:
        """A tree of what `parts` ends with."""
        level = self.parts()[-1 if self.sizes.operation == _SUM else -2 :]
        return level * index_bits(self.sizes.taps)

    def schedule(self) -> Schedule:
        clocks = np.arange(self.trips)
        return Schedule(self.trips, (clocks,), clocks.reshape(-1, self.sizes.steps, self.sizes.open)[:, -1].ravel())


_SUM = Spelt("nnet::sum")


def _operation(op: reduce.Reduce, type: Type) -> Spelt:
    if op.kind == "sum":
        return _SUM
    order = f"float_order<{type.width}>" if type.kind == "float" else "fixed_order"
    largest, indexed, last = (str(flag).lower() for flag in ("max" in op.kind, "arg" in op.kind, op.last))
    return Spelt(f"nnet::extreme<nnet::{order}, {largest}, {indexed}, {last}>")


def _axes(node: Node) -> tuple[int, int, int]:
    """The operand as (outer, reduced, inner)."""
    assert isinstance(node.op, reduce.Reduce)
    (x,) = node.inputs
    count = x.size // node.size
    inner = math.prod(x.shape[node.op.axes[-1] + 1 :]) if count > 1 else 1
    return node.size // inner, count, inner


def _beat_shapes(node: Node, setting: Setting) -> Iterator[tuple[tuple[int, int, int], Layout, Layout]]:
    """Each beat worth trying, with the layouts of the operand and the result."""
    (outer, count, inner), size = _axes(node), node.inputs[0].size
    for kept in setting.units_per_beat(inner, outer * count):
        yield (1, 1, kept), Layout.rows(size, inner, kept), Layout.rows(node.size, inner, kept)
    for taps in setting.units_per_beat(count, outer, inner):
        yield (1, taps, inner), Layout.rows(size, count * inner, taps * inner), Layout.dense(node.size, inner)
    for rows in setting.units_per_beat(outer, 1, count * inner):
        yield (rows, count, inner), Layout.dense(size, rows * count * inner), Layout.dense(node.size, rows * inner)
    offered = setting.offered[0]
    if (result := offered.rescaled(count * inner, inner)) and offered.lanes <= setting.most_lanes:
        yield (offered.lanes // (count * inner), count, inner), offered, result
