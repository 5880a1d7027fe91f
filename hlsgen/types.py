"""Number types. A value is carried as its integer code: the value times 2**fraction, or a float's bits."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .errors import Error, unknown

Array = NDArray[Any]
Shape = tuple[int, ...]

ROUNDINGS = ("TRN", "TRN_ZERO", "RND", "RND_ZERO", "RND_MIN_INF", "RND_INF", "RND_CONV")
OVERFLOWS = ("WRAP", "SAT", "SAT_ZERO", "SAT_SYM")
MAX_WIDTH = 64
_MAX_INTEGER_BITS = 256


class TooWide(Error):
    """An exact result needs more bits than a type can have."""


@dataclass(frozen=True)
class Type:
    width: int
    integer: int
    signed: bool
    rounding: str = "TRN"
    overflow: str = "WRAP"
    kind: Literal["fixed", "bool", "float"] = "fixed"

    @staticmethod
    def holding(low: int, high: int, fraction: int = 0) -> Type:
        """The narrowest type for the codes from `low` to `high`."""
        width = bits_for(low, high)
        if width > MAX_WIDTH:
            raise TooWide(
                f"the exact result needs {width} bits, and the limit is {MAX_WIDTH}; "
                "narrow an operand with a cast, or with `precision` for its layer or port"
            )
        return Type(width, width - fraction, low < 0)

    @property
    def fraction(self) -> int:
        return self.width - self.integer

    @property
    def low(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return (1 << self.width - self.signed) - 1

    @property
    def saturated_low(self) -> int:
        """The lowest code that a conversion to this type gives."""
        return -self.high if self.overflow == "SAT_SYM" and self.signed and self.width > 1 else self.low

    @property
    def is_integer(self) -> bool:
        return self.kind != "float" and (self.fraction, self.rounding, self.overflow) == (0, "TRN", "WRAP")

    @property
    def code_dtype(self) -> np.dtype[Any]:
        size = next(size for size in (1, 2, 4, 8) if self.width <= 8 * size)
        return np.dtype(f"{'i' if self.signed else 'u'}{size}")

    @property
    def value_dtype(self) -> np.dtype[Any]:
        """The dtype in which results are returned. It holds every value exactly."""
        if self.kind != "fixed":
            return np.dtype(bool if self.kind == "bool" else f"f{self.width // 8}")
        if self.fraction == 0:
            return self.code_dtype
        magnitude = self.width - self.signed
        if magnitude <= 53:
            return np.dtype("f4" if magnitude <= 24 and abs(self.integer) <= 64 else "f8")
        if self.fraction < 0 and self.integer <= MAX_WIDTH:
            return np.dtype("i8" if self.signed else "u8")
        raise TooWide(
            f"no numpy dtype holds every value of {self} exactly; "
            "narrow it to 53 bits with a cast, or with `precision` for its port"
        )

    def values(self, codes: Array) -> Array:
        dtype = self.value_dtype
        if self.kind == "float":
            return np.asarray(codes, self.code_dtype).view(dtype)
        return np.asarray(codes.astype(dtype) * dtype.type(2**-self.fraction) if self.fraction else codes, dtype)

    def __str__(self) -> str:
        if self.kind != "fixed":
            return "bool" if self.kind == "bool" else f"float{self.width}"
        sign = "" if self.signed else "u"
        if self.is_integer:
            return f"{sign}int{self.width}"
        modes = "" if (self.rounding, self.overflow) == ("TRN", "WRAP") else f",{self.rounding},{self.overflow}"
        return f"{sign}fixed<{self.width},{self.integer}{modes}>"


BOOL = Type(1, 1, False, kind="bool")
_NAMED = {"bool": BOOL, **{f"float{width}": Type(width, width, False, kind="float") for width in (16, 32)}}
_SPELLING = re.compile(r"(ap_|ac_)?(u?)(fixed|int)(?:<(.*)>|(\d+)(?:_t)?)")


def distinct(values: Array) -> Array:
    """Sorted. Unless it counts them too, `np.unique` imports `numpy.ma`, which takes as long as a small conversion."""
    return np.unique(values, return_counts=True)[0]


def bits_for(low: int, high: int) -> int:
    if low >= 0:
        return max(high.bit_length(), 1)
    return max((~low).bit_length(), max(high, 0).bit_length(), 1) + 1


def signed_bits(low: int, high: int) -> int:
    """The width that holds the range with a sign bit, even if it needs none."""
    return bits_for(min(low, -1), high)


def parse_type(spelling: object) -> Type:
    text = "".join(str(spelling).split()).lower()
    if text in _NAMED:
        return _NAMED[text]
    match = _SPELLING.fullmatch(text)
    if not match:
        arguments = text[text.index("<") :] if "<" in text else "<16,6>"
        bits = "".join(filter(str.isdigit, text))[:2] or "8"
        families = ("fixed", "ufixed", "ap_fixed", "ap_ufixed", "ac_fixed")
        raise unknown(
            "type", spelling, [*(name + arguments for name in families), f"int{bits}", f"uint{bits}", *_NAMED]
        )
    vendor, unsigned, family, listed, suffix = match.groups()
    words = (listed or suffix or "").split(",")
    count = 2 if family == "fixed" else 1
    sizes, rest, signed = words[:count], words[count:], not unsigned
    if vendor == "ac_" and rest:
        if rest[0] not in ("true", "false", "1", "0"):
            raise Error(f"type {spelling!r}: after its sizes an ac_ type says true or false, for its sign")
        signed = rest.pop(0) in ("true", "1")
    if rest[2:] == ["0"]:
        rest.pop()
    numeric = len(sizes) == count and all(re.fullmatch(r"-?[0-9]{1,6}", size) for size in sizes)
    if not numeric or len(rest) > 2 * (count - 1):
        raise Error(f"type {spelling!r} is malformed; write it like fixed<16,6>, fixed<16,6,RND_CONV,SAT> or int8")
    width, integer = int(sizes[0]), int(sizes[-1])
    if not 1 <= width <= MAX_WIDTH or abs(integer) > _MAX_INTEGER_BITS:
        raise Error(
            f"type {spelling!r}: the width must be from 1 to {MAX_WIDTH} bits, "
            f"and the integer bits within {_MAX_INTEGER_BITS} of zero"
        )
    modes = [re.sub(r"^A[PC]_", "", word.upper()) for word in rest] + ["TRN", "WRAP"][len(rest) :]
    for mode, kind, valid in zip(modes, ("rounding", "overflow"), (ROUNDINGS, OVERFLOWS), strict=True):
        if mode not in valid:
            raise unknown(f"{kind} mode", mode, valid)
    return Type(width, integer, signed, modes[0], modes[1])
