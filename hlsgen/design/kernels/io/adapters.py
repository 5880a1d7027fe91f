"""The kernels at a port whose beat is one word (unpack.h and pack.h)."""

from __future__ import annotations

from dataclasses import dataclass

from ....types import Type
from ...model.config import Spelt
from ...model.kernel import Kernel
from ...model.parts import Logic, Part
from ...model.words import Word
from ...numbers import index_bits


@dataclass(frozen=True)
class UnpackConfig:
    format: Spelt
    data_t: Type


@dataclass(frozen=True, eq=False)
class Unpack(Kernel):
    word: Word
    type: Type

    name = "unpack"
    has_outlet = False

    def config(self) -> object:
        return UnpackConfig(Spelt(self.word.spelling), self.type)


@dataclass(frozen=True)
class PackConfig:
    format: Spelt
    data_t: Type
    packets: int
    packet_beats: int
    last_bytes: int


@dataclass(frozen=True, eq=False)
class Pack(Kernel):
    word: Word
    type: Type

    name = "pack"
    has_outlet = False

    def config(self) -> PackConfig:
        word = self.word
        return PackConfig(Spelt(word.spelling), self.type, word.packets, word.packet_beats, word.last_bytes)

    def parts(self) -> list[Part]:
        bits = index_bits(self.word.packets) + index_bits(self.word.packet_beats)
        return [] if self.word.format == "bits" else [Logic("counter", bits)]
