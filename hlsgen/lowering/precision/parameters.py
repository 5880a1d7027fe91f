"""What a front end knows of a model's parameters, and the types of those that declare none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...graph.layers import ModelGraph
from ...graph.node import Node
from ...graph.parameters import Parameter
from ...types import Array, Type, bits_for
from . import comparison
from .constants import exponent

_ROOM = 3
"""Integer bits above the largest weight, with the sign. A retrained model's may be four times as large."""
_LEAST_INTEGER_OF_A_BIAS, _FINER_BIAS = 4, 4
_WIDEST = 32
_MOST_SPARE = 16


@dataclass(frozen=True, eq=False)
class Given:
    values: Array
    layers: tuple[str, ...] = ()
    """If it comes of `runtime_weights`: the names of its layer."""


def weights_type(values: Array, like: Type) -> Type:
    """A bias may start as zeros and grow in training, so its own size says little."""
    if values.dtype.kind != "f":
        bits = bits_for(min(int(values.min()), -1), int(values.max()))
        width = next(width for width in (8, 16, 32, 64) if bits <= width)
        return Type(width, width, True)
    integer, width = exponent(comparison.largest(values) or 1) + _ROOM, like.width
    if sum(size > 1 for size in values.shape) <= 1:
        integer, width = max(integer, _LEAST_INTEGER_OF_A_BIAS), width + _FINER_BIAS
    return replace(like, width=min(width, _WIDEST), integer=integer)


def spare_bits(parameters: Mapping[Node, Given]) -> int:
    """By how many bits the host can make a result larger than the samples show, if these are its gains."""
    return min(
        sum(
            max(x.type.integer - x.type.signed - exponent(comparison.largest(given.values) or 1) + 1, 0)
            for x, given in parameters.items()
            if not given.layers and x.type.kind == "fixed"
        ),
        _MOST_SPARE,
    )


def with_parameters(graph: ModelGraph, given: Mapping[str, Given]) -> ModelGraph:
    """A front end reads them as inputs."""
    parameters = {
        name: Parameter(graph.inputs[name], np.asarray(x.values), bool(x.layers)) for name, x in given.items()
    }
    parameters = {name: each.checked(name, each.values) for name, each in parameters.items()}
    inputs = {name: x for name, x in graph.inputs.items() if name not in given}
    return replace(graph, inputs=inputs, parameters=parameters) if given else graph
