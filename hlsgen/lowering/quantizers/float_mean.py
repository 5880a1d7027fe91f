"""A quantized mean whose terms the source model adds one by one in float32. At a tie, those roundings decide."""

import math

import numpy as np

from ...graph import copy
from ...graph.bits import number_like
from ...graph.elementwise import Lookup, binary, clip_codes, constant, round_to
from ...graph.logic import absolute, compare, select
from ...graph.node import Node, apply
from ...quantize import Quantizer
from ...types import Array, distinct
from .thresholds import lowest_reaching

_MANTISSA_BITS = 24
_ROUGH_BITS = 14
"""With so many, an estimate of an 8-bit level is off by less than a half."""


def may_tie(taps: Node, scale: float, counts: Array, quantizer: Quantizer) -> bool:
    """Whether some sum of the last axis, times `scale` and over a count, is as near a tie as float32's errors reach."""
    terms, largest = taps.shape[-1], max(-taps.low, taps.high)
    gains = scale / quantizer.scale.item() / distinct(counts)[:, None]
    levels = np.arange(terms * taps.low, terms * taps.high + 1) * gains + quantizer.zero_point
    # Each term is rounded, then each partial sum, then two quotients and the sum with the zero point.
    rounded_sizes = largest * gains * (terms + terms * (terms + 1) / 2) + 3 * (quantizer.high - quantizer.low)
    is_near = np.abs(levels % 1 - 0.5) <= rounded_sizes * 2.0**-_MANTISSA_BITS
    return bool((is_near & (levels > quantizer.low) & (levels < quantizer.high)).any())


def mean_as_in_float32(taps: Node, scale: float, counts: Array, quantizer: Quantizer) -> Node:
    """The quantizer's integers. `counts` broadcasts against the result."""
    fraction = _MANTISSA_BITS - math.frexp(scale)[1]
    products = np.arange(taps.low, taps.high + 1, dtype=np.float32) * np.float32(scale)
    terms = apply(Lookup(np.ldexp(products.astype(np.float64), fraction).astype(np.int64), fraction), taps)
    total = copy.index(terms, (..., 0))
    for tap in range(1, taps.shape[-1]):
        total = _as_float32(binary("add", total, copy.index(terms, (..., tap))))
    return _level(total, counts, quantizer)


def _as_float32(x: Node) -> Node:
    size, fraction, result = absolute(x), x.type.fraction, x
    for dropped in range(1, size.high.bit_length() - _MANTISSA_BITS + 1):
        is_large = compare("less_equal", number_like(x, 1 << _MANTISSA_BITS + dropped - 1, fraction), size)
        result = select(is_large, round_to(x, fraction - dropped, "RND_CONV"), result)
    return result


def _level(total: Node, counts: Array, quantizer: Quantizer) -> Node:
    """An estimate leaves two levels, and the one threshold between those decides."""
    kinds, kind = np.unique(counts, return_inverse=True)
    steps, gains = quantizer.high - quantizer.low, 1 / quantizer.scale.item() / counts
    fraction = _ROUGH_BITS - math.frexp(gains.min())[1]
    factors = constant(np.rint(np.ldexp(gains, fraction)).astype(np.int64), fraction, total.shape)
    estimate = round_to(binary("multiply", round_to(total, math.frexp(gains.max())[1] + 3), factors), 0, "TRN")
    lower = binary("add", estimate, number_like(total, int(quantizer.zero_point)))
    lower = clip_codes(lower, quantizer.low, quantizer.high - 1, 0)

    def reaches_next(codes: Array) -> Array:
        means = np.ldexp(codes, -total.type.fraction).astype(np.float32) / kinds[:, None].astype(np.float32)
        return np.asarray(quantizer(means) > np.arange(quantizer.low, quantizer.high))

    thresholds = lowest_reaching(total, (len(kinds), steps), reaches_next).ravel()
    place = binary("add", lower, constant(kind.reshape(counts.shape) * steps - quantizer.low, 0, total.shape))
    threshold = apply(Lookup(thresholds[place.low : place.high + 1], total.type.fraction), place)
    return binary("add", lower, compare("less_equal", threshold, total))
