"""What each stage makes of a model, as text. `hlsgen stages` prints it."""

from ...graph.node import Graph
from ..model.design import Design
from .assembly import shape_text


def graph_text(graph: Graph) -> str:
    numbers = {node: f"%{at}" for at, node in enumerate(graph.nodes)}
    lines = []
    for node, number in numbers.items():
        details = [str(getattr(node.op, key)) for key in ("kind", "perm", "axes") if hasattr(node.op, key)]
        operation = " ".join([type(node.op).__name__, *details, *(numbers[x] for x in node.inputs)])
        lines.append(f"{number} = {operation} : {shape_text(node.shape)} {node.type}  # {', '.join(node.names)}")
    return "\n".join([*lines, *(f"output {name} = {numbers[node]}" for name, node in graph.results.items())])


def design_text(design: Design) -> str:
    lines = []
    for layer in design.layers:
        inputs, outputs = (
            ", ".join(f"{channel.identifier}[{channel.beats} x {channel.lanes}]" for channel in channels)
            for channels in (layer.inputs, layer.outputs)
        )
        lines.append(f"{layer.identifier} = {layer.kernel.name}({inputs}) -> {outputs}, {layer.trips} clock(s)")
        lines += [f"    {line}" for line in (layer.summary, *layer.kernel.remarks())]
    return "\n".join([*lines, *(f"FIFO {name}: {depth} deep" for name, depth in design.depths.items())])
