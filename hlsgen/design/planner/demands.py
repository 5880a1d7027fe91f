"""Who reads each tensor of an io_stream design, and in which layout they want it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...graph.node import Graph, Node
from ...graph.permute import before_reshapes
from ..model.layout import Layout
from ..model.units import Unit

Reader = tuple[Unit, int] | str
"""A unit and the number of one of its operands, or the name of an output port."""


class Demands:
    def __init__(self, graph: Graph, units: Sequence[Unit], output_layouts: Mapping[str, Layout]) -> None:
        self.readers: dict[Node, list[Reader]] = defaultdict(list)
        for unit in units:
            for at, x in enumerate(unit.operands):
                self.readers[x].append((unit, at))
        for name, node in graph.outputs.items():
            self.readers[before_reshapes(node)].append(name)
        self._wanted: dict[Reader, Layout] = dict(output_layouts.items())
        self._offered: dict[Reader, Layout] = {}
        self._to_ports: set[Reader] = set(graph.outputs)

    def ask(self, unit: Unit, layouts: Sequence[Layout]) -> None:
        """Notes what a unit wants of its operands."""
        self._wanted |= {(unit, at): layout for at, layout in enumerate(layouts)}

    def pass_on(self, unit: Unit) -> None:
        """Elementwise layers take any layout, so they want what their own reader does."""
        if wanted := self.wanted(unit.result):
            self.ask(unit, [wanted] * len(unit.operands))
            if self.feeds_port(unit.result):
                self._to_ports |= {(unit, at) for at in range(len(unit.operands))}

    def offer(self, reader: Reader, layout: Layout) -> None:
        """Notes in which layout a tensor is on its way to a reader."""
        self._offered[reader] = layout

    def wanted(self, node: Node) -> Layout | None:
        """What the fastest reader wants."""
        layouts = filter(None, map(self._wanted_by, self.readers[node]))
        return min(layouts, key=lambda layout: layout.beats, default=None)

    def feeds_port(self, node: Node) -> bool:
        return any(reader in self._to_ports for reader in self.readers[node])

    def follower(self, unit: Unit) -> Unit | None:
        """The elementwise layers that alone read its result."""
        readers = self.readers[unit.result]
        return _elementwise_unit(readers[0]) if len(readers) == 1 else None

    def _wanted_by(self, reader: Reader) -> Layout | None:
        """An elementwise layer wants what another of its operands already has."""
        if unit := _elementwise_unit(reader):
            for at in range(len(unit.operands)):
                other = self._offered.get((unit, at))
                if other and not other.empty_beats:
                    return other
        return self._wanted.get(reader)


def _elementwise_unit(reader: Reader) -> Unit | None:
    return reader[0] if not isinstance(reader, str) and reader[0].is_elementwise else None
