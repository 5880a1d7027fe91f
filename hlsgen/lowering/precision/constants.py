"""Real constants as codes, and the elementwise operations that have one as an operand."""

import math
from collections.abc import Callable

import numpy as np

from ...errors import Error
from ...graph.copy import broadcast_to, joint_shape
from ...graph.elementwise import Arithmetic, binary, cast, constant, float_constant, require_fixed
from ...graph.node import Node, check_shape
from ...quantize import to_codes
from ...types import Array, Shape

Encode = Callable[[Array], tuple[Array, int]]
"""From real constants to their codes and the fraction of those."""
FLOAT32_BITS = 25
"""The mantissa of a float32, and a sign."""
WIDEST_CODE = 60


def exponent(size: float) -> int:
    """The bits above the binary point that a size takes. They are negative for one below a half."""
    return math.frexp(size)[1]


def exact_codes(values: Array, width: int) -> tuple[Array, int] | None:
    """Codes of at most `width` signed bits and their fraction, if some binary point holds all values exactly."""
    codes, fraction = scaled_codes(values, width)
    if not (codes * 2.0**-fraction == values).all():
        return None
    used = int(np.bitwise_or.reduce(codes, axis=None))
    spare = (used & -used).bit_length() - 1 if used else fraction
    return np.asarray(codes >> max(spare, 0)), fraction - spare


def scaled_codes(values: Array, width: int) -> tuple[Array, int]:
    """The nearest codes of about `width` signed bits, with the binary point placed for the largest value."""
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise Error(
            "a constant holds NaN, an infinity or no number at all; fixed point has only finite values, "
            "so use a finite one beyond the data's range"
        )
    return nearest_codes(values, min(width, 62) - 1 - exponent(float(np.abs(values.astype(float)).max(initial=0))))


def nearest_codes(values: Array, fraction: int) -> tuple[Array, int]:
    return np.asarray(np.rint(np.ldexp(values.astype(np.float64), fraction)), np.int64), fraction


def fraction_keeping(sizes: Array, bits: int, width: int) -> int:
    """The fraction at which each size keeps that many bits. One that `width` bits in all cannot save is left out."""
    sizes = np.abs(sizes.astype(np.float64))
    saved = sizes[sizes > sizes.max(initial=0) * 2.0 ** min(bits - width, -1)]
    return bits - exponent(float(saved.min())) if saved.size else 0


def codes_side_by_side(values: Array, fraction: int) -> tuple[Array, int]:
    """With that fraction, if the largest value leaves room for it. Refuses to lose the others to that one."""
    most = scaled_codes(values, WIDEST_CODE)[1]
    if fraction <= most:
        return nearest_codes(values, fraction)
    codes, _ = nearest_codes(values, most)
    if (np.abs(np.ldexp(codes, -most) - values) > np.maximum(np.abs(values) / 256, 2.0**-fraction)).any():
        sizes = np.abs(values[values != 0])
        raise Error(
            f"its constant holds both {sizes.min():.3g} and {sizes.max():.3g}, and no type of 64 bits does; "
            "make the large values smaller"
        )
    return codes, most


def clip(x: Node, low: Array | None, high: Array | None, encode: Encode) -> Node:
    """A bound outside the range of x, such as an infinite one, builds nothing."""
    require_fixed(x, "a clip")
    bounds = [bound for bound in (low, high) if bound is not None]
    if any(not bound.size or np.isnan(bound).any() for bound in bounds):
        raise Error("a bound is empty or NaN; give a number, or leave it out")
    x = broadcast_to(x, joint_shape(x.shape, *(bound.shape for bound in bounds)))
    if low is not None and not np.max(low) <= (end := x.low * 2**-x.type.fraction):
        x = combine("maximum", x, np.maximum(low, end, dtype=float) if low.dtype.kind == "f" else low, encode)
    if high is not None and not np.min(high) >= (end := x.high * 2**-x.type.fraction):
        x = combine("minimum", x, np.minimum(high, end, dtype=float) if high.dtype.kind == "f" else high, encode)
    return x


def reciprocal(divisor: Array) -> Array:
    if not np.all(divisor):
        raise Error("the divisor holds a zero")
    return np.asarray(1 / divisor.astype(np.float64))


def real_constant(values: Array, encode: Encode, shape: Shape) -> Node:
    """Integers are their own codes. `encode` gives those of floats."""
    codes, fraction = (values + np.uint8(0), 0) if values.dtype.kind in "biu" else encode(values)
    return constant(codes, fraction, shape)


def constant_tensor(values: Array, encode: Encode, like: Node | None = None) -> Node:
    """A constant that a kernel produces, as opposed to one that an elementwise layer has built in."""
    check_shape(values.shape)
    if like is not None and like.type.kind == "float":
        return float_constant(to_codes(values, like.type)[0], like.type)
    node = real_constant(values, encode, values.shape)
    return cast(node, node.type)


def combine(kind: Arithmetic, a: Node | Array, b: Node | Array, encode: Encode) -> Node:
    shape = joint_shape(a.shape, b.shape)

    def operand(x: Node | Array) -> Node:
        if isinstance(x, Node):
            return broadcast_to(x, shape)
        return real_constant(x, encode, shape)

    return binary(kind, operand(a), operand(b))
