"""The kernels that follow an input's marks, and always hand on whole frames (frame_packets.h and frame_video.h)."""

from __future__ import annotations

from dataclasses import dataclass

from ....types import Type
from ...model.config import Spelt
from ...model.parts import Logic, Part
from ...numbers import index_bits
from .adapters import Unpack

_COUNT = Logic("adder", 16), Logic("register", 16)
"""Of bad frames, and its pin."""


@dataclass(frozen=True)
class FramePacketsConfig:
    format: Spelt
    data_t: Type
    frame_beats: int
    last_bytes: int


@dataclass(frozen=True, eq=False)
class FramePackets(Unpack):
    name = "frame_packets"

    def config(self) -> FramePacketsConfig:
        return FramePacketsConfig(Spelt(self.word.spelling), self.type, self.word.frame_beats, self.word.last_bytes)

    def parts(self) -> list[Part]:
        zeros = Logic("multiplexer", self.type.width, self.word.lanes)
        return [Logic("counter", index_bits(self.word.frame_beats)), zeros, *_COUNT]


@dataclass(frozen=True)
class FrameVideoConfig:
    format: Spelt
    data_t: Type
    lines: int
    line_beats: int


@dataclass(frozen=True, eq=False)
class FrameVideo(Unpack):
    name = "frame_video"

    def config(self) -> FrameVideoConfig:
        return FrameVideoConfig(Spelt(self.word.spelling), self.type, self.word.packets, self.word.packet_beats)

    def parts(self) -> list[Part]:
        position = Logic("counter", index_bits(self.word.packets) + index_bits(self.word.packet_beats))
        return [position, Logic("state", self.type.width, self.word.lanes), *_COUNT]
