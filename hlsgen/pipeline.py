"""The one way through: model, graph, passes, design, files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from . import __version__
from .backend import find_backend
from .design.fifos.forced import check_forced_depths
from .design.model.design import Design
from .design.planner.dump import design_text, graph_text
from .design.planner.idle_options import check_idle_options
from .design.planner.plan import plan_design
from .errors import Error, about
from .files.facts import describe
from .files.render import render_project
from .frontends.read import Reading, read
from .graph import golden
from .graph.node import Graph
from .interfaces import interfaces_of
from .options import Options
from .passes.all import run_passes
from .passes.parameters import open_parameters
from .passes.ports import packing_of
from .passes.state import open_state
from .progress import working
from .project import Project
from .samples.encoding import pack
from .samples.stimuli import bench_codes
from .store.contents import GRAPH_FILE, Contents, PathLike
from .store.folder import current_manifest, digest, write_project
from .store.graph_file import dump_graph
from .store.outputs import describe_sources
from .store.paths import check_apart

_ELEMENTS_IN_TESTBENCH = 1 << 20


def convert(model: Any, output_dir: PathLike, *, force: bool = False, **options: Any) -> Project:
    """Write an HLS project for the model, and return it.

    The model is a path (.onnx, .keras, .yaml), an onnx.ModelProto, a qonnx ModelWrapper, a Keras 3 model,
    a torch.nn.Module with `example`, or an hlsgen.Model.
    docs/reference/options.md lists the options. `force` overwrites edited files, and those that hlsgen did not write.
    """
    if output_dir == "":
        raise Error("`output_dir` is empty; name a folder, or '.' for the current one")
    return convert_with(model, Path(output_dir), [options], force)


def convert_with(
    model: Any,
    folder: Path,
    option_sets: list[Any],
    force: bool,
    if_needed: bool = False,
    option_files: Sequence[Path] = (),
    reads: Sequence[Path] = (),
    writes: Sequence[Path] = (),
) -> Project:
    """Later option sets win. With `if_needed`, a project of the same model and options is kept as it is.

    `reads` and `writes` are the other files of the command, which are kept apart from those of the conversion.
    """
    with working("converting"):
        reading = read(model, option_sets)
        sources = [*option_files, *reading.files]
        reads = [*reads, *sources]
        check_apart(writes, reads)
        options, graph, backend = reading.options, reading.graph, find_backend(reading.options.backend)
        stored = {GRAPH_FILE: dump_graph(graph)} | ({reading.source_file: reading.source} if reading.source else {})
        fingerprint = digest(
            msgspec.json.encode([__version__, options, reading.typical, *map(digest, stored.values())])
        )
        with about(folder):
            if if_needed and not force and (manifest := current_manifest(folder, fingerprint)):
                return Project(folder, Contents(folder.absolute(), manifest, graph, reading.framework))
        design = design_of(graph, options)
        elements = options.frames_per_call * sum(node.size for node in graph.nodes)
        calls = int(np.clip(_ELEMENTS_IN_TESTBENCH // elements, 1, 4))
        files = render_project(design, graph, backend, calls) | stored | _golden_vectors(design, reading, calls)
        with about(folder):
            manifest = describe(design, fingerprint, reading.typical)
            manifest = msgspec.structs.replace(manifest, sources=describe_sources(sources, folder))
            manifest = write_project(folder, files, manifest, force, reads)
    return Project(folder, Contents(folder.absolute(), manifest, graph, reading.framework))


def _opened(graph: Graph, options: Options) -> tuple[Graph, Options]:
    """With a port for all that the passes and the planner take for one."""
    return open_parameters(*open_state(graph, options))


def design_of(graph: Graph, options: Options) -> Design:
    opened, planned = _opened(graph, options)
    backend = find_backend(options.backend)
    design = plan_design(opened, planned, backend.target, backend.part_of(options), interfaces_of(opened, planned))
    design = replace(design, options=options)
    check_forced_depths(design)
    check_idle_options(design, graph)
    return design


def stages_of(model: Any, option_sets: list[Any]) -> dict[str, str]:
    """What each stage makes of the model, as text. Nothing is written."""
    reading = read(model, option_sets)
    design = design_of(reading.graph, reading.options)
    graphs = {"graph": reading.graph, **dict(run_passes(*_opened(reading.graph, reading.options), design.placement))}
    return {name: graph_text(graph) for name, graph in graphs.items()} | {"design": design_text(design)}


def _golden_vectors(design: Design, reading: Reading, calls: int) -> dict[str, bytes]:
    frames = design.options.frames_per_call
    inputs = bench_codes(reading.graph, calls * frames, reading.typical)
    files = {}
    for ports, codes in ((design.inputs, inputs), (design.outputs, golden.run(reading.graph, inputs))):
        for port in ports:
            carried = pack(codes[port.name], packing_of(port.name, codes[port.name].shape[1:], design.options), frames)
            files[f"tb_data/{port.channel.identifier}.bin"] = carried.tobytes()
    return files
