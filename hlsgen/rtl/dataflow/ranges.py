"""Values as nodes of a graph, and the range of integers that each can take.

A node stands for a mathematical integer. Nothing overflows unless a `wrap` node says so, and so a node's
range gives the width of its wires.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Range = tuple[int, int]
"""The lowest and the highest value."""
_REFINED_LEVELS = 4


@dataclass(eq=False, slots=True)
class Value:
    number: int
    """Larger than its operands' numbers."""
    op: str
    operands: tuple["Value", ...]
    detail: Any
    """A constant's value, a wrap's (width, signed), a table's entries, or the name of a state or an input."""
    range: Range
    zeros: int = 0
    """How many low bits are always zero."""
    cases: tuple["Value", int] | None = None
    """For a condition on one small number alone: that number, and a bit for each value at which it holds."""
    facts: dict[bool, dict["Value", bool]] | None = None

    @property
    def constant(self) -> int | None:
        return self.range[0] if self.op == "constant" else None

    @property
    def is_bit(self) -> bool:
        return self.range[0] >= 0 and self.range[1] <= 1


def width_of(range: Range) -> int:
    """In two's complement if the range has negative values."""
    low, high = range
    return max(high.bit_length(), 1) if low >= 0 else max((~low).bit_length(), max(high, 0).bit_length()) + 1


def full_range(width: int, signed: bool) -> Range:
    return (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)


def union(*ranges: Range) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def intersection(a: Range, b: Range) -> Range:
    """Ranges that do not meet belong to code that never runs, so any answer will do for them."""
    low, high = max(a[0], b[0]), min(a[1], b[1])
    return (low, high) if low <= high else (b[0], b[0]) if a[1] < b[0] else (b[1], b[1])


def wrapped(value: int, width: int, signed: bool) -> int:
    low = full_range(width, signed)[0]
    return (value - low) % (1 << width) + low


def _quotient(a: int, b: int) -> int:
    """Rounded towards zero, as in C."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


def _span(*values: int) -> Range:
    return min(values), max(values)


def _bitwise_range(op: str, a: Range, b: Range) -> Range:
    if a[0] == a[1] and b[0] == b[1]:
        return _span({"and": a[0] & b[0], "or": a[0] | b[0], "xor": a[0] ^ b[0]}[op])
    if op == "and" and max(a[0], b[0]) >= 0:
        return 0, min(high for low, high in (a, b) if low >= 0)
    both = union(a, b)
    low, high = full_range(width_of(both), both[0] < 0)
    if both[0] < 0:
        return low, high
    return max(a[0], b[0]) if op == "or" else 0, min(high, a[1] + b[1])


def range_of(op: str, detail: Any, operands: Sequence[Range]) -> Range:
    """The range of an operation's result. It is exact where the operands are constants."""
    a, b = operands[0], operands[-1]
    match op:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "mul":
            return _span(*(x * y for x in a for y in b))
        case "products":
            each = [range_of("mul", None, pair) for pair in zip(operands[::2], operands[1::2], strict=True)]
            return sum(low for low, _ in each), sum(high for _, high in each)
        case "shl":
            return _span(*(x << max(y, 0) for x in a for y in b))
        case "shr":
            return _span(*(x >> max(y, 0) for x in a for y in b))
        case "div":
            return _span(*(_quotient(x, y) for x in a for y in b)) if b[0] > 0 else _span(*a, -a[0], -a[1])
        case "rem":
            if a[0] == a[1] and b[0] == b[1]:
                return _span(a[0] - _quotient(a[0], b[0]) * b[0])
            largest = max(-b[0], b[1], 1) - 1
            return max(min(a[0], 0), -largest), min(max(a[1], 0), largest)
        case "and" | "or" | "xor":
            return _bitwise_range(op, a, b)
        case "not":
            return 1 - a[1], 1 - a[0]
        case "eq":
            return int(a[0] == a[1] == b[0] == b[1]), int(a[0] <= b[1] and b[0] <= a[1])
        case "lt":
            return int(a[1] < b[0]), int(a[0] < b[1])
        case "wrap":
            low, high = wrapped(a[0], *detail), wrapped(a[1], *detail)
            return (low, high) if high - low == a[1] - a[0] else full_range(*detail)
        case "within":
            return intersection(detail, a)
        case "select":
            return operands[1] if a[0] else union(operands[1], b) if a[1] else b
        case "given":
            return b
    assert op == "table", op
    return _span(*detail)


def facts_of(condition: Value, holds: bool = True) -> dict[Value, bool]:
    """The conditions whose outcome follows from this one's."""
    if condition.facts is None:
        condition.facts = {}
    if holds not in condition.facts:
        facts: dict[Value, bool] = {}
        pending = [(condition, holds)]
        while pending:
            node, outcome = pending.pop()
            if node not in facts:
                facts[node] = outcome
                if node.op == "not":
                    pending.append((node.operands[0], not outcome))
                elif node.op == ("and" if outcome else "or") and all(x.is_bit for x in node.operands):
                    pending += [(x, outcome) for x in node.operands]
        condition.facts[holds] = facts
    return condition.facts[holds]


def _limits(facts: Mapping[Value, bool], ranges: Mapping[Value, Range]) -> dict[Value, Range]:
    """What the facts say of the ranges of the values that they compare."""
    limits: dict[Value, Range] = {}
    for fact, holds in facts.items():
        limits[fact] = int(holds), int(holds)
        if fact.op not in ("lt", "eq"):
            continue
        x, y = fact.operands
        a, b = (limits.get(node) or ranges.get(node, node.range) for node in (x, y))
        if fact.op == "lt" and holds:
            limits[x], limits[y] = intersection((a[0], b[1] - 1), a), intersection((a[0] + 1, b[1]), b)
        elif fact.op == "lt":
            limits[x], limits[y] = intersection((b[0], a[1]), a), intersection((b[0], a[1]), b)
        elif holds:
            limits[x] = intersection(a, b)
        elif b[0] == b[1] and a[0] < a[1]:
            limits[x] = a[0] + (a[0] == b[0]), a[1] - (a[1] == b[0])
    return limits


def _limited(node: Value, limits: Mapping[Value, Range], ranges: Mapping[Value, Range], levels: int) -> Range:
    known = ranges.get(node, node.range)
    if node in limits:
        return intersection(limits[node], known)
    if not levels or not node.operands or node.op == "table":
        return known
    operands = [_limited(x, limits, ranges, levels - 1) for x in node.operands]
    return intersection(range_of(node.op, node.detail, operands), known)


def refined_range(op: str, detail: Any, operands: Sequence[Value], ranges: Mapping[Value, Range]) -> Range:
    """As `range_of`, but each side of a choice is limited by its condition. `ranges` overrides the nodes' own."""
    known = [ranges.get(x, x.range) for x in operands]
    if op in ("select", "given"):
        for side, holds in zip(range(1, len(operands)), (True, False), strict=False):
            if known[side][0] < known[side][1]:
                limits = _limits(facts_of(operands[0], holds), ranges)
                known[side] = _limited(operands[side], limits, ranges, _REFINED_LEVELS)
    return range_of(op, detail, known)
