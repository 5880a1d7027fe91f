"""Layers that take a list of tensors."""

import string
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..rules import rule
from ..writer import Tensor, Writer
from .normalization import of_length_one

_OPERATORS = {"Add": "Add", "Subtract": "Sub", "Multiply": "Mul", "Maximum": "Max", "Minimum": "Min"}


def merged(w: Writer, op_type: str, inputs: Sequence[Tensor]) -> Tensor:
    """Keras adds the axes that a tensor lacks after its batch axis."""
    rank = max(x.rank for x in inputs)
    alike = [w.reshape(x, (*x.shape[:1], *(1,) * (rank - x.rank), *x.shape[1:])) for x in inputs]
    return reduce(partial(w.add, op_type), alike)


@rule("keras", " ".join(_OPERATORS))
def elementwise(w: Writer, layer: Any, inputs: Sequence[Tensor]) -> Tensor:
    return merged(w, _OPERATORS[type(layer).__name__.removeprefix("Q")], inputs)


@rule("keras", "Average")
def average(w: Writer, layer: Any, inputs: Sequence[Tensor]) -> Tensor:
    return w.add("Div", merged(w, "Add", inputs), len(inputs))


@rule("keras", "Concatenate", takes_integers=True)
@rule("ops", "Concatenate", takes_integers=True)
def concatenate(w: Writer, layer: Any, inputs: Sequence[Any]) -> Tensor:
    is_alike = all(isinstance(x, Tensor) and x.dtype == inputs[0].dtype for x in inputs)
    return w.add("Concat", *(inputs if is_alike else map(w.floats, inputs)), axis=layer.axis)


@rule("keras", "Dot")
def dot(w: Writer, layer: Any, inputs: Sequence[Tensor]) -> Tensor:
    axes = [int(axis) % x.rank for axis, x in zip(np.broadcast_to(layer.axes, 2), inputs, strict=True)]
    a, b = (of_length_one(w, x, axis) if layer.normalize else x for x, axis in zip(inputs, axes, strict=True))
    letters = iter(string.ascii_lowercase[2:])
    terms = [
        "a" + "".join("b" if at == axis else next(letters) for at in range(1, x.rank))
        for x, axis in zip((a, b), axes, strict=True)
    ]
    kept = "".join(terms).replace("a", "").replace("b", "")
    return w.reshape(w.add("Einsum", a, b, equation=f"{','.join(terms)}->a{kept}"), w.result_shape)
