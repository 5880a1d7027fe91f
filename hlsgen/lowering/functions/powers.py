"""Powers, quotients, logarithms and exponentials. A shift brings the value into one octave, which a table covers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...graph.bits import bit_length, field, looked_up, mantissa, number_like, shift, times_power_of_two, with_units
from ...graph.copy import Copy, broadcast_to, is_identity, joint_shape
from ...graph.elementwise import binary, cast, clip_codes, constant, relu, require_fixed, round_to
from ...graph.logic import absolute, compare, is_negative, is_zero, select, square, zero_like
from ...graph.node import Constant, Node
from ...types import Array, Shape, Type
from .tables import TABLE_BITS, Function, fit_table

LARGEST_EXPONENT = 8
_FEWEST_BITS, _MOST_BITS = 5, 19
_MOST_ENTRIES = 4096
_FINEST_FRACTION = 32
_WIDEST_RANGE = 28
_WIDEST_PRODUCT = 48


@dataclass(frozen=True)
class Accuracy:
    """Of a result that can be neither exact nor bounded by its operands' ranges."""

    fraction: int = 16
    integer: int = 16
    """It saturates beyond these bits, or those of its operand if they are more."""

    table_bits: int = TABLE_BITS
    """Of the functions that `fit_table` builds."""
    refuses_zero: bool = False
    """Whether a zero divisor or logarithm's operand counts as a value that vanished in a picked type."""

    @staticmethod
    def of(type: Type) -> Accuracy:
        """At least the usual, and more beside a type that is finer or has more range."""
        return Accuracy.beyond_usual(max(type.fraction + 2 - Accuracy.fraction, 0), type.integer - Accuracy.integer)

    @staticmethod
    def beyond_usual(low_bits: int, high_bits: int) -> Accuracy:
        fraction = min(Accuracy.fraction + low_bits, _FINEST_FRACTION)
        integer = min(Accuracy.integer + max(high_bits, 0), _WIDEST_RANGE)
        return Accuracy(fraction, integer, min(max(TABLE_BITS + low_bits, _FEWEST_BITS), _MOST_BITS))

    @property
    def bits(self) -> int:
        """The relative error of a table is 2**-bits."""
        return min(self.fraction - 3, _MOST_BITS)

    def integer_for(self, x: Node, gain: float = 1) -> int:
        return max(self.integer, x.type.integer + math.frexp(gain)[1])


@dataclass(frozen=True)
class Scaled:
    """The value factor * 2**exponent."""

    factor: Node
    exponent: Node

    def value(self, fraction: int) -> Node:
        return round_to(shift(self.factor, self.exponent, fraction + 1), fraction)

    def times(self, x: Node, fraction: int) -> Node:
        shape = joint_shape(x.shape, self.factor.shape)
        product = binary("multiply", broadcast_to(x, shape), broadcast_to(self.factor, shape))
        return Scaled(product, _spread(self.exponent, shape)).value(fraction)


def _spread(x: Node, shape: Shape) -> Node:
    return constant(x.op.codes, x.op.fraction, shape) if isinstance(x.op, Constant) else broadcast_to(x, shape)


def _saturated(x: Node, integer: int) -> Node:
    """By a cast, so that samples which get there are refused."""
    integer -= not x.type.signed
    if x.type.integer <= integer:
        return x
    return cast(x, Type(integer + x.type.fraction, integer, x.type.signed, "TRN", "SAT"), picked=True)


def _by_length(length: Node, entries: Array, fraction: int, refuses_zero: bool) -> Node:
    """One entry for each bit length. Those for 0 and 1 are the same, so a cast can saturate at 0 to no other effect."""
    if not refuses_zero or length.high < 2:
        return looked_up(length, entries, fraction)
    less_one = binary("subtract", length, number_like(length, 1))
    unsigned = replace(Type.holding(0, less_one.high), overflow="SAT")
    return looked_up(cast(less_one, unsigned, picked=True), entries[1:], fraction)


def _octave(part: Node, function: Function, bits: int) -> Node:
    """A smooth function of a value from 0 to 1."""
    table = fit_table(part, function, bits, _MOST_ENTRIES)
    assert table
    return table


def scaled_power(x: Node, exponent: float, accuracy: Accuracy, gain: float = 1) -> Scaled:
    """gain * x**exponent. A zero divisor counts as one step of its type, and a negative radicand as zero."""
    require_fixed(x, "a power or a division")
    size, bits = with_units(absolute(x) if exponent % 1 == 0 else relu(x)), accuracy.bits
    # The table's entries are all at least 1, so that its bound is relative.
    raised = max(math.ceil(-exponent), 0)
    part = mantissa(size, bits + 2 + math.ceil(abs(exponent)).bit_length())
    factor = _octave(part, lambda values: (1 + values) ** exponent * 2.0**raised, bits)
    length = bit_length(size)
    octaves = np.maximum(np.arange(length.high + 1), max(size.low.bit_length(), 1)) - 1 - size.type.fraction
    logarithms = octaves * exponent + math.log2(abs(gain) or 1) - raised
    whole = np.floor(logarithms + 1e-9)
    remainder = looked_up(length, np.sign(gain) * 2 ** (logarithms - whole), bits + 2)
    factor = round_to(binary("multiply", factor, remainder), bits + 2)
    if exponent > 0 and size.low == 0:
        factor = select(is_zero(length), zero_like(factor), factor)
    if exponent % 2 == 1 and x.low < 0:
        factor = select(is_negative(x), binary("multiply", factor, number_like(x, -1)), factor)
    # A second count of the bits costs less than the streams that would share the first.
    refuses_zero = accuracy.refuses_zero and exponent < 0 and size.low == 0
    return Scaled(factor, _by_length(bit_length(size), whole, 0, refuses_zero))


def whole_power(x: Node, exponent: int) -> Node:
    """Exact, by products."""
    if exponent < 2:
        return x if exponent else binary("add", binary("multiply", x, zero_like(x)), number_like(x, 1))
    squared = square(whole_power(x, exponent // 2))
    return binary("multiply", squared, x) if exponent % 2 else squared


def power(x: Node, exponent: float, accuracy: Accuracy) -> Node:
    if exponent in (0, 1, 2):
        return whole_power(x, int(exponent))
    if exponent % 1 == 0 and 0 < exponent * x.type.width <= _WIDEST_PRODUCT:
        return round_to(whole_power(x, int(exponent)), max(accuracy.fraction, x.type.fraction))
    scaled = scaled_power(x, exponent, accuracy)
    # Small results get more fractional bits, as they may well be scaled up again.
    fraction = max(accuracy.fraction, min(accuracy.bits - scaled.exponent.low, accuracy.fraction + 8))
    integer = accuracy.integer_for(x)
    return _saturated(Scaled(scaled.factor, clip_codes(scaled.exponent, None, integer, 0)).value(fraction), integer)


def quotient(x: Node, divisor: Node, accuracy: Accuracy, exponent: float = 1, gain: float = 1) -> Node:
    """gain * x / divisor**exponent."""
    require_fixed(x, "a division")
    x = broadcast_to(x, joint_shape(x.shape, divisor.shape))
    inverse = scaled_power(before_broadcast(divisor), -exponent, accuracy, gain)
    return _saturated(inverse.times(x, accuracy.fraction), accuracy.integer_for(x, gain))


def before_broadcast(x: Node) -> Node:
    """The smaller tensor of which x is only a broadcast, or else x."""
    if isinstance(x.op, Copy) and len(x.inputs) == 1 and x.op.fill is None:
        sizes = zip(x.op.maps[0], x.inputs[0].shape, strict=True)
        if all(size == 1 or is_identity(indices, size) for indices, size in sizes):
            return x.inputs[0]
    return x


def integer_quotient(x: Node, divisor: Node) -> Node:
    """Exact and toward zero, by long division. A zero divisor counts as 1."""
    shape = joint_shape(x.shape, divisor.shape)
    x, divisor = broadcast_to(x, shape), broadcast_to(divisor, shape)
    dividend, size = with_units(absolute(x)), clip_codes(absolute(divisor), 1, None, 0)
    result = rest = zero_like(x)
    for bit in reversed(range(dividend.type.integer)):
        digit = field(dividend, bit + dividend.type.fraction, 1)
        rest = binary("add", digit, times_power_of_two(rest, 1))
        fits = compare("less_equal", size, rest)
        rest = field(select(fits, binary("subtract", rest, size), rest), 0, min(size.type.integer, rest.type.integer))
        result = binary("add", fits, times_power_of_two(result, 1))
    if min(x.low, divisor.low) >= 0:
        return result
    same_sign = compare("equal", is_negative(x), is_negative(divisor))
    return select(same_sign, result, binary("multiply", result, number_like(x, -1)))


def logarithm(x: Node, accuracy: Accuracy) -> Node:
    """Zero and what is below it count as one step of the type."""
    require_fixed(x, "a logarithm")
    size, bits = with_units(relu(x)), accuracy.bits
    length = bit_length(size)
    octaves = np.maximum(np.arange(length.high + 1), max(size.low.bit_length(), 1)) - 1 - size.type.fraction
    within = _octave(mantissa(size, bits + 3), np.log1p, bits)
    refuses_zero = accuracy.refuses_zero and size.low == 0
    return binary("add", within, _by_length(length, octaves * math.log(2), bits + 3, refuses_zero))


def exponential(x: Node, accuracy: Accuracy) -> Node:
    """2**(x / ln 2): the whole part of that exponent is a shift."""
    require_fixed(x, "an exponential")
    bits, fraction = accuracy.bits, accuracy.fraction
    lowest, highest = -math.ceil((fraction + 2) * math.log(2)), math.ceil(accuracy.integer * math.log(2))
    x = round_to(clip_codes(x, lowest, highest, 0), bits + 3)
    octaves = binary("multiply", x, number_like(x, round(2 ** (bits + 7) / math.log(2)), bits + 7))
    kept = min(bits + 3, octaves.type.fraction)
    part = field(octaves, octaves.type.fraction - kept, kept, kept)
    scaled = Scaled(_octave(part, np.exp2, bits), round_to(octaves, 0, "TRN"))
    return _saturated(scaled.value(fraction), accuracy.integer)
