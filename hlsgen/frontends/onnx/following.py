"""Finds the gains and offsets that follow a layer with float weights, and can be folded into those."""

from collections.abc import Callable, Iterator

import numpy as np
import onnx

from ...errors import Error
from ...lowering.gains import Line, foldable, line_of
from ...types import Shape
from .fold import is_qonnx, is_standard
from .operators.network import normalization_line
from .registry import OPERATORS, Call
from .structure import Structure

_KINDS = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide"}


def following_lines(
    model: Structure, node: onnx.NodeProto, call: Call, call_of: Callable[[onnx.NodeProto], Call]
) -> list[tuple[onnx.NodeProto, Line]]:
    """A layer whose result anything else reads, or that has a type of its own, ends them."""

    def is_free(each: onnx.NodeProto) -> bool:
        return not any(call.precision.types_asked_of(each.name, *each.output))

    place = None if call.quantized or not is_free(node) else _place_of_outputs(call)
    if place is None:
        return []
    rank, axis, outputs = place
    shape = tuple(outputs if at == rank + axis else 1 for at in range(rank))
    nodes: list[onnx.NodeProto] = []

    def lines(last: onnx.NodeProto) -> Iterator[Line]:
        while (reader := model.only_reader(last.output[0])) and is_free(reader):
            if not (line := _line(reader, call_of(reader), last.output[0], shape)):
                return
            nodes.append(last := reader)
            yield line

    found = foldable(lines(node), rank, axis, outputs, call.precision.picks)
    return list(zip(nodes, found, strict=False))


def _place_of_outputs(call: Call) -> tuple[int, int, int] | None:
    """Of a layer with float weights: its result's rank, the outputs' axis from the end, and their number."""
    if call.op_type not in ("Conv", "ConvTranspose", "Gemm", "MatMul") or len(call.inputs) < 2:
        return None
    x, weights, *others = call.inputs
    if x is None or isinstance(x, np.ndarray) or not isinstance(weights, np.ndarray) or weights.dtype.kind != "f":
        return None
    if not all(each is None or isinstance(each, np.ndarray) for each in others) or weights.ndim < 2:
        return None
    rank = len(x.shape)
    if call.op_type in ("Gemm", "MatMul"):
        return (rank, -1, weights.shape[0 if call.get("transB") else 1]) if weights.ndim == 2 else None
    outputs = len(weights) if call.op_type == "Conv" else weights.shape[1] * call.get("group", 1)
    return rank, -1 if call.channels_last else 1 - rank, outputs


def _line(node: onnx.NodeProto, call: Call, operand: str, shape: Shape) -> Line | None:
    if node.op_type in _KINDS and is_standard(node) and len(node.input) == 2:
        is_first = node.input[0] != operand
        constant = call.inputs[not is_first]
        is_number = isinstance(constant, np.ndarray) and constant.dtype.kind == "f" and constant.size
        return line_of(_KINDS[node.op_type], np.asarray(constant), is_first) if is_number else None
    if node.op_type != "BatchNormalization" or node.input[0] != operand or not (is_standard(node) or is_qonnx(node)):
        return None
    try:
        OPERATORS[node.op_type].check(call.attributes)
        return normalization_line(call, shape)
    except Error:  # it is refused when its turn comes
        return None
