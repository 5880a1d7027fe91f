"""The forms in which models gather and scatter. Each is brought to batches of rows."""

import math

import numpy as np

from ... import limits
from ...errors import Error
from ...graph import copy, reduce
from ...graph.elementwise import constant, require_fixed
from ...graph.indexed import Merge, TopK
from ...graph.logic import compare
from ...graph.node import Node, apply, axis_of, check_shape
from ...graph.permute import expand_dims, inverse, moveaxis, reshape, transpose
from ...types import Shape
from .addresses import address, before_broadcast, constant_codes, joint_address
from .rows import gather_rows, scatter_rows

_MOST_RANKS = 1024
"""Each has a register and a comparator."""


def _as_rows(x: Node, first: int, end: int) -> Node:
    """The axes from `first` to `end` count the rows."""
    return reshape(x, (math.prod(x.shape[:first]), math.prod(x.shape[first:end]), -1))


def _for_each_batch(x: Node, indices: Node, axis: int) -> Node:
    addresses = reshape(address(indices, x.shape[axis]), (1, -1))
    return copy.broadcast_to(addresses, (math.prod(x.shape[:axis]), indices.size))


def take(x: Node, indices: Node, axis: int) -> Node:
    """numpy's `take`, and ONNX's Gather."""
    axis = axis_of(axis, x.rank)
    check_shape(shape := x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
    if axis and constant_codes(x) is not None:  # so that one ROM serves
        rows, count = take(moveaxis(x, axis, 0), indices, 0), indices.rank
        return transpose(rows, [*range(count, count + axis), *range(count), *range(count + axis, rows.rank)])
    return reshape(gather_rows(_as_rows(x, axis, axis + 1), _for_each_batch(x, indices, axis)), shape)


def scatter(x: Node, indices: Node, updates: Node, axis: int, merge: Merge) -> Node:
    """Into the places that `take` reads."""
    axis = axis_of(axis, x.rank)
    updates = copy.broadcast_to(updates, x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
    rows, addresses = _as_rows(updates, axis, axis + indices.rank), _for_each_batch(x, indices, axis)
    return reshape(scatter_rows(merge, _as_rows(x, axis, axis + 1), addresses, rows, x.shape[: axis + 1]), x.shape)


def _depth_of(x: Node, indices: Node, batch_axes: int) -> int:
    """The axes of x up to which the indices reach."""
    depth = batch_axes + indices.shape[-1] if indices.rank > batch_axes >= 0 else math.inf
    if depth > x.rank or indices.shape[:batch_axes] != x.shape[:batch_axes]:
        raise Error(f"indices of shape {indices.shape} do not fit a tensor of shape {x.shape}")
    return int(depth)


def take_nd(x: Node, indices: Node, batch_axes: int = 0) -> Node:
    """ONNX's GatherND: each row of `indices` addresses the axes that follow the first `batch_axes`."""
    depth = _depth_of(x, indices, batch_axes)
    table = _as_rows(x, batch_axes, depth)
    addresses = reshape(joint_address(indices, x.shape[batch_axes:depth]), (table.shape[0], -1))
    return reshape(gather_rows(table, addresses), indices.shape[:-1] + x.shape[depth:])


def scatter_nd(x: Node, indices: Node, updates: Node, merge: Merge) -> Node:
    """Into the places that `take_nd` reads."""
    depth = _depth_of(x, indices, 0)
    rows = _as_rows(copy.broadcast_to(updates, indices.shape[:-1] + x.shape[depth:]), 0, indices.rank - 1)
    addresses = reshape(joint_address(indices, x.shape[:depth]), (1, -1))
    return reshape(scatter_rows(merge, _as_rows(x, 0, depth), addresses, rows, x.shape[:depth]), x.shape)


class _AlongAxis:
    """There is an index for each element. The later axes along which it stays the same form a row."""

    def __init__(self, x: Node, indices: Node, axis: int) -> None:
        axis = axis_of(axis, x.rank)
        if indices.rank != x.rank or any(at != axis and indices.shape[at] > x.shape[at] for at in range(x.rank)):
            raise Error(f"indices of shape {indices.shape} do not fit a tensor of shape {x.shape} along axis {axis}")
        self.reached = tuple(x.shape[at] if at == axis else size for at, size in enumerate(indices.shape))
        """The corner of x that the indices can reach."""
        few = before_broadcast(indices)
        row = [at for at in range(axis + 1, x.rank) if few.shape[at] == 1]
        self._order = (*(at for at in range(x.rank) if at != axis and at not in row), axis, *row)
        self._place = self._order.index(axis)
        one_for_each_row = [1 if at in row else size for at, size in enumerate(indices.shape)]
        addresses = self.as_rows(copy.broadcast_to(address(few, x.shape[axis]), one_for_each_row))
        self.addresses = reshape(addresses, addresses.shape[:2])
        self.table = self.as_rows(copy.index(x, tuple(map(slice, self.reached))))
        self.grid = tuple(self.reached[at] for at in self._order[: self._place + 1])

    def as_rows(self, x: Node) -> Node:
        return _as_rows(transpose(x, self._order), self._place, self._place + 1)

    def from_rows(self, rows: Node, shape: Shape) -> Node:
        return transpose(reshape(rows, [shape[at] for at in self._order]), inverse(self._order))


def take_along_axis(x: Node, indices: Node, axis: int) -> Node:
    """ONNX's GatherElements."""
    job = _AlongAxis(x, indices, axis)
    return job.from_rows(gather_rows(job.table, job.addresses), indices.shape)


def scatter_along_axis(
    x: Node, indices: Node, updates: Node, axis: int, merge: Merge, includes_own: bool = True
) -> Node:
    """ONNX's ScatterElements."""
    job = _AlongAxis(x, indices, axis)
    rows = job.as_rows(copy.broadcast_to(updates, indices.shape))
    corner = job.from_rows(scatter_rows(merge, job.table, job.addresses, rows, job.grid, includes_own), job.reached)
    return corner if corner.shape == x.shape else copy.copy_box(corner, x, corner.shape)


def one_hot(indices: Node, depth: int, axis: int, is_checked: bool = True) -> Node:
    """Truth values, along a new axis."""
    axis = axis_of(axis, indices.rank + 1)
    check_shape((*indices.shape, depth))
    numbers = np.arange(depth).reshape(-1, *(1,) * (indices.rank - axis))
    return compare("equal", expand_dims(address(indices, depth, is_checked), axis), constant(numbers, 0, numbers.shape))


def top_k(x: Node, k: int, axis: int, largest: bool, gives_indices: bool) -> Node:
    axis = axis_of(axis, x.rank)
    if not 1 <= k <= x.shape[axis]:
        raise Error(f"k is {k}, and must be from 1 to the size of the axis, {x.shape[axis]}")
    if k == 1 and gives_indices:
        return reduce.arg_reduce(x, "argmax" if largest else "argmin", axis, keepdims=True)
    if k == 1:
        return reduce.reduce(x, "max" if largest else "min", axis, keepdims=True)
    require_fixed(x, "a ranking")
    limits.check("k", k, _MOST_RANKS, "keep fewer values, or sort on the host")
    return moveaxis(apply(TopK(k, largest, gives_indices), moveaxis(x, axis, -1)), -1, axis)
