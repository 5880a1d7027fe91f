"""What a design is: layers that each run one kernel, and the channels between them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...options import Options
from ...passes.memory.placement import Placement
from ...samples.control import Register
from ...samples.registers import RegisterMap, map_of
from ...types import Shape, Type
from .epilogue import Epilogue
from .interface import Interface
from .kernel import Kernel
from .memory import ExternalMemory
from .parts import Part
from .schedule import Schedule
from .settings import Settings
from .target import Target
from .words import Word


@dataclass(frozen=True)
class Channel:
    """A stream, or in io_parallel an array, which is one beat."""

    identifier: str
    type: Type
    lanes: int
    beats: int
    """In one call, or in one frame of a free-running design."""
    word: Word | None = None
    """For a port whose beat is one word, and no struct."""

    @property
    def lane_bits(self) -> int:
        return self.word.lane_bits if self.word else self.type.width

    @property
    def beat_bits(self) -> int:
        return self.lanes * self.lane_bits


@dataclass(frozen=True, eq=False)
class Layer:
    identifier: str
    """Its one name in the C++ and in the report."""
    names: tuple[str, ...]
    """The model's layers that run in this one."""
    summary: str
    kernel: Kernel
    epilogue: Epilogue | None
    inputs: tuple[Channel, ...]
    outputs: tuple[Channel, ...]
    pins: tuple[str, ...] = ()
    """The outputs of the design on which it shows a count."""

    @property
    def arguments(self) -> list[str]:
        """Of its kernel's function. What it writes comes first."""
        streams = [*(x.identifier for x in self.outputs), *self.pins, *(x.identifier for x in self.inputs)]
        return [*streams, *self.kernel.arguments]

    def kernel_schedule(self) -> Schedule:
        own = self.kernel.schedule()
        return own.regrouped(self.epilogue.gather, self.epilogue.split) if self.epilogue else own

    @property
    def trips(self) -> int:
        """Its clocks for one frame, with those in which its outlet splits a beat."""
        pauses = self.epilogue.split - 1 if self.epilogue else 0
        return self.kernel.exact_trips + pauses * self.kernel.output.number

    def parts(self) -> list[Part]:
        return list(self._parts)

    @cached_property
    def _parts(self) -> list[Part]:
        return self.kernel.parts() + (self.epilogue.parts() if self.epilogue else [])


@dataclass(frozen=True)
class Port:
    name: str
    channel: Channel
    shape: Shape
    """Of one frame, as packed."""
    interface: Interface = field(default_factory=Interface)
    is_input: bool = False
    """Both are set once the kernels are planned."""


class Fifo(NamedTuple):
    """An inner stream, with its layers by their numbers."""

    channel: Channel
    writer: int
    reader: int
    operand: int
    """Which of the reader's inputs it is."""


@dataclass(frozen=True)
class Design:
    options: Options
    target: Target
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    layers: tuple[Layer, ...]
    """Each after those that it reads in the same frame."""
    depths: Mapping[str, int] = field(default_factory=dict)
    """Of each inner stream, by identifier."""
    period: int = 0
    """In io_stream, the clocks a frame that the FIFOs are sized to sustain."""
    interval: int = 1
    """In io_parallel, the clocks per call that are asked of the tool."""
    settings: Settings | None = None
    placement: Placement | None = None
    memory: ExternalMemory | None = None
    warnings: tuple[str, ...] = ()
    idle_options: tuple[tuple[str, str], ...] = ()
    """The keys of the option `layers`, each with an option that had no effect there."""

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @property
    def pins(self) -> list[str]:
        return [pin for layer in self.layers for pin in layer.pins]

    @property
    def port_channels(self) -> list[Channel]:
        return [port.channel for port in self.ports]

    @property
    def memory_ports(self) -> list[Port]:
        return [port for port in self.ports if port.interface.is_in_memory]

    @property
    def registers(self) -> tuple[Register, ...]:
        return self.memory.buffers if self.memory else ()

    @property
    def register_map(self) -> RegisterMap | None:
        windows = [feed.window for feed in self.settings.feeds] if self.settings else []
        return map_of(self.registers, {pin: layer.names[0] for layer in self.layers for pin in layer.pins}, windows)

    @property
    def inner_channels(self) -> list[Channel]:
        ports = {port.channel for port in self.outputs}
        return [channel for layer in self.layers for channel in layer.outputs if channel not in ports]

    @property
    def has_loops(self) -> bool:
        """Whether a stream leads back to an earlier layer."""
        return any(fifo.writer >= fifo.reader for fifo in self.fifos)

    @cached_property
    def state_fifos(self) -> list[Fifo]:
        """Those that hold a state until the next frame."""
        return [fifo for fifo in self.fifos if self.layers[fifo.reader].kernel.reads_last_frame]

    @cached_property
    def fifos(self) -> list[Fifo]:
        """In the order of their readers."""
        writers = {channel: at for at, layer in enumerate(self.layers) for channel in layer.outputs}
        return [
            Fifo(channel, writers[channel], at, operand)
            for at, layer in enumerate(self.layers)
            for operand, channel in enumerate(layer.inputs)
            if channel in writers
        ]
