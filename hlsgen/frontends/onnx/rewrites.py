"""Rewrites functions that undo each other. Between them lie values that no fixed-point type holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from ...onnx_tools import tensor_values
from ...types import Array
from .fold import CONTRIB, is_standard
from .written_out import OWN_DOMAIN

_RISING = ("Sigmoid", "Tanh", "Exp", "Softplus", "Erf")
_SOFTMAXES = ("Softmax", "LogSoftmax")
_FAR_END = 2.0**62
_ONE_AXIS_FROM = 13
"""Before that opset, a Softmax spans all axes from its own on."""


def rewritten(graph: onnx.GraphProto, known: Mapping[str, Array], opset: int) -> list[onnx.NodeProto]:
    """Each node keeps its name and its result. Those that it now skips stay, unless they could not be built."""
    rewriter = _Rewriter(known, opset)
    nodes = [rewriter.rewrite(_as_standard(node)) for node in graph.node]
    unread = rewriter.unbuildable - {*(x.name for x in graph.output), *(name for node in nodes for name in node.input)}
    return [node for node in nodes if unread.isdisjoint(node.output)]


def _as_standard(node: onnx.NodeProto) -> onnx.NodeProto:
    """Those of onnxruntime's own operators that ONNX has taken over since."""
    if node.domain == CONTRIB and node.op_type in ("QuantizeLinear", "DequantizeLinear", "Gelu"):
        return _like(node, node.op_type, node.input, node)
    if node.domain == CONTRIB and node.op_type == "FastGelu" and len(node.input) == 1:
        return onnx.helper.make_node("Gelu", node.input, node.output, node.name, approximate="tanh")
    return node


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
        self.unbuildable: set[str] = set()

    def rewrite(self, node: onnx.NodeProto) -> onnx.NodeProto:
        if is_standard(node) and node.output:
            rule = {"Log": self._logarithm, "Div": self._quotient, "ArgMax": self._place, "ArgMin": self._place}
            rule["ScatterElements"] = self._extreme_of_updates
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
        return [int(axis) for axis in self._constant(total.input[1]).ravel()]

    def _constant(self, tensor: str) -> Array:
        """Empty if it is not written out."""
        maker = self._makers.get(tensor)
        value = _attribute(maker, "value") if maker and maker.op_type == "Constant" else None
        return np.asarray(self._known.get(tensor, ())) if value is None else tensor_values(value)

    def _before_scaling(self, tensor: str) -> str:
        """Before the gains above zero and the offsets that all values share."""
        while maker := self._maker(tensor, "Identity", "Mul", "Div", "Add", "Sub"):
            if maker.op_type != "Identity":
                number = self._constant(maker.input[-1])
                is_number = number.shape in ((), (1,)) and number.dtype.kind == "f" and np.isfinite(number).all()
                if not is_number or (maker.op_type in ("Mul", "Div") and number <= 0):
                    break
            tensor = maker.input[0]
        return tensor

    def _place(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """The largest value is at the same place before a rising function."""
        operand, usual_axis = node.input[0], -1 if self._opset >= _ONE_AXIS_FROM else 1
        while maker := self._maker(self._before_scaling(operand), *_RISING, *_SOFTMAXES):
            if maker.op_type in _SOFTMAXES and _attribute(maker, "axis", usual_axis) != _attribute(node, "axis", 0):
                break
            operand = maker.input[0]
        return _like(node, node.op_type, [operand], node) if operand != node.input[0] else None

    def _extreme_of_updates(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """For PyTorch's `include_self=False`, a first scatter puts the far end of float32 where the updates will go."""
        sign, first = (
            {b"max": -1, b"min": 1}.get(_attribute(node, "reduction")),
            self._maker(node.input[0], node.op_type),
        )
        if not (sign and first and len(first.input) == len(node.input) == 3 and first.input[1] == node.input[1]):
            return None
        overwrites = _attribute(first, "reduction", b"none") in (b"none", b"min" if sign < 0 else b"max")
        maker = self._makers.get(first.input[2])
        value = _attribute(maker, "value") if maker and maker.op_type in ("Constant", "ConstantOfShape") else None
        ends = self._known.get(first.input[2], np.zeros(1)) if value is None else tensor_values(value)
        is_far = (sign * ends.astype(np.float64) >= _FAR_END).all()
        if not (overwrites and is_far and _attribute(first, "axis", 0) == _attribute(node, "axis", 0)):
            return None
        self.unbuildable.add(first.output[0])
        result = _like(node, node.op_type, [first.input[0], *node.input[1:]], node)
        result.domain = OWN_DOMAIN
        result.attribute.append(onnx.helper.make_attribute("include_self", 0))
        return result
