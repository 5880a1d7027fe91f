"""The passes, in their order."""

from collections.abc import Iterator

from ..graph.node import Graph
from ..options import Options
from .copies import merge_copies, split_copies
from .layout import optimize_layout
from .parameters import is_feed
from .ports import pack_ports
from .runs import split_into_runs

_USUAL_WORD_BITS = 4096


def run_passes(graph: Graph, options: Options) -> Iterator[tuple[str, Graph]]:
    """The name of each pass and its result. The last is what the planner takes."""
    yield "ports", (graph := pack_ports(graph, options))
    graph = merge_copies(graph)
    if options.streams:
        graph = split_copies(graph, _port_lanes(graph, options))
    yield "copies", graph
    yield "layout", (graph := optimize_layout(graph))
    yield "runs", split_into_runs(graph, options.streams)


def _port_lanes(graph: Graph, options: Options) -> int:
    """About those of the widest port. The planner picks each stream's own."""
    ports = [*graph.inputs.items(), *graph.outputs.items()]
    return max(
        options.of_port(name).lanes or options.lanes or min(x.shape[-1], _USUAL_WORD_BITS // x.type.width)
        for name, x in ports
        if not is_feed(x)
    )
