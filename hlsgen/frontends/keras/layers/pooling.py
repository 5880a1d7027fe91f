"""Pooling layers."""

from typing import Any

from ..rules import rule
from ..writer import Tensor, Writer, integers
from .products import domain_of, window_pads


@rule("keras", "MaxPooling* AveragePooling*")
def pool(w: Writer, layer: Any, x: Tensor) -> Tensor:
    window = {
        "kernel_shape": layer.pool_size,
        "strides": layer.strides,
        "pads": window_pads(layer, x, integers(layer.pool_size)),
    }
    return w.add("MaxPool" if layer.pool_mode == "max" else "AveragePool", x, domain=domain_of(layer), **window)


def over_all_pixels(w: Writer, op_type: str, layer: Any, x: Tensor) -> Tensor:
    axes = range(1, x.rank - 1) if layer.data_format == "channels_last" else range(2, x.rank)
    return w.reduced(op_type, x, axes, layer.keepdims)


@rule("keras", "GlobalMaxPooling* GlobalAveragePooling*")
def global_pool(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return over_all_pixels(w, "ReduceMax" if "Max" in type(layer).__name__ else "ReduceMean", layer, x)
