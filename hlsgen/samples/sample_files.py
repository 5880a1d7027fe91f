"""Files of samples: .npy, .npz, ONNX .pb, and text with one sample in each row."""

import math
import re
import zipfile
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from ..errors import Error, about
from ..types import Array, Shape
from .header import check_is_header, check_not_column_numbers, column_order

_TEXT = {".csv": ",", ".tsv": "\t", ".dat": " ", ".txt": " "}
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_REMARK = re.compile(r"\s*#(?![A-Z][A-Z/0]*[!?]|N/A|#+[,;\t])")  # but not a spreadsheet's #DIV/0!
_TRUTH = {"true": "1", "false": "0"}


def read_samples(path: Path, shapes: Mapping[str, Shape]) -> Any:
    """What `predict` takes. A row of text holds one sample of each input, flat, in the order of the ports."""
    suffix = path.suffix.lower()
    with about(path):
        if suffix in _TEXT:
            sizes = [math.prod(shape) for shape in shapes.values()]
            parts = np.split(_read_rows(path, shapes), np.cumsum(sizes)[:-1], axis=1)
            return {name: part.reshape(-1, *shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
        if suffix == ".pb":
            return _read_tensor(path)
        if suffix not in (".npy", ".npz"):
            raise Error(f"{suffix or 'no suffix'} is not a known kind of data; use .npy, .npz, .pb, {', '.join(_TEXT)}")
        try:
            with path.open("rb") as file:
                loaded = np.load(file, allow_pickle=False)
                arrays = loaded if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, MemoryError, zipfile.BadZipFile):
            raise Error("this is no numpy file of plain numbers, or it is cut short; save it with numpy.save") from None
        return next(iter(arrays.values())) if isinstance(arrays, dict) and len(arrays) == len(shapes) == 1 else arrays


def _read_tensor(path: Path) -> Array:
    import onnx
    from google.protobuf.message import DecodeError

    from ..onnx_tools import tensor_values

    try:
        return tensor_values(onnx.load_tensor_from_string(path.read_bytes()))
    except DecodeError:
        raise Error("this is no ONNX tensor, or it is cut short; save it again") from None


def _cells(line: str, separator: str) -> list[str]:
    """Commas separate only where nothing else does, and are decimal commas otherwise."""
    cells = [cell.strip("\"' \t\u00a0").lower() for cell in re.split(separator, line.strip(" "))]
    while cells and not cells[-1]:
        cells.pop()
    return [_TRUTH.get(cell, cell).replace("\u2212", "-") for cell in cells]


def _read_rows(path: Path, shapes: Mapping[str, Shape]) -> Array:
    width = sum(map(math.prod, shapes.values()))
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Error("this is not UTF-8 text; save it as UTF-8") from None
    # numpy.savetxt writes its header as a remark.
    remarks = [line.lstrip("# \t") for line in takewhile(_REMARK.match, text.splitlines())]
    lines = [
        (at, line) for at, line in enumerate(text.splitlines(), 1) if line.strip(',;|\t" ') and not _REMARK.match(line)
    ]
    if not lines:
        raise Error("the file holds no samples")
    marks = [mark for mark in (";", "\t", r"\|", ",", r"\s+") if len(_cells(lines[-1][1], mark)) == width]
    separator = marks[0] if marks else r"\s*[;,|\t]\s*|\s+"
    rows: list[list[str]] = []
    order = None
    if remarks and len(names := _cells(remarks[-1], separator)) == width and not any(map(_NUMBER.fullmatch, names)):
        with about(f"line {len(remarks)}"):
            order = column_order(names, shapes)
    for at, line in lines:
        cells = _cells(line, separator)
        bad = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
        if not rows and len(cells) == width + 1 and not cells[0]:
            raise Error(
                f"line {at}: the first column has no name, and may number the rows; remove it (pandas: index=False)"
            )
        if not rows and bad and (len(bad) == len(cells) or (len(cells) != width and 2 * len(bad) >= len(cells))):
            if len(cells) == width:
                with about(f"line {at}"):
                    check_is_header(cells)
                    order = column_order(cells, shapes)
            elif re.match(r"[-+]?0x[0-9a-f]", cells[0]):
                raise Error(f"line {at}: {cells[0]!r} looks hexadecimal; write decimal numbers")
            continue  # a title or a header
        if bad and len(cells) <= width:
            raise Error(f"line {at}: {bad[0]!r} is not a number; give one number in every cell")
        if len(cells) != width:
            raise Error(f"line {at} has {len(cells)} values, and one sample has {width}; give one sample in each row")
        rows.append(cells)
    if not rows:
        raise Error("the file holds no rows of numbers")
    flat = [cell for row in rows for cell in row]
    with_commas = [cell for cell in flat if "," in cell]
    if with_commas and all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in with_commas):
        raise Error(f"the comma in {with_commas[0]} may mark decimals or thousands; save with decimal points only")
    if order is None:
        check_not_column_numbers(rows)
    whole = all(re.fullmatch(r"[-+]?\d{1,20}", cell) for cell in flat)
    values = np.array(list(map(int, flat))) if whole else np.empty(0)
    if whole and values.dtype.kind not in "iu" and all(0 <= int(cell) < 1 << 64 for cell in flat):
        values = np.array(list(map(int, flat)), np.uint64)
    if values.dtype.kind not in "iu":
        values = np.array([float(cell.replace(",", ".")) for cell in flat])
    table = values.reshape(-1, width)
    return table if order is None else table[:, order]


def check_output_path(path: Path, outputs: int) -> None:
    suffixes = (".npz", *_TEXT) + (".npy",) * (outputs == 1)
    if path.suffix.lower() not in suffixes or not path.parent.is_dir():
        raise Error(
            f"{path}: results of this model go to a file in an existing folder, ending in {', '.join(suffixes)}"
        )


def write_samples(file: BinaryIO, suffix: str, results: Mapping[str, Array], samples: int) -> None:
    if suffix in _TEXT:
        parts = [(values + np.uint8(0)).reshape(samples, -1).tolist() for values in results.values()]
        for row in zip(*parts, strict=True):
            file.write(_TEXT[suffix].join(str(value) for part in row for value in part).encode() + b"\n")
    elif suffix == ".npy":
        # Given a real file, numpy writes through a buffer of C's, and can miss a full disk.
        np.save(SimpleNamespace(write=file.write), next(iter(results.values())))
    else:
        # numpy.savez takes names as keywords, and so cannot take them all.
        with zipfile.ZipFile(file, "w") as archive:
            for name, values in results.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values)
