"""The epilogue's statements for the primitives of logic.py, bits.py, cast_each.py and indexed.py in graph/."""

from ....graph.bits import BitLength, Field, Mantissa, Shift
from ....graph.cast_each import CastEach
from ....graph.indexed import Address
from ....graph.logic import Compare, Magnitude, Select
from ....graph.node import Node
from ....types import signed_bits
from ...model.config import integer_of
from ...model.literals import literal
from ...model.parts import Logic, Multipliers, shifter
from ...numbers import ceil_power_of_two
from .lane import Lane, expression

_RELATIONS = {"less": "<", "less_equal": "<=", "equal": "=="}


@expression.register
def _compare(op: Compare, node: Node, lane: Lane, bits: int) -> str:
    a, b = (lane.value(x, bits, shift) for x, shift in zip(node.inputs, op.shifts(node), strict=True))
    lane.uses("comparator", bits)
    return f"{a} {_RELATIONS[op.kind]} {b}"


@expression.register
def _select(op: Select, node: Node, lane: Lane, bits: int) -> str:
    condition, chosen, other = node.inputs
    lane.uses("multiplexer", node.type.width)
    is_set = f"{lane.value(condition, signed_bits(condition.low, condition.high))} != 0"
    return f"{is_set} ? {lane.value(chosen, bits)} : {lane.value(other, bits)}"


@expression.register
def _magnitude(op: Magnitude, node: Node, lane: Lane, bits: int) -> str:
    (x,) = node.inputs
    if op.power == 1:
        lane.uses("adder", x.type.width)
        return f"nnet::absolute<{integer_of(bits).text}>({lane.value(x, bits)})"
    if max(-x.low, x.high) > 1:
        lane.parts.append(Multipliers(lane.lanes, (x.type.width, x.type.width)))
    return f"{lane.value(x, bits)} * {lane.value(x, bits)}"


@expression.register
def _field(op: Field, node: Node, lane: Lane, bits: int) -> str:
    return f"nnet::field<{op.first}, {op.width}, {integer_of(bits).text}>({lane.value(node.inputs[0], bits)})"


@expression.register
def _bit_length(op: BitLength, node: Node, lane: Lane, bits: int) -> str:
    lane.uses("multiplexer", node.high)
    return f"nnet::bit_length<{ceil_power_of_two(node.high)}>::of({lane.value(node.inputs[0], bits)})"


@expression.register
def _mantissa(op: Mantissa, node: Node, lane: Lane, bits: int) -> str:
    (x,) = node.inputs
    lane.parts.append(shifter(op.span(x), op.span(x) * lane.lanes))
    return f"nnet::mantissa<{op.span(x)}, {op.width}>({lane.value(x, bits)})"


@expression.register
def _shift(op: Shift, node: Node, lane: Lane, bits: int) -> str:
    (x, n), integer = node.inputs, integer_of(bits).text
    up, top = op.distances(x, n)
    most = min(top - n.low, bits - 1)
    lane.parts.append(shifter(n.high - n.low + 1, node.type.width * lane.lanes))
    shifted = f"nnet::shift_by<{most}, {integer}>({lane.value(x, bits, up)}, {literal(top)} - {lane.value(n, 32)})"
    if op.exact_range(x, n) == (node.low, node.high):
        return shifted
    lane.parts += [Logic("comparator", 2 * bits, lane.lanes), Logic("multiplexer", node.type.width, lane.lanes)]
    low, high = (f"({integer}){literal(end)}" for end in (node.low, node.high))
    return f"nnet::minimum<{integer}>(nnet::maximum<{integer}>({shifted}, {low}), {high})"


@expression.register
def _cast_each(op: CastEach, node: Node, lane: Lane, bits: int) -> str:
    integer, shifts, steps = integer_of(bits).text, op.shifts(node), node.inputs[1]
    x, step, low, high = (lane.value(each, bits, by) for each, by in zip(node.inputs, shifts, strict=True))
    if steps.high << shifts[1] > 1 << shifts[0]:
        step = lane.let(step, bits)
        x = lane.let(f"nnet::round_to_step<nnet::{op.rounding}, {integer}>({x}, {step})", bits)
        if op.rounding != "TRN":
            lane.uses("offset", node.type.width)
    if op.wraps:
        fitted = f"nnet::wrap_into<{integer}>({x}, {low}, {high})"
    else:
        fitted = f"nnet::saturate_into<{integer}>({x}, {step}, {low}, {high})"
        lane.uses("comparator", max(bits - op.dropped(node) - node.type.width, 1))
        lane.uses("multiplexer", node.type.width)
    return f"nnet::shift_down<{op.dropped(node)}, nnet::TRN, {integer}>({fitted})" if op.dropped(node) else fitted


@expression.register
def _address(op: Address, node: Node, lane: Lane, bits: int) -> str:
    lane.uses("comparator", node.inputs[0].type.width)
    lane.uses("adder", node.type.width)
    arguments = f"{op.size}, {str(op.picked).lower()}, {integer_of(bits).text}"
    return f"nnet::to_address<{arguments}>({lane.value(node.inputs[0], bits)})"
