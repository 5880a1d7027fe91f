"""Writes the statements of an epilogue. steps.py and bit_steps.py say how each primitive is spelt."""

from __future__ import annotations

from collections.abc import Iterable
from functools import singledispatch

import numpy as np

from ....graph.elementwise import Elementwise
from ....graph.node import Constant, Node
from ....graph.permute import before_reshapes
from ....names import as_text
from ....types import Array, signed_bits
from ...model.config import Rom, integer_of
from ...model.constant_rows import UNIFORM, ConstantRows
from ...model.epilogue import Epilogue, Statement
from ...model.layout import Layout
from ...model.literals import literal
from ...model.parts import Logic, LogicKind, Memory, Multipliers, Part, is_offset, with_offsets_merged
from ...model.units import Unit, pattern_of


def plan_epilogue(unit: Unit, layout: Layout, frames: int = 1) -> Epilogue | None:
    """For a stream of that layout, which holds `frames` frames. None if the unit's constants do not fit it."""
    pattern = next(iter(unit.patterns), None)
    rows = ConstantRows.of(((frames, False), *pattern), layout) if pattern else UNIFORM
    if rows is None:
        return None
    lane = Lane(layout.lanes, rows, layout.is_padded)
    for at, x in enumerate(unit.operands):
        lane.read(x, f"x{at}[i]")
    lane.compute(unit.nodes)
    return Epilogue(
        unit.result.type,
        layout.lanes,
        operands=len(unit.operands),
        statements=tuple(lane.statements),
        result=lane.code_of(unit.result),
        tables=lane.tables,
        rows=rows,
        arithmetic=tuple(lane.parts),
        path=tuple(lane.path_to([unit.result])),
    )


def code_bits(node: Node) -> int:
    return signed_bits(node.low, node.high)


def _in_series(parts: list[Part]) -> list[Part]:
    """A step's multipliers lie side by side, one for each constant, and a table with one row is wiring."""
    multipliers = [part for part in parts if isinstance(part, Multipliers)]
    others = [x for x in parts if isinstance(x, Logic) or (isinstance(x, Memory) and x.depth > 1)]
    return [*sorted(multipliers, key=lambda part: part.terms or 0)[-1:], *others]


class Lane:
    """The statements for lane `i`, as they are being written. Values are integer codes."""

    def __init__(self, lanes: int, rows: ConstantRows, may_be_spare: bool = False) -> None:
        self.lanes, self._rows = lanes, rows
        self.may_be_spare = may_be_spare
        """The lanes that pad a row hold any code, also one outside a node's range."""
        self.statements: list[Statement] = []
        self.tables: dict[str, Rom] = {}
        self.parts: list[Part] = []
        self._names: dict[Node, str] = {}
        self._paths: dict[Node, list[Part]] = {}

    def path_to(self, nodes: Iterable[Node]) -> list[Part]:
        """The longest chain of parts."""
        return max((self._paths.get(before_reshapes(x), []) for x in nodes), key=len, default=[])

    def let(self, value: str, bits: int, remark: str = "") -> str:
        name = f"v{len(self.statements)}"
        self.statements.append(Statement(integer_of(bits).text, name, value, remark))
        return name

    def define(self, node: Node, value: str, working_bits: int, remark: str = "") -> None:
        narrows = working_bits > 64 >= code_bits(node)
        self._names[node] = self.let(f"nnet::low_bits({value})" if narrows else value, code_bits(node), remark)

    def read(self, x: Node, element: str) -> None:
        self.define(x, f"nnet::code({element})", code_bits(x))

    def compute(self, nodes: Iterable[Node]) -> None:
        """Elementwise layers, each after its inputs. Constants are built into those that use them."""
        for node in nodes:
            if not isinstance(node.op, Constant):
                assert isinstance(node.op, Elementwise)
                bits, known = node.op.working_bits(node), len(self.parts)
                self.define(node, expression(node.op, node, self, bits), bits, f"{as_text(node.names[0])}: {node.type}")
                path = self.path_to(node.inputs) + _in_series(self.parts[known:])
                self._paths[node] = with_offsets_merged(path)
                if len(self._paths[node]) < len(path):
                    self.parts[known:] = [x for x in self.parts[known:] if not is_offset(x)]

    def code_of(self, result: Node) -> str:
        """As an expression of at most 64 bits."""
        last = self.value(result, code_bits(result))
        return f"nnet::low_bits({last})" if code_bits(result) > 64 else last

    def value(self, x: Node, bits: int, shift: int = 0) -> str:
        """The code of x, shifted up, in the C integer for that many bits."""
        integer = integer_of(bits)
        if not isinstance(x.op, Constant):
            plain, has_type = self._names[before_reshapes(x)], integer_of(code_bits(x)) == integer
        elif x.op.codes.size == 1:
            plain, has_type = literal(x.low), bits <= 32
        else:
            plain, has_type = self.entry(self.by_row(x, x.op.codes)[..., 0]), bits <= 32
        typed = plain if has_type else f"({integer.text}){plain}"
        return f"nnet::shift_up<{shift}, {integer.text}>({typed})" if shift else typed

    def is_built_in(self, x: Node) -> bool:
        """Whether it is a constant of which each lane has only one."""
        return isinstance(x.op, Constant) and len(self.by_row(x, x.op.codes)) == 1

    def by_row(self, node: Node, constants: Array, depth: int = 1) -> Array:
        """Constants that broadcast against the node, `depth` for each element, by row, lane and depth."""
        rows = self._rows if pattern_of(node.shape, constants.shape) else UNIFORM
        return np.asarray(constants.reshape(-1, depth)[rows.places])

    def entry(self, table: Array) -> str:
        """Reads this lane's entry in the current row of a table."""
        row, lane = "row" if len(table) > 1 else 0, "i" if table.shape[1] > 1 else 0
        return f"{self.rom('constants', Rom(table))}({row}, {lane})"

    def rom(self, role: str, rom: Rom, readers: int = 1) -> str:
        """The function that reads it."""
        name = f"{role}{len(self.tables)}"
        self.tables[name] = rom
        self.parts.append(rom.memory(readers))
        return f"{name}::at"

    def uses(self, kind: LogicKind, bits: int) -> None:
        self.parts.append(Logic(kind, bits, self.lanes))


@singledispatch
def expression(op: Elementwise, node: Node, lane: Lane, bits: int) -> str:
    """The node's code in C++, computed in an integer of that many bits. It notes the parts that this takes."""
    raise NotImplementedError(f"the elementwise operator {type(op).__name__} has no expression")
