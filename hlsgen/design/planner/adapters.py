"""Puts an adapter between each port whose beat is one word and the kernel behind it, which stays as it is."""

from dataclasses import replace

from ...graph.node import Graph, Node
from ...names import channel_namer, layer_namer
from ...options import Options
from ...passes.ports import packing_of
from ..kernels.io.adapters import Pack, Unpack
from ..model.design import Channel, Design, Layer, Port
from ..model.kernel import Beats
from ..model.words import Word, lane_bits_of


def with_adapters(design: Design, graph: Graph) -> Design:
    options, ports = design.options, design.inputs + design.outputs
    channels = [port.channel for port in ports] + design.inner_channels
    name_channel = channel_namer(options.project_name, *(channel.identifier for channel in channels))
    name_layer = layer_namer(options.project_name, *(layer.identifier for layer in design.layers))
    inner: dict[Channel, Channel] = {}
    adapted, first, last = [], [], []
    for port, node in zip(ports, [*graph.inputs.values(), *graph.outputs.values()], strict=True):
        if options.format_of(port.name) == "struct":
            adapted.append(port)
            continue
        word = _word_of(port, node, options)
        outside = replace(port.channel, word=word)
        inside = inner[port.channel] = replace(port.channel, identifier=name_channel(f"{outside.identifier}_lanes"))
        adapted.append(replace(port, channel=outside))
        beats, names = Beats(word.lanes, word.frame_beats), (port.name,)
        if port in design.inputs:
            unpack, identifier = (
                Unpack((beats,), beats, beats.number, word, node.type),
                name_layer(f"{port.name}_unpack"),
            )
            first.append(Layer(identifier, names, f"from a {word.format} port", unpack, None, (outside,), (inside,)))
        else:
            pack, identifier = Pack((beats,), beats, beats.number, word, node.type), name_layer(f"{port.name}_pack")
            last.append(Layer(identifier, names, f"to a {word.format} port", pack, None, (inside,), (outside,)))
    layers = (*first, *(_reconnected(layer, inner) for layer in design.layers), *last)
    inputs = len(design.inputs)
    return replace(design, inputs=tuple(adapted[:inputs]), outputs=tuple(adapted[inputs:]), layers=layers)


def _word_of(port: Port, node: Node, options: Options) -> Word:
    format, lanes = options.format_of(port.name), port.channel.lanes
    row = packing_of(port.name, node.shape, options, is_ordered=True).row
    frame_beats = port.channel.beats // options.frames_per_call
    return Word(format, lane_bits_of(node.type, format), lanes, frame_beats, (row - 1) % lanes + 1)


def _reconnected(layer: Layer, inner: dict[Channel, Channel]) -> Layer:
    inputs, outputs = (tuple(inner.get(channel, channel) for channel in side) for side in (layer.inputs, layer.outputs))
    return replace(layer, inputs=inputs, outputs=outputs)
