"""The memory and the host of the Verilog's testbench."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...design.model.memory import simulated_addresses
from ...design.numbers import ceil_div
from ...samples.registers import RegisterMap
from ...types import Array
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


def host_script(registers: RegisterMap, parameters: Mapping[str, Array]) -> str:
    """The writes that set those codes and every address. With `memory` ports, the testbench starts each call itself."""
    addresses = simulated_addresses(registers.addresses)[0]
    ports = {each.name: addresses[each.identifier] for each in registers.addresses if each.is_port}
    own = {each.role: addresses[each.identifier] for each in registers.addresses}
    writes = registers.writes(own.get("scratch"), own.get("weights"), ports, parameters)
    return "".join(f"{offset:x} {value:x}\n" for offset, value in (writes[:-1] if ports else writes))
