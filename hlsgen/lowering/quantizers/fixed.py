"""Lowers a fixed-point quantizer with widths for each element, as HGQ2 and QKeras have, to one cast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ...errors import Error
from ...graph.bits import times_power_of_two
from ...graph.cast_each import CastEach, cast_each
from ...graph.elementwise import binary, divide
from ...graph.node import Node
from ...graph.real import FloatOperation, RealTensor, pointwise
from ...quantize import Quantizer
from ...types import Array, distinct
from .levels import UNBOUNDED, built_exactly, quantize

_WIDEST = 48
_SHORT = 16, 24
"""The bits of a factor and of an offset up to which they count as fixed-point numbers."""
_LARGEST_DIVISOR, _LARGEST_DENOMINATOR, _MOST_FACTORS = 1 << 20, 1 << 32, 64
_FLOAT64_NOISE = 1e-14
_BY_SIGN = ("TRN_ZERO", "RND_ZERO", "RND_INF")


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """The three arrays are whole numbers of one shape. An element with no bits at all is zero."""

    signed: Array
    integer: Array
    """Without the sign."""
    fraction: Array
    rounding: str
    overflow: str

    @property
    def has_bits(self) -> Array:
        return np.asarray(self.signed + self.integer + self.fraction > 0)

    def of_those_with_bits(self, values: Array) -> Array:
        return values[self.has_bits] if self.has_bits.any() else np.zeros(1, np.int64)

    def limits(self) -> tuple[Array, Array, Array]:
        """Each element's step, and its lowest and its highest value."""
        integer, fraction = (np.where(self.has_bits, each, 0) for each in (self.integer, self.fraction))
        step = np.ldexp(1.0, -np.where(self.has_bits, fraction, self.of_those_with_bits(fraction).max()))
        high = np.where(self.has_bits, np.ldexp(1.0, integer) - step, 0)
        return step, np.where(self.has_bits, -self.signed * (high + step * (self.overflow != "SAT_SYM")), 0), high


def _finest_grid(quantizers: Sequence[FixedPoint]) -> tuple[int, str]:
    """One fraction and one rounding for a whole tensor, after which each quantizer rounds as it would without them."""
    fractions = np.concatenate([each.of_those_with_bits(each.fraction) for each in quantizers])
    fraction, roundings = int(fractions.max()), {each.rounding for each in quantizers}
    if len(roundings) == 1 and (fractions.min() == fraction or roundings <= {"TRN", "TRN_ZERO"}):
        return fraction, roundings.pop()
    return (fraction + 1, "TRN") if roundings <= {"TRN", "RND"} else (fraction + 2, "ODD")


def port_quantizer(quantizers: Sequence[FixedPoint]) -> Quantizer | None:
    """For an input that only these read: the fewest bits that keep all they need. None if only some wrap."""
    if len(wrapping := {each.overflow == "WRAP" for each in quantizers}) > 1:
        return None
    fraction, rounding = _finest_grid(quantizers)
    signed = max(int(each.of_those_with_bits(each.signed).max()) for each in quantizers)
    bits = max(fraction + max(int(each.of_those_with_bits(each.integer).max()) for each in quantizers), 1 - signed)
    _check_width(signed + bits)
    low, high, overflow = -signed << bits, (1 << bits) - 1, "WRAP" if wrapping.pop() else "SAT"
    needs_sign = any(
        each.rounding in _BY_SIGN and each.of_those_with_bits(each.fraction).min() < fraction for each in quantizers
    )
    if overflow == "WRAP" and needs_sign:
        low, high, overflow = low - high, high - low, "REMAINDER"
    return Quantizer(np.array(2.0**-fraction, np.float32), np.zeros(()), low, high, rounding, overflow=overflow)


def _check_width(bits: int) -> None:
    if bits > _WIDEST:
        raise Error(f"its elements span {bits} bits together, and up to {_WIDEST} are built; bound its bit widths")


def quantize_fixed(value: RealTensor, quantizer: FixedPoint) -> Node:
    x, wraps = _fine_enough(value, quantizer), quantizer.overflow == "WRAP"
    if wraps:  # bits below those of x would be zeros
        quantizer = replace(quantizer, fraction=np.minimum(quantizer.fraction, x.type.fraction))
    step, low, high = quantizer.limits()
    fraction, unit = int(quantizer.of_those_with_bits(quantizer.fraction).max()), 2.0**-x.type.fraction
    if step.max() <= unit and low.max() <= x.low * unit and x.high * unit <= high.min():
        return x
    _check_width(fraction + int(quantizer.of_those_with_bits(quantizer.signed + quantizer.integer).max()))
    codes = (np.ldexp(each, fraction).astype(np.int64) for each in (step, low, high))
    return cast_each(x, CastEach(fraction, quantizer.rounding, wraps), *codes)


def _fine_enough(value: RealTensor, quantizer: FixedPoint) -> Node:
    """The values themselves, or some that the quantizer cannot tell from them."""
    if not value.pending:
        return value.node
    fraction, rounding = _finest_grid([quantizer])
    if exact := built_exactly(value, *_SHORT) or _mean(value, fraction):
        return exact
    # Sums of fixed-point numbers are exact in the source too, so that it rounds only from here on.
    written = value.as_written or tuple(FloatOperation(each, np.dtype(np.float32)) for each in value.pending)
    _, low, high = quantizer.limits()

    def levels(fraction: int, rounding: str) -> Node:
        least, most = math.floor(low.min() * 2.0**fraction), math.ceil(high.max() * 2.0**fraction)
        least, most = (-UNBOUNDED, UNBOUNDED) if quantizer.overflow == "WRAP" else (least, most)
        grid = Quantizer(np.array(2.0**-fraction, np.float32), np.zeros(()), least, most, rounding)
        return quantize(replace(value, as_written=written, spacing=None), grid)

    if rounding == "ODD":
        return times_power_of_two(binary("add", levels(fraction - 1, "TRN"), levels(fraction - 1, "CEIL")), -fraction)
    return times_power_of_two(levels(fraction, rounding), -fraction)


def _mean(value: RealTensor, fraction: int) -> Node | None:
    """If the value is a quotient by small whole numbers, and then only clipped. Its ties stay ties."""
    line, *others = value.pending
    if line.kind != "affine" or any(each.kind != "clip" for each in others) or len(distinct(line.a)) > _MOST_FACTORS:
        return None
    denominators = [Fraction(a).limit_denominator(_LARGEST_DENOMINATOR).denominator for a in distinct(line.a).tolist()]
    divisor = math.lcm(*(each // (each & -each) for each in denominators))
    if divisor > _LARGEST_DIVISOR:
        return None
    near = [each * divisor for each in (line.a, line.b)]
    whole = [each.astype(np.float32) for each in near]
    if not all(np.allclose(a, b, rtol=_FLOAT64_NOISE, atol=0) for a, b in zip(near, whole, strict=True)):
        return None
    total = built_exactly(RealTensor(value.node, (pointwise("affine", *whole),)), *_SHORT)
    if total is None:
        return None
    return built_exactly(RealTensor(divide(total, divisor, fraction + 1), tuple(others)), *_SHORT)
