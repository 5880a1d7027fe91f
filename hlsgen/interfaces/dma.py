"""Streams as AMD's AXI DMA moves them: lanes of whole bytes, and a packet for each frame."""

import math
from itertools import cycle

import msgspec

from ..design.kernels.io.framers import FramePackets
from ..design.numbers import ceil_div
from ..errors import Error, warn
from ..graph.node import Node
from ..options import Options, PortOptions
from ..passes.ports import packing_of
from ..types import Shape, Type
from .bits import Bits

_STREAM_BITS = (8, 16, 32, 64, 128, 256, 512, 1024)
"""From the feature summary of PG021."""
_LONGEST_TRANSFER = (1 << 26) - 1
"""In bytes: what the widest length register holds."""


class Dma(Bits):
    name = "dma"
    host_programs = ("host", "pynq")
    framer = FramePackets

    def lane_bits(self, type: Type) -> int:
        return 8 * type.code_dtype.itemsize

    def settled(self, name: str, node: Node, options: Options) -> PortOptions:
        if options.of_port(name).packing == "rows":
            raise Error(
                "`port_format='dma'` implies dense packing; remove `packing='rows'`, or use `port_format='bits'`"
            )
        lanes = self._lanes(name, node, options)
        if (frame_bytes := node.size * node.type.code_dtype.itemsize) > _LONGEST_TRANSFER:
            warn(
                f"port {name!r}: a frame has {frame_bytes:,} bytes, and an AXI DMA moves at most "
                f"{_LONGEST_TRANSFER:,} in one transfer, so the PYNQ driver cannot move it; "
                "use `port_format='memory'`, smaller frames, or a DMA with scatter gather and a driver of your own"
            )
        return msgspec.structs.replace(options.of_port(name), lanes=lanes, packing="dense")

    def _lanes(self, name: str, node: Node, options: Options) -> int:
        lane_bits, asked = self.lane_bits(node.type), options.of_port(name).lanes or options.lanes
        legal = [bits // lane_bits for bits in _STREAM_BITS if bits >= lane_bits]
        if not asked:
            innermost = packing_of(name, node.shape, options).ordered[-1]
            return max(lanes for lanes in legal if lanes <= innermost)
        if asked not in legal:
            raise Error(
                f"{asked} lanes of {lane_bits} bits make a beat of {asked * lane_bits:,}, and an AXI DMA takes a power "
                f"of two from 8 to 1,024; set its `lanes` to {', '.join(map(str, legal[:-1]))} or {legal[-1]}"
            )
        return asked

    def marked(self, beats: list[int], shape: Shape, lanes: int, data_bits: int) -> list[int]:
        elements, all_bytes = math.prod(shape), data_bits // 8
        last_bytes = ((elements - 1) % lanes + 1) * all_bytes // lanes
        full = (1 << all_bytes) - 1
        last = 1 << all_bytes | (1 << last_bytes) - 1  # TLAST lies above TKEEP
        marks = [full] * (ceil_div(elements, lanes) - 1) + [last]
        return [mark << data_bits | beat % (1 << data_bits) for beat, mark in zip(beats, cycle(marks))]
