"""Describes a project's ports to host.py, which `Project.pack` runs and which a project gets a copy of."""

from ..errors import Error
from ..graph.node import Node
from ..options import Options
from ..passes.ports import packing_of
from . import host
from .encoding import quantizer_of


def has_fixed_layout(name: str, node: Node, options: Options) -> bool:
    """How a struct's lanes are padded is the tool's choice, unless they fill a C integer."""
    is_unpadded = node.type.width == 8 * node.type.code_dtype.itemsize
    return options.streams and (options.format_of(name) != "struct" or is_unpadded)


def host_port(name: str, node: Node, options: Options, lanes: int, lane_bits: int, is_input: bool) -> host.Port:
    if not options.streams:
        raise Error("io_parallel carries arrays, and no bytes; use io_stream with `port_format='dma'`")
    if not has_fixed_layout(name, node, options):
        raise Error(
            f"port {name!r} is a struct of {node.type.width}-bit lanes, which each vendor's tool pads in its own way; "
            "convert with `port_format='dma'` or 'bits'"
        )
    type, packing = node.type, packing_of(name, node.shape, options)
    # An input may be too wide for any dtype to hold its values. It is never turned back into them.
    value_dtype = "" if is_input and type.kind == "fixed" else type.value_dtype.name
    low, code_dtype = type.saturated_low, type.code_dtype.newbyteorder("<").str
    number = host.Number(
        type.kind, type.fraction, low, type.high, type.rounding, type.overflow, code_dtype, value_dtype
    )
    quantizer = _host_quantizer(node) if is_input else None
    picked = True if is_input and node.op.picked else None
    return host.Port(name, node.shape, packing.order, packing.row, lanes, lane_bits, number, quantizer, picked)


def _host_quantizer(node: Node) -> host.Quantizer | None:
    own = quantizer_of(node)
    if own is None:
        return None
    return host.Quantizer(
        scale=own.scale.tolist(),
        zero_point=own.zero_point.tolist(),
        low=int(own.low),
        high=int(own.high),
        rounding=own.rounding,
        zero_point_last=own.zero_point_last,
        input_dtype=own.input_dtype,
        scale_dtype=own.scale.dtype.name,
        overflow=own.overflow,
    )
