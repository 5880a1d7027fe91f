"""The plans for a transpose. Each chains kernels that move beats, and kernels that move the lanes within them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...graph.node import Node
from ...permute_config import permute_config_gen
from ...types import Type
from ..kernels.move.digits import Cut, Digit, Digits
from ..kernels.move.movement import Transposition
from ..kernels.move.reorder import Reorder
from ..kernels.move.shuffle import Shuffle
from ..kernels.move.swap import Swap
from ..kernels.move.wire import Wire
from ..model.kernel import Kernel, Plan
from ..model.layout import Layout, Span
from ..model.setting import Setting
from ..numbers import ceil_div, round_up
from ..tradeoffs import HOPELESS_RATE, LONG_SIDE_BEATS, NEEDLESS_RATE


def transpose_plans(node: Node, setting: Setting) -> Iterator[Plan]:
    job = Transposition.of(node)
    shape = job.block.from_shape
    if len(shape) < 2:
        return
    overlaps = not setting.frames == job.blocks == 1
    is_swap = job.block.perm in ((1, 0), (1, 0, 2))
    is_long = max(shape[:2]) * math.prod(shape[2:]) >= LONG_SIDE_BEATS * setting.port_lanes
    goal = setting.storage_goal(job.block.size, node.type, in_place=is_swap and (is_long or shape[0] == shape[1]))
    for plan in _in_one_kernel(job, node.type, setting, overlaps):
        yield replace(plan, storage_goal=goal)
    if is_swap and overlaps:
        for plan in _in_one_block(job, node.type, setting):
            yield replace(plan, storage_goal=goal)


def _cuts(job: Transposition, order: Sequence[int], setting: Setting, first: int | None, also: int = 0) -> list[Cut]:
    """Where to end the beats of one side. Those that give `first` lanes come first."""
    cuts: dict[int, Cut] = {}
    inside = 1
    for axis in reversed(order):
        size = job.block.from_shape[axis]
        rows = job.blocks * job.block.size // (size * inside)
        is_last_chance = axis == order[0] or 2 * size * inside > setting.most_lanes
        if rows <= HOPELESS_RATE * setting.cycles or is_last_chance:
            for units in setting.units_per_beat(size, rows, inside, [also] if also else []):
                cuts.setdefault(units * inside if units <= size else -units * inside, Cut(axis, units))
        inside *= size
        if rows <= NEEDLESS_RATE * setting.cycles and inside >= max(setting.neighbours):
            break
    return [cuts[lanes] for lanes in sorted(cuts, key=lambda lanes: lanes != first)]


def _in_one_kernel(job: Transposition, type: Type, setting: Setting, overlaps: bool) -> Iterator[Plan]:
    block = job.block
    for given in _cuts(job, range(len(block.perm)), setting, setting.offered[0].lanes):
        lanes = given.units * block.input_stride(given.axis)
        for taken in _cuts(job, block.perm, setting, setting.wanted.lanes if setting.wanted else lanes, lanes):
            if digits := Digits.of(job, given, taken):
                for in_place in (True, False) if overlaps and digits.is_own_inverse else (False,):
                    yield Plan((digits.input,), _chain(digits, job.blocks, type, setting, in_place), digits.output)


def _chain(digits: Digits, blocks: int, type: Type, setting: Setting, in_place: bool) -> tuple[Kernel, ...]:
    """The kernel with the RAM, and wiring on a side whose lanes are in another order than that kernel's."""
    if digits.input_only or digits.output_only:
        stored: Kernel = Swap.of(digits, blocks, type, setting, in_place)
    else:
        order, lanes = digits.beat_order(), digits.input.lanes
        stored = Reorder.strided(order, order.trips, blocks, lanes, type, setting, in_place, digits.padded)
    before = _wiring(digits.input_lanes, digits.input_only + digits.shared, digits.input.beats, type)
    after = _wiring(digits.output_only + digits.shared, digits.output_lanes, digits.output.beats, type)
    return (*before, stored, *after)


def _wiring(given: list[Digit], taken: list[Digit], beats: int, type: Type) -> list[Kernel]:
    if given == taken:
        return []
    within_beat = permute_config_gen("", [digit.size for digit in given], [given.index(digit) for digit in taken])
    return [Wire.transposing(within_beat, beats, type)]


def _in_one_block(job: Transposition, type: Type, setting: Setting) -> Iterator[Plan]:
    """A rectangle of cells. Whole beats change places in one block of RAM, and a thin strip is swapped apart."""
    (rows, columns), cell = job.block.from_shape[:2], math.prod(job.block.from_shape[2:])
    outer = Span(job.blocks, job.blocks)
    for lanes in setting.units_per_beat(cell, job.blocks * rows * columns):
        layout = Layout.rows(job.blocks * job.block.size, cell, lanes)
        cells = _swap_of(job.blocks, rows, columns, round_up(cell, lanes))
        yield Plan((layout,), (Reorder.transposing_in_place(cells, lanes, type, setting),), layout)
    long, short = max(rows, columns), min(rows, columns)
    for across in setting.units_per_beat(long, job.blocks * short, cell):
        lanes, strips = across * cell, ceil_div(long, across)
        if across == 1 or strips == 1:
            continue
        for width in {short, round_up(short, across)}:
            # The long side is cut into strips of one beat. The short side lies across beats, unless it is padded.
            spans = Span(strips * across, long), Span(width, short), Span(cell, cell)
            tall, flat = Layout.of([outer, *spans], lanes), Layout.of([outer, spans[1], spans[0], spans[2]], lanes)
            if not tall.is_valid:
                continue
            if rows == long:
                strip = _strip(_swap_of(job.blocks * strips, across, width, cell), lanes, type, setting)
                beats = Reorder.transposing_in_place(_swap_of(job.blocks, strips, width, lanes), lanes, type, setting)
                yield Plan((tall,), (strip, beats), flat)
            else:
                beats = Reorder.transposing_in_place(_swap_of(job.blocks, width, strips, lanes), lanes, type, setting)
                strip = _strip(_swap_of(job.blocks * strips, width, across, cell), lanes, type, setting)
                yield Plan((flat,), (beats, strip), tall)


def _swap_of(blocks: int, rows: int, columns: int, cell: int) -> Transposition:
    return Transposition(blocks, permute_config_gen("", (rows, columns, cell), (1, 0, 2)))


def _strip(job: Transposition, lanes: int, type: Type, setting: Setting) -> Kernel:
    """The swap of one strip, with the same lanes on both sides."""
    rows, columns, cell = job.block.from_shape
    across = lanes // cell
    if rows % across or columns % across:
        return Shuffle.of(job.block.table, job.block.size, (lanes, lanes), job.blocks, type, setting, job.block)
    digits = Digits.of(job, Cut(1, across), Cut(0, across))
    assert digits
    return Swap.of(digits, job.blocks, type, setting, in_place=False)
