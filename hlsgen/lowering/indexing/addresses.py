"""From tensors of indices to addresses, which count from 0 and mark what is out of range."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import Error
from ...graph import copy, golden
from ...graph.bits import number_like, with_units
from ...graph.elementwise import Cast, binary, cast, clip_codes, constant
from ...graph.indexed import Address
from ...graph.logic import compare, select
from ...graph.node import Constant, Node, apply, compact, in_order
from ...graph.permute import Reshape, reshape
from ...types import Array, Type


def constant_codes(x: Node) -> Array | None:
    """None unless x follows from constants alone."""
    nodes, values = in_order([x]), dict[Node, Array]()
    if not all(node.inputs or isinstance(node.op, Constant) for node in nodes):
        return None
    for node in nodes:
        values[node] = golden.evaluate(node, values, 1)
    return np.broadcast_to(values[x][0], x.shape)


def as_stream(x: Node) -> Node:
    """A constant that a kernel can read."""
    return cast(x, x.type)


def address(indices: Node, size: int, is_checked: bool = True) -> Node:
    """Into an axis of that size. An index out of range gives `size`, and if it `is_checked` its sample is refused."""
    if indices.type.kind == "float" or indices.type.fraction > 0:
        raise Error(f"indices must be whole numbers, and these are {indices.type}; give them an integer type")
    indices = with_units(indices)
    if is_checked and (codes := constant_codes(indices)) is not None:
        return as_stream(constant(copy.in_range(codes, size), 0, indices.shape))
    if indices.low >= 0 and indices.high < size:
        return cast(indices, Type.holding(0, indices.high))
    return apply(Address(size, is_checked), indices)


def joint_address(indices: Node, sizes: Sequence[int]) -> Node:
    """Into several axes as one. The last axis of `indices` has an index for each."""
    total, terms = math.prod(sizes), []
    for axis, size in enumerate(sizes):
        own = address(copy.index(indices, (..., axis)), size)
        term = binary("multiply", own, number_like(own, math.prod(sizes[axis + 1 :])))
        if axis and own.high == size:
            term = select(compare("less", own, number_like(own, size)), term, number_like(own, total))
        terms.append(term)
    result = terms[0]
    for term in terms[1:]:
        result = binary("add", result, term)
    return clip_codes(result, None, total, 0)


def before_broadcast(x: Node) -> Node:
    """With size 1 along each axis on which it is known not to vary. PyTorch gives rows an index for each element."""
    if (codes := constant_codes(x)) is not None and x.type.kind != "float":
        return as_stream(constant(compact(codes), x.type.fraction, compact(codes).shape))
    if isinstance(x.op, Cast):
        return replace(apply(x.op, before_broadcast(x.inputs[0])), names=x.names)
    if isinstance(x.op, Reshape) and _long_axes(x) == _long_axes(x.inputs[0]):
        inner, wide = before_broadcast(x.inputs[0]), x.inputs[0].shape
        sizes = iter(own for own, size in zip(inner.shape, wide, strict=True) if size > 1)
        return reshape(inner, [next(sizes) if size > 1 else 1 for size in x.shape])
    if isinstance(x.op, copy.Copy) and len(x.inputs) == 1 and x.op.fill is None:
        return copy.remap(x.inputs[0], dict(enumerate(map(compact, x.op.maps[0]))))
    return x


def _long_axes(x: Node) -> list[int]:
    return [size for size in x.shape if size > 1]
