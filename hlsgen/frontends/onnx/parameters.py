"""`runtime_weights`: makes inputs of the initializers from which some nodes take their weights."""

from collections.abc import Iterator

import onnx

from ...errors import Error, about
from ...lowering.precision.parameters import Given
from ...onnx_tools import tensor_values
from ...options import Options
from ...types import Array
from .model_file import name_of
from .structure import Structure

_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum")
_OTHERS = """Add Sub Mul Div Min Max Greater GreaterOrEqual Less LessOrEqual Equal Where And Or Xor Gather
    GatherElements GatherND ScatterElements ScatterND LayerNormalization RMSNormalization""".split()  # noqa: SIM905
"""These take it by their name or their type. A wildcard is for the products alone."""
_ON_THE_WAY = """Identity Transpose Reshape Flatten Squeeze Unsqueeze Slice Split Quant IntQuant BipolarQuant
    QuantizeLinear DequantizeLinear""".split()  # noqa: SIM905


def find_parameters(model: Structure, options: Options) -> dict[str, Given]:
    makers = {name: node for node in model.nodes for name in node.output}
    found: dict[str, Given] = {}
    for node in model.nodes:
        names = (name_of(node), *filter(None, node.output))
        asking = [options.layers[name] for name in names if options.of_layer([name], "runtime_weights")]
        keys = [each.patterns.get("runtime_weights") for each in asking]
        if not asking or (node.op_type not in _PRODUCTS and None not in keys and node.op_type not in keys):
            continue
        with about(f"node {names[0]!r} ({node.op_type})"):
            if node.op_type not in (*_PRODUCTS, *_OTHERS):
                raise Error(
                    f"`runtime_weights` is for {', '.join((*_PRODUCTS, *_OTHERS))}; "
                    "fold this node's constants into the weights before it, or write it with those operators"
                )
            own = dict(_initializer(model, makers, name) for name in _constants(model, node))
            if not own and None in keys:
                raise Error("it has no weights for `runtime_weights`; remove the option")
        found = {name: Given(values, names) for name, values in own.items()} | found
    return dict(reversed(found.items()))


def _constants(model: Structure, node: onnx.NodeProto) -> Iterator[str]:
    """Exporters write the bias of a MatMul as an Add."""
    reader = model.only_reader(node.output[0]) if node.op_type == "MatMul" else None
    own = [] if model.folds(node) else [name for name in node.input if name in model.constants]
    yield from own
    if own and reader and reader.op_type == "Add":
        yield from (name for name in reader.input if name in model.constants)


def _initializer(model: Structure, makers: dict[str, onnx.NodeProto], name: str) -> tuple[str, Array]:
    while name not in model.known:
        maker = makers[name]
        if maker.op_type == "Constant" and maker.attribute[0].name == "value":
            return name, tensor_values(maker.attribute[0].t)
        if maker.op_type not in _ON_THE_WAY:
            raise Error(
                f"its weights are computed by node {name_of(maker)!r} ({maker.op_type}), and `runtime_weights` needs "
                "an initializer; export the model with its constants folded"
            )
        name = maker.input[0]
    return name, model.known[name]


def make_inputs(graph: onnx.GraphProto, parameters: dict[str, Given]) -> None:
    for field, gone in (
        (graph.initializer, lambda each: each.name in parameters),
        (graph.node, lambda each: each.op_type == "Constant" and each.output[0] in parameters),
    ):
        for at in reversed([at for at, each in enumerate(field) if gone(each)]):  # type: ignore[no-untyped-call]
            del field[at]
    for name, each in parameters.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(each.values.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, element, each.values.shape))
