"""Streams whose beat is one word, with a layout that no tool can change."""

from dataclasses import replace
from typing import ClassVar

from ..design.kernels.io.adapters import Pack, Unpack
from ..design.model.design import Layer, Port
from ..design.model.interface import Attachment, Namers
from ..design.model.kernel import Beats, Kernel
from ..design.model.words import Word
from ..graph.node import Node
from ..options import Options
from ..passes.ports import packing_of
from ..types import Type
from .struct import Struct


class Bits(Struct):
    """The lanes lie tight. An adapter stands between the word and the kernel behind it, which stays as it is."""

    name = "bits"
    host_programs: ClassVar[tuple[str, ...]] = ("host",)

    def lane_bits(self, type: Type) -> int:
        return type.width

    def word_of(self, port: Port, node: Node, options: Options) -> Word:
        lanes, row = port.channel.lanes, packing_of(port.name, node.shape, options, is_ordered=True).row
        frame_beats = port.channel.beats // options.frames_per_call
        return Word(self.name, self.lane_bits(node.type), lanes, frame_beats, (row - 1) % lanes + 1)

    def adapter(self, port: Port, word: Word, options: Options) -> Kernel:
        beats = Beats(word.lanes, word.frame_beats)
        return (Unpack if port.is_input else Pack)((beats,), beats, beats.number, word, port.channel.type)

    def attach(self, port: Port, node: Node, options: Options, namers: Namers) -> Attachment:
        word = self.word_of(port, node, options)
        outside = replace(port.channel, word=word)
        inside = replace(port.channel, identifier=namers.channel(f"{outside.identifier}_lanes"))
        kernel, summary = self.adapter(port, word, options), f"{'from' if port.is_input else 'to'} a {self.name} port"
        source, result = (outside, inside) if port.is_input else (inside, outside)
        identifier = namers.layer(f"{port.name}_{kernel.name}")
        return Attachment(
            outside, inside, (Layer(identifier, (port.name,), summary, kernel, None, (source,), (result,)),)
        )
