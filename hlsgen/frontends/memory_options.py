"""Checks the options of external memory against each other."""

import msgspec

from ..errors import Error, warn
from ..graph.node import Graph
from ..interfaces import interface_of
from ..options import Options

_WORD_BITS = (32, 64, 128, 256, 512, 1024)


def with_memory_checked(options: Options, graph: Graph) -> Options:
    _check_bus(options)
    in_memory = [name for name in (*graph.inputs, *graph.outputs) if interface_of(name, options).is_in_memory]
    if not in_memory or not options.free_running:
        return options
    if graph.state:
        raise Error(
            f"the `memory` port {in_memory[0]!r} works call by call, and a call keeps no `state`; "
            "make the state two `memory` ports and swap their addresses, or use streams"
        )
    warn("option 'free_running' has no effect, as a design with `memory` ports works call by call; leave it out")
    return msgspec.structs.replace(options, free_running=False)


def _check_bus(options: Options) -> None:
    outside = [
        layer.patterns.get("storage", name) for name, layer in options.layers.items() if layer.storage == "external"
    ]
    if not options.memory_bits:
        if outside:
            raise Error(
                f"layers[{outside[0]!r}]: external `storage` needs a bus; set `memory_bits` to its width, such as 128"
            )
        if options.burst_bytes:
            warn("option 'burst_bytes' has no effect, as there is no `memory_bits`; leave it out")
        return
    if options.memory_bits not in _WORD_BITS:
        raise Error(f"option 'memory_bits' cannot be {options.memory_bits}; AXI4 takes a power of two from 32 to 1,024")
    if not options.streams:
        raise Error("io_parallel keeps everything on chip; remove `memory_bits`, or use io_stream")
    if options.burst_bytes and 8 * options.burst_bytes < options.memory_bits:
        raise Error(f"a burst has at least one word, of {options.memory_bits // 8} bytes; raise `burst_bytes`")
