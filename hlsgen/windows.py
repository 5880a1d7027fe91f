"""The writes to a design's registers that set its parameters. It needs only numpy, and Python 3.7."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

HOLD, BUSY = 0x400, 0x404
"""While HOLD is 1, no frame takes what is written. BUSY is 1 while a layer has yet to take what is for its RAM."""
NEAR = 0.001
"""As a share of the largest value. So a type holds 0.1 if it has bits to spare, and refuses it if it has not."""


class Window(NamedTuple):
    """The registers of a parameter. One that several layers keep in their own RAMs has a window for each."""

    parameter: str
    identifier: str
    store: str
    """registers, ram, or weights for a RAM that the Verilog loads with no copy in between"""
    stamp: int
    offset: int
    """Of its stamp, and of its first word."""
    width: int
    elements: int
    row: int
    """The elements after which a new word starts."""
    loops: list[list[int]]
    """Nested loops whose entries add up to each element's place in the flat parameter. With none, the order stays."""
    initial: tuple[int, ...] = ()
    """The words that registers have after a reset."""

    @property
    def in_word(self) -> int:
        return max(32 // self.width, 1)

    @property
    def words_in_row(self) -> int:
        return -(-self.row // self.in_word) * (1 if self.width <= 32 else 2)

    @property
    def words(self) -> int:
        return -(-self.elements // self.row) * self.words_in_row

    @property
    def end(self) -> int:
        """A RAM's addresses are a power of two."""
        return self.offset + 4 * (
            self.words + 1 if self.store == "registers" else 1 << max(self.words - 1, 1).bit_length()
        )

    def words_of(self, codes: Any) -> Any:
        """From the parameter's integer codes."""
        places = np.zeros(1, np.int64) if self.loops else np.arange(self.elements)
        for loop in self.loops:
            places = np.add.outer(places, loop).ravel()
        bits = codes.ravel()[places].astype(np.uint64) & np.uint64((1 << self.width) - 1)
        if self.width > 32:
            return bits.astype("<u8").view("<u4")
        rows = np.pad(bits, (0, -len(bits) % self.row), "constant").reshape(-1, self.row)
        slots = np.pad(rows, [(0, 0), (0, -self.row % self.in_word)], "constant").reshape(-1, self.in_word)
        return (slots << np.arange(self.in_word, dtype=np.uint64) * np.uint64(self.width)).sum(1).astype("<u4")


def parameter_writes(windows: Sequence[Window], codes: Mapping[str, Any]) -> list[tuple[int, int]]:
    """As (offset, value). They take effect together, with the last."""
    writes = []
    for window in windows:
        if window.parameter in codes:
            words = window.words_of(codes[window.parameter])
            writes.append((window.stamp, 0))
            writes += [(window.offset + 4 * at, word) for at, word in enumerate(words.tolist())]
            writes.append((window.stamp, zlib.crc32(words.tobytes()) or 1))
    return [(HOLD, 1), *writes, (HOLD, 0)] if writes else []


def whole_tensor(values: Any, shape: tuple[int, ...]) -> Any:
    """One number stands for all."""
    if values.dtype.kind not in "biuf" or (values.shape != shape and values.size != 1):
        raise ValueError(f"it takes numbers of shape {shape}, and got {values.dtype} of shape {values.shape}")
    return values if values.shape == shape else np.full(shape, values.item(), values.dtype)


def check_held(values: Any, type: str, fraction: int, low: int, high: int, rounds: bool) -> None:
    """Refuses values that a fixed-point type does not hold. Unless it `rounds`, they must lie near its codes."""
    if not np.isfinite(values).all():
        raise ValueError(f"it holds NaN or an infinity, and {type} has only finite values")
    unit, least, most = 2**-fraction, values.min().item(), values.max().item()
    if not (low - 1) * unit < least <= most < (high + 1) * unit:
        raise ValueError(
            f"its values go from {least:.6g} to {most:.6g}, and {type} holds {low * unit:.6g} to {high * unit:.6g}; "
            "declare a wider type, which for a layer's weights is its `weight_precision`"
        )
    if rounds or (values.dtype.kind != "f" and fraction >= 0):
        return
    nearest = np.clip(np.rint(values / unit), low, high) * unit
    at = np.abs(nearest - values).argmax()
    if abs(nearest.flat[at] - values.flat[at]) > (NEAR * max(-least, most) if fraction > 0 else 0):
        raise ValueError(
            f"{type} does not hold {values.flat[at]:.6g}, and its nearest value is {nearest.flat[at]:.6g}; "
            "round the values, or declare a type with more fractional bits or with RND"
        )
