"""A design as the text files of a project."""

import posixpath
import re
from collections.abc import Mapping

from ..backend import Backend
from ..design.model.design import Design
from ..design.model.memory import WEIGHTS_FILE
from ..design.resources.estimate import estimate
from ..errors import Error, warn
from ..graph.node import Graph
from ..names import top_module
from ..passes.ports import packing_of
from ..samples.encoding import quantizer_of
from . import cpp
from .block_design import block_design_values
from .host import host_templates, host_values
from .members import LayerText
from .memory import memory_values
from .namespace import with_macro_prefix
from .templates import package_folder, template_environment

LIBRARY = "firmware/nnet_utils"
_OWN_PLATFORMS = ("platforms/portable.h", "platforms/netlist.h")
_FRAMES_AT_ONCE = 4
_PATIENCE = 32
"""A free-running design is stuck once a frame has taken this many times the clocks of all its kernels together."""


def library_headers(backend: Backend, wanted: list[str]) -> dict[str, bytes]:
    """Those named, and all that they include in turn."""
    folders, found = [*backend.folders, package_folder("hlsgen_nnet_utils")], {}
    for name in wanted:
        path = next((folder / name for folder in folders if (folder / name).exists()), None)
        if path and name not in found:
            found[name] = path.read_bytes()
            included = re.findall(r'include "([\w./]+)"', found[name].decode())
            wanted += [posixpath.normpath(posixpath.join(posixpath.dirname(name), each)) for each in included]
    return {f"{LIBRARY}/{name}": text for name, text in found.items()}


def render_project(
    design: Design, graph: Graph, backend: Backend, calls: int, more: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """Every source, script and page, by its path in the project, with `more`. The testbench makes `calls` calls."""
    options, top, ports = design.options, design.options.project_name, design.inputs + design.outputs
    port_channels = [port.channel for port in ports]
    area = estimate(design, backend.part_of(options))
    layers = [LayerText.of(layer, options, area.ultra_packings[layer.identifier]) for layer in design.layers]
    constant_bits = {text.layer.names[0]: text.widest_table_word for text in layers if text.widest_table_word}
    for message in backend.limits_passed(design, constant_bits):
        warn(message)
    kernels = {layer.kernel.header for layer in design.layers} | (set() if options.streams else {"kernels/move/wire.h"})
    computes = any(text.epilogue for text in layers)
    kernel_headers = ["blocks/arithmetic.h"] * computes + sorted(kernels)
    tensors = [*graph.inputs.items(), *graph.outputs.items()]
    widest_word = max((channel.beat_bits for channel in port_channels if channel.word), default=0)
    if widest_word and not backend.formats_header:
        raise Error(f"{backend.title} has no `port_format` but `struct`; leave the option out")
    for_host = host_templates(design, backend)
    for_zynq = block_design_values(design, backend)
    values = {
        "design": design,
        "options": options,
        "backend": backend,
        "top": top,
        "top_module": top_module(top, options.namespace),
        "polled": {
            c for layer in design.layers for c in layer.inputs if options.free_running or not layer.kernel.is_lockstep
        },
        "scope": f"::{options.namespace}::" if options.namespace else "::",
        "part": backend.part_of(options),
        "streams": options.streams,
        "calls": calls,
        "port_channels": port_channels,
        "widest_word": widest_word,
        "channels": port_channels + design.inner_channels,
        "kernel_headers": kernel_headers,
        "texts": layers,
        "ultra_fifos": {name for name, resources in area.channels.items() if resources.uram},
        "settings": design.settings,
        "register_map": design.register_map,
        "has_state": bool(graph.state),
        "frames_at_once": _FRAMES_AT_ONCE if options.free_running else 1,
        "patience": _PATIENCE * sum(layer.trips for layer in design.layers),
        "orders": [packing_of(name, node.shape, options).order for name, node in tensors],
        "quantizers": {name: quantizer_of(x) for name, x in graph.inputs.items() if quantizer_of(x)},
        "has_block_design": bool(for_zynq),
        **for_zynq,
        **memory_values(design),
        "host_files": list(for_host),
        **(host_values(design, graph) if for_host else {}),
    }
    templates = {
        "README.md": "project/README.md",
        "Makefile": "project/Makefile",
        f"{top}_test.cpp": "sim/test.cpp",
        f"firmware/{top}.h": f"{backend.family}/top.h",
        f"firmware/{top}.cpp": f"{backend.family}/top.cpp",
        f"{LIBRARY}/project.h": "firmware/project.h",
        **{path: path for path in ("firmware/defines.h", "firmware/parameters.h", "sim/host.h", "sim/bridge.cpp")},
        **({"sim/clocked.cpp": "sim/clocked.cpp"} if options.streams else {}),
        **({"firmware/settings.h": "firmware/settings.h"} if design.settings else {}),
        **{name: f"{backend.family}/{name}" for name in backend.build_files},
        **for_host,
        **({"block_design.tcl": "amd/block_design.tcl"} if for_zynq else {}),
    }
    environment = template_environment(backend.folders)
    texts = {path: environment.get_template(f"{name}.j2").render(values) for path, name in templates.items()}
    weights = environment.get_template("firmware/weights.h.j2")
    texts |= {
        f"firmware/weights/{text.layer.identifier}.h": weights.render(values, text=text)
        for text in layers
        if text.tables or text.functions
    }
    library = [*kernel_headers, backend.platform_header, *_OWN_PLATFORMS, "sim/bridge.h"]
    library += ["platforms/register_file.h"] if design.settings else []
    library += ["sim/bench.h"] if options.streams else []
    library += ["formats/plain.h", backend.formats_header] if widest_word else []
    library += ["sim/host_memory.h"] if design.memory else []
    files = {path: text.encode() for path, text in texts.items()} | library_headers(backend, library)
    tables = [table for text in layers for table in text.tables if table.file]
    files |= {f"firmware/weights/{table.file}": cpp.initializer(table.entries) for table in tables}
    if design.memory and design.memory.weights:
        files[WEIGHTS_FILE] = design.memory.weight_bytes()
    files |= more or {}
    return with_macro_prefix(files, options.namespace) if options.namespace else files
