"""ONNX operators that compare and choose."""

import math

import numpy as np

from ....errors import Error
from ....graph.copy import broadcast_to, joint_shape
from ....graph.elementwise import binary, require_fixed
from ....graph.logic import Relation, as_bool, as_comparable, compare, is_zero, select
from ....graph.node import Node
from ....graph.real import RealTensor, pointwise
from ....lowering.arithmetic import as_multiple, factor_codes, materialize
from ....lowering.precision.constants import real_constant
from ....lowering.quantizers.steps import count_reached
from ....types import Array
from ..registry import Call, Value, operator
from .copy import IGNORING_INFINITY

_AS_GOOD_AS_INFINITE = np.float64(2**64)
_RELATIONS: dict[str, Relation] = {
    "Less": "less",
    "LessOrEqual": "less_equal",
    "Equal": "equal",
    "Greater": "less",
    "GreaterOrEqual": "less_equal",
}


def _compared(kind: Relation, a: Value, b: Value) -> Node:
    if isinstance(a, RealTensor) and isinstance(b, RealTensor):
        (x, x_factor), (y, y_factor) = as_multiple(a), as_multiple(b)
        return compare(kind, x, y) if x_factor == y_factor > 0 else compare(kind, materialize(a), materialize(b))
    value, limit = (a, b) if isinstance(a, RealTensor) else (b, a)
    assert isinstance(value, RealTensor) and not isinstance(limit, RealTensor)
    require_fixed(value.node, "a comparison")
    if np.isnan(limit).any():
        raise Error("it compares with NaN, which fixed point does not have; remove the comparison")
    if not value.pending:
        operands = value.node, as_comparable(limit, value.node)
        return compare(kind, *(operands if value is a else operands[::-1]))
    return _compared_exactly(kind, value, limit.astype(np.float64), value is a)


def _compared_exactly(kind: Relation, value: RealTensor, limit: Array, is_first: bool) -> Node:
    """By thresholds on the codes, so that a quantizer's level that equals the limit counts as equal."""
    reaches, passes = (count_reached(value, each[..., None]) for each in (limit, np.nextafter(limit, np.inf)))
    if kind == "equal":
        return compare("less", passes, reaches)
    if is_first:
        return is_zero(reaches if kind == "less" else passes)
    return as_bool(passes if kind == "less" else reaches)


@operator(*_RELATIONS)
def comparison(call: Call) -> Node:
    call.result_dtype = np.dtype(bool)
    operands = call.operand(0), call.operand(1)
    return _compared(_RELATIONS[call.op_type], *(operands[::-1] if "Greater" in call.op_type else operands))


@operator("Sign")
def sign(call: Call) -> Node:
    value, zero = call.value(), np.zeros((), np.int64)
    return binary("subtract", _compared("less", zero, value), _compared("less", value, zero))


@operator("Not")
def negation(call: Call) -> Node:
    return is_zero(call.tensor())


@operator("And", "Or", "Xor")
def connective(call: Call) -> Node:
    a, b = (materialize(x) if isinstance(x, RealTensor) else x for x in (call.operand(0), call.operand(1)))
    if call.op_type == "Xor":
        return as_bool(call.precision.combine("subtract", a, b))
    return as_bool(call.precision.combine("minimum" if call.op_type == "And" else "maximum", a, b))


def _finite(call: Call, values: Array, other: Value) -> Array:
    """Before a maximum or a minimum that ignores it, an infinity is as good as the end of the other operand's range."""
    if not isinstance(other, RealTensor) or other.node.type.kind == "float" or values.dtype.kind != "f":
        return values
    for infinity, ignoring in IGNORING_INFINITY.items():
        if set(call.readers) <= ignoring and (is_far := values * np.sign(infinity) >= _AS_GOOD_AS_INFINITE).any():
            x = materialize(other)
            end = x.low if infinity < 0 else x.high
            values = np.where(is_far, math.copysign(2.0 ** (abs(end).bit_length() - x.type.fraction), infinity), values)
    return values


@operator("Where", limits="An infinite constant only before a Softmax, or a maximum or minimum that ignores it.")
def where(call: Call) -> RealTensor:
    call.result_dtype = call.dtypes[1]
    condition, a, b = map(call.operand, range(3))
    choices = [x if isinstance(x, RealTensor) else _finite(call, x, other) for x, other in ((a, b), (b, a))]
    multiples = [as_multiple(x) if isinstance(x, RealTensor) else None for x in choices]
    tensors = [each for each in multiples if each]
    # A scale that both share stays pending. Zero has every scale.
    factors = {factor for _, factor in tensors} | {1.0 for x in choices if isinstance(x, np.ndarray) and x.any()}
    factor = factors.pop() if len(factors) == 1 else 1.0
    like = tensors[0][0] if tensors else None

    def operand(value: Value, multiple: tuple[Node, float] | None = None) -> Node:
        if isinstance(value, RealTensor):
            return multiple[0] if multiple and multiple[1] == factor else materialize(value)
        if like and like.type.kind == "float" and value.dtype.kind == "f":
            shape = joint_shape(value.shape, like.shape)
            return broadcast_to(call.constant_tensor(value, like), shape)
        return real_constant(value, factor_codes if call.quantized else call.precision.constants, value.shape)

    chosen = select(operand(condition), *map(operand, choices, multiples))
    result = RealTensor(as_bool(chosen) if call.result_dtype == np.dtype(bool) else chosen)
    return result if factor == 1 else result.then(pointwise("affine", factor))
