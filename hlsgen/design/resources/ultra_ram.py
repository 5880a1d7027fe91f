"""Which memories are bound to UltraRAM: those that block RAM has no room for."""

from dataclasses import replace

from ..model.fabric import Fabric, Resources
from ..model.parts import Memory, Part, resources_of

_PACKINGS = (1, 2, 4, 8)
"""Words to a row. A power of two splits an address with no logic, and a row has nine bytes."""


def bind_to_ultra_ram(owners: list[list[Part]], fabric: Fabric, capacity: Resources) -> None:
    """While block RAM is short, replaces the memories that free the most of it for each UltraRAM."""
    blocks, spare = sum(resources_of(parts, fabric).bram18 for parts in owners), capacity.uram
    moves = [
        (parts, at, freed, bound, bound.resources(fabric).uram)
        for parts in owners
        for at, part in enumerate(parts)
        if isinstance(part, Memory) and part.is_bindable and (freed := part.resources(fabric).bram18)
        for bound in [_packed(part, fabric)]
    ]
    for parts, at, freed, bound, taken in sorted(moves, key=lambda move: -move[2] / move[4]):
        if blocks > capacity.bram18 and taken <= spare:
            parts[at], blocks, spare = bound, blocks - freed, spare - taken


def _packed(memory: Memory, fabric: Fabric) -> Memory:
    """AMD's tools cannot be told to pack a FIFO."""
    packings = _PACKINGS[:1] if memory.kind == "fifo" else _PACKINGS
    return min((replace(memory, ultra_packing=each) for each in packings), key=lambda x: x.resources(fabric).uram)


def ultra_packing_in(parts: list[Part]) -> int:
    return max((part.ultra_packing for part in parts if isinstance(part, Memory)), default=0)
