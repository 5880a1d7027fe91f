"""How far the design is from the source model, and in which layer that starts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import Error
from ..graph.layers import trace
from ..samples.batch import Batch
from ..samples.encoding import encode_inputs
from ..store.contents import SOURCE_FILE, Contents
from ..types import Array

# Errors as shares of a tensor's largest value in the source model.
CLOSE = 0.001
FAR = 0.1


def _errors(ours: Array, theirs: Array) -> Array:
    """With one row for each sample."""
    ours, theirs = (side.reshape(len(theirs), -1).astype(float) for side in (ours, theirs))
    with np.errstate(invalid="ignore"):
        same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        return np.asarray(np.nan_to_num(np.where(same, 0, np.abs(ours - theirs)), nan=np.finfo(float).max))


def _largest(values: Array) -> float:
    sizes = np.abs(values.astype(float))
    return float(sizes.max(where=np.isfinite(sizes), initial=0))


def against_source(contents: Contents, batch: Batch, got: Mapping[str, Array]) -> dict[str, Any]:
    """The outputs' errors on all samples. The layers' errors are taken on the worst one alone, which costs little."""
    from .source import SourceModel

    graph = contents.graph
    tensors = {name: layer.tensor for name, layer in graph.layers.items() if layer.tensor}
    try:
        model = SourceModel(contents.folder / SOURCE_FILE, list(tensors.values()))
        reference = model.run(batch.arrays, list(got))
        for name, theirs in reference.items():
            if theirs[0].size != got[name][0].size:
                raise Error(f"the shapes differ: {name!r} is {theirs.shape[1:]} there, and {got[name].shape[1:]} here")
        errors = {name: _errors(got[name][: len(batch)], reference[name]) for name in got}
        all_errors = np.concatenate(list(errors.values()), axis=1)
        worst = int(all_errors.max(axis=1).argmax())
        sample = {name: values[worst : worst + 1] for name, values in batch.arrays.items()}
        inner = model.run(sample, list(tensors.values())) if tensors else {}
    except Error as error:
        return {"failure": str(error)}
    except Exception as error:  # the runtimes raise every kind, for one an opset newer than theirs
        return {"failure": "it could not be run: " + " ".join(str(error).split())[:300]}
    largest = max(map(_largest, reference.values()))
    layers = [
        {"name": name, "max_error": float(_errors(ours, theirs).max()), "largest_output": _largest(theirs)}
        | {"is_quantizer": tensors[name] in model.quantized_tensors}
        for name, ours in trace(graph, encode_inputs(graph, sample)[0])
        for theirs in [inner[tensors[name]]]
    ]
    return {
        "samples": len(batch),
        "max_error": float(all_errors.max()),
        "largest_output": largest,
        "share_close": float(np.mean(all_errors <= largest * CLOSE)),
        "far_outputs": [name for name in got if errors[name].max() > FAR * _largest(reference[name])],
        "worst_sample": worst,
        "layers": layers,
    }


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
