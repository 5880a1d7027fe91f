"""A tensor of real values: a node's codes, and the elementwise functions that are still to be applied to them.

This is their meaning alone. `lowering/` turns the functions into nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..types import Array, Shape
from . import golden
from .copy import broadcast_to, joint_shape
from .elementwise import Arithmetic
from .node import Node, compact, in_order

Kind = Literal[
    "affine", "clip", "leaky", "elu", "sigmoid", "tanh", "power", "exp", "log", "erf", "gelu", "softplus", "hard_swish"
]
_LARGEST = float(np.finfo(np.float32).max)
"""Stands for an infinity, so that no later step makes NaN of it."""


def logistic(values: Array) -> Array:
    small = np.exp(-np.abs(values))
    return np.asarray(np.where(values < 0, small, 1) / (1 + small))


def _erf(x: Array) -> Array:
    from scipy.special import erf  # slow to import

    return np.asarray(erf(x))


def _gelu(x: Array, by_tanh: bool) -> Array:
    odd = np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)) if by_tanh else _erf(x / np.sqrt(2))
    return np.asarray(x * (1 + odd) / 2)


@dataclass(frozen=True, eq=False)
class Pointwise:
    """One elementwise function of x, with two parameters that broadcast against it.

    affine: a * x + b.  clip: x within [a, b].  leaky: a * x below zero.
    elu: b * x above zero, a * b * (exp(x) - 1) below.  power: x**a.  gelu: by way of tanh if a is 1.
    Where a root or a logarithm has no real value, x counts as zero.
    """

    kind: Kind | Arithmetic
    a: Array
    b: Array
    branches: tuple[tuple[Pointwise, ...], ...] = ()
    """The operands of an arithmetic kind, each a chain of functions of x with one number for every parameter."""

    def __call__(self, x: Array) -> Array:
        meanings: dict[str, Callable[[], Array]] = {
            "affine": lambda: self.a * x + self.b,
            "clip": lambda: np.minimum(np.maximum(x, self.a), self.b),
            "leaky": lambda: np.where(x < 0, self.a * x, x),
            "elu": lambda: self.b * np.where(x < 0, self.a * np.expm1(np.minimum(x, 0)), x),
            "sigmoid": lambda: logistic(x),
            "tanh": lambda: np.tanh(x),
            "power": lambda: (x + 0.0 if self.a % 1 == 0 else np.maximum(x, 0.0)) ** self.a,
            "exp": lambda: np.exp(x),
            "log": lambda: np.log(np.maximum(x, 0.0)),
            "erf": lambda: _erf(x),
            "gelu": lambda: _gelu(x, bool(self.a)),
            "softplus": lambda: np.logaddexp(x, 0),
            "hard_swish": lambda: x * np.clip(x + 3, 0, 6) / 6,
        }
        if self.branches:
            return np.asarray(getattr(np, self.kind)(*(evaluate(branch, x) for branch in self.branches)))
        if self.kind not in ("power", "exp", "log"):
            return meanings[self.kind]()
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(np.clip(meanings[self.kind](), -_LARGEST, _LARGEST))

    @property
    def is_uniform(self) -> bool:
        """Whether it is the same function for every element."""
        return self.a.size == self.b.size == 1

    @property
    def is_piecewise_linear(self) -> bool:
        return self.kind in ("affine", "clip", "leaky")

    @property
    def rises(self) -> bool:
        if self.kind == "power":
            return bool(self.a > 0 and self.a % 2)
        if self.branches or self.kind in ("gelu", "hard_swish"):
            return False
        return self.kind == "clip" or bool((self.a >= 0).all() and (self.kind != "elu" or (self.b >= 0).all()))


def evaluate(functions: Iterable[Pointwise], x: Array) -> Array:
    for each in functions:
        x = each(x)
    return x


def pointwise(kind: Kind, a: object = 0, b: object = 0) -> Pointwise:
    return Pointwise(kind, compact(np.asarray(a, np.float64)), compact(np.asarray(b, np.float64)))


@dataclass(frozen=True, eq=False)
class FloatOperation:
    """One operation of the source model, whose result is rounded to a float type."""

    function: Pointwise
    dtype: np.dtype[Any]
    divides: bool = False
    """Whether it is x / a. A product with the reciprocal would round differently."""

    def __call__(self, x: Array) -> Array:
        largest = float(np.finfo(self.dtype).max)
        exact = x / self.function.a if self.divides else self.function(x)
        return np.asarray(np.clip(exact, -largest, largest), self.dtype).astype(np.float64)


@dataclass(frozen=True, eq=False)
class RealTensor:
    node: Node
    pending: tuple[Pointwise, ...] = ()
    """In the order in which they apply. Affine functions that follow each other are merged."""
    as_written: tuple[FloatOperation, ...] | None = None
    """The same functions as the source model computes them. None if its values do not follow from the codes alone,
    as after a sum, whose rounding depends on its terms."""
    spacing: float | None = None
    """If known: a number, far coarser than one code, of which the node's values are multiples."""

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def parameter_shape(self) -> Shape:
        functions = [*self.pending, *(each.function for each in self.as_written or ())]
        return joint_shape((1,) * self.node.rank, *(p.shape for each in functions for p in (each.a, each.b)))

    def broadcast(self, shape: Shape) -> RealTensor:
        """With the shape that it has beside an operand of that one."""
        return replace(self, node=broadcast_to(self.node, joint_shape(self.shape, shape)))

    def then(self, following: Pointwise, *as_written: FloatOperation) -> RealTensor:
        node = broadcast_to(self.node, joint_shape(self.shape, following.a.shape, following.b.shape))
        pending = (*self.pending, following)
        if following.kind == "affine" and self.pending and self.pending[-1].kind == "affine":
            last = self.pending[-1]
            pending = (*self.pending[:-1], pointwise("affine", following.a * last.a, following(last.b)))
        written = (*self.as_written, *as_written) if self.as_written is not None and as_written else None
        return RealTensor(node, pending, written, self.spacing)

    def source_values(self, codes: Array) -> Array:
        """What the source model holds for these codes: to the last bit where `as_written` is known."""
        values = codes * 2.0**-self.node.type.fraction
        for each in self.pending if self.as_written is None else self.as_written:
            values = each(values)
        return values

    def reals(self, codes: Array) -> Array:
        return evaluate(self.pending, codes * 2.0**-self.node.type.fraction)

    def constant_along(self, axes: Shape) -> bool:
        return all(self.parameter_shape[axis] == 1 for axis in axes)

    def moved(self, result: Node) -> RealTensor:
        """Follow the tensor through the reshapes, permutes and copies that made `result` of it."""
        path = in_order([result], [self.node])

        def follow(parameter: Array) -> Array:
            if parameter.size == 1:
                return parameter.reshape(())
            distinct, places = np.unique(parameter, return_inverse=True)
            index = places.reshape(parameter.shape).astype(np.min_scalar_type(len(distinct)))
            values = {self.node: np.broadcast_to(index, (1, *self.shape))}
            for node in path:
                wide = replace(node, type=replace(node.type, width=8 * index.itemsize, signed=False))
                values[node] = golden.evaluate(wide, values, 1)
            return np.asarray(distinct[compact(values[result][0])])

        def moved(function: Pointwise) -> Pointwise:
            return replace(function, a=follow(function.a), b=follow(function.b))

        written = self.as_written and tuple(replace(each, function=moved(each.function)) for each in self.as_written)
        return RealTensor(result, tuple(map(moved, self.pending)), written, self.spacing)
