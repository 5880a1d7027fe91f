"""Counts the limits that a real tensor has reached, by thresholds on its codes."""

from dataclasses import replace

import numpy as np

from ...graph.copy import broadcast_to, joint_shape
from ...graph.elementwise import Threshold, binary, clip_codes, constant, require_fixed
from ...graph.node import Node, apply, compact
from ...graph.real import RealTensor
from ...types import Array, TooWide
from ..arithmetic import materialize
from .pieces import by_monotonic_pieces, is_monotonic
from .thresholds import lowest_reaching

_FLOAT64_BITS = 53


def count_reached(value: RealTensor, limits: Array) -> Node:
    """The limits lie along a last axis, and their other axes broadcast against the tensor."""
    require_fixed(value.node, "a comparison")
    value = replace(value, node=broadcast_to(value.node, joint_shape(value.shape, limits.shape[:-1])))
    if value.node.type.width >= _FLOAT64_BITS:
        raise TooWide(f"{value.node.type} is too wide for thresholds; narrow it with `precision`")
    if is_monotonic(value):
        return _of_monotonic(value, limits)
    pieces = by_monotonic_pieces(
        value, lambda piece: _of_monotonic(piece, limits), lambda values: (values[..., None] >= limits).sum(-1)
    )
    if pieces:
        return clip_codes(pieces, 0, limits.shape[-1], 0)
    return _of_monotonic(RealTensor(materialize(value)), limits)


def _of_monotonic(value: RealTensor, limits: Array) -> Node:
    x, shape = value.node, joint_shape(value.parameter_shape, limits.shape[:-1])
    at_low, at_high = (value.source_values(np.full(shape, code)) for code in (x.low, x.high))
    sign = np.where(at_high < at_low, -1, 1)
    rising = binary("multiply", x, constant(sign, 0, x.shape))
    wanted = np.moveaxis(np.broadcast_to(limits, (*shape, limits.shape[-1])), -1, 0)
    thresholds = lowest_reaching(rising, wanted.shape, lambda codes: value.source_values(sign * codes) >= wanted)
    return apply(Threshold(compact(np.moveaxis(thresholds, 0, -1), keep_last=1), 0), rising)
