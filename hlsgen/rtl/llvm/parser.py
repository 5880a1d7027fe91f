"""Reads the little of LLVM's text format that unrolled integer code needs."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ..unsupported import Unsupported
from .variables import Variables

_DECORATION = re.compile(
    r"\b(?:noundef|nonnull|nuw|exact|tail|notail|signext|zeroext|immarg|inbounds|fastcc|noalias|nocapture) "
    r"|, ![\w.]+ !\d+| #\d+|, align \d+|\balign \d+ |dereferenceable(?:_or_null)?\(\d+\) "
)
_TOKEN = re.compile(r'c"[^"]*"|%"[^"]*"|<\{|\}>|[-%\w.]+|[^\s,]')
_CLOSING = {"[": "]", "{": "}", "<{": "}>"}


@dataclass(frozen=True)
class Operand:
    type: str
    text: str

    @property
    def bits(self) -> int:
        return bits_of(self.type)


@dataclass(frozen=True)
class Instruction:
    result: str
    opcode: str
    type: str
    """Of the result. For getelementptr, of what the pointer points at."""
    operands: tuple[Operand, ...]
    detail: str = ""
    """The function that is called, the kind of comparison, or `nsw` where a result cannot overflow."""
    labels: tuple[str, ...] = ()
    """The blocks that a branch goes to, or that the operands of a phi come from."""


@dataclass(frozen=True)
class Function:
    parameters: list[str]
    blocks: dict[str, list[Instruction]]
    variables: dict[str, str]
    """The C++ names of its phis, where they are known."""


@dataclass(frozen=True)
class TypeLayout:
    """How a type lies in memory. An array has one part, `count` times. A struct has parts at `offsets`."""

    size: int
    alignment: int
    parts: tuple["TypeLayout", ...] = ()
    count: int | None = None
    offsets: tuple[int, ...] = ()


def bits_of(type: str) -> int:
    if not (type.startswith("i") and type[1:].isdigit()):
        raise Unsupported(f"it computes with a value of the type {type}; only integers become hardware")
    return int(type[1:])


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    parts: list[str] = []
    depth = 0
    for piece in text.split(", ") if text else ():
        if depth:
            parts[-1] += f", {piece}"
        else:
            parts.append(piece)
        depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
    return parts


def _operands(texts: list[str]) -> tuple[Operand, ...]:
    return tuple(Operand(*text.partition(" ")[::2]) for text in texts)


def parse_instruction(line: str) -> Instruction:
    result, _, line = line.partition(" = ") if line.startswith("%") else ("", "", line)
    opcode, _, rest = line.partition(" ")
    if opcode == "call":
        call = re.fullmatch(r"(.*?) ([@%][^(]+)\((.*)\)", rest)
        assert call, line
        return Instruction(result, opcode, call[1], _operands(_split(call[3])), call[2][1:])
    if opcode == "phi":
        type = rest.partition(" ")[0]
        pairs = re.findall(r"\[ (.+?), (%[\w.]+) \]", rest)
        values = tuple(Operand(type, value) for value, _ in pairs)
        return Instruction(result, opcode, type, values, labels=tuple(label for _, label in pairs))
    if opcode in ("br", "switch"):
        values = tuple(Operand(*pair) for pair in re.findall(r"\b(i\d+) ([^,]+),", rest))
        return Instruction("", opcode, "void", values, labels=tuple(re.findall(r"label (%[\w.]+)", rest)))
    if opcode in ("load", "getelementptr"):
        type, *parts = _split(rest[1:-1] if rest.startswith("(") else rest)
        return Instruction(result, opcode, type, _operands(parts))
    if opcode in ("zext", "sext", "trunc"):
        source, _, type = rest.rpartition(" to ")
        return Instruction(result, opcode, type, _operands([source]))
    if opcode in ("select", "freeze", "store"):
        values = _operands(_split(rest))
        return Instruction(result, opcode, values[-1].type, values)
    if binary := re.fullmatch(r"(?:(\w+) )?(i\d+) ([^,]+), ([^,]+)", rest) if opcode != "alloca" else None:
        values = Operand(binary[2], binary[3]), Operand(binary[2], binary[4])
        return Instruction(result, opcode, "i1" if opcode == "icmp" else binary[2], values, binary[1] or "")
    return Instruction(result, opcode, rest, ())


@dataclass
class Module:
    text: str
    _constants: dict[str, bytes] = field(default_factory=dict)
    _layouts: dict[str, TypeLayout] = field(default_factory=dict)

    @cached_property
    def _variables(self) -> Variables:
        return Variables(self.text)

    def function(self, name: str) -> Function | None:
        """None if it is only declared."""
        head = re.search(rf"^define [^@\n]*@{re.escape(name)}\((.*)\{{$", self.text, re.M)
        if not head:
            return None
        body = self.text[head.end() : self.text.index("\n}\n", head.end())]
        body = re.sub(r"\n    (?=i\d)|\n  (?=\])", " ", body)  # a switch has a line for each case
        variables = self._variables.of_phis(body)
        body = re.sub(r"\n  (?:tail )?call void @llvm\.dbg\..*", "", body)
        parameters = re.findall(r"(%\d+)[,)]", head[1])
        block: list[Instruction] = []
        blocks = {f"%{len(parameters)}": block}  # the first block's number is not written
        for line in _DECORATION.sub("", body).splitlines():
            if line.startswith(" "):
                block.append(parse_instruction(line.strip()))
            elif line:
                block = blocks["%" + line.partition(":")[0]] = []
        return Function(parameters, blocks, variables)

    def layout(self, type: str) -> TypeLayout:
        if type not in self._layouts:
            self._layouts[type] = self._take_type(_TOKEN.findall(type)[::-1])
        return self._layouts[type]

    def constant(self, name: str) -> bytes:
        """The bytes of a global constant."""
        if name not in self._constants:
            found = re.search(rf"^{re.escape(name)} = [\w ]*\bconstant (.*)$", self.text, re.M)
            if not found:
                raise Unsupported(f"it uses the static variable {name[1:]}; keep state in locals, and tables const")
            self._constants[name] = self._take_constant(_TOKEN.findall(found[1])[::-1])
        return self._constants[name]

    def string(self, name: str) -> str:
        return self.constant(name).rstrip(b"\0").decode()

    def _take_type(self, tokens: list[str]) -> TypeLayout:
        """Takes one type from the end of the reversed tokens."""
        token = tokens.pop()
        if token.startswith("%"):
            return self.layout(self.text.partition(f"\n{token} = type ")[2].partition("\n")[0])
        if token not in _CLOSING:
            size = -(-bits_of(token) // 8)
            return TypeLayout(size, min(size, 8))
        if token == "[":
            count, _ = int(tokens.pop()), tokens.pop()
            element, _ = self._take_type(tokens), tokens.pop()
            return TypeLayout(count * element.size, element.alignment, (element,), count)
        parts, offsets, size, alignment = [], [], 0, 1
        while tokens[-1] != _CLOSING[token]:
            parts.append(part := self._take_type(tokens))
            if token == "{":
                size, alignment = size + -size % part.alignment, max(alignment, part.alignment)
            offsets.append(size)
            size += part.size
        tokens.pop()
        return TypeLayout(size + -size % alignment, alignment, tuple(parts), None, tuple(offsets))

    def _take_constant(self, tokens: list[str]) -> bytes:
        layout, token = self._take_type(tokens), tokens.pop()
        if token in ("zeroinitializer", "undef", "poison"):
            return bytes(layout.size)
        if token.startswith('c"'):
            return re.sub(rb"\\(\\|..)", _unescaped, token[2:-1].encode())
        if token not in _CLOSING:
            return (int(token) % (1 << 8 * layout.size)).to_bytes(layout.size, "little")
        data = bytearray()
        for offset in layout.offsets or [0] * (layout.count or 0):
            data += bytes(max(offset - len(data), 0)) + self._take_constant(tokens)
        tokens.pop()
        return bytes(data).ljust(layout.size, b"\0")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)])
