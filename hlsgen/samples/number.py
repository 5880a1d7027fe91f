"""Real values to integer codes, and back. It needs only numpy, and Python 3.7."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

Array = Any


def plain_array(data: Any) -> Array:
    """Any array, table or nested list as an aligned array in C's order of axes and this machine's order of bytes."""
    parts = data if isinstance(data, (list, tuple)) else [data]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError("some values are masked, and hardware needs them all; give them one with `filled`")
    values = np.asarray(data)
    if values.dtype == object:  # as pandas gives for columns of mixed or nullable types
        values = np.array(values.tolist())
    return np.require(values, values.dtype.newbyteorder("="), ["C", "A"])


def _rounded(x: Array, mode: str) -> Array:
    if mode in ("TRN", "TRN_ZERO", "RND_CONV", "CEIL"):
        return {"TRN": np.floor, "TRN_ZERO": np.trunc, "RND_CONV": np.rint, "CEIL": np.ceil}[mode](x)
    if mode == "AWAY":
        return np.copysign(np.ceil(np.abs(x)), x)
    if mode == "ODD":
        return np.floor(x / 2) + np.ceil(x / 2)
    tie_goes_up = {"RND": True, "RND_MIN_INF": False, "RND_ZERO": x < 0, "RND_INF": x > 0}[mode]
    return np.where(np.abs(x - np.rint(x)) == 0.5, np.floor(x) + tie_goes_up, np.rint(x))


class Quantizer(NamedTuple):
    """The model's own quantizer of an input, in the model's arithmetic."""

    scale: Any
    zero_point: Any
    low: int
    high: int
    rounding: str
    zero_point_last: bool
    input_dtype: str
    scale_dtype: str
    overflow: str = "SAT"

    def codes(self, values: Array) -> Array:
        x = values.astype(self.input_dtype).astype(self.scale_dtype) / np.array(self.scale, self.scale_dtype)
        if self.zero_point_last:
            whole = _rounded(x, self.rounding).astype(np.float64) + np.array(self.zero_point)
        else:
            whole = self._rounded_as_qonnx(x + np.array(self.zero_point, self.scale_dtype))
        whole, count = whole.astype(np.float64), self.high - self.low + 1
        if self.overflow == "SAT":
            return np.clip(whole, self.low, self.high).astype(np.int64)
        if np.isinf(whole).any():
            raise ValueError("the data holds an infinity, which its quantizer cannot wrap; remove it")
        if self.overflow == "REMAINDER":
            return np.fmod(whole, self.high + 1).astype(np.int64)
        return ((np.fmod(whole, count) - self.low) % count + self.low).astype(np.int64)

    def _rounded_as_qonnx(self, x: Array) -> Array:
        if self.rounding == "SIGN":
            return np.where(x >= 0, 1, -1)
        if self.rounding == "RND_INF":
            return np.sign(x) * np.floor(np.abs(x) + 0.5)
        if self.rounding == "RND_ZERO":
            return np.sign(x) * np.ceil(np.abs(x) - 0.5)
        return _rounded(x, self.rounding)


class Number(NamedTuple):
    """A type. A value is carried as its code: the value times 2**fraction, or a float's bits."""

    kind: str
    fraction: int
    low: int
    high: int
    rounding: str
    overflow: str
    code_dtype: str
    value_dtype: str

    def codes(self, values: Array) -> Array:
        if self.kind != "fixed":
            return values.astype(self.value_dtype).view(self.code_dtype)
        whole = self._whole(values)
        fits_int64 = max(-int(whole.min(initial=0)), int(whole.max(initial=0)), self.high) < 1 << 61
        codes = whole.astype(np.int64) if fits_int64 else np.frompyfunc(int, 1, 1)(whole)
        if self.overflow == "WRAP":
            return (codes - self.low) % (self.high - self.low + 1) + self.low
        clipped = np.clip(codes, self.low, self.high)
        return np.where(clipped == codes, codes, 0) if self.overflow == "SAT_ZERO" else clipped

    def _whole(self, values: Array) -> Array:
        if values.dtype.kind != "f" and self.fraction >= 0:
            return values.astype(object) << self.fraction if self.fraction else values
        if values.dtype.kind != "f" and (np.abs(values.astype(np.float64)) >= 2.0**53).any():
            raise ValueError("an integer is too large to be rounded exactly; give floats")
        if self.overflow == "WRAP" and np.isinf(values).any():
            raise ValueError("the data holds an infinity, which its type cannot wrap; remove it")
        return np.nan_to_num(_rounded(values.astype(np.float64) * 2.0**self.fraction, self.rounding))

    def values(self, codes: Array) -> Array:
        if self.kind != "fixed":
            return codes.view(self.value_dtype)
        values = codes.astype(self.value_dtype)
        return values * np.array(2**-self.fraction, self.value_dtype) if self.fraction else values
