"""What a delay line (blocks/delay.h) is built of."""

from typing import Literal

from ...model.parts import Logic, Memory, Part
from ...numbers import index_bits


def line_parts(length: int, lanes: int, lane_bits: int, distance: int, is_bindable: bool = False) -> list[Part]:
    counter = Logic("counter", index_bits(length))
    if not lanes * lane_bits:
        return [counter]
    kind: Literal["ram", "registers"] = "ram" if length >= distance else "registers"
    return [Memory(kind, length, lanes * lane_bits, lanes=lanes, is_bindable=is_bindable), counter]
