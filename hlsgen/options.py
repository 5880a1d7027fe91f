"""The one set of options behind Python keywords, YAML keys and command flags."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec

from .errors import Error, about, unknown

DEFAULT_PRECISION = "fixed<16,6,RND_CONV,SAT>"
DEFAULT_ACCURACY = 0.01
QUANTIZED_INPUT_PRECISION = "fixed<32,8,RND_CONV,SAT>"
IO_TYPES = ("io_stream", "io_parallel")

Count = Annotated[int, msgspec.Meta(ge=1, le=1 << 30)]
Packing = Literal["rows", "dense"]
Multiplier = Literal["auto", "dsp", "lut"]
Framing = Literal["marks", "count"]
Storage = Literal["auto", "chip", "external"]
_CHOICES = {
    "storage": get_args(Storage),
    "io_type": IO_TYPES,
    "packing": get_args(Packing),
    "framing": get_args(Framing),
    "multiplier": get_args(Multiplier),
}
_Struct = TypeVar("_Struct", bound=msgspec.Struct)


class LayerOptions(msgspec.Struct, frozen=True, omit_defaults=True):
    precision: str | None = None
    lanes: Count | None = None
    reuse_factor: Count | None = None
    simd: Count | None = None
    pe: Count | None = None
    multiplier: Multiplier | None = None
    kernel: str | None = None
    weight_precision: str | None = None
    runtime_weights: bool | None = None
    storage: Storage | None = None
    patterns: dict[str, str] = {}
    """For each option above that reached the layer through a wildcard or an operator type, that pattern.

    It is filled in when the model is read. Such an option is meant for those of its layers to which it applies.
    """


class PortOptions(msgspec.Struct, frozen=True, omit_defaults=True):
    precision: str | None = None
    lanes: Count | None = None
    axis: int | None = None
    channels_last: bool | None = None
    packing: Packing | Literal["lines"] | None = None
    """`lines` pads after the last two axes. Only a video port sets that."""
    port_format: str | None = None
    framing: Framing | None = None


class Options(msgspec.Struct, frozen=True, omit_defaults=True):
    backend: str = "vitis"
    io_type: Literal["io_stream", "io_parallel"] = "io_stream"
    precision: str | None = None
    accuracy: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    lanes: Count | None = None
    frames_per_call: Count = 1
    free_running: bool = False
    packing: Packing = "rows"
    port_format: str = "struct"
    framing: Framing = "marks"
    channels_last: bool = False
    reuse_factor: Count | None = None
    target_cycles: Count | None = None
    max_multipliers: Count | None = None
    fifo_depth: Count | None = None
    memory_bits: Count | None = None
    burst_bytes: Annotated[int, msgspec.Meta(ge=4, le=4096)] | None = None
    part: str | None = None
    clock_period: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 5.0
    project_name: str = "myproject"
    namespace: str | None = None
    calibration: Any = None
    example: Any = None
    dims: dict[str, Count] = {}
    state: dict[str, str] = {}
    fifos: dict[str, Count] = {}
    layers: dict[str, LayerOptions] = {}
    ports: dict[str, PortOptions] = {}

    @property
    def streams(self) -> bool:
        return self.io_type == "io_stream"

    def of_layer(self, names: Iterable[str], key: str) -> Any:
        """What the first of these layers that sets the option gives it, or None. A name wins over a pattern."""
        setting = [self.layers[name] for name in names if name in self.layers and getattr(self.layers[name], key)]
        return getattr(min(setting, key=lambda layer: key in layer.patterns), key) if setting else None

    def is_dense(self, port: str) -> bool:
        return (self.of_port(port).packing or self.packing) == "dense"

    def format_of(self, port: str) -> str:
        return self.of_port(port).port_format or self.port_format

    def framing_of(self, port: str) -> Framing:
        return self.of_port(port).framing or self.framing

    def of_port(self, name: str) -> PortOptions:
        return self.ports.get(name, PortOptions())


# What each option that has a flag means. `hlsgen --help` shows it.
HELP = {
    "backend": "vivado, vitis or oneapi.  [default: vitis]",
    "io_type": "io_stream or io_parallel.  [default: io_stream]",
    "precision": "Type of float inputs, float weights and their layers' results.  [default: picked for each]",
    "accuracy": f"Error that picked types may cause, as a share of each output.  [default: {DEFAULT_ACCURACY}]",
    "lanes": "Most elements in one beat.  [default: the innermost axis]",
    "frames_per_call": "Samples that one call of the top function handles.  [default: 1]",
    "free_running": "No start or done: frames overlap without end.",
    "packing": "rows, or dense for beats that run on across rows.  [default: rows]",
    "port_format": "struct, bits for one word, dma with TLAST and TKEEP, video, or memory.  [default: struct]",
    "framing": "marks to follow an input's TLAST and TUSER, or count to ignore them.  [default: marks]",
    "channels_last": "Ports of rank 3 and up carry axis 1 innermost.",
    "reuse_factor": "Products per multiplier for each input vector.  [default: at most 4,096 multipliers a layer]",
    "target_cycles": "Frame interval for which each layer's folding is picked.",
    "max_multipliers": "Pick the fastest folding within this many multipliers.",
    "fifo_depth": "Force this depth on every FIFO.",
    "memory_bits": "Data width of the AXI4 master, from 32 to 1,024. Without it nothing goes off chip.",
    "burst_bytes": "Bursts to aim for, up to 4,096. Shorter ones take less RAM.  [default: the longest that fit]",
    "part": "FPGA part or family.  [default: per back end]",
    "clock_period": "Clock period in ns.  [default: 5]",
    "project_name": "Name of the top function and its files.  [default: myproject]",
    "namespace": "C++ namespace around all that the firmware declares.",
    "calibration": "File of sample inputs from which types are picked.",
    "dims": "Size of a symbolic dimension, as NAME=SIZE. Repeat the flag for each.",
    "state": "An output that is the next frame's input, as OUTPUT=INPUT. Repeat the flag for each.",
}
_TABLES: dict[str, type[msgspec.Struct] | None] = {
    "dims": None,
    "state": None,
    "fifos": None,
    "layers": LayerOptions,
    "ports": PortOptions,
}


def key_of(spelling: object) -> str:
    """`IOType`, `io-type` and `io_type` are one key."""
    return re.sub(r"[-_\s]", "", str(spelling)).lower()


def known_keys(kind: str, given: object, valid: tuple[str, ...]) -> dict[str, Any]:
    """The mapping with its keys spelt as in `valid`, and without those set to nothing."""
    if not isinstance(given, Mapping):
        raise Error(f"expected a mapping of {kind} names to values, not {given!r:.60}")
    spellings, found = {key_of(name): name for name in valid}, {}
    for key, value in given.items():
        if key_of(key) not in spellings:
            raise unknown(kind, key, valid)
        if spellings[key_of(key)] in found:
            raise Error(f"{kind} {key!r} is given twice; keep one")
        found[spellings[key_of(key)]] = value
    return {name: value for name, value in found.items() if value is not None}


def _plain(value: Any) -> Any:
    """With numpy's scalars as Python's."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.item() if getattr(value, "shape", None) == () else value


def _checked(struct: type[_Struct], given: Mapping[str, Any]) -> _Struct:
    plain = _plain(given)
    for name in plain.keys() & {*_CHOICES, "backend", "port_format"}:
        plain[name] = str(plain[name]).strip().lower()
        if name in _CHOICES and plain[name] not in _CHOICES[name]:
            raise unknown(name, plain[name], _CHOICES[name])
    try:
        return msgspec.convert(plain, struct, strict=False)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        name = re.split(r"[`\[.]", where)[0]
        raise Error(f"option {name!r} cannot be {plain[name]!r:.60}: {cause.lower().replace('`', '')}") from None


def read_options(*sources: object) -> Options:
    """Check and merge sets of options. Later ones win, key by key, also inside `layers` and `ports`."""
    merged: dict[str, Any] = {name: {} for name in _TABLES}
    for source in sources:
        for name, value in known_keys("option", source, Options.__struct_fields__).items():
            if name not in _TABLES:
                merged[name] = value
                continue
            if not isinstance(value, Mapping):
                raise Error(f"option {name!r} must be a mapping of names, not {value!r:.60}")
            for key, entry in value.items():
                if struct := _TABLES[name]:
                    with about(f"{name}[{key!r}]"):
                        valid = tuple(field for field in struct.__struct_fields__ if field != "patterns")
                        fields = known_keys("option", entry, valid)
                        entry = merged[name].get(str(key), {}) | msgspec.to_builtins(_checked(struct, fields))
                merged[name][str(key)] = entry
    return _checked(Options, merged)
