"""The operators on 8-bit integers that onnxruntime's quantizer writes. They round as onnxruntime does."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import onnx

from ....errors import Error
from ....graph import copy
from ....graph.elementwise import Lookup, cast, clip_codes, round_to
from ....graph.logic import select
from ....graph.network import windows
from ....graph.node import Node, apply
from ....graph.real import FloatOperation, RealTensor, pointwise
from ....graph.reduce import reduce
from ....lowering import linear
from ....lowering.arithmetic import factor_codes, materialize
from ....lowering.precision.constants import combine, real_constant
from ....lowering.quantizers.float_mean import may_tie, mean_as_in_float32
from ....lowering.quantizers.levels import quantize
from ....lowering.quantizers.pairs import Operand, of_pairs
from ....quantize import Quantizer
from ....types import Array, Shape
from ..fold import CONTRIB, fold
from ..registry import Call, Value, operator
from .network import averaged

_FLOAT32 = np.dtype(np.float32)
_EXACT = "Constant scales and zero points. Exact."
quantized_operator = partial(operator, counts_as="quantize")


def _scale(call: Call, at: int) -> Array:
    scale = call.constant(at, "scale").astype(_FLOAT32)
    if not (np.isfinite(scale) & (scale > 0)).all():
        raise Error("its scales must be finite and above zero; quantize the model again")
    return scale


def _zero_point(call: Call, at: int) -> Array:
    return call.constant(at, "zero point").astype(np.int64) if call.has(at) else np.zeros((), np.int64)


def _along(values: Array, axis: int) -> Array:
    """One value, or a list of them for an axis that is counted from the end."""
    return (
        values.reshape(())
        if values.size == 1
        else values.reshape(-1, *(1,) * (-1 - axis))
        if values.ndim == 1
        else values
    )


def _centred(call: Call, at: int, zero_point_at: int, axis: int = -1) -> Value:
    """An operand's integers, less its zero point."""
    x, zero_point = call.operand(at), _along(_zero_point(call, zero_point_at), axis)
    if isinstance(x, np.ndarray):
        return np.asarray(x.astype(np.int64) - zero_point)
    return RealTensor(combine("subtract", materialize(x), zero_point, factor_codes))


def _result_dtype(call: Call, zero_point_at: int, like: int = 0) -> np.dtype:
    dtype = call.dtypes[zero_point_at if call.has(zero_point_at) else like]
    if dtype not in (np.int8, np.uint8):
        raise Error(f"results of {dtype} are not supported; quantize the model to int8 or uint8")
    call.result_dtype = dtype
    return np.dtype(dtype)


def _scaled_sums(sums: RealTensor, scale: Array) -> RealTensor:
    """onnxruntime turns the sums into float32, and multiplies those."""
    product = pointwise("affine", scale)
    steps = FloatOperation(pointwise("affine", 1), _FLOAT32), FloatOperation(product, _FLOAT32)
    return RealTensor(materialize(sums), as_written=()).then(product, *steps)


def _rounded(call: Call, value: RealTensor, zero_point_at: int) -> RealTensor:
    """To the nearest integer of the result's type."""
    ends, zero_point = np.iinfo(_result_dtype(call, zero_point_at)), _along(_zero_point(call, zero_point_at), -2)
    quantizer = Quantizer(np.ones((), _FLOAT32), zero_point, ends.min, ends.max, "RND_CONV", zero_point_last=True)
    return RealTensor(quantize(value, quantizer), as_written=())


def _in_integers(call: Call) -> Call:
    """For steps on the exact sums."""
    call.result_dtype = np.dtype(np.int32)
    return replace(call, following=None)


def _convolved(call: Call, x: Value, weights_at: int, zero_point_at: int) -> RealTensor:
    weights = call.constant(weights_at, "weights")
    return _in_integers(call).run(
        "Conv", x, _centred(call, weights_at, zero_point_at, -weights.ndim), **call.attributes
    )


@quantized_operator("ConvInteger", limits="Constant weights and zero points.")
def conv_integer(call: Call) -> RealTensor:
    return _convolved(call, _centred(call, 0, 2), 1, 3)


@quantized_operator("MatMulInteger", limits="Constant zero points.")
def matmul_integer(call: Call) -> RealTensor:
    return _in_integers(call).run("MatMul", _centred(call, 0, 2, -2), _centred(call, 1, 3))


@quantized_operator("QLinearConv", limits=f"Constant weights. {_EXACT}")
def quantized_conv(call: Call) -> RealTensor:
    sums = _convolved(call, _centred(call, 0, 2), 3, 5)
    channels = 1 - len(sums.shape)
    if call.has(8):
        sums = RealTensor(combine("add", materialize(sums), _along(call.constant(8, "bias"), channels), factor_codes))
    scale = _scale(call, 1) * _scale(call, 4) / _scale(call, 6)
    return _rounded(call, _scaled_sums(sums, _along(scale, channels)), 7)


@quantized_operator("QLinearMatMul", limits=_EXACT)
def quantized_matmul(call: Call) -> RealTensor:
    sums = _in_integers(call).run("MatMul", _centred(call, 0, 2, -2), _centred(call, 3, 5))
    scale = _along(_scale(call, 1), -2) * _along(_scale(call, 4), -1) / _along(_scale(call, 6), -2)
    return _rounded(call, _scaled_sums(sums, scale), 7)


@quantized_operator("QGemm", limits=_EXACT)
def quantized_gemm(call: Call) -> RealTensor:
    turned = {name: call.get(name, 0) for name in ("transA", "transB")}
    a, b = _centred(call, 0, 2), _centred(call, 3, 5, -2 if turned["transB"] else -1)
    sums = _in_integers(call).run("Gemm", a, b, **turned)
    if call.has(6):
        sums = RealTensor(combine("add", materialize(sums), call.constant(6, "bias"), factor_codes))
    scale = _along(np.float32(call.get("alpha", 1)) * _scale(call, 1) * _scale(call, 4), -1)
    if call.has(8):
        return _rounded(call, _scaled_sums(sums, scale / _along(_scale(call, 7), -1)), 8)
    call.result_dtype = _FLOAT32
    return _scaled_sums(sums, scale)


def _every_code(call: Call, at: int) -> Array:
    dtype = call.dtypes[at]
    if dtype not in (np.int8, np.uint8):
        raise Error(f"operands of {dtype} are not supported; quantize the model to int8 or uint8")
    return np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, dtype=dtype)


def _by_onnxruntime(call: Call, *inputs: Value | None, **attributes: object) -> Array:
    """This operator's results for other inputs."""
    if any(isinstance(each, RealTensor) for each in inputs):
        raise Error("its scales and zero points must be constant; quantize the model with quantize_static")
    names = ["" if each is None else f"input{at}" for at, each in enumerate(inputs)]
    node = onnx.helper.make_node(call.op_type, names, ["result"], domain=CONTRIB, **attributes)  # type: ignore[arg-type]
    return fold(node, list(inputs), 1)[0].astype(np.int64)


def _by_table(call: Call, at: int, function: Callable[[Array], Array]) -> Node:
    """A function of each of an operand's 256 codes."""
    x, codes = call.operand(at), _every_code(call, at)
    results, first = function(codes), int(codes[0])
    if isinstance(x, np.ndarray):
        node = real_constant(results[x.astype(np.int64) - first], factor_codes, x.shape)
        return cast(node, node.type)
    node = clip_codes(round_to(materialize(x), 0), first, first + 255, 0)
    if (results == codes).all():
        return node
    return apply(Lookup(results[node.low - first : node.high - first + 1], 0), node)


@quantized_operator("QLinearSigmoid", "QLinearLeakyRelu", limits=_EXACT)
def quantized_function(call: Call) -> RealTensor:
    result = _by_table(call, 0, lambda codes: _by_onnxruntime(call, codes, *call.inputs[1:], **call.attributes))
    return RealTensor(result, as_written=())


@quantized_operator("QLinearConcat", limits=_EXACT)
def quantized_concat(call: Call) -> RealTensor:
    def part(at: int) -> Node:
        result, own = call.inputs[:2], call.inputs[at + 1 : at + 3]
        return _by_table(call, at, lambda codes: _by_onnxruntime(call, *result, codes, *own, axis=0))

    _result_dtype(call, 1)
    parts = [part(at) for at in range(2, len(call.inputs), 3)]
    return RealTensor(copy.concatenate(parts, call.required("axis")), as_written=())


@quantized_operator("QLinearWhere", limits=_EXACT)
def quantized_where(call: Call) -> RealTensor:
    def choice(at: int) -> Node:
        def function(codes: Array) -> Array:
            return _by_onnxruntime(call, np.array(at == 1), codes, *call.inputs[2:4], codes, *call.inputs[5:])

        return _by_table(call, at, function)

    _result_dtype(call, 8, like=1)
    return RealTensor(select(call.tensor(0), choice(1), choice(4)), as_written=())


def _as_onnxruntime_pairs_them(a: Array, b: Array, a_shape: Shape, b_shape: Shape) -> tuple[Array, Array]:
    """All pairs. Where the first operand is broadcast along the innermost axis, onnxruntime swaps the two."""
    ones = (1,) * len(copy.joint_shape(a_shape, b_shape))
    sizes = zip(reversed(ones + a_shape), reversed(ones + b_shape), strict=False)
    is_broadcast = next((first == 1 for first, second in sizes if max(first, second) > 1), True)
    return (a[:, None], b[None]) if is_broadcast else (a[:, None].repeat(len(b), 1), b[None].repeat(len(a), 0))


@quantized_operator("QLinearAdd", "QLinearMul", limits=_EXACT)
def quantized_arithmetic(call: Call) -> RealTensor:
    a, b = (x if isinstance(x := call.operand(at), np.ndarray) else materialize(x) for at in (0, 3))
    codes = _every_code(call, 0)
    first, second = _as_onnxruntime_pairs_them(codes, codes, a.shape, b.shape)
    wanted = _by_onnxruntime(call, first, *call.inputs[1:3], second, *call.inputs[4:])
    a_scale, b_scale, scale = (_scale(call, at).reshape(()) for at in (1, 4, 6))
    a_zero, b_zero, zero = (_zero_point(call, at).reshape(()) for at in (2, 5, 7))

    def step(kind: str, x: Operand, y: Operand) -> Operand:
        if isinstance(x, Node) or isinstance(y, Node):
            return combine(kind, x, y, factor_codes)  # type: ignore[arg-type]
        return np.asarray(getattr(np, kind)(x, y))

    def unrounded(x: Operand, y: Operand) -> Operand:
        x, y = step("subtract", x, a_zero), step("subtract", y, b_zero)
        if call.op_type == "QLinearMul":
            return step("add", step("multiply", step("multiply", x, y), np.asarray(a_scale * b_scale / scale)), zero)
        terms = step("multiply", x, np.asarray(a_scale / scale)), step("multiply", y, np.asarray(b_scale / scale))
        return step("add", step("add", *terms), zero)

    return RealTensor(of_pairs(a, b, int(codes[0]), wanted, unrounded), as_written=())


def _channels_first(call: Call, x: Value) -> RealTensor:
    assert isinstance(x, RealTensor)
    last = len(x.shape) - 1
    return call.run("Transpose", x, perm=[0, last, *range(1, last)]) if call.get("channels_last") else x


def _channels_back(call: Call, y: RealTensor) -> RealTensor:
    return call.run("Transpose", y, perm=[0, *range(2, len(y.shape)), 1]) if call.get("channels_last") else y


def _mean_of_all(call: Call) -> RealTensor:
    x = _channels_first(call, _centred(call, 0, 2))
    sums = _in_integers(call).run("ReduceSum", x, axes=list(range(2, len(x.shape))))
    scale = _scale(call, 1) / (_scale(call, 3) * np.float32(x.node.size // sums.node.size))
    return _channels_back(call, _rounded(call, _scaled_sums(sums, scale.reshape(())), 4))


quantized_operator("QLinearGlobalAveragePool", limits=_EXACT)(_mean_of_all)


@quantized_operator("QLinearAveragePool", limits=_EXACT)
def quantized_pool(call: Call) -> RealTensor:
    x, channels_last = _centred(call, 0, 2), bool(call.get("channels_last"))
    assert isinstance(x, RealTensor)
    image = linear.as_image(x, channels_last)
    window, counts = averaged(replace(call, inputs=[x]), image)
    if window.size == image.shape[1:-1] and not any(call.get("pads", ())):
        return _mean_of_all(call)  # as onnxruntime does
    taps, scale, ends = windows(image.node, window), _scale(call, 1).item(), np.iinfo(_result_dtype(call, 4))
    quantizer = Quantizer(_scale(call, 3).reshape(()), _zero_point(call, 4).reshape(()), ends.min, ends.max, "RND_CONV")
    if may_tie(taps, scale, counts, quantizer):
        means = mean_as_in_float32(taps, scale, counts, quantizer)
    else:
        means = quantize(RealTensor(reduce(taps, "sum", -1)).then(pointwise("affine", scale / counts)), quantizer)
    return linear.from_image(RealTensor(means, as_written=()), len(x.shape), channels_last)


@quantized_operator(
    "QLinearSoftmax", limits="Constant scales and zero points. A result near a tie may be one level off."
)
def quantized_softmax(call: Call) -> RealTensor:
    x, axis = _centred(call, 0, 2), {"axis": call.get("axis")} if "axis" in call.attributes else {}
    assert isinstance(x, RealTensor)
    in_reals = replace(
        call, opset=call.required("opset"), readers={"QuantizeLinear"}, masks=[None], result_dtype=_FLOAT32
    )
    shares = in_reals.run("Softmax", x.then(pointwise("affine", _scale(call, 1).item())), **axis)
    return _rounded(call, shares.then(pointwise("affine", np.floor(1 / _scale(call, 3)).item())), 4)
