"""The epilogue's statements for the primitives of graph/logic.py and graph/bits.py."""

from ....graph.bits import BitLength, Field, Mantissa, Shift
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
