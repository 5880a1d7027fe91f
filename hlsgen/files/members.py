"""A kernel's config (design/model/config.py) as the members of a C++ struct."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

from ..design.model.config import Function, Rom, Spelt, Symbol
from ..design.model.design import Layer
from ..design.model.epilogue import LaneFunction
from ..options import Options
from ..permute_config import PermuteConfig
from ..types import Array, Type
from ..walk import Walk
from .cpp import bits_literal, cpp_type, table_dtype

_PERMUTATION = ("from_shape", "perm", "perm_strides")
_LARGEST_INLINE_TABLE = 4096
_MOST_VALUES = 20
"""Up to this many, a list is a chain of comparisons. That is a multiplexer in every tool."""


@dataclass(frozen=True)
class Member:
    kind: Literal["base", "constant", "typedef", "list", "rom", "struct", "apply", "function"]
    name: str
    value: Any
    type: str = ""


@dataclass(frozen=True)
class Table:
    identifier: str
    entries: Array
    pragma: str
    """The platform's macro that says how it is read, if it needs one."""
    counted: bool

    @cached_property
    def file(self) -> str | None:
        """A large table's numbers have a file of their own, which a simulator can read instead of compiling it."""
        is_plain = int(self.entries.min()) > -(1 << 31)  # from there on, a number may be spelt as a difference
        return f"{self.identifier}.inc" if is_plain and self.entries.size > _LARGEST_INLINE_TABLE else None


def member(name: str, value: Any, owner: str) -> Member:
    """`owner` is the identifier from which tables are named."""
    match value:
        case bool():
            return Member("constant", name, str(value).lower(), "bool")
        case int():
            return Member("constant", name, bits_literal(value), "int" if abs(value) < 1 << 31 else "long long")
        case Symbol(text):
            return Member("constant", name, text, "int")
        case Spelt(text):
            return Member("typedef", name, text)
        case Type():
            return Member("typedef", name, cpp_type(value))
        case tuple():
            return Member("typedef", name, _sizes(value)) if len(value) <= _MOST_VALUES else Member("list", name, value)
        case Walk(start=start):
            arguments = [_sizes(value.sizes), _sizes(value.strides), *([str(start)] if start else [])]
            return Member("typedef", name, f"nnet::walk<{', '.join(arguments)}>")
        case Rom(entries, banked, counted):
            has_rows = entries.ndim == 2 and len(entries) > 1
            pragma = ("NNET_ROM_BANKS" if banked else "NNET_ROM") if has_rows else ""
            return Member("rom", name, Table(f"{owner}_{name}_table", entries, pragma, counted))
        case Function():
            return Member("function", name, value, f"{owner}_{name}")
        case LaneFunction(result_t, lanes, tables=tables):
            values = {"result_t": result_t, "lanes": lanes, **tables}
            own = [member(key, each, f"{owner}_{name}") for key, each in values.items()]
            return Member("struct", name, [*own, Member("apply", "apply", value)])
    has_siblings = name[-1].isdigit()  # of its own class, whose tables would get the same names
    return Member("struct", name, members_of(value, f"{owner}_{name}" if has_siblings else owner))


def _sizes(values: Sequence[int]) -> str:
    return f"nnet::sizes<{', '.join(map(str, values))}>"


def members_of(config: Any, owner: str) -> list[Member]:
    members = []
    if hasattr(config, "defaults") and any(getattr(config, field.name) is None for field in fields(config)):
        members.append(Member("base", "", f"nnet::{config.defaults}"))
    for field in fields(config) if config else ():
        value = getattr(config, field.name)
        if isinstance(value, PermuteConfig):
            members += [Member("typedef", key, _sizes(getattr(value, key))) for key in _PERMUTATION]
        elif value is not None:
            members.append(member(field.name, value, owner))
    return members


@dataclass(frozen=True)
class _EpilogueConfig:
    lanes: int
    gather: int | None
    split: int | None
    row: Walk | None

    defaults = "epilogue_defaults"


@dataclass(frozen=True)
class LayerText:
    """What the templates need of a layer beyond the design itself."""

    layer: Layer
    function: str
    config: list[Member]
    epilogue: list[Member]
    """Of its struct, if it has elementwise layers."""
    is_one_clock: bool
    """Whether its loop has one trip, so that a compiler removes it, and its pipeline pragma with it."""

    @staticmethod
    def of(layer: Layer, options: Options, ultra_packing: int) -> LayerText:
        kernel, epilogue, name = layer.kernel, layer.epilogue, layer.identifier
        trips = layer.trips * options.frames_per_call if options.streams and kernel.is_lockstep else None
        config = members_of(kernel.config(), name)
        if trips:
            config.append(member("trips", trips, name))
        if ultra_packing:
            config.append(member("ultra_ram_packing", ultra_packing, name))
        own = []
        if epilogue and epilogue.statements:
            gather, split = (count if count > 1 else None for count in (epilogue.gather, epilogue.split))
            row = epilogue.rows.walk if epilogue.rows.walk.trips > 1 else None
            own = members_of(_EpilogueConfig(epilogue.lanes, gather, split, row), name)
            own += [member(key, table, name) for key, table in epilogue.tables.items()]
        function = kernel.name if options.streams else f"{kernel.name}_parallel"
        is_one_clock = trips == 1 and not (options.free_running or layer.pins or kernel.waits_for_host)
        return LayerText(layer, function, config, own, is_one_clock)

    @property
    def tables(self) -> list[Table]:
        return [each.value for each in _members_in(self.config + self.epilogue) if each.kind == "rom"]

    @property
    def functions(self) -> list[Member]:
        """Like the tables, they stand in the layer's file of constants. Each has its struct's name as its type."""
        return [each for each in _members_in(self.config) if each.kind == "function"]

    @property
    def widest_table_word(self) -> int:
        words = [table.entries for table in self.tables if table.pragma == "NNET_ROM"]
        return max((8 * table_dtype(entries).itemsize * entries.shape[-1] for entries in words), default=0)


def _members_in(members: list[Member]) -> Iterator[Member]:
    for each in members:
        yield from _members_in(each.value) if each.kind == "struct" else [each]
