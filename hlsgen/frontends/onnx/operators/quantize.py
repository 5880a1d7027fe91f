"""The quantizers of QONNX and ONNX."""

from dataclasses import replace
from typing import Any

import numpy as np
from ml_dtypes import iinfo
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from ....errors import Error, unknown
from ....graph.bits import times_power_of_two, with_units
from ....graph.copy import broadcast_to, joint_shape
from ....graph.elementwise import Lookup, binary, clip_codes, constant, require_fixed, round_to
from ....graph.logic import select
from ....graph.node import Node, apply, axis_of, compact
from ....graph.real import FloatOperation, RealTensor, pointwise
from ....lowering.precision.constants import WIDEST_CODE, exact_codes
from ....lowering.quantizers import levels as quantizers
from ....lowering.quantizers.fixed import FixedPoint, quantize_fixed
from ....lowering.quantizers.levels import UNBOUNDED
from ....lowering.quantizers.steps import count_reached
from ....quantize import Quantizer
from ....types import ROUNDINGS, Array, Shape, distinct
from ..registry import Call, float_dtype, operator

QUANTIZERS = ("Quant", "IntQuant", "BipolarQuant", "QuantizeLinear")
"""The operators that `quantizer_of` describes."""
BOUNDING = (*QUANTIZERS, "MultiThreshold")
"""Those that `reach_of` describes."""
_ROUNDINGS = {
    "ROUND": "RND_CONV",
    "HALF_EVEN": "RND_CONV",
    "FLOOR": "TRN",
    "CEIL": "CEIL",
    "UP": "AWAY",
    "DOWN": "TRN_ZERO",
    "HALF_UP": "RND_INF",
    "HALF_DOWN": "RND_ZERO",
}
_OF_OPERATORS = {"Round": "RND_CONV", "Floor": "TRN", "Ceil": "CEIL"}
ROUNDERS = tuple(_OF_OPERATORS)
_MOST_FIXED_BITS = 100
_PAST = (-1.001, 1.001)
"""An input must be able to lie on both sides of its outermost threshold."""
_FLAGS: dict[str, Any] = {"signed": (1, 0), "narrow": (0, 1)}


def _rounding(call: Call, default: str) -> str:
    mode = str(call.get("rounding_mode", default)).upper()
    if mode not in _ROUNDINGS:
        raise unknown("rounding mode", mode, _ROUNDINGS)
    return _ROUNDINGS[mode]


def _scale(call: Call, at: int) -> Array:
    scale = call.constant(at, "scale")
    if not (np.isfinite(scale) & (scale != 0)).all():
        raise Error("its scale holds a zero, NaN or an infinity; give it finite scales other than zero")
    return compact(scale.astype(float_dtype(scale.dtype)))


def _widths(call: Call, at: int) -> Array:
    widths = call.constant(at, "bit width")
    if not widths.size or not np.isin(widths, range(1, 33)).all():
        raise Error(f"bit width {distinct(widths).tolist()} is not supported; whole numbers from 1 to 32 are")
    return compact(widths.astype(np.int64))


def _bits(call: Call, at: int) -> int:
    if (widths := _widths(call, at)).size > 1:
        raise Error(f"it has the bit widths {distinct(widths).tolist()}, and takes one; use Quant for several")
    return int(widths.item())


def _range(call: Call, bits: Any) -> tuple[Any, Any]:
    """For one width, or an array of them."""
    narrow = call.get("narrow", 0)
    if call.get("signed", 1):
        return narrow - (1 << bits - 1), (1 << bits - 1) - 1
    return 0 * bits, (1 << bits) - 1 - narrow


def _along_axis(call: Call, parameter: Array, shape: Shape) -> Array:
    """A parameter of QuantizeLinear or DequantizeLinear, shaped to broadcast."""
    if parameter.size == 1 and parameter.ndim < 2:
        return parameter.reshape(())
    axis = axis_of(call.get("axis", 1), len(shape))
    if parameter.shape != (shape[axis],):
        raise Error(f"a scale or zero point of shape {parameter.shape} does not fit axis {axis} of shape {shape}")
    return compact(parameter.reshape((-1,) + (1,) * (len(shape) - 1 - axis)))


def _linear_parameters(call: Call, shape: Shape) -> tuple[Array, Array]:
    given = call.constant(1, "scale")
    zero_point = call.constant(2, "zero point").astype(np.int64) if call.has(2) else np.zeros(given.shape, np.int64)
    if zero_point.size != given.size:
        raise Error(f"it has {given.size} scale(s) and {zero_point.size} zero point(s); ONNX takes as many of each")
    return _along_axis(call, np.broadcast_to(_scale(call, 1), given.shape), shape), _along_axis(call, zero_point, shape)


def quantizer_of(call: Call, shape: Shape) -> Quantizer:
    quantizer = _linear_quantizer(call, shape) if call.op_type == "QuantizeLinear" else _qonnx_quantizer(call)
    return replace(quantizer, input_dtype=call.float_dtype.name)


def _qonnx_quantizer(call: Call) -> Quantizer:
    call.result_dtype = call.float_dtype
    if call.op_type == "BipolarQuant":
        return Quantizer(np.ones((), call.float_dtype), np.zeros(()), -1, 1, "SIGN")
    scale, zero_point, bits = _scale(call, 1), compact(call.constant(2, "zero point")), int(_widths(call, 3).max())
    scale = scale.astype(np.promote_types(scale.dtype, call.float_dtype))
    if not np.isfinite(zero_point).all():
        raise Error("its zero point holds NaN or an infinity; export the model again")
    if bits == 1 and call.get("signed", 1):
        return Quantizer(scale, zero_point, -1, 1, "SIGN")
    return Quantizer(scale, zero_point, *_range(call, bits), _rounding(call, "ROUND"))


def _linear_quantizer(call: Call, shape: Shape) -> Quantizer:
    named = tensor_dtype_to_np_dtype(call.get("output_dtype") or TensorProto.UINT8)
    dtype = call.result_dtype = call.constant(2, "zero point").dtype if call.has(2) else np.dtype(named)
    if "int" not in dtype.name:
        raise Error(f"quantizing to {dtype} is not supported; quantizing to integers is")
    ends = iinfo(dtype)  # type: ignore[no-untyped-call]
    scale, zero_point = _linear_parameters(call, shape)
    scale = scale.astype(_division_dtype(call))
    return Quantizer(scale, zero_point, int(ends.min), int(ends.max), "RND_CONV", zero_point_last=True)


def _division_dtype(call: Call) -> np.dtype[Any]:
    """From opset 23 on, the attribute `precision` or else the scale sets it. Before, onnxruntime uses float32."""
    if call.opset < 23:
        return np.dtype(np.float32)
    named = call.get("precision")
    dtype = np.dtype(tensor_dtype_to_np_dtype(named)) if named else call.constant(1, "scale").dtype
    if dtype != float_dtype(dtype):
        raise Error(f"dividing in {dtype} is not supported; set its attribute `precision` to float32")
    return dtype


def reach_of(call: Call) -> tuple[Node, float] | None:
    """If an input comes to the operator by moves and scaling alone: that input, and up to which size it matters."""
    value = call.value()
    if call.op_type == "MultiThreshold":
        limits = _thresholds(call)
        return quantizers.input_reach(value, [np.abs(limits[np.isfinite(limits)]).max(initial=0) * by for by in _PAST])
    quantizer = quantizer_of(call, value.shape)
    line = pointwise("affine", 1 / quantizer.scale.astype(np.float64), quantizer.zero_point)
    return quantizers.input_reach(value.then(line), (quantizer.low, quantizer.high))


def scale_of(call: Call) -> Array | None:
    """For a quantizer of a constant: the scale of which all its results are whole multiples."""
    if call.op_type == "DequantizeLinear" and not call.get("block_size"):
        return _along_axis(call, call.constant(1, "scale"), call.operand(0).shape)
    if call.op_type == "BipolarQuant":
        return call.constant(1, "scale")
    if call.op_type in ROUNDERS:
        return np.ones(())
    if call.op_type in ("Quant", "IntQuant", "Trunc") and not (call.constant(2, "zero point") % 1).any():
        second_trunc = call.has(5)
        return (
            None
            if second_trunc and call.constant(2, "zero point").any()
            else call.constant(4 if second_trunc else 1, "scale")
        )
    return None


def _has_one_width(call: Call) -> bool:
    return call.op_type not in ("Quant", "IntQuant") or _widths(call, 3).size == 1


def fits_a_port(call: Call) -> bool:
    """Whether its integers at the greatest width tell all. One signed bit needs the sign of what rounds to 0."""
    return _has_one_width(call) or not call.get("signed", 1) or _widths(call, 3).min() > 1


def _in_own_widths(call: Call, quantizer: Quantizer, widest: Node) -> Node:
    """From the integers at the greatest width, those at each element's own."""
    widths = _widths(call, 3)
    x = broadcast_to(widest, joint_shape(widest.shape, widths.shape))
    low, high = _range(call, widths)
    x = binary("minimum", binary("maximum", x, constant(low, 0, x.shape)), constant(high, 0, x.shape))
    if fits_a_port(call):
        return x
    signs = quantizers.quantize(call.value(), replace(quantizer, low=-1, high=1, rounding="SIGN"))
    return select(constant((widths == 1).astype(np.int64), 0, x.shape), signs, x)


def from_codes(call: Call, quantizer: Quantizer, codes: Node) -> RealTensor:
    """The output of one of the QUANTIZERS, given its integers."""
    if call.op_type == "QuantizeLinear":
        return RealTensor(codes, as_written=())
    codes = codes if _has_one_width(call) else _in_own_widths(call, quantizer, codes)
    scale = _scale(call, 1)
    return quantizers.dequantize(codes, scale, quantizer.zero_point, np.promote_types(scale.dtype, call.float_dtype))


@operator(
    "Quant",
    "IntQuant",
    limits="Constant scale and zero point. Up to 32 bits, per tensor, channel or element.",
    **_FLAGS,
)
@operator("BipolarQuant", limits="Constant scale.")
@operator("QuantizeLinear", limits="To integers, per tensor or per axis.", block_size=(0,))
def quantize(call: Call) -> RealTensor:
    quantizer = quantizer_of(call, call.value().shape)
    return from_codes(call, quantizer, quantizers.quantize(call.value(), quantizer))


@operator("DequantizeLinear", limits="From integers, per tensor or per axis.", block_size=(0,))
def dequantize(call: Call) -> RealTensor:
    x, named = call.tensor(), call.get("output_dtype")
    call.result_dtype = np.dtype(tensor_dtype_to_np_dtype(named)) if named else call.dtypes[1]
    return quantizers.dequantize(x, *_linear_parameters(call, x.shape), float_dtype(call.result_dtype))


@operator("Trunc", limits="Versions 1 and 2, with constant parameters.", **_FLAGS)
def trunc(call: Call) -> RealTensor:
    scale, zero_point, rounding = _scale(call, 1), call.constant(2, "zero point"), _rounding(call, "FLOOR")
    dtype = call.result_dtype = np.promote_types(scale.dtype, call.float_dtype)
    unbounded = Quantizer(scale.astype(dtype), zero_point, -UNBOUNDED, UNBOUNDED, "RND_CONV", input_dtype=dtype.name)
    whole = quantizers.quantize(call.value(), unbounded)
    if not call.has(5):
        divisor, bounds = np.array(2.0 ** (_bits(call, 3) - _bits(call, 4))), (-UNBOUNDED, UNBOUNDED)
    elif (_scale(call, 4) / scale < 0).any():
        raise Error("its two scales differ in sign; export the model again")
    else:
        divisor, bounds = 2 ** np.round(np.log2(_scale(call, 4) / scale)), _range(call, _bits(call, 5))
        scale, zero_point = _scale(call, 4), zero_point / divisor
    codes = quantizers.quantize(RealTensor(whole), Quantizer(divisor, np.zeros(()), *bounds, rounding))
    return quantizers.dequantize(codes, scale, zero_point, dtype)


@operator(*ROUNDERS, limits="Exact, as a quantizer is.")
def to_whole_numbers(call: Call) -> RealTensor:
    dtype = call.float_dtype
    ends, rounding = (-UNBOUNDED, UNBOUNDED), _OF_OPERATORS[call.op_type]
    require_fixed(call.value().node, "rounding")
    whole = Quantizer(np.ones((), dtype), np.zeros(()), *ends, rounding, input_dtype=dtype.name)
    return RealTensor(quantizers.quantize(call.value(), whole), as_written=())


def fixed_point_of(call: Call) -> FixedPoint:
    arrays = np.broadcast_arrays(*(call.constant(at, "bit widths") for at in (1, 2, 3)))
    if not np.isin(arrays[0], (0, 1)).all() or not all((np.abs(x) <= _MOST_FIXED_BITS).all() for x in arrays):
        raise Error(f"it needs signs of 0 or 1, and up to {_MOST_FIXED_BITS} integer and fractional bits")
    signed, integer, fraction = (x.astype(np.int64) for x in arrays)
    return FixedPoint(signed, integer, fraction, call.get("rounding", "TRN"), call.get("overflow", "WRAP"))


@operator(
    "FixedQuant",
    limits="The Keras front end's: a sign, integer bits and fractional bits for each element.",
    rounding=ROUNDINGS,
    overflow=("WRAP", "SAT", "SAT_SYM"),
)
def fixed_quantizer(call: Call) -> RealTensor:
    quantizer, call.result_dtype = fixed_point_of(call), call.float_dtype
    return RealTensor(quantize_fixed(call.value().broadcast(quantizer.signed.shape), quantizer), as_written=())


@operator("FixedTable", limits="The Keras front end's: a function's values at the multiples of a step.")
def fixed_table(call: Call) -> RealTensor:
    x, entries, fraction = call.tensor(), call.constant(1, "entries"), call.required("fraction")
    if entries.ndim != 1 or not (exact := exact_codes(entries, WIDEST_CODE)):
        raise Error(f"its entries must be one row of numbers that span at most {WIDEST_CODE} bits")
    first, whole = call.required("first"), with_units(round_to(times_power_of_two(x, fraction), 0, "TRN"))
    place = clip_codes(whole, first, first + len(entries) - 1, 0)
    table = Lookup(exact[0][place.low - first : place.high - first + 1], exact[1])
    return RealTensor(apply(table, place), as_written=())


def _thresholds(call: Call) -> Array:
    """MultiThreshold's, along a last axis, and with their channels where the input has its own."""
    shape, limits = call.value().shape, call.constant(1, "thresholds").astype(np.float64)
    layout = call.get("data_layout") or ("NWC" if len(shape) == 3 else "NC")
    axis = axis_of(layout.index("C") if "C" in layout else 1, len(shape))
    if limits.ndim != 2 or len(limits) not in (1, shape[axis]) or not limits.size or np.isnan(limits).any():
        raise Error(
            f"its thresholds have shape {limits.shape}, or hold NaN; an input of shape {shape} in the layout "
            f"{layout!r} needs one row of numbers, or {shape[axis]}"
        )
    return compact(limits.reshape(len(limits), *(1,) * (len(shape) - 1 - axis), -1), keep_last=1)


@operator("MultiThreshold", limits="Constant thresholds.")
def multi_threshold(call: Call) -> RealTensor:
    count = RealTensor(count_reached(call.value(), _thresholds(call)), as_written=())
    scale, bias, dtype = call.get("out_scale", 1.0), call.get("out_bias", 0.0), call.float_dtype
    call.result_dtype = dtype
    if scale % 1 == bias % 1 == 0:  # FINN's integers
        codes = call.precision.combine("multiply", count.node, np.array(int(scale)))
        return RealTensor(call.precision.combine("add", codes, np.array(int(bias))), as_written=())
    steps = pointwise("affine", scale), pointwise("affine", 1, bias)
    return count.then(pointwise("affine", scale, bias), *(FloatOperation(each, dtype) for each in steps))
