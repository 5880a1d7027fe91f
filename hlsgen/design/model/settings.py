"""The parameters of a design, and the registers through which the host sets them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...windows import HOLD, Window

if TYPE_CHECKING:
    from .design import Channel


class Feed(NamedTuple):
    """One window of the registers, and the channel on which it reaches the kernels."""

    window: Window
    channel: Channel
    values: str
    stamp: str
    """Both are arguments of the top function."""

    @property
    def in_registers(self) -> bool:
        return self.window.store == "registers"


@dataclass(frozen=True)
class Settings:
    feeds: tuple[Feed, ...]
    hold: str
    """An argument of the top function."""
    file: str
    """What holds all those arguments: a variable of the device on oneAPI, and else of the testbench."""

    @property
    def arguments(self) -> list[tuple[str, int, Feed | None]]:
        """Each one's name and offset, and its feed if it is that one's words."""
        own = (
            x
            for feed in self.feeds
            for x in ((feed.stamp, feed.window.stamp, None), (feed.values, feed.window.offset, feed))
        )
        return [(self.hold, HOLD, None), *own]
