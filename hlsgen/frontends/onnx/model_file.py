"""Opens an ONNX model and puts it in order, with no change to the caller's object."""

import graphlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ... import limits
from ...errors import Error, about, unknown
from ...graph.node import check_shape, in_order
from ...types import Shape, Type, parse_type
from .fold import CONTRIB, is_standard

FIRST_OPSETS = {"LayerNormalization": 17, "Gelu": 20}
"""onnxruntime had these before ONNX did, and it had quantizers to 4 and 16 bits too."""
_FIRST_WITH_4_BITS = 21
_OTHER_SPELLINGS = {
    "ai.onnx": "",
    "onnx.brevitas": "qonnx.custom_op.general",
    "finn.custom_op.general": "qonnx.custom_op.general",
}


def open_model(model: Any, files_read: list[Path]) -> onnx.ModelProto:
    """A private copy, with its functions inlined and only the nodes that its outputs need, in order.

    The files of its external weights are added to `files_read`.
    """
    if isinstance(model, Path):
        proto = _load(model, files_read)
    else:
        proto = onnx.ModelProto()
        proto.CopyFrom(model)
    graph = proto.graph
    if not graph.output:
        raise Error("this is not an ONNX model, or it has no outputs; export it again")
    if proto.functions:
        from onnx.inliner import inline_local_functions

        proto = inline_local_functions(proto)
    put_in_order(proto)
    return proto


def put_in_order(proto: onnx.ModelProto) -> None:
    """With one spelling of each domain, no constant among its inputs, and only the nodes that its outputs need."""
    graph = proto.graph
    users: list[onnx.NodeProto | onnx.OperatorSetIdProto] = [*graph.node, *proto.opset_import]
    for user in users:
        user.domain = _OTHER_SPELLINGS.get(user.domain, user.domain)
    limits.check("the number of nodes", len(graph.node), limits.NODES, "split the model")
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [info for info in graph.input if info.name not in constants]
    nodes = _needed_nodes(graph, constants | {info.name for info in inputs})
    for field, kept in (("input", inputs), ("node", nodes)):
        graph.ClearField(field)
        getattr(graph, field).extend(kept)


def _load(path: Path, files_read: list[Path]) -> onnx.ModelProto:
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise Error("this is not an ONNX model, or the file is cut short; export or copy it again") from None
    for tensor in onnx.external_data_helper._get_all_tensors(proto):
        files_read += [path.parent / entry.value for entry in tensor.external_data if entry.key == "location"]
    try:
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        raise Error(f"its external weights cannot be read; put their file beside the model ({error})") from None
    return proto


def opset_of(proto: onnx.ModelProto, domain: str) -> int:
    versions = {each.domain: each.version for each in proto.opset_import}
    return int(versions.get(domain, versions.get("", 0) if "channels_last" in domain else 1))


def opset_for(proto: onnx.ModelProto, node: onnx.NodeProto) -> int:
    """The one whose specification the node is held to."""
    opset = opset_of(proto, node.domain)
    if not is_standard(node):
        return opset
    if node.op_type in ("QuantizeLinear", "DequantizeLinear") and any(x.domain == CONTRIB for x in proto.opset_import):
        return max(opset, _FIRST_WITH_4_BITS)
    return max(opset, FIRST_OPSETS.get(node.op_type, 0))


def _names_read(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and what its bodies take from outside themselves."""
    names = list(node.input)
    for body in (each.g for each in node.attribute if each.type == each.GRAPH):
        own = {
            *(x.name for x in body.input),
            *(x.name for x in body.initializer),
            *(x for n in body.node for x in n.output),
        }
        read = [*(name for inner in body.node for name in _names_read(inner)), *(x.name for x in body.output)]
        names += [name for name in read if name not in own]
    return names


def name_of(node: onnx.NodeProto) -> str:
    return str(node.name or next(iter(node.output), ""))


def _needed_nodes(graph: onnx.GraphProto, given: set[str]) -> list[onnx.NodeProto]:
    nodes = list(graph.node)
    makers: dict[str, int] = {}
    for at, node in enumerate(nodes):
        for name in filter(None, node.output):
            if name in given or makers.setdefault(name, at) != at:
                raise Error(f"tensor {name!r} is defined twice; give each tensor a name of its own")

    def makers_of(names: Any, user: str) -> list[int]:
        for name in names:
            if name and name not in makers and name not in given:
                raise Error(f"{user} uses tensor {name!r}, which nothing defines; export the model again")
        return [makers[name] for name in names if name in makers]

    last = makers_of([info.name for info in graph.output], "the list of outputs")
    needs: dict[int, list[int]] = {}
    order = in_order(
        last, inputs=lambda at: needs.setdefault(at, makers_of(_names_read(nodes[at]), f"node {name_of(nodes[at])!r}"))
    )
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        ring = " -> ".join(repr(name_of(nodes[at])) for at in error.args[1])
        raise Error(f"nodes {ring} form a cycle; hardware needs a graph with none") from None
    as_written = all(earlier < at for at, before in needs.items() for earlier in before)
    return [nodes[at] for at in (sorted(order) if as_written else order)]


def input_shapes(proto: onnx.ModelProto, dims: Mapping[str, int]) -> dict[str, Shape]:
    """A symbolic first axis is the batch, and is 1 unless `dims` says otherwise."""
    shapes, symbols = {}, set()
    axes = {info.name: info.type.tensor_type.shape.dim for info in proto.graph.input}
    batch = {sizes[0].dim_param for sizes in axes.values() if sizes}
    for info in proto.graph.input:
        with about(f"input {info.name!r}"):
            if not info.type.tensor_type.HasField("shape"):
                raise Error("it is no tensor, or has no shape; export the model with an example input")
            shape = []
            for axis, size in enumerate(axes[info.name]):
                if size.HasField("dim_value") and size.dim_value >= 0:
                    shape.append(size.dim_value)
                    continue
                symbols.add(symbol := size.dim_param or f"{info.name}:{axis}")
                if symbol not in dims and axis and symbol not in batch:
                    raise Error(
                        f"axis {axis} has the symbolic size {symbol!r}; set it with --dims {symbol}=SIZE (`dims`)"
                    )
                shape.append(dims.get(symbol, 1))
            check_shape(shape)
            shapes[info.name] = tuple(shape)
    for symbol in dims.keys() - symbols:
        raise unknown("symbolic dimension", symbol, symbols)
    return shapes


def dtype_of(info: onnx.ValueInfoProto) -> np.dtype[Any]:
    element = info.type.tensor_type.elem_type
    if element not in onnx.helper.get_all_tensor_dtypes() or element == onnx.TensorProto.STRING:
        raise Error(f"input {info.name!r} does not hold numbers; give it a float or integer type")
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(element))


def annotated_types(proto: onnx.ModelProto) -> dict[str, Type]:
    """The qonnx datatype annotations that name an integer or fixed-point type."""
    special = {"BINARY": "uint1", "BIPOLAR": "int2", "TERNARY": "int2"}
    found = {}
    for note in proto.graph.quantization_annotation:
        for entry in note.quant_parameter_tensor_names:
            if entry.key == "finn_datatype" and entry.value.startswith((*special, "INT", "UINT", "FIXED")):
                with about(f"the annotation of tensor {note.tensor_name!r}"):
                    found[note.tensor_name] = parse_type(special.get(entry.value, entry.value))
    return found
