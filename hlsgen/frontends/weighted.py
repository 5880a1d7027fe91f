"""The builder's layers with weights. Each function checks its arguments, and gives what builds the layer."""

from collections.abc import Callable
from typing import Any

from ..errors import Error
from ..graph.node import Node
from ..graph.real import RealTensor
from ..lowering import linear
from ..lowering.arithmetic import materialize
from ..lowering.contraction import product
from ..lowering.precision.policy import Precision
from ..permute_config import integers
from ..types import Array, Shape

Build = Callable[[Precision, Node], Node]


def matmul(weights: Array, on_left: bool) -> Build:
    def build(precision: Precision, x: Node) -> Node:
        a, b = RealTensor(x), linear.Weights(weights)
        return materialize(product(precision, b, a, True) if on_left else product(precision, a, b, True))

    return build


def matmul_of_tensors() -> Callable[[Precision, Node, Node], Node]:
    return lambda precision, a, b: materialize(product(precision, RealTensor(a), RealTensor(b), is_exact=True))


def conv(weights: Array, bias: Array, strides: Any, pads: Any, dilations: Any, group: int) -> Build:
    if weights.ndim not in (3, 4):
        raise Error(f"weights of shape {weights.shape} need an output axis, an input axis and 1 or 2 kernel axes")
    axes, (groups,) = weights.ndim - 2, integers("group", [group])
    strides, dilations = _spread("strides", strides, axes), _spread("dilations", dilations, axes)
    window = linear.window_of(weights.shape[2:], strides, dilations, _spread("pads", pads, 2 * axes, axes))

    def build(precision: Precision, x: Node) -> Node:
        if x.rank != weights.ndim:
            raise Error(f"weights of shape {weights.shape} do not fit an input of shape {x.shape}")
        image = linear.as_image(RealTensor(x), channels_last=False)
        y = linear.conv(precision, image, linear.Weights(weights, bias), window, groups)
        return materialize(linear.from_image(y, x.rank, channels_last=False))

    return build


def _spread(name: str, given: Any, count: int, shorter: int = 1) -> Shape:
    """`count` numbers, from as many, from one, or from `shorter` that repeat."""
    values = integers(name, given)
    if len(values) not in (1, shorter, count):
        raise Error(f"{name} {values} do not fit the weights; give one number, or {count}")
    return values * (count // len(values))
