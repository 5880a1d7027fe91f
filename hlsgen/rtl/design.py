"""A project's Verilog: made on first use, and again only when its C++ changes."""

import hashlib
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..errors import about
from ..files.templates import package_folder
from ..progress import working
from ..sim.build import work_folder
from ..store.contents import Contents
from ..store.folder import lock_on
from . import delays, tools
from .compile import PORT_HEADER, compile_firmware, port_names
from .effects import Stream
from .kernel import translate
from .llvm import Unsupported
from .schedule import schedule
from .wiring import Call, read_wiring

_DEEPEST_IN_LUTS = 64


class Port(msgspec.Struct, frozen=True):
    name: str
    is_input: bool
    signals: dict[str, int]
    """The widths of TDATA, and of TKEEP and TLAST if it has them."""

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
    key: str
    top: str
    streams: bool
    ports: list[Port]
    kernels: list[KernelModule]


@dataclass(frozen=True)
class Design:
    folder: Path
    """Holds the Verilog, and all that is made of it."""
    summary: Summary

    @property
    def path(self) -> Path:
        return self.folder / f"{self.summary.top}.v"

    def render(self, template: str, **values: object) -> str:
        """A template that declares or instantiates the top module."""
        return tools.render(template, **msgspec.structs.asdict(self.summary), **values)


def _key(contents: Contents) -> str:
    """Of the firmware, the options and the translator."""
    options, key = contents.manifest.options, hashlib.sha256()
    key.update(repr((options.clock_period, options.project_name, options.backend, options.io_type)).encode())
    for path in [
        *sorted((contents.folder / "firmware").rglob("[!.]*")),
        *sorted(Path(__file__).parent.glob("*.py")),
        *sorted((package_folder("hlsgen_templates") / "rtl").iterdir()),
        package_folder("hlsgen_nnet_utils") / PORT_HEADER,
    ]:
        if path.is_file():
            key.update(path.name.encode(errors="replace") + hashlib.sha256(path.read_bytes()).digest())
    return key.hexdigest()


def _names_of(call: Call, contents: Contents) -> tuple[str, str]:
    """The kernel's name in the model, and in C++: those of the layer that has the same streams."""
    for layer in contents.manifest.layers:
        if {*layer.inputs, *layer.outputs} == set(call.streams.values()):
            return layer.name, layer.identifier
    name = re.sub(r"\W", "_", call.symbol) if call.streams else "all"
    return name if call.streams else contents.manifest.options.project_name, name


def _fifo_delay(depth: int) -> int:
    return delays.BLOCK_RAM if depth > _DEEPEST_IN_LUTS else delays.LUT_RAM if depth else 0


def _check_ends(names: Iterable[str], ends: list[Stream], inputs: list[str], outputs: list[str]) -> None:
    for name in names:
        readers = sum(end.name == name and end.is_input for end in ends)
        writers = sum(end.name == name and not end.is_input for end in ends)
        if (readers, writers) != (int(name not in outputs), int(name not in inputs)):
            raise Unsupported(f"the stream {name} has {readers} reader(s) and {writers} writer(s); give each end one")


def _build(contents: Contents, folder: Path, key: str) -> Summary:
    options, (inputs, outputs) = contents.manifest.options, port_names(contents)
    with working("compiling for hardware"):
        module = compile_firmware(contents, folder, folder / "verilog.log")
    wiring = read_wiring(module, options.streams)
    input_delays = {name: _fifo_delay(depth) for name, depth in wiring.depths.items()}
    kernels, texts, ends = [], [], list[Stream]()
    with working("scheduling", len(wiring.calls)) as advance:
        for call in wiring.calls:
            layer, identifier = _names_of(call, contents)
            name = f"{options.project_name}_{identifier}_kernel"
            advance(0, layer)
            with about(f"kernel {layer!r}"):
                kernel = translate(module, call.function, call.streams)
                pipeline = schedule(kernel, name, options.clock_period, input_delays, not options.streams, folder)
            own = list(pipeline.ports.streams.values())
            reads, writes = [x.name for x in own if x.is_input], [x.name for x in own if not x.is_input]
            kernels.append(KernelModule(identifier, name, f"{identifier}_kernel", pipeline.stages, reads, writes))
            texts.append(pipeline.verilog)
            ends += own
            advance(1)
    _check_ends(wiring.depths, ends, inputs, outputs)
    signals = {end.name: end.signals for end in ends}
    ports = [Port(name, name in inputs, signals[name]) for name in inputs + outputs]
    design = Design(folder, Summary(key, options.project_name, options.streams, ports, kernels))
    fifos = [
        {"name": name, "width": sum(signals[name].values()), "depth": depth, "deep": depth > _DEEPEST_IN_LUTS}
        for name, depth in wiring.depths.items()
        if name not in inputs + outputs
    ]
    design.path.write_text("\n".join([design.render("top.v", fifos=fifos), *texts]))
    return design.summary


def build_design(contents: Contents) -> Design:
    with about(contents.folder), lock_on(work := work_folder(contents.folder)):
        folder, key = work / "rtl", _key(contents)
        record = folder / "summary.json"
        if record.exists() and msgspec.json.decode(record.read_bytes())["key"] == key:
            design = Design(folder, msgspec.json.decode(record.read_bytes(), type=Summary))
            if design.path.exists():
                return design
        tools.require("xls")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        summary = _build(contents, folder, key)
        record.write_bytes(msgspec.json.encode(summary))
        return Design(folder, summary)
