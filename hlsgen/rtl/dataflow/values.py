"""Builds the graph of one iteration's values, and simplifies each as it is made."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from ...design.model.delays import INPUTS_OF_A_LUT
from .ranges import Range, Value, facts_of, full_range, intersection, range_of, refined_range, width_of

LARGEST_SELECTOR = 255
_ALL_ZEROS = 128
_LEVELS_OF_CHOICES = 64


def _low_zeros(op: str, operands: Sequence[Value]) -> int:
    zeros = [x.zeros for x in operands]
    match op:
        case "mul":
            return sum(zeros)
        case "and":
            return max(zeros)
        case "add" | "sub" | "or" | "xor" | "wrap" | "within":
            return min(zeros)
        case "select" | "given":
            return min(zeros[1:])
    return 0


def _every_case(selector: Value) -> int:
    return (2 << selector.range[1]) - (1 << selector.range[0])


def _cases_of(op: str, operands: Sequence[Value]) -> tuple[Value, int] | None:
    """See `Value.cases`."""
    a, b = operands[0], operands[-1]
    if op in ("eq", "lt") and b.constant is not None and a.range[0] >= 0 and a.range[1] <= LARGEST_SELECTOR:
        limit = min(max(b.constant, -1), LARGEST_SELECTOR + 1)
        return a, _every_case(a) & (0 if limit < 0 else 1 << limit if op == "eq" else (1 << limit) - 1)
    if op in ("not", "and", "or") and a.cases and b.cases and a.cases[0] is b.cases[0]:
        selector, x, y = a.cases[0], a.cases[1], b.cases[1]
        return selector, {"not": _every_case(selector) & ~x, "and": x & y, "or": x | y}[op]
    return None


def is_power_of_two(value: int | None) -> bool:
    return value is not None and value > 0 and value.bit_count() == 1


def assuming(facts: Mapping[Value, bool], x: Value) -> Value:
    """The value without the choices that the facts decide."""
    while x.op == "select" and x.operands[0] in facts:
        x = x.operands[1 if facts[x.operands[0]] else 2]
    return x


class Values:
    """Equal operations on equal operands are one node."""

    def __init__(self, interval: int = 1) -> None:
        """The interval is the clocks over which multipliers are shared."""
        self.interval = interval
        self._nodes: dict[tuple[str, tuple[Value, ...], Any], Value] = {}
        self._rebuilt: dict[Value, dict[Value, Value]] = {}
        self.false, self.true = self.constant(0), self.constant(1)
        self.undefined = self.leaf("undefined", None, (0, 0))

    def leaf(self, op: str, detail: Any, range: Range) -> Value:
        return self._nodes.setdefault((op, (), detail), Value(len(self._nodes), op, (), detail, range))

    def constant(self, value: int) -> Value:
        node = self.leaf("constant", value, (value, value))
        node.zeros = (value & -value).bit_length() - 1 if value else _ALL_ZEROS
        return node

    def make(self, op: str, *operands: Value, detail: Any = None) -> Value:
        key = op, operands, detail
        if key not in self._nodes:
            low, high = refined_range(op, detail, operands, {})
            cases = _cases_of(op, operands)
            if cases and cases[1] in (0, _every_case(cases[0])):
                low = high = int(cases[1] != 0)
            if low == high:
                return self.constant(low)
            zeros = _low_zeros(op, operands)
            self._nodes[key] = Value(len(self._nodes), op, operands, detail, (low, high), zeros, cases)
        return self._nodes[key]

    def _commutative(self, a: Value, b: Value) -> tuple[Value, Value]:
        """In a fixed order, with a constant last."""
        return (b, a) if (a.op == "constant", a.number) > (b.op == "constant", b.number) else (a, b)

    def offset_of(self, x: Value) -> tuple[Value, int]:
        """The value as another plus a constant."""
        if x.op == "add" and x.operands[1].constant is not None:
            return x.operands[0], x.operands[1].constant
        return x, 0

    def add(self, a: Value, b: Value) -> Value:
        a, b = self._commutative(a, b)
        if b.constant is not None:
            a, offset = self.offset_of(a)
            b = self.constant(b.constant + offset)
        if b.constant == 0:
            return a
        if b.constant is not None and a.op == "sub" and a.operands[0].constant is not None:
            return self.make("sub", self.constant(a.operands[0].constant + b.constant), a.operands[1])
        if b.constant is not None and self._floor_of(a) == -b.constant:
            return self.rectified(self.add(a.operands[2], b))
        if any(x.range[0] >= 0 and x.range[1].bit_length() <= y.zeros for x, y in ((a, b), (b, a))) and b.operands:
            return self.make("or", a, b)  # no carries
        return self.make("add", a, b)

    def rectified(self, x: Value) -> Value:
        """The larger of the value and zero. Its own sign decides, so this takes no comparator."""
        return self.select(self.make("lt", x, self.false), self.false, x)

    def _floor_of(self, x: Value) -> int | None:
        """If the value is the larger of a constant and its last operand: that constant."""
        if x.op != "select" or x.operands[0].op != "lt" or x.operands[1].constant is None:
            return None
        condition, floor, other = x.operands
        is_rectified = floor is self.false and condition.operands == (other, floor)
        return floor.constant if is_rectified or condition is self.less(other, floor) else None

    def _above(self, x: Value, bits: int) -> Value:
        """A value that is the same but for that many low bits. So a Relu and a rounding share the adder before them."""
        if x.op in ("shr", "mul") and (by := x.operands[1]).constant:
            if x.op == "shr":
                return self.make("shr", self._above(x.operands[0], bits + by.constant), by)
            if is_power_of_two(by.constant) and by.zeros < bits:
                return self.mul(self._above(x.operands[0], bits - by.zeros), by)
        larger, offset = self.offset_of(x)
        if not offset or (floor := self._floor_of(larger)) is None:
            return x
        lost = (floor + offset) % (1 << bits)
        rounded = self.rectified(self.add(larger.operands[2], self.constant(lost - floor)))
        return self.add(rounded, self.constant(floor + offset - lost))

    def sum(self, terms: Sequence[Value]) -> Value:
        """A balanced tree. A running total is added last, so that its recurrence holds one adder.

        Other terms may come from a state too, as those of a stored vector do. The total is the widest.
        """
        terms = self._with_shared_products(terms) if self.interval > 1 else terms
        totals = sorted(filter(_is_carried, terms), key=lambda x: x.range[1] - x.range[0])[-1:]
        level = [x for x in terms if x.constant is None]
        for total in totals:
            level.remove(total)
        if offset := sum(x.constant or 0 for x in terms):
            level.append(self.constant(offset))
        while len(level) > 1:
            level = [reduce(self.add, level[at : at + 2]) for at in range(0, len(level), 2)]
        return reduce(self.add, level + totals, self.false)

    def _with_shared_products(self, terms: Sequence[Value]) -> list[Value]:
        """As many products as one multiplier has clocks for become one node, whose operands are pairs of factors."""
        factors = [x for term in terms if term.detail == "dsp" for x in term.operands]
        shared = [factors[at : at + 2 * self.interval] for at in range(0, len(factors), 2 * self.interval)]
        return [term for term in terms if term.detail != "dsp"] + [
            self.make("products", *own) if len(own) > 2 else self.mul_in_dsps(*own) for own in shared
        ]

    def sub(self, a: Value, b: Value) -> Value:
        if b.constant is not None:
            return self.add(a, self.constant(-b.constant))
        return self.false if a is b else self.make("sub", a, b)

    def mul(self, a: Value, b: Value) -> Value:
        a, b = self._commutative(a, b)
        if b.constant is None and (a.is_bit or b.is_bit):
            return self.select(a, b, self.false) if a.is_bit else self.select(b, a, self.false)
        return a if b.constant == 1 else self.make("mul", a, b)

    def mul_in_dsps(self, a: Value, b: Value) -> Value:
        return self.make("mul", *self._commutative(a, b), detail="dsp")

    def mul_in_luts(self, a: Value, b: Value) -> Value:
        """Adds the wider factor once for each bit of the other, unless a table of all products is one LUT deep."""
        a, b = sorted((a, b), key=lambda x: (x.constant is not None, -width_of(x.range)))
        bits, signed = width_of(b.range), b.range[0] < 0
        if width_of(a.range) + bits <= INPUTS_OF_A_LUT:
            return self.mul(a, b)
        rows = [self.mul(self.wrap(self.shr(b, self.constant(at)), 1, False), a) for at in range(bits)]

        def total(first: int, end: int) -> Value:
            if end - first == 1:
                return rows[first]
            middle = (first + end + 1) // 2
            is_sign = signed and middle == bits - 1
            upper = self.shl(total(middle, end), self.constant(middle - first))
            return (self.sub if is_sign else self.add)(total(first, middle), upper)

        whole = total(0, bits) if bits > 1 or not signed else self.sub(self.false, rows[0])
        return self.within(whole, range_of("mul", None, (a.range, b.range)))

    def within(self, x: Value, range: Range) -> Value:
        """A value that is known to lie in that range."""
        return x if intersection(range, x.range) == x.range else self.make("within", x, detail=range)

    def shl(self, x: Value, amount: Value) -> Value:
        if amount.constant is not None:
            return self.mul(x, self.constant(1 << amount.constant))
        return self.make("shl", x, amount)

    def shr(self, x: Value, amount: Value) -> Value:
        if amount.constant is None:
            return self.make("shr", x, amount)
        if amount.constant == 0:
            return x
        return self._divided(x, amount.constant) or self.make("shr", self._above(x, amount.constant), amount)

    def _divided(self, x: Value, bits: int) -> Value | None:
        """LLVM extends a sign by shifting up and down, and moves offsets between the two. This takes them out again."""
        if x.zeros < bits:
            return None
        if x.constant is not None:
            return self.constant(x.constant >> bits)
        if x.op == "mul" and x.operands[1].constant and x.operands[1].zeros >= bits:
            return self.mul(x.operands[0], self.constant(x.operands[1].constant >> bits))
        if x.op in ("add", "sub") and any(each.constant is not None for each in x.operands):
            a, b = (self._divided(each, bits) for each in x.operands)
            return a and b and (self.add if x.op == "add" else self.sub)(a, b)
        return None

    def divide(self, op: str, a: Value, b: Value) -> Value:
        """`div` or `rem`."""
        if a.range[0] >= 0 and is_power_of_two(b.constant):
            return self.shr(a, self.constant(b.zeros)) if op == "div" else self.wrap(a, b.zeros, False)
        return self.make(op, a, b)

    def wrap(self, x: Value, width: int, signed: bool) -> Value:
        if not width:
            return self.false
        low, high = full_range(width, signed)
        if low <= x.range[0] and x.range[1] <= high:
            return x
        if x.op == "wrap" and x.detail[0] >= width:
            return self.wrap(x.operands[0], width, signed)
        return self.make("wrap", x, detail=(width, signed))

    def bitwise(self, op: str, a: Value, b: Value) -> Value:
        """`and`, `or` or `xor`."""
        a, b = self._commutative(a, b)
        if op == "and" and b.constant is not None and is_power_of_two(b.constant + 1):
            return self.wrap(a, b.constant.bit_length(), False)
        if op == "and" and b.constant and b.zeros:
            a = self._above(a, b.zeros)
        if op != "and" and b.constant == 0:
            return a
        if op != "xor" and a is b:
            return a
        if op == "xor" and a.is_bit and b.constant == 1:
            return self.negated(a)
        if op != "xor" and a.is_bit and b.is_bit:
            neutral = op == "and"
            of_a, of_b = facts_of(a, neutral), facts_of(b, neutral)
            if any(of_a.get(fact, holds) != holds for fact, holds in of_b.items()):
                return self.constant(int(not neutral))
            if b in of_a or a in of_b:
                return a if b in of_a else b
        return self.make(op, a, b)

    def both(self, a: Value, b: Value) -> Value:
        return self.bitwise("and", a, b)

    def any(self, conditions: Iterable[Value]) -> Value:
        return reduce(lambda a, b: self.bitwise("or", a, b), conditions, self.false)

    def negated(self, x: Value) -> Value:
        return x.operands[0] if x.op == "not" else self.make("not", x)

    def equal(self, a: Value, b: Value) -> Value:
        a, b = self._commutative(a, b)
        if b.constant is None:
            return self.true if a is b else self.make("eq", a, b)
        a, offset = self.offset_of(a)
        value = b.constant - offset
        if a.op == "and" and value == 0 and is_power_of_two(a.operands[1].constant):
            a = self.wrap(self.shr(a.operands[0], self.constant(a.operands[1].zeros)), 1, False)
        if a.is_bit and value in (0, 1):
            return a if value else self.negated(a)
        return self.make("eq", a, self.constant(value))

    def less(self, a: Value, b: Value) -> Value:
        if a.constant is not None and b.constant is None:
            return self.negated(self.less(b, self.constant(a.constant + 1)))
        if b.constant is None:
            return self.make("lt", a, b)
        a, offset = self.offset_of(a)
        limit = b.constant - offset
        if limit == a.range[1]:  # needs no carry chain
            return self.negated(self.equal(a, self.constant(limit)))
        if limit == a.range[0] + 1:
            return self.equal(a, self.constant(limit - 1))
        return self.make("lt", a, self.constant(limit))

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        """`a` if the condition holds, else `b`."""
        if condition.op == "not":
            return self.select(condition.operands[0], b, a)
        if not condition.operands and condition.range[0] == condition.range[1]:
            return a if condition.range[0] else b
        a, b = self._side(condition, True, a), self._side(condition, False, b)
        if a is b or self.undefined in (a, b):
            return b if a is self.undefined else a
        if a.is_bit and b.is_bit and a.constant is not None:
            return self.any([condition, b]) if a.constant else self.both(self.negated(condition), b)
        if a.is_bit and b.is_bit and b.constant is not None:
            return self.any([self.negated(condition), a]) if b.constant else self.both(condition, a)
        return self.make("select", condition, a, b)

    def _side(self, condition: Value, holds: bool, x: Value) -> Value:
        facts = facts_of(condition, holds)
        x = assuming(facts, x)
        return self.constant(int(facts[x])) if x in facts else x

    def choose(self, options: Sequence[tuple[Value, Value]]) -> Value:
        """The value beside the one condition that holds. If none does, any."""
        conditions: dict[Value, list[Value]] = {}
        for condition, value in options:
            if condition is not self.false and value is not self.undefined:
                conditions.setdefault(value, []).append(condition)
        result = self.undefined
        for value in sorted(conditions, key=lambda value: -len(conditions[value])):
            result = value if result is self.undefined else self.select(self.any(conditions[value]), value, result)
        return result

    def where(self, condition: Value, x: Value) -> Value:
        """The value as it is where the condition holds. Unlike `assuming`, this looks below undecided choices.

        That frees a beat from the stale values that its variable holds in the clocks in which it is not used.
        """
        facts, rebuilt = facts_of(condition), self._rebuilt.setdefault(condition, {})

        def rebuild(node: Value, levels: int) -> Value:
            if node in facts:
                return self.constant(int(facts[node]))
            is_logic = node.op in ("not", "and", "or") and all(operand.is_bit for operand in node.operands)
            if not levels or not (is_logic or node.op == "select"):
                return node
            if node not in rebuilt:
                operands = [rebuild(operand, levels - 1) for operand in node.operands]
                if node.op == "select":
                    rebuilt[node] = self.select(*operands)
                else:
                    rebuilt[node] = self.negated(*operands) if node.op == "not" else self.bitwise(node.op, *operands)
            return rebuilt[node]

        return rebuild(x, _LEVELS_OF_CHOICES)

    def given(self, condition: Value, x: Value) -> Value:
        """A value that matters only where the condition holds. That can narrow its range."""
        return x if condition is self.true or not x.operands else self.make("given", condition, x)


def _is_carried(x: Value, levels: int = 3) -> bool:
    """Whether the value is a state, perhaps wrapped or chosen."""
    if x.op in ("wrap", "select") and levels:
        return any(_is_carried(source, levels - 1) for source in x.operands[-2:])
    return x.op == "state"
