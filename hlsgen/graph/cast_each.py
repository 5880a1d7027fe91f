"""A cast in which every element has a step and a range of its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..quantize import round_to_steps
from ..types import Array, signed_bits
from .elementwise import Elementwise, apply_checked, require_fixed
from .node import Constant, Node, Signature, apply, compact
from .record import Record


@dataclass(frozen=True)
class CastEach(Elementwise):
    """Takes x and the constants step, low and high. Each result is a multiple of its step, from its low to its high.

    A step is a power of two, and so is high + step. Low is 0 or -(high + step), or else -high if it saturates.
    """

    fraction: int
    rounding: str
    wraps: bool

    stored = Record("CastEach", "fraction", "rounding", "wraps")

    def dropped(self, node: Node) -> int:
        """The bits below the result's that take part in the rounding."""
        return max(self.fraction, *(x.type.fraction for x in node.inputs)) - self.fraction

    def shifts(self, node: Node) -> list[int]:
        """What aligns the operands' binary points."""
        return [self.fraction + self.dropped(node) - x.type.fraction for x in node.inputs]

    def infer(self, *inputs: Node) -> Signature:
        x, _, low, high = inputs
        least = 0 if x.low >= 0 and not self.wraps else low.low << self.fraction - low.type.fraction
        return Signature.of_range(x.shape, least, high.high << self.fraction - high.type.fraction, self.fraction)

    def working_bits(self, node: Node) -> int:
        return 2 + max(signed_bits(x.low, x.high) + by for x, by in zip(node.inputs, self.shifts(node), strict=True))

    def compute(self, node: Node, *codes: Array) -> Array:
        x, step, low, high = (each << by for each, by in zip(codes, self.shifts(node), strict=True))
        x = round_to_steps(x, step, self.rounding)
        fitted = (x - low) % (high + step - low) + low if self.wraps else np.minimum(np.maximum(x, low), high)
        return np.asarray(fitted >> self.dropped(node))


def cast_each(x: Node, op: CastEach, step: Array, low: Array, high: Array) -> Node:
    """The three are codes of the result, and broadcast against x."""
    require_fixed(x, "a quantizer")
    # They get tables of one shape, so that one counter reads them all.
    tables = compact(np.stack(np.broadcast_arrays(step, low, high, np.zeros((1,) * x.rank, int))[:3], -1), keep_last=1)
    return apply_checked(op, x, *(apply(Constant(tables[..., at], x.shape, op.fraction)) for at in range(3)))
