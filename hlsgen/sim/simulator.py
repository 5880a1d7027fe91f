"""Runs batches of samples through a project's compiled firmware."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..backend import find_backend
from ..errors import Error, ToolError, unknown
from ..passes.ports import packing_of
from ..process import Command, run
from ..progress import working
from ..samples.encoding import encode_input, is_bridged, pack, quantizer_of, unpack
from ..types import Array
from . import worker
from .build import build
from .compilers import portable_compiler

if TYPE_CHECKING:
    from ..store.contents import Contents, PathLike

SIMULATORS = ("portable", "vendor", "rtl")
_CODES, _ENCODINGS = 0, {np.dtype("f4"): 1, np.dtype("f8"): 2}
_ELEMENTS_AT_ONCE = 1 << 21
_ELEMENTS_PER_PROCESS = 1 << 24
_WORK_WORTH_A_THREAD = 1 << 18
_WORK_WORTH_A_PROCESS = 1 << 26

_library = cache(ctypes.CDLL)


class Simulator:
    clocks: dict[str, float] | None = None
    """C simulation counts none."""
    saturated = False
    """Whether a value may have left a type that hlsgen picked. Only the portable simulator can tell."""

    def __init__(self, contents: Contents, kind: str, vendor_include: PathLike | None, isolated: bool = False) -> None:
        """An isolated simulator runs in a process of its own. The vendor's always does."""
        self._contents, self._options, self.kind = contents, contents.manifest.options, str(kind).lower()
        if self.kind not in SIMULATORS:
            raise unknown("simulator", kind, SIMULATORS)
        if vendor_include is not None and self.kind != "vendor":
            raise Error("`vendor_include` is for the vendor simulator; choose that one, or leave the folder out")
        self._include = None if vendor_include is None else Path(vendor_include).absolute()
        self._isolated = isolated or self.kind == "vendor"
        self._input_packings, self._output_packings = (
            {name: packing_of(name, x.shape, self._options) for name, x in ports.items()}
            for ports in (contents.graph.inputs, contents.graph.outputs)
        )

    def run(self, inputs: Mapping[str, Array], encoded: bool = False) -> dict[str, Array]:
        """Real values, or with `encoded` the inputs' codes, to real values. All have a leading axis of samples."""
        if self.kind == "vendor":
            self._compiler = find_backend(self._options.backend).vendor_compiler(self._include)
        else:
            self._compiler = portable_compiler(self._contents)
        self._path = build(self._contents.folder, self.kind, "sim/bridge.cpp", self._compiler, library=True)
        self._weights = np.frombuffer(self._contents.weight_bytes(), np.uint8)
        samples, outputs = len(next(iter(inputs.values()))), self._contents.graph.outputs
        results = {name: np.empty((samples, *x.shape), x.type.value_dtype) for name, x in outputs.items()}
        threads, step = self._shares(samples)

        with working("simulating", samples) as advance:
            starts = iter(range(0, samples, step))

            def take_parts() -> None:
                for start in starts:
                    part = slice(start, start + step)
                    self._run_part(
                        {name: x[part] for name, x in inputs.items()},
                        {name: y[part] for name, y in results.items()},
                        encoded,
                    )
                    advance(min(step, samples - start))

            with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
                helpers = [pool.submit(take_parts) for _ in range(threads - 1)]
                try:
                    take_parts()
                finally:
                    for _ in starts:  # after an error or an interrupt, leaves the helpers nothing to do
                        pass
                for helper in helpers:
                    helper.result()
        return results

    @cached_property
    def _register_writes(self) -> Array:
        """For sim/host.h: pairs of an offset and a value, up to an offset of 0."""
        return np.array([*self._contents.parameter_writes(), (0, 0)], np.uint32)

    def _shares(self, samples: int) -> tuple[int, int]:
        """How many threads to use, and how many samples one takes at a time. That bounds the memory."""
        graph, layers, frames = self._contents.graph, self._contents.manifest.layers, self._options.frames_per_call
        if graph.state:  # which lasts as long as one run does
            return 1, max(samples, 1)
        calls, elements = (
            -(-samples // frames),
            frames * sum(x.size for x in (*graph.inputs.values(), *graph.outputs.values())),
        )
        work = calls * sum(each.cycles_limit * max(each.multipliers // 8, *each.input_lanes, 1) for each in layers)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # A vendor's simulator is slow to start, and the emulator has threads of its own.
        most_threads = 1 if self.kind == "vendor" else min(cores, calls)
        threads = max(min(most_threads, work // (_WORK_WORTH_A_PROCESS if self._isolated else _WORK_WORTH_A_THREAD)), 1)
        most_calls = (_ELEMENTS_PER_PROCESS if self._isolated else _ELEMENTS_AT_ONCE) // elements
        parts = threads if self._isolated or threads == 1 else 8 * threads
        return threads, frames * max(min(most_calls, -(-calls // parts)), 1)

    def _run_part(self, inputs: Mapping[str, Array], results: Mapping[str, Array], encoded: bool) -> None:
        graph, frames = self._contents.graph, self._options.frames_per_call
        carried, encodings = [], []
        for name, x in graph.inputs.items():
            values = inputs[name]
            direct = not encoded and is_bridged(x.type) and not quantizer_of(x) and values.dtype in _ENCODINGS
            encodings.append(_ENCODINGS[values.dtype] if direct else _CODES)
            values = values if direct or encoded else encode_input(name, x, values)[0]
            carried.append(pack(values, self._input_packings[name], frames))
        if self._contents.manifest.windows:
            carried.append(self._register_writes)
            encodings.append(_CODES)
        if len(self._weights):
            carried, encodings = [*carried, self._weights], [*encodings, _CODES]
        packings, outputs = self._output_packings, []
        for name, packing in packings.items():
            shape, result = (len(carried[0]), *packing.shape), results[name]
            in_place = shape == result.shape and packing.order == tuple(sorted(packing.order))
            outputs.append(result if in_place else np.empty(shape, result.dtype))
        calls = len(carried[0]) // frames
        made, fault, saturated = (self._call_apart if self._isolated else self._call_here)(
            carried, encodings, outputs, calls
        )
        if fault:
            raise ToolError(f"in the simulated firmware, {fault}; if you edited it, look there")
        if saturated:
            self.saturated = True
        if made < calls:
            codes = {name: encode_input(name, x, inputs[name])[0] for name, x in graph.inputs.items()}
            return self._run_part(codes, results, encoded=True)
        for (name, result), output in zip(results.items(), outputs, strict=True):
            if output is not result:
                result[...] = unpack(output[: len(result)], packings[name], result.shape[1:])
        return None

    def _call_here(
        self, inputs: Sequence[Array], encodings: list[int], outputs: Sequence[Array], calls: int
    ) -> worker.Answer:
        sources, targets = ([x.ctypes.data for x in arrays] for arrays in (inputs, outputs))
        return worker.call(_library(str(self._path)), sources, encodings, targets, calls)

    def _call_apart(
        self, inputs: Sequence[Array], encodings: list[int], outputs: Sequence[Array], calls: int
    ) -> worker.Answer:
        with tempfile.TemporaryDirectory(prefix="hlsgen-") as name:
            folder, arrays = Path(name), [*inputs, *outputs]
            for number, array in enumerate(arrays):
                array.tofile(folder / str(number))
            request = {"library": str(self._path), "arrays": len(arrays), "encodings": encodings, "calls": calls}
            (folder / "request").write_text(json.dumps(request))
            words = [sys.executable, "-I", "-S", worker.__file__, str(folder / "request")]
            outcome = run(Command(words, self._compiler.environment))
            if outcome.status or not (folder / "answer").exists():
                raise outcome.crash("the simulated C++")
            for number, output in enumerate(outputs, len(inputs)):
                output[...] = np.fromfile(folder / str(number), output.dtype).reshape(output.shape)
            return worker.Answer(*json.loads((folder / "answer").read_text()))
