"""Merges neighbouring copies, and for streams cuts each into steps that one kernel does at full rate.

The steps are: a slice of one axis; a flip, a broadcast or a permutation, where the indices have strides; any
other order of one axis; and the placing of whole tensors in a larger one. Those that shrink come first.
"""

import math
from collections.abc import Sequence

import numpy as np

from .. import limits
from ..graph.copy import Copy, Maps, concatenate, is_flip, is_identity, remap
from ..graph.node import Graph, Node, apply, named
from ..graph.permute import reshape, transpose
from ..types import Array
from .rebuild import rebuild
from .strides import IndexDigit, find_digits, find_pieces

_MOST_PIECES = 4
_LONGEST_TABLE, _MOST_BEATS_APART = 2048, 128
"""Within these, one kernel with a table serves a roll or a mirrored border better than a kernel for each piece."""
_LONGEST_MASK = 4096
_SHORT_AXIS_BEATS = 4


def merge_copies(graph: Graph) -> Graph:
    """A copy of a copy that nothing else reads is one copy."""
    outputs = set(graph.outputs.values())

    def rewrite(node: Node, inputs: list[Node]) -> Node | None:
        if not isinstance(node.op, Copy) or len(inputs) > 1:
            return None
        (x,), old, inner = inputs, node.inputs[0], inputs[0].op
        is_private = isinstance(old.op, Copy) and len(graph.readers[old]) == 1 and old not in outputs
        if not is_private or not isinstance(inner, Copy) or len(x.inputs) > 1:
            return None
        fills = {node.op.fill, inner.fill} - {None}
        pairs = zip(inner.maps[0], node.op.maps[0], strict=True)
        maps = {axis: np.where(outer < 0, -1, first[outer]) for axis, (first, outer) in enumerate(pairs)}
        with named(*node.names, *x.names):
            merged = remap(x.inputs[0], maps, next(iter(fills), None))
        # Later layers were typed for the old range, and a table has an entry for each code in it.
        return merged if len(fills) < 2 and (merged.low, merged.high) == (node.low, node.high) else None

    return rebuild(graph, rewrite)


def split_copies(graph: Graph, lanes: int) -> Graph:
    """For streams of about that many lanes."""

    def rewrite(node: Node, inputs: list[Node]) -> Node | None:
        return _Splitter(lanes).copy(node.op, inputs) if isinstance(node.op, Copy) else None

    return rebuild(graph, rewrite)


def is_broadcast(indices: Array, size: int) -> bool:
    return size == 1 and not indices.any()


def only_repeats(indices: Array, size: int) -> bool:
    """Whether every index comes in its order, and some come more than once."""
    steps = np.diff(indices, prepend=-1, append=size)
    return len(indices) > size and steps[0] == steps[-1] == 1 and bool(((steps == 0) | (steps == 1)).all())


def _turns_back_or_repeats(indices: Array, size: int) -> bool:
    """As in a mirrored border. One small ring of rows serves that, where its pieces would each keep their own."""
    return len(indices) > size and indices[0] < size / 2 and bool((np.abs(np.diff(indices)) <= 1).all())


class _Splitter:
    def __init__(self, lanes: int) -> None:
        self._lanes = lanes

    def copy(self, op: Copy, sources: Sequence[Node]) -> Node:
        parts, places = zip(
            *(self._part(x, maps, op.fill) for x, maps in zip(sources, op.maps, strict=True)), strict=True
        )
        if len(parts) > 1:
            return apply(Copy(places, op.fill), *parts)
        (x,), (maps,) = parts, places
        # Short rows are padded first and apart, by wiring, so that beats can hold several of them.
        short = [axis for axis in range(x.rank) if math.prod(map(len, maps[axis:])) <= _SHORT_AXIS_BEATS * self._lanes]
        x = remap(x, {axis: maps[axis] for axis in short}, op.fill)
        return remap(x, {axis: own for axis, own in enumerate(maps) if axis not in short}, op.fill)

    def _part(self, x: Node, maps: Maps, fill: int | None) -> tuple[Node, Maps]:
        """What one source gives, and the maps that place all of that in order."""
        taken, places = {}, []
        for axis, indices in enumerate(maps):
            if indices.min() >= 0:
                taken[axis] = indices
                places.append(np.arange(len(indices), dtype=np.int32))
                continue
            present = np.flatnonzero(indices >= 0)
            first, end = (present[0], present[-1] + 1) if len(present) else (0, len(indices))
            taken[axis] = indices[first:end]
            places.append(np.pad(np.arange(end - first), (first, len(indices) - end), constant_values=-1))
            if len(present) < end - first:  # the fill lies between elements, so it is taken like one of them
                taken[axis] = np.where(taken[axis] < 0, x.shape[axis], taken[axis])
                x = remap(x, {axis: np.r_[np.arange(x.shape[axis]), -1]}, fill)
        return self._taken(x, taken), tuple(places)

    def _taken(self, x: Node, maps: dict[int, Array]) -> Node:
        maps = {axis: indices for axis, indices in maps.items() if not is_identity(indices, x.shape[axis])}
        for axis, indices in maps.items():
            x, maps[axis] = self._sliced(x, axis, indices)
        maps = {axis: indices for axis, indices in maps.items() if not is_identity(indices, x.shape[axis])}
        flips = {axis: indices for axis, indices in maps.items() if is_flip(indices, x.shape[axis])}
        broadcasts = {axis: indices for axis, indices in maps.items() if is_broadcast(indices, x.shape[axis])}
        x, shape = remap(x, flips), x.shape
        for axis in sorted(maps.keys() - flips.keys() - broadcasts.keys(), key=lambda a: len(maps[a]) / shape[a]):
            x = self._reordered(x, axis, maps[axis])
        return remap(x, broadcasts)

    def _sliced(self, x: Node, axis: int, indices: Array) -> tuple[Node, Array]:
        """The tensor without the indices that are not taken, as far as that is cheap, and the indices into that."""
        size, inner = x.shape[axis], math.prod(x.shape[axis + 1 :])
        is_used = np.zeros(size, bool)
        is_used[indices] = True
        if is_used.all():
            return x, indices
        used = np.flatnonzero(is_used)
        steps, renumbered = np.diff(used), (np.cumsum(is_used) - 1)[indices]
        is_short = size * inner <= _SHORT_AXIS_BEATS * self._lanes
        has_whole_beats = inner >= self._lanes
        if (steps == 1).all() or is_short or (has_whole_beats and size <= _LONGEST_MASK):
            return remap(x, {axis: used}), renumbered
        if (steps == steps[0]).all() and x.rank < limits.RANK:
            return _every_nth(x, axis, int(used[0]), int(steps[0]), len(used)), renumbered
        if has_whole_beats:
            return remap(x, {axis: used}), renumbered
        return remap(x, {axis: np.arange(used[0], used[-1] + 1)}), indices - used[0]

    def _reordered(self, x: Node, axis: int, indices: Array) -> Node:
        inner = math.prod(x.shape[axis + 1 :])
        beats = max(len(indices), x.shape[axis]) * inner / self._lanes
        digits = find_digits(indices) if beats > _SHORT_AXIS_BEATS else None
        if digits and x.rank + len(digits) <= limits.RANK and _count_each_index_once(digits, x.shape[axis]):
            return _by_digits(x, axis, digits)
        stays_near = _turns_back_or_repeats if inner > 1 else only_repeats
        if inner >= self._lanes and stays_near(indices, x.shape[axis]):
            return remap(x, {axis: indices})
        entries = len(indices) * (1 if inner >= self._lanes else inner)
        apart = np.ptp(indices - np.arange(len(indices))) * inner / self._lanes
        if (entries > _LONGEST_TABLE or apart > _MOST_BEATS_APART) and (pieces := find_pieces(indices, _MOST_PIECES)):
            return concatenate([self._taken(x, {axis: piece}) for piece in pieces], axis)
        return remap(x, {axis: indices})


def _every_nth(x: Node, axis: int, first: int, step: int, count: int) -> Node:
    """The axis as `count` rows of `step`, of which one column is taken. It is padded if it is too short."""
    size, before, after = x.shape[axis], x.shape[:axis], x.shape[axis + 1 :]
    start = max(min(first, size - count * step), first - step + 1, 0)
    x = remap(x, {axis: np.arange(start, min(start + count * step, size))})
    x = remap(x, {axis: np.pad(np.arange(x.shape[axis]), (0, count * step - x.shape[axis]), constant_values=-1)}, x.low)
    column = remap(reshape(x, (*before, count, step, *after)), {axis + 1: np.array([first - start])})
    return reshape(column, (*before, count, *after))


def _count_each_index_once(digits: Sequence[IndexDigit], size: int) -> bool:
    """Whether the digits that move are those of a number below `size`, in some order."""
    weight = 1
    for digit in sorted((digit for digit in digits if digit.stride), key=lambda digit: abs(digit.stride)):
        if abs(digit.stride) != weight:
            return False
        weight *= digit.size
    return weight == size


def _by_digits(x: Node, axis: int, digits: Sequence[IndexDigit]) -> Node:
    """A permutation of the axis's digits, then flips for negative strides and broadcasts for those of zero."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    stored = sorted(range(len(digits)), key=lambda at: -abs(digits[at].stride))
    x = reshape(x, (*before, *(digits[at].size if digits[at].stride else 1 for at in stored), *after))
    order = [axis + stored.index(at) for at in range(len(digits))]
    x = transpose(x, (*range(axis), *order, *range(axis + len(digits), x.rank)))
    x = remap(x, {axis + at: np.arange(digit.size)[::-1] for at, digit in enumerate(digits) if digit.stride < 0})
    x = remap(x, {axis + at: np.zeros(digit.size, int) for at, digit in enumerate(digits) if not digit.stride})
    return reshape(x, (*before, -1, *after))
