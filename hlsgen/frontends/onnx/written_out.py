"""Writes the nodes that no runtime knows as several that one does. That is their meaning, for constants and for `csim`.

They are those of hlsgen's own domains, and QONNX's quantizer with several bit widths.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from ...types import Array, distinct
from .specification import Description

OWN_DOMAIN = "hlsgen"
CHANNELS_LAST = "hlsgen.channels_last"
"""ONNX's operators on images, with axis 1 last in their input, their result and their weights."""
WRITTEN_OPSET = 20


class WrittenOut:
    """`nodes` is empty for a node that can stay as it is."""

    def __init__(self, node: onnx.NodeProto, known: Mapping[str, Array], rank: int = 0) -> None:
        """`rank` is that of the first input, unless that is known."""
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}
        self._node, self._known = node, known
        self._attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        if node.domain == CHANNELS_LAST:
            self._between_transposes(known[node.input[0]].ndim if node.input[0] in known else rank)
        elif node.op_type in ("FixedQuant", "FixedTable"):
            self._fixed_quantizer() if node.op_type == "FixedQuant" else self._table()
        elif node.op_type in ("Quant", "IntQuant") and known[node.input[3]].size > 1:
            self._by_width()
        if self.nodes:
            last = self.nodes[-1]
            last.output[0], last.name, last.doc_string = node.output[0], node.name, node.op_type

    def _add(self, op_type: str, *operands: Any, **attributes: Any) -> str:
        """Operands that are no names become constants."""
        result = f"{self._node.output[0]}/step {len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{result}/{at}" for at, each in enumerate(operands)]
        self.constants |= {
            name: np.asarray(x, np.float32) for name, x in zip(names, operands, strict=True) if not isinstance(x, str)
        }
        self.nodes.append(onnx.helper.make_node(op_type, names, [result], **attributes))
        return result

    def _between_transposes(self, rank: int) -> None:
        operands, first = list(self._node.input), [0, rank - 1, *range(1, rank - 1)]
        for at in range(2 if "Conv" in self._node.op_type else 1):
            operands[at] = self._add("Transpose", operands[at], perm=first)
        self._add(
            "Transpose", self._add(self._node.op_type, *operands, **self._attributes), perm=[0, *range(2, rank), 1]
        )

    def _by_width(self) -> None:
        node, widths, total = self._node, self._known[self._node.input[3]], ""
        for width in distinct(widths):
            levels = self._add(node.op_type, *node.input[:3], width, domain=node.domain, **self._attributes)
            own = self._add("Mul", levels, widths == width)
            total = self._add("Add", total, own) if total else own

    def _table(self) -> None:
        place = self._add("Floor", self._add("Mul", self._node.input[0], 2.0 ** self._attributes["fraction"]))
        last = len(self._known[self._node.input[1]]) - 1
        place = self._add("Clip", self._add("Sub", place, self._attributes["first"]), 0, last)
        self._add("Gather", self._node.input[1], self._add("Cast", place, to=onnx.TensorProto.INT64))

    def _fixed_quantizer(self) -> None:
        signed, integer, fraction = (self._known[name].astype(np.float64) for name in self._node.input[1:])
        overflow, count = self._attributes.get("overflow", b"WRAP"), 2 ** np.maximum(signed + integer + fraction, 0)
        low = -signed * (count // 2)
        whole = self._rounded(self._add("Mul", self._node.input[0], 2**fraction))
        if overflow == b"WRAP":
            turns = self._add("Floor", self._add("Div", self._add("Sub", whole, low), count))
            whole = self._add("Sub", whole, self._add("Mul", turns, count))
        else:
            high = low + count - 1
            whole = self._add("Min", self._add("Max", whole, -signed * high if overflow == b"SAT_SYM" else low), high)
        self._add("Mul", whole, 2**-fraction)

    def _rounded(self, x: str) -> str:
        rounding = self._attributes.get("rounding", b"TRN").decode()
        if rounding in ("TRN", "RND_CONV"):
            return self._add("Floor" if rounding == "TRN" else "Round", x)
        if rounding in ("RND", "RND_MIN_INF"):
            return self._nearest(x, ties_up=rounding == "RND")
        size = self._add("Abs", x)
        whole = self._add("Floor", size) if rounding == "TRN_ZERO" else self._nearest(size, rounding == "RND_INF")
        return self._add("Mul", whole, self._add("Sign", x))

    def _nearest(self, x: str, ties_up: bool) -> str:
        return self._add("Floor", self._add("Add", x, 0.5)) if ties_up else self._add("Ceil", self._add("Sub", x, 0.5))


def write_out(
    graph: onnx.GraphProto, known: Mapping[str, Array], described: Mapping[str, Description]
) -> dict[str, Description]:
    """Changes the graph. Describes the tensors between QONNX's nodes, which qonnx's executor must be told of."""
    nodes: list[onnx.NodeProto] = []
    added: dict[str, Description] = {}
    for node in graph.node:
        steps = WrittenOut(node, known, len(described[node.input[0]][1]) if node.domain == CHANNELS_LAST else 0)
        nodes += steps.nodes or [node]
        graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in steps.constants.items())
        if node.domain.startswith("qonnx"):
            added |= {step.output[0]: described[node.output[0]] for step in steps.nodes}
    graph.ClearField("node")
    graph.node.extend(nodes)
    return added
