"""Elementwise primitives on integer codes. Only a cast rounds or overflows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from ..errors import Error
from ..quantize import exact_integers, fit_codes, round_codes
from ..types import BOOL, Array, Shape, TooWide, Type, signed_bits
from .node import Constant, Node, Op, Signature, apply, compact
from .record import Record

Arithmetic = Literal["add", "subtract", "multiply", "maximum", "minimum"]
_MOST_WORKING_BITS = 127


class Elementwise(Op):
    """All operands have the result's shape."""

    def working_bits(self, node: Node) -> int:
        """The signed width that holds every operand and intermediate result."""
        return max(signed_bits(x.low, x.high) for x in (node, *node.inputs))

    def compute(self, node: Node, *codes: Array) -> Array:
        raise NotImplementedError

    def evaluate(self, node: Node, *codes: Array) -> Array:
        bits = self.working_bits(node)
        return self.compute(node, *(exact_integers(x, bits) for x in codes)).astype(node.type.code_dtype, copy=False)

    def transposed(self, order: Shape) -> Op:
        return self


@dataclass(frozen=True)
class Binary(Elementwise):
    kind: Arithmetic

    stored = Record("Binary", "kind")

    def shifts(self, a: Node, b: Node) -> tuple[int, int]:
        """What aligns the operands' binary points."""
        finest = max(a.type.fraction, b.type.fraction)
        return (0, 0) if self.kind == "multiply" else (finest - a.type.fraction, finest - b.type.fraction)

    def infer(self, *inputs: Node) -> Signature:
        a, b = inputs
        ends = [np.array([x.low << by, x.high << by], object) for x, by in zip(inputs, self.shifts(a, b), strict=True)]
        corners = getattr(np, self.kind).outer(*ends)
        fractions = a.type.fraction, b.type.fraction
        fraction = sum(fractions) if self.kind == "multiply" else max(fractions)
        return Signature.of_range(a.shape, corners.min(), corners.max(), fraction)

    def working_bits(self, node: Node) -> int:
        shifted = zip(node.inputs, self.shifts(*node.inputs), strict=True)
        return max(super().working_bits(node), *(signed_bits(x.low, x.high) + by for x, by in shifted))

    def compute(self, node: Node, *codes: Array) -> Array:
        if self.kind == "multiply" and node.inputs[1].low == node.inputs[1].high == 1:
            return codes[0]  # a power of two only moves the binary point
        a, b = (x << by if by else x for x, by in zip(codes, self.shifts(*node.inputs), strict=True))
        if self.kind in ("maximum", "minimum") and a.size > b.size == 1:
            b = np.full_like(a, b.item())  # numpy is seven times as quick with two whole arrays
        return np.asarray(getattr(np, self.kind)(a, b))


@dataclass(frozen=True)
class Cast(Elementwise):
    type: Type
    picked: bool = False

    stored = Record("Cast", "type", "picked")

    def dropped(self, x: Node) -> int:
        return x.type.fraction - self.type.fraction

    def rounded_range(self, x: Node) -> tuple[int, int]:
        low, high = round_codes(np.array([x.low, x.high], object), self.dropped(x), self.type.rounding)
        return int(low), int(high)

    def may_overflow(self, x: Node) -> bool:
        low, high = self.rounded_range(x)
        return self.type.kind == "fixed" and (low < self.type.saturated_low or high > self.type.high)

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        low, high = (0, 1) if self.type == BOOL else self.rounded_range(x)
        if self.may_overflow(x):
            floor, ceiling = self.type.saturated_low, self.type.high
            clips = self.type.overflow in ("SAT", "SAT_SYM")
            low, high = (min(max(end, floor), ceiling) for end in (low, high)) if clips else (floor, ceiling)
        return Signature(x.shape, self.type, low, high)

    def working_bits(self, node: Node) -> int:
        (x,), dropped = node.inputs, self.dropped(node.inputs[0])
        bits = max(signed_bits(x.low, x.high) - min(dropped, 0), dropped + 2)
        return max(bits, self.type.width + 1) + 1 if self.may_overflow(x) else bits + (dropped > 0)

    def evaluate_with_overflows(self, node: Node, *codes: Array) -> tuple[Array, int]:
        if self.type == BOOL:
            return (codes[0] != 0).astype(BOOL.code_dtype), 0
        exact = exact_integers(codes[0], self.working_bits(node))
        return fit_codes(round_codes(exact, self.dropped(node.inputs[0]), self.type.rounding), self.type)

    def compute(self, node: Node, *codes: Array) -> Array:
        return self.evaluate_with_overflows(node, *codes)[0]


@dataclass(frozen=True)
class Divide(Elementwise):
    """The nearest code to x / divisor, with `extra` more fractional bits. Those are enough to rule out ties."""

    divisor: int
    extra: int

    stored = Record("Divide", "divisor", "extra")

    def reciprocal(self, x: Node) -> tuple[int, int]:
        """A factor and a shift that give the same codes over the range of x."""
        ratio = Fraction(1 << self.extra, self.divisor)
        if ratio.denominator == 1:
            return ratio.numerator, 0
        # A quotient is at least 1 / (2 * denominator) from a tie, and the factor's error stays below that.
        shift = (max(-x.low, x.high, 1) * ratio.denominator).bit_length()
        return round(ratio * (1 << shift)), shift

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        low, high = self._quotients(np.array([x.low, x.high], object))
        result = Signature.of_range(x.shape, low, high, x.type.fraction + self.extra)
        if self.reciprocal(x)[0].bit_length() > 63:
            raise TooWide(f"dividing {x.type} by {self.divisor} needs a factor of over 63 bits; narrow the operand")
        return result

    def working_bits(self, node: Node) -> int:
        (x,) = node.inputs
        return signed_bits(x.low, x.high) + max(self.reciprocal(x)[0].bit_length(), self.extra + 1) + 1

    def _quotients(self, codes: Array) -> Array:
        return ((codes << self.extra + 1) + self.divisor) // (2 * self.divisor)

    def compute(self, node: Node, *codes: Array) -> Array:
        return self._quotients(codes[0])


@dataclass(frozen=True, eq=False)
class Threshold(Elementwise):
    """`first` plus `stride` for each threshold that the code has reached."""

    thresholds: Array
    """Broadcasts against the operand, with one more axis for the steps."""
    first: int
    stride: int = 1

    stored = Record("Threshold", "thresholds", "first", "stride")

    def infer(self, *inputs: Node) -> Signature:
        return Signature.of_range(inputs[0].shape, self.first, self.first + self.stride * self.thresholds.shape[-1], 0)

    def working_bits(self, node: Node) -> int:
        return max(super().working_bits(node), signed_bits(int(self.thresholds.min()), int(self.thresholds.max())))

    def compute(self, node: Node, *codes: Array) -> Array:
        reached = np.zeros(codes[0].shape, np.int16)
        for threshold in np.moveaxis(self.thresholds.astype(codes[0].dtype), -1, 0):
            reached += codes[0] >= threshold
        return np.asarray(self.first + self.stride * reached.astype(codes[0].dtype))

    def transposed(self, order: Shape) -> Threshold:
        return replace(self, thresholds=self.thresholds.transpose(*order, len(order)))


@dataclass(frozen=True, eq=False)
class Lookup(Elementwise):
    """A table with one entry for each code in the operand's range."""

    entries: Array
    fraction: int

    stored = Record("Lookup", "entries", "fraction")

    def infer(self, *inputs: Node) -> Signature:
        return Signature.of_range(inputs[0].shape, int(self.entries.min()), int(self.entries.max()), self.fraction)

    def compute(self, node: Node, *codes: Array) -> Array:
        return np.asarray(self.entries[codes[0].astype(np.int64) - node.inputs[0].low])


def require_fixed(x: Node, action: str) -> None:
    if x.type.kind == "float":
        raise Error(
            f"{action} is not built for {x.type}, which is only moved and reduced; "
            "name a fixed type, such as fixed<16,6>, as the input's type or `precision`"
        )


def apply_checked(op: Elementwise, *inputs: Node) -> Node:
    node = apply(op, *inputs)
    if op.working_bits(node) > _MOST_WORKING_BITS:
        raise TooWide(f"the binary points of {' and '.join(str(x.type) for x in (*inputs, node))} are too far apart")
    return node


def constant(codes: Array, fraction: int, shape: Shape) -> Node:
    """The constant `codes / 2**fraction`, broadcast to `shape`, with no fractional bit that is always zero."""
    codes = compact(np.reshape(codes, (1,) * (len(shape) - np.ndim(codes)) + np.shape(codes)))
    used = int(np.bitwise_or.reduce(codes, axis=None))
    spare = min((used & -used).bit_length() - 1 if used else fraction, max(fraction, 0))
    return apply(Constant(np.asarray(codes >> max(spare, 0)), shape, fraction - spare))


def float_constant(bits: Array, type: Type) -> Node:
    return apply(Cast(type), constant(bits, 0, bits.shape))


def binary(kind: Arithmetic, a: Node, b: Node) -> Node:
    for x in (a, b):
        require_fixed(x, f"the operation {kind!r}")
    if isinstance(b.op, Constant) and b.low == b.high:
        value, unit = b.low * Fraction(2) ** -b.type.fraction, Fraction(2) ** -a.type.fraction
        neutral = {"maximum": value <= a.low * unit, "minimum": value >= a.high * unit, "multiply": value == 1}
        if neutral.get(kind, value == 0):
            return a
    return apply_checked(Binary(kind), a, b)


def clip_codes(x: Node, low: int | None, high: int | None, fraction: int) -> Node:
    if low is not None:
        x = binary("maximum", x, constant(np.array(low), fraction, x.shape))
    return x if high is None else binary("minimum", x, constant(np.array(high), fraction, x.shape))


def relu(x: Node) -> Node:
    return clip_codes(x, 0, None, 0)


def cast(x: Node, target: Type, picked: bool = False) -> Node:
    if target == x.type and not isinstance(x.op, Constant):
        return x
    require_fixed(x, f"a cast to {target}")
    if target.kind == "float":
        raise Error(f"a cast from {x.type} to {target} is not built; name a fixed type, as results come back as reals")
    return apply_checked(Cast(target, picked), x)


def cast_to_integer(x: Node, target: Type) -> Node:
    """Toward zero, as in C, numpy and ONNX."""
    return cast(cast(x, replace(target, rounding="TRN_ZERO")) if x.type.fraction > 0 else x, target)


def wrapped(x: Node, integer: Type) -> Node:
    """`x` modulo the range of an integer type. If it cannot leave that range, it keeps its own narrower type."""
    fraction = max(x.type.fraction, 0)
    wrapping = Cast(replace(integer, width=integer.width + fraction, overflow="WRAP"))
    return cast(x, wrapping.type) if x.type.kind == "fixed" and wrapping.may_overflow(x) else x


def round_to(x: Node, fraction: int, rounding: str = "RND") -> Node:
    """`x` with at most that many fractional bits, and enough integer bits never to overflow."""
    if x.type.fraction <= fraction:
        return x
    low, high = round_codes(np.array([x.low, x.high], object), x.type.fraction - fraction, rounding)
    return cast(x, replace(Type.holding(low, high, fraction), rounding=rounding))


def divide(x: Node, divisor: int, fraction: int | None = None) -> Node:
    """The quotient, with enough bits that rounding it to `fraction` bits is like rounding the exact one."""
    finer = 0 if fraction is None else max(fraction - x.type.fraction, 0)
    return x if divisor == 1 else apply_checked(Divide(divisor, (divisor - 1).bit_length() + finer), x)


def common_type(parts: Sequence[Node]) -> list[Node]:
    """The tensors in one type that holds them all exactly."""
    if len({x.type for x in parts}) == 1:
        return list(parts)
    fraction = max(x.type.fraction for x in parts)
    ends = [end << fraction - x.type.fraction for x in parts for end in (x.low, x.high)]
    for x in parts:
        require_fixed(x, "joining tensors of different types")
    return [cast(x, Type.holding(min(ends), max(ends), fraction)) for x in parts]
