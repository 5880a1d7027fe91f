"""What a delay line (blocks/delay.h) is built of."""

from ...model.parts import Logic, Memory, Part
from ...numbers import index_bits


def line_parts(length: int, lanes: int, lane_bits: int, distance: int) -> list[Part]:
    counter = Logic("counter", index_bits(length))
    if not lanes * lane_bits:
        return [counter]
    return [Memory("ram" if length >= distance else "registers", length, lanes * lane_bits, lanes=lanes), counter]
