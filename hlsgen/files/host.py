"""What a project gets for its host: copies of samples/host.py and samples/registers.py, a C header and a driver."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import rounding, windows
from ..backend import Backend
from ..design.model.design import Design, Port
from ..graph.node import Graph, Node
from ..samples import control, host, number, registers
from ..samples.port_bytes import has_fixed_layout, host_parameter, host_port

_IMPORT = re.compile(r"^(?:from|import) .*\n", re.MULTILINE)


def host_templates(design: Design, backend: Backend) -> dict[str, str]:
    """By the paths of their files."""
    served = [port.interface.host_programs for port in design.ports]
    programs = ["host.py"] if any(served) else []
    programs += ["control.py", "control.h"] if design.register_map else []
    if backend.family == "amd" and all("pynq" in own for own in served):
        programs.append("pynq.py")
    return {f"host/{design.options.project_name}_{name}": f"host/{name}" for name in programs}


def _as_one_file(*modules: ModuleType) -> str:
    """Each may import those before it. The result has the docstring of the last."""
    texts = [Path(str(module.__file__)).read_text() for module in modules]
    imports = {line for text in texts for line in _IMPORT.findall(text) if not line.startswith("from .")}
    ordered = sorted(imports, key=lambda line: ("__future__" not in line, "numpy" in line, "from" in line, line))
    bodies = [_IMPORT.sub("", text.partition("\n")[2]).strip() for text in texts]
    return "\n\n\n".join([texts[-1].partition("\n")[0] + "\n\n" + "".join(ordered).strip(), *bodies]) + "\n"


def host_parameters(graph: Graph) -> list[registers.Settable]:
    return [host_parameter(name, each) for name, each in graph.parameters.items()]


def host_values(design: Design, graph: Graph) -> dict[str, Any]:
    """For those templates."""

    def described(ports: Sequence[Port], nodes: Mapping[str, Node], is_input: bool) -> list[host.Port]:
        return [
            host_port(port.name, nodes[port.name], design.options, port.channel.lanes, port.channel.lane_bits, is_input)
            for port in ports
            if has_fixed_layout(port.name, nodes[port.name], design.options)
        ]

    return {
        "host_source": _as_one_file(rounding, number, host),
        "control_source": _as_one_file(rounding, number, windows, control, registers),
        "host_parameters": host_parameters(graph),
        "host_inputs": described(design.inputs, graph.inputs, True),
        "host_outputs": described(design.outputs, graph.outputs, False),
    }
