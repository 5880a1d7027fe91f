"""How Python values are spelt in C++. These are the templates' filters."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..design.model.literals import literal
from ..types import Array, Type, signed_bits

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}
_LINE_LENGTH = 112


def cpp_type(type: Type) -> str:
    if type.kind == "float" and type.width == 32:
        return "nnet::float32"
    sign = "" if type.signed else "u"
    if type.is_integer or type.kind == "float":
        return f"nnet::{sign}integer<{type.width}>"
    modes = (
        "" if (type.rounding, type.overflow) == ("TRN", "WRAP") else f", nnet::{type.rounding}, nnet::{type.overflow}"
    )
    return f"nnet::{sign}fixed<{type.width}, {type.integer}{modes}>"


def c_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return ("unsigned " if dtype.kind == "u" else "signed " * (dtype.itemsize == 1)) + _INTEGERS[dtype.itemsize]


def table_dtype(entries: Array) -> np.dtype[Any]:
    bits = signed_bits(int(entries.min()), int(entries.max()))
    return Type(min(bits, 64), 0, bits <= 64).code_dtype


def table_type(entries: Array | Sequence[int]) -> str:
    return c_type(table_dtype(np.asarray(entries)))


def bits_literal(code: int) -> str:
    """A code as a signed literal with the same low 64 bits."""
    return literal(code - (1 << 64) if code >= 1 << 63 else code)


def initializer(entries: Array) -> bytes:
    """What stands between the braces of an array of one or two dimensions, in aligned columns."""
    rows = np.atleast_2d(entries)
    fields = _fields(rows)
    per_line = 1 << (_LINE_LENGTH // fields.shape[-1]).bit_length() - 1
    fields[:, per_line - 1 : -1 : per_line, -1] = ord("\n")
    numbers = fields.reshape(len(rows), -1)[:, :-2]
    if entries.ndim == 1:
        return numbers.tobytes() + b"\n"
    opening, closing = (np.tile(np.frombuffer(text, np.uint8), (len(rows), 1)) for text in (b"{", b"},\n"))
    return np.hstack([opening, numbers, closing]).tobytes()


def _fields(rows: Array) -> Array:
    """The characters of each number, with a comma and a space. Many numbers of a narrow range are spelt once each."""
    low, high = int(rows.min()), int(rows.max())
    if high - low < rows.size and max(-low, high) < 1 << 30:
        codes, places = list(range(low, high + 1)), np.subtract(rows, low, dtype=np.int32, casting="unsafe")
    else:
        codes, places = rows.ravel().tolist(), np.arange(rows.size).reshape(rows.shape)
    words = [f"{literal(code)}, " for code in codes]
    width = max(map(len, words))
    aligned = np.array([word.rjust(width) for word in words], "S")
    return np.ascontiguousarray(aligned[places]).view(np.uint8).reshape(*rows.shape, width)


def braced(values: Array | Sequence[Any]) -> str:
    return "{\n" + textwrap.indent(initializer(np.asarray(values)).decode(), " " * 4) + "}"
