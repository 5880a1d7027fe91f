"""Normalizations, norms and LogSoftmax: sums along some axes, a function of those, and a broadcast."""

import math
from dataclasses import dataclass, replace

from ...graph.bits import number_like
from ...graph.copy import broadcast_to
from ...graph.elementwise import binary, clip_codes, require_fixed, round_to
from ...graph.logic import square
from ...graph.node import Node
from ...graph.reduce import reduce
from ...types import Shape
from ..arithmetic import narrowed
from .powers import Accuracy, Scaled, exponential, logarithm, scaled_power

_WIDEST_SUM = 62
_WIDEST_SQUARED = 31


@dataclass(frozen=True)
class Normalized:
    values: Node
    inverse_deviation: Scaled
    """Of each group of values."""


def _count(x: Node, axes: Shape) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _fitted(x: Node, width: int) -> Node:
    return round_to(x, width - x.type.integer)


def sum_of_squares(x: Node, axes: Shape, gain: float = 1) -> Node:
    """Exact if that fits. `gain` times x is the real value."""
    squares = square(narrowed(x, _WIDEST_SQUARED, gain) if x.type.fraction > 0 else x)
    room = _WIDEST_SUM - (_count(x, axes) - 1).bit_length()
    return reduce(_fitted(squares, room) if x.type.fraction > 0 else squares, "sum", axes, True)


def normalize(x: Node, axes: Shape, epsilon: float, centred: bool, accuracy: Accuracy, gain: float = 1) -> Normalized:
    """x, less its mean if `centred`, over the root of epsilon plus the mean square of that.

    With n values, n * x - sum(x) stands for x - mean, so that nothing is rounded before the root.
    """
    require_fixed(x, "a normalization")
    count, epsilon = _count(x, axes), epsilon / gain**2
    count_bits, enlarged = (count - 1).bit_length(), count if centred else 1
    if centred:
        x = _fitted(x, _WIDEST_SUM - 1 - count_bits)
        total = reduce(x, "sum", axes, True)
        values = binary("subtract", binary("multiply", x, number_like(x, count)), broadcast_to(total, x.shape))
    else:
        values = x
    values = narrowed(values, _WIDEST_SUM - accuracy.bits - 5, gain / enlarged)
    if centred and x.type.width + count_bits < _WIDEST_SQUARED:
        # Both sums are then taken at once, and x waits for one pass and not for two.
        squares = binary("multiply", sum_of_squares(x, axes), number_like(total, count))
        spread, terms = binary("subtract", squares, square(total)), 1
    else:
        spread, terms = sum_of_squares(narrowed(values, _WIDEST_SQUARED, gain / enlarged), axes), count
    spread = _plus(clip_codes(spread, 0, None, 0), epsilon * enlarged**2 * terms, accuracy)
    inverse = scaled_power(spread, -0.5, accuracy, math.sqrt(terms))
    result = inverse.times(values, accuracy.fraction - 2)
    reach = (1 << math.isqrt(count + count // 64).bit_length() + result.type.fraction) - 1
    deviation = scaled_power(spread, -0.5, accuracy, math.sqrt(terms) * enlarged / gain)
    return Normalized(clip_codes(result, -reach, reach, result.type.fraction), deviation)


def _plus(x: Node, epsilon: float, accuracy: Accuracy) -> Node:
    """Epsilon gets bits that count beside itself or beside one step of x, whichever is larger."""
    finest = min(accuracy.bits + 2 - math.frexp(epsilon)[1], x.type.fraction + accuracy.bits)
    room = _WIDEST_SUM - 1 - max(x.type.integer, math.frexp(epsilon)[1])
    fraction = min(finest, room)
    return binary("add", round_to(x, room), number_like(x, round(math.ldexp(epsilon, fraction)), fraction))


def _below_largest(x: Node, axes: Shape, accuracy: Accuracy) -> tuple[Node, Node, Node]:
    """The largest value, each value less that, and the logarithm of the sum of their exponentials."""
    require_fixed(x, "a softmax")
    largest = reduce(x, "max", axes, True)
    below = clip_codes(binary("subtract", x, broadcast_to(largest, x.shape)), None, 0, 0)
    # The longer the axes, the more small terms there are to lose.
    finer = replace(accuracy, fraction=max(accuracy.fraction, accuracy.bits + _count(x, axes).bit_length()))
    total = reduce(exponential(below, finer), "sum", axes, True)
    return largest, below, logarithm(total, replace(accuracy, refuses_zero=False))  # the largest adds 1


def log_softmax(x: Node, axes: Shape, accuracy: Accuracy) -> Node:
    _, below, total = _below_largest(x, axes, accuracy)
    return binary("subtract", below, broadcast_to(total, x.shape))


def log_sum_exp(x: Node, axes: Shape, accuracy: Accuracy) -> Node:
    """The axes stay, with size 1."""
    largest, _, total = _below_largest(x, axes, accuracy)
    return binary("add", largest, total)
