"""Multipliers that io_parallel shares: a bank of them takes all its factors at once, and works on them in turn."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ...design.model import delays
from ...types import signed_bits
from ..dataflow.circuit import Circuit, Field
from ..dataflow.ranges import Value
from .body import takes_multiplier


@dataclass(frozen=True)
class Factor:
    """A constant, or the bits of the bank's operands that start at a place."""

    width: int
    constant: int | None
    start: int = 0


@dataclass(frozen=True)
class Total:
    """A sum of products: its slots, and its place in the bank's results."""

    first: int
    last: int
    start: int
    width: int


@dataclass(frozen=True)
class Multiplier:
    factors: tuple[int, int]
    """The numbers of two of the bank's selectors."""
    totals: list[Total]
    width: int


@dataclass
class Bank:
    channel: str
    slots: int
    operands: list[Field] = field(default_factory=list)
    results: list[Field] = field(default_factory=list)
    selectors: dict[tuple[Factor, ...], int] = field(default_factory=dict)
    """Each gives one factor in every slot. Multipliers that need the same factors share one."""
    multipliers: list[Multiplier] = field(default_factory=list)

    @property
    def latency(self) -> int:
        return self.slots + delays.CLOCKS_AROUND_A_BANK


def find_banks(circuit: Circuit, interval: int) -> list[Bank]:
    """One for the products that follow each number of others."""
    depths, by_depth = dict[Value, int](), defaultdict[int, list[Value]](list)
    for node in (node for group in circuit.groups for node in group):
        depths[node] = max((depths.get(x, 0) for x in circuit.operands[node]), default=0)
        if node.op == "products" or takes_multiplier(node, circuit):
            by_depth[depths[node]].append(node)
            depths[node] += 1
    crowded = [nodes for nodes in by_depth.values() if len(nodes) > 1 or nodes[0].op == "products"]
    return [_bank(f"bank{at}", _queues(nodes, interval), circuit) for at, nodes in enumerate(crowded)]


def _terms(node: Value) -> int:
    return len(node.operands) // 2


def _queues(nodes: list[Value], interval: int) -> list[list[Value]]:
    """The sums for each multiplier: the longest first, each into the fullest queue that has room for it."""
    queues, by_room = list[list[Value]](), defaultdict[int, list[list[Value]]](list)
    for node in sorted(nodes, key=lambda node: (-_terms(node), signed_bits(*node.range))):
        room = min((room for room, own in by_room.items() if own and room >= _terms(node)), default=None)
        if room is None:
            room = interval
            queues.append([])
            by_room[room].append(queues[-1])
        queue = by_room[room].pop()
        queue.append(node)
        by_room[room - _terms(node)].append(queue)
    return queues


def _bank(channel: str, queues: list[list[Value]], circuit: Circuit) -> Bank:
    bank, factors = Bank(channel, max(sum(map(_terms, queue)) for queue in queues)), dict[Value, Factor]()
    operand_bits = result_bits = 0
    for x in (x for queue in queues for node in queue for x in node.operands):
        if x not in factors:
            factors[x] = Factor(signed_bits(*x.range), x.constant, operand_bits)
            if x.constant is None:
                bank.operands.append((x, factors[x].width))
                operand_bits += factors[x].width
    for queue in queues:
        totals, slot = [], 0
        for node in queue:
            totals.append(Total(slot, slot + _terms(node) - 1, result_bits, circuit.widths[node]))
            bank.results.append((node, circuit.widths[node]))
            slot, result_bits = slot + _terms(node), result_bits + circuit.widths[node]
        sides = (tuple(factors[x] for node in queue for x in node.operands[side::2]) for side in (0, 1))
        a, b = (bank.selectors.setdefault(side, len(bank.selectors)) for side in sides)
        bank.multipliers.append(Multiplier((a, b), totals, max(total.width for total in totals)))
    return bank
