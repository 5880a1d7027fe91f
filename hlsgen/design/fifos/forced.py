"""Which FIFOs the options `fifo_depth` and `fifos` reach."""

from collections import defaultdict
from collections.abc import Mapping

from ...errors import Error, unknown, warn
from ..kernels.move.merge import Merge
from ..model.connected import between_fork_and_join
from ..model.design import Design, Fifo


def check_forced_depths(design: Design) -> None:
    options = design.options
    if options.fifo_depth and options.streams and not design.depths:
        warn("option 'fifo_depth' has no effect, as the design has no FIFOs; leave it out")
    for name in sorted(options.fifos.keys() - design.depths.keys()):
        raise unknown("FIFO", name, design.depths)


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
    return [fifo.channel.identifier for name in merging for fifo in between_fork_and_join(read_by[name])]
