"""Keeps indices in range: in the samples that are made up, and in those that a user gives."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...errors import Error
from ...graph import golden
from ...graph.copy import Copy
from ...graph.elementwise import Cast
from ...graph.indexed import Address, Embed, Gather, Scatter
from ...graph.node import Graph, Node, Source, in_order
from ...graph.permute import Permute, Reshape
from ...types import Array
from ..precision.samples import Samples

_MOVES = (Source, Reshape, Permute, Copy, Cast, Address)


def _checks(nodes: Iterable[Node]) -> list[tuple[Node, Address]]:
    """Each layer's indices, with their check."""
    return [(node, node.op) for node in nodes if isinstance(node.op, Address)]


def make_up_indices(samples: Samples | None, result: Node, operands: Iterable[Node]) -> None:
    """After a layer was built of those operands: has the inputs that give its indices made up within their range."""
    for node, check in _checks(in_order([result], operands)) if samples else ():
        nodes = in_order([node])
        ports = [x for x in nodes if isinstance(x.op, Source) and not x.op.quantizer]
        if not all(isinstance(x.op, _MOVES) for x in nodes):
            ports = [x for x in ports if x.type.fraction == 0]
        if samples and ports and len(ports) == sum(isinstance(x.op, Source) for x in nodes):
            most = _greatest_value(ports, node, check)
            for port in ports:
                samples.take_for_count(port, most)


def _greatest_value(ports: list[Node], node: Node, check: Address) -> int:
    """That all those inputs can have at once, with every index in range."""
    graph = Graph({str(at): x for at, x in enumerate(ports)}, {"indices": node.inputs[0]})

    def is_too_large(value: int) -> bool:
        codes = {name: int(value * 2**x.type.fraction) for name, x in graph.inputs.items()}
        if any(codes[name] > x.high for name, x in graph.inputs.items()):
            return True
        filled = {name: np.full((1, *x.shape), codes[name], x.type.code_dtype) for name, x in graph.inputs.items()}
        return bool(check.is_outside(golden.run(graph, filled)["indices"]).any())

    return max(bisect_left(range(check.size), True, key=is_too_large) - 1, 0)


def check_indices(graph: Graph, codes: Mapping[str, Array]) -> None:
    """Refuses the first index that is out of range."""
    checks = [(node, check) for node, check in _checks(graph.nodes) if check.picked]
    if not checks:
        return
    found = golden.run(replace(graph, outputs={str(at): node.inputs[0] for at, (node, _) in enumerate(checks)}), codes)
    for (node, check), indices in zip(checks, found.values(), strict=True):
        for sample, *place in np.argwhere(check.is_outside(indices))[:1]:
            raise Error(
                f"layer {node.names[0]!r}: index {indices[sample, *place]} of sample {sample} is out of range for an "
                f"axis of size {check.size}; give indices from {-check.size} to {check.size - 1}"
            )


def check_index_ports(graph: Graph, inputs: Mapping[str, Array]) -> None:
    """Refuses an index that its port would turn into another one."""
    indices = [node.inputs[0] for node, check in _checks(graph.nodes) if check.picked]
    indices += [node.inputs[-1] for node in graph.nodes if isinstance(node.op, Gather | Embed | Scatter)]
    moved = set(in_order(indices, inputs=lambda x: x.inputs if isinstance(x.op, _MOVES) else ()))
    for name, x in graph.inputs.items():
        if x in moved and x.type.fraction == 0 and not getattr(x.op, "quantizer", None):
            for index in inputs[name][(inputs[name] < x.low) | (inputs[name] > x.high)][:1]:
                raise Error(
                    f"input {name!r}: index {index} is out of range for its port, of {x.type}; "
                    f"give indices from {x.low} to {x.high}, or widen the port"
                )
