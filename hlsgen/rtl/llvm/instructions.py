"""LLVM's integer instructions as nodes. An `i1` is 0 or 1, and any other integer is read as signed."""

from collections.abc import Sequence

from ..dataflow.ranges import Value, union, width_of
from ..dataflow.values import Values
from ..unsupported import Unsupported
from .parser import Instruction, bits_of

PURE_CALLS = ("hw_wrap", "hw_within", "hw_multiply")
"""The platform's functions that only compute."""


def as_type(values: Values, x: Value, bits: int) -> Value:
    return values.wrap(x, bits, bits > 1)


def _compare(values: Values, kind: str, a: Value, b: Value, bits: int) -> Value:
    if kind in ("eq", "ne"):
        return values.equal(a, b) if kind == "eq" else values.negated(values.equal(a, b))
    if kind.startswith("u"):  # the order is the same at any width that holds both
        bits = min(bits, width_of(union(a.range, b.range)))
    a, b = (values.wrap(x, bits, kind.startswith("s")) for x in (a, b))
    less = values.less(a, b) if kind[1:] in ("lt", "ge") else values.less(b, a)
    return less if kind.endswith("t") else values.negated(less)


def _intrinsic(values: Values, name: str, operands: Sequence[Value], bits: int) -> Value:
    a, b = operands[0], operands[1 % len(operands)]
    kind = name.split(".")[1] if name.startswith("llvm.") else name
    match kind:
        case "hw_wrap":
            return values.wrap(a, b.range[0], bool(operands[2].range[0]))
        case "hw_within":
            return values.within(a, (b.range[0], operands[2].range[0]))
        case "hw_multiply":
            return values.mul_in_dsps(a, b) if operands[2].range[0] else values.mul_in_luts(a, b)
        case "smax" if b.constant == 0:
            return values.rectified(values.wrap(a, bits, True))
        case "smin" | "umin" | "smax" | "umax":
            less = _compare(values, f"{kind[0]}lt", a, b, bits)
            return values.select(less, a, b) if kind.endswith("min") else values.select(less, b, a)
        case "abs":
            return values.select(values.less(a, values.false), values.sub(values.false, a), a)
        case "fshl" | "fshr":
            both = values.add(values.shl(a, values.constant(bits)), values.wrap(b, bits, False))
            amount = values.divide("rem", values.wrap(operands[2], bits, False), values.constant(bits))
            return values.shr(both, values.sub(values.constant(bits), amount) if kind == "fshl" else amount)
    raise Unsupported(f"it calls {name}, which the translator lacks; use plain integer operations")


def _unwrapped(values: Values, instruction: Instruction, operands: Sequence[Value], bits: int) -> Value:
    opcode, a, b = instruction.opcode, operands[0], operands[-1]
    if opcode in ("shl", "lshr", "ashr"):
        b = values.wrap(b, (bits - 1).bit_length(), False)
    match opcode:
        case "add":
            return values.sum(operands)
        case "sub":
            return values.sub(a, b)
        case "mul":
            return values.mul(a, b)
        case "and" | "or" | "xor":
            return values.bitwise(opcode, a, b)
        case "shl":
            return values.shl(a, b)
        case "lshr" | "ashr":
            return values.shr(values.wrap(a, bits, opcode == "ashr"), b)
        case "sdiv" | "udiv" | "srem" | "urem":
            return values.divide(opcode[1:], *(values.wrap(x, bits, opcode[0] == "s") for x in operands))
        case "icmp":
            return _compare(values, instruction.detail, a, b, instruction.operands[0].bits)
        case "select":
            return values.select(*operands)
        case "zext" | "sext":
            return values.wrap(a, instruction.operands[0].bits, opcode == "sext")
        case "trunc" | "freeze":
            return a
        case "call":
            return _intrinsic(values, instruction.detail, operands, bits)
    raise Unsupported(f"it needs the instruction `{opcode}`, which the translator lacks; use plain integer operations")


def compute(values: Values, instruction: Instruction, operands: Sequence[Value]) -> Value:
    """An addition may have any number of operands."""
    if not operands:
        name = instruction.detail or instruction.opcode
        raise Unsupported(f"it needs `{name}`, which the translator lacks; use plain integer operations")
    bits = bits_of(instruction.type)
    result = _unwrapped(values, instruction, operands, bits)
    cannot_overflow = instruction.detail == "nsw" and len(operands) == 2 and width_of(result.range) <= 2 * bits
    return result if cannot_overflow else as_type(values, result, bits)
