"""Normalizations, and the preprocessing layers that scale."""

from typing import Any

import keras
import numpy as np

from ....errors import Error
from ....types import Array
from ...onnx.written_out import CHANNELS_LAST
from ..rules import rule
from ..writer import Tensor, Writer, array

_LEAST_SQUARES = 1e-12


def along(values: Array, axis: int, x: Tensor) -> Array:
    """One value for each place on that axis, shaped to broadcast."""
    return values.reshape(-1, *(1,) * (x.rank - 1 - axis % x.rank))


def scaled(w: Writer, x: Tensor, factor: Array, offset: Array) -> Tensor:
    x = x if (factor == 1).all() else w.add("Mul", x, factor)
    return w.add("Add", x, offset) if offset.any() else x


def _gamma_and_beta(layer: Any, shape: Any) -> tuple[Array, Array]:
    gamma, beta = (getattr(layer, name, None) for name in ("gamma", "beta"))
    return np.ones(shape, np.float32) if gamma is None else array(gamma), np.zeros(
        shape, np.float32
    ) if beta is None else array(beta)


@rule("keras", "BatchNormalization")
def batch_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    mean, variance, axis = array(layer.moving_mean), array(layer.moving_variance), layer.axis % x.rank
    gamma, beta = _gamma_and_beta(layer, mean.shape)
    if axis in (1, x.rank - 1):
        domain = "" if axis == 1 else CHANNELS_LAST
        return w.add("BatchNormalization", x, gamma, beta, mean, variance, epsilon=float(layer.epsilon), domain=domain)
    factor = gamma / np.sqrt(variance + layer.epsilon)
    return scaled(w, x, along(factor, axis, x), along(beta - mean * factor, axis, x))


def _last_axes(layer: Any, x: Tensor) -> list[int]:
    axes = sorted(int(axis) % x.rank for axis in np.ravel(layer.axis))
    if axes != list(range(x.rank - len(axes), x.rank)):
        raise Error(f"its axes {layer.axis} are not the last ones; put a Permute before it")
    return axes


@rule("keras", "LayerNormalization")
def layer_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    first = _last_axes(layer, x)[0]
    return w.add(
        "LayerNormalization", x, *_gamma_and_beta(layer, x.shape[first:]), axis=first, epsilon=float(layer.epsilon)
    )


@rule("keras", "GroupNormalization")
def group_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    axis = layer.axis % x.rank
    order = [0, axis, *(other for other in range(1, x.rank) if other != axis)]
    first = w.add("Transpose", x, perm=order)
    grouped, ones = w.reshape(first, (x.shape[0], layer.groups, -1)), np.ones(layer.groups, np.float32)
    y = w.reshape(w.add("InstanceNormalization", grouped, ones, 0 * ones, epsilon=float(layer.epsilon)), first.shape)
    gamma, beta = (along(each, axis, x) for each in _gamma_and_beta(layer, x.shape[axis]))
    return scaled(w, w.add("Transpose", y, perm=np.argsort(order).tolist()), gamma, beta)


@rule("keras", "RMSNormalization")
def rms_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    mean_square = w.reduced("ReduceMean", w.add("Pow", x, 2), _last_axes(layer, x), True)
    y = w.add("Div", x, w.add("Sqrt", w.add("Add", mean_square, float(layer.epsilon))))
    return w.add("Mul", y, array(layer.scale))


def of_length_one(w: Writer, x: Tensor, axes: Any) -> Tensor:
    return w.add("Div", x, w.add("Sqrt", w.add("Max", w.reduced("ReduceSumSquare", x, axes, True), _LEAST_SQUARES)))


@rule("keras", "UnitNormalization")
def unit_normalization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return of_length_one(w, x, layer.axis)


@rule("keras", "Normalization")
def standardization(w: Writer, layer: Any, x: Tensor) -> Tensor:
    mean, deviation = array(layer.mean), np.maximum(np.sqrt(array(layer.variance)), keras.backend.epsilon())
    return scaled(w, x, deviation, mean) if layer.invert else w.add("Div", w.add("Sub", x, mean), deviation)


@rule("keras", "Rescaling")
def rescaling(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return scaled(w, x, *(np.asarray(each, np.float32) for each in (layer.scale, layer.offset)))
