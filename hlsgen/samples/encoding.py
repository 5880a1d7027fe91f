"""Between a model's real values and the integer codes that its ports carry."""

from collections.abc import Mapping

import numpy as np

from ..errors import about
from ..graph.node import Graph, Node, Source
from ..graph.permute import inverse
from ..passes.ports import Packing
from ..quantize import Quantizer, to_codes
from ..types import Array, Shape, Type
from .number import plain_array


def is_bridged(type: Type) -> bool:
    """Whether the bridge turns floats into this type's codes itself, which is far faster than numpy."""
    return type.kind == "fixed" and type.width - type.signed <= 31


def quantizer_of(x: Node) -> Quantizer | None:
    return x.op.quantizer if isinstance(x.op, Source) else None


def encode_input(name: str, x: Node, values: Array) -> tuple[Array, int]:
    """The codes, and how many values wrapped or saturated. What the model's own quantizer clips does not count."""
    with about(f"input {name!r}"):
        if quantizer := quantizer_of(x):
            return quantizer(values).astype(x.type.code_dtype), 0
        return to_codes(values, x.type)


def encode_inputs(graph: Graph, arrays: Mapping[str, Array]) -> tuple[dict[str, Array], int]:
    encoded = {name: encode_input(name, x, arrays[name]) for name, x in graph.inputs.items()}
    return {name: codes for name, (codes, _) in encoded.items()}, sum(count for _, count in encoded.values())


def pack(samples: Array, packing: Packing, frames: int) -> Array:
    """Samples as the port carries them, with zeros up to whole beats and whole calls, as an array that C can read."""
    ordered = samples.transpose(0, *(axis + 1 for axis in packing.order))
    ordered = ordered.reshape(len(samples), *packing.shape[:-1], packing.row)
    shape = (len(samples) + -len(samples) % frames, *packing.shape)
    if ordered.shape == shape:
        return np.asarray(plain_array(ordered))
    padded = np.zeros(shape, ordered.dtype.newbyteorder("="))
    padded[tuple(map(slice, ordered.shape))] = ordered
    return padded


def unpack(carried: Array, packing: Packing, shape: Shape) -> Array:
    ordered = carried[..., : packing.row].reshape(len(carried), *(shape[axis] for axis in packing.order))
    return ordered.transpose(0, *(axis + 1 for axis in inverse(packing.order)))
