"""Sliding windows, on line buffers (window.h)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....graph import network
from ....graph.node import Node
from ....types import Array, Type
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import divisors, index_bits, largest_divisor
from ..blocks.delay import line_parts
from .wire import Wire


@dataclass(frozen=True)
class WindowAxis:
    size: int
    pad_before: int
    pad_after: int
    taps: int
    stride: int
    dilation: int

    @staticmethod
    def of(node: Node, axis: int) -> WindowAxis:
        op = node.op
        assert isinstance(op, network.Window)
        size = node.inputs[0].shape[axis + 1]
        return WindowAxis(size, op.before[axis], op.after[axis], op.size[axis], op.strides[axis], op.dilations[axis])

    @property
    def padded(self) -> int:
        return self.pad_before + self.size + self.pad_after

    def image_places(self) -> Array:
        """Where the image lies in the padded axis."""
        return np.arange(self.pad_before, self.pad_before + self.size)

    def window_ends(self) -> Array:
        """Where each window has its last tap."""
        return np.arange((self.taps - 1) * self.dilation, self.padded, self.stride)

    def tap_pixels(self) -> Array:
        """By window and tap, the pixel of the image. Those outside it are padding."""
        return self.window_ends()[:, None] - np.arange(self.taps)[::-1] * self.dilation - self.pad_before


@dataclass(frozen=True)
class WindowConfig:
    data_t: Type
    rows: WindowAxis
    columns: WindowAxis
    channels: int
    lanes: int
    padding: int
    distance: int

    @property
    def pixel_beats(self) -> int:
        return self.channels // self.lanes


@dataclass(frozen=True, eq=False)
class Window(Kernel):
    sizes: WindowConfig

    name = "window"
    operators = (network.Window,)
    sets_pace = True

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        assert isinstance(node.op, network.Window)
        (x,), rows, columns = node.inputs, WindowAxis.of(node, 0), WindowAxis.of(node, 1)
        pixels = x.shape[0] * rows.padded * columns.padded
        lanes = _channel_lanes(node, pixels, setting)
        beats = x.shape[3] // lanes
        distance = setting.target.distance_for(rows.dilation * columns.padded * beats)
        config = WindowConfig(x.type, rows, columns, x.shape[3], lanes, node.op.padding, distance)
        given, result = Layout.dense(x.size, lanes), Layout.dense(node.size, lanes * node.shape[-1])
        yield Plan((given,), (Window((Beats.of(given),), Beats.of(result), pixels * beats, config),), result)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        """Wiring, by (image, row, column, channel, row of the tap, column of the tap)."""
        assert isinstance(node.op, network.Window)
        (x,) = node.inputs
        images, (height, width, channels) = frames * x.shape[0], x.shape[1:]
        row = WindowAxis.of(node, 0).tap_pixels()[:, None, None, :, None]
        column = WindowAxis.of(node, 1).tap_pixels()[:, None, None, :]
        image, channel = np.arange(images).reshape(-1, 1, 1, 1, 1, 1), np.arange(channels)[:, None, None]
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        table = np.where(inside, ((image * height + row) * width + column) * channels + channel, frames * x.size)
        return Wire.of(table.ravel(), [frames * x.size], 1, node.type, node.op.padding)

    def config(self) -> WindowConfig:
        return self.sizes

    def parts(self) -> list[Part]:
        sizes, rows, columns = self.sizes, self.sizes.rows, self.sizes.columns
        width, bits = sizes.data_t.width, sizes.lanes * sizes.data_t.width
        above, before = (rows.taps - 1) * sizes.lanes, (columns.taps - 1) * rows.taps * sizes.lanes
        return [
            *line_parts(
                rows.dilation * columns.padded * sizes.pixel_beats, above, width, sizes.distance, is_bindable=True
            ),
            *line_parts(columns.dilation * sizes.pixel_beats, before, width, sizes.distance),
            Logic("counter", index_bits(self.trips) + 8),
            Logic("multiplexer", bits),
        ]

    def schedule(self) -> Schedule:
        rows, columns = self.sizes.rows, self.sizes.columns
        clocks = np.arange(self.trips).reshape(-1, rows.padded, columns.padded, self.sizes.pixel_beats)
        reads = clocks[:, rows.image_places()][:, :, columns.image_places()]
        return Schedule(
            self.trips, (reads.ravel(),), clocks[:, rows.window_ends()][:, :, columns.window_ends()].ravel()
        )

    @property
    def least_bits(self) -> None:
        return None


def _channel_lanes(node: Node, pixels: int, setting: Setting) -> int:
    """The channels of one clock. Their taps must gather or split into the wanted lanes, or else fit one word."""
    channels, taps = node.shape[-2:]
    most = largest_divisor(channels, min(setting.most_lanes, setting.lanes_option or channels))
    wanted, windows = setting.wanted.lanes if setting.wanted else None, math.prod(node.shape[:3])

    def suits(lanes: int) -> bool:
        if wanted is None:
            return lanes == 1 or lanes * taps <= setting.target.most_lanes(node.type)
        return lanes * taps % wanted == 0 or wanted % (lanes * taps) == 0

    def clocks(lanes: int) -> int:
        parts = max(lanes * taps // wanted, 1) if wanted else 1
        return channels // lanes * (pixels + windows * (parts - 1))

    suitable = [lanes for lanes in divisors(channels) if suits(lanes)] or [most]
    in_time = [lanes for lanes in suitable if lanes <= most and clocks(lanes) <= (setting.target_cycles or 0)]
    return in_time[0] if in_time else min(suitable, key=lambda lanes: (lanes > most, abs(lanes - most)))
