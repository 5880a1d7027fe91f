"""The least latency and storage of a design that only moves data, from its ports and its index map alone."""

from dataclasses import dataclass, replace

import numpy as np

from ..design.numbers import ceil_div
from ..graph import golden
from ..graph.copy import Copy
from ..graph.elementwise import Elementwise
from ..graph.node import Constant, Graph, Node
from ..graph.permute import Permute, Reshape
from ..passes.ports import Packing, packing_of
from ..store.manifest import Manifest
from ..types import Array, Type

_MOST_ELEMENTS = 1 << 24
_INDEX = Type(32, 32, signed=True)


@dataclass(frozen=True)
class MovementLimits:
    latency: int
    """The most by which an element's input beat comes after its output beat, plus the output's beats."""
    bits: int
    """The most that must be held at once, if each output beat leaves as soon as it can."""


def movement_limits(graph: Graph, manifest: Manifest) -> MovementLimits | None:
    """None unless one input goes to one output through permutations, copies and functions of one element."""
    if len(graph.inputs) != 1 or len(graph.outputs) != 1 or max(node.size for node in graph.nodes) > _MOST_ELEMENTS:
        return None
    if graph.state or graph.parameters:
        return None
    ((given, x),), ((taken, y),) = graph.inputs.items(), graph.outputs.items()
    sources = _sources(graph, x, y)
    if sources is None or (sources < 0).all():
        return None
    ports = [channel for channel in manifest.channels if channel.port is not None]
    input_beat = _beats(packing_of(given, x.shape, manifest.options), ports[0].lanes).ravel()
    output_beat = _beats(packing_of(taken, y.shape, manifest.options), ports[1].lanes).ravel()
    beats, is_copied = int(output_beat.max()) + 1, sources >= 0
    sources, output_beat = sources[is_copied], output_beat[is_copied]
    needed, last_use = np.zeros(beats, np.int32), np.full(x.size, -1, np.int32)
    np.maximum.at(needed, output_beat, input_beat[sources])
    np.maximum.at(last_use, sources, output_beat)
    needed, is_used = np.maximum.accumulate(needed), last_use >= 0
    arrived = np.cumsum(np.bincount(input_beat[is_used], minlength=int(needed[-1]) + 1))
    gone = np.cumsum(np.bincount(last_use[is_used], minlength=beats))
    width = min(node.type.width for node in graph.nodes if not isinstance(node.op, Constant))
    return MovementLimits(int((needed - np.arange(beats)).max()) + beats, int((arrived[needed] - gone).max()) * width)


def _sources(graph: Graph, x: Node, y: Node) -> Array | None:
    """For each output element, the input element that it comes from, or -1."""
    indices = {x: np.arange(x.size, dtype=np.int32).reshape(1, *x.shape)}
    for node in graph.nodes[1:]:
        operands = [operand for operand in node.inputs if not isinstance(operand.op, Constant)]
        if isinstance(node.op, Reshape | Permute | Copy):
            op = replace(node.op, fill=-1) if isinstance(node.op, Copy) else node.op
            indices[node] = golden.evaluate(replace(node, op=op, type=_INDEX), indices, 1)
        elif (
            isinstance(node.op, Elementwise)
            and operands
            and all(indices[each] is indices[operands[0]] for each in operands)
        ):
            indices[node] = indices[operands[0]]
        elif not isinstance(node.op, Constant):
            return None
    return indices[y].ravel()


def _beats(packing: Packing, lanes: int) -> Array:
    """The beat of each element, with the axes in the model's order."""
    rows, places = np.divmod(np.arange(np.prod(packing.ordered), dtype=np.int32), packing.row)
    beats = (rows * ceil_div(packing.row, lanes) + places // lanes).reshape(packing.ordered)
    return np.asarray(beats.transpose(np.argsort(packing.order)) if packing.order else beats)
