"""Products over named axes, as in Einstein's notation: of two tensors, or of a tensor and a batch of weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import Error
from ..graph.elementwise import round_to
from ..graph.matmul import matmul
from ..graph.node import Node
from ..graph.permute import reshape, transpose
from ..graph.real import RealTensor, pointwise
from ..types import Array, Shape
from . import linear
from .arithmetic import as_affine, materialize, narrowed
from .linear import Weights
from .precision.policy import Precision

Labels = Sequence[str]
"""A name for each axis of a tensor."""
_WIDEST_OPERAND = 27


@dataclass(frozen=True)
class Contraction:
    """Axes that the result lacks are summed over. One of size 1 broadcasts, unless it is summed over."""

    first: Labels
    second: Labels
    result: Labels

    @staticmethod
    def of_matmul(a: Shape, b: Shape) -> "Contraction":
        """numpy's `a @ b`."""
        if not a or not b:
            raise Error("an operand is a scalar; multiply by it instead")
        batch = [f"batch {at}" for at in range(max(len(a), len(b)) - 2)]
        first, second = [*batch, "row", "inner"][-len(a) :], [*batch, "inner", "column"][-len(b) :]
        second = second if len(b) > 1 else ["inner"]
        return Contraction(first, second, [x for x in (*batch, "row", "column") if x in first + second])


def product(precision: Precision, a: RealTensor | Weights, b: RealTensor | Weights, is_exact: bool) -> RealTensor:
    """numpy's `a @ b`."""
    a, b = _with_loaded_weights(precision, a, b)
    x, weights = (b, a) if isinstance(a, Weights) else (a, b)
    if isinstance(x, RealTensor) and isinstance(weights, Weights) and math.prod(weights.shape[:-2]) == 1:
        return linear.matmul(precision, x, weights, on_left=weights is a)
    return contract(precision, Contraction.of_matmul(a.shape, b.shape), a, b, is_exact)


def contract(
    precision: Precision, how: Contraction, a: RealTensor | Weights, b: RealTensor | Weights, is_exact: bool
) -> RealTensor:
    """Unless it `is_exact`, a product of two tensors loses the fractional bits that its operands do not have."""
    a, b = _with_loaded_weights(precision, a, b)
    if isinstance(a, Weights):
        a, b, how = b, a, Contraction(how.second, how.first, how.result)
    assert isinstance(a, RealTensor)
    axes = _Axes(how, a.shape, b.shape)
    if isinstance(b, Weights):
        x = a.moved(axes.arranged(a.node, how.first, *([x] for x in axes.rows), axes.batch + axes.summed))
        weights = b.rearranged(lambda w: axes.arranged_weights(w, how.second))
        y, labels = linear.grouped(precision, x, weights, axes.size(axes.batch)), axes.rows + axes.batch
    else:
        labels = [x for x in how.first if x in axes.rows + axes.batch]
        vectors = a.moved(axes.arranged(a.node, how.first, *([x] for x in labels), axes.summed))
        shared = ([x] if x in axes.batch else [] for x in labels)
        matrices = b.moved(axes.arranged(b.node, how.second, *shared, axes.summed, axes.columns))
        y = _of_tensors(precision, vectors, matrices, is_exact)
    labels = labels + axes.columns
    whole = reshape(y.node, [axes.sizes[x] for x in labels])
    return y.moved(transpose(whole, [labels.index(x) for x in how.result]))


def _with_loaded_weights(
    precision: Precision, a: RealTensor | Weights, b: RealTensor | Weights
) -> tuple[RealTensor | Weights, RealTensor | Weights]:
    """Of two tensors, one that is a parameter counts as weights."""
    if isinstance(a, Weights) or isinstance(b, Weights):
        return a, b
    if weights := Weights.of_parameter(precision, b):
        return a, weights
    return Weights.of_parameter(precision, a) or a, b


class _Axes:
    """Sorts a contraction's axes by which of its three tensors have them."""

    def __init__(self, how: Contraction, a: Shape, b: Shape) -> None:
        first, second = dict(zip(how.first, a, strict=True)), dict(zip(how.second, b, strict=True))
        self.sizes = {x: max(first.get(x, 1), second.get(x, 1)) for x in first | second}
        for x in first.keys() & second.keys():
            if first[x] != second[x] and (min(first[x], second[x]) > 1 or x not in how.result):
                raise Error(f"shapes {a} and {b} do not fit each other: sizes {first[x]} and {second[x]} meet")
        if any(x not in how.result and self.sizes[x] > 1 for x in first.keys() ^ second.keys()):
            raise Error("it sums over an axis that only one operand has; do that first, with ReduceSum")
        in_first, in_second = ([x for x in own if own[x] == self.sizes[x]] for own in (first, second))
        self.summed = [x for x in in_first if x not in how.result and x in in_second]
        self.batch = [x for x in in_first if x in how.result and x in in_second]
        self.rows = [x for x in in_first if x in how.result and x not in in_second]
        self.columns = [x for x in in_second if x in how.result and x not in in_first]

    def size(self, labels: Labels) -> int:
        return math.prod(self.sizes[x] for x in labels)

    def arranged(self, x: Node, labels: Labels, *groups: Labels) -> Node:
        """With one axis for each group of labels."""
        return reshape(transpose(x, _order(labels, groups)), list(map(self.size, groups)))

    def arranged_weights(self, values: Array, labels: Labels) -> Array:
        groups = self.batch + self.columns, self.summed
        return values.transpose(_order(labels, groups)).reshape(list(map(self.size, groups)))


def _order(labels: Labels, groups: Sequence[Labels]) -> list[int]:
    """The axes in the groups' order, after those that are in none. These have size 1."""
    grouped = [labels.index(x) for group in groups for x in group]
    return [axis for axis in range(len(labels)) if axis not in grouped] + grouped


def _of_tensors(precision: Precision, vectors: RealTensor, matrices: RealTensor, is_exact: bool) -> RealTensor:
    (a, a_factor), (b, b_factor) = _codes_and_factor(vectors, -1), _codes_and_factor(matrices, -2)
    total, factor = matmul(a, b), a_factor * b_factor[..., 0, :]
    if not is_exact:
        total = round_to(total, max(precision.fraction_for(total), min(a.type.fraction, b.type.fraction)))
    return RealTensor(total) if (factor == 1).all() else RealTensor(total).then(pointwise("affine", factor))


def _codes_and_factor(value: RealTensor, summed: int) -> tuple[Node, Array]:
    """A scale that all terms of a sum share stays pending. The factor has the tensor's rank."""
    x, factor, offset = as_affine(value)
    ones = (1,) * x.rank
    factor = factor.reshape(ones[factor.ndim :] + factor.shape)
    if offset.any() or factor.shape[summed] > 1:
        x, factor = materialize(value), np.ones(ones)
    return narrowed(x, _WIDEST_OPERAND, float(np.abs(factor).max()) or 1) if value.pending else x, factor
