"""Lays out the adders of a product, given the sums that its outputs share.

No value in the graph is ever negative. An input is raised by a constant, and a term is subtracted by adding it with
its bits flipped. Each output takes all those constants off again at once. So no sign is extended, and an adder needs
logic only for the bits in which its two terms overlap.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....types import Array, signed_bits
from .sharing import Term, find_sharing


class Input(NamedTuple):
    """Its codes are `low`, `low + 2**zeros` and so on, up to `high`."""

    low: int
    high: int
    zeros: int

    @property
    def lift(self) -> int:
        """What makes its shifted code no less than zero. For one with a sign, that only flips the top bit."""
        low, high = self.low >> self.zeros, self.high >> self.zeros
        return 0 if low >= 0 else -low if high <= 0 else 1 << signed_bits(low, high) - 1


@dataclass(eq=False, slots=True)
class Value:
    """An input or an adder. It is `constant` plus the inputs, each times its factor."""

    name: str
    factors: dict[int, int]
    constant: int
    low: int
    high: int
    level: int = 0
    """The adders on the longest path to it."""
    operands: tuple[Operand, ...] = ()

    @property
    def bits(self) -> int:
        return self.high.bit_length()


class Operand(NamedTuple):
    value: Value
    shift: int
    sign: int
    """In an adder, -1 stands for flipped bits."""

    @property
    def top(self) -> int:
        return self.shift + self.value.bits


class Output(NamedTuple):
    term: Operand | None
    constant: int


@dataclass(frozen=True, eq=False)
class AdderGraph:
    inputs: dict[int, tuple[Value, Input]]
    """By place, those that count."""
    adders: list[Value]
    outputs: list[Output]

    @property
    def levels(self) -> int:
        return max((adder.level for adder in self.adders), default=0)

    @property
    def logic_bits(self) -> int:
        return sum(_logic_bits(*adder.operands) for adder in self.adders)

    @property
    def value_bits(self) -> int:
        return sum(adder.bits for adder in self.adders)


def _logic_bits(a: Operand, b: Operand) -> int:
    """Those in which the terms overlap, and those of a flipped term that lie below the other."""
    overlap = max(min(a.top, b.top) - max(a.shift, b.shift), 0)
    return b.value.bits if b.sign < 0 else overlap


def adder_graph(weights: Array, inputs: tuple[Input, ...]) -> AdderGraph:
    """The weights are by group, output and input. The planner may ask for one graph many times."""
    return _cached_graph(weights.astype(np.int64).tobytes(), weights.shape, inputs)


@lru_cache(maxsize=256)
def _cached_graph(weights: bytes, shape: tuple[int, ...], inputs: tuple[Input, ...]) -> AdderGraph:
    return _Builder(inputs).graph(np.frombuffer(weights, np.int64).reshape(shape))


class _Builder:
    """It counts in the inputs' shifted codes."""

    def __init__(self, inputs: tuple[Input, ...]) -> None:
        self._inputs = inputs
        self._ends = [(x.low >> x.zeros, x.high >> x.zeros) for x in inputs]
        self._adders: list[Value] = []

    def graph(self, weights: Array) -> AdderGraph:
        inputs, (groups, outputs, length) = self._inputs, weights.shape
        varies = np.array([x.low < x.high for x in inputs]).reshape(groups, 1, length)
        sharing = find_sharing(weights * varies, [(x.high - x.low, 1 << x.zeros) for x in inputs])
        sources = [self._value(f"x{at}", {at: 1}, x.lift) for at, x in enumerate(inputs)]
        known = {at: Operand(value, inputs[at].zeros, 1) for at, value in enumerate(sources)}

        def total(terms: list[Term]) -> Operand:
            found = ((known[term.value], term) for term in terms)
            return self._sum([Operand(x.value, x.shift + term.shift, x.sign * term.sign) for x, term in found])

        for number, terms in sharing.shared.items():
            known[number] = total(terms)
        results = []
        for at, (terms, row) in enumerate(zip(sharing.outputs, weights.reshape(-1, length).tolist(), strict=True)):
            first_input = at // outputs * length
            results.append(self._output(total(terms) if terms else None, dict(enumerate(row, first_input))))
        for adder in self._adders:
            adder.factors.clear()  # most of the graph's memory
        used = np.flatnonzero((weights * varies).any(1)).tolist()
        return AdderGraph({at: (sources[at], inputs[at]) for at in used}, self._adders, results)

    def _output(self, term: Operand | None, row: dict[int, int]) -> Output:
        """With the constant that makes the term the row's product."""
        scale = term.sign * 2**term.shift if term else 0
        factors, constant = (term.value.factors, -scale * term.value.constant) if term else ({}, 0)
        wanted: dict[int, int] = {}
        for at, weight in row.items():
            x = self._inputs[at]
            constant += weight * (x.low if x.low == x.high else x.low % (1 << x.zeros))
            wanted |= {at: weight << x.zeros} if weight and x.low < x.high else {}
        assert wanted == {at: scale * factor for at, factor in factors.items() if factor}, "the solver's graph is wrong"
        return Output(term, int(constant))

    def _value(self, name: str, factors: dict[int, int], constant: int) -> Value:
        low = high = constant
        for at, factor in factors.items():
            ends = self._ends[at]
            low, high = low + factor * ends[factor < 0], high + factor * ends[factor > 0]
        return Value(name, factors, constant, low, high)

    def _sum(self, terms: list[Operand]) -> Operand:
        """A tree of the fewest levels. In each, the terms that are ready pair off by sign and size."""
        level = 0
        while len(terms) > 1:
            ready = sorted((x for x in terms if x.value.level <= level), key=lambda x: (x.sign * x.top, x.shift))
            terms = [x for x in terms if x.value.level > level]
            if len(ready) % 2:
                terms.append(max(ready, key=lambda x: x.top))
                ready.remove(terms[-1])
            terms += map(self._add, ready[::2], ready[1::2])
            level += 1
        return terms[0]

    def _add(self, a: Operand, b: Operand) -> Operand:
        """Of two signs, the term that ends lower is flipped."""
        a, b = (a, b) if (a.top, -a.shift) >= (b.top, -b.shift) else (b, a)
        shift, sign = min(a.shift, b.shift), a.sign
        operands = tuple(Operand(x.value, x.shift - shift, x.sign * sign) for x in (a, b))
        factors, constant = dict[int, int](), 0
        for value, by, own_sign in operands:
            constant += (value.constant if own_sign > 0 else (1 << value.bits) - 1 - value.constant) << by
            for at, factor in value.factors.items():
                factors[at] = factors.get(at, 0) + (own_sign * factor << by)
        adder = self._value(f"s{len(self._adders)}", factors, constant)
        adder.level, adder.operands = 1 + max(a.value.level, b.value.level), operands
        self._adders.append(adder)
        return Operand(adder, shift, sign)
