"""Puts the host's registers in the place of the ports through which the parameters were planned."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import limits
from ...graph.node import Graph, Node
from ...passes import parameters
from ...passes.ports import packing_of
from ...types import Array
from ...windows import BUSY, HOLD, Window
from ..kernels.compute.methods import ProductKernel
from ..kernels.io.fork import Fork
from ..kernels.memory.transfers import FetchKernel
from ..kernels.parameters.hold import Hold, LoadedTable
from ..kernels.parameters.loaded_dense import places_of
from ..kernels.parameters.settings import SettingsKernel
from ..model.design import Channel, Design, Layer, Port
from ..model.epilogue import Epilogue
from ..model.interface import Namers
from ..model.kernel import Beats
from ..model.settings import Feed, Settings
from ..numbers import divisors, largest_divisor, round_up
from .assembly import shape_text
from .attach import namers_of, reconnected


class _Planned(NamedTuple):
    op: parameters.Feed
    store: str
    places: Array
    """Of its elements in the flat parameter, in the order in which they are kept."""
    row: int
    channel: Channel
    layers: tuple[Layer, ...] = ()


def with_settings(design: Design, graph: Graph) -> Design:
    ports = [port for port in design.inputs if parameters.is_feed(graph.inputs[port.name])]
    if not ports:
        return design
    namers, inputs = namers_of(design), tuple(port for port in design.inputs if port not in ports)
    planned = [_planned(design, port, graph.inputs[port.name], namers) for port in ports]
    settings = _laid_out(planned, [port.channel.identifier for port in ports], namers)
    first, layers, watched = list[Layer](), list(design.layers), tuple[Channel, ...]()
    if design.options.streams:
        first, layers, watched = _with_copy_of_first_input(replace(design, inputs=inputs), namers)
    frames = design.options.frames_per_call
    beats = tuple(Beats(channel.lanes, channel.beats // frames) for channel in watched)
    sent = tuple(Beats(each.channel.lanes, 1) for each in planned)
    initial = tuple(each.op.parameter.codes.ravel()[each.places] for each in planned)
    types = tuple(each.op.parameter.node.type for each in planned)
    kernel = SettingsKernel(beats, sent[0], beats[0].number if beats else 1, settings, initial, types, sent, frames)
    summary, outputs = "gives each frame its parameters", tuple(each.channel for each in planned)
    own = [Layer(namers.layer("settings"), ("settings",), summary, kernel, None, watched, outputs)]
    own += [layer for each in planned for layer in each.layers]
    return replace(design, inputs=inputs, layers=(*first, *own, *layers), settings=settings)


def check_register_map(design: Design) -> None:
    """The parameters lie at fixed offsets, after the addresses and the counts of bad frames."""
    if design.settings and (registers := design.register_map):
        remedy = "join some of the ports, or set `framing: count` for some"
        limits.check(
            "the offset at which its registers for addresses and counts end", registers.first_free, HOLD, remedy
        )


def _planned(design: Design, port: Port, x: Node, namers: Namers) -> _Planned:
    op, channel, options = x.op, port.channel, design.options
    assert isinstance(op, parameters.Feed)
    if op.is_for_product:
        kernel = next(layer.kernel for layer in design.layers if channel in layer.inputs)
        assert isinstance(kernel, ProductKernel)
        store = "registers" if not options.streams else "weights" if op.parameter.is_weights else "ram"
        return _Planned(op, store, places_of(kernel).ravel(), places_of(kernel).shape[1], channel)
    node = op.parameter.node
    places = (
        np.arange(node.size).reshape(node.shape).transpose(packing_of(port.name, node.shape, options).order).ravel()
    )
    if not parameters.needs_ram(node, options):
        return _Planned(op, "registers", places, node.size, channel)
    # A row of the RAM is as many beats as fill a word, so that it loads quickly.
    beats = channel.beats // options.frames_per_call
    split = largest_divisor(beats, max(32 // (channel.lanes * node.type.width), 1))
    row, codes = channel.lanes * split, op.parameter.codes.ravel()[places]
    table = LoadedTable.of(np.pad(codes, (0, -node.size % row), "edge").reshape(-1, row), node.type, 1, design.target)
    commands = Channel(namers.channel(f"{channel.identifier}_commands"), parameters.COMMAND, 1, options.frames_per_call)
    kernel = Hold((Beats(1, 1),), Beats(row, table.rows), table.rows, table)
    summary, epilogue = f"keeps the {shape_text(node.shape)} parameter", Epilogue(node.type, row, split=split)
    layer = Layer(namers.layer(op.name), (op.name,), summary, kernel, epilogue, (commands,), (channel,))
    return _Planned(op, "weights" if op.parameter.is_weights else "ram", places, row, commands, (layer,))


def _laid_out(planned: list[_Planned], identifiers: list[str], namers: Namers) -> Settings:
    """As AMD's tools would have it: a spare word after each argument, and an array at a multiple of its size."""
    feeds, offset = [], BUSY + 4
    for each, name in zip(planned, identifiers, strict=True):
        width, loops = each.op.parameter.node.type.width, _loops(each.places)
        window = Window(each.op.name, name, each.store, offset, offset + 8, width, each.places.size, each.row, loops)
        if each.store == "registers":
            window = window._replace(initial=tuple(window.words_of(each.op.parameter.codes).tolist()))
        else:
            window = window._replace(offset=round_up(window.offset, window.end - window.offset))
        offset = window.end
        feeds.append(Feed(window, each.channel, namers.channel(f"{name}_words"), namers.channel(f"{name}_stamp")))
    return Settings(tuple(feeds), namers.channel("hold"), namers.channel("host_registers"))


def _loops(places: Array) -> list[list[int]]:
    """Short lists, outermost first, whose entries add up to the places. None if the places only count up."""
    if np.array_equal(places, np.arange(places.size)):
        return []
    for size in divisors(places.size)[1:-1]:
        rows = places.reshape(-1, size)
        if (rows - rows[:, :1] == rows[0] - rows[0, 0]).all():
            return [*(_loops(rows[:, 0]) or [rows[:, 0].tolist()]), (rows[0] - rows[0, 0]).tolist()]
    return [places.tolist()]


def _with_copy_of_first_input(design: Design, namers: Namers) -> tuple[list[Layer], list[Layer], tuple[Channel]]:
    """The layers that make the copy, all the others, and the copy. Of a `memory` port, it is what is fetched."""
    layers, first = list(design.layers), []
    if port := next((port for port in design.inputs if port.name not in design.options.state.values()), None):
        name, given = port.name, port.channel
    else:
        fetch = next(x for x in layers if isinstance(x.kernel, FetchKernel) and x.kernel.port is not None)
        name, given, first = fetch.names[0], fetch.outputs[0], [fetch]
        layers.remove(fetch)
    copy = replace(given, identifier=namers.channel(f"{given.identifier}_watched"))
    if fork := next((x for x in layers if given in x.inputs and isinstance(x.kernel, Fork)), None):
        layers.remove(fork)
    else:
        other = replace(given, identifier=namers.channel(f"{given.identifier}_copy"))
        beats = Beats(given.lanes, given.beats // design.options.frames_per_call)
        if first:  # what it fetches may be a port's channel, which has to stay
            first, ends = [reconnected(first[0], {given: other})], ((other,), (given,))
        else:
            layers, ends = [reconnected(layer, {given: other}) for layer in layers], ((given,), (other,))
        fork = Layer(
            namers.layer(f"{name}_fork"), (name,), "", Fork((beats,), beats, beats.number, given.type), None, *ends
        )
    summary = f"one stream for each of {len(fork.outputs) + 1} readers"
    return [*first, replace(fork, summary=summary, outputs=(*fork.outputs, copy))], layers, (copy,)
