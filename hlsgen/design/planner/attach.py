"""Gives each port its interface, and puts that interface's kernels behind it."""

from collections.abc import Mapping
from dataclasses import replace

from ...graph.node import Graph
from ...names import channel_namer, layer_namer
from ..model.design import Channel, Design, Layer
from ..model.interface import Interface, Namers


def namers_of(design: Design) -> Namers:
    project = design.options.project_name
    channels = [port.channel for port in design.ports] + design.inner_channels
    arguments = [name for layer in design.layers for name in layer.kernel.arguments]
    return Namers(
        channel_namer(project, *(channel.identifier for channel in channels), *arguments),
        layer_namer(project, *(layer.identifier for layer in design.layers)),
    )


def with_interfaces(design: Design, graph: Graph, interfaces: Mapping[str, Interface]) -> Design:
    namers, inputs = namers_of(design), len(design.inputs)
    inner: dict[Channel, Channel] = {}
    ports, first, last = [], list[Layer](), list[Layer]()
    for at, (planned, node) in enumerate(
        zip(design.ports, [*graph.inputs.values(), *graph.outputs.values()], strict=True)
    ):
        port = replace(planned, interface=interfaces[planned.name], is_input=at < inputs)
        attachment = port.interface.attach(port, node, design.options, namers)
        inner[port.channel] = attachment.inside
        ports.append(replace(port, channel=attachment.outside))
        (first if port.is_input else last).extend(attachment.layers)
    layers = (*first, *(reconnected(layer, inner) for layer in design.layers), *last)
    return replace(design, inputs=tuple(ports[:inputs]), outputs=tuple(ports[inputs:]), layers=layers)


def reconnected(layer: Layer, others: Mapping[Channel, Channel]) -> Layer:
    inputs, outputs = (tuple(others.get(each, each) for each in side) for side in (layer.inputs, layer.outputs))
    if (inputs, outputs) == (layer.inputs, layer.outputs):
        return layer
    return replace(layer, inputs=inputs, outputs=outputs)
