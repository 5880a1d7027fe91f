"""What is known of an ONNX graph before any node is built: who reads each tensor, and which are constant."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import onnx

from ...onnx_tools import tensor_values
from ...types import Shape
from .fold import SHAPE_READERS, can_fold, is_qonnx
from .model_file import annotated_types, opset_of
from .operators.quantize import ROUNDERS
from .registry import OPERATORS
from .rewrites import rewritten


def group_of(node: onnx.NodeProto) -> str | None:
    return OPERATORS[node.op_type].counts_as if node.op_type in OPERATORS else None


class Structure:
    def __init__(self, proto: onnx.ModelProto, shapes: Mapping[str, Shape]) -> None:
        self.proto, self.shapes = proto, shapes
        self.annotated = annotated_types(proto)
        self.has_qonnx = any(map(is_qonnx, proto.graph.node))
        self.known = {each.name: tensor_values(each) for each in proto.graph.initializer}
        self.scales = {
            name: np.array(2.0**-type.fraction)
            for name, type in self.annotated.items()
            if name in self.known and not (self.known[name] * 2.0**type.fraction % 1).any()
        }
        """For the constants that are annotated with a type, its step."""
        self.nodes = rewritten(proto.graph, self.known, opset_of(proto, ""))
        self.outputs = [info.name for info in proto.graph.output]
        self.constants = set(self.known)
        self.reading_nodes: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        self.readers: dict[str, list[tuple[str, int]]] = defaultdict(list)
        """For each tensor, the operators that need its values, and as which input. An output is read by ""."""
        for name in self.outputs:
            self.readers[name].append(("", 0))
        for node in self.nodes:
            if node.op_type in SHAPE_READERS or (can_fold(node) and self.constants >= set(filter(None, node.input))):
                self.constants.update(filter(None, node.output))
                continue
            for at, name in enumerate(node.input):
                self.readers[name].append((node.op_type, at))
                self.reading_nodes[name].append(node)
        # Exporters also round when they work out a shape.
        self.is_quantized = bool(self.annotated) or any(
            group_of(node) == "quantize" and not (node.op_type in ROUNDERS and self.folds(node)) for node in self.nodes
        )

    def folds(self, node: onnx.NodeProto) -> bool:
        return not self.constants.isdisjoint(node.output)

    def only_reader(self, name: str) -> onnx.NodeProto | None:
        return self.reading_nodes[name][0] if len(self.readers[name]) == 1 and name not in self.outputs else None
