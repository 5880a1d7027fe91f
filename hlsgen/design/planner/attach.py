"""Gives each port its interface, and puts that interface's kernels behind it."""

from collections.abc import Mapping
from dataclasses import replace

from ...graph.node import Graph
from ...names import channel_namer, layer_namer
from ...passes.memory.placement import plain_bits
from ...passes.ports import packing_of
from ..model.design import Channel, Design, Layer, Port
from ..model.interface import Interface, Namers
from ..model.words import Word


def namers_of(design: Design) -> Namers:
    project = design.options.project_name
    channels = [port.channel for port in design.ports] + design.inner_channels
    arguments = [name for layer in design.layers for name in layer.kernel.arguments]
    return Namers(
        channel_namer(project, *(channel.identifier for channel in channels), *arguments),
        layer_namer(project, *(layer.identifier for layer in design.layers)),
    )


def with_interfaces(design: Design, model: Graph, interfaces: Mapping[str, Interface]) -> Design:
    namers = namers_of(design)
    inner: dict[Channel, Channel] = {}
    ports, first, last = [], list[Layer](), list[Layer]()
    for is_input, nodes, planned in ((True, model.inputs, design.inputs), (False, model.outputs, design.outputs)):
        by_name = {port.name: port for port in planned}
        for name, node in nodes.items():
            ordered = replace(node, shape=packing_of(name, node.shape, design.options).ordered)
            if interfaces[name].is_in_memory:  # no stream is the port, so its channel only describes the array
                word = Word("bits", plain_bits(node.type), 1, node.size, 1, node.size)
                elements = node.size * design.options.frames_per_call
                array = Channel(namers.channel(f"{name}_address"), node.type, 1, elements, word)
                ports.append(Port(name, array, ordered.shape, interfaces[name], is_input))
                continue
            port = replace(by_name[name], interface=interfaces[name], is_input=is_input)
            attachment = port.interface.attach(port, ordered, design.options, namers)
            inner[port.channel] = attachment.inside
            ports.append(replace(port, channel=attachment.outside))
            (first if is_input else last).extend(attachment.layers)
    layers = (*first, *(reconnected(layer, inner) for layer in design.layers), *last)
    return replace(design, inputs=(*ports[: len(model.inputs)],), outputs=(*ports[len(model.inputs) :],), layers=layers)


def reconnected(layer: Layer, others: Mapping[Channel, Channel]) -> Layer:
    inputs, outputs = (tuple(others.get(each, each) for each in side) for side in (layer.inputs, layer.outputs))
    if (inputs, outputs) == (layer.inputs, layer.outputs):
        return layer
    return replace(layer, inputs=inputs, outputs=outputs)
