"""Streams whose beat is one word, with a layout that no tool can change."""

from dataclasses import replace
from typing import ClassVar

from ..design.kernels.io.adapters import Pack, Unpack
from ..design.model.design import Layer, Port
from ..design.model.interface import Attachment, Namers
from ..design.model.kernel import Beats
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
    framer: ClassVar[type[Unpack] | None] = None
    """For a kind whose beats have marks: the adapter of an input that follows them."""

    def lane_bits(self, type: Type) -> int:
        return type.width

    def word_of(self, port: Port, node: Node, options: Options) -> Word:
        lanes, row = port.channel.lanes, packing_of(port.name, node.shape, options, is_ordered=True).row
        frame_beats = port.channel.beats // options.frames_per_call
        return Word(self.name, self.lane_bits(node.type), lanes, frame_beats, (row - 1) % lanes + 1, frame_beats)

    def attach(self, port: Port, node: Node, options: Options, namers: Namers) -> Attachment:
        word = self.word_of(port, node, options)
        outside = replace(port.channel, word=word)
        inside = replace(port.channel, identifier=namers.channel(f"{outside.identifier}_lanes"))
        framer = self.framer if port.is_input and options.framing_of(port.name) == "marks" else None
        beats, kind = Beats(word.lanes, word.frame_beats), framer or (Unpack if port.is_input else Pack)
        kernel = kind((beats,), beats, beats.number, word, port.channel.type)
        summary = f"{'from' if port.is_input else 'to'} a {self.name} port"
        source, result = (outside, inside) if port.is_input else (inside, outside)
        identifier = namers.layer(f"{port.name}_{'framer' if framer else kernel.name}")
        pins = (f"{outside.identifier}_bad_frames",) if framer else ()
        layer = Layer(identifier, (port.name,), summary, kernel, None, (source,), (result,), pins)
        return Attachment(outside, inside, (layer,))
