"""Which nodes of a graph hang together, and which of its edges lie on a cycle."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from .design import Fifo

_Item = TypeVar("_Item")


def components(items: Sequence[_Item], inputs: Callable[[_Item], Iterable[_Item]]) -> dict[_Item, int]:
    """Gives the items that are joined, in either direction, one number.

    Every conversion needs this, and importing networkx takes as long as converting and compiling a transpose.
    """
    neighbours: dict[_Item, list[_Item]] = {item: list(inputs(item)) for item in items}
    for item in items:
        for other in inputs(item):
            neighbours[other].append(item)
    numbers: dict[_Item, int] = {}
    for number, first in enumerate(items):
        waiting = [first]
        while waiting:
            if (item := waiting.pop()) not in numbers:
                numbers[item] = number
                waiting += neighbours[item]
    return numbers


def between_fork_and_join(fifos: Sequence[Fifo]) -> set[Fifo]:
    """Only these can take part in a deadlock."""
    if max(Counter(fifo.reader for fifo in fifos).values(), default=0) < 2:
        return set()
    import networkx as nx

    bridges = set(map(frozenset, nx.bridges(nx.MultiGraph([(fifo.writer, fifo.reader) for fifo in fifos]))))
    return {fifo for fifo in fifos if frozenset((fifo.writer, fifo.reader)) not in bridges}
