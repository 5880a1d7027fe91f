"""Lets hls4ml build its stream transposes with hlsgen's kernels.

Each transpose becomes a small design of its own, in a namespace of its own, under firmware/hlsgen in hls4ml's project.
The layer stays hls4ml's Transpose, so that all its passes treat it as before. Only its C++ is replaced.
"""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

from .backend import find_backend
from .errors import DesignWarning, Error
from .files.render import library_headers, render_project
from .files.templates import render_text
from .frontends.builder import Input, Model
from .frontends.read import read
from .names import Namer
from .pipeline import design_of
from .store.folder import write_files
from .types import MAX_WIDTH

__all__ = ["enable"]

_BACKENDS = {"Vivado": "vivado", "VivadoAccelerator": "vivado", "Vitis": "vitis"}
_PRECISIONS = ("ap_fixed<", "ap_ufixed<", "ap_int<", "ap_uint<")
_MARK = "hlsgen_namespace"
"""The attribute of a layer that hlsgen has taken."""


@cache
def enable() -> None:
    """From now on, hls4ml's Vivado and Vitis back ends build io_stream transposes with hlsgen's kernels."""
    try:
        from hls4ml.backends import get_backend
        from hls4ml.model.flow import get_flow, register_flow
        from hls4ml.model.optimizer.optimizer import WrappedOptimizerPass, register_pass
    except ModuleNotFoundError as error:
        raise Error(f"the plug-in needs hls4ml ({error}); install it with `pip install hls4ml`") from None

    take = register_pass("hlsgen_take", WrappedOptimizerPass("hlsgen_take", _is_stream_transpose, _take))
    write = register_pass("hlsgen_write", WrappedOptimizerPass("hlsgen_write", _is_taken, _write))
    taking = register_flow("hlsgen", [take])
    for backend in map(get_backend, _BACKENDS):
        get_flow(backend.get_default_flow()).requires.append(taking)
        # First, since hls4ml's writer ends by archiving the folder.
        get_flow(backend.get_writer_flow()).optimizers.insert(0, write)


def _is_stream_transpose(layer: Any) -> bool:
    return bool(layer.class_name == "Transpose" and layer.model.config.get_config_value("IOType") == "io_stream")


def _is_taken(layer: Any) -> bool:
    return layer.get_attr(_MARK) is not None


def _take(layer: Any) -> None:
    namespace = Namer()(f"hlsgen_{layer.model.config.get_project_name()}_{layer.index}")
    try:
        _firmware(layer, namespace)
    except Error as error:
        print(f"hlsgen: the transpose {layer.name!r} stays with hls4ml: {error}")
        return
    given, result = layer.get_input_variable(), layer.get_output_variable()
    call = f"::{namespace}::transpose<{given.type.name}, {result.type.name}>({given.name}, {result.name});"
    layer.set_attr(_MARK, namespace)
    layer.set_attr("function_cpp", call)
    layer.set_attr("config_cpp", "")
    layer.set_attr("include_header", [f"hlsgen/{namespace}/transpose.h"])


def _write(layer: Any) -> None:
    namespace = layer.get_attr(_MARK)
    folder = Path(layer.model.config.get_output_dir(), "firmware/hlsgen", namespace)
    write_files(folder, {name.removeprefix("firmware/"): data for name, data in _firmware(layer, namespace).items()})


def _firmware(layer: Any, namespace: str) -> dict[str, bytes]:
    given, result = layer.get_input_variable(), layer.get_output_variable()
    precision = given.type.precision
    if not precision.definition_cpp().startswith(_PRECISIONS) or precision.width > MAX_WIDTH:
        raise Error(
            f"its input is {precision.definition_cpp()}, and hlsgen moves ap_fixed and ap_int of up to {MAX_WIDTH} bits"
        )
    if given.type.n_pack != 1 or result.type.n_pack != 1:
        raise Error("its streams pack several rows into a beat")

    x = Input("x", tuple(map(int, given.shape)), f"uint{precision.width}")
    model = Model([x], {"y": x.transpose(tuple(map(int, layer.get_attr("perm"))))})
    backend = find_backend(_BACKENDS[layer.model.config.backend.name])
    ports = {"x": {"lanes": int(given.type.n_elem)}, "y": {"lanes": int(result.type.n_elem)}}
    # The warnings would ask for other lanes, which hls4ml's neighbouring layers fix.
    with warnings.catch_warnings(action="ignore", category=DesignWarning):
        options = {"backend": backend.name, "project_name": "kernels", "packing": "dense", "namespace": namespace}
        reading = read(model, [options | {"ports": ports}])
        design = design_of(reading.graph, reading.options)
        channels = {"x": design.inputs[0].channel, "y": design.outputs[0].channel}
        entry = render_text("hls4ml/transpose.h.j2", name=layer.name, top="kernels", options=design.options, **channels)
        more = library_headers(backend, ["kernels/io/unpack.h", "kernels/io/pack.h"]) | {
            "firmware/transpose.h": entry.encode()
        }
        files = render_project(design, reading.graph, backend, calls=1, more=more)
    return {path: data for path, data in files.items() if path.startswith("firmware/")}
