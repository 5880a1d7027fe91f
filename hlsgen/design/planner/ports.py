"""The layouts of a stream design's ports."""

from ...graph.node import Node
from ...options import Options
from ...passes.ports import packing_of
from ..model.layout import Layout
from ..model.target import Target
from ..numbers import largest_divisor


def port_layout(name: str, node: Node, options: Options, target: Target) -> Layout:
    """For a tensor whose axes are in the port's order. By default the lanes divide its rows."""
    packing = packing_of(name, node.shape, options, is_ordered=True)
    most = min(target.most_port_lanes(node.type, options.format_of(name) == "struct"), options.lanes or node.size)
    return Layout.rows(node.size, packing.row, packing.lanes or largest_divisor(node.shape[-1], most))
