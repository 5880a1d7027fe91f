"""Which FIFOs the options `fifo_depth` and `fifos` reach."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ...errors import Error, unknown, warn
from ...graph.node import Graph
from ...names import Namer
from ..kernels.move.merge import Merge
from ..model.connected import on_rings
from ..model.design import Design, Fifo

_ADDED_TO_A_NAME = re.compile(r"_(copy|by\d+|\d+)$")


def check_forced_depths(design: Design, graph: Graph) -> None:
    """Which FIFOs a layer gets depends on its kernels, so the name of one that it lacks is no misspelling."""
    options, names = design.options, [channel.identifier for channel in design.inner_channels]
    if options.fifo_depth and not names:
        warn("option 'fifo_depth' has no effect, as the design has no FIFOs; leave it out")
    for name in sorted(options.fifos.keys() - names):
        if not _is_named_after_a_layer(name, graph):
            raise unknown("FIFO", name, names)
        warn(
            f"option 'fifos' has no effect on {name!r}, as the design needs no such FIFO; see the report for the names"
        )


def _is_named_after_a_layer(name: str, graph: Graph) -> bool:
    layers = {*graph.inputs, *graph.outputs, *(own for node in graph.nodes for own in node.names)}
    identifiers = {Namer()(layer) for layer in layers}
    while name not in identifiers and (added := _ADDED_TO_A_NAME.search(name)):
        name = name[: added.start()]
    return name in identifiers


def forced_depths(design: Design, sized: Mapping[str, int]) -> dict[str, int]:
    """`sized` has the depth that each FIFO would have otherwise."""
    depth, forced = design.options.fifo_depth, {}
    state = [fifo.channel.identifier for fifo in design.state_fifos]
    for name in state:
        if design.options.fifos.get(name, sized[name]) < sized[name]:
            raise Error(f"FIFO {name!r} holds a state, and needs a depth of {sized[name]}; leave it out of `fifos`")
    if depth:
        storage = [*_inside_copies(design), *state]
        forced = dict.fromkeys(sized, depth) | {name: max(depth, sized[name]) for name in storage}
    return forced | {name: own for name, own in design.options.fifos.items() if name in sized}


def _inside_copies(design: Design) -> list[str]:
    """A copy such as a roll may fork its operand and merge the pieces. The FIFOs in between are its own storage."""
    merging = {layer.names[0] for layer in design.layers if isinstance(layer.kernel, Merge)}
    read_by: dict[str, list[Fifo]] = defaultdict(list)
    for fifo in design.fifos:
        read_by[design.layers[fifo.reader].names[0]].append(fifo)
    return [fifo.channel.identifier for name in merging for fifo in on_rings(read_by[name])]
