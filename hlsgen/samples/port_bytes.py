"""Describes a project's ports and parameters to host.py and registers.py, of which a project gets copies."""

from ..errors import Error
from ..graph.node import Node
from ..graph.parameters import Parameter
from ..options import Options
from ..passes.ports import packing_of
from ..types import Type
from . import host
from .encoding import quantizer_of
from .number import Number, Quantizer
from .registers import Settable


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
    packing = packing_of(name, node.shape, options)
    number = _host_number(node.type, is_input)
    quantizer = _host_quantizer(node) if is_input else None
    picked = True if is_input and node.op.picked else None
    return host.Port(name, node.shape, packing.order, packing.row, lanes, lane_bits, number, quantizer, picked)


def host_parameter(name: str, parameter: Parameter) -> Settable:
    node, number = parameter.node, _host_number(parameter.encoding, True)
    return Settable(name, node.shape, str(node.type), number, parameter.rounds, _host_quantizer(node))


def _host_number(type: Type, is_input: bool) -> Number:
    # An input may be too wide for any dtype to hold its values. It is never turned back into them.
    value_dtype = "" if is_input and type.kind == "fixed" else type.value_dtype.name
    low, code_dtype = type.saturated_low, type.code_dtype.newbyteorder("<").str
    return Number(type.kind, type.fraction, low, type.high, type.rounding, type.overflow, code_dtype, value_dtype)


def _host_quantizer(node: Node) -> Quantizer | None:
    own = quantizer_of(node)
    if own is None:
        return None
    return Quantizer(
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
