"""What a design moves through external memory, and the rate which that allows."""

from typing import Any

from ..design.numbers import ceil_div
from ..store.manifest import Manifest


def memory_figures(manifest: Manifest) -> dict[str, Any] | None:
    memory, frames = manifest.memory, manifest.options.frames_per_call
    if not memory:
        return None
    sizes, word_bytes = {buffer.role: buffer.size for buffer in memory.buffers}, memory.word_bits // 8
    read, written = (
        ceil_div(sum(each.bytes_per_call for each in memory.transfers if each.direction == direction), frames)
        for direction in ("read", "write")
    )
    least_cycles = ceil_div(max(read, written, 1), word_bytes)
    return {
        "memory_bits": memory.word_bits,
        "scratch_bytes": sizes.get("scratch", 0),
        "weight_bytes": sizes.get("weights", 0),
        "read_bytes_per_frame": read,
        "written_bytes_per_frame": written,
        "cycles_per_frame": least_cycles,
        "frames_per_second": 1e9 / (manifest.options.clock_period * least_cycles),
        "shared_cycles_per_frame": ceil_div(read + written, word_bytes),
        "transfers": [
            {
                "layer": each.layer,
                "direction": each.direction,
                "buffer": each.buffer,
                "burst_bytes": each.burst_bytes,
                "bytes_per_frame": ceil_div(each.bytes_per_call, frames),
            }
            for each in memory.transfers
        ],
        "registers": [
            {"name": each.name, "role": each.role, "offset": each.offset, "bytes": each.size} for each in memory.buffers
        ],
    }
