"""ONNX operators that normalize by their input's own statistics."""

import math

import numpy as np

from ....errors import Error
from ....graph import reduce
from ....graph.copy import joint_shape
from ....graph.elementwise import divide
from ....graph.node import Node, axis_of
from ....graph.permute import moveaxis, reshape
from ....graph.real import RealTensor, pointwise
from ....lowering.arithmetic import as_multiple
from ....lowering.functions.normalization import Normalized, log_softmax, normalize
from ....types import Array, Shape
from ..registry import Call, Value, operator

_LIMITS = "Constant scale and bias. Before those, within 0.05% plus 0.0001."


def _operand(call: Call) -> tuple[Node, float]:
    """A tensor and a positive factor."""
    x, factor = as_multiple(call.value())
    return (x, factor) if factor > 0 else (call.tensor(), 1.0)


def _normalized(call: Call, x: Node, factor: float, axes: Shape) -> Normalized:
    epsilon = call.get("epsilon", 1e-5)
    if not 0 <= epsilon < math.inf:
        raise Error(f"its epsilon is {epsilon}, and must be zero or more; export the model again")
    return normalize(x, axes, epsilon, call.op_type != "RMSNormalization", call.accuracy, factor)


def _parameters(call: Call) -> tuple[Array, Array]:
    scale = call.constant(1, "scale").astype(np.float64)
    return scale, call.constant(2, "bias").astype(np.float64) if call.has(2) else np.zeros(())


def _scaled(call: Call, x: Node, scale: Array, bias: Array) -> RealTensor:
    if call.quantized:
        return RealTensor(x).then(pointwise("affine", scale, bias))
    return call.precision.normalized(RealTensor(x), scale, bias)


@operator("LayerNormalization", "RMSNormalization", limits=_LIMITS)
def layer_normalization(call: Call) -> list[Value]:
    (x, factor), parameters = _operand(call), _parameters(call)
    for name, values in zip(("scale", "bias"), parameters, strict=True):
        if joint_shape(x.shape, values.shape) != x.shape:
            raise Error(f"its {name} has shape {values.shape}, which does not broadcast to its input's, {x.shape}")
    axes = tuple(range(axis_of(call.get("axis", -1), x.rank), x.rank))
    normalized = _normalized(call, x, factor, axes)
    results: list[Value] = [_scaled(call, normalized.values, *parameters)]
    if any(call.is_read[1:]):
        total = reduce.reduce(x, "sum", axes, True)
        mean = RealTensor(divide(total, x.size // total.size, call.precision.fraction))
        results.append(mean if factor == 1 else mean.then(pointwise("affine", factor)))
    if any(call.is_read[2:]):
        results.append(RealTensor(normalized.inverse_deviation.value(call.accuracy.fraction)))
    return results


@operator("InstanceNormalization", "GroupNormalization", limits=_LIMITS)
def group_normalization(call: Call) -> RealTensor:
    (x, factor), is_grouped = _operand(call), call.op_type == "GroupNormalization"
    if x.rank < 3 - is_grouped:
        raise Error(f"an input of shape {x.shape} has too few axes; it needs a batch, channels and a spatial axis")
    x = moveaxis(x, -1, 1) if call.channels_last else x
    channels = x.shape[1]
    groups = call.required("num_groups") if is_grouped else channels
    if groups < 1 or channels % groups:
        raise Error(f"{groups} groups do not divide its {channels} channels; export the model again")
    count = groups if call.opset < 21 else channels  # before opset 21, each group has one scale and bias
    parameters = []
    for name, values in zip(("scale", "bias"), _parameters(call), strict=True):
        if values.shape != (count,):
            raise Error(f"its {name} has shape {values.shape}, but an input of shape {x.shape} needs {(count,)}")
        parameters.append(values.repeat(channels // count).reshape(-1, *(1,) * (x.rank - 2)))
    grouped = reshape(x, (x.shape[0], groups, -1, *x.shape[2:])) if groups < channels else x
    normalized = _normalized(call, grouped, factor, tuple(range(2, grouped.rank))).values
    y = _scaled(call, reshape(normalized, x.shape), *parameters)
    return y.moved(moveaxis(y.node, 1, -1)) if call.channels_last else y


@operator("LogSoftmax", limits="Within 0.001.")
def logarithmic_softmax(call: Call) -> Node:
    x = call.tensor()
    axis = axis_of(call.get("axis", -1 if call.opset >= 13 else 1), x.rank)
    return log_softmax(x, (axis,) if call.opset >= 13 else tuple(range(axis, x.rank)), call.accuracy)
