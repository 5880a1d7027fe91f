"""Gives each `dma` port lanes that make a beat which AMD's AXI DMA takes, or refuses those that the user set."""

import msgspec

from ..errors import Error, about, warn
from ..graph.node import Graph, Node
from ..options import Options
from ..passes.ports import packing_of

_STREAM_BITS = (8, 16, 32, 64, 128, 256, 512, 1024)
"""From the feature summary of PG021."""
_LONGEST_TRANSFER = (1 << 26) - 1
"""In bytes: what the widest length register holds."""


def with_dma_lanes(options: Options, graph: Graph) -> Options:
    ports = dict(options.ports)
    for name, node in (*graph.inputs.items(), *graph.outputs.items()):
        if options.format_of(name) == "dma":
            with about(f"port {name!r}"):
                ports[name] = msgspec.structs.replace(options.of_port(name), lanes=_lanes(name, node, options))
            if (frame_bytes := node.size * node.type.code_dtype.itemsize) > _LONGEST_TRANSFER:
                warn(
                    f"port {name!r}: a frame has {frame_bytes:,} bytes, and an AXI DMA moves at most "
                    f"{_LONGEST_TRANSFER:,} in one transfer, so the PYNQ driver cannot move it; "
                    "use `port_format='memory'`, smaller frames, or a DMA with scatter gather and a driver of your own"
                )
    return msgspec.structs.replace(options, ports=ports)


def _lanes(name: str, node: Node, options: Options) -> int:
    port, lane_bits = options.of_port(name), 8 * node.type.code_dtype.itemsize
    if port.packing == "rows":
        raise Error("`port_format='dma'` implies dense packing; remove `packing='rows'`, or use `port_format='bits'`")
    legal = [bits // lane_bits for bits in _STREAM_BITS if bits >= lane_bits]
    asked = port.lanes or options.lanes
    if not asked:
        innermost = packing_of(name, node.shape, options).ordered[-1]
        return max(lanes for lanes in legal if lanes <= innermost)
    if asked not in legal:
        raise Error(
            f"{asked} lanes of {lane_bits} bits make a beat of {asked * lane_bits:,}, and an AXI DMA takes a power of "
            f"two from 8 to 1,024; set its `lanes` to {', '.join(map(str, legal[:-1]))} or {legal[-1]}"
        )
    return asked
