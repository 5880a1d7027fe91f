"""Runs a Keras or PyTorch model in its own framework."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...lowering.precision.comparison import Framework, SourceModel
from ...progress import working
from ...types import Array
from .onnx_model import running


class InFramework:
    """The framework gives the outputs and the quantizers' results. What it keeps to itself comes from its export."""

    def __init__(self, framework: Framework, export: SourceModel, joins_samples: bool) -> None:
        self._framework, self._export = framework, export
        self._all_at_once = joins_samples and framework.takes_any_batch
        self.probabilities, self.steps, self.squashed = export.probabilities, export.steps, export.squashed

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        count, results = len(next(iter(inputs.values()))), []
        with running(), working(f"running the model in {self._framework.name}", count) as advance:
            if self._all_at_once:
                joined = self._framework.run({name: values[:, 0] for name, values in inputs.items()}, names)
                found = {name: values.reshape(count, 1, *values.shape[1:]) for name, values in joined.items()}
            else:
                for at in range(count):
                    results.append(self._framework.run({name: values[at] for name, values in inputs.items()}, names))
                    advance(1)
                found = {name: np.stack([result[name] for result in results]) for name in results[0]}
        others = [name for name in names if name not in found]
        return found | (self._export.run(inputs, others) if others else {})
