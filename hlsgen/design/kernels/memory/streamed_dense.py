"""Products whose weights stream past the band of an image that the chip holds (streamed_dense.h)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph.node import Node
from ....passes.memory import weights as passes
from ....passes.memory.transfers import FetchWeights
from ....types import Type
from ....walk import Loop, Walk, strides_of
from ...model.kernel import Beats, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...numbers import ceil_div, divisors, index_bits
from ..blocks.delay import line_parts
from ..compute.folding import Folding, choose_folding
from ..compute.methods import ProductKernel, Products, Tile

_SHARE_TO_ARRIVE = 0.5
"""A band arrives within this share of its clocks. Slow is cheap, since the kernels before it can then be narrow."""


@dataclass(frozen=True)
class Bands:
    images: int
    in_image: int
    words: int
    step: int
    capacity: int
    distance: int

    @staticmethod
    def of(node: Node, lanes: int, setting: Setting) -> Bands:
        """The RAM has room for what the next band adds. Where another image follows, that is a whole band."""
        assert isinstance(node.op, passes.StreamedDense)
        image, window, (in_frame, in_image, *_) = node.inputs[0], node.op.window, node.shape
        row_words = math.prod(image.shape[2:]) // lanes
        step = node.op.band_rows * window.strides[0] * row_words
        words = image.shape[1] * row_words - (in_image - 1) * step
        images = in_frame * (setting.frames or 1)
        is_alone = images == 1 and setting.frames
        capacity = words + (step * (in_image > 1) if is_alone else max(words, step))
        return Bands(images, in_image, words, step, capacity, setting.target.distance_for(2 * words))


@dataclass(frozen=True)
class StreamedDenseConfig:
    tile: Tile
    weight_t: Type
    image_lanes: int
    windows: int
    input_folds: int
    outputs: int
    read_word: Walk
    bands: Bands


@dataclass(frozen=True, eq=False)
class StreamedDense(ProductKernel):
    bands: Bands

    name = "streamed_dense"
    operators = (passes.StreamedDense,)
    is_lockstep = False

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        (image, weights), folding = node.inputs, _choose_folding(node, setting)
        lanes, count = folding.inputs, math.prod(node.shape[:2])
        bands, clocks = Bands.of(node, lanes, setting), _clocks(node, lanes) // count
        elements = max(bands.words, bands.step) * lanes
        image_lanes = next((each for each in divisors(lanes) if elements // each <= _SHARE_TO_ARRIVE * clocks), lanes)
        given = Layout.dense(image.size, image_lanes), Layout.dense(weights.size, lanes)
        result, trips = Layout.dense(node.size, 1), count * max(clocks, elements // image_lanes + 2 * bands.distance)
        products = Products(node, folding, setting.multiplier)
        kernel = StreamedDense(tuple(map(Beats.of, given)), Beats.of(result), trips, bands, products=products)
        yield Plan(given, (kernel,), result)

    @property
    def _lanes(self) -> int:
        return self.products.folding.inputs

    @property
    def _count(self) -> int:
        """The bands of a frame."""
        return math.prod(self.products.node.shape[:2])

    @property
    def _windows(self) -> int:
        return math.prod(self.products.node.shape[-2:])

    @property
    def _input_folds(self) -> int:
        return self.products.node.inputs[1].shape[-1] // self._lanes

    def _read_word(self) -> Walk:
        node = self.products.node
        assert isinstance(node.op, passes.StreamedDense)
        window, (_, bands, groups, outputs, *places), image = node.op.window, node.shape, node.inputs[0]
        group_words = image.shape[-1] // self._lanes
        *steps, group_step, _ = strides_of((*image.shape[1:-1], group_words))
        taps = [Loop(window.size[axis], window.dilations[axis] * steps[axis]) for axis in (0, 1)]
        windows = [Loop(places[axis], window.strides[axis] * steps[axis]) for axis in (0, 1)]
        by_output = Loop(bands, self.bands.step), Loop(groups, group_step), Loop(outputs)
        return Walk.over(*by_output, *taps, Loop(group_words, 1), *windows).merged()

    def config(self) -> StreamedDenseConfig:
        return StreamedDenseConfig(
            tile=self.products.tile(),
            weight_t=self.products.node.inputs[1].type,
            image_lanes=self.inputs[0].lanes,
            windows=self._windows,
            input_folds=self._input_folds,
            outputs=math.prod(self.products.node.shape[2:4]),
            read_word=self._read_word(),
            bands=self.bands,
        )

    def parts(self) -> list[Part]:
        node, lanes, bands = self.products.node, self._lanes, self.bands
        image_bits, weight_bits = (lanes * x.type.width for x in node.inputs)
        return [
            Memory("ram", bands.capacity, image_bits, lanes=lanes, is_bindable=True),
            Logic("register", image_bits + weight_bits),
            *line_parts(self._windows, 1, node.type.width if self._input_folds > 1 else 0, bands.distance),
            Logic("adder", node.type.width),
            Logic("counter", 2 * index_bits(self.trips) + 5 * index_bits(bands.capacity)),
            *self.products.parts(),
        ]

    def schedule(self) -> Schedule:
        """What a band adds arrives evenly while the one before is worked on, so that no FIFO need collect it first."""
        bands, period, windows, folds = self.bands, self.trips // self._count, self._windows, self._input_folds
        added = np.resize([bands.words, *[bands.step] * (bands.in_image - 1)], self._count)
        added *= self._lanes // self.inputs[0].lanes
        spread = period - 2 * bands.distance if bands.capacity > bands.words else int(added[0])
        stores = np.concatenate([at * period + np.arange(beats) * spread // beats for at, beats in enumerate(added)])
        starts = np.arange(self._count)[:, None] * period + spread + bands.distance
        reads = (starts + np.arange(0, self.least_clocks // self._count, windows)).ravel()
        writes = (reads[folds - 1 :: folds, None] + np.arange(windows)).ravel()
        needs = np.repeat(added.cumsum(), len(writes) // self._count), np.searchsorted(reads, writes, "right")
        return Schedule(self.trips, (stores, reads), writes, needs)

    @property
    def note(self) -> str:
        return f"each weight serves {self._windows} vector(s)"

    @property
    def wait(self) -> float:
        return 1 / self._count

    @property
    def least_clocks(self) -> int:
        return _clocks(self.products.node, self._lanes)


def _clocks(node: Node, lanes: int) -> int:
    return node.size * node.inputs[1].shape[-1] // lanes


def _choose_folding(node: Node, setting: Setting) -> Folding:
    """More multipliers than the memory can feed gain nothing."""
    image, weights = node.inputs
    assert isinstance(weights.op, FetchWeights)
    most = min(setting.target.most_lanes(x.type) for x in node.inputs)
    choices = [Folding(1, 1, lanes) for lanes in divisors(image.shape[-1]) if lanes <= most]
    fetching = ceil_div(weights.size, weights.op.lanes)
    return choose_folding(
        node, Folding(*weights.shape[1:]), choices, lambda choice: max(_clocks(node, choice.inputs), fetching), setting
    )
