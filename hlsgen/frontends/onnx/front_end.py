"""An ONNX or QONNX model as a front end."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx

from ...errors import Error
from ...graph.layers import ModelGraph
from ...lowering.precision.parameters import Given
from ...lowering.precision.policy import Precision
from ...options import Options
from ...store.contents import SOURCE_FILE
from ...types import Shape
from ..layer_patterns import LayerNames
from .model_file import input_shapes, name_of, open_model, opset_of
from .parameters import find_parameters, make_inputs
from .reader import Reader
from .structure import Structure
from .unrolling import unroll
from .versions import up_to_date
from .written_out import write_out


class OnnxFrontEnd:
    source_file = SOURCE_FILE

    def __init__(self, model: Any, dims: Mapping[str, int]) -> None:
        if not isinstance(model, Path | onnx.ModelProto):
            raise Error(
                f"a {type(model).__name__} is no model; give a path, an ONNX model, a ModelWrapper, a Keras 3 model, "
                "a torch.nn.Module or an hlsgen.Model"
            )
        files: list[Path] = []
        proto = open_model(model, files)
        self.shapes: Mapping[str, Shape] = input_shapes(proto, dims)
        unroll(proto := up_to_date(proto, self.shapes), self.shapes)
        self.files: Sequence[Path] = files
        self.layers: Sequence[LayerNames] = [
            LayerNames((name_of(node), *filter(None, node.output)), node.op_type) for node in proto.graph.node
        ]
        self._model = Structure(proto, self.shapes)
        self._source = b""

    def find_parameters(self, options: Options) -> Mapping[str, Given]:
        if found := find_parameters(self._model, options):
            make_inputs(self._model.proto.graph, found)
            shapes = {**self.shapes, **{name: each.values.shape for name, each in found.items()}}
            self._model = Structure(self._model.proto, shapes)
        return found

    def read(self, precision: Precision) -> ModelGraph:
        reader = Reader(self._model, precision)
        graph = reader.read()
        self._tensors, self._constants = reader.described(), reader.constants()
        return graph

    def source(self) -> bytes:
        """The model as it was read, with what qonnx's executor needs: every tensor's shape and every opset."""
        if self._source:
            return self._source
        proto, outputs = onnx.ModelProto(), self._model.outputs
        proto.CopyFrom(self._model.proto)
        self._tensors |= write_out(proto.graph, self._constants, self._tensors)

        def info(name: str) -> onnx.ValueInfoProto:
            dtype, shape = self._tensors[name]
            return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(dtype), shape)

        inner = sorted(name for name in self._tensors if name not in self._model.shapes and name not in outputs)
        for field, names in (("input", list(self._model.shapes)), ("output", outputs), ("value_info", inner)):
            proto.graph.ClearField(field)
            getattr(proto.graph, field).extend(map(info, names))
        proto.graph.ClearField("quantization_annotation")
        for domain in sorted({node.domain for node in proto.graph.node} - {each.domain for each in proto.opset_import}):
            proto.opset_import.append(onnx.helper.make_opsetid(domain, opset_of(proto, domain)))
        self._source = bytes(proto.SerializeToString(deterministic=True))
        return self._source
