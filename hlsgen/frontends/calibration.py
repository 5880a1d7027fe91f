"""Reads the option `calibration`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Error, about
from ..samples.batch import read_batch
from ..samples.sample_files import read_samples
from ..types import Array, Shape


def read_calibration(data: Any, shapes: Mapping[str, Shape]) -> dict[str, Array]:
    if data is None:
        return {}
    with about("calibration"):
        batch = read_batch(
            read_samples(Path(data), shapes) if isinstance(data, str | os.PathLike) else data, shapes, joins=True
        )
        if not len(batch) or not all(np.isfinite(values).all() for values in batch.arrays.values()):
            raise Error("it needs at least one sample, with no NaN and no infinity")
    return batch.arrays
