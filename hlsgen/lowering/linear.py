"""Matrix products and convolutions with constant weights, for every front end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..errors import Error
from ..graph import network
from ..graph.network import Window
from ..graph.node import Node, compact
from ..graph.permute import expand_dims, moveaxis, squeeze
from ..graph.real import RealTensor, pointwise
from ..types import MAX_WIDTH, Array, Shape
from .arithmetic import as_multiple, factor_codes, materialize, narrowed
from .precision.policy import Precision, exact_codes, scaled_codes
from .upsampling import Spread, convolve_transposed

_LEAST_WEIGHT_BITS = 16
Product = Callable[[Node, Array, int], Node]
"""Takes the input, the weights' codes and their fraction."""


@dataclass(frozen=True)
class Weights:
    """For the layer `gain * product(x, values) + bias`."""

    values: Array
    bias: Array = field(default_factory=lambda: np.zeros((), np.int64))
    gain: float = 1
    scale: Array | None = None
    """If the values came out of a quantizer: its scale, of which they are whole multiples."""
    in_quantized_network: bool = False

    @property
    def shape(self) -> Shape:
        return self.values.shape

    def rearranged(self, move: Callable[[Array], Array]) -> Weights:
        scale = None if self.scale is None else move(np.broadcast_to(self.scale, self.values.shape))
        return replace(self, values=move(self.values), scale=scale)


def _linear(precision: Precision, x: RealTensor, weights: Weights, product: Product) -> RealTensor:
    """The weights have their output axis first."""
    values, gain, bias = weights.values.astype(np.float64), weights.gain, weights.bias
    quantized, integers = weights.in_quantized_network, weights.values.dtype.kind in "biu"
    if not values.size or not np.isfinite(values).all():
        raise Error("its weights are empty, or hold NaN or an infinity; fixed point has only finite values")
    node, factor = as_multiple(x)
    node = narrowed(node, gain=abs(factor) or 1) if quantized and not integers else node
    if integers:
        total = product(node, weights.values.astype(np.int64), 0)
        return _biased(total, np.array(factor * gain), bias)
    if weights.scale is not None:
        scales = compact(np.broadcast_to(weights.scale, values.shape).reshape(len(values), -1).astype(np.float64))
        if scales.shape[1] == 1:
            codes = np.rint(values.reshape(len(values), -1) / scales).astype(np.int64)
            return _biased(product(node, codes.reshape(values.shape), 0), scales[:, 0] * factor * gain, bias)
    # Weights give up their lowest bits where the sums would not fit otherwise.
    room = max(MAX_WIDTH - 1 - node.type.width - values[0].size.bit_length(), _LEAST_WEIGHT_BITS)
    exact = quantized and (factor_codes(values) if weights.scale is not None else exact_codes(values, 16))
    codes, fraction = exact or precision.weights(values * gain)
    if np.abs(codes).max() >> room:
        codes, fraction = scaled_codes(codes * 2.0**-fraction, room)
    total = product(node, codes, fraction)
    if exact:
        return _biased(total, np.array(factor * gain), bias)
    if factor != 1 or quantized:
        return RealTensor(precision.result(materialize(_biased(total, np.array(factor), bias))))
    return RealTensor(precision.result(precision.combine("add", total, bias)))


def _biased(total: Node, factor: Array, bias: Array) -> RealTensor:
    if (factor == 1).all() and not bias.any():
        return RealTensor(total)
    return RealTensor(total).then(pointwise("affine", factor, bias))


def _dense(x: Node, codes: Array, fraction: int) -> Node:
    return network.dense(x, codes[None], fraction)


def grouped(precision: Precision, x: RealTensor, weights: Weights, groups: int) -> RealTensor:
    """Each of the groups along the last axis times its own rows of the weights, which are by output and input."""

    def product(x: Node, codes: Array, fraction: int) -> Node:
        return network.dense(x, codes.reshape(groups, len(codes) // groups, -1), fraction)

    return _linear(precision, x, weights, product)


def _swap_last(value: RealTensor) -> RealTensor:
    return value.moved(moveaxis(value.node, -1, -2)) if len(value.shape) > 1 else value


def matmul(precision: Precision, x: RealTensor, weights: Weights, on_left: bool = False) -> RealTensor:
    """numpy's `x @ weights`, or with `on_left` `weights @ x`, for one vector or matrix."""
    shape = weights.values.shape
    if not shape:
        raise Error("its weights are a scalar; multiply by it instead")
    matrix = weights.rearranged(lambda w: w.reshape(shape[-2:]))
    if on_left:
        bias = np.atleast_2d(weights.bias).T if weights.bias.ndim else weights.bias
        y = _linear(precision, _swap_last(x), replace(matrix.rearranged(np.atleast_2d), bias=bias), _dense)
    else:
        y = _linear(precision, x, matrix.rearranged(lambda w: np.atleast_2d(w.T)), _dense)
    if len(shape) == 1:
        return y.moved(squeeze(y.node, -1))
    y = _swap_last(y) if on_left else y
    rank = len(shape) - (len(x.shape) == 1)
    return y.moved(expand_dims(y.node, range(rank - len(y.shape))))


def as_image(x: RealTensor, channels_last: bool) -> RealTensor:
    """The tensor as (N, H, W, C), with H of 1 if it has one spatial axis."""
    if len(x.shape) not in (3, 4):
        raise Error(f"an input of shape {x.shape} is not supported; one with 1 or 2 spatial axes is")
    last = x.node if channels_last else moveaxis(x.node, 1, -1)
    return x.moved(last if last.rank == 4 else expand_dims(last, 1))


def from_image(y: RealTensor, rank: int, channels_last: bool) -> RealTensor:
    last = y.node if rank == 4 else squeeze(y.node, 1)
    return y.moved(last if channels_last else moveaxis(last, -1, 1))


def window_of(size: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int]) -> Window:
    """For one spatial axis or two. `pads` has the pads before each axis, and then those after."""
    ones, zeros = ((1,), (0,)) if len(size) == 1 else ((), ())
    before, after = (*zeros, *pads[: len(size)]), (*zeros, *pads[len(size) :])
    return Window((*ones, *size), (*ones, *strides), (*ones, *dilations), before, after)


def conv(precision: Precision, image: RealTensor, weights: Weights, window: Window, groups: int) -> RealTensor:
    """Of an (N, H, W, C) image. The weights are ordered by output, input of the group, row and column."""
    _check_bias(weights)
    return _linear(precision, image, weights, partial(network.convolve, groups=groups, window=window))


def conv_transposed(
    precision: Precision, image: RealTensor, weights: Weights, spreads: tuple[Spread, Spread], groups: int
) -> RealTensor:
    """The image and the weights are ordered as for `conv`."""
    _check_bias(weights)
    return _linear(precision, image, weights, partial(convolve_transposed, groups=groups, spreads=spreads))


def _check_bias(weights: Weights) -> None:
    if weights.bias.shape not in ((), weights.values.shape[:1]):
        raise Error(
            f"its bias has shape {weights.bias.shape}; it needs one value for each of {len(weights.values)} outputs"
        )
