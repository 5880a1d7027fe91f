"""Reads of constant tables. Each becomes a `table` node: the entries that it can meet, and an address into them."""

from dataclasses import dataclass, replace

import numpy as np

from ...types import Array
from ..dataflow.ranges import Range, Value, intersection
from ..dataflow.values import Values
from ..unsupported import Unsupported
from .parser import TypeLayout

_MOST_ADDRESS_BITS = 24


@dataclass(frozen=True)
class Term:
    """A variable part of an address: `stride` bytes for each unit of `index`."""

    index: Value
    bounds: Range
    stride: int

    @property
    def steps(self) -> range:
        """The index's values, without its low zeros."""
        return range(-(-self.bounds[0] >> self.index.zeros), (self.bounds[1] >> self.index.zeros) + 1)

    @property
    def bits(self) -> int:
        return max(self.steps.stop - self.steps.start - 1, 0).bit_length()


@dataclass(frozen=True)
class Pointer:
    base: str
    """A global constant, a stream, a RAM or a local."""
    offset: int = 0
    terms: tuple[Term, ...] = ()


def _linear(term: Term) -> tuple[int, list[Term]]:
    """The term as an offset and simpler terms, so that the address needs no arithmetic."""
    x, (low, high), stride = term.index, term.bounds, term.stride
    if not x.operands and x.range[0] == x.range[1]:
        return x.range[0] * stride, []
    if x.op not in ("add", "mul"):
        return 0, [term]
    a, b = x.operands
    if b.constant is not None and x.op == "add":
        offset, terms = _linear(Term(a, intersection((low - b.constant, high - b.constant), a.range), stride))
        return offset + b.constant * stride, terms
    if b.constant is not None and b.constant > 0:
        return _linear(Term(a, intersection((low // b.constant, high // b.constant), a.range), stride * b.constant))
    if x.op == "add":
        (first, of_a), (second, of_b) = (_linear(Term(part, part.range, stride)) for part in (a, b))
        if sum(part.bits for part in of_a + of_b) <= term.bits:
            return first + second, of_a + of_b
    return 0, [term]


def element(pointer: Pointer, layout: TypeLayout, indices: list[Value], size: int) -> Pointer:
    """LLVM's getelementptr, into a table of `size` bytes."""
    offset, terms = pointer.offset, list(pointer.terms)
    for level, index in enumerate(indices):
        if level and layout.count is None:
            offset, layout = offset + layout.offsets[index.range[0]], layout.parts[index.range[0]]
            continue
        if level:
            bounds, layout = (0, (layout.count or 1) - 1), layout.parts[0]
        else:
            bounds = -(size // layout.size), size // layout.size
        constant, variable = _linear(Term(index, intersection(bounds, index.range), layout.size))
        offset, terms = offset + constant, terms + variable
    return replace(pointer, offset=offset, terms=tuple(terms))


class Tables:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._addresses: dict[tuple[Term, ...], tuple[Value, Array]] = {}

    def read(self, data: bytes, pointer: Pointer, bits: int) -> Value:
        address, offsets = self._address(pointer.terms)
        size, offsets = bits // 8, offsets + pointer.offset
        inside = (offsets >= 0) & (offsets <= len(data) - size)
        if not inside.any():
            return self._values.undefined
        offsets = np.where(inside, offsets, offsets[inside][0])[: np.flatnonzero(inside)[-1] + 1]
        entries = tuple(int.from_bytes(data[at : at + size], "little", signed=True) for at in offsets.tolist())
        return self._values.make("table", address, detail=entries)

    def _address(self, terms: tuple[Term, ...]) -> tuple[Value, Array]:
        """The terms' low bits side by side, and the offset that each address stands for, if any."""
        if terms not in self._addresses:
            if sum(term.bits for term in terms) > _MOST_ADDRESS_BITS:
                raise Unsupported("it reads a table at an index of unknown range; mask the index to its width")
            values, unused = self._values, -(1 << 48)
            address, offsets = values.false, np.zeros(1, np.int64)
            for term in terms:
                steps, own = np.array(term.steps, np.int64), np.full(1 << term.bits, unused)
                own[steps % len(own)] = (steps << term.index.zeros) * term.stride
                field = values.wrap(values.shr(term.index, values.constant(term.index.zeros)), term.bits, False)
                address = values.bitwise("or", values.shl(address, values.constant(term.bits)), field)
                offsets = np.add.outer(offsets, own).ravel()
            self._addresses[terms] = address, offsets
        return self._addresses[terms]
