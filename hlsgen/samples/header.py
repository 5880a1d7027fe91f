"""The rows above the numbers in a text file: whether they are headers, and which order their names give the columns."""

import math
import re
from collections.abc import Mapping, Sequence

from ..errors import Error, about
from ..types import Shape

_MISSING = {"n/a", "#n/a", "na", "null", "none"}
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[^()\[\]\d\s,][^()\[\]]*[)\]]")
"""Brackets that hold more than an index."""


def without_units(text: str) -> str:
    """`b (V), a[1] [m/s]` is `b, a[1]`."""
    return _UNIT.sub("", text)


def _numbered(name: str) -> tuple[str, tuple[int, ...]]:
    """`x_1_2` and `x[1][2]` are both ("x", (1, 2))."""
    stem = name.rstrip("0123456789[](), _.:")
    return stem, tuple(map(int, re.findall(r"[0-9]+", name[len(stem) :])))


def check_is_header(cells: Sequence[str]) -> None:
    """Refuses a row of a sample's length that may be a sample in a spelling that is not read."""
    stems = {_numbered(cell)[0] for cell in cells}
    counts_up = len(stems) == 1 and stems != {""} and len(set(cells)) == len(cells)  # such as f0, f1, f2
    bare_hex = not counts_up and all(re.fullmatch(r"([0-9a-f]{2})+h?", cell) for cell in cells)
    if bare_hex or any(re.match(r"[-+]?0x[0-9a-f]", cell) for cell in cells):
        raise Error(f"{cells[0]!r} looks hexadecimal; write decimal numbers, or remove the row if it is a header")
    if all(re.match(r"[-+($€£]*\.?[0-9]|#", cell) or cell in _MISSING for cell in cells):
        raise Error(f"{cells[0]!r} is not a number; give one number in every cell, or remove the row if it is a header")


def check_not_column_numbers(rows: Sequence[Sequence[str]]) -> None:
    """pandas writes 0, 1, 2 above columns that have no names, and people count from 1."""
    first, width = list(rows[0]), len(rows[0])
    from_zero, from_one = (first == [str(start + at) for at in range(width)] for start in (0, 1))
    if len(rows) < 2 or not (from_zero or from_one):
        return
    stands_out = not any(cell.lstrip("-").isdigit() for row in rows[1:] for cell in row)
    if stands_out or (from_zero and width > 1):
        raise Error(
            "the first row may be column numbers or a sample; "
            "remove it (pandas: header=False), or put a row of column names above it"
        )


def _place(cell: str, inputs: Sequence[str]) -> tuple[int, tuple[int, ...]] | None:
    """The input that a column is named after, and its index in that input."""
    fitting = [name for name in inputs if cell.startswith(name) and not _numbered(cell[len(name) :])[0]]
    name = max(fitting, key=len, default=None)
    if name is None or inputs.count(name) > 1:
        return None
    return inputs.index(name), _numbered(cell[len(name) :])[1]


def _order_by_names(header: Sequence[str], shapes: Mapping[str, Shape]) -> list[int] | None:
    """None unless the row names every value of a sample."""
    inputs = [name.lower() for name in shapes]
    places = [place for cell in header if (place := _place(cell, inputs) or _place(without_units(cell), inputs))]
    if len(places) < len(header):
        return None
    order = sorted(range(len(places)), key=places.__getitem__)
    return order if [list(shapes)[places[column][0]] for column in order] == _owners(shapes) else None


def named_columns(header: Sequence[str], shapes: Mapping[str, Shape]) -> list[int] | None:
    """The columns that are named after inputs, if they make up one sample."""
    inputs = [name.lower() for name in shapes]
    columns = [at for at, cell in enumerate(header) if _place(cell, inputs) or _place(without_units(cell), inputs)]
    return columns if _order_by_names([header[at] for at in columns], shapes) else None


def _owners(shapes: Mapping[str, Shape]) -> list[str]:
    return [name for name, shape in shapes.items() for _ in range(math.prod(shape))]


def _check_positions(header: Sequence[str], shapes: Mapping[str, Shape]) -> None:
    """Refuses names that speak against reading the columns by position."""
    remedy = (
        f"name each column after its input and index, as in {next(iter(shapes))}_0, or sort them and drop the header"
    )
    as_words = {name: re.compile(rf"(?<![^\W_]){re.escape(name.lower())}(?![^\W\d_])") for name in shapes}
    names = list(map(without_units, header))
    for cell, own, owner in zip(header, names, _owners(shapes), strict=True):
        mentioned = [name for name, word in as_words.items() if word.search(own)]
        # Of names such as `x` and `x_mask`, the longer one is meant.
        if mentioned and max(mentioned, key=lambda name: (len(name), name == owner)) != owner:
            raise Error(f"column {cell!r} stands where input {owner!r} is read; {remedy}")
    stems, indices = zip(*map(_numbered, names), strict=True)
    if len(set(stems)) == 1 and list(indices) != sorted(indices):
        raise Error(f"the numbers in the columns' names are out of order, so the order is in doubt; {remedy}")


def column_order(headers: Mapping[int, Sequence[str]], shapes: Mapping[str, Shape]) -> list[int] | None:
    """For each value of a sample, the column that holds it, from the rows above the numbers by their lines.

    A row that names every value decides, whatever titles and units stand around it. None if there is no such row.
    """
    orders = {at: order for at, header in headers.items() if (order := _order_by_names(header, shapes))}
    if len(set(map(tuple, orders.values()))) > 1:
        raise Error(f"lines {' and '.join(map(str, orders))} name the columns in different orders; keep one of them")
    if orders:
        return next(iter(orders.values()))
    for at, header in headers.items():
        with about(f"line {at}"):
            _check_positions(header, shapes)
    return None
