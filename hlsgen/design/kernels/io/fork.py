"""A stream for each reader of a tensor (fork.h)."""

from dataclasses import dataclass

from ....types import Type
from ...model.kernel import Kernel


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
