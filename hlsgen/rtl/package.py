"""The Verilog with all that another design needs to take it in."""

from pathlib import Path

from ..backend import find_backend
from ..files.host import host_parameters
from ..graph import golden
from ..passes.ports import packing_of
from ..samples.stimuli import bench_codes
from ..store.contents import Contents
from ..store.exported import RECORD, write_exported
from .run.memory import bench_values, host_script
from .run.simulator import RtlSimulator
from .verilog import build_verilog

_ELEMENTS_IN_TESTBENCH, _MOST_CALLS = 1 << 16, 4


def export_ip(contents: Contents, folder: Path, force: bool) -> None:
    verilog, graph, simulator = build_verilog(contents), contents.graph, RtlSimulator(contents)
    options, top = verilog.manifest.options, verilog.summary.top
    tensors = [*graph.inputs.items(), *graph.outputs.items()]
    channels, registers = simulator.channels, verilog.manifest.register_map

    elements = options.frames_per_call * sum(x.size for _, x in tensors)
    frames = options.frames_per_call * min(max(_ELEMENTS_IN_TESTBENCH // elements, 1), _MOST_CALLS)
    inputs = bench_codes(graph, frames, contents.manifest.typical)
    codes = [*inputs.values(), *golden.run(graph, inputs).values()]
    beats = {x.identifier: simulator.beats_of(x, own) for x, own in zip(channels, codes, strict=True)}
    vectors = {f"tb/{name}.hex": "".join(f"{beat:x}\n" for beat in own) for name, own in beats.items()}
    if registers:
        script = host_script(registers, {name: each.codes for name, each in graph.parameters.items()})
        vectors["tb/register.writes.hex"] = script
    if weights := contents.weight_bytes():
        assert verilog.summary.memory
        size = verilog.summary.memory.word_bits // 8
        words = (weights[at : at + size][::-1].hex() for at in range(0, len(weights), size))
        vectors["tb/memory.weights.hex"] = "\n".join(words) + "\n"

    backend = find_backend(options.backend)
    values = {
        "options": options,
        "amd_part": backend.part_of(options) if backend.family == "amd" else None,
        "channels": {channel.identifier: channel for channel in channels},
        "shapes": {
            channel.identifier: packing_of(name, x.shape, options).ordered
            for channel, (name, x) in zip(channels, tensors, strict=True)
        },
        "frames": frames,
        "beats": beats,
        "vectors": list(vectors),
        "patience": simulator.patience,
        "record": RECORD,
        "register_map": registers,
        "host_parameters": host_parameters(graph),
        "writes": vectors.get("tb/register.writes.hex", "").count("\n"),
        **bench_values(verilog.summary.memory),
    }
    templates = {
        "README.md": "README.md",
        f"{top}.core": "core",
        f"{top}.xdc": "clock",
        f"{top}.sdc": "clock",
        "package.tcl": "package.tcl",
        f"tb/{top}_tb.v": "tb.v",
    }
    texts = {path: verilog.render(f"ip/{name}", **values) for path, name in templates.items()} | vectors
    files = {f"{top}.v": verilog.path.read_bytes()} | {path: text.encode() for path, text in texts.items()}
    for name in (f"host/{options.project_name}_control.{suffix}" for suffix in ("py", "h") if registers):
        files[name] = (contents.folder / name).read_bytes()
    if weights:
        files["weights.bin"] = weights
    write_exported(folder, files, contents.folder, force)
