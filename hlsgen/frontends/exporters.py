"""Finds the entry point that turns a framework's model into QONNX.

One in the group `hlsgen.frontends` is named for the package of the model's class, and for its file's suffix.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import Error
from ..lowering.precision.comparison import Framework
from ..options import Options
from .layer_patterns import LayerNames

if TYPE_CHECKING:
    import onnx

_GROUP = "hlsgen.frontends"
_NEVER_OPENED = {
    (".pt", ".pth", ".pt2", ".ckpt", ".pkl", ".pickle"): "such a file is a pickle, and opening one can run any code; "
    "load it yourself in Python, and pass the torch.nn.Module to hlsgen.convert with `example`",
    (".h5", ".hdf5"): "this older format of Keras can hold code; load it yourself in Python, and pass the model to "
    "hlsgen.convert, or save it as a .keras file",
}


@dataclass(frozen=True)
class Export:
    model: onnx.ModelProto
    """With the sizes of all its inputs."""
    layers: Sequence[LayerNames]
    framework: Framework
    is_checked: bool = False
    """Whether the exporter has compared it with the framework's results."""


Exporter = Callable[[Any, Options], Export]


def exporter_of(model: Any) -> Exporter | None:
    """None for ONNX. Only here is a framework imported."""
    if isinstance(model, Path):
        for suffixes, reason in _NEVER_OPENED.items():
            if model.suffix.lower() in suffixes:
                raise Error(reason)
        names = [model.suffix.lower()[1:]]
    else:
        names = [kind.__module__.partition(".")[0] for kind in type(model).__mro__]
    if names[0] in ("onnx", "qonnx"):  # looking through all packages takes a while
        return None
    found = {entry.name: entry for entry in entry_points(group=_GROUP)}
    entry = next((found[name] for name in names if name in found), None)
    return entry.load() if entry else None
