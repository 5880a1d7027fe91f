"""A project's Verilog: made on first use, and again only when its C++ changes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec

from ..design.model import delays
from ..errors import about
from ..files.templates import package_folder
from ..names import top_module
from ..progress import working
from ..store.cache import cached, key_of, work_folder
from ..store.contents import Contents
from ..store.manifest import Manifest
from . import tools
from .control import Control, control_of, pins_of_buses
from .dataflow.effects import StreamUse
from .firmware import with_todays_firmware
from .llvm.compile import COMPILED_FOLDERS, compile_firmware, port_names
from .llvm.top import KernelCall, read_top
from .llvm.translate import translate
from .memory import BusPin, MemoryEnds, memory_ends
from .unsupported import Unsupported
from .xls.schedule import schedule

_DEEPEST_IN_LUTS = 64
_RECORD = "summary.json"


class Pins(msgspec.Struct, frozen=True):
    name: str
    is_input: bool
    signals: dict[str, int]
    """The widths of TDATA, and of TKEEP, TLAST and TUSER if it has them."""

    @property
    def width(self) -> int:
        return sum(self.signals.values())


class KernelModule(msgspec.Struct, frozen=True):
    identifier: str
    module: str
    instance: str
    stages: int
    inputs: list[str]
    outputs: list[str]


class Summary(msgspec.Struct, frozen=True):
    top: str
    streams: bool
    ports: list[Pins]
    kernels: list[KernelModule]
    counts: list[str]
    """The pins of 16 bits that count bad frames."""
    memory: MemoryEnds | None
    control: Control | None
    bus_pins: list[BusPin]
    interval: int = 1
    """In io_parallel, the clocks from one sample to the next. It is 1 unless multipliers are shared."""


@dataclass(frozen=True)
class Verilog:
    folder: Path
    """Holds the Verilog, and all that is made of it."""
    summary: Summary
    manifest: Manifest
    """Of the firmware that it was made from."""

    @property
    def path(self) -> Path:
        return self.folder / f"{self.summary.top}.v"

    def render(self, template: str, **values: object) -> str:
        """A template that declares or instantiates the top module."""
        return tools.render(template, **msgspec.structs.asdict(self.summary), **values)


def _key(contents: Contents) -> str:
    """Of the firmware, the options and the translator."""
    translator = key_of(version("hlsgen"), [Path(__file__).parent], "*.py")
    folders = [*(contents.folder / part for part in COMPILED_FOLDERS), package_folder("hlsgen_templates") / "rtl"]
    return key_of((translator, contents.manifest.fingerprint), folders)


def _names_of(call: KernelCall, contents: Contents) -> tuple[str, str]:
    """The kernel's name in the model, and in C++: those of the layer that has the same streams."""
    for layer in contents.manifest.layers:
        if {*layer.inputs, *layer.outputs, *layer.pins} == set(call.streams.values()):
            return layer.name, layer.identifier
    name = re.sub(r"\W", "_", call.symbol) if call.streams else "all"
    return name if call.streams else contents.manifest.options.project_name, name


def _fifo_delay(depth: int) -> int:
    return delays.BLOCK_RAM if depth > _DEEPEST_IN_LUTS else delays.LUT_RAM if depth else 0


def _fifo_kind(name: str, depth: int, contents: Contents) -> str:
    is_bound = any(x.identifier == name and (x.resources or {}).get("uram") for x in contents.manifest.channels)
    return "shallow" if depth <= _DEEPEST_IN_LUTS else "ultra" if is_bound else "deep"


def _check_ends(names: Iterable[str], ends: list[StreamUse], inputs: list[str], outputs: list[str]) -> None:
    for name in names:
        readers = sum(end.name == name and end.is_input for end in ends)
        writers = sum(end.name == name and not end.is_input for end in ends)
        if (readers, writers) != (int(name not in outputs), int(name not in inputs)):
            raise Unsupported(f"the stream {name} has {readers} reader(s) and {writers} writer(s); give each end one")


def _build(contents: Contents, folder: Path) -> None:
    tools.require("xls")
    folder.mkdir()
    contents = with_todays_firmware(contents, folder / "renewed")
    options, (inputs, outputs) = contents.manifest.options, port_names(contents)
    with working("compiling for hardware"):
        module = compile_firmware(contents, folder, folder / "verilog.log")
    top_name = top_module(options.project_name, options.namespace)
    top = read_top(module, options.streams)
    input_delays = {name: _fifo_delay(depth) for name, depth in top.depths.items()}
    kernels, texts, ends = [], [], list[StreamUse]()
    with working("scheduling", len(top.calls)) as advance:
        for call in top.calls:
            layer, identifier = _names_of(call, contents)
            name = f"{top_name}_{identifier}_kernel"
            advance(0, layer)
            with about(f"kernel {layer!r}"):
                iteration = translate(module, call.function, call.streams, contents.manifest.interval)
                pipeline = schedule(
                    iteration, name, identifier, options.clock_period, input_delays, not options.streams, folder
                )
            own = list(pipeline.ports.streams.values())
            reads, writes = [x.name for x in own if x.is_input], [x.name for x in own if not x.is_input]
            kernels.append(KernelModule(identifier, name, f"{identifier}_kernel", pipeline.stages, reads, writes))
            interval = contents.manifest.interval if pipeline.ports.banks else 1
            texts.append(pipeline.verilog)
            ends += own
            advance(1)
    counts = [pin for layer in contents.manifest.layers for pin in layer.pins]
    memory, control = memory_ends(contents.manifest), control_of(contents.manifest)
    given, taken = (memory.given, memory.taken) if memory else ([], [])
    if control:
        given, taken = given + [feed.stream for feed in control.feeds], taken + control.watched
    _check_ends(top.depths, ends, inputs + given, outputs + counts + taken)
    signals = {end.name: end.signals for end in ends}
    ports = [Pins(name, name in inputs, signals[name]) for name in inputs + outputs]
    buses = pins_of_buses(memory, control)
    summary = Summary(top_name, options.streams, ports, kernels, counts, memory, control, buses, interval)
    verilog = Verilog(folder, summary, contents.manifest)
    fifos = [
        {"name": name, "width": sum(signals[name].values()), "depth": depth, "kind": _fifo_kind(name, depth, contents)}
        for name, depth in top.depths.items()
        if depth
    ]
    verilog.path.write_text("\n".join([verilog.render("verilog/top.v", fifos=fifos), *texts]))
    (folder / _RECORD).write_bytes(msgspec.json.encode([verilog.summary, verilog.manifest]))


def build_verilog(contents: Contents) -> Verilog:
    with about(contents.folder):
        folder = cached(work_folder(contents.folder) / "rtl", _key(contents), partial(_build, contents))
        return Verilog(folder, *msgspec.json.decode((folder / _RECORD).read_bytes(), type=tuple[Summary, Manifest]))
