"""Ports that are plain arrays in external memory, at an address that the host sets."""

import msgspec

from ..design.model.interface import Interface
from ..errors import Error, warn
from ..graph.node import Node
from ..options import Options, PortOptions


class InMemory(Interface):
    """It has the bytes of `dma`. passes/memory/ports.py gives it its kernels, since they depend on what reads it."""

    name = "memory"
    is_in_memory = True
    host_programs = ("host", "pynq")

    def settled(self, name: str, node: Node, options: Options) -> PortOptions:
        port = options.of_port(name)
        if not options.memory_bits:
            raise Error("`port_format='memory'` needs a bus; set `memory_bits` to its width, such as 128")
        if port.packing == "rows":
            raise Error("a `memory` port is a plain array, with no padding; remove `packing='rows'`")
        if port.lanes:
            warn(f"option 'lanes' has no effect on port {name!r}, as it moves whole words of memory; leave it out")
        return msgspec.structs.replace(port, lanes=1, packing="dense")
