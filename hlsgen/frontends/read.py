"""Picks the front end for a model, and checks the options against what it read."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from .. import limits
from ..backend import find_backend
from ..errors import Error, about
from ..graph.layers import ModelGraph
from ..interfaces import check_formats, with_settled_ports
from ..lowering.precision.comparison import Framework, SourceModel
from ..lowering.precision.search import pick_types
from ..names import check_namespace, check_project_name
from ..options import Options, read_options
from .builder import Model
from .built_model import BuiltFrontEnd
from .calibration import read_calibration
from .exporters import Export, exporter_of
from .front_end import FrontEnd
from .layer_patterns import expand_patterns
from .memory_options import with_memory_checked
from .option_checks import check_effects
from .sources import open_source
from .state import check_state_options, with_checked_state

YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Reading:
    graph: ModelGraph
    options: Options
    source: bytes | None
    """The model as its author means it, for `open_source`. None if the graph is that."""
    source_file: str
    typical: dict[str, tuple[float, float]]
    """The range of each input's calibration samples."""
    files: list[Path]
    """All that was read: the model, its external weights and the calibration samples."""
    framework: Framework | None = None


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
    check_formats(options)
    check_project_name(options.project_name)
    if options.namespace is not None:
        check_namespace(options.namespace)
    files = [Path(each) for each in (path, options.calibration) if isinstance(each, str | os.PathLike)]
    with about(path) if path else nullcontext():
        front_end, export = _front_end(model if isinstance(model, Model) else path or model, options)
        reading = _read(front_end, export, options)
    graph = reading.graph
    largest = options.frames_per_call * max(node.size for node in graph.nodes)
    limits.check("the largest tensor of one call", largest, limits.TENSOR_ELEMENTS, "lower frames_per_call")
    options = with_settled_ports(with_memory_checked(reading.options, graph), graph)
    options = msgspec.structs.replace(options, calibration=None, example=None)
    return replace(reading, options=options, files=[*files, *reading.files])


def _front_end(model: Any, options: Options) -> tuple[FrontEnd, Export | None]:
    if not isinstance(model, Model) and (exporter := exporter_of(model)):
        from .onnx.exported import ExportedFrontEnd

        export = exporter(model, options)
        return ExportedFrontEnd(export), export
    if options.example is not None:
        raise Error("`example` is for a torch.nn.Module, and this model knows its inputs; leave it out")
    if isinstance(model, Model):
        return BuiltFrontEnd(model, options.dims), None
    from .onnx.front_end import OnnxFrontEnd  # slow to import

    return OnnxFrontEnd(getattr(model, "model", model), options.dims), None


def _read(front_end: FrontEnd, export: Export | None, options: Options) -> Reading:
    def source_of(graph: ModelGraph) -> SourceModel:
        return open_source(front_end.source_file, front_end.source() or b"", graph)

    options = expand_patterns(options, front_end.layers)
    check_state_options(options, front_end.shapes)
    ports = {name: shape for name, shape in front_end.shapes.items() if name not in options.state.values()}
    samples = read_calibration(options.calibration, ports)
    parameters = front_end.find_parameters(options)
    graph, precision = pick_types(front_end.read, source_of, options, front_end.shapes, samples, parameters)
    check_effects(options, graph, precision)
    if export and not export.is_checked:
        from .sources.export_check import check_export  # slow to import

        check_export(export.framework, source_of(graph), graph, samples)
    graph = with_checked_state(graph, options)
    typical = {name: (float(values.min()), float(values.max())) for name, values in samples.items()}
    source, framework = front_end.source(), export.framework if export else None
    return Reading(graph, options, source, front_end.source_file, typical, list(front_end.files), framework)
