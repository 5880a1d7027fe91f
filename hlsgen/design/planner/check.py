"""Verifies a planned design before any file is written. What it finds is a fault in hlsgen, never in the model."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...errors import Error
from ..model.design import Channel, Design, Layer
from ..model.kernel import Beats


def check_design(design: Design) -> None:
    if fault := next(_faults(design), None):
        raise Error(f"hlsgen planned a design that contradicts itself: {fault}; report it, and try other `lanes`")


def _faults(design: Design) -> Iterator[str]:
    pins = [port for port in design.ports if not port.interface.is_in_memory]
    writers = Counter([x.channel for x in pins if x.is_input] + [c for layer in design.layers for c in layer.outputs])
    readers = Counter(
        [x.channel for x in pins if not x.is_input] + [c for layer in design.layers for c in layer.inputs]
    )
    for channel in writers | readers:
        if writers[channel] != 1 or (design.options.streams and readers[channel] != 1):
            yield f"{channel.identifier} has {writers[channel]} writer(s) and {readers[channel]} reader(s)"
    if not design.options.streams:
        return
    yield from (f"{c.identifier} has no depth" for c in design.inner_channels if c.identifier not in design.depths)
    scheduled = {at for fifo in design.fifos for at in (fifo.writer, fifo.reader)}
    for at, layer in enumerate(design.layers):
        if layer.kernel.uses_memory:  # how many words it moves follows from its addresses
            continue
        yield from _beat_faults(layer, design.options.frames_per_call)
        if at in scheduled:  # no other's schedule is used
            yield from _schedule_faults(layer, design.options.frames_per_call)


def _beat_faults(layer: Layer, frames: int) -> Iterator[str]:
    """Each stream carries the lanes and the beats that the kernels at both its ends move."""
    kernel, epilogue = layer.kernel, layer.epilogue
    sent = [kernel.beats_of_output(at) for at in range(len(layer.outputs))]
    if epilogue:
        sent = [Beats(epilogue.output_lanes, each.number * epilogue.split // epilogue.gather) for each in sent]
    if len(layer.inputs) != len(kernel.inputs):
        yield f"{layer.identifier} takes {len(kernel.inputs)} stream(s), and is given {len(layer.inputs)}"
    for channel, own in [*zip(layer.inputs, kernel.inputs, strict=False), *zip(layer.outputs, sent, strict=True)]:
        if (channel.lanes, channel.beats) != (own.lanes, own.number * frames):
            yield f"{_carries(channel)}, where {layer.identifier} moves {own.number * frames} of {own.lanes}"


def _schedule_faults(layer: Layer, frames: int) -> Iterator[str]:
    """Each beat has a clock of its own."""
    schedule = layer.kernel_schedule()
    writes = ((channel, schedule.writes) for channel in layer.outputs)
    for channel, clocks in [*zip(layer.inputs, schedule.reads, strict=False), *writes]:
        if len(clocks) * frames != channel.beats:
            yield f"{_carries(channel)}, where the schedule of {layer.identifier} has {len(clocks) * frames}"
        elif np.any(clocks[1:] <= clocks[:-1]):
            yield f"the schedule of {layer.identifier} moves the beats of {channel.identifier} at once, or out of order"


def _carries(channel: Channel) -> str:
    return f"{channel.identifier} carries {channel.beats} beat(s) of {channel.lanes} lane(s)"
