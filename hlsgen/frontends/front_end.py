"""What `read` needs of each kind of model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from ..graph.layers import ModelGraph
from ..lowering.precision.parameters import Given
from ..lowering.precision.policy import Precision
from ..options import Options
from ..types import Shape
from .layer_patterns import LayerNames


class FrontEnd(Protocol):
    layers: Sequence[LayerNames]
    shapes: Mapping[str, Shape]
    """Of the inputs."""
    files: Sequence[Path]
    """That were read beside the model's own."""
    source_file: str
    """Where a project keeps what `source` gives."""

    def find_parameters(self, options: Options) -> Mapping[str, Given]:
        """It is called once, before `read`. That then gives them among the inputs."""

    def read(self, precision: Precision) -> ModelGraph:
        """It may be called again, with other choices of types."""

    def source(self) -> bytes | None:
        """After `read`, what `open_source` runs. None if the graph is exact, and so is its own meaning."""
