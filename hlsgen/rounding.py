"""Rounds real values, for the golden model and for a project's host code. It needs only numpy, and Python 3.7."""

from __future__ import annotations

from typing import Any

import numpy as np


def tie_goes_up(rounding: str, values: Any, odd_below: Any) -> Any:
    if rounding in ("RND_ZERO", "RND_INF"):
        return values < 0 if rounding == "RND_ZERO" else values >= 0
    return odd_below if rounding == "RND_CONV" else rounding == "RND"


def round_reals(values: Any, rounding: str) -> np.ndarray[Any, Any]:
    """Floats rounded to whole numbers, still as floats. No type has the modes CEIL, AWAY and ODD."""
    plain = {"TRN": np.floor, "TRN_ZERO": np.trunc, "RND_CONV": np.rint, "CEIL": np.ceil}
    if rounding in plain:
        return np.asarray(plain[rounding](values))
    if rounding == "AWAY":
        return np.asarray(np.copysign(np.ceil(np.abs(values)), values))
    if rounding == "ODD":  # which keeps all that a later, coarser rounding needs
        return np.asarray(np.floor(values / 2) + np.ceil(values / 2))
    nearest, below = np.rint(values), np.floor(values)
    with np.errstate(invalid="ignore"):
        tie = np.abs(values - nearest) == 0.5
    return np.asarray(np.where(tie, below + tie_goes_up(rounding, values, nearest != below), nearest))


def round_to_levels(scaled: Any, zero_point: Any, rounding: str, zero_point_last: bool) -> np.ndarray[Any, Any]:
    """As a model's quantizer does, in the dtype of `scaled`. The levels are not yet clipped."""
    if zero_point_last:
        return np.asarray(round_reals(scaled, rounding).astype(np.float64) + zero_point)
    scaled = scaled + zero_point.astype(scaled.dtype)
    if rounding == "SIGN":
        return np.where(scaled >= 0, 1, -1)
    # qonnx computes these two with a float sum, which can itself round.
    if rounding == "RND_INF":
        return np.asarray(np.sign(scaled) * np.floor(np.abs(scaled) + 0.5))
    if rounding == "RND_ZERO":
        return np.asarray(np.sign(scaled) * np.ceil(np.abs(scaled) - 0.5))
    return round_reals(scaled, rounding)


def fit_levels(levels: Any, low: int, high: int, overflow: str) -> np.ndarray[Any, Any]:
    """By SAT, WRAP, or REMAINDER, which wraps the size and keeps the sign."""
    whole, count = levels.astype(np.float64), high - low + 1
    if overflow == "SAT":
        return np.asarray(np.clip(whole, low, high), np.int64)
    if np.isinf(whole).any():
        raise ValueError("the data holds an infinity, which its quantizer cannot wrap; remove it")
    if overflow == "REMAINDER":
        return np.asarray(np.fmod(whole, high + 1), np.int64)
    return np.asarray((np.fmod(whole, count) - low) % count + low, np.int64)
