"""A binary point for each channel: a power of two that stays pending on a tensor, while its channels differ in size.

A layer with weights folds it into those, and a Relu or a move passes it on. Any other layer gets the tensor levelled.
"""

import numpy as np

from ...graph.bits import shift, times_power_of_two
from ...graph.elementwise import binary, constant
from ...graph.node import Node
from ...graph.real import RealTensor, pointwise
from ...types import Array

_WIDEST_LEVELLED = 52
_WIDEST_SHIFTED = 62
_FURTHEST_BELOW = 48
"""In bits. A channel that is smaller still, beside the largest, is dead."""
UNSCALED = np.zeros((), np.int64)


def own_points(sizes: Array, slack: int) -> Array:
    """For each size, its power of two beside the largest. All are 0 if none is more than `slack` bits below that."""
    below = np.frexp(sizes)[1] - np.frexp(sizes.max())[1]
    below = np.where((sizes > 0) & (below >= -_FURTHEST_BELOW), below, 0).astype(np.int64)
    return below if below.min() < -slack else np.zeros_like(below)


def scaled(x: Node, exponents: Array) -> RealTensor:
    """x times those powers of two."""
    if exponents.min() < exponents.max():
        return RealTensor(x, (pointwise("affine", np.ldexp(1.0, exponents)),))
    return RealTensor(times_power_of_two(x, int(exponents.max())) if exponents.any() else x)


def exponents_of(value: RealTensor) -> Array | None:
    """None if anything but powers of two is pending."""
    if not value.pending:
        return UNSCALED
    line, *others = value.pending
    mantissas, exponents = np.frexp(line.a)
    is_scale = not others and line.kind == "affine" and not line.b.any() and (mantissas == 0.5).all()
    return np.asarray(exponents - 1, np.int64) if is_scale else None


def settled(value: RealTensor) -> RealTensor:
    """A scale that all channels share, as after a slice, only moves the binary point."""
    exponents = exponents_of(value)
    return scaled(value.node, exponents) if value.pending and exponents is not None else value


def shifted(x: Node, exponents: Array, fraction: int, width: int = _WIDEST_SHIFTED) -> Node:
    """x times those powers of two, with one binary point: exact within `width` bits, or else with that fraction."""
    low, high = int(exponents.min()), int(exponents.max())
    if low == high:
        return scaled(x, exponents).node
    if x.type.width + high - low <= width:
        return binary("multiply", x, constant(1 << exponents - low, -low, x.shape))
    return shift(x, constant(np.maximum(exponents, high - _WIDEST_SHIFTED), 0, x.shape), fraction)


def levelled(x: Node, exponents: Array) -> Node:
    """The same, for any values of x."""
    return shifted(x, exponents, _WIDEST_LEVELLED - x.type.integer - int(exponents.max()), _WIDEST_LEVELLED)
