"""hlsgen.json: what a project folder says about itself."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from ..errors import Error
from ..options import Options
from ..samples.control import Register
from ..samples.registers import RegisterMap, map_of
from ..windows import Window
from .migrations import Document, migrate

MANIFEST = "hlsgen.json"
FORMAT_VERSION = 3


def _from_format_1(old: Document) -> Document:
    layers = [
        each | {"multiplier_cycles": each["cycles_limit"]} if each["kernel"] == "dense" else each
        for each in old["layers"]
    ]
    return old | {"layers": layers}


def _from_format_2(old: Document) -> Document:
    layers = [{key: value for key, value in each.items() if key != "latency_limit"} for each in old["layers"]]
    options, ports = old["options"], dict(old["options"].get("ports", {}))
    for name, port in ports.items():
        if port.get("port_format", options.get("port_format")) == "dma":
            ports[name] = port | {"packing": "dense", "framing": "count"}
    return old | {"layers": layers, "options": options | {"ports": ports}}


_MIGRATIONS: dict[int, Callable[[Document], Document]] = {
    # A field that is added with a default needs no step here.
    1: _from_format_1,
    2: _from_format_2,
}


class LayerFacts(msgspec.Struct, frozen=True):
    """What is known of a layer without running it. Counts of clocks are for one call."""

    name: str
    identifier: str
    includes: list[str]
    summary: str
    kernel: str
    note: str
    inputs: list[str]
    outputs: list[str]
    input_lanes: list[int]
    output_lanes: list[int]
    cycles_limit: int
    ram_bits: int
    register_bits: int
    buffer_limit: int | None
    multipliers: int
    weight_bits: int
    cycles: int | None = None
    """As planned. Format 1 has none, and its kernels' iterations are counted instead."""
    multiplier_cycles: int = 0
    """The clocks that its multipliers alone need."""
    control_bits: int = 0
    resources: dict[str, int] | None = None
    pins: list[str] = []
    arguments: list[str] = []
    """Those of the top function that it takes."""


class ChannelFacts(msgspec.Struct, frozen=True):
    identifier: str
    type: str
    lanes: int
    beats: int
    beat_bits: int
    port: str | None = None
    resources: dict[str, int] | None = None
    """Of its FIFO, or of an output's register."""


class TransferFacts(msgspec.Struct, frozen=True):
    """Of one kernel that reads or writes external memory."""

    layer: str
    direction: str
    buffer: str
    burst_bytes: int
    bytes_per_call: int
    """Whole words."""


class MemoryFacts(msgspec.Struct, frozen=True):
    word_bits: int
    buffers: tuple[Register, ...]
    transfers: list[TransferFacts]


class SourceFacts(msgspec.Struct, frozen=True):
    """How to know a file that the project came from, with no word of where it lies."""

    size: int
    content: str
    """The SHA-256 of its bytes."""
    place: str
    """The SHA-256 of its path from the project's folder."""


class Manifest(msgspec.Struct, frozen=True):
    format: int
    fingerprint: str
    """Of the model, the options and the version of hlsgen."""
    options: Options
    interval: int
    layers: list[LayerFacts]
    channels: list[ChannelFacts]
    typical: dict[str, tuple[float, float]]
    """The range of each input's calibration samples."""
    files: dict[str, str] = {}
    """The SHA-256 of every file as hlsgen wrote it."""
    sources: list[SourceFacts] = []
    """The model, its external weights, the file of options and the calibration samples. None before format 3."""
    windows: list[Window] = []
    """The registers of its parameters."""
    latency: int | None = None
    """In io_parallel, an estimate of the clocks from the inputs to the outputs. None before format 3."""
    memory: MemoryFacts | None = None

    @property
    def registers(self) -> tuple[Register, ...]:
        return self.memory.buffers if self.memory else ()

    @property
    def register_map(self) -> RegisterMap | None:
        return map_of(self.registers, {pin: layer.name for layer in self.layers for pin in layer.pins}, self.windows)


def encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"


class _Versioned(msgspec.Struct):
    format: int


def stored_format(folder: Path) -> int:
    """That of the release which wrote the folder, and so of its firmware."""
    return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Versioned).format


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise Error(f"this is no hlsgen project, as it has no {MANIFEST}; make one with `hlsgen convert`")
    text = (folder / MANIFEST).read_bytes()
    try:
        msgspec.json.decode(text, type=_Versioned)
        return msgspec.convert(migrate(msgspec.json.decode(text), FORMAT_VERSION, _MIGRATIONS), Manifest)
    except msgspec.DecodeError as error:
        raise Error(f"{MANIFEST} is damaged ({error}); convert the model again with --force") from None
