"""Comparisons, choices, and functions whose result is never negative. All are exact."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..types import BOOL, Array, TooWide, signed_bits
from .copy import broadcast_to, joint_shape
from .elementwise import Cast, Elementwise, apply_checked, cast, common_type, constant, require_fixed
from .node import Constant, Node, Signature, apply
from .record import Record

Relation = Literal["less", "less_equal", "equal"]
_WIDEST_COMPARED = 62


@dataclass(frozen=True)
class Compare(Elementwise):
    kind: Relation

    stored = Record("Compare", "kind")

    def shifts(self, node: Node) -> list[int]:
        """What aligns the operands' binary points."""
        finest = max(x.type.fraction for x in node.inputs)
        return [finest - x.type.fraction for x in node.inputs]

    def infer(self, *inputs: Node) -> Signature:
        return Signature(inputs[0].shape, BOOL, 0, 1)

    def working_bits(self, node: Node) -> int:
        return max(signed_bits(x.low, x.high) + by for x, by in zip(node.inputs, self.shifts(node), strict=True))

    def compute(self, node: Node, *codes: Array) -> Array:
        return np.asarray(getattr(np, self.kind)(*(x << by for x, by in zip(codes, self.shifts(node), strict=True))))


@dataclass(frozen=True)
class Select(Elementwise):
    """The second operand where the first is not zero, and else the third. Those two share their binary point."""

    stored = Record("Select")

    def infer(self, *inputs: Node) -> Signature:
        _, a, b = inputs
        low, high = min(a.low, b.low), max(a.high, b.high)
        if a.type == b.type:
            return Signature(a.shape, a.type, low, high)
        return Signature.of_range(a.shape, low, high, a.type.fraction)

    def compute(self, node: Node, *codes: Array) -> Array:
        return np.where(codes[0] != 0, codes[1], codes[2])


@dataclass(frozen=True)
class Magnitude(Elementwise):
    """|x| or its square. A product of x with itself would get the range of two unrelated factors."""

    power: Literal[1, 2]

    stored = Record("Magnitude", "power")

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        least, most = max(x.low, -x.high, 0), max(-x.low, x.high)
        return Signature.of_range(x.shape, least**self.power, most**self.power, x.type.fraction * self.power)

    def compute(self, node: Node, *codes: Array) -> Array:
        return np.asarray(np.abs(codes[0]) ** self.power)


def absolute(x: Node) -> Node:
    require_fixed(x, "an absolute value")
    return x if x.low >= 0 else apply_checked(Magnitude(1), x)


def square(x: Node) -> Node:
    require_fixed(x, "a square")
    return apply_checked(Magnitude(2), x)


def _spread(*operands: Node) -> list[Node]:
    """The operands in one shape. Constants get tables of one shape too, so that one counter reads them all."""
    shape = joint_shape(*(x.shape for x in operands))
    tables = [x.op.codes.shape for x in operands if isinstance(x.op, Constant) and x.op.codes.size > 1]
    table_shape = joint_shape((1,) * len(shape), *tables)

    def spread(x: Node) -> Node:
        if not isinstance(x.op, Constant):
            return broadcast_to(x, shape)
        codes = np.broadcast_to(x.op.codes, table_shape if x.op.codes.size > 1 else (1,) * len(shape))
        return apply(Constant(codes, shape, x.op.fraction))

    return list(map(spread, operands))


def compare(kind: Relation, a: Node, b: Node) -> Node:
    for x in (a, b):
        require_fixed(x, "a comparison")
    return apply_checked(Compare(kind), *_spread(a, b))


def zero_like(x: Node) -> Node:
    return constant(np.array(0), 0, x.shape)


def is_zero(x: Node) -> Node:
    return compare("equal", x, zero_like(x))


def is_negative(x: Node) -> Node:
    return compare("less", x, zero_like(x))


def as_comparable(values: Array, x: Node) -> Node:
    """A constant that compares with every code of x as these numbers do, infinities included.

    What lies between two codes is put half way. NaN is not below, above or equal to anything, so callers refuse it.
    """
    if values.dtype.kind != "f":
        return constant(values + np.uint8(0), 0, values.shape)
    if x.type.width >= _WIDEST_COMPARED:
        raise TooWide(f"{x.type} is too wide to compare with a real constant; narrow it with `precision`")
    reach = 2.0**x.type.width
    codes = np.clip(np.ldexp(values.astype(np.float64), x.type.fraction), -reach, reach)
    halves = np.floor(codes).astype(np.int64) + np.ceil(codes).astype(np.int64)
    return constant(halves, x.type.fraction + 1, values.shape)


def select(condition: Node, chosen: Node, other: Node) -> Node:
    condition, chosen, other = _spread(condition, chosen, other)
    if chosen.type.fraction != other.type.fraction or "float" in (chosen.type.kind, other.type.kind):
        chosen, other = map(_built_in, common_type([chosen, other]))
    return apply_checked(Select(), condition, chosen, other)


def _built_in(x: Node) -> Node:
    """A constant that was cast to a finer type, as a constant again. Otherwise it could become a stream."""
    if not isinstance(x.op, Cast) or x.type.kind == "float" or not isinstance(old := x.inputs[0].op, Constant):
        return x
    return apply(Constant(np.asarray(x.op.evaluate(x, old.codes[None])[0]), x.shape, x.type.fraction))


def as_bool(x: Node) -> Node:
    return cast(x, BOOL)
