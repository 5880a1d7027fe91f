"""AXI4-Stream Video, as AMD's UG934 has it: TUSER starts a picture, and TLAST ends each line."""

from dataclasses import replace
from itertools import cycle

import msgspec

from ..design.kernels.io.framers import FrameVideo
from ..design.model.design import Port
from ..design.model.words import Word
from ..design.numbers import ceil_div, round_up
from ..errors import Error
from ..graph.node import Node
from ..options import Options, PortOptions
from ..passes.ports import packing_of
from ..types import Shape
from .bits import Bits


class Video(Bits):
    """The tensor ends in (height, width, components). Any axes before those are further pictures."""

    name = "video"
    framer = FrameVideo

    def settled(self, name: str, node: Node, options: Options) -> PortOptions:
        port, shape = options.of_port(name), packing_of(name, node.shape, options).ordered
        if node.rank < 3:
            raise Error(
                f"a video port's tensor ends in (height, width, components), and this one is {node.shape}; "
                "give a grey picture a last axis of 1"
            )
        if port.packing in ("rows", "dense"):
            raise Error("a video port starts each line on a new beat, and packs its pixels tight; remove `packing`")
        components = shape[-1]
        lanes = port.lanes or (options.lanes or components) // components * components
        if not lanes or lanes % components:
            raise Error(
                f"a video beat holds whole pixels, and one has {components} components; "
                f"set its `lanes` to {components}, {2 * components} or another multiple. "
                "If the components are axis 1, add `channels_last`"
            )
        return msgspec.structs.replace(port, lanes=lanes, packing="lines")

    def word_of(self, port: Port, node: Node, options: Options) -> Word:
        lines, width, components = node.shape[-3:]
        line_beats = ceil_div(width * components, port.channel.lanes)
        return replace(super().word_of(port, node, options), packets=lines, packet_beats=line_beats)

    def marked(self, beats: list[int], shape: Shape, lanes: int, data_bits: int) -> list[int]:
        lines, width, components = shape[-3:]
        last, user = 1, 2  # TUSER lies above TLAST
        marks = ([0] * (ceil_div(width * components, lanes) - 1) + [last]) * lines
        marks[0] |= user
        return [mark << round_up(data_bits, 8) | beat % (1 << data_bits) for beat, mark in zip(beats, cycle(marks))]
