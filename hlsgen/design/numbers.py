"""Whole-number arithmetic that the planners share."""

import math
from functools import cache


def ceil_div(number: int, divisor: int) -> int:
    return -(-number // divisor)


def round_up(number: int, multiple: int) -> int:
    return ceil_div(number, multiple) * multiple


def index_bits(count: int) -> int:
    """The bits of an index below `count`."""
    return (count - 1).bit_length()


def ceil_power_of_two(number: int) -> int:
    return 1 << index_bits(number)


@cache
def divisors(number: int) -> tuple[int, ...]:
    small = [factor for factor in range(1, math.isqrt(number) + 1) if number % factor == 0]
    return tuple(sorted({*small, *(number // factor for factor in small)}))


def largest_divisor(number: int, most: int) -> int:
    return max(divisor for divisor in divisors(number) if divisor <= max(most, 1))


def signed_digits(value: int) -> list[tuple[int, int]]:
    """The fewest (shift, sign) whose powers of two add up to the value, from the lowest."""
    digits, shift = [], 0
    while value:
        if value & 1:
            digits.append((shift, 2 - value % 4))
            value -= digits[-1][1]
        value, shift = value >> 1, shift + 1
    return digits
