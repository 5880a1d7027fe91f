"""What the templates need to know of external memory."""

from typing import Any, NamedTuple

from ..design.model.design import Design
from ..design.model.memory import READ_POINTER, WEIGHTS_FILE, WRITE_POINTERS, simulated_addresses

_WORD = "nnet::memory_word<{}>"


class Argument(NamedTuple):
    """Of the top function."""

    name: str
    type: str
    simulated: str
    """What a testbench passes. There `memory` points at the first byte of its memory."""

    @property
    def declaration(self) -> str:
        return f"{self.type}{'' if self.type.endswith('*') else ' '}{self.name}"


def memory_values(design: Design) -> dict[str, Any]:
    memory = design.memory
    if not memory:
        return {"arguments": {}, "weights_buffer": None}
    addresses, size = simulated_addresses(memory.buffers)
    word = _WORD.format(memory.word_bits)
    pointees = {READ_POINTER: f"const {word}", WRITE_POINTERS[0]: word, WRITE_POINTERS[1]: "unsigned char"}
    pointers = [Argument(name, f"{pointees[name]} *", f"({pointees[name]} *)memory") for name in memory.pointers]
    registers = [Argument(name, "unsigned long long", f"{address:#x}ull") for name, address in addresses.items()]
    return {
        "arguments": {argument.name: argument for argument in (*pointers, *registers)},
        "addresses": addresses,
        "memory_size": size,
        "weights_buffer": next((buffer for buffer in memory.buffers if buffer.role == "weights"), None),
        "weights_file": WEIGHTS_FILE,
    }
