"""How far a graph's values are from the source model's, for the search for types and for `verify`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ...graph import golden
from ...graph.layers import ModelGraph, trace
from ...types import Array

FLOAT32_NOISE = 2.0**-17
"""As a share of a layer's largest value, after a long sum."""
_MOST_TRACED, _VALUES_TRACED = 32, 1 << 23


class SourceModel(Protocol):
    """The model as its author means it. It knows its layers' results by `Layer.tensor`."""

    probabilities: Collection[str]
    steps: Collection[str]
    """The results that jump where an operand crosses a limit, as those of a quantizer or an ArgMax do."""
    squashed: Collection[str]
    """The operands of functions such as Sigmoid, which tell only their small values apart."""

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        """Real values in and out, with a leading axis of samples. Raises Error if it cannot."""


class Framework(Protocol):
    """A model as Keras or PyTorch runs it. It lasts as long as the process that converted it."""

    name: str
    takes_any_batch: bool

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        """For one call of the model: the outputs among the names, and those of the other tensors that it can tell."""


def errors(ours: Array, theirs: Array) -> Array:
    """With one row for each sample. Where the source has no real number, no number of ours is wrong."""
    ours, theirs = (side.reshape(len(theirs), -1).astype(np.float64) for side in (ours, theirs))
    with np.errstate(invalid="ignore"):
        distance = np.nan_to_num(np.abs(ours - theirs), nan=np.finfo(float).max)
    return np.asarray(np.where(np.isfinite(theirs), distance, 0))


def largest(values: Array) -> float:
    sizes = np.abs(values.astype(np.float64))
    return float(sizes.max(where=np.isfinite(sizes), initial=0))


def scale_of(source: SourceModel, name: str, theirs: Array) -> float:
    """The size of which errors are a share."""
    return 1.0 if name in source.probabilities else largest(theirs)


@dataclass(frozen=True)
class LayerErrors:
    name: str
    is_step: bool
    largest: float
    """In the source model."""
    by_sample: Array
    """The largest error."""
    differing: Array
    """For each sample, the values that differ by more than float32's noise."""
    size: int

    @property
    def share(self) -> float:
        return float(self.by_sample.max()) / self.largest if self.largest else 0


def worst_samples(graph: ModelGraph, excess: Array) -> Array:
    """As many as are cheap to trace, of those with the largest excess."""
    size = sum(layer.result.node.size for layer in graph.layers.values())
    return np.argsort(-excess, kind="stable")[: np.clip(_VALUES_TRACED // max(size, 1), 1, _MOST_TRACED)]


def layer_errors(
    graph: ModelGraph, source: SourceModel, values: Mapping[str, Array], codes: Mapping[str, Array]
) -> list[LayerErrors]:
    """For the inputs' real values and their codes, and the layers that are built, in their order."""
    built = set(graph.nodes)
    layers = {name: layer for name, layer in graph.layers.items() if layer.tensor and layer.result.node in built}
    if not layers:
        return []
    inner, found = source.run(values, [str(layer.tensor) for layer in layers.values()]), []
    for name, ours in trace(replace(graph, layers=layers), codes):
        tensor = str(layers[name].tensor)
        distance, size = errors(ours, inner[tensor]), scale_of(source, tensor, inner[tensor])
        differing = np.count_nonzero(distance > FLOAT32_NOISE * size, axis=1)
        found.append(LayerErrors(name, tensor in source.steps, size, distance.max(1), differing, distance.shape[1]))
    return found


@dataclass(frozen=True)
class Flip:
    """A step whose operand lay so near a limit that it fell on one side here, and on the other in the source."""

    layer: str
    by_float32: bool
    """Whether the operand agrees to float32's own rounding, so that no wider type would help."""


def _rounded_at_a_port(graph: ModelGraph, values: Mapping[str, Array], codes: Mapping[str, Array]) -> Array:
    """For each sample, whether a port changed it by more than float32's noise, and by no quantizer of the model."""
    found = np.zeros(len(next(iter(codes.values()))), bool)
    for name, x in graph.inputs.items():
        if x.type.kind == "fixed" and not getattr(x.op, "quantizer", None):
            distance = errors(codes[name] * 2.0**-x.type.fraction, values[name])
            found |= distance.max(1) > FLOAT32_NOISE * largest(values[name])
    return found


def explaining_flips(
    graph: ModelGraph,
    layers: Sequence[LayerErrors],
    values: Mapping[str, Array],
    codes: Mapping[str, Array],
    far: int,
    count: int,
    limit: float,
) -> list[Flip] | None:
    """The flips at which the errors of the far samples start, or None if some of those errors have another cause.

    Of `count` samples `far` are far, and the traced ones begin with those. No more than a share of `limit` of a step's
    values may flip through roundings of our own.
    """
    traced, overflows = min(far, len(next(iter(codes.values())))), Counter[str]()
    if not any(layer.is_step for layer in layers):
        return None
    golden.run(graph, {name: x[:traced] for name, x in codes.items()}, overflows, picked_only=True)
    flips, flipped, is_rounded = [], Counter[str](), _rounded_at_a_port(graph, values, codes)
    for sample in range(traced):
        step = next((at for at, layer in enumerate(layers) if layer.is_step and layer.differing[sample]), None)
        if step is None or any(layer.by_sample[sample] > limit * layer.largest for layer in layers[:step]):
            return None
        is_ours = is_rounded[sample] or any(layer.differing[sample] for layer in layers[:step])
        flips.append(Flip(layers[step].name, not is_ours))
        flipped[layers[step].name] += 0 if flips[-1].by_float32 else int(layers[step].differing[sample])
    too_many = any(flipped[each.name] * far / traced > max(limit * each.size * count, 1) for each in layers)
    return None if too_many or overflows.total() else list(dict.fromkeys(flips))
