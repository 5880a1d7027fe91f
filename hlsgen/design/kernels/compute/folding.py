"""How much of a matrix product one clock works on, as the options ask."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .... import limits
from ....errors import warn
from ....graph.node import Node
from ...model.parts import Multipliers, Part
from ...model.setting import Setting
from ...numbers import ceil_div

MOST_MULTIPLIERS = 4096
"""In one layer, unless `reuse_factor` or `target_cycles` ask for more."""


class Folding(NamedTuple):
    """The part of the weights that one clock works on."""

    groups: int
    outputs: int
    inputs: int

    @property
    def input_lanes(self) -> int:
        return self.groups * self.inputs

    @property
    def output_lanes(self) -> int:
        return self.groups * self.outputs


def check_unrolled(products: int) -> None:
    limits.check("in io_parallel, the number of products", products, limits.PARALLEL_PRODUCTS, "use io_stream")


def shared(parts: list[Part], clocks: int) -> list[Part]:
    """In io_parallel: with each multiplier at work in that many clocks."""
    if clocks == 1:
        return parts
    counts, widest = Counter[int](), Counter[int]()  # by the width of the first factor
    for part in parts:
        if isinstance(part, Multipliers) and part.built_of != "lut":
            counts[part.bits[0]] += part.count
            widest[part.bits[0]] = max(widest[part.bits[0]], part.bits[1])
    others = [part for part in parts if not isinstance(part, Multipliers) or part.built_of == "lut"]
    return [*others, *(Multipliers(ceil_div(count, clocks), (bits, widest[bits])) for bits, count in counts.items())]


def choose_folding(
    node: Node,
    whole: Folding,
    choices: Iterable[Folding],
    clocks: Callable[[Folding], int],
    setting: Setting,
    tie_break: Callable[[Folding], tuple[int, ...]] = lambda choice: (-choice.inputs,),
) -> Folding:
    """Among those nearest to `simd` and `pe`: by `reuse_factor` if given, else the fewest multipliers within
    `target_cycles`, else the most allowed."""
    reuse, target, simd, pe = setting.reuse_factor, setting.target_cycles, setting.simd, setting.pe

    def distance(choice: Folding) -> float:
        ratios = (asked / own for asked, own in ((simd, choice.inputs), (pe, choice.output_lanes)) if asked)
        return sum(abs(math.log(ratio)) for ratio in ratios)

    def folds(choice: Folding) -> int:
        return math.prod(map(ceil_div, whole, choice))

    def cost(choice: Folding) -> tuple[int, ...]:
        if reuse:
            return abs(folds(choice) - reuse), folds(choice), *tie_break(choice)
        if target:
            return max(clocks(choice), target), math.prod(choice), *tie_break(choice)
        return math.prod(choice) > MOST_MULTIPLIERS, clocks(choice), math.prod(choice), *tie_break(choice)

    best = min(choices, key=lambda choice: (distance(choice), cost(choice)))
    if distance(best):
        asked = " and ".join(f"{key} {value}" for key, value in (("simd", simd), ("pe", pe)) if value)
        warn(
            f"layer {node.names[0]!r}: its {whole.output_lanes} x {whole.inputs} weights and its beats do not allow "
            f"{asked}, so it gets the nearest that they do, simd {best.inputs} and pe {best.output_lanes}"
        )
    elif reuse and folds(best) != reuse and not (simd and pe):
        warn(
            f"layer {node.names[0]!r}: reuse_factor {reuse} does not fit its {whole.output_lanes} x {whole.inputs} "
            f"weights and its beats, so it gets the nearest that does, {folds(best)}"
        )
    return best
