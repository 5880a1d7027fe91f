"""From the values that samples reach to integer bits, with room for the samples that were not seen."""

import math
from dataclasses import replace

import numpy as np

from ...types import Array, Type
from .constants import exponent
from .samples import Samples, channel_peaks
from .scales import UNSCALED

WIDEST_PORT = 52
_ROOM = 4
"""Times the largest value that was seen."""
_REACH_OF_PORTS = 32
"""What an input carries by default, where made-up samples are about 1."""
_LEAST_GAIN = 3
"""The bits that some channel must gain, for a binary point of its own to be worth a shifter."""


def integer_bits(peak: float, samples: Samples, exponents: Array = UNSCALED) -> int:
    """With a sign. `exponents` are pending on the values."""
    usual = math.ldexp(_REACH_OF_PORTS, -int(exponents.max()))
    reach = _ROOM * peak
    if not samples.calibration:
        # Real inputs may be as large as their ports allow. That gets room too, as far as the usual type has it.
        reach = 2 * reach if reach > usual else min(2 * _REACH_OF_PORTS * peak, usual)
    return math.ceil(math.log2(reach or usual)) + 1


def channel_points(peaks: Array, counts: Array) -> Array:
    """By how many bits each channel stays below the largest, as a number up to 0.

    The largest of n values is m bits below its usual size once in 2**(m * n), so few values get a wide margin.
    """
    margin = 3 + np.ceil(12 / np.maximum(counts, 1)).astype(np.int64)
    below = np.where(peaks > 0, np.minimum(np.frexp(peaks)[1] + margin - exponent(float(peaks.max())), 0), 0)
    return below if below.min() <= -_LEAST_GAIN else np.zeros_like(below)


def port_type(samples: Array, like: Type) -> Type:
    """One bit above the largest value, and as many more low bits as the smallest channel along any axis needs."""
    peak = float(np.abs(samples.astype(np.float64)).max())
    if not peak:
        return like
    finer = 0
    for axis in range(samples.ndim - 1):
        peaks, counts = channel_peaks(samples, (axis,))
        if (points := channel_points(peaks, counts)).any():
            finer = max(finer, _LEAST_GAIN - int(points.min()))
    return replace(like, width=min(like.width + finer, WIDEST_PORT), integer=exponent(peak) + 2)


def covering(values: Array, like: Type) -> Type:
    """The type of that width and modes with the fewest integer bits for the values."""
    low, high = float(values.min()), float(values.max())
    integer = max(exponent(high) if high > 0 else -64, math.ceil(math.log2(-low)) if low < 0 else -64)
    return replace(like, integer=integer + like.signed) if low or high else like
