"""The optimizer on seeded random programs, against Python's integers on every input. Only the last test needs XLS."""

import itertools
import operator
import random
from functools import cache

import pytest

from hlsgen.rtl.dataflow.circuit import Circuit
from hlsgen.rtl.dataflow.ranges import width_of
from hlsgen.rtl.dataflow.states import State, reachable_ranges
from hlsgen.rtl.dataflow.values import Values
from hlsgen.rtl.tools import render
from hlsgen.rtl.xls.body import Body

CONSTANTS = (-37, -8, -3, -1, 0, 1, 2, 3, 4, 5, 7, 8, 11, 15, 16, 85, 683)
RANGES = ((0, 1), (0, 7), (-4, 3), (2, 6), (-9, -5), (0, 4), (-1, 0), (125, 130))


def wrap(x, width, signed):
    x %= 1 << width
    return x - (1 << width) if signed and x >> width - 1 else x


def quotient(a, b):
    return -(-a // b) if a < 0 else a // b


MEANINGS = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "lt")},
    **{"and": operator.and_, "or": operator.or_, "shl": operator.lshift, "shr": operator.rshift},
    **{"div": quotient, "rem": lambda a, b: a - quotient(a, b) * b},
    **{"not": lambda x: 1 - x, "select": lambda condition, a, b: a if condition else b},
}


class Program:
    """Each term is a node, with the value that it must have for each combination of the inputs."""

    def __init__(self, seed, steps=40):
        self.rng, self.values = random.Random(seed), Values()
        self.inputs = [self.values.leaf("lane", at, self.rng.choice(RANGES)) for at in range(3)]
        self.points = list(itertools.product(*(range(x.range[0], x.range[1] + 1) for x in self.inputs)))
        self.terms = [(x, [point[at] for point in self.points]) for at, x in enumerate(self.inputs)]
        self.conditions = [self.comparison()]
        for _ in range(steps):
            if self.rng.random() < 0.35:
                self.conditions.append(self.rng.choice([self.comparison, self.logic])())
                self.terms.append(self.conditions[-1])
            elif width_of((term := self.rng.choice([self.arithmetic, self.shift, self.choice])())[0].range) < 40:
                self.terms.append(term)

    def constant(self, value):
        return self.values.constant(value), [value] * len(self.points)

    def any(self):
        return self.constant(self.rng.choice(CONSTANTS)) if self.rng.random() < 0.3 else self.rng.choice(self.terms)

    def apply(self, build, meaning, *terms):
        nodes, columns = zip(*terms, strict=True)
        return build(*nodes), [int(meaning(*row)) for row in zip(*columns, strict=True)]

    def wrapped(self, term, *form):
        return self.apply(lambda x: self.values.wrap(x, *form), lambda x: wrap(x, *form), term)

    def bitwise(self, a, b):
        op = self.rng.choice(["and", "or", "xor"])
        return self.apply(lambda a, b: self.values.bitwise(op, a, b), MEANINGS[op], a, b)

    def comparison(self):
        build, meaning = self.rng.choice([(self.values.equal, operator.eq), (self.values.less, operator.lt)])
        term = self.rng.choice(self.terms[: self.rng.choice([3, None])])
        other = self.any() if self.rng.random() < 0.4 else self.constant(self.rng.choice(term[1]))
        return self.apply(build, meaning, *self.rng.sample([term, other], 2))

    def logic(self):
        a, b = self.rng.choices(self.conditions, k=2)
        return self.apply(self.values.negated, operator.not_, a) if self.rng.random() < 0.3 else self.bitwise(a, b)

    def arithmetic(self):
        op, a, b = self.rng.choice(["add", "sub", "mul", "sum", "wrap", "bitwise"]), self.any(), self.any()
        if op == "sum":
            return self.apply(lambda *terms: self.values.sum(terms), lambda *terms: sum(terms), a, b, self.any())
        if op == "wrap":
            return self.wrapped(a, self.rng.randint(1, 9), self.rng.random() < 0.5)
        return self.bitwise(a, b) if op == "bitwise" else self.apply(getattr(self.values, op), MEANINGS[op], a, b)

    def shift(self):
        op, amount = self.rng.choice(["shl", "shr", "div", "rem"]), self.wrapped(self.any(), 2, False)
        if op in ("shl", "shr"):
            return self.apply(getattr(self.values, op), MEANINGS[op], self.any(), amount)
        divisor = self.apply(self.values.add, operator.add, amount, self.constant(1))
        return self.apply(lambda a, b: self.values.divide(op, a, b), MEANINGS[op], self.any(), divisor)

    def choice(self):
        term = self.any()
        for condition in self.rng.choices(self.conditions, k=self.rng.randint(1, 4)):
            term = self.apply(self.values.select, MEANINGS["select"], condition, self.any(), term)
        return term


def evaluator(leaves):
    """The graph's own meaning, in which every node must keep within its range and its low zeros."""

    @cache
    def value_of(node):
        if node in leaves or node.op == "constant":
            return leaves.get(node, node.detail)
        operands = map(value_of, node.operands)
        value = wrap(*operands, *node.detail) if node.op == "wrap" else int(MEANINGS[node.op](*operands))
        assert node.range[0] <= value <= node.range[1] and value % (1 << node.zeros) == 0, node.op
        return value

    return value_of


@pytest.mark.parametrize("seed", range(40))
def test_simplifying_keeps_every_value_and_ranges_hold_them(seed):
    program = Program(seed)
    condition, holds = program.conditions[-1]
    specialized = [program.values.where(condition, node) for node, _ in program.terms]
    for at, point in enumerate(program.points):
        value_of = evaluator(dict(zip(program.inputs, point, strict=True)))
        expected = [column[at] for _, column in program.terms]
        assert [value_of(node) for node, _ in program.terms] == expected
        assert not holds[at] or list(map(value_of, specialized)) == expected


@pytest.mark.parametrize("seed", range(40))
def test_a_state_stays_within_the_range_that_was_found(seed):
    """Two counters that step, turn back or stand still, by comparisons with constants and with each other."""
    rng, values = random.Random(seed), Values()
    nodes = [values.leaf("state", name, (-128, 127)) for name in "ab"]
    states = []
    for node, other in zip(nodes, nodes[::-1], strict=True):
        start, step, end = (values.constant(rng.randint(*ends)) for ends in ((-5, 5), (-2, 3), (-20, 40)))
        turns = rng.choice([values.equal(node, end), values.less(end, node), values.less(node, other)])
        following = values.select(turns, start, values.wrap(values.add(node, step), 8, True))
        states.append(State(node, start.constant, values.select(values.equal(other, end), node, following)))
    ranges, now = reachable_ranges(states), {state.node: state.initial for state in states}
    for _ in range(300):
        assert all(ranges[node][0] <= value <= ranges[node][1] for node, value in now.items())
        value_of = evaluator(now)
        now = {state.node: value_of(state.next) for state in states}


def test_a_counter_gets_no_more_bits_than_it_needs():
    values = Values()
    count = values.leaf("state", "count", (-(1 << 31), (1 << 31) - 1))
    following = values.select(values.equal(count, values.constant(99)), values.false, values.add(count, values.true))
    assert reachable_ranges([State(count, 0, following)]) == {count: (0, 99)}


@pytest.mark.parametrize("seed", range(40))
def test_the_narrowed_logic_gives_the_bits_that_are_asked_for(seed):
    xls = pytest.importorskip("xls")
    program = Program(seed)
    fields = [(node, program.rng.randint(1, width_of(node.range) + 2)) for node, _ in program.terms]
    circuit = Circuit([], fields, {})
    body = Body(circuit, "test")
    for (node,) in circuit.groups:
        if node.operands:
            body.define(node)
    result = body.pack(fields)
    block = {"parameters": list(body.parameters.values()), "lines": body.lines, "result": result}
    function = xls.Package.parse_ir(render("xls/block.ir", block=block)).get_function("logic")
    for at in program.rng.sample(range(len(program.points)), min(len(program.points), 25)):
        given = dict(zip(program.inputs, program.points[at], strict=True))
        arguments = [xls.Value.make_ubits(x.width, given[node] % (1 << x.width)) for node, x in body.parameters.items()]
        word = int(str(function.interpret(arguments)).partition(":")[2].rstrip(">"), 0)
        for (node, width), (_, column) in zip(fields, program.terms, strict=True):
            assert word % (1 << width) == column[at] % (1 << width), node.op
            word >>= width
