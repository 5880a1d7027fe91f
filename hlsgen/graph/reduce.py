"""Reductions."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from ..types import Array, Shape, Type
from .elementwise import cast, divide
from .floats import float_sum
from .node import Node, Op, Signature, apply, axes_of, axis_of
from .permute import reshape, squeeze
from .record import Record

Axes = Iterable[int] | int | None
Kind = Literal["sum", "max", "min", "argmax", "argmin"]


@dataclass(frozen=True)
class Reduce(Op):
    """The reduced axes stay, with size 1. The arg forms take one axis."""

    kind: Kind
    axes: Shape
    last: bool = False
    """Whether the last of equal values gives the index."""

    stored = Record("Reduce", "kind", "axes", "last")
    absorbs_permutes = True

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        shape = tuple(1 if axis in self.axes else size for axis, size in enumerate(x.shape))
        count = x.size // math.prod(shape)
        if self.kind == "sum":
            return Signature.of_range(shape, count * x.low, count * x.high, x.type.fraction)
        return x.with_shape(shape) if self.kind in ("max", "min") else Signature.of_range(shape, 0, count - 1, 0)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        (x,), type, axes = codes, node.inputs[0].type, tuple(axis + 1 for axis in self.axes)
        if self.kind == "sum":
            return np.asarray(x.sum(axes, node.type.code_dtype, keepdims=True))
        if self.kind in ("max", "min"):
            if type.kind == "float":
                return _float_extreme(x, type, axes, self.kind)
            in_front = tuple(range(len(axes)))  # numpy is slow along a short last axis, as a pool's is
            extremes = getattr(np, self.kind)(np.moveaxis(x, axes, in_front).copy(), in_front)
            return np.expand_dims(extremes, axes)
        values = type.values(x) if type.kind == "float" else x
        found = getattr(np, self.kind)(np.flip(values, axes) if self.last else values, axes[0], keepdims=True)
        return np.asarray(x.shape[axes[0]] - 1 - found if self.last else found, node.type.code_dtype)

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return None if axis in self.axes else axis

    def transposed(self, order: Shape) -> Reduce:
        return replace(self, axes=tuple(sorted(map(order.index, self.axes))))


def _float_extreme(codes: Array, type: Type, axes: Shape, kind: str) -> Array:
    """numpy's result, made definite where numpy's is not: -0 is below +0, and the NaN with the highest bits wins."""
    values = type.values(codes)
    with np.errstate(invalid="ignore"):
        best = getattr(np, kind)(values, axes, keepdims=True)
        tied = np.where(np.isnan(best), np.isnan(values), values == best)
    highest = codes.max(axes, keepdims=True, where=tied, initial=0)
    lowest = codes.min(axes, keepdims=True, where=tied, initial=type.high)
    return np.asarray(np.where(np.isnan(best) | (kind == "min"), highest, lowest))


def reduce(x: Node, kind: Kind, axis: Axes = None, keepdims: bool = False) -> Node:
    axes = tuple(range(x.rank) if axis is None else sorted(axes_of(axis, x.rank)))
    if kind == "sum" and x.type.kind == "float" and axes:
        return float_sum(x, partial(reduce, kind="sum", axis=axes, keepdims=keepdims), is_mean=False)
    result = apply(Reduce(kind, axes), x) if axes else x
    return result if keepdims else squeeze(result, axes)


def mean(x: Node, axis: Axes = None, keepdims: bool = False, result: Type | None = None) -> Node:
    """The exact sum, divided once. A result type that names no rounding mode rounds to nearest."""
    if x.type.kind == "float":
        return float_sum(x, partial(reduce, kind="sum", axis=axis, keepdims=keepdims), is_mean=True)
    total = reduce(x, "sum", axis, keepdims)
    if result is None:
        return divide(total, x.size // total.size)
    quotient = divide(total, x.size // total.size, result.fraction)
    return cast(cast(quotient, replace(result, rounding="RND_CONV") if result.rounding == "TRN" else result), result)


def arg_reduce(x: Node, kind: Kind, axis: int | None = None, keepdims: bool = False, last: bool = False) -> Node:
    if axis is None:
        return reshape(arg_reduce(reshape(x, -1), kind, 0, last=last), (1,) * x.rank * keepdims)
    at = axis_of(axis, x.rank)
    result = apply(Reduce(kind, (at,), last), x)
    return result if keepdims else squeeze(result, at)
