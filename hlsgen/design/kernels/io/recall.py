"""Gives a state to each frame: zeros to the first, and then what the frame before has left (recall.h)."""

from dataclasses import dataclass

from ....types import Type
from ...model.kernel import Kernel
from ...model.parts import Logic, Part
from ...numbers import index_bits


@dataclass(frozen=True)
class RecallConfig:
    data_t: Type
    lanes: int


@dataclass(frozen=True, eq=False)
class Recall(Kernel):
    type: Type

    name = "recall"
    has_outlet = False
    reads_last_frame = True

    def config(self) -> RecallConfig:
        return RecallConfig(self.type, self.output.lanes)

    def parts(self) -> list[Part]:
        return [Logic("counter", index_bits(self.trips)), Logic("multiplexer", self.output.lanes * self.type.width)]

    @property
    def least_bits(self) -> None:
        return None
