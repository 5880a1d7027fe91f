"""What the builder's layers with indices from data mean, in numpy. Every operand is float64, the indices too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import Error
from ...types import Array
from ..indexed import Merge, merge_at


def _whole(indices: Array, size: Any) -> Array:
    if ((indices < -np.asarray(size)) | (indices >= size)).any():
        raise Error("an index is out of range")
    return np.asarray(indices.astype(np.int64) % size)


def _columns(x: Array, indices: Array) -> tuple[Array, ...]:
    return tuple(np.moveaxis(_whole(indices, x.shape[: indices.shape[-1]]), -1, 0))


def _merged(x: Array, places: tuple[Array, ...], updates: Array, merge: Merge) -> Array:
    result = x.copy()
    shape = np.broadcast_shapes(*(each.shape for each in places)) + x.shape[len(places) :]
    merge_at(merge, result, places, np.broadcast_to(updates, shape))
    return result


def _scatter(x: Array, indices: Array, updates: Array, axis: int, merge: Merge) -> Array:
    before = np.indices(x.shape[:axis] + (1,) * indices.ndim, sparse=True)[:axis]
    return _merged(x, (*before, _whole(indices, x.shape[axis])), updates, merge)


def _scatter_along_axis(x: Array, indices: Array, updates: Array, axis: int, merge: Merge) -> Array:
    places: list[Array] = list(np.indices(x.shape, sparse=True))
    places[axis] = _whole(indices, x.shape[axis])
    return _merged(x, tuple(places), updates, merge)


def _top_k(x: Array, k: int, axis: int, largest: bool, gives_indices: bool) -> Array:
    order = np.argsort(-x if largest else x, axis, kind="stable").take(range(k), axis)
    return order if gives_indices else np.take_along_axis(x, order, axis)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "take": lambda x, indices, axis: x.take(_whole(indices, x.shape[axis]), axis),
    "take_along_axis": lambda x, indices, axis: np.take_along_axis(x, _whole(indices, x.shape[axis]), axis),
    "take_nd": lambda x, indices: x[_columns(x, indices)],
    "scatter": _scatter,
    "scatter_along_axis": _scatter_along_axis,
    "scatter_nd": lambda x, indices, updates, merge: _merged(x, _columns(x, indices), updates, merge),
    "one_hot": lambda indices, depth, axis: np.moveaxis(
        _whole(indices, depth)[..., None] == np.arange(depth), -1, axis
    ),
    "top_k": _top_k,
    "argtop_k": _top_k,
}
