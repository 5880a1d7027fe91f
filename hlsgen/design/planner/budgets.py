"""The clocks that a frame may take. Tensors that hang together share one budget."""

from collections import defaultdict

from ...graph.node import Graph, Node
from ...options import Options
from ...passes.parameters import is_feed
from ..model.connected import components
from ..model.layout import Layout
from ..model.target import Target
from ..numbers import ceil_div, largest_divisor


class Budgets:
    """Each grows to the beats of its busiest port or tensor, or the clocks of its slowest kernel that sets the pace."""

    def __init__(self, graph: Graph, options: Options, target: Target) -> None:
        self._lanes, self._target = options.lanes, target
        self._component = components(graph.nodes, lambda node: node.inputs)
        self._clocks: dict[int, int] = defaultdict(lambda: options.target_cycles or 1)
        self._port_lanes: dict[int, int] = defaultdict(int)

    def add_port(self, node: Node, layout: Layout) -> None:
        self.allow(node, layout.beats)
        lanes = 1 if is_feed(node) else layout.lanes  # registers are one beat, however narrow the design is
        self._port_lanes[self._component[node]] = max(self.port_lanes(node), lanes)

    def allow(self, node: Node, clocks: int) -> None:
        self._clocks[self._component[node]] = max(self.clocks(node), clocks)

    def clocks(self, node: Node) -> int:
        return self._clocks[self._component[node]]

    def port_lanes(self, node: Node) -> int:
        """Of the widest port that it hangs together with."""
        return self._port_lanes[self._component[node]]

    def natural_beats(self, node: Node) -> int:
        """At the lanes of the ports, or with no `lanes` at those of a whole row if that is more."""
        row, most = next((size for size in reversed(node.shape) if size > 1), 1), self._target.most_lanes(node.type)
        return ceil_div(node.size, min(max(self.port_lanes(node), self._lanes or largest_divisor(row, most)), most))
