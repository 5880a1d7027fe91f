"""The elements of each tensor on which some output depends."""

import math

import numpy as np

from ...types import Array
from ..elementwise import Elementwise
from ..network import Dense
from ..node import Graph, Node
from ..permute import Reshape
from .ranges import LONGEST_PATTERN, element_ranges

_ALL = np.ones(1, bool)


def used_elements(graph: Graph) -> dict[Node, Array]:
    """Each as a pattern that repeats along the flattened tensor. An unused element may take any value in its range."""
    used, outputs = dict[Node, Array](), set(graph.outputs.values())
    for node in reversed(graph.nodes):
        needs = [_needed_by(reader, used[reader]) for reader in graph.readers[node]]
        used[node] = _ALL if node in outputs or not needs else _joined(np.logical_or, needs)
    return used


def in_any_row(pattern: Array, length: int) -> Array:
    return np.asarray(np.resize(pattern, math.lcm(len(pattern), length)).reshape(-1, length).any(0))


def _joined(how: np.ufunc, patterns: list[Array]) -> Array:
    length = math.lcm(*map(len, patterns))
    if length > LONGEST_PATTERN:
        return _ALL
    joined = np.asarray(how.reduce([np.resize(each, length) for each in patterns]))
    return _ALL if joined.all() else joined


def _needed_by(reader: Node, used: Array) -> Array:
    """Of each of its operands. A cast to a picked type looks at every element, to note those that saturate."""
    op = reader.op
    if isinstance(op, Reshape):
        return used
    if isinstance(op, Elementwise) and not op.picked:
        low, high, _ = element_ranges(reader)
        return _joined(np.logical_and, [used, low < high])
    if isinstance(op, Dense):
        rows = in_any_row(used, reader.shape[-1]).reshape(*op.weights.shape[:2], 1)
        return np.asarray(((op.weights != 0) & rows).any(1).ravel())
    return _ALL
