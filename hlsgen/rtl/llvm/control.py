"""The shape of a kernel's control flow, and the conditions under which its blocks run."""

import networkx as nx

from ..dataflow.ranges import Value
from ..dataflow.values import Values
from ..unsupported import Unsupported
from .parser import Function

END = "end"
"""Where every way through a region leads."""


def _flow(function: Function, start: str, header: str | None) -> nx.DiGraph:
    """The blocks that `start` leads to. A branch to `header` goes to the end, as a return does."""
    targets = {
        block: [END if label == header else label for label in code[-1].labels] or [END]
        for block, code in function.blocks.items()
    }
    return nx.DiGraph(nx.edge_dfs(nx.from_dict_of_lists(targets, nx.DiGraph), start))


def _is_in_a_loop(flow: nx.DiGraph, block: str) -> bool:
    return any(nx.has_path(flow, target, block) for target in flow.successors(block))


class Region:
    """Blocks without a loop among them."""

    def __init__(self, flow: nx.DiGraph, start: str) -> None:
        if not nx.is_directed_acyclic_graph(flow):
            raise Unsupported(
                "it has a second loop that cannot be unrolled, so it cannot run at II=1; "
                "give inner loops a constant number of trips"
            )
        self.blocks = [block for block in nx.topological_sort(flow) if block != END]
        self.sources = {block: list(flow.predecessors(block)) for block in flow}
        self.dominator: dict[str, str] = nx.immediate_dominators(flow, start)
        """For each block, the last one that every way to it passes."""
        self._unavoidable: dict[str, str] = nx.immediate_dominators(flow.reverse(copy=False), END)

    def always_follows(self, block: str, earlier: str) -> bool:
        while earlier not in (block, END):
            earlier = self._unavoidable[earlier]
        return earlier == block


def split_at_loop(function: Function) -> tuple[Region | None, Region]:
    """The code before the loop, and one iteration with the code after the loop. With no loop, all is the latter."""
    entry = next(iter(function.blocks))
    whole = _flow(function, entry, None)
    if nx.is_directed_acyclic_graph(whole):
        return None, Region(whole, entry)
    header = next(block for block in nx.dfs_preorder_nodes(whole, entry) if _is_in_a_loop(whole, block))
    return Region(_flow(function, entry, header), entry), Region(_flow(function, header, header), header)


class Conditions:
    """When each block of a region runs. Visit the blocks in order, and note each one's branches."""

    def __init__(self, region: Region, values: Values, start: Value) -> None:
        self._region, self._values = region, values
        self.branches: dict[tuple[str, str], Value] = {}
        """The condition of going from one block to another, once the first runs."""
        self._local: dict[str, Value] = {}
        self._between: dict[tuple[str, str], Value] = {}
        self.runs = {region.blocks[0]: start}

    def enter(self, block: str) -> Value:
        if block not in self.runs:
            region, dominator = self._region, self._region.dominator[block]
            if region.always_follows(block, dominator):
                self._local[block] = self._values.true
            else:
                self._local[block] = self._values.any(self.edge(x, block, dominator) for x in region.sources[block])
            self.runs[block] = self._values.both(self.runs[dominator], self._local[block])
        return self.runs[block]

    def edge(self, source: str, target: str, since: str) -> Value:
        """The condition of taking a branch, once the block `since` runs, which must dominate it."""
        if self.runs[source] is self._values.false:
            return self._values.false
        return self._values.both(self.reaches(source, since), self.branches[source, target])

    def reaches(self, block: str, since: str) -> Value:
        chain = []
        while block != since and (block, since) not in self._between:
            chain.append(block)
            block = self._region.dominator[block]
        condition = self._between.get((block, since), self._values.true)
        for block in reversed(chain):
            condition = self._between[block, since] = self._values.both(condition, self._local[block])
        return condition
