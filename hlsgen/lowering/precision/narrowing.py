"""Narrows a layer's operands where its exact result would pass 64 bits, and nowhere else."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ...errors import warn
from ...graph.elementwise import Cast, cast, round_to
from ...graph.node import Node, Source
from ...types import TooWide, Type

_Result = TypeVar("_Result")
Narrow = Callable[[Node], Node]
_OPERAND_WIDTHS = (32, 24, 16)
_OUTPUT_WIDTH = 53
"""What a float64 holds."""


class Narrowing:
    def __init__(self, fraction: int) -> None:
        """Low bits go first, but `fraction` fractional bits stay. After that, the high bits saturate."""
        self._fraction = max(fraction, 0)
        self._narrowed: dict[tuple[Node, int], Node] = {}
        self._places: list[str] = []
        self._saturates_at: list[float] = []

    def layer(self, name: str, build: Callable[[Narrow], _Result]) -> _Result:
        """`build` makes the layer, and passes each operand through the function that it is given."""
        try:
            return build(lambda x: x)
        except TooWide:
            for width in _OPERAND_WIDTHS:
                try:
                    result = build(partial(self._narrow, width=width))
                except TooWide:
                    continue
                self._places.append(f"layer {name!r}")
                return result
            raise

    def output(self, name: str, x: Node) -> Node:
        """`x` in a type that numpy holds, unless its type is one that was asked for."""
        origin = x
        while not isinstance(origin.op, Cast) and origin.inputs and origin.inputs[0].type == x.type:
            origin = origin.inputs[0]
        if x.type.width - x.type.signed <= _OUTPUT_WIDTH or isinstance(origin.op, Source | Cast):
            return x
        narrow = self._narrow(x, _OUTPUT_WIDTH)
        if narrow is not x:
            self._places.append(f"output {name!r}")
        return narrow

    def _narrow(self, x: Node, width: int) -> Node:
        """Integers stay whole, since users count on their every bit."""
        if x.type.width <= width or x.type.fraction <= 0:
            return x
        if (x, width) not in self._narrowed:
            least = min(self._fraction, x.type.fraction, width // 2)
            if width - x.type.integer >= least:
                self._narrowed[x, width] = round_to(x, width - x.type.integer)
            else:
                self._narrowed[x, width] = cast(x, Type(width, width - least, True, "RND", "SAT"))
                self._saturates_at.append(2.0 ** (width - 1 - least))
        return self._narrowed[x, width]

    def warn(self) -> None:
        """One warning for the whole model."""
        if not self._places:
            return
        places = ", ".join(self._places[:3]) + (f" and {len(self._places) - 3} more" if self._places[3:] else "")
        effect = f"rounded, and saturated at {min(self._saturates_at):.3g}" if self._saturates_at else "rounded"
        warn(
            f"{places}: the exact result would pass 64 bits ({_OUTPUT_WIDTH} at an output), so values are narrowed "
            f"there: they are {effect}; a `precision` for an earlier layer picks the type instead"
        )
