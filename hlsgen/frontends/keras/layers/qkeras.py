"""The layers of QKeras for Keras 3, and its quantizers of activations. QKeras itself quantizes the weights."""

import math
import sys
from typing import Any

import keras
import numpy as np

from ....errors import Error
from ....lowering.quantizers.fixed import FixedPoint
from ....types import Array
from ..rules import rule
from ..writer import Tensor, Writer, array
from . import pooling, products
from .activations import activated
from .hgq import quantized
from .normalization import along, scaled
from .products import Kernel

_MOST_WEIGHT_BITS = 16
_NOISE = 2.0**-20
_MOST_LEVELS = 64
_SIGMOID_SLOPES = {"hard_sigmoid": 0.5, "smooth_sigmoid": 0.1875}


def _through(layer: Any, role: str, values: Any) -> Array:
    """A weight after the layer's quantizer of that name, if it has one."""
    quantizer = getattr(layer, f"{role}_quantizer_internal")
    return array(values if quantizer is None else quantizer(keras.ops.convert_to_tensor(values)))


def _kernel(layer: Any, role: str, values: Any) -> Kernel:
    """With alpha='auto', each channel is in steps of a scale that is no power of two."""
    quantizer, values = getattr(layer, f"{role}_quantizer_internal"), _through(layer, role, values)
    if quantizer is None:
        return Kernel(values)
    scale = np.abs(array(scale)) if (scale := getattr(quantizer, "scale", None)) is not None else np.ones(())
    if not np.isin(np.frexp(scale)[0], (0, 0.5)).all():
        for fraction in range(_MOST_WEIGHT_BITS):
            step = np.broadcast_to(np.where(scale, scale, 1) * 2.0**-fraction, values.shape).astype(np.float32)
            if (np.abs(values - np.rint(values / step) * step) <= _NOISE * np.abs(values).max()).all():
                return Kernel(values, step)
    return Kernel.of_fixed_point(values)


def _pruned(layer: Any, name: str) -> Any:
    weight = getattr(layer, name)
    return layer._apply_pruning(name, weight) if hasattr(layer, "_apply_pruning") else weight


def _with_kernel(product: Any, role: str = "kernel", name: str = "kernel") -> Any:
    def whole(w: Writer, layer: Any, x: Tensor) -> Tensor:
        is_folded = hasattr(layer, "get_folded_weights")
        values, bias = layer.get_folded_weights() if is_folded else (_pruned(layer, name), layer.bias)
        kernel = _kernel(layer, role, values)
        if (mask := getattr(layer, "_mask", None)) is not None:
            kernel = Kernel(kernel.values * array(mask).astype(np.float32), kernel.step)
        result: Tensor = product(w, layer, x, kernel, None if bias is None else _through(layer, "bias", bias))
        return result

    return whole


rule("qkeras", "QDense QDenseBatchnorm")(_with_kernel(products.dense))
rule("qkeras", "QConv* QConv2DBatchnorm")(_with_kernel(products.convolution))
rule("qkeras", "QConv*Transpose")(_with_kernel(products.transposed))
rule("qkeras", "QDepthwiseConv2D QDepthwiseConv2DBatchnorm")(
    _with_kernel(products.depthwise, "depthwise", "depthwise_kernel")
)


@rule("qkeras", "QSeparableConv*")
def separable(w: Writer, layer: Any, x: Tensor) -> Tensor:
    first, second = (_kernel(layer, role, _pruned(layer, f"{role}_kernel")) for role in ("depthwise", "pointwise"))
    return products.separable(
        w, layer, x, first, second, None if layer.bias is None else _through(layer, "bias", layer.bias)
    )


@rule("qkeras", "QBatchNormalization")
def batch_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    mean, variance = _through(layer, "mean", layer.moving_mean), _through(layer, "variance", layer.moving_variance)
    factor = 1 / np.sqrt(variance + np.float32(layer.epsilon))
    factor = _through(layer, "inverse", factor * _through(layer, "gamma", layer.gamma) if layer.scale else factor)
    offset = (_through(layer, "beta", layer.beta) if layer.center else 0) - mean * factor
    axis = int(np.ravel(layer.axis)[0])
    return scaled(w, x, along(factor, axis, x), along(offset, axis, x))


@rule("qkeras", "QAveragePooling2D")
def average_pool(w: Writer, layer: Any, x: Tensor) -> Tensor:
    y, area = pooling.pool(w, layer, x), math.prod(layer.pool_size)
    if layer.average_quantizer:
        y = w.add("Mul", w.add("Mul", y, area), _through(layer, "average", np.float32(1 / area)))
    return activated(w, layer.activation, y)


@rule("qkeras", "QGlobalAveragePooling2D")
def global_average_pool(w: Writer, layer: Any, x: Tensor) -> Tensor:
    if not layer.average_quantizer:
        return activated(w, layer.activation, pooling.global_pool(w, layer, x))
    share = _through(layer, "average", np.float32(1 / layer.compute_pooling_area(x.shape)))
    return activated(w, layer.activation, w.add("Mul", pooling.over_all_pixels(w, "ReduceSum", layer, x), share))


@rule("qkeras", "QAdaptiveActivation")
def adaptive_activation(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return activated(w, layer.quantizer, x)


# Quantizers of activations


def _alpha(quantizer: Any) -> Array:
    """Also refuses a quantizer that is not yet in full effect."""
    if array(getattr(quantizer, "qnoise_factor", 1)) != 1:
        raise Error("its quantizer's qnoise_factor is not 1, so it only partly rounds; set it to 1")
    alpha = getattr(quantizer, "alpha", None)
    if isinstance(alpha, str):
        raise Error(f"with alpha={alpha!r} an activation's scale follows each batch of data; give a number, or None")
    return np.asarray(1 if alpha is None else alpha, np.float32)


def _rounded(w: Writer, x: Tensor, signed: int, integer: Any, bits: int, symmetric: bool = False) -> Tensor:
    """`integer` and `bits` are without the sign."""
    signs, integer = np.broadcast_arrays(int(signed), array(integer))
    return quantized(w, x, FixedPoint(signs, integer, bits - integer, "RND_CONV", "SAT_SYM" if symmetric else "SAT"))


def _sigmoid(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    """The one that `set_internal_sigmoid` has chosen."""
    slope = _SIGMOID_SLOPES.get(sys.modules[type(quantizer).__module__]._sigmoid.__name__)
    return w.add("Clip", w.add("Add", w.add("Mul", x, slope), 0.5), 0, 1) if slope else w.add("Sigmoid", x)


@rule("qkeras", "quantized_bits")
def quantized_bits(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    alpha, signed = _alpha(quantizer), int(quantizer.keep_negative)
    if quantizer.bits == signed:
        return w.add("Where", w.add("Less", x, 0), -alpha, alpha)
    y = _rounded(w, x, signed, quantizer.integer, quantizer.bits - signed, quantizer.symmetric)
    return scaled(w, y, alpha, np.zeros(()))


@rule("qkeras", "quantized_linear")
def quantized_linear(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    alpha, signed = _alpha(quantizer), int(quantizer.keep_negative)
    if quantizer.bits == signed:
        half = array(quantizer.quantization_scale) / 2
        return w.add("Where", w.add("Less", x, 0), -half, half)
    x = x if (alpha == 1).all() else w.add("Div", x, alpha)
    y = _rounded(w, x, signed, quantizer.integer, quantizer.bits - signed, quantizer.symmetric)
    return scaled(w, y, alpha, np.zeros(()))


@rule("qkeras", "quantized_hswish")
def quantized_hswish(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    gate = w.add("Clip", w.add("Add", x, quantizer.relu_shift), 0, quantizer.relu_upper_bound)
    return quantized_bits(w, quantizer, w.add("Div", w.add("Mul", x, gate), quantizer.relu_upper_bound))


@rule("qkeras", "quantized_relu")
def quantized_relu(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    _alpha(quantizer)
    slope, integer = float(quantizer.negative_slope), array(quantizer.integer)
    bits, top = quantizer.bits - bool(slope), np.ldexp(np.float32(1), integer.astype(int))
    if quantizer.use_sigmoid and slope:
        raise Error("a quantized_relu with both use_sigmoid and a negative_slope is not converted; leave one out")
    if quantizer.use_sigmoid:
        share = _rounded(w, _sigmoid(w, quantizer, w.add("Div", x, top)), 0, 1, bits + 1)
        x = scaled(w, share, 2 * top, -top)
    y = _rounded(w, x, 0, integer, bits)
    if slope:
        below = _rounded(w, w.add("Mul", x, slope), 1, integer, bits)
        y = w.add("Add", y, w.add("Max", w.add("Min", below, 0), -slope * top))
    is_bounded = quantizer.relu_upper_bound and not quantizer.is_quantized_clip
    return w.add("Min", y, float(quantizer.relu_upper_bound)) if is_bounded else y


@rule("qkeras", "quantized_tanh")
def quantized_tanh(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    y = w.add("Tanh", x) if quantizer.use_real_tanh else w.add("Sub", w.add("Mul", _sigmoid(w, quantizer, x), 2), 1)
    return _rounded(w, y, 1, 0, quantizer.bits - 1, quantizer.symmetric)


@rule("qkeras", "quantized_sigmoid")
def quantized_sigmoid(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    y = _rounded(
        w, w.add("Sigmoid", x) if quantizer.use_real_sigmoid else _sigmoid(w, quantizer, x), 0, 0, quantizer.bits
    )
    return w.add("Max", y, 2.0**-quantizer.bits) if quantizer.symmetric else y


@rule("qkeras", "binary stochastic_binary")
def binary(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    signs = w.add("Where", w.add("Less", x, 0), 0 if quantizer.use_01 else -1, 1)
    return scaled(w, signs, _alpha(quantizer), np.zeros(()))


@rule("qkeras", "ternary stochastic_ternary")
def ternary(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    alpha = _alpha(quantizer)
    limit = float(quantizer.default_threshold if quantizer.threshold is None else quantizer.threshold)
    above, below = (w.add("GreaterOrEqual", x, limit), w.add("LessOrEqual", x, -limit))
    return scaled(w, w.add("Sub", w.floats(above), w.floats(below)), alpha, np.zeros(()))


@rule("qkeras", "quantized_po2 quantized_relu_po2")
def powers_of_two(w: Writer, quantizer: Any, x: Tensor) -> Tensor:
    """One comparison for each level. Where each begins is found by asking the quantizer."""
    _alpha(quantizer)
    exact = type(quantizer).from_config(quantizer.get_config() | {"use_ste": False})

    def levels_of(places: Array) -> Array:
        """The places number the float32 values in their order."""
        return array(exact(keras.ops.convert_to_tensor(_float_at(places))))

    end = int(np.float32(2.0**60).view(np.int32))
    levels = np.unique(levels_of(np.linspace(-end, end, 1 << 12).astype(np.int64)))
    if len(levels) > _MOST_LEVELS:
        raise Error(
            f"its quantizer has {len(levels)} powers of two, and up to {_MOST_LEVELS} are built; give it fewer bits"
        )
    below, reached = np.full(len(levels), -end), np.full(len(levels), end)
    while (reached - below > 1).any():
        middle = (below + reached) // 2
        is_there = levels_of(middle) >= levels
        below, reached = np.where(is_there, below, middle), np.where(is_there, middle, reached)
    y = w.constant(levels[0])
    for level, start in zip(levels[1:], _float_at(reached[1:]), strict=True):
        y = w.add("Where", w.add("GreaterOrEqual", x, start), level, y)
    return y


def _float_at(places: Array) -> Array:
    return np.asarray(np.copysign(np.abs(places).astype(np.int32).view(np.float32), places), np.float32)
