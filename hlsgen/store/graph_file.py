"""A graph as the bytes of an .npz file, so that a project needs nothing outside its folder.

The member `graph` is JSON, and the other members are the arrays that it refers to. Each object in the JSON is a
`Record`: an operation declares its own, and `_VALUES` has those of what operations and layers hold.
"""

import io
import json
import pkgutil
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from .. import graph as graph_package
from ..graph.layers import Layer, Measured, ModelGraph, Picks
from ..graph.node import Node, Op, Signature, State, apply, named
from ..graph.parameters import Parameter
from ..graph.real import Pointwise, RealTensor
from ..graph.record import Record
from ..quantize import Quantizer
from ..types import Array, Type
from .migrations import Document, migrate

GRAPH_FORMAT = 3
_MIGRATIONS: dict[int, Callable[[Document], Document]] = {
    1: lambda old: old | {"layers": []},
    2: lambda old: old | {"picks": {"class": "Picks"}, "state": [], "parameters": []},
}
_VALUES: dict[type, Record] = {
    Type: Record("Type", "width", "integer", "signed", "rounding", "overflow", "kind"),
    Signature: Record("Signature", "shape", "type", "low", "high"),
    Quantizer: Record(
        "Quantizer", "scale", "zero_point", "low", "high", "rounding", "zero_point_last", "input_dtype", "overflow"
    ),
    Pointwise: Record("Stage", "kind", "a", "b", "branches"),
    Picks: Record("Picks", "accuracy", "samples", "calibration", "counts", "layers", "outputs"),
    Measured: Record("Measured", "name", "error", "scale", "is_probability"),
}


@cache
def _import_operations() -> None:
    for module in pkgutil.walk_packages(graph_package.__path__, f"{graph_package.__name__}."):
        import_module(module.name)


def schema() -> dict[type, Record]:
    """Every class that a graph file can hold."""
    _import_operations()
    return _VALUES | {kind: kind.stored for kind in Op.by_stored_name.values()}


def _narrowest(values: Array) -> Array:
    """Integers in the fewest bytes. That saves most of what compression would, in a small part of its time."""
    if values.dtype.kind not in "iu" or not values.size:
        return values
    low, high = int(values.min()), int(values.max())
    for dtype in ("u1", "i1", "u2", "i2", "i4"):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return values.astype(dtype, copy=False)
    return values


def dump_graph(graph: ModelGraph) -> bytes:
    records = schema()
    arrays: dict[str, Any] = {}
    references: dict[int, Document] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in references:
                key = f"array{len(arrays)}"
                arrays[key] = np.asarray(_narrowest(value), order="C")
                references[id(value)] = {"array": key, "dtype": value.dtype.name}
            return references[id(value)]
        if is_dataclass(value):
            record = records.get(type(value))
            if not record or set(record.fields.values()) != {field.name for field in fields(value)}:
                raise TypeError(f"{type(value).__name__} needs a Record with all its fields; see graph/record.py")
            return {"class": record.name} | {key: encode(getattr(value, name)) for key, name in record.fields.items()}
        return [encode(item) for item in value] if isinstance(value, tuple) else value

    number = {node: at for at, node in enumerate(graph.all_nodes)}
    description = {
        "format": GRAPH_FORMAT,
        "nodes": [[encode(node.op), [number[x] for x in node.inputs], node.names] for node in graph.all_nodes],
        "inputs": {name: number[node] for name, node in graph.inputs.items()},
        "outputs": {name: number[node] for name, node in graph.outputs.items()},
        "state": [[name, number[x.before], number[x.after], x.output] for name, x in graph.state.items()],
        "parameters": [[name, number[x.node], encode(x.values), x.is_weights] for name, x in graph.parameters.items()],
        "layers": [
            [name, layer.tensor, number[layer.result.node], encode(layer.result.pending)]
            for name, layer in graph.layers.items()
        ],
        "picks": encode(graph.picks),
    }
    file = io.BytesIO()
    np.savez(file, graph=np.frombuffer(json.dumps(description).encode(), np.uint8), **arrays)
    return file.getvalue()


def load_graph(data: bytes) -> ModelGraph:
    classes = {record.name: (kind, record) for kind, record in schema().items()}
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        arrays: dict[str, Array] = dict(file)

    def decode(value: Any) -> Any:
        if not isinstance(value, dict):
            return tuple(map(decode, value)) if isinstance(value, list) else value
        if "array" in value:
            return np.asarray(arrays[value["array"]], value.get("dtype"))
        kind, record = classes[value["class"]]
        return kind(**{record.fields[key]: decode(item) for key, item in value.items() if key != "class"})

    # Format 1 did not state its number.
    description = migrate({"format": 1} | json.loads(arrays["graph"].tobytes()), GRAPH_FORMAT, _MIGRATIONS)
    nodes: list[Node] = []
    for op, inputs, names in description["nodes"]:
        with named(*names):
            nodes.append(apply(decode(op), *(nodes[at] for at in inputs)))
    inputs, outputs = ({name: nodes[at] for name, at in description[side].items()} for side in ("inputs", "outputs"))
    layers = {
        name: Layer(RealTensor(nodes[at], decode(pending)), tensor)
        for name, tensor, at, pending in description["layers"]
    }
    state = {name: State(nodes[before], nodes[after], output) for name, before, after, output in description["state"]}
    parameters = {name: Parameter(nodes[at], decode(x), flag) for name, at, x, flag in description["parameters"]}
    return ModelGraph(inputs, outputs, layers, decode(description["picks"]), state=state, parameters=parameters)
