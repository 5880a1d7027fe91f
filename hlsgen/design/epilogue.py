"""Elementwise layers as the statements that end a kernel, for one lane (nnet_outlet.h)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import singledispatch

import numpy as np

from ..graph.elementwise import Binary, Cast, Divide, Elementwise, Lookup, Threshold
from ..graph.node import Constant, Node
from ..graph.permute import before_reshapes
from ..names import as_text
from ..types import BOOL, Array, Type, signed_bits
from .config import Rom, integer_of
from .constant_rows import UNIFORM, ConstantRows
from .fuse import Unit, pattern_of
from .layout import Layout
from .literals import literal
from .products import product_with
from .resources.cost import Logic, LogicKind, Memory, Multipliers, Part, constant_products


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
    )


def _bits(node: Node) -> int:
    return signed_bits(node.low, node.high)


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

    def let(self, value: str, bits: int, remark: str = "") -> str:
        name = f"v{len(self.statements)}"
        self.statements.append(Statement(integer_of(bits).text, name, value, remark))
        return name

    def define(self, node: Node, value: str, working_bits: int, remark: str = "") -> None:
        narrows = working_bits > 64 >= _bits(node)
        self._names[node] = self.let(f"nnet::low_bits({value})" if narrows else value, _bits(node), remark)

    def read(self, x: Node, element: str) -> None:
        self.define(x, f"nnet::code({element})", _bits(x))

    def compute(self, nodes: Iterable[Node]) -> None:
        """Elementwise layers, each after its inputs. Constants are built into those that use them."""
        for node in nodes:
            if not isinstance(node.op, Constant):
                assert isinstance(node.op, Elementwise)
                bits = node.op.working_bits(node)
                self.define(node, expression(node.op, node, self, bits), bits, f"{as_text(node.names[0])}: {node.type}")

    def code_of(self, result: Node) -> str:
        """As an expression of at most 64 bits."""
        last = self.value(result, _bits(result))
        return f"nnet::low_bits({last})" if _bits(result) > 64 else last

    def value(self, x: Node, bits: int, shift: int = 0) -> str:
        """The code of x, shifted up, in the C integer for that many bits."""
        integer = integer_of(bits)
        if not isinstance(x.op, Constant):
            plain, has_type = self._names[before_reshapes(x)], integer_of(_bits(x)) == integer
        elif x.op.codes.size == 1:
            plain, has_type = literal(x.low), bits <= 32
        else:
            plain, has_type = self.entry(self.by_row(x, x.op.codes)[..., 0]), bits <= 32
        typed = plain if has_type else f"({integer.text}){plain}"
        return f"nnet::shift_up<{shift}, {integer.text}>({typed})" if shift else typed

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


@expression.register
def _binary(op: Binary, node: Node, lane: Lane, bits: int) -> str:
    if op.kind == "multiply":
        return _product(node, lane, bits)
    a, b = (lane.value(x, bits, shift) for x, shift in zip(node.inputs, op.shifts(*node.inputs), strict=True))
    if op.kind in ("add", "subtract"):
        lane.uses("adder", bits)
        return f"{a} {'+' if op.kind == 'add' else '-'} {b}"
    against_zero = any(x.low == x.high == 0 for x in node.inputs)
    lane.uses("comparator", 1 if against_zero else bits)
    lane.uses("multiplexer", _bits(node))
    return f"nnet::{op.kind}<{integer_of(bits).text}>({a}, {b})"


def _product(node: Node, lane: Lane, bits: int) -> str:
    x, other = sorted(node.inputs, key=lambda operand: isinstance(operand.op, Constant))
    if isinstance(other.op, Constant) and bits <= 64:
        product = product_with(lane.by_row(other, other.op.codes)[..., 0], x)
        lane.parts += product.parts(x.type.width, lane.lanes // product.table.shape[1])
        if other.op.codes.size > 1:
            functor = "by_sign" if product.functor == "by_xnor" else product.functor
            return f"nnet::{functor}::term<{integer_of(bits).text}>({lane.value(x, bits)}, {lane.entry(product.table)})"
    elif min(max(-each.low, each.high) for each in node.inputs) > 1:
        lane.parts.append(Multipliers(lane.lanes, (x.type.width, other.type.width)))
    return f"{lane.value(x, bits)} * {lane.value(other, bits)}"


@expression.register
def _cast(op: Cast, node: Node, lane: Lane, bits: int) -> str:
    (x,), integer, type = node.inputs, integer_of(bits).text, op.type
    if type == BOOL:
        return f"{lane.value(x, bits)} != 0"
    rounded = lane.value(x, bits, max(-op.dropped(x), 0))
    if op.dropped(x) > 0:
        rounded = f"nnet::shift_down<{op.dropped(x)}, nnet::{type.rounding}, {integer}>({rounded})"
        if type.rounding != "TRN":
            lane.uses("adder", bits)
    if not op.may_overflow(x):
        return rounded
    if type.overflow != "WRAP":
        lane.uses("comparator", max(bits - max(op.dropped(x), 0) - type.width, 1))  # of the bits that are cut
        lane.uses("multiplexer", type.width)
    return f"nnet::fit<{type.width}, {str(type.signed).lower()}, nnet::{type.overflow}, {integer}>({rounded})"


@expression.register
def _divide(op: Divide, node: Node, lane: Lane, bits: int) -> str:
    (x,) = node.inputs
    factor, shift = op.reciprocal(x)
    lane.parts += constant_products(x.type.width, [factor], lane.lanes)
    if not shift:
        return f"{lane.value(x, bits)} * {literal(factor)}"
    lane.uses("adder", _bits(node))
    return f"nnet::scale<{literal(factor)}, {shift}, {integer_of(bits).text}>({lane.value(x, bits)})"


@expression.register
def _threshold(op: Threshold, node: Node, lane: Lane, bits: int) -> str:
    """A binary search: each level compares with one threshold from a table of its own, and finds one bit."""
    (x,), count = node.inputs, op.thresholds.shape[-1]
    levels = count.bit_length()
    thresholds = np.sort(lane.by_row(node, op.thresholds, count))
    rows, columns, _ = thresholds.shape
    # A search needs one less than a power of two of them. The last is repeated, and the count then capped.
    thresholds = np.pad(thresholds, [(0, 0), (0, 0), (0, (1 << levels) - 1 - count)], "edge")
    code, found = lane.value(x, bits), ""
    for level in range(levels):
        spacing = 1 << levels - level
        table = thresholds[:, :, spacing // 2 - 1 :: spacing].transpose(0, 2, 1).reshape(-1, columns)
        first = (f"row * {1 << level}" if level else "row") if rows > 1 else ""
        place = " + ".join(filter(None, [first, found])) or "0"
        name = lane.rom("thresholds", Rom(table, banked=level > 0), lane.lanes // columns if level else 1)
        reached = f"({code} >= ({integer_of(bits).text}){name}({place}, {'i' if columns > 1 else 0}))"
        found = lane.let(f"2 * {found} + {reached}" if found else reached, 32)
        lane.uses("comparator", bits)
    steps = found if count == (1 << levels) - 1 else f"nnet::minimum<int>({found}, {count})"
    return f"{literal(op.first)} + {op.stride} * {steps}"


@expression.register
def _lookup(op: Lookup, node: Node, lane: Lane, bits: int) -> str:
    (x,) = node.inputs
    place = f"{lane.value(x, _bits(x) + 1)} - {literal(x.low)}"
    if lane.may_be_spare:
        place = f"nnet::minimum<unsigned>({place}, {len(op.entries) - 1})"
        lane.uses("comparator", x.type.width)
    return f"{lane.rom('lookup', Rom(op.entries), lane.lanes)}({place})"
