"""Files of samples: .npy, .npz, ONNX .pb, and text with one sample in each row."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from ..errors import Error, about
from ..types import Array, Shape
from .text_rows import read_rows

_TEXT = {".csv": ",", ".tsv": "\t", ".dat": " ", ".txt": " "}


def read_samples(path: Path, shapes: Mapping[str, Shape]) -> Any:
    """What `predict` takes. A row of text holds one sample of each input, flat, in the order of the ports."""
    suffix = path.suffix.lower()
    with about(path):
        if suffix in _TEXT:
            sizes = [math.prod(shape) for shape in shapes.values()]
            parts = np.split(read_rows(path, shapes), np.cumsum(sizes)[:-1], axis=1)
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
