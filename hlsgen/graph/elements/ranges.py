"""The codes that each element of a tensor can take. A node's own range is that of all its elements together."""

from __future__ import annotations

import math
from functools import singledispatch
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...quantize import round_codes, round_to_steps
from ...types import BOOL, Array, signed_bits
from ..cast_each import CastEach
from ..elementwise import Binary, Cast, Elementwise
from ..network import Dense, Window
from ..node import Constant, Node, Op, in_order
from ..permute import Permute, Reshape

LONGEST_PATTERN = 1 << 16
_MOST_BITS = 62
"""Past either, all elements get the node's range."""


class Ranges(NamedTuple):
    """A pattern that repeats along the flattened tensor."""

    low: Array
    high: Array
    zeros: Array
    """How many low bits are always zero. They are so in `low` and `high` too."""

    @staticmethod
    def of_all(node: Node) -> Ranges:
        return Ranges(np.array([node.low]), np.array([node.high]), np.zeros(1, int))

    def repeated(self, length: int) -> Ranges:
        return Ranges(*(np.resize(each, length) for each in self))

    def by_place(self, length: int) -> Ranges:
        """For each place in rows of that length, what holds in every row."""
        low, high, zeros = (each.reshape(-1, length) for each in self.repeated(math.lcm(length, len(self.low))))
        return Ranges(low.min(0), high.max(0), zeros.min(0))

    def shifted(self, bits: int) -> Ranges:
        return Ranges(self.low << bits, self.high << bits, self.zeros + bits)


_known = WeakKeyDictionary[Node, Ranges]()


def element_ranges(result: Node) -> Ranges:
    for node in in_order([result], inputs=lambda node: () if node in _known else node.inputs):
        if node not in _known:
            _known[node] = _worked_out(node) or Ranges.of_all(node)
    return _known[result]


def _worked_out(node: Node) -> Ranges | None:
    operands = [_known[x] for x in node.inputs]
    bits = max(signed_bits(x.low, x.high) for x in (node, *node.inputs))
    bits = max(bits, node.op.working_bits(node)) if isinstance(node.op, Elementwise) else bits
    length = math.lcm(*(len(each.low) for each in operands))
    if bits > _MOST_BITS or length > LONGEST_PATTERN:
        return None
    found = _ranges(node.op, node, *(each.repeated(length) for each in operands))
    if found is None:
        return None
    low, high = (np.clip(end, node.low, node.high) for end in (found.low, found.high))
    zeros = np.where(low == high, _MOST_BITS, np.minimum(found.zeros, _MOST_BITS))
    return Ranges(low, high, np.minimum(zeros, _low_zeros(low | high)))


def _low_zeros(codes: Array) -> Array:
    return np.asarray(np.bitwise_count(((codes & -codes) - 1).astype(np.uint64)), int)


@singledispatch
def _ranges(op: Op, node: Node, *operands: Ranges) -> Ranges | None:
    """The operands' patterns have one length."""
    return None


@_ranges.register
def _constant(op: Constant, node: Node) -> Ranges | None:
    first = next((axis for axis, size in enumerate(op.codes.shape) if size > 1), node.rank)
    if math.prod(node.shape[first:]) > LONGEST_PATTERN:
        return None
    codes = np.broadcast_to(op.codes.reshape(op.codes.shape[first:]), node.shape[first:]).astype(np.int64).ravel()
    return Ranges(codes, codes, _low_zeros(codes))


@_ranges.register
def _reshape(op: Reshape, node: Node, x: Ranges) -> Ranges:
    return x


@_ranges.register
def _permute(op: Permute, node: Node, x: Ranges) -> Ranges | None:
    if len(x.low) > 1 and node.size <= LONGEST_PATTERN:
        return Ranges(
            *(op.evaluate(node, each.reshape(1, *node.inputs[0].shape)).ravel() for each in x.repeated(node.size))
        )
    return Ranges(*(each.reshape(1) for each in (x.low.min(), x.high.max(), x.zeros.min())))


@_ranges.register
def _window(op: Window, node: Node, x: Ranges) -> Ranges:
    low, high, zeros = (np.repeat(each, node.shape[-1]) for each in x.by_place(node.shape[-2]))
    if not any(op.before + op.after):
        return Ranges(low, high, zeros)
    padding = np.array(op.padding, np.int64)
    return Ranges(np.minimum(low, padding), np.maximum(high, padding), np.minimum(zeros, _low_zeros(padding)))


@_ranges.register
def _dense(op: Dense, node: Node, x: Ranges) -> Ranges | None:
    if op.weights.size > LONGEST_PATTERN:
        return None
    groups, _, inputs = op.weights.shape
    low, high, zeros = (each.reshape(groups, 1, inputs) for each in x.by_place(groups * inputs))
    weights = op.weights.astype(np.int64)
    ends = np.stack([weights * low, weights * high])
    return Ranges(
        ends.min(0).sum(-1).ravel(), ends.max(0).sum(-1).ravel(), (zeros + _low_zeros(weights)).min(-1).ravel()
    )


@_ranges.register
def _binary(op: Binary, node: Node, *operands: Ranges) -> Ranges:
    a, b = (x.shifted(by) for x, by in zip(operands, op.shifts(*node.inputs), strict=True))
    corners = np.stack([getattr(np, op.kind)(x, y) for x in (a.low, a.high) for y in (b.low, b.high)])
    zeros = a.zeros + b.zeros if op.kind == "multiply" else np.minimum(a.zeros, b.zeros)
    return Ranges(corners.min(0), corners.max(0), zeros)


@_ranges.register
def _cast(op: Cast, node: Node, x: Ranges) -> Ranges | None:
    if op.type == BOOL or op.type.kind == "float":
        return None
    dropped = op.dropped(node.inputs[0])
    low, high = (round_codes(end, dropped, op.type.rounding) for end in (x.low, x.high))
    overflows = (low < op.type.saturated_low) | (high > op.type.high)
    if op.type.overflow not in ("SAT", "SAT_SYM"):
        low, high = np.where(overflows, node.low, low), np.where(overflows, node.high, high)
    return Ranges(low, high, np.where(overflows, 0, np.maximum(x.zeros - dropped, 0)))


@_ranges.register
def _cast_each(op: CastEach, node: Node, *operands: Ranges) -> Ranges | None:
    x, steps, floors, ceilings = (each.shifted(by) for each, by in zip(operands, op.shifts(node), strict=True))
    if (steps.low != steps.high).any():
        return None
    low, high = (round_to_steps(end, steps.low, op.rounding) for end in (x.low, x.high))
    wraps = op.wraps & ((low < floors.high) | (high > ceilings.low))
    low = np.where(wraps, floors.low, np.clip(low, floors.low, ceilings.low))
    high = np.where(wraps, ceilings.high, np.clip(high, floors.high, ceilings.high))
    return Ranges(low >> op.dropped(node), high >> op.dropped(node), steps.zeros - op.dropped(node))
