"""Lets each parameter come in at a port. The planner then puts the registers in that port's place."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from .. import limits
from ..errors import about
from ..graph.network import LoadedDense
from ..graph.node import Graph, Node, Signature, Source, apply, in_order, named
from ..graph.parameters import Parameter
from ..options import Options, PortOptions
from ..types import Type
from .rebuild import rebuild
from .state import like_nearest_port, unused

COMMAND = Type(34, 34, signed=False)
"""What a kernel that keeps a parameter in RAM is sent (blocks/commands.h)."""
_MOST_BITS_IN_REGISTERS, _MOST_BITS_IN_A_BEAT = 512, 4096
_WORD_BITS = 32
_IN_DENSE_STRUCTS: dict[str, Any] = {"packing": "dense", "port_format": "struct"}


@dataclass(frozen=True, eq=False)
class Feed(Source):
    """A parameter as a whole, or as the weights of one product. In io_stream, that product is sent commands."""

    name: str = field(kw_only=True)
    parameter: Parameter = field(kw_only=True)
    is_for_product: bool = field(kw_only=True, default=False)


def is_feed(x: Node) -> bool:
    return isinstance(x.op, Feed)


def needs_ram(x: Node, options: Options) -> bool:
    return options.streams and x.type.width <= _WORD_BITS and x.size * x.type.width > _MOST_BITS_IN_REGISTERS


def open_parameters(graph: Graph, options: Options) -> tuple[Graph, Options]:
    names = {each.node: name for name, each in graph.parameters.items()}

    def rewrite(node: Node, inputs: list[Node]) -> Node | None:
        if node in names:
            return apply(Feed(node.with_shape(node.shape), name=names[node], parameter=graph.parameters[names[node]]))
        if not isinstance(node.op, LoadedDense):
            return None
        name, weights = names[node.inputs[1]], node.inputs[1]
        carried = weights.with_shape((node.op.weights.size,))
        if options.streams:
            with about(f"parameter {name!r}"):
                limits.check("the width of weights in RAM", weights.type.width, _WORD_BITS, "declare a narrower type")
            carried = Signature((1,), COMMAND, COMMAND.low, COMMAND.high)
        with named(name):
            feed = apply(Feed(carried, name=name, parameter=graph.parameters[name], is_for_product=True))
        return apply(node.op, inputs[0], feed)

    if not names:
        return graph, options
    outputs, inputs, ports = rebuild(graph, rewrite).outputs, dict(graph.inputs), dict(options.ports)
    for x in in_order(outputs.values()):
        if isinstance(x.op, Feed):
            port = unused(x.op.name, [*inputs, *outputs])
            with about(f"parameter {x.op.name!r}"):
                inputs[port], ports[port] = x, _packing(x, graph, options)
    return Graph(inputs, outputs), msgspec.structs.replace(options, ports=ports)


def _packing(x: Node, graph: Graph, options: Options) -> PortOptions:
    """Registers are one beat. A RAM gives beats that run on across rows, so that it stores no padding."""
    if not options.streams:
        return PortOptions(channels_last=False)
    if needs_ram(x, options):
        return PortOptions(**like_nearest_port(x, graph, options) | _IN_DENSE_STRUCTS)
    if x.type.width > _WORD_BITS:
        remedy = f"declare a type of at most {_WORD_BITS} bits, which a RAM can hold"
        limits.check("the number of its bits", x.size * x.type.width, _MOST_BITS_IN_A_BEAT, remedy)
    return PortOptions(lanes=x.size, channels_last=False, **_IN_DENSE_STRUCTS)
