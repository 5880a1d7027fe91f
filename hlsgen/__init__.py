"""Turns a model into an HLS C++ project with a bit-exact numpy model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DeadlockError, DesignWarning, Error, MismatchError, ToolError

if TYPE_CHECKING:
    from .frontends.builder import Input, Model, Parameter, Tensor, concatenate, copy, copy_channels
    from .frontends.functions import hypot, maximum, minimum, where
    from .frontends.indexing import (
        argtop_k,
        one_hot,
        scatter,
        scatter_along_axis,
        scatter_nd,
        take,
        take_along_axis,
        take_nd,
        top_k,
    )
    from .permute_config import permute_config_gen
    from .pipeline import convert
    from .project import Project, load

__version__ = "0.1.0"
__all__ = [
    "DeadlockError",
    "DesignWarning",
    "Error",
    "Input",
    "MismatchError",
    "Model",
    "Parameter",
    "Project",
    "Tensor",
    "ToolError",
    "argtop_k",
    "concatenate",
    "convert",
    "copy",
    "copy_channels",
    "hls4ml_plugin",
    "hypot",
    "load",
    "maximum",
    "minimum",
    "one_hot",
    "permute_config_gen",
    "scatter",
    "scatter_along_axis",
    "scatter_nd",
    "take",
    "take_along_axis",
    "take_nd",
    "top_k",
    "where",
]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    **dict.fromkeys(
        ["Input", "Model", "Parameter", "Tensor", "concatenate", "copy", "copy_channels"], ".frontends.builder"
    ),
    **dict.fromkeys(["take", "take_along_axis", "take_nd", "one_hot", "top_k", "argtop_k"], ".frontends.indexing"),
    **dict.fromkeys(["scatter", "scatter_along_axis", "scatter_nd"], ".frontends.indexing"),
    **dict.fromkeys(["hypot", "maximum", "minimum", "where"], ".frontends.functions"),
    **dict.fromkeys(["Project", "load"], ".project"),
    "convert": ".pipeline",
    "permute_config_gen": ".permute_config",
}


def __getattr__(name: str) -> Any:
    if name == "hls4ml_plugin":
        return import_module(".hls4ml_plugin", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'hlsgen' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
