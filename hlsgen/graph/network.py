"""Matrix products and sliding windows, and the convolutions and pools that are made of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..errors import Error
from ..types import Array, Shape, TooWide, signed_bits
from .copy import remap
from .elementwise import require_fixed
from .node import Node, Op, Signature, apply
from .permute import reshape
from .record import Record
from .reduce import Kind, reduce

WeightKey = int | Node
"""How to read an array of weights: as codes with so many fractional bits, or as places in that parameter."""


@dataclass(frozen=True, eq=False)
class Dense(Op):
    """The last axis times a block-diagonal matrix."""

    weights: Array
    """Codes, by group, output and input."""
    fraction: int

    stored = Record("Dense", "weights", "fraction")
    absorbs_permutes = True
    is_matrix_product = True

    def infer(self, *inputs: Node) -> Signature:
        (x,), (groups, outputs, _) = inputs, self.weights.shape
        # Zero is put into the range, so that the bounds hold for partial sums too.
        low, high = min(x.low, 0), max(x.high, 0)
        gains, losses = (part(self.weights, 0).sum(-1, np.int64).astype(object) for part in (np.maximum, np.minimum))
        bounds = int((gains * low + losses * high).min()), int((gains * high + losses * low).max())
        if signed_bits(*bounds) > 64:
            raise TooWide("the sums need more than 64 bits; narrow the input or the weights with `precision`")
        return Signature.of_range((*x.shape[:-1], groups * outputs), *bounds, x.type.fraction + self.fraction)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        # Floats are exact while every partial sum fits their mantissa, and only they get the fast routines.
        exact = np.dtype("f4" if node.type.width <= 24 else "f8" if node.type.width <= 53 else "i8")
        groups, _, inputs = self.weights.shape
        vectors, matrices = codes[0].reshape(-1, groups, inputs), self.weights.astype(exact).swapaxes(1, 2)
        result = np.empty((len(vectors), *self.weights.shape[:2]), node.type.code_dtype)
        batch = max((1 << 17) // (groups * inputs), 64)
        for at in range(0, len(vectors), batch):
            result[at : at + batch] = (vectors[at : at + batch].astype(exact).swapaxes(0, 1) @ matrices).swapaxes(0, 1)
        return result.reshape(-1, *node.shape)

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return axis if axis < node.rank - 1 else None


@dataclass(frozen=True, eq=False)
class LoadedDense(Op):
    """As Dense, with the weights in a parameter, which is the second operand."""

    weights: Array
    """The place of each in the flat parameter, by group, output and input."""
    parameter: Signature

    stored = Record("LoadedDense", "weights", "parameter")
    absorbs_permutes = True
    is_matrix_product = True

    def infer(self, *inputs: Node) -> Signature:
        x, (groups, outputs, terms) = inputs[0], self.weights.shape
        # Zero is put into the range, so that the bounds hold for partial sums too.
        ends = [0, *(terms * a * b for a in (x.low, x.high) for b in (self.parameter.low, self.parameter.high))]
        if signed_bits(min(ends), max(ends)) > 64:
            raise TooWide("the sums need more than 64 bits; narrow the input with `precision`, or the weights' type")
        fraction = x.type.fraction + self.parameter.type.fraction
        return Signature.of_range((*x.shape[:-1], groups * outputs), min(ends), max(ends), fraction)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        return Dense(codes[1][0].reshape(-1)[self.weights], self.parameter.type.fraction).evaluate(node, codes[0])

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return axis if axis < node.rank - 1 else None


@dataclass(frozen=True)
class Window(Op):
    """From (N, H, W, C) to (N, rows, columns, C, taps). Each field has one entry for H and one for W."""

    size: Shape
    strides: Shape
    dilations: Shape
    before: Shape
    after: Shape
    padding: int = 0
    """The code of the padded pixels."""

    stored = Record("Window", "size", "strides", "dilations", "before", "after", "padding")

    def reach(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilations[axis] + 1

    def padded(self, x: Node, axis: int) -> int:
        return self.before[axis] + x.shape[axis + 1] + self.after[axis]

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        places = [(self.padded(x, axis) - self.reach(axis)) // self.strides[axis] + 1 for axis in (0, 1)]
        if min(places) < 1:
            raise Error(f"a window of {self.size} does not fit a padded image of {x.shape[1:3]}")
        bounds = [x.low, x.high, self.padding] if any(self.before + self.after) else [x.low, x.high]
        return Signature((x.shape[0], *places, x.shape[3], math.prod(self.size)), x.type, min(bounds), max(bounds))

    def evaluate(self, node: Node, *codes: Array) -> Array:
        widths = [(0, 0), (0, 0), *zip(self.before, self.after, strict=True), (0, 0)]
        image = np.pad(codes[0], widths, constant_values=self.padding)
        result = np.empty((len(image), *node.shape), image.dtype)
        for tap, (y, x) in enumerate(np.ndindex(*self.size)):
            seen = image[:, :, y * self.dilations[0] :: self.strides[0], x * self.dilations[1] :: self.strides[1]]
            result[..., tap] = seen[:, :, : node.shape[1], : node.shape[2]]
        return result

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return 0 if axis == 0 else None


def dense(x: Node, weights: Array, key: WeightKey) -> Node:
    require_fixed(x, "a matrix product")
    groups, _, inputs = weights.shape
    if x.shape[-1:] != (groups * inputs,):
        raise Error(f"the weights take vectors of {groups * inputs}, but the input has shape {x.shape}")
    if isinstance(key, Node):
        return apply(LoadedDense(weights, key.with_shape(key.shape)), x, key)
    return apply(Dense(weights, key), x)


def windows(x: Node, window: Window) -> Node:
    """Of a channels-last image or volume, with the taps along one more axis."""
    if len(window.size) == 3:
        return _windows_of_volume(x, window)
    if min(window.size + window.strides + window.dilations) < 1 or min(window.before + window.after) < 0:
        raise Error("window sizes, strides and dilations must be at least 1, and pads at least 0")
    if math.prod(window.size) > 1:
        return apply(window, x)
    maps = {}
    for axis in (0, 1):
        indices = np.arange(0, window.padded(x, axis), window.strides[axis]) - window.before[axis]
        maps[axis + 1] = np.where((indices >= 0) & (indices < x.shape[axis + 1]), indices, -1)
    picked = remap(x, maps, window.padding)
    return reshape(picked, (*picked.shape, 1))


def _windows_of_volume(x: Node, window: Window) -> Node:
    """First along the depth, with each plane as one row of an image. Those taps then count as channels of a plane."""
    batch, depth, *plane, channels = x.shape
    fields = window.size, window.strides, window.dilations, window.before, window.after

    def part(axes: Iterable[Shape]) -> Window:
        size, strides, dilations, before, after = axes
        return Window(size, strides, dilations, before, after, window.padding)

    along_depth = part((own[0], neutral) for own, neutral in zip(fields, (1, 1, 1, 0, 0), strict=True))
    in_plane = part(own[1:] for own in fields)
    deep = windows(reshape(x, (batch, depth, -1, channels)), along_depth)
    taps = windows(reshape(deep, (batch * deep.shape[1], *plane, -1)), in_plane)
    return reshape(taps, (batch, deep.shape[1], *taps.shape[1:3], channels, -1))


def convolve(x: Node, weights: Array, key: WeightKey, groups: int, window: Window) -> Node:
    """A channels-last convolution. The weights are ordered by output, input of the group, row and column."""
    if groups < 1 or len(weights) % groups or weights.shape[1] * groups != x.shape[-1]:
        raise Error(f"weights of shape {weights.shape} in {groups} group(s) do not fit {x.shape[-1]} channel(s)")
    taps = windows(x, window)
    return dense(reshape(taps, (*taps.shape[:-2], -1)), weights.reshape(groups, len(weights) // groups, -1), key)


def pool(x: Node, kind: Kind, window: Window) -> Node:
    """The sum or the maximum of each window of a channels-last image. Padding never counts."""
    if kind == "sum":
        require_fixed(x, "an average pool")
    if kind == "max":
        lowest = np.array(-np.inf, x.type.value_dtype).view(x.type.code_dtype) if x.type.kind == "float" else x.low
        window = replace(window, padding=int(lowest))
    return reduce(windows(x, window), kind, -1)
