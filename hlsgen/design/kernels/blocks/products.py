"""How to multiply by a table of constants (blocks/arithmetic.h), with a multiplier only where it takes one."""

from dataclasses import dataclass

import numpy as np

from ....graph.copy import Copy
from ....graph.elementwise import Cast, Threshold
from ....graph.network import Window
from ....graph.node import Node, Source
from ....graph.permute import Permute, Reshape
from ....graph.reduce import Reduce
from ....types import Array, bits_for
from ...model.config import Spelt, integer_of
from ...model.parts import Logic, Multipliers, Part, constant_products, shifter


@dataclass(frozen=True, eq=False)
class Product:
    functor: str
    table: Array
    """What the functor takes for each constant, by row and place."""

    def parts(self, x_bits: int, copies: int = 1) -> list[Part]:
        bits, places = bits_for(int(self.table.min()), int(self.table.max())), self.table.shape[1] * copies
        if len(self.table) == 1:
            return [*constant_products(x_bits, self.table[0].tolist(), copies)]
        if self.functor == "by_multiplier":
            return [Multipliers(places, (x_bits, bits))]
        shifts = int(np.abs(self.table).max())
        signs = Logic("adder", 1 if self.functor == "by_xnor" else x_bits, places)
        return [signs, shifter(shifts, (x_bits + shifts) * places)] if self.functor == "by_shift" else [signs]


def product_with(table: Array, x: Node) -> Product:
    """The cheapest way to multiply x by the constants in each row of a table in turn."""
    sizes = np.abs(table)
    if sizes.max() <= 1:
        return Product("by_xnor" if sizes.all() and is_bipolar(x) else "by_sign", table)
    if len(table) > 1 and not (sizes & (sizes - 1)).any():
        exponents = np.frexp(sizes)[1]
        return Product("by_shift", np.sign(table) * exponents)
    return Product("by_multiplier", table)


def product_with_tensor(x: Node, other: Node, has_zeros: bool) -> str:
    """The functor for a factor that is no constant. With `has_zeros`, x is padded with some."""
    if max(-other.low, other.high) > 1:
        return "by_multiplier"
    return "by_xnor" if is_bipolar(x) and is_bipolar(other) and not has_zeros else "by_sign"


def product_type(total: Node) -> Spelt:
    """The C integer in which the products of a sum are formed and added."""
    bits = max(total.type.width + (not total.type.signed), *(x.type.width + 1 for x in total.inputs))
    return integer_of(min(bits, 64))


def is_bipolar(x: Node) -> bool:
    """Whether every code is -1 or 1."""
    op = x.op
    if (x.low, x.high) != (-1, 1):
        return False
    if isinstance(op, Source):
        return op.quantizer is not None and op.quantizer.rounding == "SIGN"
    if isinstance(op, Threshold):
        return op.stride == 2
    keeps_codes = (
        isinstance(op, Reshape | Permute)
        or (isinstance(op, Copy) and op.fill != 0)
        or (isinstance(op, Window) and (op.padding != 0 or not any(op.before + op.after)))
        or (isinstance(op, Reduce) and op.kind in ("max", "min"))
        or (isinstance(op, Cast) and op.dropped(x.inputs[0]) == 0 and not op.may_overflow(x.inputs[0]))
    )
    return keeps_codes and all(map(is_bipolar, x.inputs))
