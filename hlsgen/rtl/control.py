"""The Verilog's registers, and what joins their parameters to the design's streams."""

import msgspec

from ..samples.registers import RegisterMap
from ..store.manifest import Manifest
from ..windows import Window
from .memory import BusPin, MemoryEnds, bus_pins

_COMMAND_BITS = 34


class ParameterFeed(msgspec.Struct, frozen=True):
    stream: str
    window: Window

    @property
    def bits(self) -> int:
        """Of a beat: all its values, or a command of blocks/commands.h."""
        return self.window.elements * self.window.width if self.window.store == "registers" else _COMMAND_BITS

    @property
    def pieces(self) -> list[tuple[int, int]]:
        """For each word of a row, its first bit in that row and how many it has."""
        width, bits = self.window.width, self.window.row * self.window.width
        if width > 32:
            return [piece for first in range(0, bits, width) for piece in ((first, 32), (first + 32, width - 32))]
        step = self.window.in_word * width
        return [(first, min(step, bits - first)) for first in range(0, bits, step)]


class Control(msgspec.Struct, frozen=True):
    registers: RegisterMap
    feeds: list[ParameterFeed]
    watched: list[str]
    """The copy of the first input, which shows when a frame starts. io_parallel has none."""
    frame_beats: int
    frames: int
    """In one call."""

    @property
    def pins(self) -> list[BusPin]:
        """Without their prefix."""
        bits = self.registers.address_bits
        writing = {"AWVALID": 1, "AWADDR": bits, "WVALID": 1, "WDATA": 32, "WSTRB": 4, "BREADY": 1}
        reading = {"ARVALID": 1, "ARADDR": bits, "RREADY": 1}
        written = {"AWREADY": 1, "WREADY": 1, "BVALID": 1, "BRESP": 2}
        return bus_pins(writing | reading, written | {"ARREADY": 1, "RVALID": 1, "RDATA": 32, "RRESP": 2})


def control_of(manifest: Manifest) -> Control | None:
    if not (registers := manifest.register_map):
        return None
    layers, frames = (
        [layer for layer in manifest.layers if layer.kernel == "settings"],
        manifest.options.frames_per_call,
    )
    streams, watched = [x for layer in layers for x in layer.outputs], [x for layer in layers for x in layer.inputs]
    feeds = [ParameterFeed(*pair) for pair in zip(streams, registers.windows, strict=True)]
    beats = sum(channel.beats for channel in manifest.channels if channel.identifier in watched)
    return Control(registers, feeds, watched, beats // frames, frames)


def pins_of_buses(memory: MemoryEnds | None, control: Control | None) -> list[BusPin]:
    """Named as Vitis HLS does."""
    buses = {"m_axi_gmem_": memory.master_pins if memory else [], "s_axi_control_": control.pins if control else []}
    return [BusPin(prefix + pin.name, pin.width, pin.is_input) for prefix, own in buses.items() for pin in own]
