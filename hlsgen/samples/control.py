"""The writes to a design's registers that set its addresses and start it. It needs only Python 3.7."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

CONTROL, STATUS, FIRST_ARGUMENT = 0x00, 0x10, 0x18
START, DONE, IDLE, AUTO_RESTART = 0x01, 0x02, 0x04, 0x80
"""The bits of CONTROL are those of Vitis HLS. Reading it clears DONE."""
FAULTS = {
    0x1: "the memory answered a read with an error",
    0x2: "the memory answered a write with an error",
    0x4: "it was started before every address was set",
}
"""The bits of STATUS. Each stays until a 1 is written to it."""


class Register(NamedTuple):
    """It holds the address of a buffer, in two words with the low one first."""

    role: str
    """scratch, weights, input or output"""
    name: str
    identifier: str
    offset: int
    size: int
    """Of the buffer, in bytes."""
    alignment: int

    @property
    def is_port(self) -> bool:
        return self.role in ("input", "output")

    @property
    def title(self) -> str:
        return f"port {self.name!r}" if self.is_port else f"`{self.role}`"


def check_status(status: int) -> None:
    causes = [cause for bit, cause in FAULTS.items() if status & bit]
    if causes:
        raise RuntimeError(f"the design reports that {', and that '.join(causes)}; check its addresses, and reset it")


def _named(registers: Sequence[Register], is_port: bool, name: str) -> Register:
    for register in registers:
        if (register.is_port, register.name) == (is_port, name):
            return register
    if not is_port:
        raise ValueError(f"the design keeps no {name} in external memory; leave `{name}` out")
    ports = ", ".join(repr(register.name) for register in registers if register.is_port)
    raise ValueError(f"{name!r} is no `memory` port; the design has {ports or 'none'}")


def _checked(register: Register, given: int) -> int:
    try:
        address = operator.index(given)
    except TypeError:
        raise ValueError(f"the address of {register.title} must be a whole number, not {given!r}") from None
    if not 0 <= address <= (1 << 64) - register.size:
        raise ValueError(f"{register.title} at {address:#x} does not lie within 64 bits of address; move it")
    if address % register.alignment:
        raise ValueError(f"{register.title} at {address:#x} is misaligned; give a multiple of {register.alignment:,}")
    return address


def address_writes(
    registers: Sequence[Register], scratch: int | None, weights: int | None, ports: Mapping[str, int] | None
) -> list[tuple[int, int]]:
    """As (offset, value). It refuses addresses that are misaligned, and buffers that overlap."""
    if ports is not None and not isinstance(ports, Mapping):
        raise ValueError(f"`ports` must map the names of ports to addresses, not {ports!r}")
    given = [
        (False, "scratch", scratch),
        (False, "weights", weights),
        *((True, *port) for port in (ports or {}).items()),
    ]
    named = [(_named(registers, is_port, name), address) for is_port, name, address in given if address is not None]
    buffers = [(register, _checked(register, address)) for register, address in named]
    for (first, start), (second, other) in combinations(buffers, 2):
        if start < other + second.size and other < start + first.size:
            raise ValueError(
                f"{first.title} takes {first.size:,} bytes from {start:#x}, and overlaps {second.title}, "
                f"which takes {second.size:,} from {other:#x}; move them apart"
            )
    return [(own.offset + 4 * word, address >> 32 * word & 0xFFFFFFFF) for own, address in buffers for word in (0, 1)]


def start_write(registers: Sequence[Register]) -> tuple[int, int]:
    """A design with `memory` ports makes one call. Any other goes on for good."""
    return CONTROL, START if any(register.is_port for register in registers) else START | AUTO_RESTART
