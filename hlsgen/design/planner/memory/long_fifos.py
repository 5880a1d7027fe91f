"""Passes long FIFOs through scratch memory, burst by burst."""

from dataclasses import replace

from ....errors import about
from ....passes.memory.placement import SHORTEST_BURST_WORDS, Placement
from ....passes.memory.spills import word_lanes
from ....types import BOOL
from ....walk import Walk
from ...fifos.depths import with_depths
from ...fifos.timing import FULL_RATE_DEPTH
from ...kernels.memory.transfers import through_scratch
from ...kernels.move.repack import Repack
from ...model.design import Channel, Design, Fifo, Layer
from ...model.epilogue import Epilogue
from ...model.kernel import Kernel
from ...model.layout import Layout, Span
from ...numbers import ceil_div
from ..attach import namers_of

_BURSTS_IN_A_FIFO = 32
"""Bursts are this much shorter than the FIFO, so that those in flight take at most half as much RAM."""


def with_long_fifos_outside(design: Design) -> Design:
    """The FIFOs are sized anew, as a beat now waits for the rest of its burst."""
    placement, chains = design.placement, list[list[Channel]]()
    for name in (name for kind, name in placement.halvings if kind == "fifo") if placement else ():
        fifo = next((fifo for fifo in design.fifos if fifo.channel.identifier == name), None)
        if fifo and design.depths[name] > FULL_RATE_DEPTH:  # another step may have made it short, or removed it
            assert placement
            with about(f"FIFO {name!r}"):
                design, chain = _outside(design, fifo, placement)
            chains.append(chain)
    if not chains:
        return design
    design = with_depths(design)
    depths = dict(design.depths)
    for tokens, *streams in chains:
        calls_held = sum(depths[channel.identifier] / channel.beats for channel in streams)
        depths[tokens.identifier] += int(calls_held * tokens.beats) + 1
        depths |= {channel.identifier: FULL_RATE_DEPTH for channel in streams}
    return replace(design, depths=depths)


def _outside(design: Design, fifo: Fifo, placement: Placement) -> tuple[Design, list[Channel]]:
    """With kernels in the FIFO's place. Gives their streams too, that between the store and the fetch first."""
    given, frames, namers = fifo.channel, design.options.frames_per_call, namers_of(design)
    bus = placement.bus(placement.halvings_of("fifo", [given.identifier]) or 0)
    lanes, elements = word_lanes(bus, given.type.width, given.lanes), given.beats // frames * given.lanes
    held_words = design.depths[given.identifier] * given.lanes // lanes
    while not placement.burst_bytes and bus.burst_words > max(held_words // _BURSTS_IN_A_FIFO, SHORTEST_BURST_WORDS):
        bus = bus._replace(burst_words=bus.burst_words // 2)
    blocks = ceil_div(elements, bus.burst_words * lanes)
    block_words = ceil_div(elements, blocks * lanes)
    beats, words = Layout.dense(elements, given.lanes), Layout.of([Span(blocks * block_words * lanes, elements)], lanes)
    store, fetch = through_scratch(words, given.type, Walk(), block_words, bus, frames)
    kernels: list[Kernel] = [store, fetch]
    if words != beats:
        kernels = [Repack.between(beats, words, given.type, 0), *kernels, Repack.between(words, beats, given.type, 0)]

    layers, added, streams, channel = list(design.layers), [], [given], given
    for kernel in kernels:
        name, type = f"{given.identifier}_{kernel.name}", BOOL if kernel is store else given.type
        output = Channel(namers.channel(name), type, kernel.output.lanes, kernel.output.number * frames)
        epilogue = Epilogue(type, output.lanes) if kernel.has_outlet else None
        summary = f"passes FIFO {given.identifier} through memory"
        added.append(Layer(namers.layer(name), (given.identifier,), summary, kernel, epilogue, (channel,), (output,)))
        streams.insert(0 if kernel is store else len(streams), channel := output)
    reader = layers[fifo.reader]
    layers[fifo.reader] = replace(reader, inputs=tuple(channel if each == given else each for each in reader.inputs))
    layers[fifo.writer + 1 : fifo.writer + 1] = added
    return replace(design, layers=tuple(layers)), streams
