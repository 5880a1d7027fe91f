"""Elementwise layers, changes of beat width and constant tensors (elementwise.h)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ....types import Type
from ...model.epilogue import Epilogue
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.setting import Setting
from ...model.units import Unit
from . import bit_steps, steps  # noqa: F401  (they say how each primitive is spelt)
from .lane import plan_epilogue


@dataclass(frozen=True, eq=False)
class Elementwise(Kernel):
    """Its epilogue does all the work. Where it can, the planner gives that to the kernel before it instead."""

    epilogue: Epilogue

    name = "elementwise"

    @staticmethod
    def running(epilogue: Epilogue, beats: Beats) -> Elementwise:
        return Elementwise((beats,) * epilogue.operands, beats, beats.number, epilogue)

    @staticmethod
    def passing(type: Type, beats: Beats) -> Elementwise:
        return Elementwise.running(Epilogue(type, beats.lanes), beats)

    @staticmethod
    def plans_for(unit: Unit, setting: Setting, fuses: bool) -> Iterator[Plan]:
        """If it `fuses` into its operand's writer, that one's beat will do even if it is too wide for a stream."""
        for layout in dict.fromkeys([*(setting.offered if fuses else ()), *_layouts(unit, setting)]):
            if epilogue := plan_epilogue(unit, layout):
                kernel = Elementwise.running(epilogue, Beats.of(layout))
                yield Plan((layout,) * epilogue.operands, (kernel,), layout)


def _layouts(unit: Unit, setting: Setting) -> Iterator[Layout]:
    """Those of its neighbours, then some that constants which vary along the rows are sure to fit."""
    size = unit.result.size
    yield from (
        layout for layout in (*setting.offered, setting.wanted) if layout and layout.lanes <= setting.most_lanes
    )
    row = next(iter(unit.patterns))[-1][0] if unit.patterns else size
    yield from (Layout.rows(size, row, lanes) for lanes in setting.units_per_beat(row, size // row))
    if row < size:
        yield from (Layout.dense(size, rows * row) for rows in setting.units_per_beat(size // row, 1, row))
