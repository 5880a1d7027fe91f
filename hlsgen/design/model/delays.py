"""The delay model, by which the Verilog is pipelined and its latency estimated.

XLS schedules by its model of the ASAP7 process, whose adders, multiplexers and gates stand in about the
same proportion as an FPGA's. All delays here are in that model's picoseconds.
"""

from collections.abc import Sequence
from math import log2
from typing import NamedTuple

MODEL = "asap7"
_PER_NANOSECOND = 100
"""Found by placing kernels on the ECP5: a clock period of 5 ns then gives about 160 MHz."""
_SHORTEST_PERIOD = 200

BLOCK_RAM = 430
"""From the clock to a block RAM's output."""
DEEPEST_BLOCK_RAM = 2048
"""A RAM of more words is several blocks that lie apart, with a multiplexer behind them."""
LUT_RAM = 130
"""The same for a RAM that is read with no clock."""
MULTIPLIER = 480
"""A DSP block takes about as long for any width."""
FURTHER_ADDER = 104
"""What an adder takes after another in the same clock: their carries run side by side."""
GATE = 100
"""A choice between a value and zero."""
CLOCKS_AROUND_A_BANK = 3
"""What shared multipliers take beyond a clock for each product."""
INPUTS_OF_A_LUT = 6
MOST_ENTRIES_IN_LOGIC = 32
"""A longer table is a ROM, which takes a clock."""

# An operation's delay at one bit, and what each doubling of its width adds.
_OPERATIONS = {
    "add": (20, 68),
    "sub": (20, 68),
    "neg": (20, 68),
    "eq": (48, 18),
    "ult": (15, 39),
    "slt": (15, 39),
    "sel": (75, 14),
    "array_index": (130, 20),
    "and": (23, 0),
    "or": (23, 0),
    "xor": (49, 0),
    "shll": (27, 48),
    "shrl": (27, 48),
    "shra": (60, 48),
    "umul": (MULTIPLIER, 60),
    "smul": (MULTIPLIER, 60),
    "sdiv": (2000, 1000),
    "smod": (2000, 1000),
}


def period_of(nanoseconds: float) -> int:
    return max(round(nanoseconds * _PER_NANOSECOND), _SHORTEST_PERIOD)


def of_operation(name: str, width: int) -> float:
    """An estimate of what XLS will count, and more for what an FPGA is slow at."""
    first, doubling = _OPERATIONS.get(name, (0, 0))
    return first + doubling * log2(width)


class Arrival(NamedTuple):
    """When a value is ready: in which stage, and how late in it."""

    stage: int = 0
    delay: float = 0
    has_adder: bool = False


def after(operands: Sequence[Arrival], own: float, is_adder: bool, period: int) -> Arrival:
    """An operation runs in the stage of its last operand if there is time, or else in the next."""
    is_adder = is_adder and own > FURTHER_ADDER
    stage = max((each.stage for each in operands), default=0)
    last = [each for each in operands if each.stage == stage] or [Arrival()]
    delay = max(x.delay + (FURTHER_ADDER if is_adder and x.has_adder else own) for x in last)
    if delay > period and any(x.delay for x in last):
        return Arrival(stage + 1, own, is_adder)
    return Arrival(stage, delay, is_adder or any(each.has_adder for each in last))


def is_block_ram(depth: int, width: int) -> bool:
    """Whether Yosys is likely to make one."""
    return depth > 16 and depth * width > 1024
