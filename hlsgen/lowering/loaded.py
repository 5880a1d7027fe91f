"""Finds the products whose second factor is a parameter, so that they can keep it in a RAM of their own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..graph.copy import Copy
from ..graph.elementwise import Binary
from ..graph.node import Constant, Node
from ..graph.permute import Permute, Reshape
from ..graph.real import RealTensor
from ..types import Array, Type
from .arithmetic import as_affine
from .precision.policy import Precision

_INDEX = Type(64, 64, signed=True)


class View(NamedTuple):
    """A tensor that is `scale * parameter.flat[places]`."""

    parameter: Node
    places: Array
    scale: Array


def _only_moves_point(x: Node) -> bool:
    if not (isinstance(x.op, Binary) and x.op.kind == "multiply"):
        return False
    return isinstance(x.inputs[1].op, Constant) and x.inputs[1].low == x.inputs[1].high == 1


def _moves(x: Node) -> bool:
    return isinstance(x.op, Reshape | Permute) or (isinstance(x.op, Copy) and len(x.inputs) == 1 and x.op.fill is None)


def view_of(precision: Precision, value: RealTensor) -> View | None:
    steps, x = [], value.node
    while _moves(x) or _only_moves_point(x):
        steps.append(x)
        x = x.inputs[0]
    if (
        not precision.given_as(x)
        or x.type.kind == "float"
        or [each.kind for each in value.pending] not in ([], ["affine"])
    ):
        return None
    _, factor, offset = as_affine(value)
    if offset.any():
        return None
    places = np.arange(x.size).reshape(1, *x.shape)
    for step in filter(_moves, reversed(steps)):
        places = step.op.evaluate(replace(step, type=_INDEX), places)
    scale = factor * 2.0 ** (x.type.fraction - value.node.type.fraction)
    return View(x, places.reshape(value.shape), np.broadcast_to(scale, value.shape))
