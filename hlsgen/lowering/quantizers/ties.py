"""Warns where many values fall exactly between two levels of a quantizer, so that float noise decides in the source."""

import math

import numpy as np

from ...errors import warn
from ...graph.node import Signature, Source, apply, current_layer
from ...graph.real import RealTensor, pointwise
from .thresholds import Staircase

_NOISE = 2.0**-21
"""The relative error of a few float32 operations."""
_MOST_NOISE_IN_CODES = 0.01
"""Among finer codes than this some always lie at a threshold, and they are a vanishing share."""
_NOISE_OF_A_CANCELLED_SUM = 1e-3
"""In codes. It comes from the terms, which are far larger than the sum."""
_LEVELS_TRIED = 64
_THRESHOLDS_TRIED = 1 << 14
_WIDEST_COARSE_SUM = 32
_NOTABLE_SHARE = 0.001


def warn_about_ties(stairs: Staircase) -> None:
    is_sum = stairs.value.as_written is None
    stairs = Staircase(_in_units_of_spacing(stairs.value), stairs.quantizer)
    if is_sum and _zero_is_a_tie(stairs):
        which, remedy = "sums that cancel to zero", "a bias or rounding to nearest"
    elif (share := _share_on_ties(stairs)) > _NOTABLE_SHARE:
        which = f"about {share:.1%} of the values in its range"
        remedy = "a scale that is no simple multiple of the steps before it, such as one 0.1% larger"
    else:
        return
    if (np.frexp(stairs.quantizer.scale)[0] != 0.5).any():
        remedy = f"powers of two as scales, or {remedy}"
    warn(
        f"quantizer {current_layer()!r}: {which} fall on a tie between two levels, where float rounding decides in "
        f"the source model, so results can be one level apart; use {remedy}"
    )


def _zero_is_a_tie(stairs: Staircase) -> bool:
    """Sums gather around zero, so this one tie is met often."""
    x, noise = stairs.value.node, np.full(stairs.shape, _NOISE_OF_A_CANCELLED_SUM)
    can_cancel = x.low < 0 < x.high and x.type.width <= _WIDEST_COARSE_SUM
    return can_cancel and bool(np.mean(stairs.levels(-noise) != stairs.levels(noise)) >= 0.5)


def _in_units_of_spacing(value: RealTensor) -> RealTensor:
    if value.spacing is None:
        return RealTensor(value.node, value.pending)
    unit = 2.0**-value.node.type.fraction / value.spacing
    signature = Signature.of_range(value.shape, round(value.node.low * unit), round(value.node.high * unit), 0)
    return RealTensor(apply(Source(signature)), (pointwise("affine", value.spacing), *value.pending))


def _share_on_ties(stairs: Staircase) -> float:
    """An estimate, from the thresholds nearest to a real zero."""
    count = min(stairs.count, _LEVELS_TRIED, max(_THRESHOLDS_TRIED // math.prod(stairs.shape), 2))
    at_zero = (int(stairs.quantizer.zero_point.mean()) - stairs.first) // stairs.stride
    start = min(max(at_zero - count // 2, 1), stairs.count - count + 1)
    thresholds, x = stairs.thresholds(stairs.level_numbered(start + np.arange(count))), stairs.rising
    reachable = (x.low < thresholds) & (thresholds <= x.high)
    ties = 0
    for codes in (thresholds - 1, thresholds):
        noise = (np.abs(codes) + 1) * _NOISE
        undecided = stairs.levels(stairs.sign * (codes - noise)) != stairs.levels(stairs.sign * (codes + noise))
        ties += int(np.count_nonzero(undecided & reachable & (noise < _MOST_NOISE_IN_CODES)))
    # One threshold spans no range. A sum spreads over about the square root of its worst case.
    span = np.ptp(thresholds, axis=0) + 1 if count > 1 else np.full(stairs.shape, math.isqrt(x.high - x.low) + 1)
    return ties / float(span.sum())
