"""Whole numbers as C++ spells them."""


def literal(number: int) -> str:
    """The lowest value of a type is no literal of that type."""
    if number in (-(1 << 31), -(1 << 63)):
        return f"({literal(number + 1)} - 1)"
    return f"{number}{'ULL' if number >= 1 << 63 else 'LL' if abs(number) >= 1 << 31 else ''}"
