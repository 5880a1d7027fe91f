"""ONNX operators with windows, and BatchNormalization. They are built channels-last, between transposes."""

import math
from dataclasses import replace
from functools import reduce
from itertools import repeat

import numpy as np

from ....errors import Error
from ....graph import network
from ....graph.elementwise import divide
from ....graph.network import Window
from ....graph.node import compact
from ....graph.real import FloatOperation, RealTensor, pointwise
from ....lowering import linear, tensors
from ....lowering.arithmetic import as_multiple
from ....lowering.gains import Line
from ....lowering.linear import Weights
from ....lowering.precision.constants import combine
from ....lowering.upsampling import Spread
from ....types import Array, Shape, distinct
from ..registry import Call, operator

_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
_LARGEST_DIVISOR = 1 << 16


def _weights(call: Call, at: int) -> Weights:
    """Those in input `at`, with the bias in input 2."""
    given, bias = call.operand(at), call.operand(2) if call.has(2) else None
    weights = Weights.of_parameter(call.precision, given) if isinstance(given, RealTensor) else None
    if not weights:
        weights = Weights(call.constant(at, "weights"), scale=call.scales[at], in_quantized_network=call.quantized)
    weights = replace(weights, following=call.following)
    return replace(weights, bias=bias) if isinstance(bias, np.ndarray) else weights


def _with_computed_bias(call: Call, image: RealTensor) -> RealTensor:
    """A constant one is part of the weights."""
    bias = call.operand(2) if call.has(2) else None
    if isinstance(bias, RealTensor) and bias.shape != image.shape[-1:]:
        raise Error(f"its bias has shape {bias.shape}; it needs one value for each of {image.shape[-1]} outputs")
    return _from_image(call, call.run("Add", image, bias) if isinstance(bias, RealTensor) else image)


def _as_image(call: Call) -> RealTensor:
    return linear.as_image(call.value(), call.channels_last)


def _from_image(call: Call, y: RealTensor) -> RealTensor:
    return linear.from_image(y, len(call.value().shape), call.channels_last)


def _window(call: Call, image: RealTensor, size: list[int], ceil_mode: bool = False) -> Window:
    count = len(call.value().shape) - 2
    strides, dilations = call.get("strides") or [1] * count, call.get("dilations") or [1] * count
    pads, auto = call.get("pads") or [0] * 2 * count, call.get("auto_pad", "NOTSET")
    if {len(size), len(strides), len(dilations), len(pads) / 2} != {count} or min(*size, *strides, *dilations) < 1:
        raise Error(f"its kernel shape, strides, dilations and pads do not fit {count} spatial axes")
    if auto != "NOTSET" and call.op_type == "Conv" and any(pads):
        raise Error(f"it has both pads and auto_pad {auto!r}; ONNX takes one of them")
    before, after = [], []
    for axis, length in enumerate(image.shape[-1 - count : -1]):
        stride, reach = strides[axis], (size[axis] - 1) * dilations[axis] + 1
        first, last = (0, 0) if auto == "VALID" else (pads[axis], pads[count + axis])
        if auto.startswith("SAME"):
            total = max((length - 1) // stride * stride + reach - length, 0)
            first = (total + (auto == "SAME_LOWER")) // 2
            last = total - first
        elif ceil_mode:
            # One more window is taken, if it starts inside the image or the padding before it.
            extra = -(first + length + last - reach) % stride
            last += extra if last + extra < reach else 0
        before.append(first)
        after.append(last)
    return linear.window_of(size, strides, dilations, [*before, *after])


def _pool_size(call: Call) -> list[int]:
    size, pads = call.required("kernel_shape"), call.get("pads", ())
    reaches = [(taps - 1) * apart + 1 for taps, apart in zip(size, call.get("dilations") or repeat(1), strict=False)]
    if any(pad >= reach for pad, reach in zip(pads, reaches * 2, strict=False)):
        raise Error(f"pads {pads} leave windows of {size} with nothing but padding; make them smaller than the window")
    return list(size)


def _kernel(call: Call) -> Weights:
    """The weights of a convolution, with their spatial axes last."""
    weights = _weights(call, 1)
    if weights.values.ndim != len(call.value().shape):
        raise Error(f"weights of shape {weights.values.shape} do not fit an input of shape {call.value().shape}")
    if call.channels_last:
        weights = weights.rearranged(lambda w: np.moveaxis(w, -1, 1))
    size = list(weights.values.shape[2:])
    if call.get("kernel_shape", size) != size:
        raise Error(f"its kernel_shape {call.get('kernel_shape')} contradicts its weights' {size}; export it again")
    if call.has(2) and not call.operand(2).shape:
        raise Error("its bias is a scalar; ONNX takes one value for each output channel")
    return weights


@operator("Conv", limits="1-D to 3-D, with constant weights.", auto_pad=_AUTO_PADS)
def conv(call: Call) -> RealTensor:
    image, weights = _as_image(call), _kernel(call)
    window = _window(call, image, list(weights.shape[2:]))
    return _with_computed_bias(call, linear.conv(call.precision, image, weights, window, call.get("group", 1)))


def _spreads(call: Call, pixels: Shape, size: Shape) -> list[Spread]:
    count, auto = len(size), call.get("auto_pad", "NOTSET")
    strides, dilations = (call.get(name) or [1] * count for name in ("strides", "dilations"))
    pads, extra = call.get("pads") or [0] * 2 * count, call.get("output_padding") or [0] * count
    wanted = call.get("output_shape") or [None] * count
    if {len(strides), len(dilations), len(pads) / 2, len(extra), len(wanted)} != {count}:
        raise Error(f"its strides, dilations, pads, output padding and output shape do not fit {count} spatial axes")
    if min(*strides, *dilations) < 1 or min(*pads, *extra) < 0:
        raise Error("its strides and dilations must be at least 1, and its pads and output padding at least 0")
    if auto != "NOTSET" and any(pads):
        raise Error(f"it has both pads and auto_pad {auto!r}; ONNX takes one of them")
    spreads = []
    for axis, (stride, dilation, length) in enumerate(zip(strides, dilations, wanted, strict=True)):
        if extra[axis] >= max(stride, dilation):
            raise Error(f"its output padding {extra} must be below its stride or its dilation; export it again")
        whole = (pixels[axis] - 1) * stride + (size[axis] - 1) * dilation + 1 + extra[axis]
        if length is None and auto.startswith("SAME"):
            length = min(pixels[axis] * stride, whole)
        if length is None:
            cropped, length = pads[axis], whole - pads[axis] - pads[count + axis]
        else:
            cropped = (max(whole - length, 0) + (auto != "SAME_UPPER")) // 2
        spreads.append(Spread(stride, dilation, cropped, length))
    return spreads


@operator("ConvTranspose", limits="1-D and 2-D, with constant weights.", auto_pad=_AUTO_PADS)
def conv_transposed(call: Call) -> RealTensor:
    image, weights, groups = _as_image(call), _kernel(call), call.get("group", 1)
    inputs, outputs, *size = weights.shape
    if len(size) > 2:
        raise Error("only 1 or 2 spatial axes are supported; upsample with Resize, and follow that with a Conv")
    if groups < 1 or inputs % groups or inputs != image.shape[3]:
        raise Error(f"weights of shape {weights.shape} in {groups} group(s) do not fit {image.shape[3]} channel(s)")
    *others, across = _spreads(call, image.shape[3 - len(size) : 3], tuple(size))
    taps = (1, *size)[-2:]
    weights = weights.rearranged(
        lambda w: w.reshape(groups, -1, outputs, *taps).swapaxes(1, 2).reshape(groups * outputs, -1, *taps)
    )
    spreads = others[0] if others else Spread(1, 1, 0, 1), across
    return _with_computed_bias(call, linear.conv_transposed(call.precision, image, weights, spreads, groups))


@operator("MaxPool", limits="1-D to 3-D, with no indices.", auto_pad=_AUTO_PADS)
def max_pool(call: Call) -> RealTensor:
    image = tensors.in_order_along(image := _as_image(call), tuple(range(1, len(image.shape) - 1)))
    window = _window(call, image, _pool_size(call), call.get("ceil_mode", 0))
    return _from_image(call, replace(image, node=network.pool(image.node, "max", window)))


def averaged(call: Call, image: RealTensor) -> tuple[Window, Array]:
    """An average pool's window, and by what each of its sums is divided."""
    x, size = image.node, _pool_size(call)
    window, stated = _window(call, image, size, call.get("ceil_mode", 0)), _window(call, image, size)
    counted = []
    for axis in range(x.rank - 2):
        starts = np.arange(0, window.padded(x, axis) - window.reach(axis) + 1, window.strides[axis])
        taps = starts[:, None] + np.arange(window.size[axis]) * window.dilations[axis]
        first, end = window.before[axis], window.before[axis] + x.shape[axis + 1]
        inside = taps < stated.padded(x, axis) if call.get("count_include_pad") else (taps >= first) & (taps < end)
        counted.append(np.maximum(inside.sum(1), 1))
    return window, compact(reduce(np.multiply.outer, counted)[..., None])


@operator("AveragePool", limits="1-D to 3-D.", auto_pad=_AUTO_PADS)
def average_pool(call: Call) -> RealTensor:
    (window, counts), (x, factor) = averaged(call, image := _as_image(call)), as_multiple(image)
    total = network.pool(x, "sum", window)
    if call.quantized:
        return _from_image(call, RealTensor(total, (pointwise("affine", factor / counts),)))
    # Windows at the border count fewer pixels. Brought to one divisor, all are divided exactly.
    common = math.lcm(*map(int, distinct(counts)))
    if common > _LARGEST_DIVISOR:
        return _from_image(call, call.precision.divide(RealTensor(total), counts))
    scaled = combine("multiply", total, common // counts, call.precision.constants)
    return _from_image(call, RealTensor(divide(scaled, common)))


def _statistics(call: Call, shape: Shape) -> list[Array]:
    """Shaped to broadcast against an input of that shape."""
    names = ("scale", "bias", "mean", "variance")
    statistics = [call.constant(at, name) for at, name in enumerate(names, 1)]
    channels = shape[-1 if call.channels_last else 1] if len(shape) > 1 else 1
    for name, values in zip(names, statistics, strict=True):
        if values.shape != (channels,):
            raise Error(f"its {name} has shape {values.shape}, but an input of shape {shape} needs {(channels,)}")
    return [values.reshape(-1, *(1,) * (0 if call.channels_last else len(shape) - 2)) for values in statistics]


def normalization_line(call: Call, shape: Shape) -> Line:
    gamma, beta, mean, variance = (values.astype(np.float64) for values in _statistics(call, shape))
    epsilon = call.get("epsilon", 1e-5)
    if not (variance + epsilon > 0).all():
        raise Error("its variance plus epsilon must be positive; export the model again")
    factor = gamma / np.sqrt(variance + epsilon)
    return Line(factor, beta - mean * factor, is_normalization=True)


@operator("BatchNormalization", limits="Inference only.", training_mode=(0,), spatial=(1,))
def batch_normalization(call: Call) -> RealTensor:
    x = call.value()
    line = normalization_line(call, x.shape)
    if call.quantized:
        as_written = _normalization_as_written(call, _statistics(call, x.shape), call.get("epsilon", 1e-5))
        return x.then(pointwise("affine", line.gain, line.offset), *as_written)
    return call.precision.normalized(x, line.gain, line.offset)


def _normalization_as_written(call: Call, statistics: list[Array], epsilon: float) -> list[FloatOperation]:
    """onnxruntime works out a factor and an offset in float32 or better, and then multiplies and adds."""
    dtype = np.promote_types(call.float_dtype, np.float32)
    gamma, beta, mean, variance = (values.astype(dtype) for values in statistics)
    factor = 1 / np.sqrt(variance + epsilon) * gamma
    product, total = pointwise("affine", factor), pointwise("affine", 1, beta - mean * factor)
    return [FloatOperation(product, dtype), FloatOperation(total, call.float_dtype)]
