"""What an opened project folder holds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..design.model.memory import WEIGHTS_FILE
from ..errors import Error, about
from ..graph.layers import ModelGraph
from ..graph.parameters import with_values
from ..lowering.precision.comparison import Framework
from ..samples import host
from ..samples.batch import Batch, read_batch
from ..samples.number import plain_array
from ..samples.port_bytes import host_port
from ..types import Array
from ..windows import parameter_writes
from .folder import digest, in_use
from .graph_file import load_graph
from .manifest import Manifest, read_manifest

GRAPH_FILE = "model/graph.npz"
SOURCE_FILE = "model/source.onnx"
MEANING_FILE = "model/meaning.npz"
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Contents:
    folder: Path
    manifest: Manifest
    graph: ModelGraph
    framework: Framework | None = None
    """Not in a project that was opened from its folder."""

    @property
    def source_file(self) -> str | None:
        """Which file has the model as its author means it. None if the graph is exact."""
        return next((name for name in (SOURCE_FILE, MEANING_FILE) if name in self.manifest.files), None)

    def with_parameters(self, given: Any) -> "Contents":
        if given is None:
            return self
        if not isinstance(given, Mapping):
            raise Error(f"`parameters` must be a mapping of names to values, not {given!r:.60}")
        graph = with_values(self.graph, {name: _numbers(name, x) for name, x in given.items()})
        return replace(self, graph=graph, framework=None)  # which has only the first values, unlike its export

    def parameter_writes(self) -> list[tuple[int, int]]:
        return parameter_writes(self.manifest.windows, self.given_codes)

    @property
    def given_codes(self) -> dict[str, Array]:
        """Of the parameters that `with_parameters` was given."""
        return {name: each.codes for name, each in self.graph.parameters.items() if each.is_set}

    def batch(self, data: Any) -> Batch:
        return read_batch(data, {name: x.shape for name, x in self.graph.inputs.items()}, self.graph.joins_samples)

    def weight_bytes(self) -> bytes:
        size = next((register.size for register in self.manifest.registers if register.role == "weights"), 0)
        path = self.folder / WEIGHTS_FILE
        if size and (not path.is_file() or path.stat().st_size != size):
            raise Error(f"{path} must hold {size:,} bytes of weights; convert the model again with --force")
        return path.read_bytes() if size else b""

    def host_ports(self, inputs: bool) -> list[host.Port]:
        channels, first_output = [c for c in self.manifest.channels if c.port is not None], len(self.graph.inputs)
        nodes, own = (self.graph.inputs, channels) if inputs else (self.graph.outputs, channels[first_output:])
        return [
            host_port(name, node, self.manifest.options, channel.lanes, channel.beat_bits // channel.lanes, inputs)
            for (name, node), channel in zip(nodes.items(), own, strict=False)
        ]


def _numbers(name: str, values: Any) -> Array:
    try:
        return np.array(plain_array(values))
    except ValueError as error:
        raise Error(f"parameter {name!r}: its values are no array of numbers: {error}") from None


def open_contents(folder: Path) -> Contents:
    with about(folder), in_use(folder):
        manifest, data = read_manifest(folder), (folder / GRAPH_FILE).read_bytes()
        if digest(data) != manifest.files.get(GRAPH_FILE):
            raise Error(f"{GRAPH_FILE} is damaged, or of another model; convert the model again with --force")
        try:
            return Contents(folder, manifest, load_graph(data))
        except KeyError as error:
            raise Error(f"{GRAPH_FILE} holds {error}, which this hlsgen does not know; upgrade hlsgen") from None
