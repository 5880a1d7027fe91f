"""Real values to integer codes, and back. It needs only numpy, and Python 3.7."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..rounding import fit_levels, round_reals, round_to_levels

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
        levels = round_to_levels(x, np.array(self.zero_point), self.rounding, self.zero_point_last)
        return fit_levels(levels, self.low, self.high, self.overflow)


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
        return np.nan_to_num(round_reals(values.astype(np.float64) * 2.0**self.fraction, self.rounding))

    def values(self, codes: Array) -> Array:
        if self.kind != "fixed":
            return codes.view(self.value_dtype)
        values = codes.astype(self.value_dtype)
        return values * np.array(2**-self.fraction, self.value_dtype) if self.fraction else values
