"""Gathers and scatters of rows, in batches. Where the addresses or the table are constant, simpler hardware serves."""

import numpy as np

from ...graph import copy
from ...graph.bits import number_like
from ...graph.elementwise import Lookup, binary, cast, common_type, constant, require_fixed
from ...graph.indexed import Embed, Gather, Merge, Scatter, merge_at
from ...graph.logic import compare, select
from ...graph.node import Node, apply
from ...graph.permute import reshape
from ...types import Array, Shape, Type
from .addresses import constant_codes


def gather_rows(table: Node, addresses: Node) -> Node:
    """As `Gather`."""
    batch, rows, row = table.shape
    if (places := constant_codes(addresses)) is not None:
        return copy.take(reshape(table, (-1, row)), _among_all(places, rows), 0)
    codes = constant_codes(table) if batch == 1 and table.type.kind != "float" else None
    if codes is None:
        return apply(Gather(), table, addresses)
    if row > 1:
        return apply(Embed(np.array(codes[0]), table.type.fraction), addresses)
    entries = np.append(codes, np.zeros(1, codes.dtype))[addresses.low : addresses.high + 1]
    return reshape(apply(Lookup(entries, table.type.fraction), addresses), (*addresses.shape, 1))


def scatter_rows(merge: Merge, x: Node, addresses: Node, updates: Node, grid: Shape, includes_own: bool = True) -> Node:
    """`x` of (batch, rows, row), with the updates merged in. `grid` is the shape that all its rows have in the model.

    Unless it `includes_own`, a row that gets updates forgets its own value first.
    """
    if merge == "replace" and (places := constant_codes(addresses)) is not None:
        return _replace_fixed_rows(x, _among_all(places, x.shape[1]), updates, grid)
    if merge != "replace":
        for each in (x, updates):
            require_fixed(each, f"a scatter by {merge}")
    rows, codes = x.shape[1], constant_codes(x)
    if codes is not None and not codes.any() and (includes_own or merge in ("sum", "replace")):
        return apply(Scatter(merge, rows, 0), updates, addresses)
    if codes is not None and x.type.kind != "float":
        x = constant(codes, x.type.fraction, x.shape)
    if merge == "sum" and includes_own:
        return binary("add", apply(Scatter(merge, rows, 0), updates, addresses), x)
    if merge in ("max", "min") and includes_own:
        x, updates = common_type([x, updates])
        start = min(x.low, updates.low) if merge == "max" else max(x.high, updates.high)
        merged = apply(Scatter(merge, rows, start), updates, addresses)
        return binary("maximum" if merge == "max" else "minimum", merged, x)
    start = {"max": updates.low, "min": updates.high}.get(merge, 0)
    return select(_is_written(addresses, rows), apply(Scatter(merge, rows, start), updates, addresses), x)


def _among_all(places: Array, rows: int) -> Array:
    """Addresses into the rows of all batches."""
    return np.asarray(places.astype(np.int64) + rows * np.arange(len(places))[:, None])


def _is_written(addresses: Node, rows: int) -> Node:
    ones = cast(compare("less", addresses, number_like(addresses, rows)), Type.holding(0, 1))
    return apply(Scatter("replace", rows, 0), reshape(ones, (*ones.shape, 1)), addresses)


def _replace_fixed_rows(x: Node, places: Array, updates: Node, grid: Shape) -> Node:
    """A copy of a box if the rows form one, as after `x[1:3] = y`. Else a choice for each row."""
    row, sources = x.shape[2], np.full(x.size // x.shape[2], -1)
    merge_at("replace", sources, (places.ravel(),), np.arange(places.size))
    sources, old, new = sources.reshape(grid), reshape(x, (*grid, row)), reshape(updates, (-1, row))
    box = tuple(slice(along.min(), along.max() + 1) for along in np.nonzero(sources >= 0))
    if sources[box].min() < 0:
        is_new = constant((sources >= 0).astype(np.int64)[..., None], 0, old.shape)
        # A row that is not replaced takes the nearest update before it, which is at hand.
        nearest = np.maximum.accumulate(
            np.where(sources.ravel() >= 0, np.arange(sources.size), np.argmax(sources >= 0))
        )
        result = select(is_new, copy.take(new, sources.ravel()[nearest].reshape(grid), 0), old)
    elif sources[box].shape == grid:
        result = copy.take(new, sources, 0)
    else:
        part = copy.take(new, sources[box], 0)
        result = copy.copy_box(part, old, part.shape, None, [*(int(each.start) for each in box), 0])
    return reshape(result, x.shape)
