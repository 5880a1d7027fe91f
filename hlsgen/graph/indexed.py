"""Primitives that move rows by indices from data, or that find such indices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..quantize import exact_integers
from ..types import Array, signed_bits
from .elementwise import Elementwise
from .node import Node, Op, Signature
from .record import Record

Merge = Literal["replace", "sum", "max", "min"]


@dataclass(frozen=True)
class Address(Elementwise):
    """An index into an axis, as a number from 0 up. A negative one counts from the end. One outside gives `size`."""

    size: int
    picked: bool = True
    """Whether samples with an index outside are refused."""

    stored = Record("Address", "size", "picked")

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        may_be_outside = x.low < -self.size or x.high >= self.size
        return Signature.of_range(x.shape, 0, self.size - 1 + may_be_outside, 0)

    def working_bits(self, node: Node) -> int:
        return max(super().working_bits(node), signed_bits(-self.size, self.size))

    def is_outside(self, indices: Array) -> Array:
        return np.asarray((indices < -self.size) | (indices >= self.size))

    def evaluate_with_overflows(self, node: Node, *codes: Array) -> tuple[Array, int]:
        outside = self.is_outside(exact_integers(codes[0], self.working_bits(node)))
        return self.evaluate(node, *codes), int(np.count_nonzero(outside)) if self.picked else 0

    def compute(self, node: Node, *codes: Array) -> Array:
        return np.where(self.is_outside(codes[0]), self.size, codes[0] % self.size)


class _InBatches(Op):
    """The first axis of each operand and of the result counts jobs that have nothing to do with each other."""

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return 0 if axis == 0 else None


@dataclass(frozen=True)
class Gather(_InBatches):
    """From tables of (batch, rows, row) and addresses of (batch, count) to (batch, count, row).

    An address past the last row gives zeros.
    """

    stored = Record("Gather")

    def infer(self, *inputs: Node) -> Signature:
        table, addresses = inputs
        bounds = [table.low, table.high, *([0] if addresses.high >= table.shape[1] else [])]
        return Signature((*addresses.shape, table.shape[2]), table.type, min(bounds), max(bounds))

    def evaluate(self, node: Node, *codes: Array) -> Array:
        with_zeros = np.pad(codes[0], [(0, 0), (0, 0), (0, 1), (0, 0)])
        return np.take_along_axis(with_zeros, codes[1].astype(np.int64)[..., None], 2)


@dataclass(frozen=True, eq=False)
class Embed(Op):
    """For each address its row of a constant table, along one more axis. An address past the last row gives zeros."""

    table: Array
    fraction: int

    stored = Record("Embed", "table", "fraction")

    def infer(self, *inputs: Node) -> Signature:
        (addresses,), (rows, row) = inputs, self.table.shape
        bounds = [int(self.table.min()), int(self.table.max()), *([0] if addresses.high >= rows else [])]
        return Signature.of_range((*addresses.shape, row), min(bounds), max(bounds), self.fraction)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        return np.asarray(np.pad(self.table, [(0, 1), (0, 0)])[codes[0].astype(np.int64)], node.type.code_dtype)


@dataclass(frozen=True)
class Scatter(_InBatches):
    """From updates of (batch, count, row) and addresses of (batch, count) to (batch, rows, row).

    Each row has the code `start`, and then the updates with its address are merged into it, in their order.
    An address past the last row changes nothing.
    """

    merge: Merge
    rows: int
    start: int

    stored = Record("Scatter", "merge", "rows", "start")

    def infer(self, *inputs: Node) -> Signature:
        updates = inputs[0]
        batch, count, row = updates.shape
        if self.merge == "sum":
            assert self.start == 0
            low, high = count * min(updates.low, 0), count * max(updates.high, 0)
            return Signature.of_range((batch, self.rows, row), low, high, updates.type.fraction)
        low, high = min(updates.low, self.start), max(updates.high, self.start)
        return Signature((batch, self.rows, row), updates.type, low, high)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        updates, addresses = codes[0].astype(node.type.code_dtype), codes[1].astype(np.int64)
        result = np.full((*addresses.shape[:2], self.rows + 1, node.shape[2]), self.start, node.type.code_dtype)
        samples, batches = np.indices(addresses.shape[:2])[..., None]
        merge_at(self.merge, result, (samples, batches, addresses), updates)
        return result[:, :, :-1]


def merge_at(merge: Merge, target: Array, places: tuple[Array, ...], updates: Array) -> None:
    """In place. Of updates that replace one element, the last stays."""
    if merge != "replace":
        {"sum": np.add, "max": np.maximum, "min": np.minimum}[merge].at(target, places, updates)
        return
    places = tuple(np.broadcast_arrays(*places))
    last = np.full(target.shape[: len(places)], -1)
    np.maximum.at(last, places, np.arange(places[0].size).reshape(places[0].shape))
    target[last >= 0] = updates.reshape(-1, *target.shape[len(places) :])[last[last >= 0]]


@dataclass(frozen=True)
class TopK(Op):
    """The k largest or smallest along the last axis, in order, or their indices. Of equal ones the first leads."""

    k: int
    largest: bool
    gives_indices: bool

    stored = Record("TopK", "k", "largest", "gives_indices")

    def infer(self, *inputs: Node) -> Signature:
        (x,) = inputs
        shape = (*x.shape[:-1], self.k)
        return Signature.of_range(shape, 0, x.shape[-1] - 1, 0) if self.gives_indices else x.with_shape(shape)

    def evaluate(self, node: Node, *codes: Array) -> Array:
        order = np.argsort(~codes[0] if self.largest else codes[0], -1, kind="stable")[..., : self.k]
        return order.astype(node.type.code_dtype) if self.gives_indices else np.take_along_axis(codes[0], order, -1)

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return axis if axis < node.rank - 1 else None
