"""What joins a design's streams to its AXI4 master and its registers, in the Verilog."""

import msgspec

from ..samples.control import Register
from ..store.manifest import Manifest

_AXI_ADDRESS = {
    "VALID": 1,
    "ADDR": 64,
    "ID": 1,
    "LEN": 8,
    "SIZE": 3,
    "BURST": 2,
    "LOCK": 1,
    "CACHE": 4,
    "PROT": 3,
    "QOS": 4,
}


class BusPin(msgspec.Struct, frozen=True):
    name: str
    width: int
    is_input: bool


class Feed(msgspec.Struct, frozen=True):
    """A stream that gets an address."""

    stream: str
    register: str


class CallEnd(msgspec.Struct, frozen=True):
    """A stream that says when a kernel has moved a frame."""

    stream: str
    frames: int
    is_port: bool


class MemoryEnds(msgspec.Struct, frozen=True):
    word_bits: int
    registers: tuple[Register, ...]
    feeds: list[Feed]
    call_ends: list[CallEnd]
    reads: list[str]
    """The streams of the commands and of the words, or none."""
    writes: list[str]
    """The same, and that of the answers."""

    @property
    def has_ports(self) -> bool:
        return any(register.is_port for register in self.registers)

    @property
    def taken(self) -> list[str]:
        """The streams that no kernel reads."""
        return [*self.reads[:1], *self.writes[:2], *(end.stream for end in self.call_ends)]

    @property
    def given(self) -> list[str]:
        return [*self.reads[1:], *self.writes[2:], *(feed.stream for feed in self.feeds)]

    @property
    def master_pins(self) -> list[BusPin]:
        """Without their prefix."""
        writing = {"WVALID": 1, "WDATA": self.word_bits, "WSTRB": self.word_bits // 8, "WLAST": 1, "BREADY": 1}
        asking = {side + name: width for side in ("AW", "AR") for name, width in _AXI_ADDRESS.items()}
        answers = {"AWREADY": 1, "WREADY": 1, "BVALID": 1, "BID": 1, "BRESP": 2, "ARREADY": 1}
        reading = {"RVALID": 1, "RDATA": self.word_bits, "RLAST": 1, "RID": 1, "RRESP": 2}
        return bus_pins(answers | reading, asking | writing | {"RREADY": 1})


def bus_pins(inputs: dict[str, int], outputs: dict[str, int]) -> list[BusPin]:
    return [BusPin(name, width, name in inputs) for name, width in (inputs | outputs).items()]


def memory_ends(manifest: Manifest) -> MemoryEnds | None:
    if not manifest.memory:
        return None
    beats = {channel.identifier: channel.beats for channel in manifest.channels}
    of_weights = {each.layer for each in manifest.memory.transfers if each.buffer == "weights"}
    weights_done = {name for layer in manifest.layers if layer.identifier in of_weights for name in layer.outputs}

    def streams(kernel: str) -> list[str]:
        return [name for layer in manifest.layers if layer.kernel == kernel for name in layer.inputs + layer.outputs]

    return MemoryEnds(
        word_bits=manifest.memory.word_bits,
        registers=manifest.registers,
        feeds=[Feed(*layer.outputs, *layer.arguments) for layer in manifest.layers if layer.kernel == "offer"],
        call_ends=[CallEnd(name, beats[name], name not in weights_done) for name in streams("end_call")],
        reads=streams("read_memory"),
        writes=streams("write_memory"),
    )
