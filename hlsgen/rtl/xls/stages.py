"""Cuts a kernel's logic into pieces that each fit one clock.

XLS adds up the delays on a path. On an FPGA, an adder that follows another starts on the low bits while the first is
still at work on the high ones. XLS cannot be told that, so a piece that it would think too slow is kept from it.
"""

from collections.abc import Container
from math import inf
from typing import NamedTuple

import networkx as nx

from ...design.model.delays import GATE, Arrival, after
from ..dataflow.circuit import Circuit
from ..dataflow.ranges import Value
from .body import Body, is_shifts_and_adds


class Piece(NamedTuple):
    nodes: list[Value]
    is_alone: bool
    """Whether it is a recurrence, or one node that a memory delivers or that is slower than the clock."""


def pieces_of(circuit: Circuit, delivered: Container[Value], period: int) -> list[Piece]:
    """Each comes after those that it depends on. Wiring is in none, since it is laid where it is used."""
    arrivals, alone, together = dict[Value, Arrival](), list[list[Value]](), nx.Graph()
    for group in circuit.groups:
        node = group[0]
        if node in circuit.wiring or node.op == "constant":
            continue
        sources = {x: arrivals[x] for each in group for x in circuit.sources(each) if x in arrivals}
        is_logic = len(group) == 1 and node.operands and node not in delivered
        own = _own_delay(circuit, node) if is_logic else inf
        if own > period:
            stage = max((each.stage for each in sources.values()), default=-1) + 1
            arrivals |= dict.fromkeys(group, Arrival(stage, inf))
            alone.append(group)
        else:
            is_adder = node.op in ("add", "sub") or is_shifts_and_adds(node)
            arrival = arrivals[node] = after(list(sources.values()), own, is_adder, period)
            together.add_node(node)
            together.add_edges_from((x, node) for x, each in sources.items() if each.stage == arrival.stage)
    pieces = [Piece(group, True) for group in alone]
    pieces += [Piece(sorted(own, key=lambda x: x.number), False) for own in nx.connected_components(together)]
    return sorted(pieces, key=lambda piece: (arrivals[piece.nodes[0]].stage, piece.nodes[0].number))


def _own_delay(circuit: Circuit, node: Value) -> float:
    if node.op == "select" and node not in circuit.multiplexers:
        constants = [x.constant for x in node.operands[1:]]
        if 0 in constants:
            return GATE if None in constants else 0
    body = Body(circuit, "")
    body.define(node)
    return body.wires[node].delay - max((body.wires[x].delay for x in node.operands if x in body.wires), default=0)
