"""Finds the nested loops behind a list of indices, as in a bit reversal, a tile or a repeat."""

from typing import NamedTuple

import numpy as np

from ..types import Array


class IndexDigit(NamedTuple):
    size: int
    stride: int


def find_digits(indices: Array) -> list[IndexDigit] | None:
    """The loops, outermost first, whose strides added to the first index give all of them in turn."""
    digits: list[IndexDigit] = []
    while len(indices) > 1:
        steps = np.diff(indices)
        is_other = steps != steps[0]
        size = int(np.argmax(is_other)) + 1 if is_other.any() else len(indices)
        if len(indices) % size or (np.diff(indices.reshape(-1, size)) != steps[0]).any():
            return None
        digits.insert(0, IndexDigit(size, int(steps[0])))
        indices = indices[::size]
    return digits


def find_pieces(indices: Array, most: int) -> list[Array] | None:
    """The list cut into at most that many runs, each of which goes up or down by one, or stands still."""
    pieces: list[Array] = []
    while len(indices) and len(pieces) < most:
        steps = np.diff(indices)
        ends = np.r_[(steps != steps[:1]) | (np.abs(steps) > 1), True]
        length = int(np.argmax(ends)) + 1
        pieces.append(indices[:length])
        indices = indices[length:]
    return None if len(indices) else pieces
