"""Elementwise layers as the statements that end a kernel, for one lane (blocks/outlet.h)."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...types import Type
from .config import Rom
from .constant_rows import UNIFORM, ConstantRows
from .parts import Logic, Memory, Part


@dataclass(frozen=True)
class Statement:
    """`const type name = value;`"""

    type: str
    name: str
    value: str
    remark: str = ""


@dataclass(frozen=True, eq=False)
class LaneFunction:
    """Elementwise layers as a member of a config: a struct with `apply(y, row, x0, x1, ...)`, like an epilogue's."""

    result_t: Type
    lanes: int
    operands: int
    statements: tuple[Statement, ...]
    results: tuple[str, ...]
    """The codes of one lane's results. In `y` they lie side by side."""
    tables: dict[str, Rom]


@dataclass(frozen=True, eq=False)
class Epilogue:
    type: Type
    lanes: int
    gather: int = 1
    split: int = 1
    operands: int = 1
    statements: tuple[Statement, ...] = ()
    result: str = ""
    """The code of the result, as an expression of at most 64 bits."""
    tables: dict[str, Rom] = field(default_factory=dict)
    rows: ConstantRows = UNIFORM
    arithmetic: tuple[Part, ...] = ()
    path: tuple[Part, ...] = ()
    """Those of them along the longest path."""

    @property
    def is_empty(self) -> bool:
        return not self.statements and self.gather == self.split == 1

    @property
    def output_lanes(self) -> int:
        return self.lanes * self.gather // self.split

    def parts(self) -> list[Part]:
        parts = list(self.arithmetic)
        if self.gather * self.split > 1:
            parts.append(Memory("registers", 1, self.lanes * self.gather * self.type.width))
            parts.append(Logic("multiplexer", self.output_lanes * self.type.width, inputs=self.split))
        return parts
