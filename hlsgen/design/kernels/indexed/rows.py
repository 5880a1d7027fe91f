"""What gathers and scatters share: how rows lie in beats, and how whole blocks pass through their RAM."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .... import limits
from ....graph.node import Node
from ....types import Array, Type
from ...model.config import Spelt
from ...model.kernel import Beats, Kernel
from ...model.layout import Layout
from ...model.parts import Part
from ...model.setting import Setting
from ...numbers import ceil_div
from ..blocks.buffer import Buffer
from ..blocks.flow import Flow

_MOST_SIDE_BY_SIDE = 16
"""Each of those rows costs a copy of the table."""


@dataclass(frozen=True)
class Rows:
    """A row takes several beats, or several lie side by side in one."""

    length: int
    lanes: int
    """Of one row."""
    side: int = 1

    @staticmethod
    def of(node: Node, moved: int, setting: Setting, most_side: int = 1) -> Rows:
        """For the result's rows, of which a frame moves so many: as `lanes` or `target_cycles` ask, or one a clock."""
        length, target = node.shape[-1], setting.target_cycles
        most = min(setting.target.most_lanes(node.type), setting.lanes_option or (node.size if target else length))
        beats = max(ceil_div(length, most), min(target // moved, length) if target else 1)
        lanes, side = (
            most if most == setting.lanes_option and most < length and not target else ceil_div(length, beats),
            1,
        )
        while 2 * side <= min(most // length, most_side, _MOST_SIDE_BY_SIDE) and moved > side * (target or 0):
            side *= 2
        return Rows(length, lanes, side)

    @property
    def beats(self) -> int:
        return ceil_div(self.length, self.lanes)

    def layout(self, batch: int, rows: int) -> Layout:
        if self.side > 1:
            return Layout.rows(batch * rows * self.length, rows * self.length, self.side * self.length)
        return Layout.rows(batch * rows * self.length, self.length, self.lanes)

    def layout_of_addresses(self, batch: int, count: int) -> Layout:
        return Layout.rows(batch * count, count, self.side)


def whole_blocks(blocks: int, given: int, taken: int, distance: int, setting: Setting, most: int) -> Flow:
    """The RAM holds as many as pass while one is written, read and seen by each side to be so, up to `most`."""
    held = min(ceil_div(given + taken + 2 * distance, max(given, taken)), most)
    held = min(held, blocks * setting.frames) if setting.frames else held
    return Flow(blocks, given, taken, given - 1, taken - 1, held * given, distance, setting.frames)


def period_of(flow: Flow) -> int:
    """The clocks from block to block."""
    longer, round_trip = (
        max(flow.input_beats, flow.output_beats),
        flow.input_beats + flow.output_beats + 2 * flow.distance,
    )
    return longer if flow.holds_call else max(longer, ceil_div(round_trip, flow.capacity // flow.input_beats))


@dataclass(frozen=True, eq=False)
class ByAddresses(Buffer):
    """It stores a block whole, and then sends one. Its second input has the addresses."""

    node: Node
    rows: Rows

    sets_pace = True

    def block_clocks(self) -> tuple[Array, Array, Array]:
        """When each beat is stored, when each is sent, and how many are sure to be stored before each is sent.

        A block may take as long to arrive as the RAM has room for, so that no FIFO need collect it first.
        """
        flow, period = self.flow, period_of(self.flow)
        given, taken = flow.input_beats, flow.output_beats
        room = flow.capacity // given * period - taken - 2 * flow.distance
        arrival = given if flow.blocks == flow.frames == 1 else period if flow.holds_call else min(room, period)
        starts = np.arange(flow.blocks)[:, None] * period
        stores = starts + (np.arange(1, given + 1) * arrival - 1) // given
        sends = starts + arrival - 1 + flow.distance + np.arange(taken)
        return stores.ravel(), sends.ravel(), np.arange(1, flow.blocks + 1).repeat(taken) * given

    @property
    def wait(self) -> float:
        return 1 / self.flow.blocks

    @property
    def bursts(self) -> tuple[int, int]:
        return 0, 0


@dataclass(frozen=True)
class UnrolledConfig:
    data_t: Type
    tables: int
    rows: int
    count: int
    row: int
    merge: Spelt | None = None
    start: int | None = None

    @property
    def choices(self) -> int:
        return self.tables * self.rows * self.count * self.row


@dataclass(frozen=True, eq=False)
class Unrolled(Kernel):
    """A gather or a scatter in io_parallel."""

    sizes: UnrolledConfig
    logic: tuple[Part, ...]

    @classmethod
    def of(cls, node: Node, frames: int, sizes: UnrolledConfig, *logic: Part) -> Kernel:
        what = "in io_parallel, its elements times its indices"
        limits.check(what, sizes.choices, limits.PARALLEL_PRODUCTS, "use io_stream")
        inputs = tuple(Beats(x.size * frames, 1) for x in node.inputs)
        return cls(inputs, Beats(node.size * frames, 1), 1, sizes, logic)

    def config(self) -> UnrolledConfig:
        return self.sizes

    def parts(self) -> list[Part]:
        return list(self.logic)
