"""Finds options that can have no effect on the model.

One for a named layer, port or FIFO is refused. A model-wide one is a warning, since one set may serve many models,
and so are a port's lanes, since one set may serve both IO types.
"""

import math

from ..errors import Error, about, unknown, warn
from ..graph.node import Graph, axis_of
from ..interfaces import interface_of
from ..lowering.precision.policy import Precision
from ..options import Options, PortOptions
from ..passes.ports import packing_of
from ..types import Shape


def check_effects(options: Options, graph: Graph, precision: Precision) -> None:
    ports = [*graph.inputs.items(), *graph.outputs.items()]
    for name, port in options.ports.items():
        shapes = [node.shape for port_name, node in ports if port_name == name]
        if not shapes:
            raise unknown("port", name, dict(ports))
        with about(f"port {name!r}"):
            _check_port(port, max(shapes, key=len))
        if port.lanes and not options.streams and not any(_is_padded(name, shape, options) for shape in shapes):
            warn(f"option 'lanes' has no effect on port {name!r}, as io_parallel carries whole tensors; leave it out")
    _check_stream_options(options, [name for name, _ in ports])
    _check_framing(options, graph)
    if options.fifos and not options.streams:
        raise Error("io_parallel has no FIFOs; remove the option `fifos`, or use io_stream")
    _check_layer_precision(options, precision)
    _check_weight_precision(options, precision)
    if not graph.parameters and any(layer.runtime_weights for layer in options.layers.values()):
        raise Error("`runtime_weights` reaches no layer with weights; name one, or remove the option")
    for name, cause in _idle_options(options, graph, precision).items():
        warn(f"option {name!r} has no effect, as {cause}; leave it out")


def _check_stream_options(options: Options, ports: list[str]) -> None:
    if not options.streams and any(options.format_of(port) != "struct" for port in ports):
        raise Error("`port_format` is for streams, and io_parallel carries whole arrays; remove it, or use io_stream")
    if not options.streams and (options.free_running or any(map(options.is_dense, ports))):
        raise Error("`free_running` and `packing='dense'` are for streams; remove them, or use io_stream")
    if options.free_running and options.frames_per_call > 1:
        raise Error("a free-running design has no calls; remove `frames_per_call`")


def _check_framing(options: Options, graph: Graph) -> None:
    marked = [name for name in graph.inputs if getattr(interface_of(name, options), "framer", None)]
    for name, port in options.ports.items():
        if port.framing and name not in marked:
            raise Error(f"port {name!r}: `framing` is for an input whose `port_format` is dma or video; remove it")
    if options.framing == "count" and not marked:
        warn("option 'framing' has no effect, as no input is a dma or video port; leave it out")


def _check_port(port: PortOptions, shape: Shape) -> None:
    if port.channels_last and len(shape) < 3:
        raise Error(f"`channels_last` needs a rank of 3 or more, and the shape is {shape}; pick an axis with `axis`")
    if port.channels_last and port.axis is not None and axis_of(port.axis, len(shape)) != 1:
        raise Error(f"`channels_last` packs axis 1, and `axis` packs axis {port.axis}; keep one of them")


def _is_padded(name: str, shape: Shape, options: Options) -> bool:
    return math.prod(packing_of(name, shape, options).shape) > math.prod(shape)


def _check_layer_precision(options: Options, precision: Precision) -> None:
    keys = {name: layer.patterns.get("precision", name) for name, layer in options.layers.items() if layer.precision}
    for key in sorted(set(keys.values()) - {keys[name] for name in precision.with_own_type}):
        raise Error(
            f"layers[{key!r}]: `precision` has no effect there, as it never overrides a quantizer, a constant, or the "
            "`precision` of another name of the same layer; remove it, or give it to the layer that follows"
        )


def _check_weight_precision(options: Options, precision: Precision) -> None:
    keys = {
        name: layer.patterns.get("weight_precision", name)
        for name, layer in options.layers.items()
        if layer.weight_precision
    }
    used = {key for name, key in keys.items() if name in precision.with_weights}
    # A pattern is also in order where every layer with weights that it matches has a closer setting.
    for name, key in keys.items():
        if key not in used and (key == name or not used):
            raise Error(
                f"layers[{key!r}]: there are no float weights for `weight_precision` to round, and it never overrides "
                "a quantizer; remove it, or set the result's type with `precision`"
            )


def _idle_options(options: Options, graph: Graph, precision: Precision) -> dict[str, str]:
    """The model-wide options that were given and change nothing, each with the cause."""
    causes = {}
    if not options.streams:
        causes["lanes"] = "io_parallel carries whole tensors"
        causes["fifo_depth"] = "io_parallel has no FIFOs"
    if not any(node.op.is_matrix_product for node in graph.nodes):
        causes["reuse_factor"] = "the model has no matrix product or convolution to fold"
        if not options.streams:
            causes["target_cycles"] = causes["reuse_factor"]
    elif options.target_cycles or options.max_multipliers:
        causes["reuse_factor"] = "`target_cycles` or `max_multipliers` picks the folding"
    if all(node.rank < 3 for node in (*graph.inputs.values(), *graph.outputs.values())):
        causes["channels_last"] = "no port has a rank of 3 or more"
    if not precision.default_used:
        causes["precision"] = "every input and weight has a type of its own"
    if options.precision:
        causes["accuracy"] = "`precision` names the types"
    return {name: cause for name, cause in causes.items() if getattr(options, name)}
