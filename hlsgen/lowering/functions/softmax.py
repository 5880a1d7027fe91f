"""Softmax, by tables. docs/reference/operators.md gives the error bounds."""

import math
from collections.abc import Callable

import numpy as np

from ... import limits
from ...graph.copy import broadcast_to
from ...graph.elementwise import Lookup, Threshold, binary, clip_codes, constant, require_fixed, round_to
from ...graph.logic import select
from ...graph.node import Node, apply
from ...graph.reduce import reduce
from ...types import MAX_WIDTH, Array, Shape

_INDEX_BITS = 8
_ENTRY_BITS = 14
_LONGEST_SOFTMAX = 1 << 24
_FINE_BITS, _LONGEST_FINE_SOFTMAX = 17, 4096
_FAR_BELOW = 32
"""Past the end of the longest softmax's table."""


def _tabulate(
    x: Node, function: Callable[[Array], Array], low: float, high: float, index_bits: int, entry_bits: int = _ENTRY_BITS
) -> Node:
    """The function at the nearest multiple of 2**-index_bits to x, where x is clipped to [low, high]."""
    require_fixed(x, "a function by table")
    x = round_to(x, index_bits)
    fraction = x.type.fraction
    x = clip_codes(x, math.floor(low * 2.0**fraction), math.ceil(high * 2.0**fraction), fraction)
    entries = function(np.arange(x.low, x.high + 1) * 2.0**-x.type.fraction)
    return apply(Lookup(np.rint(entries * 2.0**entry_bits).astype(np.int64), entry_bits), x)


def softmax(x: Node, axes: Shape, hidden: Node | None = None, is_infinite: bool = True, finely: bool = False) -> Node:
    """The longer the axes, the more fractional bits everything gets, so that the results still sum to 1.

    Where `hidden` is true the result is exactly 0. A row that is wholly hidden gives zeros if that stands for -inf,
    and equal shares if it stands for a huge negative number.
    `finely` corrects each table's result by one more product, for what needs more than 8 bits of each share.
    """
    require_fixed(x, "a softmax")
    lowest, fraction = x.low, x.type.fraction
    if hidden:
        x = select(hidden, constant(np.array(lowest - math.ceil(_FAR_BELOW * 2**fraction)), fraction, x.shape), x)
    largest = reduce(x, "max", axes, keepdims=True)
    if hidden and is_infinite:
        largest = clip_codes(largest, lowest, None, fraction)
    count = x.size // largest.size
    limits.check("the length of a softmax", count, _LONGEST_SOFTMAX, "work on parts")
    count_bits = (count - 1).bit_length()
    below = binary("subtract", x, broadcast_to(largest, x.shape))
    power = _exp_ending_in_zero if hidden else np.exp
    if finely and count <= _LONGEST_FINE_SOFTMAX:
        return _fine_shares(below, power, axes, count_bits)
    powers = _powers(below, power, count)
    total = reduce(powers, "sum", axes, keepdims=True)
    factors = [_tabulate(total, np.reciprocal, 1, 8, _INDEX_BITS)] if count <= 8 else _reciprocal(total, count_bits)
    if len(factors) == 2 and powers.type.width + sum(each.type.width for each in factors) <= MAX_WIDTH:
        factors = [binary("multiply", *factors)]  # once for each row, rather than for each element
    for factor in factors[:-1]:
        powers = round_to(binary("multiply", powers, broadcast_to(factor, x.shape)), count_bits + 11)
    shares = binary("multiply", powers, broadcast_to(factors[-1], x.shape))
    return round_to(shares, max(_ENTRY_BITS + 2, count_bits + 7))


def _powers(below: Node, power: Callable[[Array], Array], count: int) -> Node:
    return _tabulate(below, power, -7 - math.log(count), 0, _INDEX_BITS, 12 + count.bit_length())


def _fine_shares(below: Node, power: Callable[[Array], Array], axes: Shape, count_bits: int) -> Node:
    """exp(a + b) is nearly exp(a) * (1 + b) for a small b, and a step of Newton's method doubles the bits of 1 / x."""
    fraction = _FINE_BITS + count_bits
    below = round_to(clip_codes(below, -_FAR_BELOW, 0, 0), _FINE_BITS)
    coarse = _tabulate(below, power, -fraction * math.log(2), 0, _INDEX_BITS, fraction)
    rest = binary("subtract", below, round_to(below, _INDEX_BITS))
    rest = clip_codes(rest, -1, 1, _INDEX_BITS + 1)  # changes nothing, but its range
    powers = binary("add", coarse, round_to(binary("multiply", coarse, rest), fraction))
    total = round_to(reduce(powers, "sum", axes, keepdims=True), _FINE_BITS)
    guess = binary("multiply", *_reciprocal(total, count_bits + 2))
    product = round_to(binary("multiply", total, guess), _FINE_BITS)
    miss = clip_codes(binary("subtract", constant(np.array(1), 0, total.shape), product), -1, 1, _INDEX_BITS - 2)
    inverse = round_to(binary("add", guess, binary("multiply", guess, miss)), fraction)
    return round_to(binary("multiply", powers, broadcast_to(inverse, below.shape)), fraction)


def _exp_ending_in_zero(values: Array) -> Array:
    return np.where(values > values.min(), np.exp(values), 0)


def _reciprocal(x: Node, bits: int) -> list[Node]:
    """Two factors whose product is 1 / x, for x from 1 to 2**bits: a table's entry, and a power of two.

    That power brings x between 1 and 2, so one small table serves every magnitude.
    """
    x = round_to(x, _INDEX_BITS + 3)
    octaves = 1 << np.arange(1, bits) + x.type.fraction
    exponent = apply(Threshold(octaves.reshape((1,) * x.rank + (-1,)), 0), x)
    power = apply(Lookup(1 << np.arange(bits)[::-1], bits - 1), exponent)
    return [_tabulate(binary("multiply", x, power), np.reciprocal, 1, 2, _INDEX_BITS), power]
