"""The real-number meaning of a Python or YAML model, as a graph of float64. Such a graph is run, and never built.

Moves are the usual primitives, on the floats' bits. All arithmetic is one operation, which numpy does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...quantize import to_codes
from ...types import Array, Shape, Type
from ..node import Node, Op, Signature, apply
from ..record import Record
from . import functions, indexed

FLOAT64 = Type(64, 64, False, kind="float")
STEPS = ("argmax", "argmin", "argtop_k", "cast", *functions.STEPS)


def _cast(x: Array, type: Type, toward_zero: bool) -> Array:
    codes, _ = to_codes(x.reshape(-1), replace(type, rounding="TRN_ZERO") if toward_zero else type)
    return type.values(codes) if type.kind == "float" else codes * 2.0**-type.fraction


def _convolve(taps: Array, weights: Array, bias: Array, groups: int) -> Array:
    """Of windows by image, row, column, channel and tap."""
    vectors, matrices = taps.reshape(*taps.shape[:-2], groups, -1), weights.reshape(groups, len(weights) // groups, -1)
    return np.asarray(np.einsum("...gi,goi->...go", vectors, matrices).reshape(*taps.shape[:-2], -1) + bias)


_FUNCTIONS: dict[str, Callable[..., Any]] = {"constant": np.asarray, "cast": _cast, "convolve": _convolve}
_FUNCTIONS |= indexed.FUNCTIONS | functions.FUNCTIONS


@dataclass(frozen=True, eq=False)
class Real(Op):
    """One of the functions above, or else numpy's, of the operands and then the arguments."""

    function: str
    arguments: tuple[Any, ...]
    shape: Shape

    stored = Record("Real", "function", "arguments", "shape")

    def infer(self, *inputs: Node) -> Signature:
        return Signature(self.shape, FLOAT64, FLOAT64.low, FLOAT64.high)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        function = _FUNCTIONS.get(self.function) or _NUMPY[self.function]
        samples = zip(*map(FLOAT64.values, codes), strict=True) if codes else [()]
        with np.errstate(all="ignore"):
            results = [np.reshape(function(*map(np.asarray, each), *self.arguments), self.shape) for each in samples]
        return np.asarray(results, np.float64).view(FLOAT64.code_dtype)


_NAMES = "add subtract multiply divide maximum minimum clip matmul sum mean max min argmax argmin"
_NUMPY: dict[str, Callable[..., Any]] = {name: getattr(np, name) for name in _NAMES.split()}


def real(function: str, shape: Shape, *operands: Node | Array, arguments: tuple[Any, ...] = ()) -> Node:
    nodes = (x if isinstance(x, Node) else apply(Real("constant", (x,), x.shape)) for x in operands)
    return apply(Real(function, arguments, shape), *nodes)
