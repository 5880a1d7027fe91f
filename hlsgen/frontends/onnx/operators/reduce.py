"""ONNX operators that reduce."""

from dataclasses import replace

import numpy as np

from ....errors import Error
from ....graph import reduce
from ....graph.elementwise import cast, round_to
from ....graph.logic import absolute
from ....graph.node import Node, axes_of
from ....graph.permute import squeeze
from ....graph.real import RealTensor, pointwise
from ....lowering import tensors
from ....lowering.arithmetic import as_multiple, materialize
from ....lowering.functions.normalization import log_sum_exp, sum_of_squares
from ....types import Shape
from ..registry import Call, operator
from .functions import power_of

_KINDS = {"Sum": "sum", "Mean": "mean", "Max": "max", "Min": "min", "AveragePool": "mean", "MaxPool": "max"}


def _mean(call: Call, x: Node, axes: Shape) -> Node:
    """A mean of integers is truncated. If they were cast to float first, it gets the fraction of `precision`."""
    if call.on_integers:
        return round_to(reduce.mean(x, axes, True), 0, "TRN_ZERO")
    if x.type.fraction == 0 < call.precision.fraction and x.type.kind != "float":
        width = min(x.type.integer + call.precision.fraction, max(x.type.width, 40))
        x = cast(x, replace(x.type, width=width, kind="fixed"))
    return reduce.mean(x, axes, True, call.precision.layer)


def _reduced(call: Call, axes: Shape, keepdims: bool) -> RealTensor:
    value, kind = call.value(), _KINDS[call.op_type.removeprefix("Reduce").removeprefix("Global")]
    if kind in ("max", "min"):
        value = tensors.in_order_along(value, axes)
        result = replace(value, node=reduce.reduce(value.node, "max" if kind == "max" else "min", axes, True))
    elif call.quantized and not call.on_integers and value.node.type.kind != "float":
        result = tensors.total(value, axes, mean=kind == "mean")
    elif kind == "sum":
        result = RealTensor(reduce.reduce(materialize(value), "sum", axes, True))
    else:
        result = RealTensor(_mean(call, materialize(value), axes))
    return result if keepdims else result.moved(squeeze(result.node, axes))


@operator("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", limits="Constant axes.")
def reduce_axes(call: Call) -> RealTensor:
    rank, axes = len(call.value().shape), call.integers("axes", 1)
    if not axes and call.get("noop_with_empty_axes"):
        return call.value()
    return _reduced(call, axes_of(axes or range(rank), rank), call.get("keepdims", 1))


@operator("ReduceL1", "ReduceSumSquare", limits="Constant axes.")
@operator("ReduceL2", limits="Constant axes. Within 0.05% plus 0.00002.")
def norm(call: Call) -> RealTensor:
    rank, listed = len(call.value().shape), call.integers("axes", 1)
    axes = axes_of(listed or range(0 if call.get("noop_with_empty_axes") else rank), rank)
    x, factor = as_multiple(call.value())
    if call.op_type == "ReduceL1":
        total, factor = reduce.reduce(absolute(x), "sum", axes, True), abs(factor)
    else:
        total, factor = sum_of_squares(x, axes, abs(factor) or 1), factor**2
    result = RealTensor(total if call.get("keepdims", 1) else squeeze(total, axes))
    result = result if factor == 1 else result.then(pointwise("affine", factor))
    if call.op_type != "ReduceL2":
        return result
    if call.on_integers:
        raise Error("the root of integers is not supported; cast them to float first")
    return power_of(call, result, 0.5)


@operator("ReduceLogSumExp", limits="Constant axes. Within 0.001.")
def logarithm_of_sum(call: Call) -> Node:
    if call.on_integers:
        raise Error("the logarithm of integers is not supported; cast them to float first")
    x, listed = call.tensor(), call.integers("axes", 1)
    axes = axes_of(listed or range(0 if call.get("noop_with_empty_axes") else x.rank), x.rank)
    result = log_sum_exp(x, axes, call.accuracy)
    return result if call.get("keepdims", 1) else squeeze(result, axes)


@operator("GlobalAveragePool", "GlobalMaxPool")
def global_pool(call: Call) -> RealTensor:
    if len(call.value().shape) < 3:
        raise Error(
            f"an input of shape {call.value().shape} has no spatial axis; reduce it with ReduceMean or ReduceMax"
        )
    return _reduced(call, tuple(range(2, len(call.value().shape))), True)


@operator("ArgMax", "ArgMin")
def arg_reduce(call: Call) -> Node:
    x, factor = as_multiple(call.value())
    call.result_dtype = np.dtype(np.int64)
    return reduce.arg_reduce(
        x if factor > 0 else call.tensor(),
        "argmax" if call.op_type == "ArgMax" else "argmin",
        call.get("axis", 0),
        bool(call.get("keepdims", 1)),
        bool(call.get("select_last_index", 0)),
    )
