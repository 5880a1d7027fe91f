"""Streams the weights of products from memory. The chip holds a band of the image, which all the weights pass.

For a plain product, a band is a block of vectors.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...errors import about
from ...graph.copy import remap
from ...graph.network import Dense, Window
from ...graph.node import Graph, Node, Op, Signature, apply
from ...graph.permute import before_reshapes, reshape, transpose
from ...types import Type
from ..rebuild import rebuild
from .placement import Placement
from .transfers import FetchWeights

_ONE_PIXEL = Window((1, 1), (1, 1), (1, 1), (0, 0), (0, 0))
_LEAST_USED = 0.9
"""Where no nearby count divides the rows, the last band is padded."""
_BANDS_OF_RESULTS = 4
"""About so many wait in the transpose that follows, and in the FIFOs around it."""
_FEWEST_CHANNELS = 16
"""A clock works on the channels of one pixel. With fewer, whole windows are held, so that it can do more."""


@dataclass(frozen=True)
class StreamedDense(Op):
    """Images of (N, H, W, groups, C) and weights of (passes, groups, outputs, taps * C), with a pass for each band.

    They give (N, bands, groups, outputs, rows of a band, columns).
    """

    window: Window
    """With no padding."""
    band_rows: int
    low: int
    high: int
    """Of the sums, as the weights are known."""

    is_matrix_product = True

    def infer(self, *inputs: Node) -> Signature:
        image, weights = inputs
        rows, columns = _places(image, self.window)
        shape = image.shape[0], rows // self.band_rows, *weights.shape[1:3], self.band_rows, columns
        return Signature.of_range(shape, self.low, self.high, image.type.fraction + weights.type.fraction)


def _image_of(x: Node, groups: int) -> tuple[Node, Window]:
    """What a product's operand is the windows of."""
    windows = before_reshapes(x)
    if isinstance(windows.op, Window) and x.shape[-1] == math.prod(windows.shape[-2:]):
        image = windows.inputs[0]
        if image.shape[-1] % groups == 0 and image.shape[-1] // groups >= _FEWEST_CHANNELS:
            return image, windows.op
    return reshape(x, (1, -1, 1, x.shape[-1])), _ONE_PIXEL


def _places(image: Node, window: Window) -> tuple[int, int]:
    _, rows, columns, *_ = window.infer(image).shape
    return rows, columns


class Banding(NamedTuple):
    """About what a product stores on chip, and what it reads from memory for a frame."""

    held_bits: int
    read_bits: int


def bandings_of(node: Node) -> list[Banding]:
    """For each number of halvings, down to bands of one row."""
    assert isinstance(node.op, Dense)
    image, window = _image_of(node.inputs[0], len(node.op.weights))
    (rows, columns), bandings = _places(image, window), []
    for halvings in range((rows - 1).bit_length() + 1):
        band_rows = _rows_in_a_band(rows, halvings)
        bands = -(-rows // band_rows)
        given = (band_rows * min(bands, 2) - 1) * window.strides[0] + window.reach(0)
        results = band_rows * columns * node.shape[-1] * (_BANDS_OF_RESULTS if bands > 1 else 1)
        held = given * window.padded(image, 1) * image.shape[-1] + results
        passes = image.shape[0] * bands
        bandings.append(Banding(held * image.type.width, passes * node.op.weights.size * _weight_bits(node.op)))
    return bandings


def _weight_bits(op: Dense) -> int:
    return Type.holding(int(op.weights.min()), int(op.weights.max()), op.fraction).width


def weight_words(graph: Graph) -> int:
    """Those that one frame reads."""
    fetches = (node.op for node in graph.nodes if isinstance(node.op, FetchWeights))
    return sum(op.passes * -(-op.codes.size // op.lanes) for op in fetches)


def with_streamed_weights(graph: Graph, placement: Placement) -> Graph:
    def rewrite(node: Node, inputs: list[Node]) -> Node | None:
        halvings = placement.halvings_of("weights", node.names)
        if not isinstance(node.op, Dense) or halvings is None:
            return None
        with about(f"layer {node.names[0]!r}"):
            return _streamed(node, node.op, inputs[0], placement, halvings)

    return rebuild(graph, rewrite)


def _rows_in_a_band(rows: int, halvings: int) -> int:
    most = -(-rows >> halvings)
    divisor = max(size for size in range(1, most + 1) if rows % size == 0)
    return divisor if divisor >= _LEAST_USED * most else most


def _padded(image: Node, window: Window, places: tuple[int, int]) -> Node:
    """Just what that many rows and columns of windows cover."""
    maps = {}
    for at, count in enumerate(places):
        indices = np.arange((count - 1) * window.strides[at] + window.reach(at)) - window.before[at]
        maps[1 + at] = np.where((indices >= 0) & (indices < image.shape[1 + at]), indices, -1)
    return remap(image, maps, window.padding if any(window.before + window.after) else image.low)


def _streamed(node: Node, op: Dense, x: Node, placement: Placement, halvings: int) -> Node:
    (groups, outputs, _), bus = op.weights.shape, placement.bus()
    image, window = _image_of(x, groups)
    rows, columns = _places(image, window)
    band_rows = _rows_in_a_band(rows, halvings)
    bands = -(-rows // band_rows)
    image = _padded(image, window, (bands * band_rows, columns))

    by_tap = op.weights.reshape(groups, outputs, -1, math.prod(window.size)).swapaxes(2, 3).reshape(op.weights.shape)
    weights = apply(FetchWeights(bus, bus.lanes_of(_weight_bits(op)), by_tap, op.fraction, image.shape[0] * bands))

    product = StreamedDense(replace(window, before=(0, 0), after=(0, 0)), band_rows, node.low, node.high)
    sums = apply(product, reshape(image, (*image.shape[:-1], groups, -1)), weights)
    by_pixel = reshape(transpose(sums, (0, 1, 4, 5, 2, 3)), (image.shape[0], -1, columns, groups * outputs))
    return reshape(remap(by_pixel, {1: np.arange(rows)}), node.shape)
