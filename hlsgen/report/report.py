"""A design's figures, each beside its lower limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from ..backend import find_backend
from ..graph.layers import ModelGraph, layer_types
from ..sim.clocked import KernelClocks, Measurement, measure
from ..store.contents import Contents
from ..store.manifest import ChannelFacts, LayerFacts, Manifest
from .html import render_html
from .limits import movement_limits
from .memory import memory_figures
from .resources import resource_figures
from .text import render_report

STREAM_NOTE = (
    "Cycles come from a clocked simulation of the C++, in which one loop iteration counts as one clock. "
    "They are not synthesis results."
)
_CLOCKS_MEASURED, _FEWEST_FRAMES, _MOST_FRAMES = 200_000, 4, 64
"""A free-running design is given frames for about so many clocks, within those bounds."""
_INPUT_ADAPTERS = "unpack", "frame_packets", "frame_video"
PARALLEL_NOTE = (
    "io_parallel has no loops to count. "
    "The interval is what the tool is asked for, and the latency is an estimate for this clock period."
)


@dataclass(frozen=True)
class Report:
    _figures: dict[str, Any]
    _timelines: list[list[tuple[int, ...]]]

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = msgspec.to_builtins(self._figures)
        return figures

    def to_html(self) -> str:
        """One self-contained page, with the dataflow graph and a timeline."""
        return render_html(self._figures, self._timelines)

    def __str__(self) -> str:
        return render_report(self._figures)


def _per_frame(clocks: int, frames: int) -> int | float:
    return clocks // frames if clocks % frames == 0 else clocks / frames


def _layer(facts: LayerFacts, clocks: KernelClocks | None, frames: int, types: Mapping[str, str]) -> dict[str, Any]:
    shown = (
        "name",
        "identifier",
        "includes",
        "summary",
        "kernel",
        "note",
        "inputs",
        "outputs",
        "input_lanes",
        "output_lanes",
    )
    return {
        **{name: getattr(facts, name) for name in (*shown, "ram_bits", "register_bits", "multipliers", "weight_bits")},
        "control_bits": facts.control_bits,
        "resources": facts.resources,
        "types": {name: types[name] for name in facts.includes if name in types},
        "lanes": max(facts.input_lanes + facts.output_lanes),
        "buffer_bits": facts.ram_bits + facts.register_bits,
        "cycles": clocks and _per_frame(facts.cycles or clocks.iterations, frames),
        "stalls": clocks and {"starved": clocks.starved, "blocked": clocks.blocked},
        "activity": clocks and {"start": clocks.start, "end": clocks.end},
        "bound": {"cycles": clocks and _per_frame(facts.cycles_limit, frames), "buffer_bits": facts.buffer_limit},
        "bottleneck": False,
    }


def _fifos(manifest: Manifest, measured: Measurement) -> list[dict[str, Any]]:
    writers = {name: layer.identifier for layer in manifest.layers for name in layer.outputs}
    readers = {name: layer.identifier for layer in manifest.layers for name in layer.inputs}
    return [
        {
            "name": channel.identifier,
            "from": writers[channel.identifier],
            "to": readers[channel.identifier],
            "depth": depth,
            "most_held": held,
            "lanes": channel.lanes,
            "bits": depth * channel.beat_bits,
            "resources": channel.resources,
        }
        for channel in manifest.channels
        if channel.port is None and channel.identifier in measured.fifos
        for depth, held in [measured.fifos[channel.identifier]]
    ]


def _frames_to_measure(manifest: Manifest) -> int:
    if not manifest.options.free_running:
        return manifest.options.frames_per_call
    fitting = _CLOCKS_MEASURED // max(layer.cycles or 1 for layer in manifest.layers)
    return min(max(fitting, _FEWEST_FRAMES), _MOST_FRAMES) // 4 * 4


def _cycles_per_frame(manifest: Manifest, measured: Measurement | None) -> int | float:
    if measured and measured.sustained and manifest.options.free_running:
        return int(measured.sustained) if measured.sustained.is_integer() else measured.sustained
    return _per_frame(measured.cycles if measured else manifest.interval, manifest.options.frames_per_call)


def _least_beats(port: ChannelFacts, manifest: Manifest) -> int:
    """Of a port in memory, every output word is written, but an input may be needed only in part."""
    register = next((each for each in manifest.registers if each.identifier == port.identifier), None)
    if register is None:
        return port.beats
    return register.size // register.alignment if register.role == "output" else 1


def _bounds(contents: Contents) -> dict[str, int | float | None]:
    """From the ports, the multipliers and the model. Nothing that the planner chose goes into them."""
    manifest = contents.manifest
    accumulators = [layer.buffer_limit for layer in manifest.layers]
    if not manifest.options.streams:
        return {"cycles_per_frame": None, "latency_cycles": None, "buffer_bits": None if None in accumulators else 0}
    port_beats = [_least_beats(channel, manifest) for channel in manifest.channels if channel.port is not None]
    clocks = max(*port_beats, *(layer.multiplier_cycles for layer in manifest.layers))
    moving = None if manifest.memory else movement_limits(contents.graph, manifest)
    only_accumulates = all(
        bits == 0 or each.kernel == "reduce" for each, bits in zip(manifest.layers, accumulators, strict=True)
    )
    return {
        "cycles_per_frame": _per_frame(clocks, manifest.options.frames_per_call),
        "latency_cycles": moving.latency if moving else None,
        "buffer_bits": moving.bits if moving else sum(filter(None, accumulators)) if only_accumulates else None,
    }


def _picked_types(graph: ModelGraph, types: dict[str, str]) -> dict[str, Any] | None:
    picks = graph.picks
    if not picks.outputs:
        return None
    return {
        "samples": picks.samples,
        "source": "calibration" if picks.calibration else "made-up",
        "accuracy": picks.accuracy,
        "inputs": {name: str(x.type) for name, x in graph.inputs.items() if x.op.picked},
        "layers": {
            name: {"type": types[name], "is_scaled": bool(graph.layers[name].result.pending)} for name in picks.layers
        },
        "errors": {each.name: each.error / (each.scale or 1) for each in picks.outputs},
    }


def make_report(contents: Contents, check: bool, stall_seed: int | None) -> Report:
    manifest = contents.manifest
    options, facts, frames = manifest.options, manifest.layers, manifest.options.frames_per_call
    given = _frames_to_measure(manifest)
    measured = measure(contents, given, check, stall_seed) if options.streams else None
    types = {name: str(type) for name, type in layer_types(contents.graph).items()}
    layers = [_layer(each, measured.kernels[at] if measured else None, frames, types) for at, each in enumerate(facts)]
    fifos = _fifos(manifest, measured) if measured else []
    # A port's adapter ties with the kernel behind it, and is never the cause.
    slowest = max(layers, key=lambda x: (x["cycles"], x["kernel"] not in _INPUT_ADAPTERS)) if measured else None
    if slowest:
        slowest["bottleneck"] = True
    cycles_per_frame = _cycles_per_frame(manifest, measured)
    latency = measured.latency if measured else manifest.latency
    written = {name for layer in facts for name in layer.outputs}
    written |= {register.identifier for register in manifest.registers if register.role == "output"}
    return Report(
        {
            "project": options.project_name,
            "backend": options.backend,
            "io_type": options.io_type,
            "frames_per_call": frames,
            "free_running": options.free_running,
            "note": STREAM_NOTE if measured else PARALLEL_NOTE,
            "cycles_per_frame": cycles_per_frame,
            "clock_period": options.clock_period,
            "frames_per_second": 1e9 / (options.clock_period * cycles_per_frame),
            "interval_cycles": slowest["cycles"] if slowest else manifest.interval,
            "latency_cycles": latency,
            "latency_ns": latency and latency * options.clock_period,
            "buffer_bits": sum(layer["buffer_bits"] for layer in layers),
            "fifo_bits": sum(fifo["bits"] for fifo in fifos),
            "multipliers": sum(each.multipliers for each in facts),
            "weight_bits": sum(each.weight_bits for each in facts),
            **resource_figures(manifest),
            "external_memory": memory_figures(manifest),
            "bound": _bounds(contents),
            "call": measured and {"cycles": measured.cycles, "frames": given, "slice_cycles": measured.slice_cycles},
            "checked": bool(measured and check),
            "values_compared": bool(measured and measured.values_compared),
            "stall_seed": stall_seed,
            "pipeline_depth": find_backend(options.backend).target.pipeline_depth,
            "ports": [
                {"name": c.port, "identifier": c.identifier, "direction": "out" if c.identifier in written else "in"}
                | {"type": c.type, "lanes": c.lanes, "beats": c.beats, "bits": c.beat_bits}
                | {"format": options.format_of(c.port), "lane_bits": c.beat_bits // c.lanes, "resources": c.resources}
                for c in manifest.channels
                if c.port is not None
            ],
            "picked_types": _picked_types(contents.graph, types),
            "layers": layers,
            "fifos": fifos,
        },
        [kernel.timeline for kernel in measured.kernels] if measured else [],
    )
