"""Runs a model as its author means it, from the file that a project keeps of it."""

from ...graph.layers import ModelGraph
from ...lowering.precision.comparison import SourceModel
from ...store.contents import MEANING_FILE
from .meaning import Meaning


def open_source(file: str, data: bytes, graph: ModelGraph) -> SourceModel:
    """It can give the outputs of that graph, and its layers' results."""
    parameters = {
        name: each.values if each.is_weights else each.node.type.values(each.codes)
        for name, each in graph.parameters.items()
    }
    if file == MEANING_FILE:
        return Meaning(data, parameters)
    from .onnx_model import OnnxModel  # slow to import

    return OnnxModel(data, [layer.tensor for layer in graph.layers.values() if layer.tensor], parameters)
