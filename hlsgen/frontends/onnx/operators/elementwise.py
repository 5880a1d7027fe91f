"""ONNX operators that work element by element."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from onnx import helper

from ....errors import Error
from ....graph.copy import joint_shape
from ....graph.elementwise import Arithmetic, cast, cast_to_integer, constant, divide, relu, round_to
from ....graph.logic import absolute
from ....graph.node import Node, check_shape
from ....graph.real import FloatOperation, Pointwise, RealTensor, pointwise
from ....lowering import tensors
from ....lowering.arithmetic import WIDEST_FACTOR, build, materialize
from ....lowering.functions.chains import FITTED
from ....lowering.functions.powers import integer_quotient
from ....lowering.precision.constants import reciprocal
from ....lowering.precision.narrowing import narrow
from ....lowering.precision.scales import exponents_of
from ....types import BOOL, Array, parse_type
from ..registry import Call, Value, operator
from .functions import divide_by_tensor

_KINDS: dict[str, Arithmetic] = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Max": "maximum", "Min": "minimum"}
_KEPT_FRACTION = 12


@operator("Cast", limits="A cast to a float type keeps the fixed-point values.")
def cast_to(call: Call) -> RealTensor | Node:
    dtype = call.result_dtype = np.dtype(helper.tensor_dtype_to_np_dtype(call.required("to")))
    if dtype.name not in ("float16", "float32", "float64") and dtype.kind not in "biu":
        raise Error(f"a cast to {dtype} is not supported; one to an integer, bool, float16, float32 or float64 is")
    if dtype.kind == "b":
        return cast(call.tensor(), BOOL)
    if dtype.kind != "f":
        return cast_to_integer(call.tensor(), parse_type(dtype.name))
    type = call.value().node.type
    if type.kind == "float" and type.width > 8 * dtype.itemsize:
        raise Error(f"rounding {type} to {dtype} is not built; name a fixed type as `precision`")
    if dtype == np.float16 and call.dtypes[0] != dtype and (x := call.tensor()).type.width - x.type.signed > 11:
        raise Error(f"float16 would round values of {x.type}, which is not built; remove the cast, or narrow the type")
    return call.value()


def _apply(call: Call, value: RealTensor, function: Pointwise, built: Callable[[Node], Node]) -> RealTensor:
    """In a quantized network the function waits for the next quantizer. In any other, `built` makes it at once."""
    if call.quantized and not call.on_integers:
        return call.applied(value, function)
    is_relu = function.kind == "clip" and not function.a.any() and np.isposinf(function.b).all()
    if value.pending and (is_relu or function.kind == "leaky") and exponents_of(value) is not None:
        return RealTensor(built(value.node), value.pending)  # these are the same at any scale
    x = materialize(value)
    return RealTensor(call.chains.apply(function, x, lambda: built(x)))


def _scaled(call: Call, value: RealTensor, line: Pointwise, built: Callable[[RealTensor], RealTensor]) -> RealTensor:
    """A product with a constant. One that differs between channels may leave their scales pending."""
    if call.quantized or (line.is_uniform and not value.pending):
        return _apply(call, value, line, lambda x: materialize(built(RealTensor(x))))
    return built(value)


def _combined(call: Call, kind: Arithmetic, a: Value, b: Value) -> Value:
    precision = call.precision
    if isinstance(a, RealTensor) and isinstance(b, RealTensor):
        if call.quantized and not call.on_integers:
            return tensors.combine(kind, a, b)
        x, y = materialize(a), materialize(b)
        return RealTensor(call.chains.combine(kind, x, y, lambda: precision.combine(kind, x, y)))
    value, other = (a, b) if isinstance(a, RealTensor) else (b, a)
    assert not isinstance(other, RealTensor)
    if not isinstance(value, RealTensor):
        check_shape(joint_shape(value.shape, other.shape))
        return np.asarray(getattr(np, kind)(value, other))
    value, numbers = value.broadcast(other.shape), other.astype(np.float64)
    if kind in ("maximum", "minimum"):
        return _clipped(call, value, *((other, None) if kind == "maximum" else (None, other)))
    lines = {"add": (1, numbers), "multiply": (numbers, 0), "subtract": (-1, numbers) if other is a else (1, -numbers)}
    line = pointwise("affine", *lines[kind])
    if kind == "multiply":
        return _scaled(call, value, line, lambda x: precision.times(x, other))
    return _apply(call, value, line, lambda x: precision.combine(kind, *((other, x) if other is a else (x, other))))


@operator("Add", "Sub", "Mul", limits="A broadcast constant or a second tensor.")
@operator("Max", "Min")
def arithmetic(call: Call) -> list[Value]:
    return [reduce(partial(_combined, call, _KINDS[call.op_type]), map(call.operand, range(len(call.inputs))))]


@operator("Neg")
def negate(call: Call) -> list[Value]:
    return [_combined(call, "multiply", call.value(), np.array(-1))]


@operator("Div", limits="By a tensor, within 0.05% plus 0.00002. Integers are exact.")
def div(call: Call) -> RealTensor | Node:
    divisor = call.operand(1)
    if isinstance(divisor, RealTensor):
        return divide_by_tensor(call)
    value, inverse = call.value().broadcast(divisor.shape), pointwise("affine", reciprocal(divisor))
    if call.on_integers:
        if divisor.size != 1 or divisor.item() < 1:
            return integer_quotient(materialize(value), constant(divisor, 0, value.shape))
        return round_to(divide(materialize(value), int(divisor.item())), 0, "TRN_ZERO")
    if call.quantized:
        return value.then(inverse, FloatOperation(pointwise("affine", divisor), call.float_dtype, divides=True))
    return _scaled(call, value, inverse, lambda x: call.precision.divide(x, divisor))


@operator("Relu")
def rectify(call: Call) -> RealTensor:
    return _apply(call, call.value(), pointwise("clip", 0, np.inf), relu)


@operator("Abs")
def magnitude(call: Call) -> RealTensor:
    return _apply(call, call.value(), pointwise("leaky", -1), absolute)


def _clipped(call: Call, value: RealTensor, low: Array | None, high: Array | None) -> RealTensor:
    function = pointwise("clip", -np.inf if low is None else low, np.inf if high is None else high)
    return _apply(call, value, function, lambda x: call.precision.clip(x, low, high))


@operator("Clip", limits="Constant bounds.")
def clip(call: Call) -> RealTensor:
    return _clipped(call, call.value(), call.scalar("min", 1), call.scalar("max", 2))


def _activate(call: Call, function: Pointwise, value: RealTensor | None = None) -> RealTensor:
    def built(x: Node) -> Node:
        if call.precision.is_sampled and function.kind not in FITTED:
            x = narrow(call.precision, x, WIDEST_FACTOR)
        result = build(function, x, call.precision.factors, call.accuracy)
        return round_to(result, max(x.type.fraction, call.precision.fraction + 4, _KEPT_FRACTION))

    return _apply(call, value or call.value(), function, built)


@operator("PRelu", limits="Constant slope.")
def parametric_relu(call: Call) -> RealTensor:
    slope, shape = call.constant(1, "slope"), call.value().shape
    if joint_shape(shape, slope.shape) != shape:
        raise Error(f"its slope has shape {slope.shape}, which does not broadcast to its input's, {shape}")
    return _activate(call, pointwise("leaky", slope))


@operator("HardSigmoid")
def hard_sigmoid(call: Call) -> RealTensor:
    line = pointwise("affine", call.get("alpha", np.float32(0.2)), call.get("beta", 0.5))
    return _clipped(call, _activate(call, line), np.array(0), np.array(1))


@operator("LeakyRelu")
def leaky_relu(call: Call) -> RealTensor | Node:
    return _activate(call, pointwise("leaky", call.get("alpha", np.float32(0.01))))


@operator("Sigmoid", "Tanh", limits="By table, within 0.0005.")
def squash(call: Call) -> RealTensor | Node:
    return _activate(call, pointwise("sigmoid" if call.op_type == "Sigmoid" else "tanh"))


@operator(
    "Elu",
    "Selu",
    limits="By table below zero, and there within 0.006, for alpha times gamma up to 128.",
)
def exponential_unit(call: Call) -> RealTensor | Node:
    alpha, gamma = (1.0, 1.0) if call.op_type == "Elu" else (1.6732632423543772, 1.0507009873554805)
    alpha, gamma = call.get("alpha", alpha), call.get("gamma", gamma)
    if abs(alpha * gamma) > 128:
        raise Error(
            f"alpha times gamma is {alpha * gamma:g}, and the table is good up to 128; scale the result instead"
        )
    return _activate(call, pointwise("elu", alpha, gamma))
