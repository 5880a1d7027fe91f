"""The memory and the host of the Verilog's testbench."""

from pathlib import Path
from typing import Any, NamedTuple

from ...design.model.memory import simulated_addresses
from ...design.numbers import ceil_div
from ...samples import control
from ..memory import MemoryEnds


class ArrayPort(NamedTuple):
    """To the testbench, a `memory` port's beats are its words."""

    name: str
    is_input: bool
    width: int
    first_word: int
    words: int
    """In one call."""


def array_ports(memory: MemoryEnds | None) -> list[ArrayPort]:
    if not memory:
        return []
    addresses, word_bytes = simulated_addresses(memory.registers)[0], memory.word_bits // 8
    return [
        ArrayPort(
            own.identifier,
            own.role == "input",
            memory.word_bits,
            addresses[own.identifier] // word_bytes,
            ceil_div(own.size, word_bytes),
        )
        for own in memory.registers
        if own.is_port
    ]


def bench_values(memory: MemoryEnds | None) -> dict[str, Any]:
    """For the template."""
    addresses, size = simulated_addresses(memory.registers if memory else ())
    return {"addresses": addresses, "memory_size": size, "arrays": array_ports(memory)}


def write_host_script(memory: MemoryEnds, folder: Path) -> None:
    """The writes that set every address. With `memory` ports, the testbench starts each call itself."""
    addresses = simulated_addresses(memory.registers)[0]
    ports = {each.name: addresses[each.identifier] for each in memory.registers if each.is_port}
    own = {each.role: addresses[each.identifier] for each in memory.registers}
    writes = control.address_writes(memory.registers, own.get("scratch"), own.get("weights"), ports)
    writes += [] if ports else [control.start_write(memory.registers)]
    (folder / "writes").write_text("".join(f"{offset:x} {value:x}\n" for offset, value in writes))
