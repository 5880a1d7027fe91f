"""One class for each kind of port. A module that is put here is found by itself."""

import importlib
import pkgutil

import msgspec

from ..design.model.interface import Interface
from ..errors import about, unknown
from ..graph.node import Graph
from ..options import Options
from .array import Array


def _formats() -> dict[str, Interface]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    members = {member for module in modules for member in vars(module).values() if isinstance(member, type)}
    kinds = [member for member in members if issubclass(member, Interface) and member not in (Interface, Array)]
    return {kind.name: kind() for kind in sorted(kinds, key=lambda kind: kind.name)}


_FORMATS = _formats()


def check_formats(options: Options) -> None:
    for name in (options.port_format, *(port.port_format for port in options.ports.values())):
        if name and name not in _FORMATS:
            raise unknown("port_format", name, _FORMATS)


def interface_of(port: str, options: Options) -> Interface:
    return _FORMATS[options.format_of(port)] if options.streams else Array()


def interfaces_of(graph: Graph, options: Options) -> dict[str, Interface]:
    return {name: interface_of(name, options) for name in (*graph.inputs, *graph.outputs)}


def with_settled_ports(options: Options, graph: Graph) -> Options:
    """Later stages read a port's lanes and packing off its options, and need not know its kind."""
    ports = dict(options.ports)
    for name, node in (*graph.inputs.items(), *graph.outputs.items()):
        with about(f"port {name!r}"):
            settled = interface_of(name, options).settled(name, node, options)
        if settled != options.of_port(name):
            ports[name] = settled
    return msgspec.structs.replace(options, ports=ports)
