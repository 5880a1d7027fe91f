"""The primitives that move a tensor between a stream and external memory. No stored graph holds them."""

from __future__ import annotations

from dataclasses import dataclass

from ...graph.node import Node, Op, Signature
from ...types import BOOL, Array, Shape
from ...walk import Loop, Walk
from .placement import Bus


@dataclass(frozen=True)
class Runs:
    """Stretches of neighbouring elements, all of one length."""

    starts: Walk
    length: int

    @property
    def size(self) -> int:
        return self.starts.trips * self.length

    @staticmethod
    def of(walk: Walk) -> Runs:
        """Those that visit the walk's places in its order."""
        *outer, inner = walk.merged().loops
        if inner.stride != 1:
            outer, inner = [*outer, inner], Loop(1)
        return Runs(Walk.over(*outer, start=walk.start), inner.size)


@dataclass(frozen=True, eq=False)
class Transfer(Op):
    bus: Bus
    lanes: int
    """The elements in a word."""


@dataclass(frozen=True, eq=False)
class Fetch(Transfer):
    """Elements of an input that is an array in memory."""

    port: str
    port_size: int
    runs: Runs
    signature: Signature

    def infer(self, *inputs: Node) -> Signature:
        return self.signature


@dataclass(frozen=True, eq=False)
class Store(Transfer):
    """Writes its operand into an output that is an array in memory. The result says that this is done."""

    port: str
    port_size: int
    runs: Runs

    def infer(self, *inputs: Node) -> Signature:
        return Signature((1,), BOOL, 0, 1)


@dataclass(frozen=True, eq=False)
class Spill(Transfer):
    """Writes each block of its operand to scratch memory, and reads its tiles back in another order."""

    order: Walk
    """For each tile of a block of the result, its number in the operand's."""
    tile_size: int
    shape: Shape

    def infer(self, *inputs: Node) -> Signature:
        return inputs[0].with_shape(self.shape)


@dataclass(frozen=True, eq=False)
class FetchWeights(Transfer):
    """A constant, once for each index of the result's first axis."""

    codes: Array
    fraction: int
    passes: int

    def infer(self, *inputs: Node) -> Signature:
        low, high = int(self.codes.min()), int(self.codes.max())
        return Signature.of_range((self.passes, *self.codes.shape), low, high, self.fraction)
