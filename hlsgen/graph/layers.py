"""The layers of the user's model, and where in the graph the result of each one is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..errors import Error
from ..types import Array, Type
from . import golden
from .node import Graph, Node, in_order
from .real import RealTensor


@dataclass(frozen=True, eq=False)
class Layer:
    result: RealTensor
    tensor: str | None = None
    """The result's name in the source model, if there is one."""


@dataclass(frozen=True)
class Measured:
    """One output, on the samples of the conversion."""

    name: str
    error: float
    scale: float
    """Its largest value, or 1 for a probability."""
    is_probability: bool


@dataclass(frozen=True, eq=False)
class Picks:
    """The types that hlsgen picked, and what they rest on."""

    accuracy: float | None = None
    """What the outputs are held to. None if the user named a type, or the project is older than picked types."""
    samples: int = 0
    calibration: tuple[Array, ...] = ()
    """For each input, the least and the greatest of its samples. Empty if the samples were made up."""
    counts: tuple[tuple[str, int], ...] = ()
    """The inputs that are masks or lengths, whatever their types hold, each with its greatest value."""
    layers: tuple[str, ...] = ()
    outputs: tuple[Measured, ...] = ()


@dataclass(frozen=True, eq=False)
class ModelGraph(Graph):
    """The graph as a front end read it, with the model's layers in their order."""

    layers: Mapping[str, Layer]
    picks: Picks = field(default_factory=Picks)

    @cached_property
    def all_nodes(self) -> list[Node]:
        """Also the layers' results that no output needs, because a later layer was built from their operands."""
        return in_order([*self.nodes, *(layer.result.node for layer in self.layers.values())])


def layer_types(graph: ModelGraph) -> dict[str, Type]:
    """The type that carries each layer's result. In a quantized network, that of the integers before their scale."""
    if not graph.layers:  # a project of format 1 knows only its nodes' names
        return {node.names[0]: node.type for node in graph.nodes[len(graph.inputs) :] if node.names}
    return {name: layer.result.node.type for name, layer in graph.layers.items()}


def trace(graph: ModelGraph, inputs: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    """From the inputs' codes, each layer's name and real values. All have a leading axis of samples."""
    results = replace(graph, outputs={name: layer.result.node for name, layer in graph.layers.items()})
    for name, codes in golden.run(results, inputs).items():
        yield name, _reals(graph.layers[name].result, codes)


def _reals(result: RealTensor, codes: Array) -> Array:
    if not result.pending:
        try:
            return result.node.type.values(codes)
        except Error:  # no dtype holds the type exactly, and float64 comes nearest
            pass
    return np.asarray(result.reals(codes), np.float64)
