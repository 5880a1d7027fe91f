"""The numpy meaning of rounding and overflow."""

from dataclasses import dataclass

import numpy as np

from .errors import Error
from .rounding import fit_levels, round_reals, round_to_levels, tie_goes_up
from .types import Array, Type


def exact_integers(codes: Array, bits: int) -> Array:
    """The codes in a dtype whose arithmetic is exact for results of that many signed bits."""
    if bits > 64:
        return codes.astype(object)
    return codes.astype(f"i{next(size for size in (2, 4, 8) if bits <= 8 * size)}", copy=False)


def round_codes(codes: Array, dropped: int, rounding: str) -> Array:
    """Codes with their lowest bits rounded away, or with zeros added if `dropped` is negative."""
    if dropped <= 0:
        return codes << -dropped
    below = codes >> dropped
    if rounding == "TRN":
        return below
    rest, half = codes & (1 << dropped) - 1, 1 << dropped - 1
    if rounding == "TRN_ZERO":
        return np.asarray(below + ((codes < 0) & (rest != 0)))
    rest += tie_goes_up(rounding, codes, below & 1)  # which takes a tie, and nothing else, past the half
    return np.asarray(below + (rest > half))


def round_to_steps(codes: Array, steps: Array, rounding: str) -> Array:
    """Codes rounded to multiples of steps, which are powers of two."""
    rest = codes & steps - 1
    if rounding in ("TRN", "TRN_ZERO"):
        goes_up = (codes < 0) & (rest != 0) & (rounding == "TRN_ZERO")
    else:
        goes_up = (2 * rest > steps) | (2 * rest == steps) & tie_goes_up(rounding, codes, codes & steps != 0)
    return np.asarray(codes - rest + np.where(goes_up, steps, 0))


def fit_codes(codes: Array, target: Type) -> tuple[Array, int]:
    """Whole numbers brought into the type's range, and how many were outside it."""
    low, high = target.saturated_low, target.high
    if not codes.size or (low <= codes.min() and codes.max() <= high):
        return codes.astype(target.code_dtype), 0
    outside = (codes < low) | (codes > high)
    if target.overflow == "WRAP":
        fitted = ((codes - low) & high - low) + low
    else:
        fitted = np.where(outside, 0, codes) if target.overflow == "SAT_ZERO" else np.clip(codes, low, high)
    return fitted.astype(target.code_dtype), int(np.count_nonzero(outside))


def to_codes(values: Array, target: Type) -> tuple[Array, int]:
    """Real values as the type's codes, and how many of them wrapped or saturated."""
    if values.dtype.kind not in "biuf":
        raise Error(f"the data has dtype {values.dtype}; give numbers")
    if target.kind == "float":
        with np.errstate(over="ignore", invalid="ignore"):
            floats = values.astype(target.value_dtype)
        return floats.view(target.code_dtype), int(np.count_nonzero(np.isinf(floats) & np.isfinite(values)))
    if values.dtype.kind == "f":
        _refuse_nan(values, target)
    if target.kind == "bool":
        return (values != 0).astype(target.code_dtype), int(np.count_nonzero((values != 0) & (values != 1)))
    if values.dtype.kind != "f":
        magnitude = max(-int(values.min(initial=0)), int(values.max(initial=0))).bit_length()
        whole = exact_integers(values, max(magnitude + abs(target.fraction), target.width) + 3)
        return fit_codes(round_codes(whole, -target.fraction, target.rounding), target)
    if target.overflow == "WRAP" and np.isinf(values).any():
        raise Error(f"the data holds an infinity, which {target} cannot wrap; remove it, or use a type with SAT")
    with np.errstate(over="ignore"):
        whole = round_reals(values.astype(np.float64) * 2.0**target.fraction, target.rounding)
    # What lies further out than this is outside the range either way, with the same low bits.
    reach = 2.0 ** (target.width + 1)
    if max(-whole.min(initial=0), whole.max(initial=0)) >= reach:
        far = np.copysign(reach, whole) + np.fmod(np.nan_to_num(whole, posinf=0, neginf=0), reach)
        whole = np.where(np.abs(whole) >= reach, far if target.width < 50 else np.nan_to_num(whole), whole)
    return fit_codes(exact_integers(whole, target.width + 4) if target.width < 50 else _python_ints(whole), target)


def _python_ints(whole: Array) -> Array:
    return np.asarray(np.frompyfunc(int, 1, 1)(whole), object)


def _refuse_nan(values: Array, target: object) -> None:
    if np.isnan(values).any():
        raise Error(f"the data holds NaN, which {target} cannot represent; remove it, or use the type float32")


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Real values to the integers from `low` to `high`. Like the source model, it divides in the dtype of `scale`."""

    scale: Array
    zero_point: Array
    low: int
    high: int
    rounding: str  # or SIGN, which gives -1 and 1
    zero_point_last: bool = False  # ONNX adds it after rounding, QONNX before
    input_dtype: str = "float32"
    overflow: str = "SAT"

    def unclipped(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = values.astype(self.input_dtype).astype(self.scale.dtype) / self.scale
        return round_to_levels(scaled, self.zero_point, self.rounding, self.zero_point_last)

    def __call__(self, values: Array) -> Array:
        _refuse_nan(values, "a quantizer")
        levels = self.unclipped(values)
        try:
            return fit_levels(levels, self.low, self.high, self.overflow)
        except ValueError as error:
            raise Error(str(error)) from None
