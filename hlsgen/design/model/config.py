"""The values of a kernel's config.

A config is a dataclass, and becomes a C++ struct member by member: a number or a truth value is a constant,
a Type, a Spelt, a tuple of numbers or a Walk a typedef, and a dataclass a nested struct. A PermuteConfig becomes
`from_shape`, `perm` and `perm_strides`. Members that are None are left out, and the struct then inherits them from the
one that the class's `defaults` names. The kernel's header explains each member.
"""

from __future__ import annotations

from dataclasses import dataclass

from ...types import Array, bits_for
from .parts import Memory


@dataclass(frozen=True)
class Spelt:
    """A C++ type, as it is written."""

    text: str


@dataclass(frozen=True)
class Symbol:
    """A C++ constant, by its name."""

    text: str


@dataclass(frozen=True, eq=False)
class Rom:
    """A table in a file of its own, which the config reads through `at`, with one or two indices."""

    entries: Array
    banked: bool = False
    """Whether each column is read at a row of its own. Otherwise a row is one word."""
    counted: bool = False
    """Whether the kernel needs to know its number of `rows`."""

    def memory(self, readers: int = 1) -> Memory:
        """As the model's constants. Each of several readers in one clock needs a copy."""
        bits = bits_for(int(self.entries.min()), int(self.entries.max()))
        depth, columns = len(self.entries), self.entries.size // len(self.entries)
        if self.banked:
            return Memory("weights", depth, bits, columns * readers, copies=readers)
        return Memory("weights", depth, bits * columns, readers, copies=readers)


@dataclass(frozen=True, eq=False)
class Function:
    """Straight-line code in the layer's file of constants, which the config calls as `apply(y, x)`."""

    value_t: Spelt
    inputs: int
    values: tuple[tuple[int, str, str], ...]
    """Each one's width, name and expression."""
    results: tuple[str, ...]


def integer_of(bits: int) -> Spelt:
    """The C integer that holds that many bits, the sign included."""
    return Spelt("int" if bits <= 32 else "long long" if bits <= 64 else "nnet::wide")
