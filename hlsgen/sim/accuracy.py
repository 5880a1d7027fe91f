"""How far the design is from the source model, and in which layer that starts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import Error
from ..graph.layers import ModelGraph
from ..lowering.precision import comparison
from ..lowering.precision.comparison import SourceModel
from ..lowering.precision.state import source_inputs
from ..samples.batch import Batch
from ..store.contents import Contents
from ..types import Array
from . import refusals, unusual

# Errors as shares of a tensor's largest value in the source model.
CLOSE = 0.001
FAR = 0.1
"""The limit for types that the user named."""
_NOISE = 2.0**-20


def against_source(contents: Contents, batch: Batch, got: Mapping[str, Array], is_seeded: bool) -> dict[str, Any]:
    """The outputs' errors on all samples. The layers' errors are taken on the worst ones alone, which costs little."""
    graph, inputs = contents.graph, batch.arrays
    numbers = refusals.accepted(graph, inputs) if is_seeded else np.arange(len(batch))
    inputs, ours = ({name: values[numbers] for name, values in side.items()} for side in (inputs, got))
    try:
        source = _source_of(contents)
        inputs = source_inputs(source, graph, inputs)
        theirs = source.run(inputs, list(ours))
        for name in ours:
            if theirs[name][0].size != ours[name][0].size:
                shapes = f"{theirs[name].shape[1:]} there, and {ours[name].shape[1:]} here"
                raise Error(f"the shapes differ: {name!r} is {shapes}")
        figures = _figures(graph, source, inputs, ours, theirs, is_seeded)
    except Error as error:
        return {"failure": str(error)}
    figures |= {"framework": contents.framework.name} if contents.framework else {}
    return figures | {"worst_sample": int(numbers[figures["worst_sample"]])}


def _source_of(contents: Contents) -> SourceModel:
    if not contents.framework:
        return refusals.source_of(contents)
    from ..frontends.sources.framework import InFramework

    return InFramework(contents.framework, refusals.source_of(contents), contents.graph.joins_samples)


def _figures(
    graph: ModelGraph,
    source: SourceModel,
    inputs: Mapping[str, Array],
    ours: Mapping[str, Array],
    theirs: Mapping[str, Array],
    is_seeded: bool,
) -> dict[str, Any]:
    errors, limit = {name: comparison.errors(ours[name], theirs[name]) for name in ours}, graph.picks.accuracy or FAR
    scales = {name: comparison.scale_of(source, name, theirs[name]) for name in ours}
    for each in graph.picks.outputs if refusals.are_carried(graph, inputs) else ():
        # These samples are of the kind that the conversion saw, or too few to tell how large the output gets.
        is_few = ours[each.name].size < refusals.FEWEST_TO_TELL
        is_by_chance = is_few and not unusual.is_small_for_a_reason(graph, inputs, each, theirs[each.name])
        if is_seeded or graph.picks.calibration or is_by_chance:
            scales[each.name] = max(scales[each.name], each.scale)
    with np.errstate(over="ignore"):
        excess = {name: errors[name].max(1) / max(limit * scales[name], 1e-300) for name in ours}
    by_sample, all_errors = np.max(list(excess.values()), axis=0), np.concatenate(list(errors.values()), axis=1)
    far = int((by_sample > 1).sum())
    worst = comparison.worst_samples(graph, by_sample)[: max(far, 4) if far else 1]
    traced = {name: values[worst] for name, values in inputs.items()}
    codes, opened = refusals.codes_of(graph, inputs, worst), graph.opened()
    layers = comparison.layer_errors(opened, source, traced, codes)
    may_flip = far and refusals.are_carried(graph, inputs)  # an input that saturates lies on no tie
    flips = comparison.explaining_flips(opened, layers, traced, codes, far, len(by_sample), limit) if may_flip else None
    largest = max(map(comparison.largest, theirs.values()))
    return {
        "samples": len(by_sample),
        "max_error": float(all_errors.max()),
        "largest_output": largest,
        "share_close": float(np.mean(all_errors <= largest * CLOSE)),
        "limit": limit,
        "far_outputs": [] if flips else [name for name in ours if excess[name].max() > 1],
        "flips": [vars(flip) for flip in flips or ()],
        "constant_outputs": [
            found
            for name in ours
            for noise in [CLOSE if name in source.probabilities else _NOISE * scales[name]]
            if (found := _constant(name, ours[name], theirs[name], noise))
        ],
        "worst_sample": int(worst[0]),
        "layers": [
            {"name": x.name, "max_error": float(x.by_sample[0]), "largest_output": x.largest, "is_step": x.is_step}
            for x in layers
        ],
    }


def _constant(name: str, ours: Array, theirs: Array, noise: float) -> dict[str, Any] | None:
    """Of the output's values that stay the same while the source's vary, the one that varies most there."""
    theirs = np.nan_to_num(theirs.reshape(ours.shape).astype(np.float64), posinf=0, neginf=0)
    spread = np.where((ours == ours[0]).all(0), np.ptp(theirs, axis=0), 0)
    count = int(np.count_nonzero(spread > noise))
    if not count:
        return None
    at = np.unravel_index(spread.argmax(), spread.shape)
    ends = {"low": float(theirs.min(0)[at]), "high": float(theirs.max(0)[at])}
    return {"name": name, "index": list(map(int, at)), "value": float(ours[0][at]), **ends, "count": count}


def growing_errors(layers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first layer that is not close, and each later one whose share of error is twice that of the last listed."""
    found, bar = [], CLOSE
    for layer in layers:
        if layer["max_error"] > bar * layer["largest_output"]:
            found.append(layer)
            if layer["max_error"] >= layer["largest_output"]:
                break
            bar = 2 * layer["max_error"] / layer["largest_output"]
    return found
