"""Picks the front end for a model, and checks the options against what it read."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .. import limits
from ..backend import find_backend
from ..errors import Error, about, unknown
from ..graph.layers import Layer, ModelGraph
from ..graph.real import RealTensor
from ..lowering.precision.policy import Precision
from ..names import check_namespace, check_project_name
from ..options import Options, read_options
from ..samples.batch import read_batch
from ..samples.sample_files import read_samples
from ..types import Array, Shape
from .builder import Model, list_layers, read_model
from .dma_lanes import with_dma_lanes
from .layer_patterns import LayerNames, expand_patterns
from .option_checks import check_effects

YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Reading:
    graph: ModelGraph
    options: Options
    source: bytes | None
    """The ONNX model, fit for qonnx's executor."""
    typical: dict[str, tuple[float, float]]
    """The range of each input's calibration samples."""
    files: list[Path]
    """All that was read: the model, its external weights and the calibration samples."""


def beside(file: Path, options: Any) -> Any:
    """Options from a file, with the path of their calibration samples taken from that file's folder."""
    if not isinstance(options, Mapping):
        return options
    return {
        k: file.parent / v if str(k).lower() == "calibration" and isinstance(v, str) else v for k, v in options.items()
    }


def read(model: Any, option_sets: list[Any]) -> Reading:
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    if path and path.suffix.lower() in YAML_SUFFIXES:
        from .yaml_model import load_yaml_model

        with about(path):
            model, own = load_yaml_model(path)
            read_options(own)
        option_sets = [beside(path, own), *option_sets]
    options = read_options(*option_sets)
    find_backend(options.backend)
    check_project_name(options.project_name)
    if options.namespace is not None:
        check_namespace(options.namespace)
    files = [Path(each) for each in (path, options.calibration) if isinstance(each, str | os.PathLike)]
    with about(path) if path else nullcontext():
        if isinstance(model, Model):
            reading = _read_built(model, options)
        else:
            reading = _read_onnx(path or getattr(model, "model", model), options)
    graph = reading.graph
    largest = options.frames_per_call * max(node.size for node in graph.nodes)
    limits.check("the largest tensor of one call", largest, limits.TENSOR_ELEMENTS, "lower frames_per_call")
    options = msgspec.structs.replace(with_dma_lanes(reading.options, graph), calibration=None)
    return replace(reading, options=options, files=[*files, *reading.files])


def _read_built(model: Model, options: Options) -> Reading:
    for symbol in options.dims:
        raise unknown("symbolic dimension", symbol, ())
    options = expand_patterns(options, [LayerNames((name,), operator) for name, operator in list_layers(model)])
    samples = _calibration(options, {each.name: each.shape for each in model.inputs})
    precision = Precision(options, samples)
    graph, results = read_model(model, precision)
    check_effects(options, graph, precision)
    layers = {name: Layer(RealTensor(node)) for name, node in results.items()}
    return Reading(ModelGraph(graph.inputs, graph.outputs, layers), options, None, _ranges(samples), [])


def _read_onnx(model: Any, options: Options) -> Reading:
    import onnx

    from .onnx.model_file import input_shapes, name_of, open_model
    from .onnx.port_types import read_keeping_ports

    if not isinstance(model, Path | onnx.ModelProto):
        raise Error(
            f"a {type(model).__name__} is no model; give a path, an ONNX model, a ModelWrapper or an hlsgen.Model"
        )
    files: list[Path] = []
    proto = open_model(model, files)
    nodes = list(proto.graph.node)
    names = [LayerNames((name_of(node), *filter(None, node.output)), node.op_type) for node in nodes]
    options = expand_patterns(options, names)
    shapes = input_shapes(proto, options.dims)
    samples = _calibration(options, shapes)
    reader, graph, precision = read_keeping_ports(proto, shapes, options, samples)
    check_effects(options, graph, precision)
    tensors = reader.tensors
    layers: dict[str, Layer] = {}
    for node in nodes:
        for tensor in filter(tensors.__contains__, node.output):
            # A node's further results, and those of a second node of one name, go by their own names.
            layers[tensor if name_of(node) in layers else name_of(node)] = Layer(tensors[tensor], tensor)
    graph = ModelGraph(graph.inputs, graph.outputs, layers)
    return Reading(graph, options, reader.runnable_source(), _ranges(samples), files)


def _ranges(samples: Mapping[str, Array]) -> dict[str, tuple[float, float]]:
    return {name: (float(values.min()), float(values.max())) for name, values in samples.items()}


def _calibration(options: Options, shapes: Mapping[str, Shape]) -> dict[str, Array]:
    data = options.calibration
    if data is None:
        return {}
    with about("calibration"):
        batch = read_batch(
            read_samples(Path(data), shapes) if isinstance(data, str | os.PathLike) else data, shapes, joins=True
        )
        if not len(batch) or not all(np.isfinite(values).all() for values in batch.arrays.values()):
            raise Error("it needs at least one sample, with no NaN and no infinity")
    return batch.arrays
