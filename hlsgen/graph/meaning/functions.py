"""What the builder's functions, comparisons and pools mean in real numbers, by their names there."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...types import Array, Shape
from ..real import logistic, pointwise

COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal")
STEPS = (*COMPARISONS, "sign", "floor", "ceil", "round")
PROBABILITIES = ("sigmoid", "softmax")
SQUASHING = (*PROBABILITIES, "tanh", "erf")
_AS_IN_NUMPY = "abs sqrt reciprocal power exp log sin cos tanh where logical_and logical_or logical_xor logical_not"


def _log_softmax(x: Array, axis: int) -> Array:
    return np.asarray(x - np.logaddexp.reduce(x, axis, keepdims=True))


def _windows(x: Array, fill: float, shape: Shape, size: Shape, strides: Shape, pads: Shape, dilations: Shape) -> Array:
    """By image, channel, place and tap, for a result of that shape."""
    reaches = [(taps - 1) * apart + 1 for taps, apart in zip(size, dilations, strict=True)]
    padded = np.pad(x, [(0, 0), (0, 0), *zip(pads, reaches, strict=False)], constant_values=fill)
    places = (slice(0, count * stride, stride) for count, stride in zip(shape[2:], strides, strict=True))
    taps = (slice(None, None, apart) for apart in dilations)
    return sliding_window_view(padded, reaches, range(2, x.ndim))[(..., *places, *taps)].reshape(*shape, -1)  # type: ignore


def _max_pool(x: Array, *window: Shape) -> Array:
    return np.asarray(_windows(x, -np.inf, *window).max(-1))


def _average_pool(x: Array, counts_pads: bool, shape: Shape, size: Shape, strides: Shape, *more: Shape) -> Array:
    (pads, dilations), counted = more, np.ones_like(x)
    total = _windows(x, 0, shape, size, strides, pads, dilations).sum(-1)
    if counts_pads:
        widths = [(0, 0), (0, 0), *zip(pads, pads[len(size) :], strict=False)]
        counted, pads = np.pad(counted, widths, constant_values=1), (0,) * len(pads)
    return np.asarray(total / np.maximum(_windows(counted, 0, shape, size, strides, pads, dilations).sum(-1), 1))


FUNCTIONS: dict[str, Callable[..., Any]] = {name: getattr(np, name) for name in (*STEPS, *_AS_IN_NUMPY.split())} | {
    "sigmoid": logistic,
    "erf": pointwise("erf"),
    "softplus": pointwise("softplus"),
    "hard_swish": pointwise("hard_swish"),
    "gelu": lambda x, by_tanh: pointwise("gelu", by_tanh)(x),
    "elu": lambda x, alpha, gamma: pointwise("elu", alpha, gamma)(x),
    "leaky_relu": lambda x, alpha: np.where(x < 0, alpha * x, x),
    "hard_sigmoid": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "softmax": lambda x, axis: np.exp(_log_softmax(x, axis)),
    "log_softmax": _log_softmax,
    "max_pool": _max_pool,
    "average_pool": _average_pool,
}
