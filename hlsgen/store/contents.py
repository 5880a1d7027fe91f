"""What an opened project folder holds."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Error, about
from ..graph.layers import ModelGraph
from ..lowering.precision.comparison import Framework
from ..samples import host
from ..samples.batch import Batch, read_batch
from ..samples.port_bytes import host_port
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

    def batch(self, data: Any) -> Batch:
        return read_batch(data, {name: x.shape for name, x in self.graph.inputs.items()}, self.graph.joins_samples)

    def host_ports(self, inputs: bool) -> list[host.Port]:
        channels, first_output = [c for c in self.manifest.channels if c.port is not None], len(self.graph.inputs)
        nodes, own = (self.graph.inputs, channels) if inputs else (self.graph.outputs, channels[first_output:])
        return [
            host_port(name, node, self.manifest.options, channel.lanes, channel.beat_bits // channel.lanes, inputs)
            for (name, node), channel in zip(nodes.items(), own, strict=False)
        ]


def open_contents(folder: Path) -> Contents:
    with about(folder), in_use(folder):
        manifest, data = read_manifest(folder), (folder / GRAPH_FILE).read_bytes()
        if digest(data) != manifest.files.get(GRAPH_FILE):
            raise Error(f"{GRAPH_FILE} is damaged, or of another model; convert the model again with --force")
        try:
            return Contents(folder, manifest, load_graph(data))
        except KeyError as error:
            raise Error(f"{GRAPH_FILE} holds {error}, which this hlsgen does not know; upgrade hlsgen") from None
