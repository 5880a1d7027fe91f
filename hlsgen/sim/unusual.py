"""Samples unlike those on which the picked types rest: a few are compared with the source, and refused if far."""

from collections.abc import Mapping

import numpy as np

from ..errors import Error
from ..graph.bits import BitLength
from ..graph.elementwise import Cast
from ..graph.layers import Measured, ModelGraph
from ..graph.node import Node, Source
from ..graph.permute import Permute, Reshape
from ..lowering.precision import comparison
from ..lowering.precision.comparison import SourceModel
from ..lowering.precision.state import source_inputs
from ..store.contents import Contents
from ..types import Array
from .refusals import FEWEST_TO_TELL, codes_of, source_of

_LEAST_SPREAD, _MOST_SIZE, _MOST_PEAK = 0.2, 2, 5
"""Of usual inputs, where the range that the conversion saw is from -1 to 1."""
_SMALL_OUTPUT_LEEWAY = 2
"""Times `accuracy`, for an output that is smaller here than the conversion saw it."""
_FEW_VALUES_LIMIT = 0.1
"""The share by which a few small values may be off."""
_RARE = 1e-3
_FEWEST_IN_CHANNEL = 16
_FEWEST_COMPARED, _MOST_COMPARED = 16, 256
_QUIET_STEPS, _QUIET_OF_A_KIND = 128, 4
"""Fewer steps of a port than that, and its rounding can cost a quotient 1%."""
_MOST_FRAMES = 4096
_USUALLY_LOST = 0.05
"""The share of values that a default port may round by more than `_FEW_VALUES_LIMIT`."""
_VALUES_LOOKED_AT, _VALUES_COMPARED = 1 << 16, 1 << 20


def check_unusual(contents: Contents, inputs: Mapping[str, Array], results: Mapping[str, Array]) -> None:
    """Usual samples cost no run of the source."""
    graph, count = contents.graph, len(next(iter(inputs.values())))
    outputs = graph.picks.outputs or _behind_ports(graph)
    if not (graph.picks.accuracy and outputs and count):
        return
    size = sum(x.size for x in graph.inputs.values())
    looked_at = np.arange(0, count, max(count // max(_VALUES_LOOKED_AT // size, _FEWEST_COMPARED), 1))
    some = {name: values[looked_at] for name, values in inputs.items()}
    in_units = _in_units_of_range(graph, some)
    has_small_output = any(
        _allowed(graph, each, results[each.name][looked_at]) < each.error <= graph.picks.accuracy * each.scale
        for each in outputs
    )
    # Zeros are how users try a design out, and they show nothing of the data's size.
    is_data = np.any([values.reshape(len(values), -1).any(1) for values in some.values()], axis=0)
    is_new = any(each.is_set for each in graph.parameters.values()) or _are_extreme(graph, some)
    are_unusual = is_data.any() and (has_small_output or is_new or any(map(_is_unusual, in_units)))
    numbers = _quietest(graph, inputs)
    if not (are_unusual or numbers.size):
        return
    try:
        source = source_of(contents)
        if graph.state:
            numbers = np.arange(count)[: np.clip(numbers.max(initial=0) + 1, _FEWEST_COMPARED, _MOST_FRAMES)]
        elif are_unusual:
            spreads = sum((x.reshape(len(x), -1).std(1) for x in in_units), np.zeros(len(looked_at)))
            by_spread = looked_at[is_data][np.argsort(spreads[is_data])]
            numbers = np.union1d(numbers, _at_both_ends(by_spread, graph, source))
        compared = source_inputs(source, graph, {name: values[numbers] for name, values in inputs.items()})
        theirs = source.run(compared, list(results))
    except Error:  # the conversion has then measured without it
        return
    for output in outputs:
        ours, largest = results[output.name], comparison.largest(theirs[output.name])
        errors = comparison.errors(ours[numbers], theirs[output.name]).max(1)
        allowed = _allowed(graph, output, ours, largest)
        if is_small_for_a_reason(graph, some, output, theirs[output.name]):
            allowed = min(allowed, _FEW_VALUES_LIMIT * max(largest, comparison.largest(ours)))
        far = np.flatnonzero(errors > allowed)
        if far.size and (layer := _culprit(graph, source, compared, far, count)):
            raise Error(
                f"output {output.name!r}: it is off by {errors.max():.2g} for values of up to {largest:.3g}, as "
                f"details vanish in types that were picked for other samples, at or before layer {layer!r}; "
                "convert with `calibration` samples such as these"
            )


def _behind_ports(graph: ModelGraph) -> tuple[Measured, ...]:
    """For a model that was not measured, as only its ports round. A difference or a slice may keep little else.

    One that only turns its inputs needs no more than the check of its ports.
    """
    step = max((2.0**-x.type.fraction for x in graph.inputs.values() if x.op.picked), default=0)
    if not step or all(isinstance(x.op, Source | Reshape | Permute) or _keeps_type(x) for x in graph.nodes):
        return ()
    return tuple(Measured(name, step / 2, 1, False) for name in graph.outputs)


def _keeps_type(x: Node) -> bool:
    return isinstance(x.op, Cast) and x.type == x.inputs[0].type


def _in_units_of_range(graph: ModelGraph, inputs: Mapping[str, Array]) -> list[Array]:
    """The inputs whose types were picked."""
    ranges, found = dict(zip(graph.inputs, graph.picks.calibration, strict=False)), []
    for name, x in graph.inputs.items():
        if x.op.picked and name not in dict(graph.picks.counts):
            low, high = ranges.get(name, (-1.0, 1.0))
            found.append((2 * inputs[name].astype(np.float64) - low - high) / np.where(high > low, high - low, np.inf))
    return found


def _quietest(graph: ModelGraph, inputs: Mapping[str, Array]) -> Array:
    """The numbers of the samples with the smallest values, and with the flattest rows along each axis.

    Those matter in a model that divides by its data, or takes a root or a logarithm, however usual the others are.
    """
    found: list[int] = []
    if any(isinstance(node.op, BitLength) for node in graph.nodes):
        for name, x in graph.inputs.items():
            if getattr(x.op, "quantizer", None):
                continue
            # An exact port loses nothing itself, and says nothing of what the layers behind it lose.
            values, quiet = (
                inputs[name].astype(np.float32),
                _QUIET_STEPS * 2.0**-x.type.fraction if x.op.picked else np.inf,
            )
            for sizes in (np.abs(values), *(np.ptp(values, axis) for axis in range(1, values.ndim))):
                least = np.where(sizes > 0, sizes, np.inf).reshape(len(sizes), -1).min(1)
                found += [at for at in np.argsort(least)[:_QUIET_OF_A_KIND] if least[at] < quiet]
    return np.unique(np.array(found, np.int64))


def _is_unusual(values: Array) -> bool:
    """Whether all of them, or one channel along some axis, vary far less than usual, or are far larger."""
    axes = set(range(values.ndim))
    channels = [axes - {axis} for axis in axes - {0} if values.size >= _FEWEST_IN_CHANNEL * values.shape[axis]]
    for pooled in map(tuple, (axes, *channels)):
        spreads, sizes = values.std(pooled), np.abs(values).mean(pooled)
        if np.any((sizes > _MOST_SIZE) | ((sizes > 0) & (spreads < _LEAST_SPREAD))):
            return True
    return False


def _are_extreme(graph: ModelGraph, inputs: Mapping[str, Array]) -> bool:
    """Whether a value is far larger than usual, or varies where no calibration sample did.

    So it is if a default port loses many values, or one of too few to judge channels by.
    """
    for name, x in graph.inputs.items():
        is_few = inputs[name].size < _FEWEST_IN_CHANNEL * max(x.shape, default=1)
        if x.op.picked and not graph.picks.calibration:
            steps = np.ldexp(inputs[name].astype(np.float64), x.type.fraction)
            lost = np.mean(np.abs(np.rint(steps) - steps) > _FEW_VALUES_LIMIT * np.abs(steps))
            if lost > (0 if is_few else _USUALLY_LOST):
                return True
    for name, (low, high) in zip(graph.inputs, graph.picks.calibration, strict=False):
        if ((low == high) & (inputs[name] != low)).any():
            return True
    return any(np.abs(values).max() > _MOST_PEAK for values in _in_units_of_range(graph, inputs))


def is_small_for_a_reason(graph: ModelGraph, inputs: Mapping[str, Array], output: Measured, values: Array) -> bool:
    """Whether the inputs are extreme, and the source's values of the output are too small to be so by chance."""
    if output.is_probability or graph.picks.calibration or not output.scale:
        return False
    # Usual values spread over about a third of the output's scale.
    chance = min(3 * comparison.largest(values) / output.scale, 1) ** np.count_nonzero(values)
    return bool(chance < _RARE) and _are_extreme(graph, inputs)


def _allowed(graph: ModelGraph, output: Measured, ours: Array, largest_of_source: float = 0) -> float:
    """The error that the output may have."""
    assert graph.picks.accuracy
    size = max(comparison.largest(ours), largest_of_source)
    if output.is_probability or graph.picks.calibration or ours.size < FEWEST_TO_TELL:
        return graph.picks.accuracy * max(size, output.scale)
    return graph.picks.accuracy * max(size, min(output.scale, _SMALL_OUTPUT_LEEWAY * size))


def _at_both_ends(numbers: Array, graph: ModelGraph, source: SourceModel) -> Array:
    """As many as are cheap to run. Quantizers, which are steps, need an executor that is slow."""
    size = sum(node.size for node in graph.nodes)
    most = _FEWEST_COMPARED if source.steps else np.clip(_VALUES_COMPARED // size, _FEWEST_COMPARED, _MOST_COMPARED)
    return numbers if len(numbers) <= most else np.r_[numbers[: most // 2], numbers[-most // 2 :]]


def _culprit(graph: ModelGraph, source: SourceModel, inputs: Mapping[str, Array], far: Array, count: int) -> str | None:
    """The first layer that is off on the far samples, of `count`. None if steps that flip at a tie explain it."""
    assert graph.picks.accuracy
    limit, codes = graph.picks.accuracy, codes_of(graph, inputs, far)
    values = {name: x[far] for name, x in inputs.items()}
    layers = comparison.layer_errors(graph.opened(), source, values, codes)
    if comparison.explaining_flips(graph.opened(), layers, values, codes, len(far), count, limit):
        return None
    return next((each.name for each in layers if each.share > limit), list(graph.layers)[-1])
