"""The builder's layers with indices from data. Wherever a tensor may stand, so may an array."""

from collections.abc import Callable
from typing import Any, get_args

from ..errors import Error, about, unknown
from ..graph import copy
from ..graph.elementwise import cast
from ..graph.indexed import Merge
from ..graph.node import Node, axis_of
from ..lowering.indexing import forms
from ..permute_config import integers
from ..types import Type
from . import recipes
from .builder import Tensor, _numbers


def _layer(op: str, function: Callable[..., Node], given: list[Any], *arguments: Any) -> Tensor:
    tensors = [x for x in given if isinstance(x, Tensor)]
    if not tensors:
        raise Error("at least one operand must be a tensor, made from hlsgen.Input")
    constants = [None if isinstance(x, Tensor) else _numbers(x) for x in given]
    return Tensor(op, recipes.indexed(op, function, constants, arguments), tensors)


def _operand(x: Any) -> Any:
    return x if isinstance(x, Tensor) else _numbers(x)


def _merge(reduce: Any) -> str:
    name = "replace" if reduce is None else str(reduce).lower()
    if name not in get_args(Merge):
        raise unknown("reduction", name, get_args(Merge))
    return name


def _beside(x: Node, indices: Node, axis: int) -> Node:
    """As in numpy, the indices are broadcast along the other axes."""
    if indices.rank != x.rank:
        raise Error(f"indices of shape {indices.shape} need as many axes as the tensor, of shape {x.shape}")
    return copy.broadcast_to(indices, (*x.shape[:axis], indices.shape[axis], *x.shape[axis + 1 :]))


def take(x: Any, indices: Any, axis: int | None = None) -> Tensor:
    """numpy's `take`. With an array for `x` it is an embedding."""
    if isinstance(x, Tensor) and not isinstance(indices, Tensor):
        return x.take(indices, axis)
    with about("take"):
        x = _operand(x).flatten() if axis is None else _operand(x)
        return _layer("take", forms.take, [x, indices], axis_of(axis or 0, x.ndim))


def take_along_axis(x: Any, indices: Any, axis: int = -1) -> Tensor:
    """numpy's `take_along_axis`."""

    def build(x: Node, indices: Node, axis: int) -> Node:
        return forms.take_along_axis(x, _beside(x, indices, axis), axis)

    with about("take_along_axis"):
        return _layer("take_along_axis", build, [x, indices], axis_of(axis, _operand(x).ndim))


def take_nd(x: Any, indices: Any) -> Tensor:
    """`x[i, j, ...]`, where the last axis of `indices` holds i, j and so on."""
    with about("take_nd"):
        return _layer("take_nd", forms.take_nd, [x, indices])


def scatter(x: Any, indices: Any, updates: Any, axis: int = 0, reduce: str | None = None) -> Tensor:
    """`x` with `updates` put where `take` would read. `reduce` is sum, max or min. With none, the last update stays."""
    with about("scatter"):
        return _layer("scatter", forms.scatter, [x, indices, updates], axis_of(axis, _operand(x).ndim), _merge(reduce))


def scatter_along_axis(x: Any, indices: Any, updates: Any, axis: int = -1, reduce: str | None = None) -> Tensor:
    """The same, where `take_along_axis` would read."""

    def build(x: Node, indices: Node, updates: Node, axis: int, merge: Merge) -> Node:
        return forms.scatter_along_axis(x, _beside(x, indices, axis), updates, axis, merge)

    with about("scatter_along_axis"):
        axis = axis_of(axis, _operand(x).ndim)
        return _layer("scatter_along_axis", build, [x, indices, updates], axis, _merge(reduce))


def scatter_nd(x: Any, indices: Any, updates: Any, reduce: str | None = None) -> Tensor:
    """The same, where `take_nd` would read."""
    with about("scatter_nd"):
        return _layer("scatter_nd", forms.scatter_nd, [x, indices, updates], _merge(reduce))


def one_hot(x: Tensor, depth: int, axis: int = -1) -> Tensor:
    """Along a new axis of size `depth`: 1 at each index of `x`, and else 0."""

    def build(indices: Node, depth: int, axis: int) -> Node:
        return cast(forms.one_hot(indices, depth, axis), Type.holding(0, 1))

    with about("one_hot"):
        return _layer("one_hot", build, [x], *integers("depth", [depth]), axis_of(axis, _operand(x).ndim + 1))


def _ranked(op: str, x: Tensor, k: int, axis: int, largest: bool) -> Tensor:
    with about(op):
        arguments = *integers("k", [k]), axis_of(axis, _operand(x).ndim), bool(largest), op == "argtop_k"
        return _layer(op, forms.top_k, [x], *arguments)


def top_k(x: Tensor, k: int, axis: int = -1, largest: bool = True) -> Tensor:
    """The k largest values, from the largest down, or else the k smallest."""
    return _ranked("top_k", x, k, axis, largest)


def argtop_k(x: Tensor, k: int, axis: int = -1, largest: bool = True) -> Tensor:
    """The indices of those. Of equal values, the first comes first."""
    return _ranked("argtop_k", x, k, axis, largest)
