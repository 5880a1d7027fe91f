"""Nodes, the contract of a primitive, and graphs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from .. import limits
from ..errors import Error
from ..permute_config import integers
from ..quantize import Quantizer
from ..types import Array, Shape, Type
from .record import Record

if TYPE_CHECKING:
    from .parameters import Parameter

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Signature:
    shape: Shape
    type: Type
    low: int
    high: int

    @staticmethod
    def of_range(shape: Shape, low: int, high: int, fraction: int) -> Signature:
        return Signature(shape, Type.holding(low, high, fraction), low, high)


class Reordered(NamedTuple):
    """An operation for operands with their axes in other orders, and the order in which its result then is."""

    op: Op
    operands: tuple[Shape, ...]
    result: Shape


class Op:
    """A primitive: its shape and range rule and its numpy meaning. `stored` is its record in a project."""

    stored: ClassVar[Record]
    by_stored_name: ClassVar[dict[str, type[Op]]] = {}
    absorbs_permutes: ClassVar[bool] = False
    """Whether a permute of an operand can vanish in it, so that it pays to push one this far."""
    is_matrix_product: ClassVar[bool] = False
    """Whether it has sums of products, which are wide and can be folded."""
    picked: bool = False
    """Whether hlsgen chose the range of its result, so that samples which leave that range are refused."""

    def __init_subclass__(cls) -> None:
        if "stored" in vars(cls):
            Op.by_stored_name[cls.stored.name] = cls

    def infer(self, *inputs: Node) -> Signature:
        raise NotImplementedError

    def evaluate(self, node: Node, *codes: Array) -> Array:
        """The result's codes. Every array has one more leading axis, for the samples."""
        raise NotImplementedError

    def evaluate_with_overflows(self, node: Node, *codes: Array) -> tuple[Array, int]:
        """The same, and how many values wrapped or saturated."""
        return self.evaluate(node, *codes), 0

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        """Where an axis of size 1 of one operand ends up, or None if the operation acts on it."""
        return axis

    def transposed(self, order: Shape) -> Op | None:
        """The same operation for operands with their axes in another order, if there is one."""
        return None

    def reordered(self, node: Node, orders: Sequence[Shape]) -> Reordered | None:
        """If each operand can have an order of its own: the operation for those nearest to these that it takes."""
        return None


@dataclass(frozen=True, eq=False)
class Node:
    """A tensor and the operation that makes it. Its codes lie from `low` to `high`."""

    op: Op
    inputs: tuple[Node, ...] = field(repr=False)
    shape: Shape
    type: Type
    low: int
    high: int
    names: tuple[str, ...]
    """The model's layers that this node is part of."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def with_shape(self, shape: Shape) -> Signature:
        return Signature(shape, self.type, self.low, self.high)


_layer_names: ContextVar[tuple[str, ...]] = ContextVar("layer_names", default=())


@contextmanager
def named(*names: str) -> Iterator[None]:
    """Nodes made in the block belong to these layers."""
    token = _layer_names.set(tuple(dict.fromkeys(names)))
    try:
        yield
    finally:
        _layer_names.reset(token)


def current_layers() -> tuple[str, ...]:
    return _layer_names.get()


def current_layer() -> str:
    return next(iter(current_layers()), "")


def check_shape(shape: Sequence[int]) -> None:
    if min(shape, default=1) < 1:
        raise Error(f"a tensor of shape {tuple(shape)} is empty; hardware needs every size to be at least 1")
    limits.check("the rank", len(shape), limits.RANK, "merge some axes")
    limits.check(f"the size of a {tuple(shape)} tensor", math.prod(shape), limits.TENSOR_ELEMENTS, "work on tiles")


def apply(op: Op, *inputs: Node) -> Node:
    result = op.infer(*inputs)
    check_shape(result.shape)
    return Node(op, inputs, result.shape, result.type, result.low, result.high, _layer_names.get())


def axis_of(axis: int, rank: int) -> int:
    (index,) = integers("an axis", [axis])
    if not -rank <= index < rank:
        raise Error(f"axis {index} is out of range for a tensor of rank {rank}")
    return index % rank


def axes_of(axes: Iterable[int] | int, rank: int) -> Shape:
    found = tuple(axis_of(axis, rank) for axis in integers("axes", axes))
    if len(set(found)) < len(found):
        raise Error(f"axes {integers('axes', axes)} name one axis twice")
    return found


def compact(values: Array, keep_last: int = 0) -> Array:
    """The array with every axis along which it does not vary cut to size 1."""
    for axis in range(values.ndim - keep_last):
        first = values[(slice(None),) * axis + (slice(1),)]
        if values.shape[axis] > 1 and (values.strides[axis] == 0 or (values == first).all()):
            values = first
    return values


@dataclass(frozen=True, eq=False)
class Source(Op):
    """An input of the model. With a quantizer, the port carries that quantizer's integers."""

    signature: Signature
    quantizer: Quantizer | None = None
    picked: bool = False

    stored = Record("Source", "signature", "quantizer", "picked")

    def infer(self, *inputs: Node) -> Signature:
        return self.signature


@dataclass(frozen=True, eq=False)
class Constant(Op):
    codes: Array
    """Of the node's rank, with size 1 along the axes where it does not vary."""
    shape: Shape
    fraction: int

    stored = Record("Constant", "codes", "shape", "fraction")

    def infer(self, *inputs: Node) -> Signature:
        return Signature.of_range(self.shape, int(self.codes.min()), int(self.codes.max()), self.fraction)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        return np.asarray(self.codes, node.type.code_dtype)[None]

    def transposed(self, order: Shape) -> Constant:
        return Constant(self.codes.transpose(order), tuple(self.shape[axis] for axis in order), self.fraction)


def source(shape: Sequence[int], type: Type, quantizer: Quantizer | None = None, picked: bool = False) -> Node:
    low, high = (quantizer.low, quantizer.high) if quantizer else (type.low, type.high)
    return apply(Source(Signature(integers("shape", shape), type, low, high), quantizer, picked))


def in_order(
    results: Iterable[_Item], known: Iterable[_Item] = (), inputs: Callable[[Any], Sequence[Any]] = attrgetter("inputs")
) -> list[_Item]:
    """All that the results need, each after its inputs. The search stops at what is known."""
    seen, order = set(known), []
    stack = [(node, False) for node in reversed(list(results))]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((operand, False) for operand in reversed(inputs(node)))
    return order


class State(NamedTuple):
    """A tensor that lasts from one frame to the next. It starts as zeros."""

    before: Node
    """A source, of the shape and type of `after`."""
    after: Node
    output: str
    """The model's name for `after`."""


@dataclass(frozen=True, eq=False)
class Graph:
    """One frame's work. `inputs` and `outputs` are the ports."""

    inputs: Mapping[str, Node]
    outputs: Mapping[str, Node]
    state: Mapping[str, State] = field(default_factory=dict, kw_only=True)
    """By the model's name for each one's input."""
    parameters: Mapping[str, Parameter] = field(default_factory=dict, kw_only=True)

    @cached_property
    def sources(self) -> dict[str, Node]:
        return {**self.inputs, **{name: each.before for name, each in self.state.items()}}

    @cached_property
    def results(self) -> dict[str, Node]:
        return {**self.outputs, **{each.output: each.after for each in self.state.values()}}

    @cached_property
    def nodes(self) -> list[Node]:
        """The sources come first, and then the parameters."""
        given = [*self.sources.values(), *(each.node for each in self.parameters.values())]
        return in_order([*given, *self.outputs.values(), *(x.after for x in self.state.values())])

    def opened(self) -> Self:
        """With its state passing through ports, so that each sample stands alone."""
        return replace(self, inputs=self.sources, outputs=self.results, state={})

    @cached_property
    def readers(self) -> dict[Node, list[Node]]:
        readers: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for operand in node.inputs:
                readers[operand].append(node)
        return readers

    @cached_property
    def joins_samples(self) -> bool:
        """Whether axis 0 has size 1 at every input, and stays first and untouched to every output.

        With state, samples are frames in any case, so axis 0 cannot be taken for a batch that the model acts on.
        """
        if any(node.shape[:1] != (1,) for node in self.inputs.values()):
            return False
        if self.state:
            return True
        at: dict[Node, int | None] = dict.fromkeys(self.inputs.values(), 0)
        for node in self.nodes:
            found = {
                None if (axis := at[operand]) is None else node.op.follow_axis(node, index, axis)
                for index, operand in enumerate(node.inputs)
                if operand in at
            }
            if found:
                axis = found.pop() if len(found) == 1 else None
                at[node] = axis if axis is not None and node.shape[axis] == 1 else None
        return all(at.get(node, 0) == 0 and node.shape[:1] == (1,) for node in self.outputs.values())
