"""The forms in which callers give samples and get results."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..errors import Error, about, unknown
from ..types import Array, Shape
from .number import plain_array

Form = Literal["one", "stacked", "joined"]


@dataclass(frozen=True)
class Batch:
    arrays: dict[str, Array]
    """By input, each with one leading axis of samples."""
    form: Form

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def shaped(self, values: Array) -> Array:
        """From a leading axis of samples to this batch's form. Only a first axis of size 1 can be joined along."""
        if self.form == "one":
            return values[0, ...]
        return values[:, 0] if self.form == "joined" and values.shape[1:2] == (1,) else values

    def returned(self, results: Mapping[str, Array]) -> Any:
        """Results with a leading axis of samples, in the form in which the inputs came."""
        shaped = {name: self.shaped(values) for name, values in results.items()}
        return shaped if len(shaped) > 1 else next(iter(shaped.values()))


def _stacked(data: Any, shape: Shape, joins: bool) -> tuple[Array, Form]:
    try:
        values = plain_array(data)
    except ValueError as error:
        raise Error(f"the data is no array of numbers: {error}") from None
    if values.dtype.kind not in "biuf":
        raise Error(f"the data has dtype {values.dtype}; give real numbers")
    if values.shape == shape:
        return values[None], "one"
    if values.shape[1:] == shape and values.ndim:
        return values, "stacked"
    fits_joined = shape[:1] == (1,) and values.ndim == len(shape) and values.shape[1:] == shape[1:]
    if fits_joined and joins:
        return values[:, None], "joined"
    reason = ", as this model acts on axis 0, so samples cannot be joined along it" if fits_joined else ""
    several = f"({', '.join(['N', *map(str, shape)])})"
    raise Error(f"the data has shape {values.shape}; give {shape} for one sample, or {several} for several{reason}")


def read_batch(data: Any, shapes: Mapping[str, Shape], joins: bool) -> Batch:
    if not isinstance(data, Mapping):
        if len(shapes) > 1:
            raise Error(f"the model has {len(shapes)} inputs; give a dict with the keys {list(shapes)}")
        data = dict.fromkeys(shapes, data)
    for name in data.keys() - shapes.keys():
        raise unknown("input", name, shapes)
    arrays, forms = {}, set()
    for name, shape in shapes.items():
        with about(f"input {name!r}"):
            if name not in data:
                raise Error("it has no data; every input needs some, even one that is not used")
            arrays[name], form = _stacked(data[name], shape, joins)
        forms.add((form, len(arrays[name])))
    if len(forms) > 1:
        given = {name: np.shape(data[name]) for name in shapes}
        raise Error(f"the inputs differ in their number of samples, or in how they are stacked: {given}")
    return Batch(arrays, forms.pop()[0])
