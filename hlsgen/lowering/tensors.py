"""Sums, products, joins and pads of real tensors. They work on the codes, and keep the scales pending if they can."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..graph import copy
from ..graph.elementwise import Arithmetic, binary, round_to
from ..graph.node import Node
from ..graph.real import FloatOperation, RealTensor, pointwise
from ..graph.reduce import reduce
from ..types import Array, Shape
from .arithmetic import as_affine, as_multiple, materialize, narrowed
from .functions.chains import join_pending

_WIDEST_FACTOR_OF_TWO = 31
_SUM_FRACTION = 37


def combine(kind: Arithmetic, a: RealTensor, b: RealTensor) -> RealTensor:
    if joined := join_pending(kind, a, b):
        return joined
    shape = copy.joint_shape(a.shape, b.shape)

    def combined(x: Node, y: Node) -> Node:
        return binary(kind, copy.broadcast_to(x, shape), copy.broadcast_to(y, shape))

    (x, x_factor), (y, y_factor) = as_multiple(a), as_multiple(b)
    if kind == "multiply":
        x, y = narrowed(x, _WIDEST_FACTOR_OF_TWO, abs(x_factor)), narrowed(y, _WIDEST_FACTOR_OF_TWO, abs(y_factor))
        return RealTensor(combined(x, y), (pointwise("affine", x_factor * y_factor),))
    if x_factor == y_factor and (x_factor > 0 or kind in ("add", "subtract")):
        return RealTensor(combined(x, y), (pointwise("affine", x_factor),))
    total = combined(round_to(materialize(a), _SUM_FRACTION), round_to(materialize(b), _SUM_FRACTION))
    return RealTensor(
        total, spacing=_common_spacing(x_factor * 2.0**-x.type.fraction, y_factor * 2.0**-y.type.fraction)
    )


def _common_spacing(a: float, b: float) -> float | None:
    """A number of which both are small multiples, within float32's precision. None also if their sums are exact."""
    if not a or not b or (a == float(np.float16(a)) and b == float(np.float16(b))):
        return None
    ratio = Fraction(a / b).limit_denominator(64)
    is_simple = 0 < abs(ratio.numerator) <= 64 and abs(ratio * b / a - 1) < 2.0**-22
    return abs(b) / ratio.denominator if is_simple else None


def concatenate(values: Sequence[RealTensor], axis: int) -> RealTensor:
    """The codes are joined as they are, and each part keeps its own scale."""
    if not any(value.pending for value in values):
        return RealTensor(copy.concatenate([value.node for value in values], axis))
    nodes, *parameters = zip(*map(as_affine, values), strict=True)
    joined = copy.concatenate(nodes, axis)
    at = axis % joined.rank

    def join(parts: tuple[Array, ...]) -> Array:
        shapes = [(1,) * (joined.rank - part.ndim) + part.shape for part in parts]
        sizes = [max(each) for each in zip(*shapes, strict=True)]
        spread = [(*sizes[:at], x.shape[at], *sizes[at + 1 :]) for x in nodes]
        return np.concatenate(list(map(np.broadcast_to, parts, spread)), at)

    line = pointwise("affine", *map(join, parameters))
    # If the source model rounds each part once, it rounds the whole once.
    once = [value.as_written[0] for value in values if value.as_written and len(value.as_written) == 1]
    if len(once) == len(values) and not any(each.divides for each in once):
        return RealTensor(joined, (line,), (FloatOperation(line, once[0].dtype),))
    return RealTensor(joined, (line,))


def pad_with_zeros(value: RealTensor, widths: Array) -> RealTensor:
    x, factor = as_multiple(value)
    padded = copy.pad(x, widths)
    if x is value.node and set(value.parameter_shape) == {1} and not value.source_values(np.zeros(1)).any():
        return replace(value, node=padded)
    return RealTensor(padded) if factor == 1 else RealTensor(padded, (pointwise("affine", factor),))


def pad_with_infinity(value: RealTensor, widths: Array, sign: int) -> RealTensor:
    """With the lowest or the highest code of the type, which stands for that infinity."""
    value = in_order_along(value, tuple(np.flatnonzero(widths.any(axis=1))))
    x = value.node
    code = x.type.high if sign > 0 else min(x.type.saturated_low, x.low)
    return replace(value, node=copy.pad_with_code(x, widths, code))


def in_order_along(value: RealTensor, axes: Shape) -> RealTensor:
    """The value in a form whose largest code along the axes is also its largest value."""
    in_order = value.constant_along(axes) and all(each.rises for each in value.pending)
    return value if in_order else RealTensor(materialize(value))


def total(value: RealTensor, axes: Shape, mean: bool) -> RealTensor:
    """The sum or the mean. The axes stay, with size 1."""
    x, factor, offset = as_affine(value if value.constant_along(axes) else RealTensor(materialize(value)))
    result = reduce(x, "sum", axes, True)
    count = x.size // result.size
    share = 1 / count if mean else 1
    return RealTensor(result, (pointwise("affine", factor * share, offset * count * share),))
