"""Lets each state leave the graph at a port and come in at another. The planner then joins the two."""

from collections.abc import Collection
from typing import Any

import msgspec

from ..graph.node import Graph, Node
from ..options import LayerOptions, Options, PortOptions


def open_state(graph: Graph, options: Options) -> tuple[Graph, Options]:
    """In the options that it gives, `state` pairs those ports, and both of a pair are packed alike."""
    inputs, outputs, ports, pairs = dict(graph.inputs), dict(graph.outputs), dict(options.ports), {}
    layers = dict(options.layers)
    for name, each in graph.state.items():
        last, following = (unused(f"{name}_{end}", [*inputs, *outputs]) for end in ("last", "next"))
        inputs[last], outputs[following], pairs[following] = each.before, each.after, last
        if name in layers and layers[name].storage:
            layers[last] = LayerOptions(storage=layers[name].storage, patterns={"storage": name})
        asked = [msgspec.to_builtins(options.of_port(end)) for end in (each.output, name)]
        ports[last] = ports[following] = PortOptions(
            **like_nearest_port(each.before, graph, options) | asked[0] | asked[1] | {"port_format": "struct"}
        )
    if not pairs:
        return graph, options
    opened = Graph(inputs, outputs, parameters=graph.parameters)
    return opened, msgspec.structs.replace(options, ports=ports, layers=layers, state=pairs)


def unused(name: str, taken: Collection[str]) -> str:
    return unused(f"{name}_", taken) if name in taken else name


def like_nearest_port(x: Node, graph: Graph, options: Options) -> dict[str, Any]:
    """A tensor most often meets the port of its own shape or size, and needs no gearbox if it is packed like that."""
    ports = [*graph.inputs.items(), *graph.outputs.items()]
    name, port = min(ports, key=lambda each: (each[1].shape != x.shape, abs(each[1].size - x.size)))
    own, is_dense = options.of_port(name), options.is_dense(name)
    packed: dict[str, Any] = {"packing": "dense" if is_dense else "rows"}
    if port.shape == x.shape:
        return packed | {"lanes": own.lanes, "axis": own.axis, "channels_last": own.channels_last}
    return packed | {"lanes": own.lanes and min(own.lanes, x.size if is_dense else max(x.shape[-1:], default=1))}
