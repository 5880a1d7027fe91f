"""Products of two tensors, of which the second is stored as it arrives (matmul.h)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....graph import matmul
from ....graph.node import Node
from ....walk import Walk
from ...model.kernel import Beats, Kernel, Plan
from ...model.parts import Memory, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, divisors
from ..blocks.buffer import Buffer
from ..blocks.flow import Flow, FlowConfig
from .folding import MOST_MULTIPLIERS, Folding, choose_folding
from .methods import ProductKernel, Products, Tile
from .tiling import Tiling, tile_sizes
from .unrolled_matmul import Matrix, UnrolledMatMul


@dataclass(frozen=True)
class MatMulConfig:
    tile: Tile
    matrix: Matrix
    output_folds: int
    input_folds: int
    last_inputs: int
    matrix_lanes: int
    written_word: Walk
    written_piece: Walk
    read_word: Walk
    flow: FlowConfig


@dataclass(frozen=True, eq=False)
class MatMul(ProductKernel, Buffer):
    tiling: Tiling

    name = "matmul"
    operators = (matmul.MatMul,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        b, tiling = node.inputs[1], Tiling(node, _choose_folding(node, setting))
        *layouts, result = tiling.layouts(_most_lanes(b, setting))
        flow = _flow(tiling, layouts[1].lanes, setting)
        trips = flow.blocks * max(flow.input_beats, flow.output_beats)
        products = Products(node, tiling.folding, setting.multiplier)
        kernel = MatMul(tuple(map(Beats.of, layouts)), Beats.of(result), trips, b.type, flow, tiling, products=products)
        yield Plan(tuple(layouts), (kernel,), result)

    @classmethod
    def clocks_alone(cls, node: Node, frames: int) -> int:
        return ceil_div(frames * node.size * node.inputs[0].shape[-1], MOST_MULTIPLIERS)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        return UnrolledMatMul.of(node, frames, interval)

    @cached_property
    def _walks(self) -> tuple[Walk, Walk, Walk]:
        return self.tiling.walks(self.inputs[1].lanes)

    @property
    def _pieces(self) -> int:
        return math.prod(self.tiling.folding) // self.inputs[1].lanes

    @property
    def _folds(self) -> tuple[int, int]:
        """Of the outputs and of the inputs."""
        _, outputs, inputs = self.tiling.tiled
        return self.tiling.folds(outputs), self.tiling.folds(inputs)

    def config(self) -> MatMulConfig:
        written_word, written_piece, read_word = self._walks
        return MatMulConfig(
            tile=self.products.tile(),
            matrix=Matrix(self.type, *self.tiling.strides_in_word),
            output_folds=self._folds[0],
            input_folds=self._folds[1],
            last_inputs=(self.tiling.sizes[-2] - 1) % self.tiling.folding.inputs + 1,
            matrix_lanes=self.inputs[1].lanes,
            written_word=written_word,
            written_piece=written_piece,
            read_word=read_word,
            flow=self.flow.config(),
        )

    def parts(self) -> list[Part]:
        folding = self.tiling.folding
        ram = Memory("ram", self.flow.capacity // self._pieces, self.type.width, math.prod(folding), is_bindable=True)
        folded = self.products.folded_parts(*self._folds, self.flow.distance)
        return [ram, *folded, *self.control_parts()]

    def schedule(self) -> Schedule:
        """A block may take as long to arrive as the RAM has room for, so that no FIFO need collect it first."""
        flow = self.flow
        given, clocks, period = flow.input_beats, flow.output_beats, self.trips // flow.blocks
        room = flow.capacity // given * period - clocks - 2 * flow.distance
        arrival = given if flow.blocks == flow.frames == 1 else period if flow.holds_call else min(room, period)
        starts = np.arange(flow.blocks)[:, None] * period
        stores = starts + (np.arange(1, given + 1) * arrival - 1) // given
        products = (starts + arrival - 1 + flow.distance + np.arange(clocks)).reshape(-1, *self._folds)
        reads, writes = products[:, 0].ravel(), products[:, :, -1].ravel()
        whole_blocks = np.searchsorted(products.ravel(), writes) // clocks + 1
        needs = np.searchsorted(reads, writes, "right"), whole_blocks * given
        return Schedule(self.trips, (reads, stores.ravel()), writes, needs)

    @property
    def note(self) -> str:
        return f"reuse factor {math.prod(self._folds)}"

    @property
    def wait(self) -> float:
        return 1 / self.flow.blocks

    @property
    def bursts(self) -> tuple[int, int]:
        return 0, 0

    @property
    def least_clocks(self) -> int:
        return self.tiling.clocks


def _most_lanes(x: Node, setting: Setting, asked: int | None = None) -> int:
    return min(setting.target.most_lanes(x.type), asked or setting.lanes_option or x.size)


def _choose_folding(node: Node, setting: Setting) -> Folding:
    (a, b), whole = node.inputs, Folding(1, node.shape[-1], node.inputs[0].shape[-1])
    outputs = [min(setting.pe, whole.outputs)] if setting.pe else []
    inputs = [min(setting.simd, whole.inputs)] if setting.simd else []
    sizes = itertools.product([*tile_sizes(whole.outputs), *outputs], [*tile_sizes(whole.inputs), *inputs])
    choices = [Folding(1, *each) for each in sizes]
    if (axis := Tiling(node, whole).tiled[0]) is not None and not setting.reuse_factor:
        choices += [whole._replace(groups=groups) for groups in divisors(a.shape[axis])[1:]]
    most_inputs, most_outputs = _most_lanes(a, setting, setting.simd), _most_lanes(node, setting, setting.pe)
    fitting = [each for each in choices if each.input_lanes <= most_inputs and each.output_lanes <= most_outputs]

    def clocks(choice: Folding) -> int:
        tiling = Tiling(node, choice)
        return max(tiling.clocks, tiling.layouts(_most_lanes(b, setting))[1].beats)

    plain = Products(node, whole, setting.multiplier)

    def tie_break(choice: Folding) -> tuple[int, ...]:
        return Tiling(node, choice).is_padded, plain.dsps_at(choice, setting.target.fabric), -choice.inputs

    return choose_folding(node, whole, fitting, clocks, setting, tie_break)


def _flow(tiling: Tiling, lanes: int, setting: Setting) -> Flow:
    """The RAM holds whole blocks: as many as pass while one is written, read and seen by each side to be so."""
    written, _, read = tiling.walks(lanes)
    given, clocks = written.trips, read.trips
    blocks, distance = tiling.clocks // clocks, setting.target.distance_for(2 * given)
    held = ceil_div(given + clocks + 2 * distance, max(given, clocks))
    held = min(held, blocks * setting.frames) if setting.frames else held
    return Flow(blocks, given, clocks, given - 1, clocks - 1, held * given, distance, setting.frames)
