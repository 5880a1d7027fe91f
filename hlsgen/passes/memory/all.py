"""The passes for a design that has `memory_bits`."""

import numpy as np

from ...graph.copy import Copy, remap
from ...graph.node import Graph, Node
from ..layout import optimize_layout
from ..rebuild import rebuild
from .placement import Placement
from .ports import with_memory_ports
from .spills import with_spills
from .weights import with_streamed_weights


def with_moves_together(graph: Graph) -> Graph:
    """With its permutations merged, and its flips apart from the slices that they came with."""
    return optimize_layout(rebuild(graph, _flips_apart))


def use_memory(graph: Graph, placement: Placement, stream_lanes: int) -> Graph:
    if not placement.halvings and not placement.ports:
        return graph
    graph = with_memory_ports(with_moves_together(graph), placement, stream_lanes)
    return with_streamed_weights(with_spills(graph, placement, stream_lanes), placement)


def _flips_apart(node: Node, inputs: list[Node]) -> Node | None:
    if not isinstance(node.op, Copy) or len(inputs) > 1 or node.op.fill is not None:
        return None
    maps = dict(enumerate(node.op.maps[0]))
    falling = [axis for axis, own in maps.items() if len(own) > 1 and (np.diff(own) < 0).all()]
    rising = remap(inputs[0], maps | {axis: maps[axis][::-1] for axis in falling})
    return remap(rising, {axis: np.arange(len(maps[axis]))[::-1] for axis in falling})
