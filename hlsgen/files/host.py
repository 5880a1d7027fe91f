"""What a project gets for its host: copies of samples/host.py and samples/control.py, and a driver for PYNQ."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..backend import Backend
from ..design.model.design import Design, Port
from ..graph.node import Graph, Node
from ..samples import control, host
from ..samples.port_bytes import has_fixed_layout, host_port


def host_templates(design: Design, backend: Backend) -> dict[str, str]:
    """By the paths of their files."""
    served = [port.interface.host_programs for port in design.ports]
    programs = ["host"] if any(served) else []
    programs += ["control"] if design.registers else []
    if backend.family == "amd" and all("pynq" in own for own in served):
        programs.append("pynq")
    return {f"host/{design.options.project_name}_{name}.py": f"host/{name}.py" for name in programs}


def host_values(design: Design, graph: Graph) -> dict[str, Any]:
    """For those templates."""

    def described(ports: Sequence[Port], nodes: Mapping[str, Node], is_input: bool) -> list[host.Port]:
        return [
            host_port(port.name, nodes[port.name], design.options, port.channel.lanes, port.channel.lane_bits, is_input)
            for port in ports
            if has_fixed_layout(port.name, nodes[port.name], design.options)
        ]

    return {
        "host_source": Path(host.__file__).read_text(),
        "control_source": Path(control.__file__).read_text(),
        "host_inputs": described(design.inputs, graph.inputs, True),
        "host_outputs": described(design.outputs, graph.outputs, False),
    }
