"""All of a design's registers, and how a host sets them by name. It needs only numpy, and Python 3.7."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..windows import BUSY, HOLD, Window, check_held, parameter_writes, whole_tensor
from .control import FIRST_ARGUMENT, Register, address_writes, start_write
from .number import Array, Number, Quantizer, plain_array


class Count(NamedTuple):
    """The register that has an input's bad frames."""

    port: str
    identifier: str
    offset: int


class Settable(NamedTuple):
    """A parameter."""

    name: str
    shape: tuple[int, ...]
    type: str
    number: Number
    rounds: bool
    quantizer: Quantizer | None = None

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def takes_reals(self) -> bool:
        """In the C header, where a double must hold each code. Any other takes its codes there."""
        return self.number.kind != "float" and not self.quantizer and self.number.high < 1 << 52

    def codes(self, given: Any) -> Array:
        number = self.number
        try:
            values = whole_tensor(plain_array(given), self.shape)
            if number.kind != "float" and not self.quantizer:
                check_held(values, self.type, number.fraction, number.low, number.high, self.rounds)
            elif self.quantizer and np.isnan(values).any():
                raise ValueError("it holds NaN, which its quantizer cannot represent")
            codes = (self.quantizer or number).codes(values.reshape(1, *self.shape))
            return codes.astype(number.code_dtype).reshape(self.shape)
        except ValueError as error:
            raise ValueError(f"parameter {self.name!r}: {error}") from None


def codes_by_name(parameters: Sequence[Settable], given: Mapping[str, Any] | None) -> dict[str, Array]:
    known = {each.name: each for each in parameters}
    for name in set(given or ()) - set(known):
        raise ValueError(f"{name!r} is no parameter; the design has {', '.join(map(repr, known)) or 'none'}")
    return {name: known[name].codes(values) for name, values in (given or {}).items()}


class RegisterMap(NamedTuple):
    addresses: tuple[Register, ...]
    counts: tuple[Count, ...]
    windows: tuple[Window, ...]

    @property
    def first_free(self) -> int:
        """The offset after the addresses and the counts. Vitis HLS leaves a word free after each."""
        ends = [*(each.offset + 12 for each in self.addresses), *(each.offset + 8 for each in self.counts)]
        return max(ends, default=FIRST_ARGUMENT)

    @property
    def address_bits(self) -> int:
        return (max(64, self.first_free, *(window.end for window in self.windows)) - 1).bit_length()

    def writes(
        self, scratch: int | None, weights: int | None, ports: Mapping[str, int] | None, codes: Mapping[str, Array]
    ) -> list[tuple[int, int]]:
        """A design with no address runs from its reset on, and needs no start."""
        writes = address_writes(self.addresses, scratch, weights, ports) + parameter_writes(self.windows, codes)
        return [*writes, start_write(self.addresses)] if self.addresses else writes

    def set_codes(self, ip: Any, codes: Mapping[str, Array], seconds: float) -> None:
        """A layer takes weights only between frames, and holds up the bus until then. So this waits for that first."""
        stamps = {x.stamp: ip.read(x.stamp) for x in self.windows if x.store == "weights" and x.parameter in codes}
        writes, deadline = parameter_writes(self.windows, codes), time.monotonic() + seconds
        try:
            for offset, value in [(HOLD, 1), *((offset, 0) for offset in stamps)] if stamps else []:
                ip.write(offset, value)
            while stamps and ip.read(BUSY):
                if time.monotonic() > deadline:
                    raise TimeoutError(
                        "a frame is still inside the design, so the old weights and parameters stay; "
                        "send the rest of its call, and read the outputs"
                    )
        except BaseException:
            for offset, value in [*stamps.items(), (HOLD, 0)]:
                ip.write(offset, value)
            raise
        for offset, value in writes:
            ip.write(offset, value)


def map_of(addresses: Sequence[Register], pins: Mapping[str, str], windows: Sequence[Window]) -> RegisterMap | None:
    """`pins` has the port of each count of bad frames. Those alone give a design no registers."""
    first = RegisterMap(tuple(addresses), (), ()).first_free
    counts = tuple(Count(port, pin, first + 8 * at) for at, (pin, port) in enumerate(pins.items()))
    return RegisterMap(tuple(addresses), counts, tuple(windows)) if addresses or windows else None
