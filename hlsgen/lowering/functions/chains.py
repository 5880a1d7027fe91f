"""Chains of functions of one value. One table serves a chain that would otherwise take several, or a product too."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...graph.elementwise import Arithmetic
from ...graph.node import Node, current_layers, named
from ...graph.real import FloatOperation, Pointwise, RealTensor, evaluate, pointwise
from .tables import TABLE_BITS, fit_table

Chain = tuple[Pointwise, ...]
FITTED = ("sigmoid", "tanh", "erf", "gelu", "softplus", "hard_swish")
"""The functions that have no other form than a fitted table."""
_LONGEST_CHAIN = 32


def _steps(chain: Sequence[Pointwise]) -> Iterator[Pointwise]:
    for each in chain:
        for branch in each.branches:
            yield from _steps(branch)
        yield each


def needs_table(function: Pointwise) -> bool:
    if function.branches:
        return any(needs_table(each) for branch in function.branches for each in branch)
    is_product = function.kind == "power" and function.a.item() in (0, 1, 2, 3)
    return not (function.is_piecewise_linear or is_product)


def one_table(x: Node, chain: Sequence[Pointwise], bits: int = TABLE_BITS) -> Node | None:
    """The chain as one table, where that saves hardware and a small table is good enough."""
    last = chain[-1]
    saves = last.branches or last.kind in FITTED or any(map(needs_table, chain[:-1]))
    if not (needs_table(last) and saves and all(each.is_uniform for each in chain)):
        return None
    return fit_table(x, lambda values: evaluate(chain, values).reshape(values.shape), bits)


def join(kind: Arithmetic, a: Chain, b: Chain) -> Chain | None:
    """Two chains from one value, and an operation on their results, as one chain. None if their channels differ."""
    shared: Chain = ()
    while a and b and a[0] is b[0]:
        shared, a, b = (*shared, a[0]), a[1:], b[1:]
    if a and b and (line := _line_between(a[0], b[0])):
        shared, a, b = (*shared, a[0]), a[1:], (line, *b[1:])
    if not all(each.is_uniform for each in (*a, *b)) or len(list(_steps((*a, *b)))) > _LONGEST_CHAIN:
        return None
    return (*shared, replace(pointwise("affine"), kind=kind, branches=(_of_numbers(a), _of_numbers(b))))


def _of_numbers(chain: Chain) -> Chain:
    return tuple(replace(each, a=each.a.reshape(()), b=each.b.reshape(())) for each in chain)


def _line_between(first: Pointwise, second: Pointwise) -> Pointwise | None:
    """The one line that makes `second` of `first`. A layer's scales have swallowed it, as lines in a row are merged."""
    if {first.kind, second.kind} != {"affine"} or not first.a.all():
        return None
    slope = np.ravel(second.a / first.a)[0]
    offset = np.ravel(second.b - slope * first.b)[0]
    close = partial(np.allclose, rtol=1e-12, atol=1e-12 * np.abs(second.b).max())
    fits = close(slope * first.a, second.a, atol=0) and close(slope * first.b + offset, second.b)
    return pointwise("affine", slope, offset) if fits else None


def join_pending(kind: Arithmetic, a: RealTensor, b: RealTensor) -> RealTensor | None:
    """The operation left pending, if both are functions of the same codes and one of them is curved."""
    is_curved = not all(each.is_piecewise_linear for each in (*a.pending, *b.pending))
    chain = join(kind, a.pending, b.pending) if a.node is b.node and is_curved else None
    if chain is None:
        return None
    written = None
    if a.as_written and b.as_written is not None:
        written = tuple(FloatOperation(each, a.as_written[-1].dtype) for each in chain)
    return RealTensor(a.node, chain, written, a.spacing)


@dataclass(frozen=True)
class _Origin:
    node: Node
    chain: Chain = ()
    names: tuple[str, ...] = ()


class Chains:
    """A float network builds each layer at once. This remembers of which one value each result is a function."""

    def __init__(self, table_bits: Callable[[], int]) -> None:
        """`table_bits` gives those of the layer being built."""
        self._table_bits = table_bits
        self._origins: dict[Node, _Origin] = {}
        self._roots: dict[Node, tuple[Node, float]] = {}

    def _origin(self, x: Node) -> _Origin:
        return self._origins.get(x) or _Origin(x)

    def apply(self, function: Pointwise, x: Node, build: Callable[[], Node]) -> Node:
        """`build` makes the function of x alone."""
        origin = self._origin(x)
        origin = origin if len(origin.chain) < _LONGEST_CHAIN else _Origin(x)
        result = self._follow(replace(origin, chain=(*origin.chain, function)), build, x)
        if function.kind == "power" and function.a % 1:
            self._roots[result] = x, function.a.item()
        return result

    def combine(self, kind: Arithmetic, a: Node, b: Node, build: Callable[[], Node]) -> Node:
        return self._join(kind, a, b, (), build)

    def divide(self, a: Node, b: Node, build: Callable[[], Node]) -> Node:
        return self._join("multiply", a, b, (pointwise("power", -1),), build)

    def _join(self, kind: Arithmetic, a: Node, b: Node, after_b: Chain, build: Callable[[], Node]) -> Node:
        first, second = self._origin(a), self._origin(b)
        chain = join(kind, first.chain, second.chain + after_b) if first.node is second.node else None
        return self._follow(_Origin(first.node, chain, first.names + second.names), build, a, b) if chain else build()

    def root(self, x: Node) -> tuple[Node, float]:
        """A tensor, and the power of it that x is."""
        return self._roots.get(x, (x, 1))

    def _follow(self, origin: _Origin, build: Callable[[], Node], *operands: Node) -> Node:
        last, x = origin.chain[-1], origin.node
        if not last.is_uniform or max(last.a.ndim, last.b.ndim) > x.rank or x.type.kind == "float":
            return build()
        with named(*current_layers(), *origin.names):
            result = one_table(x, origin.chain, self._table_bits()) if needs_table(last) else None
        result = result or build()
        if result not in operands:
            self._origins[result] = replace(origin, names=tuple(dict.fromkeys(result.names + origin.names)))
        return result
