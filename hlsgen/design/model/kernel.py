"""What every kernel class says about itself. The classes are in kernels/, one to a file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from ...graph.node import Node, Op
from .layout import Layout
from .parts import Part
from .schedule import Schedule
from .setting import Setting
from .target import Target


class Beats(NamedTuple):
    """What a stream carries in one frame."""

    lanes: int
    number: int

    @staticmethod
    def of(layout: Layout) -> Beats:
        return Beats(layout.lanes, layout.beats)


@dataclass(frozen=True, eq=False)
class Kernel:
    """One C++ kernel, configured. Counts of clocks and beats are for one frame."""

    inputs: tuple[Beats, ...]
    output: Beats
    """Before the outlet gathers or splits it."""
    trips: int
    """By which plans compete. `exact_trips` is for a kernel that can only estimate this quickly."""

    name: ClassVar[str]
    """Of its function in NAME.h. The one for io_parallel ends in _parallel."""
    operators: ClassVar[tuple[type[Op], ...]] = ()
    """The primitives for which it is asked."""
    is_last_resort: ClassVar[bool] = False
    """Whether it is asked only when no other kernel fits its neighbours and keeps the rate."""
    sets_pace: ClassVar[bool] = False
    """Whether its clocks come from its own work, so that it is planned before the kernels around it."""
    folds: ClassVar[bool] = False
    """Whether `reuse_factor` applies to it."""
    is_lockstep: ClassVar[bool] = True
    """Whether its streams move in a fixed order. Only then does it count trips, and can its outlet split beats."""
    has_outlet: ClassVar[bool] = True
    waits_for_host: ClassVar[bool] = False
    """Whether its loop takes further trips while the host sets parameters."""
    uses_memory: ClassVar[bool] = False
    """Whether it has streams to external memory, beside `inputs` and `output`."""
    reads_last_frame: ClassVar[bool] = False
    """Whether its input is of the frame before, and so may come from a later layer."""

    @classmethod
    def plans(cls, node: Node, setting: Setting) -> Iterator[Plan]:
        """The ways in which it can run the node in io_stream, the most natural first. None if it does not apply."""
        return iter(())

    @classmethod
    def unrolled(cls, node: Node, frames: int, interval: int, target: Target) -> Kernel | None:
        """The kernel for io_parallel, where the frames of a call are one beat."""
        return None

    @classmethod
    def clocks_alone(cls, node: Node, frames: int) -> int:
        """In io_parallel, the interval that it asks for by default."""
        return 1

    @property
    def header(self) -> str:
        """It lies in the same folder of nnet_utils/kernels as its class does of kernels/."""
        folder = type(self).__module__.split(".")[-2]
        return f"kernels/{folder}/{self.name}.h"

    @property
    def arguments(self) -> tuple[str, ...]:
        """Those of the top function that it takes after its streams."""
        return ()

    def beats_of_output(self, at: int) -> Beats:
        return self.output

    @property
    def exact_trips(self) -> int:
        return self.trips

    def config(self) -> Any:
        """A dataclass: see config.py. `trips` and the epilogue are added to it."""
        return None

    def parts(self) -> list[Part]:
        """Each memory, multiplier and larger piece of logic."""
        return []

    def path(self) -> list[Part]:
        """In io_parallel, the parts along its longest path."""
        return []

    def schedule(self) -> Schedule:
        return Schedule.every_clock(self.trips, len(self.inputs))

    def remarks(self) -> list[str]:
        """Lines for the comment above its config, such as its loop nest."""
        return []

    @property
    def note(self) -> str:
        """A few words for its row of the report."""
        return ""

    @property
    def wait(self) -> float:
        """The share of a frame's input that must be in before its output can flow."""
        return 0

    @property
    def bursts(self) -> tuple[int, int]:
        """The input and the output beats that it moves back to back, where a pause follows."""
        return 0, 0

    @property
    def least_bits(self) -> int | None:
        """What any kernel for its job must store, if that is known."""
        return 0

    @property
    def least_clocks(self) -> int:
        """The clocks that its multipliers alone need."""
        return 0


@dataclass(frozen=True)
class Plan:
    """One way to run a node: the layouts that it takes and gives, and a chain of kernels between them."""

    inputs: tuple[Layout, ...]
    kernels: tuple[Kernel, ...]
    """With none, the result is the operand's own stream under another layout."""
    output: Layout
    storage_goal: int | None = None
    """Bits beyond which storage weighs more than logic."""
