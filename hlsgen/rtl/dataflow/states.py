"""The ranges of the values that a loop carries from one iteration to the next."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .ranges import Range, Value, intersection, refined_range, union

_LEVELS_TO_A_COMPARISON = 4


@dataclass(frozen=True)
class State:
    node: Value
    initial: int
    next: Value


def cone(roots: Iterable[Value]) -> list[Value]:
    """The roots and all that they are computed from within an iteration, operands first."""
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.operands
    return sorted(found, key=lambda node: node.number)


def _likely_ends(nodes: Sequence[Value]) -> dict[Value, set[int]]:
    """For each state, the constants near those that it is compared with."""
    ends = defaultdict[Value, set[int]](set)
    for node in nodes:
        limits = [x.constant for x in node.operands if x.constant is not None]
        if node.op in ("eq", "lt") and limits:
            sources = set(node.operands)
            for _ in range(_LEVELS_TO_A_COMPARISON):
                sources |= {x for source in sources for x in source.operands}
            for source in sources:
                if source.op == "state":
                    ends[source] |= {limits[0] - 1, limits[0], limits[0] + 1}
    return ends


def _widened(old: Range, new: Range, ends: set[int]) -> Range:
    """A range that grows jumps to the next likely end or power of two, so that the search is short."""
    low, high = union(old, new)
    if high > old[1]:
        high = min([(1 << max(high, 0).bit_length()) - 1, *(end for end in ends if end >= high)])
    if low < old[0]:
        low = max([-(1 << (~low).bit_length()) if low < 0 else 0, *(end for end in ends if end <= low)])
    return low, high


def reachable_ranges(states: Sequence[State]) -> dict[Value, Range]:
    """Grows each state's range from its initial value until no iteration leads out of it."""
    nodes = cone(state.next for state in states)
    computed, ends = [node for node in nodes if node.operands and node.op != "table"], _likely_ends(nodes)
    ranges = {state.node: (state.initial, state.initial) for state in states}
    changed = set(ranges)
    while changed:
        for node in computed:
            if not changed.isdisjoint(node.operands):
                ranges[node] = intersection(refined_range(node.op, node.detail, node.operands, ranges), node.range)
                changed.add(node)
        grown = {}
        for state in states:
            old, new = ranges[state.node], ranges.get(state.next, state.next.range)
            if (wider := intersection(_widened(old, new, ends[state.node]), state.node.range)) != old:
                grown[state.node] = wider
        ranges |= grown
        changed = set(grown)
    return {
        state.node: intersection(
            union((state.initial, state.initial), ranges.get(state.next, state.next.range)), ranges[state.node]
        )
        for state in states
    }
