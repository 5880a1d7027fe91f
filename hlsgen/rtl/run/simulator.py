"""Runs batches of samples through a project's Verilog, and counts its clocks."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from ...design.numbers import ceil_div
from ...errors import ToolError
from ...interfaces import interface_of
from ...passes.ports import packing_of
from ...samples.encoding import encode_input, pack, unpack
from ...store.contents import Contents
from ...store.manifest import ChannelFacts
from ...types import Array, Shape, Type
from ..verilog import Verilog, build_verilog
from .bench import Bench, Run, Traffic
from .memory import array_ports

_STEADY, _STALLS = Traffic(), Traffic(gaps=30, back_pressure=30)
_CALLS_FOR_A_RATE = 6


def to_beats(codes: Array, width: int) -> list[int]:
    """Each row as one number, with `width` bits for each lane."""
    octets = np.ascontiguousarray(codes.astype("<i8")).view(np.uint8).reshape(*codes.shape, 8)
    bits = np.unpackbits(octets, axis=2, count=width, bitorder="little").reshape(len(codes), -1)
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits, axis=1, bitorder="little")]


def from_beats(beats: list[int], lanes: int, width: int, type: Type) -> Array:
    size, mask = ceil_div(lanes * width, 8), (1 << lanes * width) - 1
    octets = np.frombuffer(b"".join((beat & mask).to_bytes(size, "little") for beat in beats), np.uint8)
    bits = np.unpackbits(octets.reshape(-1, size), axis=1, count=lanes * width, bitorder="little").reshape(-1, width)
    bits = np.pad(bits, [(0, 0), (0, 64 - width)], "edge" if type.signed else "constant")
    return np.packbits(bits, axis=1, bitorder="little").view("<i8").reshape(-1, lanes).astype(type.code_dtype)


class RtlSimulator:
    kind = "rtl"

    def __init__(self, contents: Contents, thorough: bool = False, traffic: Traffic = _STEADY) -> None:
        """A thorough one also runs with random stalls, and leaves the clocks that it counted in `clocks`."""
        self._contents, self._thorough, self._traffic = contents, thorough, traffic
        self.clocks: dict[str, float] | None = None

    @cached_property
    def _verilog(self) -> Verilog:
        return build_verilog(self._contents)

    @property
    def channels(self) -> list[ChannelFacts]:
        """Of the ports. One in memory moves in words."""
        arrays = {array.name: array for array in array_ports(self._verilog.summary.memory)}
        ports = [channel for channel in self._verilog.manifest.channels if channel.port is not None]
        return [
            replace(port, lanes=array.width // port.beat_bits, beats=array.words, beat_bits=array.width)
            if (array := arrays.get(port.identifier))
            else port
            for port in ports
        ]

    def run(self, inputs: Mapping[str, Array], encoded: bool = False) -> dict[str, Array]:
        """Real values, or with `encoded` the inputs' codes, to real values. All have a leading axis of samples."""
        graph, options = self._contents.graph, self._contents.manifest.options
        samples, frames = len(next(iter(inputs.values()))), options.frames_per_call
        if not samples:
            return {name: np.empty((0, *y.shape), y.type.value_dtype) for name, y in graph.outputs.items()}
        verilog, calls = self._verilog, ceil_div(samples, frames)
        beats = {}
        for (name, x), channel in zip(graph.inputs.items(), self.channels, strict=False):
            codes = inputs[name] if encoded else encode_input(name, x, inputs[name])[0]
            beats[channel.identifier] = self.beats_of(channel, codes)

        slowest = max((layer.cycles_limit for layer in self._verilog.manifest.layers), default=1)
        bench = Bench(
            verilog,
            slowest * (3 * calls + _CALLS_FOR_A_RATE if self._thorough else calls),
            weights=self._contents.weight_bytes(),
            parameters=self._contents.given_codes,
        )
        run = self._check(bench, beats, calls) if self._thorough else self._send(bench, beats, calls, self._traffic)

        results = {}
        for (name, y), channel in zip(graph.outputs.items(), self.channels[len(graph.inputs) :], strict=True):
            packing, width = packing_of(name, y.shape, options), channel.beat_bits // channel.lanes
            got = run.beats[channel.identifier]
            if got != self._marked(name, y.shape, channel, got):
                raise ToolError(f"in the simulated Verilog, {channel.identifier} has a wrong TLAST or TKEEP")
            codes = from_beats(got[: calls * channel.beats], channel.lanes, width, y.type)
            codes = codes.reshape(calls, -1)[:, : frames * math.prod(packing.shape)]
            results[name] = y.type.values(unpack(codes.reshape(-1, *packing.shape)[:samples], packing, y.shape).copy())
        return results

    def beats_of(self, channel: ChannelFacts, codes: Array) -> list[int]:
        """A port's beats with their marks, for samples of codes."""
        options, name, shape = self._contents.manifest.options, str(channel.port), codes.shape[1:]
        calls = pack(codes, packing_of(name, shape, options), options.frames_per_call)
        calls = calls.reshape(ceil_div(len(codes), options.frames_per_call), -1)
        lanes = np.pad(calls, [(0, 0), (0, -calls.shape[1] % channel.lanes)]).reshape(-1, channel.lanes)
        return self._marked(name, shape, channel, to_beats(lanes, channel.beat_bits // channel.lanes))

    @property
    def patience(self) -> int:
        """The clocks with no beat after which the design counts as stuck."""
        return 10_000 + 16 * sum(layer.cycles_limit for layer in self._verilog.manifest.layers)

    def _marked(self, port: str, shape: Shape, channel: ChannelFacts, beats: list[int]) -> list[int]:
        options = self._contents.manifest.options
        ordered = packing_of(port, shape, options).ordered
        return interface_of(port, options).marked(beats, ordered, channel.lanes, channel.beat_bits)

    def _send(self, bench: Bench, beats: Mapping[str, list[int]], calls: int, traffic: Traffic) -> Run:
        """The beats are cut or repeated to make that many calls."""
        counts = {channel.identifier: calls * channel.beats for channel in self.channels}
        inputs = {name: (own * ceil_div(counts[name], len(own)))[: counts[name]] for name, own in beats.items()}
        return bench.run(inputs, counts, traffic, self.patience)

    def _check(self, bench: Bench, beats: Mapping[str, list[int]], calls: int) -> Run:
        many = max(calls, _CALLS_FOR_A_RATE)
        steady, alone = self._send(bench, beats, many, _STEADY), self._send(bench, beats, 1, _STEADY)
        for how, run in (("alone", alone), ("under stalls", self._send(bench, beats, calls, _STALLS))):
            for name, got in run.beats.items():
                if got != steady.beats[name][: len(got)]:
                    raise ToolError(f"the simulated Verilog gives other values at {name} when a call runs {how}")
        # The first calls fill the buffers, and so they do not count.
        skipped, frames = many // 2, self._contents.manifest.options.frames_per_call
        outputs = [channel for channel in self.channels if channel.identifier in steady.beats]
        spans = [steady.clocks[y.identifier][-1] - steady.clocks[y.identifier][skipped * y.beats - 1] for y in outputs]
        first_input = min(alone.clocks[name][0] for name in beats)
        frame_ends = [alone.clocks[y.identifier][ceil_div(y.beats, frames) - 1] for y in outputs]
        self.clocks = {
            "latency_cycles": max(frame_ends) + 1 - first_input,
            "first_beat_cycles": max(alone.clocks[y.identifier][0] for y in outputs),
            "cycles_per_call": 1 + max(clocks[-1] for clocks in alone.clocks.values()),
            "cycles_per_frame": round(max(spans) / ((many - skipped) * frames), 2),
        }
        return steady
