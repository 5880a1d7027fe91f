"""Matrix products and convolutions with constant weights, for every front end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..errors import Error
from ..graph import network
from ..graph.network import WeightKey, Window
from ..graph.node import Node, compact
from ..graph.permute import expand_dims, moveaxis, squeeze
from ..graph.real import RealTensor, pointwise
from ..types import MAX_WIDTH, Array, Shape
from .arithmetic import as_multiple, factor_codes, materialize, narrowed
from .gains import Line
from .loaded import view_of
from .precision.constants import exact_codes, scaled_codes
from .precision.policy import Precision
from .precision.scales import UNSCALED, own_points, scaled
from .upsampling import Spread, convolve_transposed

_LEAST_WEIGHT_BITS = 16
_ROW_SLACK = 6
"""The bits by which an output's weights may be smaller than another's, before each gets a binary point of its own."""
_BIAS_OVER_TERMS = 256
Product = Callable[[Node, Array, WeightKey], Node]
"""Takes the input and the weights."""


@dataclass(frozen=True)
class Weights:
    """For the layer `gain * product(x, values) + bias`."""

    values: Array
    bias: Array = field(default_factory=lambda: np.zeros((), np.int64))
    gain: float = 1
    scale: Array | None = None
    """If the values came out of a quantizer: its scale, of which they are whole multiples."""
    in_quantized_network: bool = False
    following: Line | None = None
    """What is done next to each output, and is to be folded into float weights."""
    parameter: Node | None = None
    """If the host sets them. `values` are then places in that tensor, and `scale` is what those are multiplied by."""

    @staticmethod
    def of_parameter(precision: Precision, value: RealTensor) -> Weights | None:
        view = view_of(precision, value)
        return view and Weights(view.places, scale=view.scale, parameter=view.parameter)

    @property
    def shape(self) -> Shape:
        return self.values.shape

    def rearranged(self, move: Callable[[Array], Array]) -> Weights:
        scale = None if self.scale is None else move(np.broadcast_to(self.scale, self.values.shape))
        return replace(self, values=move(self.values), scale=scale)


def _linear(precision: Precision, x: RealTensor, weights: Weights, product: Product) -> RealTensor:
    """The weights have their output axis first."""
    if weights.parameter:
        return _with_parameter(precision, x, weights, product)
    values, gain, bias = weights.values.astype(np.float64), weights.gain, weights.bias
    quantized, integers = weights.in_quantized_network, weights.values.dtype.kind in "biu"
    if not values.size or not np.isfinite(values).all():
        raise Error("its weights are empty, or hold NaN or an infinity; fixed point has only finite values")
    if not (integers or quantized):
        return _with_float_weights(precision, x, weights, product)
    node, factor = as_multiple(x)
    if integers:
        total = product(node, weights.values.astype(np.int64), 0)
        return _biased(total, np.array(factor * gain), bias)
    node = narrowed(node, gain=abs(factor) or 1)
    if weights.scale is not None:
        scales = compact(np.broadcast_to(weights.scale, values.shape).reshape(len(values), -1).astype(np.float64))
        if scales.shape[1] == 1:
            codes = np.rint(values.reshape(len(values), -1) / scales).astype(np.int64)
            return _biased(product(node, codes.reshape(values.shape), 0), scales[:, 0] * factor * gain, bias)
    if exact := factor_codes(values) if weights.scale is not None else exact_codes(values, 16):
        return _biased(_summed(node, *exact, product), np.array(factor * gain), bias)
    if precision.weight_type(values) or not precision.picks:
        total = _summed(node, *precision.weights(values * gain), product)
        return precision.result(_biased(total, np.array(factor), bias), (-1,))
    return _with_float_weights(precision, RealTensor(node), replace(weights, gain=gain * factor), product)


def _with_parameter(precision: Precision, x: RealTensor, weights: Weights, product: Product) -> RealTensor:
    """Nothing is folded into the weights. The sums are exact, unless they stand for those of float weights."""
    assert weights.parameter and weights.scale is not None
    scales = compact(weights.scale.reshape(len(weights.values), -1))
    if scales.shape[1] > 1:
        raise Error("its weights are set at run time, and their scale varies within an output; give each output one")
    is_float = precision.has_float_weights(weights.parameter)
    if is_float:
        x = scaled(*precision.operand(RealTensor(materialize(x)), ()))
    node, factor = as_multiple(x)
    total = product(narrowed(node, gain=abs(factor) or 1) if x.pending else node, weights.values, weights.parameter)
    y = _biased(total, scales[:, 0] * factor * weights.gain, weights.bias)
    return precision.result(y) if is_float else y


def _summed(x: Node, codes: Array, fraction: int, product: Product) -> Node:
    """Weights give up their lowest bits where the sums would not fit otherwise."""
    room = max(MAX_WIDTH - 2 - x.type.width - codes[0].size.bit_length(), _LEAST_WEIGHT_BITS)
    if np.abs(codes).max() >> room:
        codes, fraction = scaled_codes(codes * 2.0**-fraction, room)
    return product(x, codes, fraction)


def _with_float_weights(precision: Precision, x: RealTensor, weights: Weights, product: Product) -> RealTensor:
    """The input's scales and the gains that follow go into the weights, and each output's scale comes out."""
    values, bias, line = weights.values.astype(np.float64) * weights.gain, weights.bias, weights.following
    by_output = (-1, *(1,) * (values.ndim - 1))
    if not np.isfinite(bias).all():
        raise Error("its bias holds NaN or an infinity; fixed point has only finite values")
    if line:
        values, bias = values * line.gain.reshape(by_output), np.asarray(bias * line.gain + line.offset)
    node, values = with_input_scales(precision, x, values)
    # A bias that dwarfs its terms sets its output's scale.
    reach = _BIAS_OVER_TERMS * max(-node.low, node.high, 1) * 2.0**-node.type.fraction
    biases = np.abs(np.atleast_2d(bias).astype(np.float64)).max(0)
    sizes = np.maximum(np.abs(values).reshape(len(values), -1).max(1), biases / reach)
    points = UNSCALED if precision.weight_type(values) else own_points(sizes, _ROW_SLACK)
    total = _summed(node, *precision.weights(np.ldexp(values, -points.reshape(by_output))), product)
    total = precision.biased(total, np.ldexp(bias.astype(np.float64), -points) if points.any() else bias)
    if line and not (precision.picks or line.is_normalization):
        return precision.grown(scaled(total, points), line.gain)
    return precision.result(scaled(total, points), (-1,))


def with_input_scales(precision: Precision, x: RealTensor, values: Array) -> tuple[Node, Array]:
    """The codes to multiply, and the weights for those."""
    if precision.weight_type(values):
        return materialize(x), values
    x = x if x.constant_along(tuple(range(len(x.shape) - 1))) and precision.picks else RealTensor(materialize(x))
    node, exponents = precision.operand(x, (-1,))
    outputs, inputs = values.shape[:2]
    groups = max(node.shape[-1] // inputs, 1) if node.shape else 1
    if exponents.size != groups * inputs or outputs % groups:
        return materialize(scaled(node, exponents)), values
    by_weight = exponents.reshape(groups, inputs).repeat(outputs // groups, 0)
    return node, np.ldexp(values, by_weight.reshape(outputs, inputs, *(1,) * (values.ndim - 2)))


def _biased(total: Node, factor: Array, bias: Array) -> RealTensor:
    if (factor == 1).all() and not bias.any():
        return RealTensor(total)
    return RealTensor(total).then(pointwise("affine", factor, bias))


def _dense(x: Node, codes: Array, key: WeightKey) -> Node:
    return network.dense(x, codes[None], key)


def grouped(precision: Precision, x: RealTensor, weights: Weights, groups: int) -> RealTensor:
    """Each of the groups along the last axis times its own rows of the weights, which are by output and input."""

    def product(x: Node, codes: Array, key: WeightKey) -> Node:
        return network.dense(x, codes.reshape(groups, len(codes) // groups, -1), key)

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
    """The tensor as (N, H, W, C), with H of 1 if it has one spatial axis. With three it is (N, D, H, W, C)."""
    if len(x.shape) not in (3, 4, 5):
        raise Error(f"an input of shape {x.shape} is not supported; one with 1 to 3 spatial axes is")
    last = x.node if channels_last else moveaxis(x.node, 1, -1)
    return x.moved(last if last.rank > 3 else expand_dims(last, 1))


def from_image(y: RealTensor, rank: int, channels_last: bool) -> RealTensor:
    last = y.node if rank > 3 else squeeze(y.node, 1)
    return y.moved(last if channels_last else moveaxis(last, -1, 1))


def window_of(size: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int]) -> Window:
    """For up to three spatial axes. `pads` has the pads before each axis, and then those after."""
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
