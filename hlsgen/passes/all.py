"""The passes, in their order."""

from collections.abc import Iterator

from ..graph.node import Graph, Node
from ..options import Options
from .copies import merge_copies, split_copies
from .layout import optimize_layout
from .memory.all import use_memory
from .memory.placement import Placement, plain_bits
from .parameters import is_feed
from .ports import pack_ports
from .runs import split_into_runs

_USUAL_WORD_BITS = 4096


def run_passes(graph: Graph, options: Options, placement: Placement | None = None) -> Iterator[tuple[str, Graph]]:
    """The name of each pass and its result. The last is what the planner takes."""
    yield "ports", (graph := pack_ports(graph, options))
    graph, lanes = merge_copies(graph), _port_lanes(graph, options, placement)
    if placement:
        yield "memory", (graph := use_memory(graph, placement, lanes))
    if options.streams:
        graph = split_copies(graph, lanes)
    yield "copies", graph
    yield "layout", (graph := optimize_layout(graph))
    yield "runs", split_into_runs(graph, options.streams)


def _port_lanes(graph: Graph, options: Options, placement: Placement | None) -> int:
    """About those of the widest port. The planner picks each stream's own."""

    def lanes_of(name: str, x: Node) -> int:
        if placement and name in placement.ports:
            return options.lanes or max(placement.word_bits // plain_bits(x.type), 1)
        row = x.shape[-1] if x.shape else 1
        return options.of_port(name).lanes or options.lanes or min(row, _USUAL_WORD_BITS // x.type.width)

    return max(lanes_of(name, x) for name, x in [*graph.inputs.items(), *graph.outputs.items()] if not is_feed(x))
