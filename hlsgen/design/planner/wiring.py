"""Adds kernels to an io_stream design, with the forks and the conversions between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...graph.node import Graph, Node
from ...options import Options
from ..kernels.epilogue.elementwise import Elementwise
from ..kernels.io.fork import Fork
from ..model.design import Channel
from ..model.epilogue import Epilogue
from ..model.kernel import Beats, Kernel
from ..model.layout import Layout
from ..model.target import Target
from ..model.units import Unit
from ..numbers import largest_divisor
from ..tradeoffs import RATE_FOR_SPLITTING_OUTLET
from .assembly import Assembly
from .conversion import conversion


@dataclass(frozen=True)
class Stream:
    """A tensor on its way to one reader."""

    node: Node
    channel: Channel
    layout: Layout


class Wiring(Assembly):
    def __init__(self, graph: Graph, options: Options, target: Target) -> None:
        super().__init__(graph, options)
        self._target, self._frames = target, options.frames_per_call

    def run(
        self,
        kernel: Kernel,
        inputs: Sequence[Channel],
        node: Node,
        names: tuple[str, ...],
        summary: str,
        name: str = "",
    ) -> Channel:
        """Adds a kernel, and gives its output. An adapter has a `name` of its own for that."""
        beats = kernel.output.number * self._frames
        output = self.channel(name or self.short(names[0]), node.type, kernel.output.lanes, beats)
        epilogue = kernel.epilogue if isinstance(kernel, Elementwise) else None
        self.add(names, summary, kernel, inputs, [output], epilogue, is_adapter=bool(name))
        return output

    def fuse_into_writer(self, unit: Unit, epilogue: Epilogue, operand: Channel) -> Channel | None:
        """Gives elementwise layers to the kernel that writes their operand, if it can take them."""
        writer = self.writer_of(operand)
        too_wide = operand.lanes > self._target.most_lanes(epilogue.type)
        if writer is None or not self.has_free_outlet(operand) or (too_wide and not writer.kernel.is_lockstep):
            return None
        result = replace(operand, type=epilogue.type)
        self.attach(unit, epilogue, operand, result)
        return result

    def forked(self, stream: Stream, readers: int, names: tuple[str, ...]) -> list[Stream]:
        """A stream for each reader. An input that nothing reads is drained."""
        if readers == 1:
            return [stream]
        stream = self.within_word(stream)
        given, beats = stream.channel, Beats.of(stream.layout)
        name = f"{self.short(names[0])}_copy"
        copies = [self.channel(name, given.type, given.lanes, given.beats) for _ in range(readers)]
        summary = f"one stream for each of {readers} readers" if readers else "drains an unused input"
        self.add(names[:1], summary, Fork((beats,), beats, beats.number, given.type), [given], copies, is_adapter=True)
        return [replace(stream, channel=channel) for channel in copies]

    def within_word(self, stream: Stream) -> Stream:
        """With the writer's outlet splitting beats that are wider than the target's word."""
        most = self._target.most_lanes(stream.channel.type)
        if stream.layout.lanes <= most or not self._can_regroup(stream, most):
            return stream
        return self._regrouped_by_writer(stream, largest_divisor(stream.layout.lanes, most))

    def converted(
        self, stream: Stream, wanted: Layout, budget: int, names: tuple[str, ...], clears: bool = False
    ) -> Stream:
        way = conversion(stream.node, stream.layout, wanted, budget, self._target, clears)
        if way.is_free:
            return stream
        if not way.gearboxes and self._should_regroup(stream, wanted.lanes, budget):
            return self._regrouped_by_writer(stream, wanted.lanes)
        if (narrower := self.within_word(stream)) is not stream:
            return self.converted(narrower, wanted, budget, names, clears)
        if not way.gearboxes:
            return self._regrouped_by_writer(self.passed_on(stream, names, wanted.lanes), wanted.lanes)
        channel = stream.channel
        for gearbox in way.gearboxes:
            summary = f"from {gearbox.source} to {gearbox.result}"
            channel = self.run(
                gearbox, [channel], stream.node, names[:1], summary, f"{channel.identifier}_by{wanted.lanes}"
            )
        return Stream(stream.node, channel, wanted)

    def passed_on(self, stream: Stream, names: tuple[str, ...], lanes: int) -> Stream:
        """Through a kernel that only has an outlet, which is to give beats of that many lanes."""
        given = stream.channel
        kernel = Elementwise.passing(given.type, Beats.of(stream.layout))
        summary = "pass-through" if lanes == given.lanes else f"from {given.lanes} to {lanes} lanes"
        return replace(
            stream, channel=self.run(kernel, [given], stream.node, names[:1], summary, f"{given.identifier}_by{lanes}")
        )

    def _can_regroup(self, stream: Stream, lanes: int) -> bool:
        writer = self.writer_of(stream.channel)
        if writer is None or writer.epilogue is None or writer.epilogue.output_lanes != writer.epilogue.lanes:
            return False
        return lanes > stream.layout.lanes or writer.kernel.is_lockstep

    def _should_regroup(self, stream: Stream, lanes: int, budget: int) -> bool:
        """A kernel stands still while its outlet splits a beat. If it has no time for that, another kernel does it."""
        writer = self.writer_of(stream.channel)
        if writer is None or not self._can_regroup(stream, lanes):
            return False
        pauses = max(stream.layout.lanes // lanes - 1, 0) * stream.layout.beats
        in_time = writer.trips + pauses <= RATE_FOR_SPLITTING_OUTLET * max(budget, stream.layout.beats + pauses)
        return in_time or stream.layout.lanes > self._target.most_lanes(stream.channel.type)

    def _regrouped_by_writer(self, stream: Stream, lanes: int) -> Stream:
        writer, old, layout = self.writer_of(stream.channel), stream.layout.lanes, stream.layout.with_lanes(lanes)
        assert writer and writer.epilogue
        epilogue = replace(writer.epilogue, gather=max(lanes // old, 1), split=max(old // lanes, 1))
        channel = replace(stream.channel, lanes=lanes, beats=layout.beats * self._frames)
        self.change_output(stream.channel, channel, epilogue=epilogue)
        return Stream(stream.node, channel, layout)
