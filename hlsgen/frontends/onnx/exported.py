"""A framework's model, once its exporter has made QONNX of it."""

from ...errors import Error
from ...graph.layers import ModelGraph
from ...lowering.precision.policy import Precision
from ..exporters import Export
from .front_end import OnnxFrontEnd


class ExportedFrontEnd(OnnxFrontEnd):
    def __init__(self, export: Export) -> None:
        super().__init__(export.model, {})
        used = {layer.names[0] for layer in self.layers}
        self.layers = [layer for layer in export.layers if layer.names[0] in used]

    def read(self, precision: Precision) -> ModelGraph:
        """A refusal names the layer that the user knows."""
        try:
            return super().read(precision)
        except Error as error:
            message = str(error)
            for layer in self.layers:
                for node in (layer.names[0], *(layer.parts or ())):
                    whose = f"layer {layer.names[-1]!r} ({layer.operator})"
                    message = message.replace(f"node {node!r} (", f"{whose}, in its node {node!r} (")
            raise type(error)(message) from None
