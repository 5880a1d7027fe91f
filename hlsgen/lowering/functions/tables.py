"""Fits a table to any continuous function: straight pieces of one length, and a straight line beyond each end."""

import math
from collections.abc import Callable

import numpy as np

from ...graph.bits import field, looked_up, number_like, times_power_of_two, with_units
from ...graph.elementwise import binary, clip_codes, require_fixed, round_to
from ...graph.node import Node, in_order
from ...types import Array, TooWide, distinct

Function = Callable[[Array], Array]
TABLE_BITS = 11
"""The error is at most 2**-TABLE_BITS, times the result where that is above 1."""
_MOST_ENTRIES = 1024
_EVERY_CODE = 1 << 16
_CODES_PER_OCTAVE = 1 << 10
_CODES_IN_WINDOW = 1 << 15
_FIRST_TRIED = 61
_MARGIN = 0.9
"""For the codes between those that are tried."""
_WIDEST_ENTRY = 40
_WIDEST_OPERAND = 62
_NEAREST_TAIL = 8


def fit_table(x: Node, function: Function, bits: int = TABLE_BITS, most_entries: int | None = None) -> Node | None:
    """The smallest table within 2**-bits of the function. None if it would take too many entries, as at a pole.

    The bound is relative for results above 1. For a function that stays below 1, it is relative to the largest result.
    """
    require_fixed(x, "a function by table")
    x = with_units(x)
    if x.type.width > _WIDEST_OPERAND:
        raise TooWide(f"{x.type} is too wide for a table; narrow it with `precision`")
    # Twice the pieces give two more bits.
    return _Fit(x, function, bits).smallest(most_entries or _MOST_ENTRIES << max(bits - TABLE_BITS, 0) // 2)


def smooth_table(x: Node, function: Function, bits: int = TABLE_BITS) -> Node:
    """Of a function that has no pole, and runs straight far from zero."""
    table = fit_table(x, function, bits, _EVERY_CODE)
    if table is None:
        raise TooWide(f"no table holds this function of {x.type}; narrow that with `precision`")
    return table


def _codes_to_try(low: int, high: int) -> Array:
    """All of a narrow type, and as many in each octave of a wide one."""
    if high - low <= _EVERY_CODE:
        return np.arange(low, high + 1)
    octaves = max(-low, high).bit_length()
    sizes = np.geomspace(1, 2.0**octaves, octaves * _CODES_PER_OCTAVE).astype(np.int64)
    return distinct(np.clip(np.r_[-sizes, 0, sizes, _evenly(low, high)], low, high))


def _evenly(low: int, high: int) -> Array:
    return np.linspace(low, high, _CODES_IN_WINDOW - 1).astype(np.int64)


def _flat_run(values: Array, slack: Array) -> int:
    """The last place whose value can stand for all those before it."""
    stands = (np.maximum.accumulate(values - slack) <= values) & (values <= np.minimum.accumulate(values + slack))
    return int(np.argmin(np.append(stands, False))) - 1


class _Fit:
    def __init__(self, x: Node, function: Function, bits: int) -> None:
        self._x, self._bits, self._unit = x, bits, 2.0**-x.type.fraction
        self._exact: Function = lambda codes: function(codes * self._unit)
        self._codes = _codes_to_try(x.low, x.high)
        values = self._exact(self._codes)
        self._largest = float(np.abs(values).max())
        self._scale = min(self._largest, 1) or 1
        self._fraction = bits + 3 - math.floor(math.log2(self._scale))
        self._slopes = self._tail_slope(min(x.low, 0)), self._tail_slope(max(x.high, 0))
        rest, slack = values - self._tails(self._codes), self._allowed(values) / 2
        ends = self._codes[_flat_run(rest, slack)], self._codes[-1 - _flat_run(rest[::-1], slack[::-1])]
        self._low, self._high = sorted(map(int, ends))

    def _allowed(self, values: Array) -> Array:
        return np.asarray(np.maximum(np.abs(values), self._scale) * 2.0**-self._bits)

    def _tail_slope(self, end: int) -> float:
        """Where the function runs straight toward that code: its slope, in few bits. Else zero."""
        near, middle, far = values = self._exact(end * np.array([0.5, 0.75, 1]))
        slack = self._allowed(values).min() / 4
        if abs(end * self._unit) < _NEAREST_TAIL or abs(far - near) < slack or abs((near + far) / 2 - middle) > slack:
            return 0
        exact, exponent = math.frexp((far - near) / (end * self._unit / 2))
        short = round(exact * 16) / 16
        close = 2.0 ** -(self._bits + 3)
        return math.ldexp(short if abs(short - exact) < close else round(exact / close) * close, exponent)

    def _tails(self, codes: Array) -> Array:
        return np.asarray(np.where(codes < 0, *self._slopes) * codes * self._unit)

    def smallest(self, most_entries: int) -> Node | None:
        x, span = self._x, self._high - self._low
        if math.frexp(self._largest)[1] + self._fraction > _WIDEST_ENTRY + max(x.type.integer, 0):
            return None
        codes = self._codes
        if x.high - x.low > _EVERY_CODE:
            codes = np.r_[codes, np.clip(_evenly(self._low, self._high), x.low, x.high)]
        wanted = self._exact(codes)
        allowed = _MARGIN * self._allowed(wanted)
        # An entry for each code needs no multiplier.
        longest = 0 if span < _MOST_ENTRIES else span.bit_length() - 3
        for piece_bits in range(longest, -1, -1):
            if (self._high >> piece_bits) - (self._low >> piece_bits) >= most_entries:
                break
            table = self._table(piece_bits)
            # A few of the codes rule out most tables that are too coarse.
            parts = slice(None, None, _FIRST_TRIED), slice(None)
            if table and all(
                (np.abs(self._values(table, codes[at]) - wanted[at]) <= allowed[at]).all() for at in parts
            ):
                return table
        return None

    def _values(self, table: Node, codes: Array) -> Array:
        results = {self._x: codes.reshape(-1, *(1,) * self._x.rank)}
        for node in in_order([table], results):
            results[node] = node.op.evaluate(node, *(results[operand] for operand in node.inputs))
        return np.asarray(results[table].ravel() * 2.0**-table.type.fraction)

    def _table(self, piece_bits: int) -> Node | None:
        """With pieces of 2**piece_bits codes."""
        x, length = self._x, 1 << piece_bits
        first, last = self._low - self._low % length, self._high | length - 1
        inside = clip_codes(x, first, last, x.type.fraction)
        index = round_to(inside, inside.type.fraction - piece_bits, "TRN")
        starts = np.arange(index.low, index.high + 2) << piece_bits
        knots = np.rint(np.ldexp(self._exact(starts) - self._tails(starts), self._fraction))
        if np.abs(knots[: None if piece_bits else -1]).max() >= 2.0**_WIDEST_ENTRY:
            return None
        knots = np.ldexp(knots, -self._fraction)
        result = looked_up(index, knots[:-1], self._fraction)
        if piece_bits:
            kept = min(piece_bits, self._bits + 1)
            along = field(inside, piece_bits - kept, kept, kept)
            rise = binary("multiply", along, looked_up(index, np.diff(knots), self._fraction))
            result = binary("add", round_to(rise, self._fraction), result)
        for slope, bounds in zip(self._slopes, ((None, 0), (0, None)), strict=True):
            if slope:
                code, divisor = float(slope).as_integer_ratio()
                side = round_to(clip_codes(x, *bounds, 0), self._fraction + max(math.frexp(slope)[1], 0))
                line = times_power_of_two(binary("multiply", side, number_like(x, code)), 1 - divisor.bit_length())
                result = binary("add", round_to(line, self._fraction), result)
        # Even a constant result is a tensor that follows x.
        return result if result.inputs else binary("add", binary("multiply", x, number_like(x, 0)), result)
