"""Samples to the bytes that the design's ports carry, and back. It needs only numpy, and Python 3.7."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .number import Array, Number, Quantizer, plain_array


def _little_endian(data: Any) -> bytes:
    """Bytes as they are, and an array's words in the order in which a bus carries them."""
    if not hasattr(data, "__array__"):
        return memoryview(data).tobytes()
    words = plain_array(data)
    if words.dtype == object:
        raise TypeError("give bytes, or an array of numbers")
    return bytes(words.astype(words.dtype.newbyteorder("<"), copy=False).tobytes())


def check_carried(name: str, values: Array, fraction: int, low: int, high: int) -> None:
    """Refuses values that saturate in a port whose type hlsgen picked, or that are all too small for its step."""
    if not values.size:
        return
    step, least, most = 2.0**-fraction, float(values.min()), float(values.max())
    remedy = "convert with `calibration` samples such as these, or name a `precision` for the port"
    if least < (low - 1) * step or most > (high + 1) * step:
        worst = least if least < (low - 1) * step else most
        hint = "; give a mask as a bool input" if np.isinf(worst) else ""
        raise ValueError(
            f"input {name!r}: {worst:g} saturates in the type that was picked for its port, "
            f"which carries {low * step:g} to {high * step:g}; {remedy}{hint}"
        )
    # A few values may all be small by chance.
    allowed = max(-least, most) * (0.01 if values.size >= 8 else 0.1)
    if allowed < step / 2 and np.abs(np.rint(values / step) * step - values).max() > allowed:
        raise ValueError(
            f"input {name!r}: its values, of up to {max(-least, most):g}, vanish in the type that was picked for its "
            f"port, whose step is {step:g}; {remedy}"
        )


class Port(NamedTuple):
    name: str
    shape: tuple[int, ...]
    order: tuple[int, ...]
    """The axes of the shape, as the port carries them."""
    row: int
    """The elements after which it pads to a whole beat."""
    lanes: int
    lane_bits: int
    number: Number
    quantizer: Quantizer | None = None
    picked: bool | None = None
    """Whether hlsgen picked an input's type, so that values which it cannot carry are refused."""

    @property
    def beat_bytes(self) -> int:
        return (self.lanes * self.lane_bits + 7) // 8

    @property
    def beats(self) -> int:
        return int(np.prod(self.shape)) // self.row * ((self.row + self.lanes - 1) // self.lanes)

    @property
    def frame_bytes(self) -> int:
        """Without the padding at the frame's end."""
        last_lanes = (self.row - 1) % self.lanes + 1
        return (self.beats - 1) * self.beat_bytes + (last_lanes * self.lane_bits + 7) // 8

    def pack(self, samples: Any) -> bytes:
        values = plain_array(samples)
        one, joined = values.shape == self.shape, self.shape[:1] == (1,) and values.shape[1:] == self.shape[1:]
        if values.dtype.kind not in "biuf" or not (one or joined or values.shape[1:] == self.shape):
            raise ValueError(
                f"input {self.name!r} is {values.dtype} of shape {values.shape}; "
                f"give numbers of shape {self.shape}, with one more leading axis for several samples"
            )
        if self.number.kind != "float" and np.isnan(values).any():
            raise ValueError(f"input {self.name!r} holds NaN, which its type cannot represent; remove it")
        if self.picked:
            check_carried(self.name, values, self.number.fraction, self.number.low, self.number.high)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.to_bytes((self.quantizer or self.number).codes(values.reshape(-1, *self.shape)))

    def unpack(self, data: Any) -> Array:
        values = self.number.values(self.to_codes(data))
        return values[0] if len(values) == 1 else values

    def to_bytes(self, codes: Array) -> bytes:
        """From codes with a leading axis of samples."""
        rows = codes.astype(self.number.code_dtype).transpose(0, *(axis + 1 for axis in self.order))
        lanes = np.pad(rows.reshape(-1, self.row), [(0, 0), (0, -self.row % self.lanes)], "constant")
        octets = np.ascontiguousarray(lanes).view(np.uint8).reshape(-1, lanes.itemsize)
        if self.lane_bits < 8 * lanes.itemsize:
            bits = np.unpackbits(octets, axis=1, count=self.lane_bits, bitorder="little")
            octets = np.packbits(bits.reshape(-1, self.lanes * self.lane_bits), axis=1, bitorder="little")
        return bytes(octets.reshape(-1, self.beats * self.beat_bytes)[:, : self.frame_bytes].tobytes())

    def to_codes(self, data: Any) -> Array:
        """The other way."""
        octets, dtype = np.frombuffer(_little_endian(data), np.uint8), np.dtype(self.number.code_dtype)
        if len(octets) % self.frame_bytes:
            raise ValueError(
                f"output {self.name!r} has {len(octets):,} bytes, and a frame has {self.frame_bytes:,}; "
                "give whole frames, without the padding of their last beats"
            )
        padding = self.beats * self.beat_bytes - self.frame_bytes
        octets = np.pad(octets.reshape(-1, self.frame_bytes), [(0, 0), (0, padding)], "constant")
        if self.lane_bits < 8 * dtype.itemsize:
            beats = octets.reshape(-1, self.beat_bytes)
            bits = np.unpackbits(beats, axis=1, count=self.lanes * self.lane_bits, bitorder="little")
            extension = [(0, 0), (0, 8 * dtype.itemsize - self.lane_bits)]
            bits = np.pad(bits.reshape(-1, self.lane_bits), extension, "edge" if dtype.kind == "i" else "constant")
            octets = np.packbits(bits, axis=1, bitorder="little")
        rows = octets.reshape(-1).view(dtype).reshape(-1, self.row + -self.row % self.lanes)[:, : self.row]
        ordered = rows.reshape(-1, *(self.shape[axis] for axis in self.order))
        return np.ascontiguousarray(ordered.transpose(0, *(axis + 1 for axis in np.argsort(self.order))))


def _by_port(ports: Sequence[Port], given: Any) -> list[tuple[Port, Any]]:
    names = [port.name for port in ports]
    if len(ports) == 1 and not isinstance(given, Mapping):
        return [(ports[0], given)]
    if not isinstance(given, Mapping) or set(given) != set(names):
        raise ValueError(f"give a dict with the keys {names}")
    return [(port, given[port.name]) for port in ports]


def one_or_all(results: dict[str, Any]) -> Any:
    return next(iter(results.values())) if len(results) == 1 else results


def pack_ports(ports: Sequence[Port], samples: Any) -> Any:
    return one_or_all({port.name: port.pack(own) for port, own in _by_port(ports, samples)})


def unpack_ports(ports: Sequence[Port], data: Any) -> Any:
    return one_or_all({port.name: port.unpack(own) for port, own in _by_port(ports, data)})
