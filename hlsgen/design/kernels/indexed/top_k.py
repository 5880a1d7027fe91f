"""The k largest or smallest of each row, or their indices (top_k.h)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .... import limits
from ....graph import indexed
from ....graph.node import Node
from ....types import Type
from ...model.kernel import Beats, Kernel, Plan
from ...model.layout import Layout
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.setting import Setting
from ...model.target import Target
from ...numbers import ceil_div, index_bits

_MOST_COMPARATORS = 4096
"""In a stream kernel. Beyond them it takes fewer lanes, and more clocks."""
_MOST_UNROLLED = 1 << 17


@dataclass(frozen=True)
class TopKConfig:
    value_t: Type
    index_t: Type
    count: int
    taps: int
    k: int
    largest: bool
    gives_indices: bool

    @staticmethod
    def of(node: Node, taps: int) -> TopKConfig:
        op, (x,) = node.op, node.inputs
        assert isinstance(op, indexed.TopK)
        index_t = node.type if op.gives_indices else Type.holding(0, 0)
        return TopKConfig(x.type, index_t, x.shape[-1], taps, op.k, op.largest, op.gives_indices)

    @property
    def steps(self) -> int:
        return ceil_div(self.count, self.taps)

    @property
    def held(self) -> int:
        """The values that the lanes keep from beat to beat."""
        return self.taps * min(self.k, self.steps) if self.steps > 1 else 0

    @property
    def comparators(self) -> int:
        return self.held + self._to_merge(self.taps)

    def _to_merge(self, lanes: int) -> int:
        if lanes == 1:
            return 0
        left, right = lanes // 2, lanes - lanes // 2
        own = min(self.k, right * self.steps) * min(self.k, lanes * self.steps)
        return own + (2 * self._to_merge(left) if left == right else self._to_merge(left) + self._to_merge(right))


@dataclass(frozen=True, eq=False)
class TopK(Kernel):
    sizes: TopKConfig

    name = "top_k"
    operators = (indexed.TopK,)

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        (x,), k = node.inputs, node.shape[-1]
        count, result = x.shape[-1], Layout.rows(node.size, k, k)
        for wanted in dict.fromkeys(min(taps, count) for taps in setting.units_per_beat(count, x.size // count)):
            sizes = TopKConfig.of(node, wanted)
            while sizes.comparators > _MOST_COMPARATORS and sizes.taps > 1:
                sizes = TopKConfig.of(node, sizes.taps // 2)
            given = Layout.rows(x.size, count, sizes.taps)
            yield Plan((given,), (TopK((Beats.of(given),), Beats.of(result), given.beats, sizes),), result)

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel:
        (x,) = node.inputs
        kernel = TopK((Beats(frames * x.size, 1),), Beats(frames * node.size, 1), 1, TopKConfig.of(node, x.shape[-1]))
        limits.check("in io_parallel, the number of comparators", kernel._comparators, _MOST_UNROLLED, "use io_stream")
        return kernel

    @property
    def _comparators(self) -> int:
        return self.sizes.comparators * self.output.lanes // self.sizes.k

    @property
    def _entry_bits(self) -> int:
        return self.sizes.value_t.width + self.sizes.index_t.width * self.sizes.gives_indices

    def config(self) -> TopKConfig:
        return self.sizes

    def parts(self) -> list[Part]:
        return [
            Memory("registers", self.sizes.held, self._entry_bits),
            Logic("comparator", self.sizes.value_t.width, self._comparators),
            Logic("multiplexer", self._entry_bits, self._comparators, 3),
            Logic("counter", index_bits(self.sizes.steps)),
        ]

    def schedule(self) -> Schedule:
        clocks, steps = np.arange(self.trips), self.sizes.steps
        return Schedule(self.trips, (clocks,), clocks[steps - 1 :: steps])

    @property
    def least_bits(self) -> int:
        return self.sizes.k * self._entry_bits if self.sizes.steps > 1 else 0
