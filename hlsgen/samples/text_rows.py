"""Text with one sample in each row, as people and spreadsheets write it. What can be read two ways is refused."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..errors import Error, about
from ..types import Array, Shape
from .header import check_is_header, check_not_column_numbers, column_order, named_columns, without_units

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_REMARK = re.compile(r"(?<!#)#(?![A-Z][A-Z/0]*[!?]|N/A|#+[,;\t])")  # but not a spreadsheet's #DIV/0!
_TRUTH = {"true": "1", "false": "0"}
_LAST_HEADER_LINE = 50
_SEPARATORS = (";", "\t", r"\|", ",", r"\s+")
_ANY_SEPARATOR = r"\s*[;,|\t]\s*|\s+"


def _cells(line: str, separator: str) -> list[str]:
    """Commas separate only where nothing else does, and are decimal commas otherwise."""
    cells = [cell.strip("\"' \t\u00a0").lower() for cell in re.split(separator, line.strip(" "))]
    while cells and not cells[-1]:
        cells.pop()
    return [_TRUTH.get(cell, cell).replace("\u2212", "-") for cell in cells]


def _split_remark(line: str) -> tuple[str, str]:
    """What stands before the remark, and the remark. Among names, as in `ch #1`, a # starts one only as a word."""
    mark = _REMARK.search(line)
    if not mark:
        return line, ""
    before, after = line[: mark.start()], line[mark.end() :]
    is_a_word = before[-1:].isspace() and not after[:1].strip()
    if is_a_word or all(map(_NUMBER.fullmatch, _cells(before, _ANY_SEPARATOR))):
        return before, after.lstrip("# \t")
    return line, ""


def _names(line: str, separator: str, width: int) -> list[str] | None:
    """A name for each column, if the line has those. A header that was typed may have a separator of its own."""
    for text, mark in ((line, separator), (without_units(line), separator), (without_units(line), _ANY_SEPARATOR)):
        if len(names := _cells(text, mark)) == width and not any(map(_NUMBER.fullmatch, names)):
            return names
    return None


def _is_text(cells: Sequence[str], width: int) -> bool:
    """Whether a row above the first sample is a title or a header. One that starts like a whole sample is not."""
    numbers = sum(1 for cell in cells if _NUMBER.fullmatch(cell))
    if numbers and (len(cells) == width or (numbers >= width and _NUMBER.fullmatch(cells[0]))):
        return False
    return 2 * numbers <= len(cells)


def _without_other_columns(lines: dict[int, str], shapes: Mapping[str, Shape]) -> dict[int, str]:
    """Under a header that names every value of a sample, further columns, such as labels or times, are left out."""
    for start, header in lines.items():
        if start > _LAST_HEADER_LINE:
            break
        for mark in filter(header.__contains__, ";\t|,"):
            names = _cells(header, re.escape(mark))
            if (columns := named_columns(names, shapes)) and len(columns) < len(names):
                rows = {at: next(csv.reader([line], delimiter=mark)) for at, line in lines.items() if at >= start}
                for at, cells in rows.items():
                    if len(cells) != len(rows[start]):
                        raise Error(f"line {at} has {len(cells)} cells, and the header {len(rows[start])}; mend it")
                return {at: mark.join(cells[column] for column in columns) for at, cells in rows.items()}
    return lines


def read_rows(path: Path, shapes: Mapping[str, Shape]) -> Array:
    width = sum(map(math.prod, shapes.values()))
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Error("this is not UTF-8 text; save it as UTF-8") from None
    parts = dict(enumerate(map(_split_remark, text.splitlines()), 1))
    lines = {at: line for at, (line, _) in parts.items() if line.strip(',;|\t" \u00a0')}
    if not lines:
        raise Error("the file holds no samples")
    lines = _without_other_columns(lines, shapes)
    last = lines[max(lines)]
    separator = next((mark for mark in _SEPARATORS if len(_cells(last, mark)) == width), _ANY_SEPARATOR)
    rows: dict[int, list[str]] = {}
    for at, line in lines.items():
        cells = _cells(line, separator)
        if not rows and len(cells) == width + 1 and not cells[0]:
            raise Error(
                f"line {at}: the first column has no name, and may number the rows; remove it (pandas: index=False)"
            )
        if rows or not _is_text(cells, width):
            rows[at] = _checked_sample(at, cells, width)
            continue
        with about(f"line {at}"):
            if len(cells) == width:
                check_is_header(cells)
            elif cells and re.match(r"[-+]?0x[0-9a-f]", cells[0]):
                raise Error(f"{cells[0]!r} looks hexadecimal; write decimal numbers")
    if not rows:
        raise Error("the file holds no rows of numbers")
    # numpy.savetxt writes its header as a remark.
    above = {at: lines.get(at) or parts[at][1] for at in range(1, min(rows))}
    headers = {at: names for at, line in above.items() if (names := _names(line, separator, width))}
    order = column_order(headers, shapes)
    _check_marks(rows, separator)
    if not headers:
        check_not_column_numbers(list(rows.values()))
    table = _values([cell for row in rows.values() for cell in row]).reshape(-1, width)
    return table if order is None else table[:, order]


def _checked_sample(at: int, cells: list[str], width: int) -> list[str]:
    bad = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
    if bad and len(cells) <= width:
        raise Error(f"line {at}: {bad[0]!r} is not a number; give one number in every cell")
    if len(cells) != width:
        raise Error(f"line {at} has {len(cells)} values, and one sample has {width}; give one sample in each row")
    return cells


def _check_marks(rows: Mapping[int, Sequence[str]], separator: str) -> None:
    """Refuses a comma or a point that may set off thousands."""
    cells = [(at, cell) for at, row in rows.items() for cell in row]
    commas, points = ([(at, cell) for at, cell in cells if mark in cell] for mark in ",.")
    unsure_commas, unsure_points = (
        [(at, cell) for at, cell in marked if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell)]
        for marked in (commas, points)
    )
    if unsure_commas and (points or unsure_commas == commas):
        at, cell = unsure_commas[0]
        raise Error(f"line {at}: the comma in {cell} may mark decimals or thousands; save with decimal points only")
    # Semicolons go with decimal commas, and a program that writes three decimals writes them in every cell.
    suggests_commas = separator == ";" and unsure_points == points != cells
    if unsure_points and (commas or suggests_commas):
        at, cell = unsure_points[0]
        raise Error(
            f"line {at}: the point in {cell} may mark decimals or thousands; "
            "save with no mark for thousands, or with decimal points and commas between the cells"
        )


def _values(cells: Sequence[str]) -> Array:
    """Whole numbers stay exact."""
    if all(re.fullmatch(r"[-+]?\d{1,20}", cell) for cell in cells):
        whole = list(map(int, cells))
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
                return np.array(whole, dtype)
    return np.array([float(cell.replace(",", ".")) for cell in cells])
