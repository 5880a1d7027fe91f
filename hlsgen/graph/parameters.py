"""Tensors that the host sets while the design runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from ..errors import Error, unknown
from ..quantize import to_codes
from ..types import Array, Type
from ..windows import check_held, whole_tensor
from .node import Graph, Node, Source

_Graph = TypeVar("_Graph", bound=Graph)


@dataclass(frozen=True, eq=False)
class Parameter:
    node: Node
    """A source."""
    values: Array
    """Real numbers, of its shape."""
    is_weights: bool
    """Whether it stands for constants of the model, which are rounded as those would be."""
    is_set: bool = False
    """Whether the host has to write them, as they need not be those that it has after a reset."""

    @property
    def rounds(self) -> bool:
        return self.node.type.fraction > 0 if self.is_weights else self.node.type.rounding != "TRN"

    @property
    def encoding(self) -> Type:
        """Its type, with the modes by which values that it holds become codes."""
        return replace(self.node.type, rounding=self.node.type.rounding if self.rounds else "RND_CONV", overflow="SAT")

    @cached_property
    def codes(self) -> Array:
        op, type = self.node.op, self.node.type
        assert isinstance(op, Source)
        return (
            op.quantizer(self.values).astype(type.code_dtype)
            if op.quantizer
            else to_codes(self.values, self.encoding)[0]
        )

    def checked(self, name: str, values: Array) -> Parameter:
        """With those values, if its type holds them."""
        type = self.node.type
        try:
            values = whole_tensor(values, self.node.shape)
            if type.kind != "float" and not getattr(self.node.op, "quantizer", None):
                check_held(values, str(type), type.fraction, type.low, type.high, self.rounds)
        except ValueError as error:
            raise Error(f"parameter {name!r}: {error}") from None
        return replace(self, values=values)


def with_values(graph: _Graph, given: Mapping[str, Array]) -> _Graph:
    for name in given.keys() - graph.parameters.keys():
        raise unknown("parameter", name, graph.parameters)
    changed = {name: replace(graph.parameters[name].checked(name, x), is_set=True) for name, x in given.items()}
    return replace(graph, parameters={**graph.parameters, **changed})
