"""Activations, as functions, as layers and as operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....errors import Error
from ..rules import rule
from ..writer import Tensor, Writer, array, integers

_FAR_BELOW = -1e9
"""What Keras puts in the place of a masked score."""
_OPERATORS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "elu": "Elu",
    "selu": "Selu",
    "celu": "Celu",
    "gelu": "Gelu",
    "mish": "Mish",
    "exponential": "Exp",
    "hard_silu": "HardSwish",
    "softmax": "Softmax",
    "log_softmax": "LogSoftmax",
}
_FORMULAS: dict[str, Callable[[Writer, Tensor], Tensor]] = {
    "linear": lambda w, x: x,
    "relu6": lambda w, x: w.add("Clip", x, 0, 6),
    "hard_tanh": lambda w, x: w.add("Clip", x, -1, 1),
    "leaky_relu": lambda w, x: w.add("LeakyRelu", x, alpha=0.2),
    "hard_sigmoid": lambda w, x: w.add("Div", w.add("Clip", w.add("Add", x, 3), 0, 6), 6),
    "silu": lambda w, x: w.add("Mul", x, w.add("Sigmoid", x)),
}


def keras_name(function: Any) -> str | None:
    """Of one of Keras's own functions."""
    is_own = hasattr(function, "__name__") and function.__module__.startswith("keras.")
    return function.__name__ if is_own else None


def by_name(w: Writer, name: str, x: Tensor) -> Tensor:
    return w.add(_OPERATORS[name], x) if name in _OPERATORS else _FORMULAS[name](w, x)


def activated(w: Writer, function: Any, x: Tensor) -> Tensor:
    """The function may also be a layer, or a quantizer of QKeras."""
    if function is None:
        return x
    if not hasattr(function, "__name__"):
        result: Tensor = w.part("activation", function, x)
        return result
    if (name := keras_name(function)) is None or name not in _OPERATORS | _FORMULAS:
        known = ", ".join(sorted([*_OPERATORS, *_FORMULAS]))
        raise Error(f"its activation {function.__name__!r} is not converted; Keras's own {known} are")
    return by_name(w, name, x)


@rule("keras", "Activation")
@rule("qkeras", "QActivation")
def activation(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return activated(w, layer.activation, x)


@rule("keras", "ReLU")
@rule("ops", "ReLU")
def relu(w: Writer, layer: Any, x: Tensor) -> Tensor:
    slope, threshold = float(layer.negative_slope), float(layer.threshold)
    if threshold:
        y = w.add(
            "Where", w.add("Greater", x, threshold), x, w.add("Mul", w.add("Sub", x, threshold), slope) if slope else 0
        )
    else:
        y = w.add("LeakyRelu", x, alpha=slope) if slope else w.add("Relu", x)
    return y if layer.max_value is None else w.add("Min", y, float(layer.max_value))


@rule("keras", "LeakyReLU")
@rule("ops", "LeakyRelu")
def leaky_relu(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.add("LeakyRelu", x, alpha=float(layer.negative_slope))


@rule("keras", "PReLU")
def parametric_relu(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.add("PRelu", x, array(layer.alpha))


@rule("keras", "ELU")
@rule("ops", "Elu")
def exponential_unit(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.add("Elu", x, alpha=float(layer.alpha))


@rule("ops", "Gelu")
def gelu(w: Writer, operation: Any, x: Tensor) -> Tensor:
    return w.add("Gelu", x, approximate="tanh" if operation.approximate else "none")


@rule("ops", "Relu Relu6 Sigmoid Tanh Softplus Softsign Selu Silu Mish HardSigmoid HardSilu HardTanh")
def as_operation(w: Writer, operation: Any, x: Tensor) -> Tensor:
    return by_name(w, type(operation).__name__.lower().replace("hard", "hard_"), x)


def shares(w: Writer, x: Tensor, axes: Sequence[int], mask: Any = None, op_type: str = "Softmax") -> Tensor:
    """The softmax over those axes, of the scores that the mask leaves in."""
    x = x if mask is None else w.add("Where", w.truths(mask), x, _FAR_BELOW)
    first, *others = sorted(axis % x.rank for axis in axes)
    if not others:
        return w.add(op_type, x, axis=first)
    if others != list(range(first + 1, others[-1] + 1)):
        raise Error(f"its axes {tuple(axes)} are not neighbours; put a Permute before it")
    merged = (*x.shape[:first], math.prod(x.shape[first : others[-1] + 1]), *x.shape[others[-1] + 1 :])
    return w.reshape(w.add(op_type, w.reshape(x, merged), axis=first), x.shape)


@rule("keras", "Softmax")
@rule("ops", "Softmax LogSoftmax")
def softmax(w: Writer, layer: Any, x: Tensor, mask: Any = None) -> Tensor:
    axes = range(x.rank) if layer.axis is None else np.ravel(integers(layer.axis)).tolist()
    return shares(w, x, axes, mask, type(layer).__name__)
