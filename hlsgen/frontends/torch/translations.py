"""Operations that PyTorch's exporter gets wrong."""

from typing import Any

import torch
from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.ops.core import aten_scatter_reduce


def _filled(like: Any, value: int) -> Any:
    return op.Expand(op.CastLike(op.Constant(value_int=value), like), op.Shape(like))


def _scatter_reduce(x: Any, dim: int, index: Any, src: Any, reduce: str, include_self: bool = True) -> Any:
    """For a mean, the exporter keeps the last update."""
    if reduce != "mean":
        return aten_scatter_reduce(x, dim, index, src, reduce, include_self)

    def total(own: Any, updates: Any) -> Any:
        start = own if include_self else op.ScatterElements(own, index, _filled(src, 0), axis=dim)
        return op.ScatterElements(start, index, updates, axis=dim, reduction="add")

    count = op.Max(total(_filled(x, 1), _filled(src, 1)), _filled(x, 1))
    return op.Div(total(x, src), count)


TRANSLATIONS = {torch.ops.aten.scatter_reduce.two: _scatter_reduce}
