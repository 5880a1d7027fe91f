"""How a port whose beat is one word lays out its lanes."""

from __future__ import annotations

from dataclasses import dataclass

from ..numbers import ceil_div


@dataclass(frozen=True)
class Word:
    format: str
    lane_bits: int
    lanes: int
    frame_beats: int
    last_lanes: int
    """Those that are no padding, in a frame's last beat."""
    packet_beats: int
    """From one TLAST to the next: a frame, or a line of video."""
    packets: int = 1
    """From one TUSER to the next."""

    @property
    def bytes(self) -> int:
        return ceil_div(self.lanes * self.lane_bits, 8)

    @property
    def last_bytes(self) -> int:
        return ceil_div(self.last_lanes * self.lane_bits, 8)

    @property
    def frame_bytes(self) -> int:
        return (self.frame_beats - 1) * self.bytes + self.last_bytes

    @property
    def spelling(self) -> str:
        """In C++: see formats/plain.h."""
        return f"nnet::{self.format}_format<{self.lane_bits}, {self.lanes}>"
