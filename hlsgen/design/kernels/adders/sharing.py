"""Finds the partial sums that a matrix's outputs have in common, with da4ml's solver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....types import Array
from ...numbers import ceil_div

if TYPE_CHECKING:
    from da4ml.types import CombLogic

_MOST_OUTPUTS, _MOST_DIGITS = 64, 96
"""Of a block, and of its average output. The solver's time grows with the square of the digits."""
_FLOAT_BITS, _LARGE_MATRIX, _MOST_DIGITS_OF_FLOATS = 12, 1024, 24
"""Weights of more bits were floats. They have so many digits that a large matrix of them needs smaller blocks."""
_SOLVER_BITS = 20
"""It computes in float32, so wider weights are cut into slices."""
_EXTRA_LEVELS = 1
"""The adders by which sharing may lengthen the longest path."""

Span = tuple[int, int]
"""How far an input's highest code is from its lowest, and how far each from the next."""


class Term(NamedTuple):
    """sign * (value << shift). The values are numbered: first the inputs, and then the shared sums."""

    value: int
    shift: int = 0
    sign: int = 1

    def scaled(self, shift: int, sign: int) -> Term:
        return Term(self.value, self.shift + shift, self.sign * sign)


class Sharing(NamedTuple):
    shared: dict[int, list[Term]]
    """The terms of each sum that has several users, after those that it uses."""
    outputs: list[list[Term]]


def find_sharing(weights: Array, spans: Sequence[Span]) -> Sharing:
    """The weights are by group, output and input."""
    groups, outputs, inputs = weights.shape
    pairs: dict[int, tuple[Term, Term]] = {}
    results: list[list[Term]] = [[] for _ in range(groups * outputs)]
    for group, matrix in enumerate(weights):
        for rows, columns, shift, block in _blocks(matrix):
            sources = [Term(group * inputs + column, shift) for column in columns]
            found = _solved(block, sources, [spans[source.value] for source in sources], pairs, len(spans))
            for row, term in zip(rows, found, strict=True):
                results[group * outputs + row] += [term] if term else []
    return _flattened(pairs, results)


def _blocks(matrix: Array) -> Iterator[tuple[list[int], list[int], int, Array]]:
    """Some outputs, some inputs, and a slice of their weights' bits with its shift."""
    is_slow = matrix.size >= _LARGE_MATRIX and int(np.abs(matrix).max()).bit_length() > _FLOAT_BITS
    most_digits = _MOST_DIGITS_OF_FLOATS if is_slow else _MOST_DIGITS
    for rows in np.array_split(np.arange(len(matrix)), ceil_div(len(matrix), _MOST_OUTPUTS)):
        for shift in range(0, int(np.abs(matrix[rows]).max()).bit_length(), _SOLVER_BITS):
            sizes = (np.abs(matrix[rows]) >> shift) % (1 << _SOLVER_BITS)
            # A number has a signed digit wherever it differs from its threefold.
            digits = int(np.bitwise_count(sizes ^ 3 * sizes).sum())
            used, signed = np.flatnonzero(sizes.any(0)), sizes * np.sign(matrix[rows])
            for columns in np.array_split(used, ceil_div(digits, most_digits * len(rows))) if digits else ():
                yield rows.tolist(), columns.tolist(), shift, signed[:, columns]


def _solved(
    block: Array, sources: list[Term], spans: list[Span], pairs: dict[int, tuple[Term, Term]], inputs: int
) -> list[Term | None]:
    """The term that is each of the block's outputs, if that is not zero. Its adders are added to `pairs`."""
    from da4ml.cmvm import solve  # slow to load

    solution = solve(
        np.ascontiguousarray(block.T, np.float32),
        hard_dc=_EXTRA_LEVELS,
        qintervals=[(0.0, float(max(size, step)), float(step)) for size, step in spans],
        adder_size=1,
        search_all_decompose_dc=False,
    )
    terms: list[Term | None] = list(sources)
    for stage in solution.solutions:
        terms = _after_stage(stage, terms, pairs, inputs)
    return terms


def _after_stage(
    stage: CombLogic, given: list[Term | None], pairs: dict[int, tuple[Term, Term]], inputs: int
) -> list[Term | None]:
    terms: list[Term | None] = []
    for op in stage.ops:
        if op.opcode == -1:
            source = given[op.id0]
            terms.append(source and source.scaled(stage.inp_shifts[op.id0], 1))
            continue
        a, b = terms[op.id0], terms[op.id1]
        b = b and b.scaled(op.data, -1 if op.opcode else 1)
        if a and b:
            terms.append(Term(inputs + len(pairs)))
            pairs[inputs + len(pairs)] = a, b
        else:
            terms.append(a or b)
    results = (terms[at] if at >= 0 else None for at in stage.out_idxs)
    scales = zip(stage.out_shifts, stage.out_negs, strict=True)
    return [x and x.scaled(shift, -1 if minus else 1) for x, (shift, minus) in zip(results, scales, strict=True)]


def _flattened(pairs: dict[int, tuple[Term, Term]], outputs: list[list[Term]]) -> Sharing:
    """A sum with one user becomes terms of that user's, so that they can be added in any order."""
    users = Counter(term.value for terms in outputs for term in terms)
    for value, pair in reversed(pairs.items()):
        users.update(term.value for term in pair if users[value])

    def opened(terms: Sequence[Term]) -> list[Term]:
        done, pending = [], list(terms)
        while pending:
            term = pending.pop()
            if term.value in pairs and users[term.value] == 1:
                pending += [each.scaled(term.shift, term.sign) for each in pairs[term.value]]
            else:
                done.append(term)
        return done

    return Sharing({value: opened(pair) for value, pair in pairs.items() if users[value] > 1}, [*map(opened, outputs)])
