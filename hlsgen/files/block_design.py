"""What the script of a Zynq's block design needs to know."""

import re
from typing import Any

from ..backend import Backend
from ..design.model.design import Design

_PROCESSORS = {r"x[caq]7z": "processing_system7", r"x[caq](zu|k2[46])": "zynq_ultra_ps_e"}


def block_design_values(design: Design, backend: Backend) -> dict[str, Any]:
    """Nothing, unless it is a design of streams for a Zynq."""
    options, part = design.options, backend.part_of(design.options).strip().lower()
    processor = next((name for pattern, name in _PROCESSORS.items() if re.match(pattern, part)), None)
    if not (processor and options.streams and backend.family == "amd"):
        return {}
    dma_ports = [[port for port in side if port.interface.name == "dma"] for side in (design.inputs, design.outputs)]
    return {"zynq": processor, "dma_ports": dma_ports}
