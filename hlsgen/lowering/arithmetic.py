"""Builds a real tensor's pending functions in fixed point, for whatever needs its values and is no quantizer."""

import math
from functools import partial

import numpy as np

from ..graph.elementwise import binary, cast, clip_codes, relu, round_to
from ..graph.node import Node, named
from ..graph.real import Pointwise, RealTensor
from ..types import Array, Type
from .functions import powers
from .functions.chains import FITTED, Chain, one_table
from .functions.powers import Accuracy
from .functions.tables import smooth_table
from .precision.constants import FLOAT32_BITS, Encode, clip, combine, exact_codes, nearest_codes, scaled_codes
from .precision.scales import exponents_of, levelled

WIDEST_FACTOR = 36
_WIDEST_RESULT = 48
_WIDEST_OF_TWO = 31
_LARGEST_ZERO_POINT = 1 << 16
BETWEEN_QUANTIZERS = Accuracy(fraction=22)
"""Near that of a float32, so that the next quantizer seldom takes another level than the source model's."""


def materialize(value: RealTensor) -> Node:
    """The values themselves: exact where the parameters allow, else to float32's precision or a table's."""
    if value.pending and (exponents := exponents_of(value)) is not None:
        return levelled(value.node, exponents)
    x, pending = value.node, value.pending
    while pending:
        x, pending = _build_first(x, pending)
    return narrowed(x, _WIDEST_RESULT) if value.pending else x


def _build_first(x: Node, chain: Chain) -> tuple[Node, Chain]:
    """As many functions as one table serves, or else the first alone. Gives the rest of the chain too."""
    for count in range(len(chain), 0, -1):
        if table := one_table(x, chain[:count]):
            return table, chain[count:]
    return build(chain[0], x, partial(factor_codes, room=_WIDEST_RESULT - x.type.width)), chain[1:]


def as_affine(value: RealTensor) -> tuple[Node, Array, Array]:
    """A tensor, a factor and an offset that give the values."""
    if not value.pending or value.pending[-1].kind != "affine":
        return materialize(value), np.array(1.0), np.array(0.0)
    last = value.pending[-1]
    return materialize(RealTensor(value.node, value.pending[:-1])), last.a, last.b


def as_multiple(value: RealTensor) -> tuple[Node, float]:
    """A tensor and one factor that give the values."""
    x, factor, offset = as_affine(value)
    if factor.size == 1 and not offset.any():
        return x, factor.item()
    if factor.size == offset.size == 1 and factor.any() and x.type.fraction == 0:
        zero_point = offset.item() / factor.item()  # as after a quantizer that is written out
        if abs(zero_point) < _LARGEST_ZERO_POINT and math.isclose(zero_point, round(zero_point), rel_tol=1e-12):
            return combine("add", x, np.array(round(zero_point)), factor_codes), factor.item()
    return materialize(value), 1.0


def build(function: Pointwise, x: Node, encode: Encode, accuracy: Accuracy = BETWEEN_QUANTIZERS) -> Node:
    """The function in hardware, with `encode` giving the codes of its factors."""
    if function.branches:
        a, b = (narrowed(materialize(RealTensor(x, branch)), _WIDEST_OF_TWO) for branch in function.branches)
        return binary(function.kind, a, b)  # type: ignore[arg-type]
    if function.kind in FITTED:
        return smooth_table(x, lambda values: function(values).reshape(values.shape), accuracy.table_bits)
    if function.kind == "power":
        is_squared = function.a == 2 and x.type.fraction > 0
        return powers.power(narrowed(x, _WIDEST_OF_TWO) if is_squared else x, function.a.item(), accuracy)
    if function.kind in ("exp", "log"):
        return powers.exponential(x, accuracy) if function.kind == "exp" else powers.logarithm(x, accuracy)
    if function.kind == "clip":
        return clip(x, function.a, function.b, partial(_addend, x=x))
    if function.kind == "affine":
        width = _WIDEST_RESULT if exact_codes(function.a, 2) else WIDEST_FACTOR
        product = combine("multiply", narrowed(x, width, float(np.abs(function.a).max()) or 1), function.a, encode)
        return combine("add", product, function.b, partial(_addend, x=product))
    x = narrowed(x)
    if function.kind == "leaky":
        return leaky_relu(x, function.a, encode)
    gain = float((function.a * function.b).item())
    bits = accuracy.table_bits + max(math.frexp(gain)[1] - 3, 0)  # so that a large gain keeps the bound
    tail = smooth_table(clip_codes(x, None, 0, 0), lambda values: gain * np.expm1(values), bits)
    return binary("add", combine("multiply", relu(x), function.b, encode), tail)


def leaky_relu(x: Node, slope: Array, encode: Encode) -> Node:
    return binary("add", relu(x), combine("multiply", clip_codes(x, None, 0, 0), slope, encode))


def narrowed(x: Node, width: int = WIDEST_FACTOR, gain: float = 1) -> Node:
    """`x` in at most `width` bits, where `gain` times x is the real value.

    Low bits go first, but half the width stays for the real value's fraction. Layers with no quantizer
    between them have worst-case ranges far beyond any real value, and then the high bits saturate.
    """
    if x.type.width <= width:
        return x
    natural, least = width - x.type.integer, min(width // 2 + math.frexp(gain)[1] - 1, x.type.fraction)
    if natural >= least:
        return round_to(x, natural)
    with named(*x.names):
        return cast(x, Type(width, width - least, True, "RND", "SAT"), picked=True)


def factor_codes(values: Array, room: int = 0) -> tuple[Array, int]:
    """Exact if that takes at most `room` bits. Else as fine as a float32, and finer if some values are far smaller."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    spread = math.frexp(sizes.max())[1] - math.frexp(sizes.min())[1] if sizes.size else 0
    width = max(FLOAT32_BITS, min(16 + spread, room + 14))
    return exact_codes(values, max(width, room)) or scaled_codes(values, width)


def _addend(values: Array, x: Node) -> tuple[Array, int]:
    """Exact if that is no finer than the sum can use. A large entry does not cost the others their fraction."""
    finest = min(max(x.type.fraction, WIDEST_FACTOR - x.type.integer), scaled_codes(values, 60)[1])
    exact = exact_codes(values, _WIDEST_RESULT)
    if exact and exact[1] <= finest:
        return exact
    fraction = min(finest, max(scaled_codes(values, FLOAT32_BITS)[1], _WIDEST_RESULT // 2))
    return nearest_codes(values, fraction)
