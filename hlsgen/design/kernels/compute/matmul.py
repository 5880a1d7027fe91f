"""Products of two tensors, of which the second is stored as it arrives (matmul.h)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .... import limits
from ....graph import matmul
from ....graph.node import Node
from ....types import Shape, Type
from ....walk import Walk
from ...model.config import Spelt
from ...model.kernel import Beats, Kernel, Plan
from ...model.parts import Logic, Memory, Multipliers, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, divisors
from ..blocks.buffer import Buffer
from ..blocks.delay import line_parts
from ..blocks.flow import Flow, FlowConfig
from ..blocks.products import product_type, product_with_tensor
from .folding import MOST_MULTIPLIERS, Folding, choose_folding, shared
from .tiling import Tiling, tile_sizes


@dataclass(frozen=True)
class Tile:
    data_t: Type
    matrix_t: Type
    sum_t: Type
    product_t: Spelt
    product: Spelt
    groups: int
    outputs: int
    inputs: int
    group_stride: int
    output_stride: int
    input_stride: int

    @staticmethod
    def of(node: Node, folding: Folding, strides: Shape) -> Tile:
        a, b = node.inputs
        functor = Spelt(f"nnet::{product_with_tensor(a, b, has_zeros=a.shape[-1] % folding.inputs > 0)}")
        return Tile(a.type, b.type, node.type, product_type(node), functor, *folding, *strides)

    def parts(self, vectors: int = 1) -> list[Part]:
        bits, terms = (self.data_t.width, self.matrix_t.width), vectors * self.groups * self.outputs * self.inputs
        adders = Logic("adder", sum(bits) + 1, terms)
        if self.product.text.endswith("by_multiplier"):
            return [Multipliers(terms, bits), adders]
        return [adders]


@dataclass(frozen=True)
class MatMulConfig:
    tile: Tile
    output_folds: int
    input_folds: int
    last_inputs: int
    matrix_lanes: int
    written_word: Walk
    written_piece: Walk
    read_word: Walk
    flow: FlowConfig


@dataclass(frozen=True)
class UnrolledConfig:
    tile: Tile
    vectors: int
    matrix_start: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class MatMul(Buffer):
    tiling: Tiling

    name = "matmul"
    operators = (matmul.MatMul,)
    sets_pace = True
    folds = True

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        b, tiling = node.inputs[1], Tiling(node, _choose_folding(node, setting))
        *layouts, result = tiling.layouts(_most_lanes(b, setting))
        flow = _flow(tiling, layouts[1].lanes, setting)
        trips = flow.blocks * max(flow.input_beats, flow.output_beats)
        kernel = MatMul(tuple(map(Beats.of, layouts)), Beats.of(result), trips, b.type, flow, tiling)
        yield Plan(tuple(layouts), (kernel,), result)

    @classmethod
    def clocks_alone(cls, node: Node, frames: int) -> int:
        return ceil_div(frames * node.size * node.inputs[0].shape[-1], MOST_MULTIPLIERS)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        products = frames * node.size * node.inputs[0].shape[-1]
        limits.check("in io_parallel, the number of products", products, limits.PARALLEL_PRODUCTS, "use io_stream")
        inputs = tuple(Beats(x.size * frames, 1) for x in node.inputs)
        return UnrolledMatMul(inputs, Beats(node.size * frames, 1), 1, node, frames, interval)

    @cached_property
    def _walks(self) -> tuple[Walk, Walk, Walk]:
        return self.tiling.walks(self.inputs[1].lanes)

    @property
    def _tile(self) -> Tile:
        return Tile.of(self.tiling.node, self.tiling.folding, self.tiling.strides_in_word)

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
            tile=self._tile,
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
        node, folding, (output_folds, input_folds) = self.tiling.node, self.tiling.folding, self._folds
        ram = Memory("ram", self.flow.capacity // self._pieces, self.type.width, math.prod(folding), is_bindable=True)
        vector_lanes = folding.inputs if output_folds > 1 else 0
        sum_bits = self.output.lanes * node.type.width if input_folds > 1 else 0
        lines = [
            *line_parts(input_folds, vector_lanes, node.inputs[0].type.width, self.flow.distance),
            *line_parts(1, 1, sum_bits, self.flow.distance),
        ]
        return [ram, *self._tile.parts(), *lines, Logic("adder", sum_bits), *self.control_parts()]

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
    def least_bits(self) -> None:
        return None

    @property
    def least_clocks(self) -> int:
        return self.tiling.clocks


@dataclass(frozen=True, eq=False)
class UnrolledMatMul(Kernel):
    node: Node
    frames: int
    shared_over: int
    """The clocks over which the tool may share multipliers."""

    name = "matmul"

    def config(self) -> UnrolledConfig:
        node, (a, b) = self.node, self.node.inputs
        assert isinstance(node.op, matmul.MatMul)
        places = np.arange(self.frames * b.size).reshape(self.frames, *b.shape)
        starts = places.transpose(0, *(axis + 1 for axis in node.op.order))[..., 0, 0]
        starts = np.broadcast_to(starts, (self.frames, *node.shape[:-1]))
        inputs, outputs = (math.prod(b.shape[axis + 1 :]) for axis in node.op.order[-2:])
        tile = Tile.of(node, Folding(1, node.shape[-1], a.shape[-1]), (0, outputs, inputs))
        return UnrolledConfig(tile, starts.size, tuple(starts.ravel().tolist()))

    def parts(self) -> list[Part]:
        config = self.config()
        return shared(config.tile.parts(config.vectors), self.shared_over)

    @property
    def least_bits(self) -> None:
        return None


def _most_lanes(x: Node, setting: Setting) -> int:
    return min(setting.target.most_lanes(x.type), setting.lanes_option or x.size)


def _choose_folding(node: Node, setting: Setting) -> Folding:
    (a, b), whole = node.inputs, Folding(1, node.shape[-1], node.inputs[0].shape[-1])
    choices = [Folding(1, *sizes) for sizes in itertools.product(tile_sizes(whole.outputs), tile_sizes(whole.inputs))]
    if (axis := Tiling(node, whole).tiled[0]) is not None and not setting.reuse_factor:
        choices += [whole._replace(groups=groups) for groups in divisors(a.shape[axis])[1:]]
    most_inputs, most_outputs = _most_lanes(a, setting), _most_lanes(node, setting)
    fitting = [each for each in choices if each.input_lanes <= most_inputs and each.output_lanes <= most_outputs]

    def clocks(choice: Folding) -> int:
        tiling = Tiling(node, choice)
        return max(tiling.clocks, tiling.layouts(_most_lanes(b, setting))[1].beats)

    fitting.sort(key=lambda choice: -choice.inputs)
    return choose_folding(node, whole, fitting, clocks, setting, lambda choice: Tiling(node, choice).is_padded)


def _flow(tiling: Tiling, lanes: int, setting: Setting) -> Flow:
    """The RAM holds whole blocks: as many as pass while one is written, read and seen by each side to be so."""
    written, _, read = tiling.walks(lanes)
    given, clocks = written.trips, read.trips
    blocks, distance = tiling.clocks // clocks, setting.target.distance_for(2 * given)
    held = ceil_div(given + clocks + 2 * distance, max(given, clocks))
    held = min(held, blocks * setting.frames) if setting.frames else held
    return Flow(blocks, given, clocks, given - 1, clocks - 1, held * given, distance, setting.frames)
