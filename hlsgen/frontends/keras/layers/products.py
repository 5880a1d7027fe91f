"""Layers with a kernel: dense ones, convolutions and embeddings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from ....errors import Error
from ....graph.node import compact
from ....lowering.precision.constants import exact_codes
from ....types import Array, Shape
from ...onnx.written_out import CHANNELS_LAST
from ..rules import rule
from ..writer import Tensor, Writer, array, integers
from .activations import activated

_CODE_BITS = 32


@dataclass(frozen=True)
class Kernel:
    values: Array
    step: Array | None = None
    """If it is quantized: of what the values are whole multiples, in their shape."""

    @staticmethod
    def of_fixed_point(values: Array) -> "Kernel":
        exact = exact_codes(values, _CODE_BITS)
        return Kernel(values, exact and np.broadcast_to(np.float32(2.0 ** -exact[1]), values.shape))

    def written(self, w: Writer, shape: Shape | None = None, order: Shape | None = None) -> Tensor:
        """Reshaped, and then transposed. Nodes do that, so that `runtime_weights` finds it as Keras has it.

        Quantized values go through a node, which tells the reader their integers.
        """

        def arranged(x: Tensor) -> Tensor:
            x = w.reshape(x, shape or x.shape)
            return w.add("Transpose", x, perm=order) if order else x

        if self.step is None:
            return arranged(w.constant(self.values, "kernel"))
        codes = arranged(w.constant(np.rint(self.values / self.step).astype(np.int32), "kernel_codes"))
        step = self.step.reshape(shape or self.step.shape)
        step = compact(step.transpose(order) if order else step)
        if step.size == 1:
            return w.add("DequantizeLinear", codes, step.reshape(()))
        return w.add("Mul", w.add("DequantizeLinear", codes, 1), step)


def bias_of(layer: Any) -> Array | None:
    return None if layer.bias is None else array(layer.bias)


def dense(w: Writer, layer: Any, x: Tensor, kernel: Kernel, bias: Array | None) -> Tensor:
    weights, addend = kernel.written(w), [] if bias is None else [w.constant(bias, "bias")]
    if hasattr(layer, "equation"):
        y = w.add("Einsum", x, weights, equation=layer.equation)
    elif x.rank == 2:
        return activated(w, layer.activation, w.add("Gemm", x, weights, *addend))
    else:
        y = w.add("MatMul", x, weights)
    return activated(w, layer.activation, w.add("Add", y, *addend) if addend else y)


def domain_of(layer: Any) -> str:
    return CHANNELS_LAST if layer.data_format == "channels_last" else ""


def pixels(layer: Any, shape: tuple[int, ...]) -> Array:
    return integers(shape[1:-1] if layer.data_format == "channels_last" else shape[2:])


def window_pads(layer: Any, x: Tensor, reach: Array) -> list[int]:
    """Those before each axis, and then those after."""
    size, strides = pixels(layer, x.shape), integers(layer.strides)
    if layer.padding == "causal":
        return [int(reach[0]) - 1, 0]
    total = np.maximum((size - 1) // strides * strides + reach - size, 0) * (layer.padding == "same")
    return [*map(int, total // 2), *map(int, total - total // 2)]


def _applied(
    w: Writer,
    op_type: str,
    layer: Any,
    x: Tensor,
    kernel: Kernel,
    bias: Array | None,
    shape: Shape | None = None,
    **window: Any,
) -> Tensor:
    """Keras has the kernel's pixels first, and then ONNX's axes 1 and 0."""
    *sides, second, first = range(kernel.values.ndim)
    order = (first, *sides, second) if domain_of(layer) else (first, second, *sides)
    addend = [] if bias is None else [w.constant(bias, "bias")]
    return w.add(op_type, x, kernel.written(w, shape, order), *addend, domain=domain_of(layer), **window)


def _reach(layer: Any) -> Array:
    return np.asarray((integers(layer.kernel_size) - 1) * layer.dilation_rate + 1)


def _convolved(
    w: Writer, layer: Any, x: Tensor, kernel: Kernel, bias: Array | None, groups: int, shape: Shape | None = None
) -> Tensor:
    window = {"strides": layer.strides, "dilations": layer.dilation_rate, "pads": window_pads(layer, x, _reach(layer))}
    return _applied(w, "Conv", layer, x, kernel, bias, shape, group=groups, **window)


def convolution(w: Writer, layer: Any, x: Tensor, kernel: Kernel, bias: Array | None) -> Tensor:
    return activated(w, layer.activation, _convolved(w, layer, x, kernel, bias, layer.groups))


def _by_channel(w: Writer, layer: Any, x: Tensor, kernel: Kernel, bias: Array | None) -> Tensor:
    *sides, channels, copies = kernel.values.shape
    return _convolved(w, layer, x, kernel, bias, channels, (*sides, 1, channels * copies))


def depthwise(w: Writer, layer: Any, x: Tensor, kernel: Kernel, bias: Array | None) -> Tensor:
    return activated(w, layer.activation, _by_channel(w, layer, x, kernel, bias))


def separable(w: Writer, layer: Any, x: Tensor, first: Kernel, second: Kernel, bias: Array | None) -> Tensor:
    return activated(
        w, layer.activation, _applied(w, "Conv", layer, _by_channel(w, layer, x, first, None), second, bias)
    )


def transposed(w: Writer, layer: Any, x: Tensor, kernel: Kernel, bias: Array | None) -> Tensor:
    reach, strides = _reach(layer), integers(layer.strides)
    if layer.padding == "valid":
        before = 0 * reach
    else:
        added = strides if layer.output_padding is None else reach % 2 + layer.output_padding
        before = np.maximum(reach - added, 0) // 2
    after = (pixels(layer, x.shape) - 1) * strides + reach - before - pixels(layer, w.result_shape)
    window = {
        "strides": layer.strides,
        "dilations": layer.dilation_rate,
        "pads": [*before.tolist(), *np.maximum(after, 0).tolist()],
        "output_padding": np.maximum(-after, 0).tolist(),
    }
    return activated(w, layer.activation, _applied(w, "ConvTranspose", layer, x, kernel, bias, **window))


def _with_float_kernel(product: Any) -> Any:
    return lambda w, layer, x: product(w, layer, x, Kernel(array(layer.kernel)), bias_of(layer))


rule("keras", "Dense EinsumDense")(_with_float_kernel(dense))
rule("keras", "Conv*")(_with_float_kernel(convolution))
rule("keras", "DepthwiseConv*")(_with_float_kernel(depthwise))
rule("keras", "Conv*Transpose")(_with_float_kernel(transposed))


@rule("keras", "SeparableConv*")
def _separable(w: Writer, layer: Any, x: Tensor) -> Tensor:
    kernels = Kernel(array(layer.depthwise_kernel)), Kernel(array(layer.pointwise_kernel))
    return separable(w, layer, x, *kernels, bias_of(layer))


@rule("keras", "Embedding", takes_integers=True)
def embedding(w: Writer, layer: Any, x: Tensor) -> Tensor:
    if layer.mask_zero:
        raise Error(
            "masks that Keras passes on by itself are not converted; set mask_zero=False, and give a mask input"
        )
    indices = x if x.dtype in (np.int32, np.int64) else w.add("Cast", x, to=onnx.TensorProto.INT32)
    return w.add("Gather", w.constant(layer.embeddings, "embeddings"), indices)
