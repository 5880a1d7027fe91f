"""HGQ2's layers. Each is a layer of Keras between quantizers, and HGQ2 itself quantizes the weights."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from ....errors import Error
from ....graph.node import compact
from ....lowering.quantizers.fixed import FixedPoint, port_quantizer
from ....types import Shape
from ...onnx.written_out import OWN_DOMAIN
from ..rules import Rule, key_for, rule
from ..writer import Tensor, Writer, array
from . import attention, merging, pooling, products
from .activations import activated
from .normalization import along, scaled

_LONGEST_TABLE = 1 << 16
_MOST_BITS = 1000
"""An element that no sample has reached has far fewer integer bits than this below zero."""
_BELOW_ALL = -(2.0**64)
"""The reader takes it for -inf before a maximum."""


def quantized(w: Writer, x: Tensor, bits: FixedPoint) -> Tensor:
    widths = [np.where(bits.has_bits, each, 0) for each in (bits.signed, bits.integer, bits.fraction)]
    operands = np.moveaxis(compact(np.stack(widths, -1).astype(np.float32), keep_last=1), -1, 0)
    return w.add("FixedQuant", x, *operands, rounding=bits.rounding, overflow=bits.overflow, domain=OWN_DOMAIN)


def _fixed_point(layer: Any, shape: Shape) -> FixedPoint | None:
    """Of one of HGQ2's quantizers, if it is of that kind."""
    inner = layer.quantizer
    if not hasattr(inner, "kif"):
        return None
    if inner._is_weight and inner.overflow_mode == "WRAP":
        raise Error("a quantizer for weights, which never wraps, gets data; give it the place 'datalane'")
    widths = (compact(array(inner.bw_mapper.bw_to_x(each, shape))) for each in inner.kif)
    signed, integer, fraction = np.clip(np.broadcast_arrays(*widths), -_MOST_BITS, _MOST_BITS).astype(np.int64)
    return FixedPoint(signed, integer, fraction, inner.round_mode.removeprefix("S_"), inner.overflow_mode)


def _wrapped_and_mirrored(w: Writer, x: Tensor, bits: FixedPoint) -> Tensor:
    """WRAP_SM: the wrapped value, with all its bits turned over where two bits of x differ."""
    step = np.where(bits.has_bits, bits.limits()[0], 0).astype(np.float32)

    def has_bit(y: Tensor, place: Any) -> Tensor:
        place = np.where(bits.has_bits, place, 0)
        return w.add("Greater", quantized(w, y, FixedPoint(0 * place, place + 1, -place, "TRN", "WRAP")), 0)

    top = bits.signed + bits.integer
    above = w.add("And", has_bit(x, top), w.add("Greater", w.add("Abs", x), step / 2))
    turned = w.add("Xor", above, has_bit(w.add("Add", x, step / 2), top - 1))
    wrapped = quantized(w, x, replace(bits, overflow="WRAP"))
    return w.add("Where", turned, w.add("Sub", -step, wrapped), wrapped)


@rule("hgq", "Quantizer")
def quantizer(w: Writer, layer: Any, x: Tensor) -> Tensor:
    bits = _fixed_point(layer, x.shape)
    if not bits and key_for(layer.quantizer) != "hgq.DummyQuantizer":
        raise Error(
            f"its data goes through a {type(layer.quantizer).__name__}; the types 'kif' and 'kbi' are converted"
        )
    x = x if layer.scaler is None else w.add("Div", x, w.floats(layer.scaler))
    if bits:
        x = (_wrapped_and_mirrored if bits.overflow == "WRAP_SM" else quantized)(w, x, bits)
    x = x if layer.scaler is None else w.add("Mul", x, w.floats(layer.scaler))
    return x if layer.affine is None else scaled(w, x, *(np.asarray(each, np.float32) for each in layer.affine))


def _input(w: Writer, layer: Any, x: Any) -> Any:
    if not layer.enable_iq:
        return x
    if isinstance(x, Tensor):
        return w.part("iq", layer.iq, x)
    return [w.part("iq", each, own) for each, own in zip(layer.iq, x, strict=True)]


def _output(w: Writer, layer: Any, y: Tensor) -> Tensor:
    return w.part("oq", layer.oq, y) if layer.enable_oq else y


def between_quantizers(names: str) -> Callable[[Rule], Rule]:
    def register(inner: Rule) -> Rule:
        @functools.wraps(inner)
        def whole(w: Writer, layer: Any, x: Any, **arguments: Any) -> Tensor:
            return _output(w, layer, inner(w, layer, _input(w, layer, x), **arguments))

        rule("hgq", names)(whole)
        return inner

    return register


between_quantizers("QMaxPooling* QAveragePooling*")(pooling.pool)
between_quantizers("QGlobalMaxPooling* QGlobalAveragePooling*")(pooling.global_pool)
between_quantizers("QAdd QSubtract QMultiply QMaximum QMinimum")(merging.elementwise)
between_quantizers("QDot")(merging.dot)


@between_quantizers("QDense QBatchNormDense QEinsumDense QEinsumDenseBatchnorm QConv*")
def with_kernel(w: Writer, layer: Any, x: Tensor) -> Tensor:
    product = products.convolution if hasattr(layer, "kernel_size") else products.dense
    kernel, bias = array(layer.qkernel), layer.qbias
    is_float = key_for(layer.kq.quantizer) == "hgq.DummyQuantizer"
    held = products.Kernel(kernel) if is_float else products.Kernel.of_fixed_point(kernel)
    return product(w, layer, x, held, None if bias is None else array(bias))


@between_quantizers("QBatchNormalization")
def batch_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return scaled(w, x, *(along(array(each), layer.axis, x) for each in layer.qscaler_and_qoffset))


@between_quantizers("QAveragePow2")
def average(w: Writer, layer: Any, inputs: list[Tensor]) -> Tensor:
    return w.add("Mul", merging.merged(w, "Add", inputs), layer._scale)


@between_quantizers("QSum QMeanPow2")
def total(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return scaled(w, w.reduced("ReduceSum", x, layer.axes, layer.keepdims), array(layer.scale), np.zeros(()))


@between_quantizers("QEinsum")
def einsum(w: Writer, layer: Any, inputs: list[Tensor]) -> Tensor:
    return w.add("Einsum", *inputs, equation=layer.equation)


def _plain_bits(layer: Any, shape: Shape) -> FixedPoint | None:
    bits = _fixed_point(layer, shape) if layer.scaler is None and layer.affine is None else None
    return bits if bits and bits.overflow != "WRAP_SM" else None


def _by_table(w: Writer, layer: Any, x: Tensor, function: Any) -> Tensor | None:
    """The function as Keras computes it on every value that the input's quantizer has, if those are few enough."""
    if not (layer.enable_iq and layer.enable_oq):
        return None
    given, wanted = _plain_bits(layer.iq, x.shape), _plain_bits(layer.oq, x.shape)
    if not given or not wanted:
        return None
    steps, low, high = given.limits()
    step, finest = steps.min(), port_quantizer([wanted])
    first, last = int(low.min() / step), int(high.max() / step)
    if last - first >= _LONGEST_TABLE or not finest:
        return None
    values = array(
        function(keras.ops.convert_to_tensor(np.arange(first, last + 1, dtype=np.float32) * np.float32(step)))
    )
    entries = finest(np.nan_to_num(values, posinf=-_BELOW_ALL, neginf=_BELOW_ALL)) * finest.scale
    return w.add("FixedTable", x, entries, first=first, fraction=-int(np.log2(step)), domain=OWN_DOMAIN)


@between_quantizers("QUnaryFunctionLUT")
def function_by_table(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return _by_table(w, layer, x, layer.activation) or activated(w, layer.activation, x)


@between_quantizers("QAffinedUnaryFunctionLUT")
def affine_function_by_table(w: Writer, layer: Any, x: Tensor) -> Tensor:
    table = _by_table(w, layer, x, lambda values: layer.activation(values * layer.scale + layer.bias))
    return table or activated(w, layer.activation, scaled(w, x, array(layer.scale), array(layer.bias)))


@between_quantizers("QSoftmax")
def softmax(w: Writer, layer: Any, x: Tensor, mask: Any = None) -> Tensor:
    def through(label: str, table: Any, y: Tensor, formula: Any) -> Tensor:
        with w.within(f"{w.scope}/{label}"):
            y = _input(w, table, y)
            return _output(w, table, _by_table(w, table, y, table.activation) or formula(y))

    mask, gain = None if mask is None else w.truths(mask), float(layer.input_scaler) * (-1 if layer.stable else 1)
    if layer.stable:
        x = w.add(
            "Sub", w.reduced("ReduceMax", w.add("Where", mask, x, _BELOW_ALL) if mask else x, layer.axes, True), x
        )
    powers = through("exp", layer.exp_table, x, lambda y: w.add("Exp", w.add("Mul", y, gain)))
    powers = w.add("Where", mask, powers, 0) if mask else powers
    sums, least = w.reduced("ReduceSum", powers, layer.axes, True), keras.backend.epsilon()
    return w.add(
        "Mul", powers, through("inv", layer.inv_table, sums, lambda y: w.add("Reciprocal", w.add("Add", y, least)))
    )


@rule("hgq", "QMultiHeadAttention QLinformerAttention", takes_integers=True)
def multi_head(
    w: Writer,
    layer: Any,
    query: Tensor,
    value: Tensor | None = None,
    key: Tensor | None = None,
    attention_mask: Any = None,
    return_attention_scores: bool = False,
    use_causal_mask: bool = False,
) -> Tensor | list[Tensor]:
    value = value or query
    if hasattr(layer, "_lin_k_proj"):
        key, value = w.part("keys", layer._lin_k_proj, key or value), w.part("values", layer._lin_v_proj, value)
    result, scores = keras.tree.flatten(
        attention.multi_head(w, layer, query, value, key, attention_mask, True, use_causal_mask)
    )
    result = _output(w, layer, result)
    return [result, scores] if return_attention_scores else result
