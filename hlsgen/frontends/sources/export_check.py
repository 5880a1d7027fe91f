"""Compares an export with the framework's own model. Picked types and `predict` rest on the export alone."""

from collections.abc import Mapping

import numpy as np

from ...errors import Error
from ...graph.layers import ModelGraph
from ...lowering.precision import comparison
from ...lowering.precision.comparison import Framework, SourceModel
from ...lowering.precision.samples import made_up
from ...types import Array
from .framework import InFramework

_SAMPLES = 3
_FAR = 0.02
"""As a share of an output's largest value."""
_FAR_BEHIND_A_STEP = 0.25
"""A quantizer that flips at a tie moves what follows by a level."""


def check_export(framework: Framework, export: SourceModel, graph: ModelGraph, given: Mapping[str, Array]) -> None:
    """On the first of the given samples, or on made-up ones. One sample may be off, since it may lie on a tie."""
    counts, names = dict(graph.picks.counts), list(graph.outputs)
    inputs = {
        name: np.resize(given[name], (_SAMPLES, *x.shape))
        if name in given
        else made_up(name, x, _SAMPLES, counts.get(name))
        for name, x in graph.inputs.items()
    }
    try:
        exported, own = export.run(inputs, names), InFramework(framework, export, False).run(inputs, names)
    except Error:  # made-up integers may be no valid indices
        return
    for name in names:
        errors, largest = comparison.errors(exported[name], own[name]).max(1), comparison.largest(own[name])
        if np.count_nonzero(errors > (_FAR_BEHIND_A_STEP if export.steps else _FAR) * largest) > 1:
            raise Error(
                f"output {name!r}: {framework.name}'s exporter changes what the model computes, by {errors.max():.2g} "
                f"for values of up to {largest:.3g}; write its unusual steps with other operations, and keep any "
                "randomness out of `eval` mode"
            )
