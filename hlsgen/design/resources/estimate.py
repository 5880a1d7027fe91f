"""What a whole design takes of a part: each kernel, each FIFO and each output's register."""

from dataclasses import dataclass, replace

from ..fifos.sizing import FULL_RATE_DEPTH
from ..model.design import Design
from ..model.fabric import Fabric, Resources
from ..model.parts import Logic, Memory, Part, fifo_parts, resources_of
from .devices import fabric_of, find_device

_CONTROL = Logic("counter", 6)
"""Stands for what every kernel has: its handshakes, and its count of a call's clocks."""


@dataclass(frozen=True)
class Estimate:
    layers: dict[str, Resources]
    channels: dict[str, Resources]
    """Both by identifier."""

    @property
    def total(self) -> Resources:
        return sum((*self.layers.values(), *self.channels.values()), Resources())


def estimate(design: Design, part: str) -> Estimate:
    layers = {layer.identifier: [*layer.parts(), _CONTROL] for layer in design.layers}
    channels: dict[str, list[Part]] = {
        port.channel.identifier: [Logic("register", port.channel.beat_bits)] for port in design.outputs
    }
    for channel in design.inner_channels if design.options.streams else ():
        depth = design.depths.get(channel.identifier, FULL_RATE_DEPTH)
        channels[channel.identifier] = fifo_parts(depth, channel.beat_bits)
    fabric, device = fabric_of(part, design.target.fabric), find_device(part)
    if device and device.capacity.uram:
        _spill_into_uram([*layers.values(), *channels.values()], fabric, device.capacity)
    return Estimate(
        {name: resources_of(parts, fabric) for name, parts in layers.items()},
        {name: resources_of(parts, fabric) for name, parts in channels.items()},
    )


def _spill_into_uram(lists: list[list[Part]], fabric: Fabric, capacity: Resources) -> None:
    """While block RAM is short, moves the RAMs that free the most of it for each UltraRAM. That cannot hold a ROM."""
    blocks = sum(resources_of(parts, fabric).bram18 for parts in lists)
    moves = [
        (parts, at, part.resources(fabric).bram18, moved, moved.resources(fabric).uram)
        for parts in lists
        for at, part in enumerate(parts)
        if isinstance(part, Memory) and not part.is_rom and part.resources(fabric).bram18
        for moved in [replace(part, in_uram=True)]
    ]
    spare = capacity.uram
    for parts, at, freed, moved, taken in sorted(moves, key=lambda move: -move[2] / move[4]):
        if blocks > capacity.bram18 and taken <= spare:
            parts[at], blocks, spare = moved, blocks - freed, spare - taken
