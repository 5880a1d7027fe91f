"""ONNX operators that copy."""

import math

import numpy as np

from ....errors import Error
from ....graph import copy
from ....graph.node import Node, axes_of, axis_of, check_shape
from ....graph.real import RealTensor
from ....lowering import tensors
from ....lowering.arithmetic import materialize
from ..registry import Call, Value, operator


@operator("Slice", limits="Constant bounds; any step.")
def slice_(call: Call) -> RealTensor:
    shape, starts, ends = call.value().shape, call.integers("starts", 1, True), call.integers("ends", 2, True)
    axes = axes_of(call.integers("axes", 3) or range(len(starts)), len(shape))
    steps = call.integers("steps", 4) or (1,) * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(steps):
        raise Error("its starts, ends, axes and steps differ in length")
    key = [slice(None)] * len(shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # ONNX clamps a start before the beginning to 0, also where Python would give nothing.
        key[axis] = slice(max(start, -shape[axis]), end, step)
    return call.move(lambda x: copy.index(x, tuple(key)))


@operator("Split", limits="Constant sizes.")
def split(call: Call) -> list[Value]:
    value, count = call.value(), call.output_count
    axis = axis_of(call.get("axis", 0), len(value.shape))
    size, part = value.shape[axis], -(-value.shape[axis] // count)
    sizes = call.integers("split", 1) or (part,) * (count - 1) + (size - part * (count - 1),)
    if sum(sizes) != size or len(sizes) != count or min(sizes) < 0 or call.get("num_outputs", count) != count:
        raise Error(f"sizes {sizes} do not cut an axis of {size} into {call.get('num_outputs', count)} outputs")
    # An empty part needs no hardware. Whatever cannot do without its values refuses it.
    empty = np.empty((*value.shape[:axis], 0, *value.shape[axis + 1 :]), call.dtypes[0])
    parts = np.split(np.arange(size), np.cumsum(sizes)[:-1])
    return [value.moved(copy.remap(value.node, {axis: at})) if at.size else empty for at in parts]


@operator("Concat")
def concat(call: Call) -> RealTensor:
    like = next((value.node for value in call.inputs if isinstance(value, RealTensor)), None)
    values = [
        call.value(at, like) for at, value in enumerate(call.inputs) if value is not None and 0 not in value.shape
    ]
    return tensors.concatenate(values, call.required("axis"))


IGNORING_INFINITY = {-np.inf: {"MaxPool", "GlobalMaxPool", "ReduceMax"}, np.inf: {"ReduceMin"}}
"""The operators to which the end of a type's range is as good as that infinity."""
_NEGLIGIBLE_EXPONENT = 32


@operator(
    "Pad",
    limits="Constant pads and value; all modes. An infinity only before what ignores it.",
    mode=("constant", "reflect", "edge", "wrap"),
)
def pad(call: Call) -> RealTensor | Node:
    value, pads, mode = call.value(), call.integers("pads", 1, True), call.get("mode", "constant")
    axes = axes_of(call.integers("axes", 3) or range(len(value.shape)), len(value.shape))
    if len(pads) != 2 * len(axes):
        raise Error(f"it has {len(pads)} pads for {len(axes)} axes; it needs two for each")
    widths = np.zeros((len(value.shape), 2), np.int64)
    widths[list(axes)] = np.reshape(pads, (2, -1)).T
    if mode != "constant":
        return call.move(lambda x: copy.pad(x, widths, mode))
    fill = call.scalar("value", 2)
    if fill is None or not fill.any():
        return tensors.pad_with_zeros(value, widths)
    if value.node.type.kind != "float" and np.isinf(fill) and set(call.readers) <= IGNORING_INFINITY[float(fill)]:
        return tensors.pad_with_infinity(value, widths, int(np.sign(fill)))
    x = materialize(value)
    if x.type.kind != "float" and fill == -np.inf and set(call.readers) == {"Softmax"}:
        fill = np.array(math.floor(x.low * 2.0**-x.type.fraction) - _NEGLIGIBLE_EXPONENT)
    if x.type.kind == "float":
        return copy.pad(x, widths, mode, fill.item())
    if np.isinf(fill):
        raise copy.infinite_pad_error(fill.item())
    x, code = copy.with_room_for(x, call.constant_tensor(fill))
    return copy.pad_with_code(x, widths, code)


@operator("Tile", limits="Constant repeats.")
def tile(call: Call) -> RealTensor:
    repeats = call.integers("repeats", 1, True)
    if len(repeats) != len(call.value().shape):
        raise Error(f"repeats {repeats} do not fit shape {call.value().shape}; ONNX takes one for each axis")
    return call.move(lambda x: copy.tile(x, repeats))


@operator("Expand", limits="Constant shape.")
def expand(call: Call) -> RealTensor:
    sizes = call.integers("shape", 1, True)
    check_shape(sizes)
    return call.move(lambda x: copy.broadcast_to(x, copy.joint_shape(x.shape, sizes)))
