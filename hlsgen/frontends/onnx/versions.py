"""Brings a model into a form that onnxruntime runs, so that it can be compared."""

from collections.abc import Iterator, Mapping

import onnx
import onnx.version_converter

from ...errors import Error
from ...types import Shape
from .fold import CONTRIB, is_qonnx, is_standard
from .model_file import FIRST_OPSETS, name_of, opset_of, put_in_order

_OLDEST_OPSET = 7


def up_to_date(proto: onnx.ModelProto, shapes: Mapping[str, Shape]) -> onnx.ModelProto:
    opset, nodes = opset_of(proto, ""), proto.graph.node
    for node in filter(is_standard, nodes):
        if node.op_type == "Gelu" and opset < FIRST_OPSETS["Gelu"]:
            node.op_type = "FastGelu" if any(each.s == b"tanh" for each in node.attribute) else "Gelu"
            node.domain = CONTRIB
            node.ClearField("attribute")
        for each in node.attribute if node.op_type == "TopK" else ():
            each.i |= each.name == "sorted"  # which is one of the orders that an unsorted one may have
    has_known_nodes = not nodes or any(is_standard(node) or is_qonnx(node) for node in nodes)
    if opset >= _OLDEST_OPSET or not has_known_nodes:
        return proto
    try:
        return _converted(proto, shapes)
    except Exception as error:  # the converter raises every kind
        cause = " ".join(str(error).rpartition("failed: ")[2].split())[:200]
        raise Error(
            f"opset {opset} is too old, and ONNX's version converter cannot renew it ({cause}); "
            f"export with opset {_OLDEST_OPSET} or later"
        ) from None


def _converted(proto: onnx.ModelProto, shapes: Mapping[str, Shape]) -> onnx.ModelProto:
    for info in proto.graph.input:  # the converter needs sizes
        for axis, size in zip(info.type.tensor_type.shape.dim, shapes[info.name], strict=True):
            axis.dim_value = size
    proto.graph.ClearField("value_info")
    proto.ir_version = max(proto.ir_version, onnx.IR_VERSION_2019_1_22)  # from there on, a constant is no input
    nodes = list(_with_numpys_broadcasts(onnx.shape_inference.infer_shapes(proto).graph))
    proto.graph.ClearField("node")
    proto.graph.node.extend(nodes)
    proto = onnx.version_converter.convert_version(proto, _OLDEST_OPSET)
    put_in_order(proto)
    return proto


def _with_numpys_broadcasts(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """An old operand is placed at an `axis`, and PRelu's slope at the channels. The converter puts them elsewhere."""
    infos = [
        info for info in (*graph.input, *graph.value_info, *graph.output) if info.type.tensor_type.HasField("shape")
    ]
    ranks = {info.name: len(info.type.tensor_type.shape.dim) for info in infos}
    ranks |= {tensor.name: len(tensor.dims) for tensor in graph.initializer}
    for node in graph.node:
        given = {each.name: each for each in node.attribute}
        is_placed = "axis" in given and "broadcast" in given and given["broadcast"].i
        if is_placed or node.op_type == "PRelu":
            if not ranks.keys() >= set(node.input):
                raise Error(f"the shapes at node {name_of(node)!r} are not known")
            whole, own = (ranks[name] for name in node.input)
            axis = given["axis"].i % max(whole, 1) if is_placed else 1
            if is_placed:
                node.attribute.remove(given["axis"])
            if own and (missing := list(range(own, whole - axis))):
                yield onnx.helper.make_node("Unsqueeze", node.input[1:], [f"{node.output[0]}/placed"], axes=missing)
                node.input[1] = f"{node.output[0]}/placed"
        yield node
