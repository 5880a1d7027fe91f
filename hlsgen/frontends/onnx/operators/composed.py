"""ONNX operators that are written out in others."""

import math
from functools import reduce

import numpy as np

from ....errors import Error
from ....graph import copy
from ....graph.bits import field, number_like
from ....graph.elementwise import binary, clip_codes, constant, require_fixed, round_to
from ....graph.logic import absolute, compare
from ....graph.node import Node, axis_of
from ....graph.real import RealTensor, pointwise
from ....graph.reduce import reduce as reduced
from ....lowering.arithmetic import as_multiple
from ....lowering.functions.normalization import sum_of_squares
from ....lowering.functions.powers import quotient
from ....lowering.functions.tables import smooth_table
from ..registry import Call, Value, operator

_GUARD_BITS = 6
"""Of an angle, beyond those of its table."""


def _number(call: Call, value: float) -> np.ndarray:
    """In the first input's type."""
    return np.array(value, call.dtypes[0] if call.on_integers else call.float_dtype)


@operator("Sum", "Mean")
def total(call: Call) -> list[Value]:
    operands = sorted(map(call.operand, range(len(call.inputs))), key=lambda x: isinstance(x, np.ndarray))
    result = reduce(lambda a, b: call.run("Add", a, b), operands)
    return [result if call.op_type == "Sum" else call.run("Div", result, _number(call, len(operands)))]


@operator("CumSum", limits="Constant axis. An axis of n takes log2(n) adders for each lane.", counts_as="reduce")
def running_sum(call: Call) -> RealTensor:
    """Each round adds the sums that lie twice as far back as in the last."""
    (x, factor), direction = as_multiple(call.value()), -1 if call.get("reverse") else 1
    axis = axis_of(call.integers("axis", 1, required=True)[0], x.rank)
    size = x.shape[axis]

    def earlier(y: Node, distance: int) -> Node:
        places = np.arange(size) - direction * distance
        return copy.remap(y, {axis: np.where((places >= 0) & (places < size), places, -1)}, 0)

    require_fixed(x, "a running sum")
    if call.get("exclusive"):
        x = earlier(x, 1) if size > 1 else binary("multiply", x, number_like(x, 0))
    for doublings in range((size - 1).bit_length()):
        x = binary("add", x, earlier(x, 1 << doublings))
    return RealTensor(x) if factor == 1 else RealTensor(x).then(pointwise("affine", factor))


@operator("Trilu", limits="Constant diagonal.")
def triangle(call: Call) -> RealTensor:
    shape, diagonal = call.value().shape, (call.integers("k", 1) or (0,))[0]
    if len(shape) < 2:
        raise Error(f"an input of shape {shape} holds no matrix; give it at least two axes")
    above = np.arange(shape[-1]) - np.arange(shape[-2])[:, None]
    is_kept = above >= diagonal if call.get("upper", 1) else above <= diagonal
    return call.run("Where", is_kept, call.value(), np.zeros((), call.dtypes[0]))


@operator("ThresholdedRelu")
def thresholded_relu(call: Call) -> RealTensor:
    passes = call.run("Greater", call.value(), _number(call, call.get("alpha", 1)))
    return call.run("Where", passes, call.value(), _number(call, 0))


@operator("Softsign", limits="Within 0.0005.")
def softsign(call: Call) -> RealTensor:
    x = call.value()
    result = call.run("Div", x, call.run("Add", call.run("Abs", x), _number(call, 1)))
    return call.run("Clip", result, _number(call, -1), _number(call, 1))


@operator("Celu", limits="A positive alpha. As Elu.")
def celu(call: Call) -> RealTensor:
    alpha = _number(call, call.get("alpha", 1))
    if not alpha > 0:
        raise Error(f"its alpha is {alpha:g}, and only a positive one is supported; write it out with Exp")
    if alpha == 1:
        return call.run("Elu", call.value())
    below_zero = call.run("Div", call.run("Min", call.value(), _number(call, 0)), alpha)
    return call.run("Add", call.run("Relu", call.value()), call.run("Elu", below_zero, alpha=float(alpha)))


@operator("Mish", limits="By table, within 0.0005, or 0.05% of a result above 1.")
def mish(call: Call) -> RealTensor:
    return call.run("Mul", call.run("Tanh", call.run("Softplus", call.value())), call.value())


@operator("Sin", "Cos", limits="By a table of one turn, within 0.001.")
def wave(call: Call) -> Node:
    """The whole turns of the angle are dropped."""
    x, bits = call.tensor(), call.accuracy.table_bits
    require_fixed(x, "a sine or cosine")
    kept = bits + _GUARD_BITS
    x, fraction = round_to(x, kept), kept + max(x.type.integer, 0)
    turns = binary("multiply", x, number_like(x, round(2**fraction / math.tau), fraction))
    turns = round_to(turns, kept)
    kept = turns.type.fraction
    function = np.sin if call.op_type == "Sin" else np.cos
    return smooth_table(field(turns, 0, kept, kept), lambda part: function(math.tau * part), bits)


@operator("LpNormalization", limits="Within 0.05% plus 0.00002. Zeros stay zeros.", p=(2, 1))
def unit_length(call: Call) -> Node:
    (x, factor), p = as_multiple(call.value()), call.get("p", 2)
    x = x if factor > 0 else call.tensor()
    axes = (axis_of(call.get("axis", -1), x.rank),)
    size = sum_of_squares(x, axes, abs(factor) or 1) if p == 2 else reduced(absolute(x), "sum", axes, True)
    at_least_one_step = clip_codes(size, 1, None, size.type.fraction)
    return clip_codes(quotient(x, at_least_one_step, call.accuracy, 1 / p), -1, 1, 0)


@operator("IsInf", limits="Always false in fixed point, which has no infinity.")
def is_infinite(call: Call) -> Node:
    x, call.result_dtype = call.tensor(), np.dtype(bool)
    if x.type.kind != "float":
        return compare("less", x, constant(np.array(x.low), x.type.fraction, x.shape))
    ends = np.array([np.inf, -np.inf], x.type.value_dtype).view(x.type.code_dtype).astype(np.int64)
    bits, found = field(x, 0, x.type.width), []
    for end, is_asked in zip(ends, (call.get("detect_positive", 1), call.get("detect_negative", 1)), strict=True):
        found.append(compare("equal", bits, number_like(x, end if is_asked else -1)))
    return compare("less", number_like(x, 0), binary("maximum", *found))
