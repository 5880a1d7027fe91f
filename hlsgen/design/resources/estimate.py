"""What a whole design takes of a part: each kernel, each FIFO and each output's register."""

from dataclasses import dataclass

from ..fifos.timing import FULL_RATE_DEPTH
from ..model.design import Design
from ..model.fabric import Resources
from ..model.parts import Logic, Part, fifo_parts, resources_of
from .devices import fabric_of, find_device
from .ultra_ram import bind_to_ultra_ram, ultra_packing_in

_CONTROL = Logic("counter", 6)
"""Stands for what every kernel has: its handshakes, and its count of a call's clocks."""


@dataclass(frozen=True)
class Estimate:
    layers: dict[str, Resources]
    channels: dict[str, Resources]
    """Both by identifier."""
    ultra_packings: dict[str, int]
    """For each layer, the `ultra_packing` of its RAM."""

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
    fabric, device = fabric_of(part, design.target.fabric).at(design.options.clock_period), find_device(part)
    if device and device.capacity.uram:
        bind_to_ultra_ram([*layers.values(), *channels.values()], fabric, device.capacity)
    return Estimate(
        {name: resources_of(parts, fabric) for name, parts in layers.items()},
        {name: resources_of(parts, fabric) for name, parts in channels.items()},
        {name: ultra_packing_in(parts) for name, parts in layers.items()},
    )
