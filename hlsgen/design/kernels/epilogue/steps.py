"""The statements for the primitives of graph/elementwise.py."""

from __future__ import annotations

import numpy as np

from ....graph.elementwise import Binary, Cast, Divide, Lookup, Threshold
from ....graph.node import Constant, Node
from ....types import BOOL
from ...model.config import Rom, integer_of
from ...model.literals import literal
from ...model.parts import Multipliers, constant_products
from ..blocks.products import product_with
from .lane import Lane, code_bits, expression


@expression.register
def _binary(op: Binary, node: Node, lane: Lane, bits: int) -> str:
    if op.kind == "multiply":
        return _product(node, lane, bits)
    a, b = (lane.value(x, bits, shift) for x, shift in zip(node.inputs, op.shifts(*node.inputs), strict=True))
    if op.kind in ("add", "subtract"):
        lane.uses("offset" if any(map(lane.is_built_in, node.inputs)) else "adder", bits)
        return f"{a} {'+' if op.kind == 'add' else '-'} {b}"
    if any(x.low == x.high == 0 for x in node.inputs):
        lane.uses("gate", node.type.width)
    else:
        lane.uses("comparator", bits)
        lane.uses("multiplexer", code_bits(node))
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
            lane.uses("offset", bits - op.dropped(x) + 1 if type.rounding == "RND" else bits)
    if not op.may_overflow(x):
        return rounded
    if type.overflow != "WRAP":
        lane.uses("comparator", max(bits - max(op.dropped(x), 0) - type.width, 1))  # of the bits that are cut
        lane.uses("multiplexer", type.width)
    fit = "fit_picked" if op.picked else "fit"
    return f"nnet::{fit}<{type.width}, {str(type.signed).lower()}, nnet::{type.overflow}, {integer}>({rounded})"


@expression.register
def _divide(op: Divide, node: Node, lane: Lane, bits: int) -> str:
    (x,) = node.inputs
    factor, shift = op.reciprocal(x)
    lane.parts += constant_products(x.type.width, [factor], lane.lanes)
    if not shift:
        return f"{lane.value(x, bits)} * {literal(factor)}"
    lane.uses("adder", code_bits(node))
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
    place = f"{lane.value(x, code_bits(x) + 1)} - {literal(x.low)}"
    if lane.may_be_spare:
        place = f"nnet::minimum<unsigned>({place}, {len(op.entries) - 1})"
        lane.uses("comparator", x.type.width)
    return f"{lane.rom('lookup', Rom(op.entries), lane.lanes)}({place})"
