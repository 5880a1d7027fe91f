"""ONNX operators that take indices, which may come from data, or that find them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....errors import Error
from ....graph import copy
from ....graph.elementwise import constant, round_to
from ....graph.indexed import Merge
from ....graph.node import Node, axis_of
from ....graph.real import RealTensor, pointwise
from ....lowering import tensors
from ....lowering.arithmetic import as_multiple
from ....lowering.indexing import forms
from ....lowering.indexing.addresses import as_stream
from ....lowering.indexing.in_range import make_up_indices
from ....types import Array
from ..registry import Call, Value, operator

_MERGES: dict[str, Merge] = {"none": "replace", "add": "sum", "max": "max", "min": "min"}


def _indices(call: Call, at: int = 1) -> Node:
    return round_to(call.tensor(at), 0, "TRN_ZERO")


def _times(x: Node, factor: Array | float) -> RealTensor:
    return RealTensor(x) if np.all(factor == 1) else RealTensor(x).then(pointwise("affine", factor))


def _table(call: Call) -> RealTensor:
    """What is gathered from, in a form whose code 0 is a real zero wherever it comes to lie."""
    value, scale = call.operand(0), call.scales[0]
    if isinstance(value, np.ndarray) and scale is not None and scale.min() == scale.max():
        codes = np.rint(value / scale).astype(np.int64)
        return _times(as_stream(constant(codes, 0, codes.shape)), float(scale.max()))
    value = call.value()
    if all(size == 1 for size in value.parameter_shape) and not value.source_values(np.zeros(1)).any():
        return value
    return _times(*as_multiple(value))


def _gathered(call: Call, gather: Callable[[Node, Node], Node]) -> RealTensor:
    table, indices = _table(call), _indices(call)
    result = gather(table.node, indices)
    make_up_indices(call.precision.samples, result, [table.node, indices])
    return replace(table.moved(table.node), node=result)


@operator("Gather", counts_as="copy")
def gather(call: Call) -> RealTensor:
    indices, axis = call.operand(1), call.get("axis", 0)
    if isinstance(indices, np.ndarray):
        return call.move(lambda x: copy.take(x, indices, axis))
    return _gathered(call, lambda x, at: forms.take(x, at, axis))


@operator("GatherND", counts_as="copy")
def gather_nd(call: Call) -> RealTensor:
    indices, batch_axes = call.operand(1), call.get("batch_dims", 0)
    if isinstance(indices, np.ndarray):
        return call.move(lambda x: forms.take_nd(x, _indices(call), batch_axes))
    return _gathered(call, lambda x, at: forms.take_nd(x, at, batch_axes))


@operator("GatherElements", counts_as="copy")
def gather_elements(call: Call) -> RealTensor:
    return _gathered(call, lambda x, at: forms.take_along_axis(x, at, call.get("axis", 0)))


def _with_one_factor(call: Call) -> tuple[Node, Node, float]:
    """The data and the updates, and a positive factor that stays pending on both. Zeros have every factor."""
    given = call.operand(0), call.operand(2)
    like = next((x.node for x in given if isinstance(x, RealTensor)), None)
    values = call.value(0, like), call.value(2, like)
    (x, x_factor), (updates, factor) = map(as_multiple, values)
    if factor > 0 and (x_factor == factor or x.low == x.high == 0):
        return x, updates, factor
    x, updates = (
        as_multiple(each)[0] if not each.pending else call.tensor(at) for at, each in zip((0, 2), values, strict=True)
    )
    return x, updates, 1


@operator("ScatterND", "ScatterElements", "Scatter", limits="No products.", counts_as="reduce", reduction=(*_MERGES,))
def scatter(call: Call) -> RealTensor:
    (x, updates, factor), indices, merge = (
        _with_one_factor(call),
        _indices(call),
        _MERGES[call.get("reduction", "none")],
    )
    if call.op_type == "ScatterND":
        result = forms.scatter_nd(x, indices, updates, merge)
    else:
        includes_own = call.get("include_self", 1)  # which only rewrites.py sets
        result = forms.scatter_along_axis(x, indices, updates, call.get("axis", 0), merge, includes_own)
    make_up_indices(call.precision.samples, result, [x, indices, updates])
    return _times(result, factor)


@operator("OneHot", limits="Constant depth and values. An index out of range sets none, as ONNX says.")
def one_hot(call: Call) -> RealTensor:
    indices, (depth,), values = _indices(call, 0), call.integers("depth", 1, True), call.constant(2, "values")
    if values.shape != (2,):
        raise Error(f"its values have shape {values.shape}; ONNX takes one for off and one for on")
    is_hot = forms.one_hot(indices, depth, call.get("axis", -1), is_checked=False)
    make_up_indices(call.precision.samples, is_hot, [indices])
    call.result_dtype = values.dtype
    return call.run("Where", RealTensor(is_hot), np.asarray(values[1]), np.asarray(values[0]))


@operator("TopK", limits="Constant k, up to 1,024. Always sorted, and of equal values the first comes first.")
def top_k(call: Call) -> list[Value]:
    axis, (k,) = axis_of(call.get("axis", -1), len(call.value().shape)), call.integers("k", 1, True)
    value, largest = tensors.in_order_along(call.value(), (axis,)), bool(call.get("largest", 1))
    # A function that is flat somewhere makes ties of codes that differ.
    x, factor = as_multiple(call.value())
    places = forms.top_k(x if factor > 0 else call.tensor(), k, axis, largest, gives_indices=True)
    call.result_dtypes = [call.dtypes[0], np.dtype(np.int64)]
    return [replace(value, node=forms.top_k(value.node, k, axis, largest, gives_indices=False)), RealTensor(places)]
