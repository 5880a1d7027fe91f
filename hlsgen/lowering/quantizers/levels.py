"""Lowers a quantizer, with the functions that are pending before it, to shifts, a multiply, thresholds or a table."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ...graph.copy import Copy, broadcast_to, joint_shape
from ...graph.elementwise import Lookup, binary, clip_codes, constant, round_to
from ...graph.node import Node, Source, apply, in_order
from ...graph.permute import Permute, Reshape
from ...graph.real import FloatOperation, Pointwise, RealTensor, pointwise
from ...quantize import Quantizer
from ...types import ROUNDINGS, Array, TooWide
from ..arithmetic import factor_codes, leaky_relu, materialize
from ..functions.chains import needs_table
from ..precision.constants import clip, combine, exact_codes, scaled_codes
from .pieces import by_monotonic_pieces, is_monotonic
from .thresholds import FEW_THRESHOLDS, Staircase
from .ties import warn_about_ties

UNBOUNDED = 1 << 61
"""The end of a quantizer that has none."""
_MOST_THRESHOLDS = 4096
_MOST_TABLE_CODES = 1 << 16
_MOST_ENTRIES = 1 << 22
"""Of thresholds or of a table, over all channels."""
_CODES_PER_STEP = 16
"""Up to here a table takes less than thresholds and their comparators."""
_FLOAT64_BITS = 53


def quantize(value: RealTensor, quantizer: Quantizer) -> Node:
    """The quantizer's integers."""
    shape = joint_shape(value.shape, quantizer.scale.shape, quantizer.zero_point.shape)
    value = replace(value, node=broadcast_to(value.node, shape))
    is_narrow = value.node.type.width < _FLOAT64_BITS
    if is_narrow and is_monotonic(value):
        return _quantize_monotonic(value, quantizer)
    if is_narrow and any(map(needs_table, value.pending)) and (exact := _quantize_curved(value, quantizer)):
        return exact
    built = _quantize_monotonic(RealTensor(materialize(value)), quantizer)
    return _corrected_by_table(value, quantizer, built) or built


def _quantize_curved(value: RealTensor, quantizer: Quantizer) -> Node | None:
    """By a table of all the codes if those are few, or else by the thresholds of each piece that rises or falls."""
    steps = quantizer.high - quantizer.low
    few_codes = value.node.high - value.node.low <= _CODES_PER_STEP * steps
    table = _corrected_by_table(value, quantizer, None) if few_codes or steps > _MOST_THRESHOLDS else None
    if table or steps > _MOST_THRESHOLDS:
        return table
    total = by_monotonic_pieces(value, lambda piece: _quantize_monotonic(piece, quantizer), quantizer)
    return total and clip_codes(total, quantizer.low, quantizer.high, 0)


def _quantize_monotonic(value: RealTensor, quantizer: Quantizer) -> Node:
    stairs = Staircase(value, quantizer)
    offset = 0 if quantizer.zero_point_last else quantizer.zero_point
    unrounded = value.then(pointwise("affine", 1 / quantizer.scale.astype(np.float64), offset))
    too_many = stairs.count > _MOST_THRESHOLDS or stairs.count * math.prod(stairs.shape) > _MOST_ENTRIES
    if value.as_written is None and (value.spacing or not _are_short(value.pending)):
        warn_about_ties(stairs)
    prefer_arithmetic = too_many or (stairs.count > FEW_THRESHOLDS and quantizer.rounding in ROUNDINGS)
    if prefer_arithmetic and not _source_rounds(value, quantizer) and (exact := built_exactly(unrounded)):
        return _by_arithmetic(exact, quantizer)
    if not too_many:
        return stairs.build()
    built = _by_arithmetic(materialize(unrounded), quantizer)
    corrected = _corrected_by_table(value, quantizer, built)
    if not corrected and value.as_written and _source_rounds(value, quantizer):
        warn_about_ties(stairs)
    return corrected or built


def _are_short(functions: Iterable[Pointwise]) -> bool:
    """Whether they are piecewise linear, with parameters of so few bits that float32 has no need to round."""
    return all(
        each.kind in ("affine", "leaky", "clip") and _have_bits(each.a, 9) and _have_bits(each.b, 16)
        for each in functions
    )


def _have_bits(values: Array, bits: int) -> bool:
    """Whether each finite value, with a binary point of its own, fits that many signed bits."""
    mantissas, _ = np.frexp(values[np.isfinite(values)])
    return not (np.ldexp(mantissas, bits - 1) % 1).any()


def _source_rounds(value: RealTensor, quantizer: Quantizer) -> bool:
    """Whether the source model rounds on its way in a manner that is known, and that exact arithmetic would miss."""
    written = value.as_written or ()
    dtypes = {np.dtype(quantizer.input_dtype), quantizer.scale.dtype, *(each.dtype for each in written)}
    return np.dtype(np.float16) in dtypes or not _are_short(each.function for each in written)


def built_exactly(value: RealTensor, factor_bits: int = 9, offset_bits: int = 16) -> Node | None:
    """The exact values, if they need only shifts, or factors and offsets of so few bits."""
    only_shifts = all(exact_codes(each.a, 2) for each in value.pending if each.kind != "clip")
    small = all(
        each.kind in ("affine", "leaky", "clip")
        and exact_codes(each.a[np.isfinite(each.a)], factor_bits)
        and exact_codes(each.b[np.isfinite(each.b)], offset_bits)
        for each in value.pending
    )
    x = value.node
    if not small or x.type.width > (44 if only_shifts else 32):
        return None
    try:
        for each in value.pending:
            if each.kind == "affine":
                x = combine("add", combine("multiply", x, each.a, _exact), each.b, _exact)
            else:
                x = leaky_relu(x, each.a, _exact) if each.kind == "leaky" else clip(x, each.a, each.b, _exact)
    except TooWide:
        return None
    return x


def _exact(values: Array) -> tuple[Array, int]:
    return exact_codes(values, _FLOAT64_BITS) or scaled_codes(values, _FLOAT64_BITS)


def _by_arithmetic(x: Node, quantizer: Quantizer) -> Node:
    def ceiling(y: Node) -> Node:
        almost_one = constant(np.array((1 << max(y.type.fraction, 0)) - 1), y.type.fraction, y.shape)
        return round_to(binary("add", y, almost_one), 0, "TRN")

    if quantizer.rounding == "CEIL":
        x = ceiling(x)
    elif quantizer.rounding == "AWAY":
        x = binary("add", ceiling(clip_codes(x, 0, None, 0)), round_to(clip_codes(x, None, 0, 0), 0, "TRN"))
    else:
        x = round_to(x, 0, quantizer.rounding)
    if quantizer.zero_point_last:
        x = binary("add", x, constant(quantizer.zero_point.astype(np.int64), 0, x.shape))
    return clip_codes(x, quantizer.low, quantizer.high, 0)


def _corrected_by_table(value: RealTensor, quantizer: Quantizer, built: Node | None) -> Node | None:
    """`built` if it agrees with the source model on every code, and else a table. None if there are too many codes."""
    x, count = value.node, value.node.high - value.node.low + 1
    shape = np.broadcast_shapes(value.parameter_shape, quantizer.scale.shape, quantizer.zero_point.shape)
    if value.as_written is None or count > _MOST_TABLE_CODES or count * math.prod(shape) > _MOST_ENTRIES:
        return None
    codes = np.broadcast_to(np.arange(x.low, x.high + 1).reshape(-1, *(1,) * x.rank), (count, *shape))
    wanted, results = quantizer(value.source_values(codes)), {x: codes}
    for node in in_order([built] if built else [], [x]):
        results[node] = node.op.evaluate(node, *(results[operand] for operand in node.inputs))
    if built and (results[built] == wanted).all():
        return built
    # The channels' tables lie end to end.
    starts = constant(np.arange(math.prod(shape)).reshape(shape) * count, x.type.fraction, x.shape)
    return apply(Lookup(np.moveaxis(wanted, 0, -1).ravel(), 0), binary("add", x, starts))


def dequantize(codes: Node, scale: Array, zero_point: Array, dtype: np.dtype[Any]) -> RealTensor:
    """A whole zero point is taken off the codes, so that a real zero is the code 0."""
    product = pointwise("affine", scale)
    if (zero_point % 1).any():
        both = pointwise("affine", scale, -zero_point * scale.astype(np.float64))
        difference = FloatOperation(pointwise("affine", 1, -zero_point), dtype)
        return RealTensor(codes, as_written=()).then(both, difference, FloatOperation(product, dtype))
    centred = combine("subtract", codes, zero_point.astype(np.int64), factor_codes)
    return RealTensor(centred, as_written=()).then(product, FloatOperation(product, dtype))


def input_reach(value: RealTensor, ends: Iterable[float]) -> tuple[Node, float] | None:
    """If the value is an input after moves and scaling alone: that input, and the size at which it passes the ends."""
    value = value.then(pointwise("affine", 1))
    x, line = value.node, value.pending[0]
    while isinstance(x.op, Reshape | Permute | Copy) and len(x.inputs) == 1:
        x = x.inputs[0]
    if not isinstance(x.op, Source) or len(value.pending) > 1 or not line.a.all():
        return None
    return x, max(float(np.abs((end - line.b) / line.a).max()) for end in ends)
