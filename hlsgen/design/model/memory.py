"""What a design has in external memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...samples.control import Register
from ...types import Array
from ..numbers import round_up

READ_POINTER, WRITE_POINTERS = "memory_in", ("memory_out", "memory_bytes")
"""The top function's arguments. All point at address 0, and a tool wants one for each use."""
PAGE_BYTES = 4096
WEIGHTS_FILE = "firmware/weights/memory.bin"
_WORDS_AT_ONCE = 1 << 16


class PackedWeights(NamedTuple):
    first_word: int
    codes: Array
    lanes: int
    lane_bits: int


@dataclass(frozen=True)
class ExternalMemory:
    word_bits: int
    buffers: tuple[Register, ...]
    """Each by the register that holds its address."""
    pointers: tuple[str, ...]
    weights: tuple[PackedWeights, ...] = ()

    def weight_bytes(self) -> bytes:
        size = next((buffer.size for buffer in self.buffers if buffer.role == "weights"), 0)
        words = np.zeros((size * 8 // self.word_bits, self.word_bits // 8), np.uint8)
        for first, codes, lanes, lane_bits in self.weights:
            for at in range(0, codes.size, _WORDS_AT_ONCE * lanes):
                packed = _packed(codes.reshape(-1)[at : at + _WORDS_AT_ONCE * lanes], lanes, lane_bits)
                words[first + at // lanes :][: len(packed), : packed.shape[1]] = packed
        return words.tobytes()


def _packed(codes: Array, lanes: int, lane_bits: int) -> Array:
    """A row of bytes for each word."""
    octets = np.pad(codes.astype("<i8"), (0, -len(codes) % lanes)).view(np.uint8).reshape(-1, 8)
    bits = np.unpackbits(octets, axis=1, count=lane_bits, bitorder="little")
    return np.packbits(bits.reshape(-1, lanes * lane_bits), axis=1, bitorder="little")


def simulated_addresses(buffers: tuple[Register, ...]) -> tuple[dict[str, int], int]:
    """Where the simulators put each buffer, by its identifier, and the bytes of memory that this takes.

    Gaps lie between them, and a port starts just before the end of a page, so that its first burst must be cut.
    """
    addresses, end = {}, 0
    for buffer in buffers:
        addresses[buffer.identifier] = end + 2 * PAGE_BYTES - buffer.alignment
        end = round_up(addresses[buffer.identifier] + buffer.size, PAGE_BYTES)
    return addresses, end + PAGE_BYTES
