"""ONNX operators that are curved functions of one value, and the division by a tensor."""

from dataclasses import replace

import numpy as np

from .... import limits
from ....errors import Error
from ....graph.elementwise import constant
from ....graph.logic import select
from ....graph.node import Node, Source, in_order
from ....graph.permute import before_reshapes
from ....graph.real import FloatOperation, Kind, RealTensor, pointwise
from ....graph.reduce import Reduce
from ....lowering.arithmetic import as_multiple, build, materialize
from ....lowering.functions.chains import join_pending
from ....lowering.functions.powers import LARGEST_EXPONENT, before_broadcast, integer_quotient, quotient, whole_power
from ....types import distinct
from ..registry import Call, operator

_BY_TABLE = "By table, within 0.0005, or 0.05% of a result above 1."
_BY_OCTAVE = "Within 0.05% plus 0.00002."
_MOST_EXPONENTS = 8
"""Each has hardware of its own."""
_KINDS: dict[str, Kind] = {"Erf": "erf", "Softplus": "softplus", "HardSwish": "hard_swish", "Exp": "exp", "Log": "log"}


def _curved(call: Call, value: RealTensor, kind: Kind, parameter: float = 0) -> RealTensor:
    function = pointwise(kind, parameter)
    if call.quantized:
        return call.applied(value, function)
    x = materialize(value)
    return RealTensor(call.chains.apply(function, x, lambda: build(function, x, call.precision.factors, call.accuracy)))


@operator("Erf", "Softplus", "HardSwish", limits=_BY_TABLE)
@operator("Exp", limits=_BY_OCTAVE)
@operator("Log", limits="Within 0.0005.")
def curve(call: Call) -> RealTensor:
    return _curved(call, call.value(), _KINDS[call.op_type])


@operator("Gelu", limits=_BY_TABLE, approximate=("none", "tanh"))
def gelu(call: Call) -> RealTensor:
    return _curved(call, call.value(), "gelu", call.get("approximate") == "tanh")


def _radicand(call: Call, value: RealTensor) -> tuple[RealTensor, float]:
    """The value as a power of another. The reciprocal of a root then takes one table, and not two."""
    if not value.pending:
        x, exponent = call.chains.root(value.node)
        return (value if exponent == 1 else RealTensor(x)), exponent
    last = value.pending[-1]
    if last.kind != "power" or not last.a % 1:
        return value, 1
    written = value.as_written and value.as_written[:-1]
    return replace(value, pending=value.pending[:-1], as_written=written), last.a.item()


def power_of(call: Call, value: RealTensor, exponent: float) -> RealTensor:
    radicand, inner = _radicand(call, value)
    if inner * exponent % 1 and abs(inner * exponent) <= LARGEST_EXPONENT:
        value, exponent = radicand, inner * exponent
    return _curved(call, value, "power", exponent)


@operator("Sqrt", "Reciprocal", limits=_BY_OCTAVE)
def root(call: Call) -> RealTensor:
    return power_of(call, call.value(), 0.5 if call.op_type == "Sqrt" else -1)


@operator("Pow", limits=f"Constant exponents from -8 to 8. Squares and integers are exact. {_BY_OCTAVE}")
def power(call: Call) -> RealTensor:
    exponents = call.constant(1, "exponent")
    value, (first, *others) = call.value().broadcast(exponents.shape), distinct(exponents).tolist()
    limits.check("the number of different exponents", len(others) + 1, _MOST_EXPONENTS, "split the tensor")
    result = _raised(call, value, first)
    for exponent in others:
        places = constant((exponents == exponent).astype(np.int64), 0, value.shape)
        result = RealTensor(select(places, materialize(_raised(call, value, exponent)), materialize(result)))
    return result


def _raised(call: Call, value: RealTensor, exponent: float) -> RealTensor:
    if not abs(exponent) <= LARGEST_EXPONENT:
        raise Error(f"its exponent is {exponent:g}, and up to {LARGEST_EXPONENT} in size is built; take two powers")
    if not call.on_integers:
        return power_of(call, value, exponent)
    if exponent < 0 or exponent % 1:
        raise Error(f"integers to the power of {exponent:g} are not supported; cast them to float first")
    return RealTensor(whole_power(materialize(value), int(exponent)))


def _counts_places(divisor: Node, dividend: Node) -> bool:
    """As in a masked mean, whose divisor is the sum of a mask, and whose dividend has that mask and the values."""
    below, above = ({node for node in in_order([x]) if isinstance(node.op, Source)} for x in (divisor, dividend))
    sums = [node for node in in_order([divisor]) if isinstance(node.op, Reduce)] if below < above else []
    return len(sums) == 1 and before_reshapes(sums[0].inputs[0]) in below


def divide_by_tensor(call: Call) -> RealTensor | Node:
    dividend, divisor = call.operand(0), call.value(1)
    if call.on_integers:
        return integer_quotient(call.tensor(), materialize(divisor))
    if not isinstance(dividend, RealTensor):
        inverse = power_of(call, divisor, -1)
        if call.quantized:
            return call.applied(inverse.broadcast(dividend.shape), pointwise("affine", dividend))
        x, line = inverse.node, pointwise("affine", dividend)
        return call.chains.apply(line, x, lambda: call.precision.combine("multiply", x, dividend))
    if _counts_places(divisor.node, dividend.node):
        call.take_for_count(divisor.node)
    if call.quantized:
        inverse = divisor.then(function := pointwise("power", -1), FloatOperation(function, call.float_dtype))
        if joined := join_pending("multiply", dividend, inverse):
            return joined
    divisor = divisor if divisor.pending else RealTensor(before_broadcast(divisor.node))
    radicand, exponent = _radicand(call, divisor)
    (x, above), (y, below) = as_multiple(dividend.broadcast(call.value(1).shape)), as_multiple(radicand)
    y, below = (y, below) if below > 0 else (materialize(radicand), 1.0)
    if call.quantized:
        return RealTensor(quotient(x, y, call.accuracy, exponent, above / below**exponent))
    return call.chains.divide(x, call.tensor(1), lambda: quotient(x, y, call.accuracy, exponent))
