"""Runs the real-number meaning of a Python or YAML model."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...graph import golden
from ...graph.meaning.functions import PROBABILITIES, SQUASHING
from ...graph.meaning.operation import FLOAT64, STEPS, Real
from ...graph.node import Graph
from ...store.graph_file import load_graph
from ...types import Array


def _bits(values: Array) -> Array:
    return values.astype(np.float64).view(FLOAT64.code_dtype)


class Meaning:
    def __init__(self, data: bytes, parameters: Mapping[str, Array]) -> None:
        graph, self._parameters = load_graph(data), {name: _bits(values) for name, values in parameters.items()}
        self._inputs = graph.inputs
        self._results = {str(layer.tensor): layer.result.node for layer in graph.layers.values()} | dict(graph.outputs)
        functions = {name: x.op.function for name, x in self._results.items() if isinstance(x.op, Real)}
        self.steps: Collection[str] = {name for name, function in functions.items() if function in STEPS}
        self.probabilities: Collection[str] = {name for name, each in functions.items() if each in PROBABILITIES}
        operands = {self._results[name].inputs[0] for name, function in functions.items() if function in SQUASHING}
        self.squashed: Collection[str] = [name for name, x in self._results.items() if x in operands]

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        bits, count = {name: _bits(values) for name, values in inputs.items()}, len(next(iter(inputs.values())))
        bits |= {name: np.broadcast_to(own, (count, *own.shape)) for name, own in self._parameters.items()}
        results = golden.run(Graph(self._inputs, {name: self._results[name] for name in names}), bits)
        return {name: FLOAT64.values(codes) for name, codes in results.items()}
