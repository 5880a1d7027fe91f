"""Runs the clocked simulation (nnet_utils/sim/bench.h), and reads its records."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ..design.model.memory import WEIGHTS_FILE
from ..errors import ToolError, deadlock_error
from ..graph import golden
from ..passes.ports import packing_of
from ..process import Command, run
from ..progress import working
from ..samples.encoding import pack, unpack
from ..samples.stimuli import bench_codes
from ..store.contents import Contents
from ..store.manifest import LayerFacts, stored_format
from ..types import Array
from .build import build
from .compilers import portable_compiler

TIMELINE_SLICES = 150
_MOST_VIOLATIONS = 4
_LANES_WORTH_OPTIMIZING = 5_000_000
"""Below this many lanes and products for each kernel, g++ would take longer to optimize than it saves."""
_FIRST_FORMAT_WITH_VALUES = 3
Records = Mapping[str, list[list[str]]]


@dataclass(frozen=True)
class KernelClocks:
    iterations: int
    starved: int
    blocked: int
    start: int
    end: int
    timeline: list[tuple[int, ...]]
    """For each slice of the call, the clocks in which the kernel runs, is starved and is blocked."""


@dataclass(frozen=True)
class Measurement:
    cycles: int
    """Of a call, or of all the frames that a free-running design was given."""
    sustained: float | None
    """The clocks a frame over the second half of those frames."""
    latency: int
    slice_cycles: int
    kernels: list[KernelClocks]
    fifos: dict[str, tuple[int, int]]
    """The depth that the firmware declares, and the most beats that were held."""
    values_compared: bool


def _program(contents: Contents, frames: int, check: bool) -> Path:
    layers, calls = contents.manifest.layers, frames // contents.manifest.options.frames_per_call
    work = calls * sum(each.cycles_limit * max(each.multipliers, *each.input_lanes, 8) for each in layers)
    # The simulator in a project of format 1 knows its mode by the second name.
    flags = ["-DNNET_CLOCKED", "-DNNET_TRACE", *(["-DNNET_CHECK"] if check else [])]
    compiler = portable_compiler(contents, *flags, optimizes=work > _LANES_WORTH_OPTIMIZING * len(layers))
    return build(contents.folder, "checked" if check else "clocked", "sim/clocked.cpp", compiler)


def _ask(contents: Contents, command: Command) -> Records:
    layers = contents.manifest.layers
    with working("clocked simulation"):
        outcome = run(command)
    if outcome.status:
        raise outcome.crash("the clocked simulation")
    records = defaultdict(list)
    for kind, *words in filter(None, map(str.split, outcome.output.splitlines())):
        records[kind].append(words)
    if records["violation"]:
        lines = [
            f"{_layer(layers, kernel)}, iteration {iteration}: {' '.join(rule)} ({subject})"
            for kernel, iteration, subject, *rule in records["violation"][:_MOST_VIOLATIONS]
        ]
        raise ToolError("\n  ".join(["the firmware breaks a hardware rule:", *lines]))
    if records["blocked"]:
        cures = [(name, int(depth), int(needed)) for name, depth, needed in records["needs"] if depth != needed]
        waits = [(layers[int(k)].identifier, fifo) for k, fifo, state in records["blocked"] if state == "full"]
        raise deadlock_error(cures, waits)
    return records


def _layer(layers: Sequence[LayerFacts], number: str) -> str:
    return f"layer {layers[int(number)].identifier!r}" if 0 <= int(number) < len(layers) else "the host"


def _ask_with_values(contents: Contents, program: Path, request: str, inputs: Mapping[str, Array]) -> Records:
    """Sends these frames of codes, and compares what comes out with the golden model."""
    graph, options = contents.graph, contents.manifest.options
    with tempfile.TemporaryDirectory(prefix="hlsgen-") as folder:
        sent = {name: Path(folder, f"input{at}") for at, name in enumerate(graph.inputs)}
        received = {name: Path(folder, f"output{at}") for at, name in enumerate(graph.outputs)}
        for name, x in graph.inputs.items():
            pack(inputs[name], packing_of(name, x.shape, options), 1).tofile(sent[name])
        weights = [contents.folder / WEIGHTS_FILE] if WEIGHTS_FILE in contents.manifest.files else []
        records = _ask(
            contents, Command([*map(str, (program, *sent.values(), *received.values(), *weights))], given=request)
        )
        for name, expected in golden.run(graph, inputs).items():
            packing = packing_of(name, expected.shape[1:], options)
            carried = np.fromfile(received[name], expected.dtype).reshape(-1, *packing.shape)
            _compare(name, unpack(carried, packing, expected.shape[1:]), expected)
    return records


def _compare(name: str, got: Array, expected: Array) -> None:
    if (wrong := got != expected).any():
        frame, *place = at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        raise ToolError(
            f"in the clocked simulation, {np.count_nonzero(wrong):,} values of {name!r} differ from the golden model: "
            f"{place} of frame {frame} is code {got[at]}, and should be {expected[at]}; "
            "if you edited the firmware, look there"
        )


def measure(contents: Contents, frames: int, check: bool, stall_seed: int | None) -> Measurement:
    """`check` tests the hardware rules, and the values of at least one extreme frame and one typical one."""
    layers, program = contents.manifest.layers, _program(contents, frames, check)
    seed = 0 if stall_seed is None else stall_seed % (1 << 62) + 1
    request = f"0 {frames} {TIMELINE_SLICES} {seed}"
    compares = check and stored_format(contents.folder) >= _FIRST_FORMAT_WITH_VALUES
    if compares:
        codes = bench_codes(contents.graph, max(frames, 2), contents.manifest.typical)
        for first in range(0, max(frames, 2), frames):
            some = {name: own[first : first + frames] for name, own in codes.items()}
            records = _ask_with_values(contents, program, request, some)
    else:
        records = _ask(contents, Command([str(program)], given=request))
    if len(records["kernel"]) != len(layers):
        raise ToolError(
            f"the firmware ran {len(records['kernel'])} kernels, and the project has {len(layers)} layers; "
            "convert again with --force"
        )
    cycles, latency, slice_cycles = map(int, records["call"][0])
    kernels = []
    for words in records["kernel"]:
        iterations, starved, blocked, start, end, *counts = map(int, words)
        timeline = list(zip_longest(*[iter(counts)] * 3, fillvalue=0))
        kernels.append(KernelClocks(iterations, starved, blocked, start, end, timeline))
    fifos = {name: (int(depth), int(held)) for name, depth, held in records["fifo"]}
    sustained = next((int(clocks) / int(count) for clocks, count in records["steady"]), None)
    return Measurement(cycles, sustained, latency, slice_cycles, kernels, fifos, compares)
