"""Rewrites functions that undo each other. Between them lie values that no fixed-point type holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from ...onnx_tools import tensor_values
from ...types import Array
from .fold import is_standard

_RISING = ("Sigmoid", "Tanh", "Exp", "Softplus", "Erf")
_SOFTMAXES = ("Softmax", "LogSoftmax")
_ONE_AXIS_FROM = 13
"""Before that opset, a Softmax spans all axes from its own on."""


def rewritten(nodes: Sequence[onnx.NodeProto], known: Mapping[str, Array], opset: int) -> list[onnx.NodeProto]:
    """Each node keeps its name and its result. Those that it now skips stay, for whatever else reads them."""
    rewriter = _Rewriter(known, opset)
    return [rewriter.rewrite(node) for node in nodes]


def _attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    return next((onnx.helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)


def _like(node: onnx.NodeProto, op_type: str, inputs: Sequence[str], attributes_of: onnx.NodeProto) -> onnx.NodeProto:
    result = onnx.helper.make_node(op_type, inputs, node.output, node.name)
    result.attribute.extend(attributes_of.attribute)
    return result


class _Rewriter:
    def __init__(self, known: Mapping[str, Array], opset: int) -> None:
        self._known, self._opset = known, opset
        self._makers: dict[str, onnx.NodeProto] = {}

    def rewrite(self, node: onnx.NodeProto) -> onnx.NodeProto:
        if is_standard(node) and node.output:
            rule = {"Log": self._logarithm, "Div": self._quotient, "ArgMax": self._place, "ArgMin": self._place}
            node = (node.op_type in rule and node.input and rule[node.op_type](node)) or node
            self._makers[node.output[0]] = node
        return node

    def _maker(self, tensor: str, *op_types: str) -> onnx.NodeProto | None:
        node = self._makers.get(tensor)
        return node if node and node.op_type in op_types and node.input else None

    def _sum_of_exponentials(self, tensor: str) -> tuple[onnx.NodeProto, onnx.NodeProto] | None:
        total = self._maker(tensor, "ReduceSum")
        powers = total and self._maker(total.input[0], "Exp")
        return (total, powers) if total and powers else None

    def _logarithm(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        if softmax := self._maker(node.input[0], "Softmax"):
            return _like(node, "LogSoftmax", softmax.input, softmax)
        if powers := self._maker(node.input[0], "Exp"):
            return _like(node, "Identity", powers.input, powers)
        if found := self._sum_of_exponentials(node.input[0]):
            total, powers = found
            return _like(node, "ReduceLogSumExp", [powers.input[0], *total.input[1:]], total)
        return None

    def _quotient(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        found = self._sum_of_exponentials(node.input[-1])
        if not found or found[1].output[0] != node.input[0] or not _attribute(found[0], "keepdims", 1):
            return None
        axes = self._axes(found[0])
        if len(axes) != 1 or (self._opset < _ONE_AXIS_FROM and axes != [-1]):
            return None
        return onnx.helper.make_node("Softmax", found[1].input, node.output, node.name, axis=axes[0])

    def _axes(self, total: onnx.NodeProto) -> list[int]:
        """Empty if they are not written out."""
        if len(total.input) < 2:
            return list(_attribute(total, "axes", ()))
        maker = self._makers.get(total.input[1])
        value = _attribute(maker, "value") if maker and maker.op_type == "Constant" else None
        axes = self._known.get(total.input[1], ()) if value is None else tensor_values(value)
        return [int(axis) for axis in np.ravel(axes)]

    def _place(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """The largest value is at the same place before a rising function."""
        operand, usual_axis = node.input[0], -1 if self._opset >= _ONE_AXIS_FROM else 1
        while maker := self._maker(operand, *_RISING, *_SOFTMAXES):
            if maker.op_type in _SOFTMAXES and _attribute(maker, "axis", usual_axis) != _attribute(node, "axis", 0):
                break
            operand = maker.input[0]
        return _like(node, node.op_type, [operand], node) if operand != node.input[0] else None
