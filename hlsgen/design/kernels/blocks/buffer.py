"""What the kernels share that move blocks through a RAM."""

from dataclasses import dataclass

from ....types import Type
from ...model.kernel import Kernel
from ...model.parts import Logic, Part
from ...model.schedule import Schedule
from ...numbers import index_bits
from .flow import Flow


@dataclass(frozen=True, eq=False)
class Buffer(Kernel):
    type: Type
    flow: Flow

    is_lockstep = False

    def control_parts(self, addresses: int = 2) -> list[Part]:
        """Each side's loops, its address and its count of the other. The writer needs none if the RAM holds a call."""
        flow, counts = self.flow, 1 if self.flow.holds_call else 2
        loops = index_bits(flow.input_beats) + index_bits(flow.output_beats)
        return [
            Logic("counter", loops + 2 * counts * flow.distance),
            Logic("counter", index_bits(flow.capacity + 1), addresses + counts),
        ]

    def schedule(self) -> Schedule:
        return self.flow.schedule()

    @property
    def wait(self) -> float:
        return self.flow.most_late / self.inputs[0].number

    @property
    def bursts(self) -> tuple[int, int]:
        return (0, 0) if self.flow.holds_call else (self.flow.input_beats, self.flow.output_beats)

    @property
    def least_bits(self) -> int | None:
        is_even = self.flow.input_beats == self.flow.output_beats
        return self.flow.most_late * self.output.lanes * self.type.width if is_even else None
