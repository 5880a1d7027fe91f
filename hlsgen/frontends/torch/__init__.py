"""A torch.nn.Module, with those of Brevitas, as QONNX. PyTorch's and Brevitas's own exporters do the tracing."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...errors import Error
from ...options import Options
from ..exporters import Export


def export(model: Any, options: Options) -> Export:
    if isinstance(model, Path):
        raise Error("no file of PyTorch is opened; pass the torch.nn.Module to hlsgen.convert, with `example`")
    if not find_spec("onnxscript"):
        raise Error(
            "PyTorch's exporter needs onnxscript; install hlsgen's extra `torch`, as in `pip install '.[torch]'`"
        )
    from .module import export_module

    if options.dims:
        raise Error("the sizes of a torch.nn.Module's inputs are those of `example`; leave `dims` out")
    return export_module(model, options.example, any(layer.runtime_weights for layer in options.layers.values()))
