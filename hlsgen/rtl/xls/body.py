"""Nodes as operations of XLS's IR."""

from collections.abc import Sequence
from typing import NamedTuple

from ...design.model import delays
from ...design.numbers import signed_digits
from ..dataflow.circuit import Circuit, Field
from ..dataflow.ranges import Value, width_of, wrapped

_MOST_SHIFTS_FOR_A_PRODUCT = 3
_BITS_OF_A_MULTIPLIER = 18


class Bits(NamedTuple):
    name: str
    width: int
    delay: float = 0
    """Estimated, since the inputs of the logic."""


def is_shifts_and_adds(node: Value) -> bool:
    """Whether it is a product with a constant that has few digits, or that is too wide for one multiplier."""
    if node.op != "mul" or node.detail == "dsp" or (factor := node.operands[1].constant) is None:
        return False
    return len(signed_digits(factor)) <= _MOST_SHIFTS_FOR_A_PRODUCT or factor.bit_length() > _BITS_OF_A_MULTIPLIER


def takes_multiplier(node: Value, circuit: Circuit) -> bool:
    if node.op != "mul" or node in circuit.wiring or is_shifts_and_adds(node):
        return False
    return sum(width_of(x.range) for x in node.operands) > delays.INPUTS_OF_A_LUT


def _is_flipped(node: Value) -> bool:
    return node.op == "xor" or (node.op == "mul" and node.operands[0].op == "xor")


class Body:
    """The body of a function or a proc. A node that it uses but never defined becomes a parameter."""

    def __init__(self, circuit: Circuit, kernel: str) -> None:
        self._circuit, self._kernel = circuit, kernel
        self.lines: list[str] = []
        self.wires: dict[Value, Bits] = {}
        self.parameters: dict[Value, Bits] = {}
        self._made: dict[tuple[str, str], str] = {}

    def line(self, type: str, expression: str) -> str:
        if (type, expression) not in self._made:
            self._made[type, expression] = name = f"{self._kernel}_v{len(self.lines)}"
            self.lines.append(f"{name}: {type} = {expression}")
        return self._made[type, expression]

    def apply(self, op: str, width: int, *operands: Bits, text: str = "") -> Bits:
        """`text` is what stands in the brackets, if that is more than the operands."""
        name = self.line(f"bits[{width}]", f"{op}({text or ', '.join(x.name for x in operands)})")
        own = delays.of_operation(op, max([width, *(x.width for x in operands)]))
        return Bits(name, width, max((x.delay for x in operands), default=0) + own)

    def literal(self, value: int, width: int) -> Bits:
        return self.apply("literal", width, text=f"value={value % (1 << width)}")

    def slice(self, x: Bits, start: int, width: int) -> Bits:
        if width == x.width:
            return x
        return self.apply("bit_slice", width, x, text=f"{x.name}, start={start}, width={width}")

    def join(self, parts: Sequence[Bits]) -> Bits:
        """The first part is in the low bits."""
        return parts[0] if len(parts) == 1 else self.apply("concat", sum(x.width for x in parts), *reversed(parts))

    def bits(self, node: Value, width: int) -> Bits:
        if node.range[0] == node.range[1]:
            return self.literal(node.range[0], width)
        if node not in self.wires and node in self._circuit.wiring:
            self.define(node)
        elif node not in self.wires:
            self.wires[node] = self.parameters[node] = Bits(f"a{len(self.parameters)}", self._circuit.widths[node])
        return self._resized(self.wires[node], width, node.range[0] < 0)

    def _resized(self, x: Bits, width: int, signed: bool) -> Bits:
        if width <= x.width:
            return self.slice(x, 0, width)
        return self.apply("sign_ext" if signed else "zero_ext", width, x, text=f"{x.name}, new_bit_count={width}")

    def pack(self, fields: Sequence[Field]) -> Bits:
        return self.join([self.bits(*field) for field in fields])

    def unpack(self, word: Bits, fields: Sequence[Field]) -> None:
        start = 0
        for node, width in fields:
            if node in self._circuit.widths:
                self.wires[node] = self.slice(word, start, self._circuit.widths[node])
            start += width

    def define(self, node: Value) -> None:
        self.wires[node] = self._compute(node, self._circuit.widths[node], self._circuit.needs(node))

    def _compute(self, node: Value, width: int, needs: list[Field]) -> Bits:
        if is_shifts_and_adds(node):
            return self._shifts_and_adds(node.operands[0], node.operands[1].range[0], width)
        if node.op == "mul":
            return self._product(node.operands[0], node.operands[1], width)
        if node.op in ("and", "or", "xor", "add") and node in self._circuit.wiring:
            x, mask = (self.bits(*field) for field in needs)
            return self.apply("xor" if node.op == "add" else node.op, width, x, mask)
        if node.op in ("add", "sub"):
            return self._sum(node.op, node.operands[0], node.operands[1], width)
        if node.op == "lt" and node.operands[1].constant is not None:
            return self._below(node.operands[0], node.operands[1], needs[0][1])
        if node.op in ("div", "rem"):
            a, b = (self.bits(x, needed + 1) for x, needed in needs)
            return self.slice(self.apply("sdiv" if node.op == "div" else "smod", a.width, a, b), 0, width)
        if node.op == "lt" and needs[0][1] > delays.INPUTS_OF_A_LUT:
            # On an FPGA this is a carry chain, and XLS would count a comparison as far quicker than that.
            a, b = (self.bits(x, needed + 1) for x, needed in needs)
            return self.slice(self.apply("sub", a.width, a, b), a.width - 1, 1)
        operands = [self.bits(*field) for field in needs]
        match node.op:
            case "wrap" | "given" | "within":
                return operands[0]
            case "select":
                cases = operands[1:] if node in self._circuit.multiplexers else operands[:0:-1]
                return self._multiplexer(operands[0], cases)
            case "table":
                return self._lookup(operands[0], node.detail, width)
            case "lt":
                return self.apply("slt" if any(x.range[0] < 0 for x in node.operands) else "ult", 1, *operands)
            case "shl":
                return self.apply("shll", width, *operands)
            case "shr" if node.operands[1].constant is not None:
                return self.slice(operands[0], node.operands[1].constant, width)
            case "shr":
                return self.slice(self.apply("shrl", operands[0].width, *operands), 0, width)
        return self.apply(node.op, width, *operands)

    def _sum(self, op: str, a: Value, b: Value, width: int) -> Bits:
        """The low bits in which one term is zero need no adder."""
        x, y = self.bits(a, width), self.bits(b, width)
        low, passed = (a.zeros, y) if op == "add" and a.zeros > b.zeros else (b.zeros, x)
        if low >= width:
            return passed
        x, y = (self.slice(each, low, width - low) for each in (x, y))
        if op == "add" and (_is_flipped(a) or _is_flipped(b)):
            # Yosys feeds a carry chain with its first term as it is, and reorders the terms of a sum.
            x, y = (y, x) if _is_flipped(a) else (x, y)
            upper = self._adder("sub", x, self.apply("not", y.width, y), borrow=1)
        else:
            upper = self._adder(op, x, y)
        return self.join([self.slice(passed, 0, low), upper]) if low else upper

    def _adder(self, op: str, x: Bits, y: Bits, borrow: int = 0) -> Bits:
        """It has a spare low bit. Yosys would otherwise merge adders into one, of full adders at two LUTs a bit."""
        delay = max(x.delay, y.delay) + delays.of_operation(op, x.width)
        wider = self.join([self.literal(0, 1), x]), self.join([self.literal(borrow, 1), y])
        return self.slice(self.apply(op, x.width + 1, *wider), 1, x.width)._replace(delay=delay)

    def _below(self, x: Value, limit: Value, width: int) -> Bits:
        """The bits below the limit's lowest one do not count."""
        low, signed = min(limit.zeros, width - 1), min(x.range[0], limit.range[0]) < 0
        a, b = (self.slice(self.bits(each, width), low, width - low) for each in (x, limit))
        return a if limit.constant == 0 else self.apply("slt" if signed else "ult", 1, a, b)

    def _multiplexer(self, selector: Bits, cases: Sequence[Bits]) -> Bits:
        """A tree whose levels take two bits of the selector each, since a choice among four fills a LUT."""
        for start in range(0, selector.width, 2):
            digit = self.slice(selector, start, min(2, selector.width - start))
            groups = [cases[at : at + (1 << digit.width)] for at in range(0, len(cases), 1 << digit.width)]
            cases = [group[0] if len(set(group)) == 1 else self._select(digit, group) for group in groups]
        return cases[0]

    def _select(self, selector: Bits, cases: Sequence[Bits]) -> Bits:
        text = f"{selector.name}, cases=[{', '.join(x.name for x in cases)}]"
        return self.apply("sel", cases[0].width, selector, *cases, text=text)

    def _lookup(self, address: Bits, entries: Sequence[int], width: int) -> Bits:
        values = [entry % (1 << width) for entry in entries[: 1 << address.width]]
        values += values[-1:] * ((1 << address.width) - len(values))
        table = self.line(f"bits[{width}][{len(values)}]", f"literal(value={values})")
        return self.apply("array_index", width, address, text=f"{table}, indices=[{address.name}]")

    def _product(self, a: Value, b: Value, width: int) -> Bits:
        """Only a large product is left to a multiplier."""
        x, y = (self.bits(node, min(width, self._circuit.widths[node])) for node in (a, b))
        if x.width + y.width <= delays.INPUTS_OF_A_LUT:
            of_a, of_b = (
                [wrapped(code, wire.width, node.range[0] < 0) for code in range(1 << wire.width)]
                for node, wire in ((a, x), (b, y))
            )
            return self._lookup(self.join([x, y]), [p * q for q in of_b for p in of_a], width)
        if min(a.range[0], b.range[0]) >= 0:
            return self.apply("umul", width, x, y)
        x, y = (self.bits(node, min(width, wire.width + (node.range[0] >= 0))) for node, wire in ((a, x), (b, y)))
        return self.apply("smul", width, x, y)

    def _shifts_and_adds(self, x: Value, factor: int, width: int) -> Bits:
        """A balanced tree, in which each adder has only the bits that its part of the factor needs."""
        digits = [(shift, sign) for shift, sign in signed_digits(factor) if shift < width]
        if not digits:
            return self.literal(0, width)
        lowest = digits[0][0]
        if lowest:
            return self.join([self.literal(0, lowest), self._shifts_and_adds(x, factor >> lowest, width - lowest)])
        if len(digits) == 1:
            return self.bits(x, width) if digits[0][1] > 0 else self.apply("neg", width, self.bits(x, width))
        low = sum(sign << shift for shift, sign in digits[: len(digits) // 2])
        products = sorted(end * factor for end in x.range)
        own = min(width, width_of((products[0], products[1])))
        first, second = sorted((low, factor - low), reverse=True)
        a, b = self._shifts_and_adds(x, first, own), self._shifts_and_adds(x, abs(second), own)
        return self._resized(self.apply("add" if second > 0 else "sub", own, a, b), width, products[0] < 0)
