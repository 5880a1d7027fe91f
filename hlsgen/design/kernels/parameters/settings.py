"""Gives each frame its parameters: the project's firmware/settings.h, or a module of the Verilog's own."""

from __future__ import annotations

from dataclasses import dataclass, make_dataclass
from typing import Any

import numpy as np

from ....types import Array, Type
from ...model.config import Rom
from ...model.kernel import Beats, Kernel
from ...model.parts import Logic, Memory, Part
from ...model.schedule import Schedule
from ...model.settings import Settings
from ...numbers import index_bits


@dataclass(frozen=True)
class FeedConfig:
    data_t: Type
    width: int
    count: int
    words: int
    initial: Rom | None


@dataclass(frozen=True, eq=False)
class SettingsKernel(Kernel):
    """It reads a copy of the first input, to see when a frame starts."""

    settings: Settings
    initial: tuple[Array, ...]
    """For each feed, its codes after a reset."""
    types: tuple[Type, ...]
    sent: tuple[Beats, ...]
    frames: int
    """In one call."""

    name = "settings"
    has_outlet = False
    waits_for_host = True

    @property
    def header(self) -> str:
        return "blocks/feeds.h"

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(name for name, *_ in self.settings.arguments)

    def beats_of_output(self, at: int) -> Beats:
        return self.sent[at]

    def config(self) -> Any:
        members: dict[str, Any] = {"beats": self.trips}
        members["once_a_call"] = self.frames > 1 and not all(feed.in_registers for feed in self.settings.feeds)
        for at, (feed, codes, type) in enumerate(zip(self.settings.feeds, self.initial, self.types, strict=True)):
            initial = Rom(codes.ravel()) if feed.in_registers else None
            members[f"feed{at}"] = FeedConfig(type, type.width, feed.window.elements, feed.window.words, initial)
        return make_dataclass("SettingsConfig", list(members))(**members)

    def parts(self) -> list[Part]:
        """What the host writes, and for registers also what the frames take."""
        parts: list[Part] = [Logic("counter", index_bits(self.trips) + 4)]
        for window in (feed.window for feed in self.settings.feeds):
            if window.store == "registers":
                parts += [
                    Memory("registers", 1, window.elements * window.width),
                    Logic("register", window.elements * window.width),
                ]
            elif window.store == "ram":
                word_bits = min(window.in_word, window.row) * window.width
                parts += [Memory("ram", window.words, word_bits), Logic("counter", index_bits(window.words))]
        return parts

    def schedule(self) -> Schedule:
        return Schedule(self.trips, (np.arange(self.trips),), np.arange(1))

    @property
    def least_bits(self) -> None:
        return None
