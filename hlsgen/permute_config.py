"""The one description of a permutation. Kernels are planned from it, and each back end writes it into their configs."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import limits
from .errors import Error
from .types import Array, Shape
from .walk import Loop, Walk, strides_of


@dataclass(frozen=True)
class PermuteConfig:
    name: str
    from_shape: Shape
    to_shape: Shape
    perm: Shape
    perm_strides: Shape
    """The input's strides, in the order of the output's axes."""

    @property
    def size(self) -> int:
        return math.prod(self.from_shape)

    @property
    def walk(self) -> Walk:
        """The loops that visit the input's elements in the output's order."""
        return Walk.over(*map(Loop, self.to_shape, self.perm_strides))

    @property
    def table(self) -> Array:
        """`out.flat[i] == inp.flat[table[i]]`, computed on each use."""
        limits.check("the table's size", self.size, limits.TENSOR_ELEMENTS, "use the strides")
        return self.walk.values()

    def input_stride(self, axis: int) -> int:
        """What a step along one of the input's axes is in the input."""
        return self.perm_strides[self.perm.index(axis)]

    def output_stride(self, axis: int) -> int:
        """What it is in the output."""
        return strides_of(self.to_shape)[self.perm.index(axis)]

    def simplified(self) -> PermuteConfig:
        """The same permutation with unit axes dropped, and with axes merged that stay adjacent."""
        kept = [axis for axis, size in enumerate(self.from_shape) if size > 1]
        runs: list[list[int]] = []
        for axis in filter(kept.__contains__, self.perm):
            if runs and kept.index(axis) == kept.index(runs[-1][-1]) + 1:
                runs[-1].append(axis)
            else:
                runs.append([axis])
        ordered = sorted(runs)
        shape = [math.prod(self.from_shape[axis] for axis in run) for run in ordered]
        return permute_config_gen(self.name, shape, [ordered.index(run) for run in runs])

    def repeated(self, count: int) -> PermuteConfig:
        """The permutation of that many such blocks, one after another."""
        if count == 1:
            return self
        return permute_config_gen(self.name, (count, *self.from_shape), (0, *(axis + 1 for axis in self.perm)))


def integers(what: str, values: Iterable[int] | int) -> Shape:
    """One integer or several, as a tuple of Python's own."""
    try:
        return tuple(map(operator.index, values if isinstance(values, Iterable) else [values]))
    except TypeError:
        raise Error(f"{what} must be whole numbers, not {values!r}") from None


def permute_config_gen(name: str, shape: Sequence[int], perm: Sequence[int]) -> PermuteConfig:
    """Describe `numpy.transpose(x, perm)` for an `x` of the given shape, of any rank."""
    sizes, given = integers("shape", shape), integers("perm", perm)
    order = tuple(axis + len(sizes) if axis < 0 else axis for axis in given)
    if sorted(order) != list(range(len(sizes))):
        raise Error(f"perm {given} does not fit shape {sizes}; it must name each of the {len(sizes)} axes once")
    if min(sizes, default=1) < 1:
        raise Error(f"shape {sizes} is empty; every size must be at least 1")
    strides = strides_of(sizes)
    return PermuteConfig(name, sizes, tuple(sizes[a] for a in order), order, tuple(strides[a] for a in order))
