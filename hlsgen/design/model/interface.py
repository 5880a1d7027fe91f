"""What every kind of port says about itself. The classes are in hlsgen/interfaces, one to a file."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ...graph.node import Node
from ...names import Namer
from ...options import Options, PortOptions
from ...types import Shape

if TYPE_CHECKING:
    from .design import Channel, Layer, Port


class Namers(NamedTuple):
    """They know the names that the design has taken."""

    channel: Namer
    layer: Namer


class Attachment(NamedTuple):
    """The kernels between a port and the planned design."""

    outside: Channel
    inside: Channel
    """It takes the place of the port's channel in the planned layers."""
    layers: tuple[Layer, ...] = ()


class Interface:
    name: ClassVar[str] = ""
    """As `port_format` gives it. templates/interfaces/NAME.j2 has its text, where that is not its base class's."""
    is_in_memory: ClassVar[bool] = False
    """Whether it has no pins, and is an array at an address."""
    host_programs: ClassVar[tuple[str, ...]] = ()
    """Those of templates/host that can serve it."""

    def settled(self, name: str, node: Node, options: Options) -> PortOptions:
        """The port's options, with the lanes and the packing that this kind implies. It refuses what it cannot do."""
        return options.of_port(name)

    def attach(self, port: Port, node: Node, options: Options, namers: Namers) -> Attachment:
        """The node's axes are in the port's order."""
        return Attachment(port.channel, port.channel)

    def marked(self, beats: list[int], shape: Shape, lanes: int, data_bits: int) -> list[int]:
        """For the Verilog's testbench: the beats of whole frames, with the pins above TDATA as they must be."""
        return beats
