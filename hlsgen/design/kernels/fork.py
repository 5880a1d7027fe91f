"""A stream for each reader of a tensor (nnet_fork.h)."""

from dataclasses import dataclass

from ...types import Type
from ..kernel import Kernel


@dataclass(frozen=True)
class ForkConfig:
    data_t: Type
    lanes: int


@dataclass(frozen=True, eq=False)
class Fork(Kernel):
    type: Type

    name = "fork"
    has_outlet = False

    def config(self) -> ForkConfig:
        return ForkConfig(self.type, self.output.lanes)
