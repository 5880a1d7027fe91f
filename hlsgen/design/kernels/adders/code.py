"""An adder graph as the lines of a C++ function."""

from ....types import signed_bits
from ...model.config import Function, integer_of
from ...model.literals import literal
from .graph import AdderGraph, Input, Operand, Output, Value


def bits_needed(graph: AdderGraph) -> int:
    """Of the signed integer in which it can be worked out."""
    ends = [end for _, x in graph.inputs.values() for end in (x.low, x.high)]
    ends += [1 << value.bits for value in (*graph.adders, *(value for value, _ in graph.inputs.values()))]
    ends += [end for term, constant in graph.outputs for end in (constant, (1 << term.top) if term else 0)]
    return signed_bits(min(ends), max(ends))


def function_of(graph: AdderGraph, inputs: int) -> Function:
    """Each input is taken just before its first use."""
    waiting = {value: _input(at, x) for at, (value, x) in graph.inputs.items()}
    lines: dict[Value, str] = {}
    for adder in graph.adders:
        lines |= {x.value: waiting.pop(x.value) for x in adder.operands if x.value in waiting}
        lines[adder] = " + ".join(map(_operand, adder.operands))
    values = tuple((value.bits, value.name, text) for value, text in (lines | waiting).items())
    return Function(integer_of(bits_needed(graph)), inputs, values, tuple(map(_output, graph.outputs)))


def _ones(value: Value) -> str:
    return hex((1 << value.bits) - 1) + "LL" * (value.bits > 31)


def _plus(constant: int) -> str:
    return f" {'+' if constant > 0 else '-'} {literal(abs(constant))}" if constant else ""


def _times(shift: int) -> str:
    return f" * {literal(1 << shift)}" if shift else ""


def _input(at: int, x: Input) -> str:
    return (f"(x[{at}] >> {x.zeros})" if x.zeros else f"x[{at}]") + _plus(x.lift)


def _operand(x: Operand) -> str:
    return (x.value.name if x.sign > 0 else f"({x.value.name} ^ {_ones(x.value)})") + _times(x.shift)


def _output(output: Output) -> str:
    if output.term is None:
        return literal(output.constant)
    value, shift, sign = output.term
    term = f"NNET_WITHIN({value.name}, {literal(value.low)}, {literal(value.high)}){_times(shift)}"
    return f"{term}{_plus(output.constant)}" if sign > 0 else f"{literal(output.constant)} - {term}"
