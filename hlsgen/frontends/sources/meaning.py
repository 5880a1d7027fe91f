"""Runs the real-number meaning of a Python or YAML model."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...graph import golden
from ...graph.meaning import FLOAT64, STEPS, Real
from ...graph.node import Graph
from ...store.graph_file import load_graph
from ...types import Array


class Meaning:
    probabilities: Collection[str] = ()
    squashed: Collection[str] = ()

    def __init__(self, data: bytes) -> None:
        graph = load_graph(data)
        self._inputs = graph.inputs
        self._results = {str(layer.tensor): layer.result.node for layer in graph.layers.values()} | dict(graph.outputs)
        self.steps: Collection[str] = {
            name for name, x in self._results.items() if isinstance(x.op, Real) and x.op.function in STEPS
        }

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        bits = {name: values.astype(np.float64).view(FLOAT64.code_dtype) for name, values in inputs.items()}
        results = golden.run(Graph(self._inputs, {name: self._results[name] for name in names}), bits)
        return {name: FLOAT64.values(codes) for name, codes in results.items()}
