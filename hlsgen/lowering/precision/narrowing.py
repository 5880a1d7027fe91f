"""Narrows a layer's operands where its exact result would pass 64 bits, and nowhere else."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ...graph.elementwise import Cast, cast, round_to
from ...graph.node import Node, Source
from ...types import TooWide, Type
from .policy import Precision

_Result = TypeVar("_Result")
Narrow = Callable[[Node], Node]
_OPERAND_WIDTHS = (32, 24, 16)
_OUTPUT_WIDTH = 53
"""What a float64 holds."""


def within_limits(precision: Precision, build: Callable[[Narrow], _Result]) -> _Result:
    """`build` makes a layer, and passes each operand through the function that it is given."""
    try:
        return build(lambda x: x)
    except TooWide:
        for width in _OPERAND_WIDTHS:
            try:
                return build(partial(narrow, precision, width=width))
            except TooWide:
                continue
        raise


def output(precision: Precision, name: str, x: Node) -> Node:
    """`x` in the type that was named for the port, or else in one that numpy holds."""
    if asked := precision.port(name):
        precision.named.add(name)
        x = cast(x, asked)
    else:
        x = origin = cast(x, x.type)
        while not isinstance(origin.op, Cast) and origin.inputs and origin.inputs[0].type == x.type:
            origin = origin.inputs[0]
        if x.type.width - x.type.signed > _OUTPUT_WIDTH and not isinstance(origin.op, Source | Cast):
            precision.enter_layer()
            x = narrow(precision, x, _OUTPUT_WIDTH)
    x.type.value_dtype  # noqa: B018  (refuses a type that no dtype holds)
    return x


def narrow(precision: Precision, x: Node, width: int) -> Node:
    """Low bits go first, and then the high bits saturate. Integers stay whole, since users count on their every bit."""
    if x.type.width <= width or x.type.fraction == 0:
        return x
    if (x, width) not in precision.narrowed:
        least = min(precision.fraction_for(x), x.type.fraction)
        if not precision.picks:
            least = min(max(least, 0), width // 2)
        elif precision.is_sampled:
            least = min(least, width - precision.integer_for(x))
        fits = width - x.type.integer >= least
        saturating = Type(width, width - least, True, "RND", "SAT")
        precision.narrowed[x, width] = round_to(x, width - x.type.integer) if fits else cast(x, saturating, picked=True)
    return precision.narrowed[x, width]
