"""What of a kernel's graph is needed, how many bits of each value, and which values lie on a recurrence."""

from collections.abc import Iterable, Mapping, Sequence

import networkx as nx

from .ranges import Value, union, width_of
from .states import State
from .values import is_power_of_two

Field = tuple[Value, int]
"""The low bits of a value."""


def _as_multiplexer(node: Value) -> list[Value] | None:
    """A chain of choices that all test one small number, as that number and the result for each of its values."""
    if node.op != "select" or not node.operands[0].cases:
        return None
    selector = node.operands[0].cases[0]
    (low, high), bits = selector.range, width_of(selector.range)
    results = [_chosen(node, selector, min(max(value, low), high)) for value in range(1 << bits)]
    return [selector, *results] if len(set(results)) > max(2, bits) else None


def _chosen(node: Value, selector: Value, value: int) -> Value:
    """Where a chain of choices leads if the selector has this value."""
    while node.op == "select" and (cases := node.operands[0].cases) and cases[0] is selector:
        _, if_true, if_false = node.operands
        node = if_true if cases[1] >> value & 1 else if_false
    return node


def _is_wiring(node: Value) -> bool:
    """Whether each bit is one of its operand's, perhaps flipped. The LUT that takes it can do that as well."""
    constant = node.operands[-1].constant if node.operands else None
    if node.op == "mul":
        return is_power_of_two(constant)
    if node.op == "add":
        return constant is not None and node.operands[1].zeros >= width_of(node.range) - 1
    return node.op in ("wrap", "given", "within") or (node.op in ("shr", "xor", "and", "or") and constant is not None)


class Circuit:
    def __init__(self, states: Sequence[State], results: Iterable[Field], causes: Mapping[Value, list[Value]]) -> None:
        """`causes` has, for a leaf that a stream or a RAM delivers, the values that ask for it."""
        self.next = {state.node: state.next for state in states}
        self.widths: dict[Value, int] = {}
        """The bits that a value's range needs, or fewer if no user looks at the high ones."""
        self.operands: dict[Value, Sequence[Value]] = {}
        self.multiplexers: set[Value] = set()
        pending = list(results)
        self.results = {node for node, _ in pending}
        while pending:
            node, width = pending.pop()
            width = min(width, width_of(node.range))
            if node not in self.operands:
                self.operands[node] = self._find_operands(node)
            if width > self.widths.get(node, 0):
                self.widths[node] = width
                pending += self.needs(node)
        self.groups = _strong_components({x: [*self.operands[x], *causes.get(x, ())] for x in self.widths})
        """Operands come first. A group of several values is a recurrence."""
        self.wiring = {node for node, *others in self.groups if not others and _is_wiring(node)}
        self._causes = causes
        for factor in (x for node in self.widths if node.detail == "dsp" for x in node.operands):
            while factor in self.wiring and factor.op != "xor":
                factor = self.operands[factor][0]
            self.wiring.discard(factor)  # a DSP cannot flip its inputs

    def sources(self, node: Value) -> list[Value]:
        """What it depends on, seen through wiring."""
        return [self.origin(x) for x in (*self.operands[node], *self._causes.get(node, ()))]

    def origin(self, node: Value) -> Value:
        while node in self.wiring:
            node = self.operands[node][0]
        return node

    def _find_operands(self, node: Value) -> Sequence[Value]:
        if multiplexer := _as_multiplexer(node):
            self.multiplexers.add(node)
            return multiplexer
        if node.op == "state":
            return [self.next[node]]
        return node.operands[1:] if node.op == "given" else node.operands

    def needs(self, node: Value) -> list[Field]:
        """The bits of each operand that the node's own bits depend on."""
        operands, width = self.operands[node], self.widths[node]
        whole = [(x, width_of(x.range)) for x in operands]
        match node.op:
            case "select":
                return [whole[0], *((x, width) for x in operands[1:])]
            case "mul":
                return [(x, max(width - other.zeros, 1)) for x, other in zip(operands, operands[::-1], strict=True)]
            case "shl":
                return [(operands[0], width), whole[1]]
            case "shr":
                return [(operands[0], width + operands[1].range[1]), whole[1]]
            case "eq" | "lt" | "div" | "rem":
                return [(x, width_of(union(*(x.range for x in operands)))) for x in operands]
            case "table":
                return whole
        return [(x, width) for x in operands]


def _strong_components(sources: Mapping[Value, Sequence[Value]]) -> list[list[Value]]:
    """Each comes after those that it depends on, and otherwise in the order in which its values were made."""
    components = nx.condensation(nx.from_dict_of_lists(sources, nx.DiGraph).reverse(copy=False))
    members = {at: sorted(own, key=lambda node: node.number) for at, own in components.nodes(data="members")}
    return [members[at] for at in nx.lexicographical_topological_sort(components, lambda at: members[at][0].number)]
