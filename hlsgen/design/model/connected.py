"""Which parts of a graph hang together, and which of its edges lie on a ring."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from .design import Fifo

_Item = TypeVar("_Item")


def connected_parts(items: Sequence[_Item], inputs: Callable[[_Item], Iterable[_Item]]) -> dict[_Item, int]:
    """Gives the items that are joined, in either direction, one number."""
    neighbours: dict[_Item, list[_Item]] = {item: list(inputs(item)) for item in items}
    for item in items:
        for other in inputs(item):
            neighbours[other].append(item)
    parts: dict[_Item, int] = {}
    for number, first in enumerate(items):
        waiting = [first]
        while waiting:
            if (item := waiting.pop()) not in parts:
                parts[item] = number
                waiting += neighbours[item]
    return parts


def on_rings(fifos: Sequence[Fifo]) -> set[Fifo]:
    """The FIFOs between a fork and a join. Only these can take part in a deadlock."""
    neighbours = defaultdict(list)
    for fifo in fifos:
        neighbours[fifo.writer].append((fifo.reader, fifo))
        neighbours[fifo.reader].append((fifo.writer, fifo))
    # In a spanning forest, every other FIFO closes a ring with the paths from its ends to where they meet.
    parents: dict[int, tuple[int, Fifo]] = {}
    levels: dict[int, int] = {}
    for root in neighbours:
        queue = [] if root in levels else [root]
        levels.setdefault(root, 0)
        for layer in queue:
            for other, fifo in neighbours[layer]:
                if other not in levels:
                    levels[other], parents[other] = levels[layer] + 1, (layer, fifo)
                    queue.append(other)
    ringed = set(fifos) - {fifo for _, fifo in parents.values()}
    for a, b in [(fifo.writer, fifo.reader) for fifo in ringed]:
        while a != b:
            a, b = (a, b) if levels[a] >= levels[b] else (b, a)
            a, fifo = parents[a]
            ringed.add(fifo)
    return ringed
