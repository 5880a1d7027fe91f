"""Brings each port's axes into the order in which it carries them."""

import math
from dataclasses import dataclass, replace

from ..errors import about
from ..graph.copy import index, pad
from ..graph.node import Graph, Node, Source, apply, axis_of, named
from ..graph.permute import inverse, reshape, transpose
from ..options import Options
from ..types import Shape


@dataclass(frozen=True)
class Packing:
    order: Shape
    """The model's axes in the order in which the port carries them."""
    ordered: Shape
    """The tensor's shape in that order."""
    row: int
    """The elements after which the port pads to a whole beat: an innermost row, a line of video, or the frame."""
    lanes: int | None
    """If they are not to be a divisor of the innermost axis."""

    @property
    def shape(self) -> Shape:
        """What the port carries."""
        rows = math.prod(self.ordered) // self.row
        outer = self.ordered[:-1] if self.row == self.ordered[-1] else (rows,) if rows > 1 else ()
        return (*outer, self.row + -self.row % (self.lanes or 1))


def packing_of(name: str, shape: Shape, options: Options, is_ordered: bool = False) -> Packing:
    """`is_ordered` says that the shape is in the port's order already."""
    port, order = options.of_port(name), list(range(len(shape)))
    channels_last = options.channels_last if port.channels_last is None else port.channels_last
    with about(f"port {name!r}"):
        if not is_ordered and (port.axis is not None or (channels_last and len(shape) >= 3)):
            order.append(order.pop(axis_of(1 if port.axis is None else port.axis, len(shape))))
    ordered = tuple(shape[axis] for axis in order) or (1,)
    if options.is_dense(name) and (lanes := port.lanes or options.lanes):
        return Packing(tuple(order), ordered, math.prod(shape), lanes)
    row = math.prod(ordered[-2:]) if port.packing == "lines" else ordered[-1]
    return Packing(tuple(order), ordered, row, port.lanes)


def pack_ports(graph: Graph, options: Options) -> Graph:
    """The graph as the hardware's ports see it. A stream's padding is left to its layout. An array's is a copy."""
    inputs, rebuilt = {}, {}
    for name, node in graph.inputs.items():
        packing = packing_of(name, node.shape, options)
        assert isinstance(node.op, Source)
        with named(name):
            carried = node.with_shape(packing.ordered if options.streams else packing.shape)
            inputs[name] = apply(replace(node.op, signature=carried))
            unpadded = index(inputs[name], (..., slice(packing.ordered[-1])))
            ordered = reshape(unpadded, [node.shape[axis] for axis in packing.order])
            rebuilt[node] = transpose(ordered, inverse(packing.order))
    for node in graph.nodes[len(inputs) :]:
        with named(*node.names):
            rebuilt[node] = apply(node.op, *(rebuilt[x] for x in node.inputs))
    outputs: dict[str, Node] = {}
    for name, node in graph.outputs.items():
        packing = packing_of(name, node.shape, options)
        with named(name):
            outputs[name] = reshape(transpose(rebuilt[node], packing.order), packing.ordered)
            if not options.streams:
                widths = [(0, size - now) for size, now in zip(packing.shape, packing.ordered, strict=True)]
                outputs[name] = pad(outputs[name], widths)
    return Graph(inputs, outputs)
