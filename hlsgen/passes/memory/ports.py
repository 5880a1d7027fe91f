"""Turns `memory` ports into fetches and stores, which take over the slices, flips and permutations beside them."""

from functools import reduce

import numpy as np

from ...errors import Error, about
from ...graph.copy import Copy, concatenate, is_identity, remap
from ...graph.elementwise import Binary
from ...graph.node import Graph, Node, apply, named
from ...graph.permute import reshape
from ...types import Array
from .arrays import PlainArray, copied, fetched, stored
from .placement import SHORTEST_BURST_WORDS, Placement, plain_bits
from .spills import chains_of, spilled
from .strided import Arrangement, Strided, step_of
from .tiles import is_smaller_through_scratch

_GAP_WORTH_SKIPPING = 2
"""In words. A shorter gap between the elements of a slice is read and dropped, so that bursts stay long."""
_HIDDEN_WORTH_SKIPPING = 1 / 16
"""The share of a copy's background from which it pays to read around the box that hides it."""


def with_memory_ports(graph: Graph, placement: Placement, stream_lanes: int) -> Graph:
    if both := placement.ports & graph.inputs.keys() & graph.outputs.keys():
        raise Error(
            f"the `memory` port {min(both)!r} is both an input and an output; give the output a name of its own"
        )
    return _Rewriter(graph, placement, stream_lanes).run()


class _Rewriter:
    """Holds what is a walk over a `memory` input as that walk, and fetches it only when a reader needs a stream."""

    def __init__(self, graph: Graph, placement: Placement, stream_lanes: int) -> None:
        self._graph, self._placement, self._stream_lanes = graph, placement, stream_lanes
        self._ports = {node: name for name, node in graph.inputs.items() if name in placement.ports}
        self._views = {node: Strided.of(node) for node in self._ports}
        self._streams = {node: node for node in graph.inputs.values() if node not in self._ports}

    def run(self) -> Graph:
        graph = self._graph
        for node in graph.nodes[len(graph.inputs) :]:
            with named(*node.names):
                self._rewrite(node)
        chains = chains_of(graph)
        outputs = {
            name: self._stored(name, y, chains.get(y)) if name in self._placement.ports else self._stream(y)
            for name, y in graph.outputs.items()
        }
        return Graph({name: x for name, x in graph.inputs.items() if x not in self._ports}, outputs)

    def _array(self, port: str, tensor: Node) -> PlainArray:
        return PlainArray(port, tensor, self._placement.bus(self._placement.halvings_of("port", [port]) or 0))

    def _beside_scratch(self, port: str, tensor: Node, box: Arrangement) -> PlainArray | None:
        """The port at full bursts, if it has to shrink and shorter ones cannot do what scratch memory does."""
        array = PlainArray(port, tensor, self._placement.bus())
        is_smaller = is_smaller_through_scratch(box, SHORTEST_BURST_WORDS * array.lanes, array.burst)
        return array if is_smaller and self._placement.halvings_of("port", [port]) else None

    def _rewrite(self, node: Node) -> None:
        view = self._views.get(node.inputs[0]) if len(node.inputs) == 1 else None
        stays = not self._placement.on_chip.isdisjoint(node.names)
        if isinstance(node.op, Copy) and not stays:
            return self._copy(node, node.op)
        if view and not stays and (longer := view.then(node)):
            self._views[node] = longer
        else:
            self._streams[node] = apply(node.op, *map(self._stream, node.inputs))
        return None

    def _copy(self, node: Node, op: Copy) -> None:
        """Each source in memory is first cut down to what the copy takes of it."""
        if around := self._around_box(node, op):
            self._streams[node] = around
            return
        sources, maps = [], []
        for x, own in zip(node.inputs, op.maps, strict=True):
            view, rest = self._narrowed(x, own) if x in self._views else (None, own)
            if view and len(node.inputs) == 1 and all(map(is_identity, rest, view.shape)):
                self._views[node] = view
                return
            sources.append(self._fetched(view) if view else self._stream(x))
            maps.append(rest)
        self._streams[node] = apply(Copy(tuple(maps), op.fill), *sources)

    def _narrowed(self, x: Node, maps: tuple[Array, ...]) -> tuple[Strided | None, tuple[Array, ...]]:
        """A view with as much of these maps in it as bursts can do, and the maps into that view."""
        whole = view = self._views[x]
        rest = list(maps)
        shortest_gap = _GAP_WORTH_SKIPPING * self._placement.word_bits // plain_bits(x.type)
        for axis, indices in enumerate(maps):
            loops, present = (view.axes() or [[]] * x.rank)[axis], indices >= 0
            used, stride = indices[present], abs(loops[-1].stride) if loops else 0
            if not len(used):
                continue
            step, covering = step_of(used), np.arange(used.min(), used.max() + 1)
            is_dense = step is not None and (abs(step) == 1 or (abs(step) - 1) * stride >= shortest_gap)
            kept = used if is_dense else covering
            cut = remap(x, {axis: kept})
            skipped = (x.shape[axis] - len(kept)) * stride
            if cut is x or (0 < skipped < shortest_gap and axis) or not (narrower := view.then(cut)):
                continue
            view, x = narrower, cut
            rest[axis] = np.where(present, np.cumsum(present) - 1 if is_dense else indices - covering[0], -1)
        return (None if view is whole else view), tuple(rest)

    def _around_box(self, node: Node, op: Copy) -> Node | None:
        """A box on a background in memory, as pieces side by side. So what the box hides is never read."""
        background = node.inputs[0]
        if (
            len(node.inputs) != 2
            or background not in self._views
            or not all(map(is_identity, op.maps[0], background.shape))
        ):
            return None
        spans = [np.flatnonzero(indices >= 0) for indices in op.maps[1]]
        if (
            any(step_of(span) != 1 for span in spans)
            or np.prod(list(map(len, spans))) < _HIDDEN_WORTH_SKIPPING * node.size
        ):
            return None
        result = self._taken(node.inputs[1], {axis: op.maps[1][axis][span] for axis, span in enumerate(spans)})
        for axis in reversed(range(node.rank)):
            outer = dict(enumerate(spans[:axis]))
            before, after = np.arange(spans[axis][0]), np.arange(spans[axis][-1] + 1, node.shape[axis])
            first, last = (
                [self._taken(background, outer | {axis: side})] if len(side) else [] for side in (before, after)
            )
            result = concatenate([*first, result, *last], axis) if first or last else result
        return result if (result.low, result.high) == (node.low, node.high) else None

    def _taken(self, x: Node, maps: dict[int, Array]) -> Node:
        part = remap(x, maps)
        if part is not x:
            self._rewrite(part)
        return self._stream(part)

    def _stream(self, node: Node) -> Node:
        if node not in self._streams:
            self._streams[node] = self._fetched(self._views[node])
        return self._streams[node]

    def _fetched(self, view: Strided) -> Node:
        port, box = self._ports[view.base], view.arrangement()
        with named(*view.names, port), about(f"port {port!r}"):
            if array := self._beside_scratch(port, view.base, box):
                x = spilled(fetched(array, box.as_it_lies()), box, self._placement, 0, self._stream_lanes)
            else:
                x = fetched(self._array(port, view.base), box)
            return reshape(x, view.shape)

    def _stored(self, port: str, y: Node, chain: Strided | None) -> Node:
        """What says that the port is written."""
        array, view = self._array(port, y), self._views.get(y)
        if view and view.arrangement().moves:
            source = self._ports[view.base]
            with named(*view.names, port, source), about(f"port {port!r}"):
                return copied(PlainArray(source, view.base, array.bus), view.arrangement(), array)
        if chain is None or view or not self._placement.on_chip.isdisjoint(chain.names):
            chain = Strided.of(y)
        x = self._stream(chain.base)
        with named(*chain.names, port), about(f"port {port!r}"):
            box = chain.arrangement().inverse()
            if whole := self._beside_scratch(port, y, box):
                x = spilled(x, chain.arrangement(), self._placement, 0, self._stream_lanes)
                array, box = whole, box.as_it_lies()
            parts = stored(array, box, x)
            return reduce(lambda a, b: apply(Binary("minimum"), a, b), parts)
