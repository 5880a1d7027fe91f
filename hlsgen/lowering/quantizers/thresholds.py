"""A quantizer after monotonic functions is a staircase for each channel. This finds its thresholds, and builds it."""

import math
from collections.abc import Callable

import numpy as np

from ...graph.elementwise import Threshold, binary, clip_codes, constant, round_to
from ...graph.node import Node, apply, compact
from ...graph.real import RealTensor
from ...quantize import Quantizer
from ...types import Array, Shape, signed_bits

FEW_THRESHOLDS = 3
"""Up to here, comparing is cheaper than any arithmetic."""


class Staircase:
    """From a tensor's codes to a quantizer's integers, here called levels."""

    def __init__(self, value: RealTensor, quantizer: Quantizer) -> None:
        self.value, self.quantizer, x = value, quantizer, value.node
        self.shape = np.broadcast_shapes(value.parameter_shape, quantizer.scale.shape, quantizer.zero_point.shape)
        """Has size 1 along the axes where all elements share one staircase."""
        at_low, at_high = self.levels(np.full(self.shape, x.low)), self.levels(np.full(self.shape, x.high))
        self.first, self.last = int(np.minimum(at_low, at_high).min()), int(np.maximum(at_low, at_high).max())
        self.stride = 2 if quantizer.rounding == "SIGN" else 1
        self.count = max((self.last - self.first) // self.stride, 1)
        self.sign = np.where(at_high < at_low, -1, 1)
        """A channel that falls is negated, so that all rise."""
        self.rising = binary("multiply", x, constant(self.sign, 0, x.shape))

    def levels(self, codes: Array) -> Array:
        return self.quantizer(self.value.source_values(codes))

    def level_numbered(self, numbers: Array) -> Array:
        """The levels that lie so many above the first, along a new first axis."""
        return np.asarray(self.first + self.stride * numbers).reshape(-1, *(1,) * len(self.shape))

    def thresholds(self, wanted: Array) -> Array:
        """The lowest code of `rising` that reaches each level."""
        shape = (len(wanted), *self.shape)
        return lowest_reaching(self.rising, shape, lambda codes: self.levels(self.sign * codes) >= wanted)

    def build(self) -> Node:
        """A multiply and a shift where those have the very same thresholds, and else comparisons."""
        x, wanted = self.value.node, self.level_numbered(np.arange(1, self.count + 1))
        thresholds = self.thresholds(wanted)
        gain = math.prod((each.a for each in self.value.pending if each.kind == "affine"), start=np.ones(self.shape))
        slope = np.abs(gain / self.quantizer.scale) * 2.0**-x.type.fraction
        if self.count > FEW_THRESHOLDS and (line := _fit_line(thresholds, wanted, slope, self.rising)):
            factor, offset, shift = line
            product = binary("multiply", x, constant(self.sign * factor, shift - x.type.fraction, x.shape))
            total = binary("add", product, constant(offset, shift, x.shape))
            return clip_codes(round_to(total, 0, "TRN"), self.first, self.last, 0)
        table = compact(np.moveaxis(thresholds, 0, -1), keep_last=1)
        return apply(Threshold(table, self.first, self.stride), self.rising)


def lowest_reaching(x: Node, shape: Shape, reaches: Callable[[Array], Array]) -> Array:
    """By bisection, for each of many tests, the lowest code of x that passes it, or one more than its highest."""
    below, reached = np.full(shape, x.low - 1), np.full(shape, x.high + 1)
    for _ in range((x.high - x.low + 2).bit_length()):
        middle = (below + reached + 1) >> 1
        there = reaches(middle) | (middle == reached)
        below, reached = np.where(there, below, middle), np.where(there, middle, reached)
    return reached


def _fit_line(thresholds: Array, wanted: Array, slope: Array, x: Node) -> tuple[Array, Array, int] | None:
    """The shortest factor, offset and shift for which `(x * factor + offset) >> shift` has these thresholds."""
    reachable, avoidable, far = thresholds <= x.high, thresholds > x.low, 1 << 62
    room = 60 - signed_bits(x.low - 1, x.high + 1)
    for shift in range(60 - signed_bits(0, int(np.abs(wanted).max()))):
        if slope.max() * 2.0**shift >= 2.0**room:
            break
        factor = np.rint(slope * 2.0**shift).astype(np.int64)
        least = np.where(reachable, (wanted << shift) - factor * thresholds, -far).max(0)
        most = np.where(avoidable, (wanted << shift) - factor * (thresholds - 1) - 1, far).min(0)
        if (least <= most).all():
            return factor, np.where(least > -far, least, most), shift
    return None
