"""One forward pass over an ONNX graph, which folds constants and hands the other nodes to their handlers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from ...errors import Error, about
from ...graph.copy import joint_shape
from ...graph.elementwise import wrapped
from ...graph.node import Graph, Node, named, source
from ...graph.real import RealTensor
from ...lowering.arithmetic import factor_codes, materialize
from ...lowering.functions.chains import Chains
from ...lowering.precision.narrowing import Narrow
from ...lowering.precision.policy import Precision
from ...onnx_tools import tensor_values
from ...options import DEFAULT_PRECISION, QUANTIZED_INPUT_PRECISION
from ...types import Array, Shape, Type, parse_type
from . import quantize
from .fold import SHAPE_READERS, can_fold, fold, is_qonnx, is_standard
from .masks import Masks
from .model_file import annotated_types, dtype_of, name_of, opset_of
from .registry import DATA_DEPENDENT, OPERATORS, Call, Value, constant_tensor
from .specification import Description, check_node, description_of
from .weight_scales import scales_after

_MOST_INPUT_INTEGER_BITS = 17
_FINDS_INDICES = ("TopK", "NonZero", "Unique", "NonMaxSuppression")
_PRODUCTS = ("MatMul", "Gemm", "Einsum", "Attention")
_COMPUTING = ("elementwise", "functions", "reduce", "products")
"""The groups of operators whose results can leave the range of their type in ONNX."""
_SCALING = ("Add", "Sub", "Mul", "Div", "Cast", "BatchNormalization")


def _group(node: onnx.NodeProto) -> str | None:
    return OPERATORS[node.op_type].group if node.op_type in OPERATORS else None


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {name: v.decode(errors="replace") if isinstance(v, bytes) else v for name, v in values.items()}


@contextmanager
def _malformed() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, IndexError, KeyError, AttributeError) as error:
        raise Error(f"its inputs or attributes are malformed ({error}); check it with onnx.checker") from None


def _with_narrow_codes(value: Value | None, narrow: Narrow) -> Value | None:
    if not isinstance(value, RealTensor) or narrow(value.node) is value.node:
        return value
    return RealTensor(narrow(value.node), value.pending)


def _in_integer_type(value: Value, type: Type) -> Value:
    return RealTensor(wrapped(materialize(value), type)) if isinstance(value, RealTensor) else value


class Reader:
    def __init__(self, proto: onnx.ModelProto, shapes: Mapping[str, Shape], precision: Precision) -> None:
        self._proto, self._shapes, self._precision = proto, shapes, precision
        self._nodes = list(proto.graph.node)
        self._annotated = annotated_types(proto)
        self._quantized = bool(self._annotated) or any(_group(node) == "quantize" for node in self._nodes)
        self._has_qonnx = any(map(is_qonnx, self._nodes))
        self._values: dict[str, Value] = {each.name: tensor_values(each) for each in proto.graph.initializer}
        self._dtypes = {name: np.asarray(value).dtype for name, value in self._values.items()}
        self._dtypes |= {info.name: dtype_of(info) for info in proto.graph.input}
        self._scales: dict[str, Array] = {
            name: np.array(2.0**-type.fraction)
            for name, type in self._annotated.items()
            if name in self._values and not (np.asarray(self._values[name]) * 2.0**type.fraction % 1).any()
        }
        self._chains = Chains()
        self._inputs: dict[str, Node] = {}
        self._outputs = [info.name for info in proto.graph.output]
        self._readers: dict[str, list[tuple[str, int]]] = defaultdict(list)
        """For each tensor, the operators that need its values, and as which input."""
        for name in self._outputs:
            self._readers[name].append(("", 0))
        self._constants = set(self._values)
        for node in self._nodes:
            if node.op_type in SHAPE_READERS or (can_fold(node) and self._constants >= set(filter(None, node.input))):
                self._constants.update(filter(None, node.output))
            else:
                for at, name in enumerate(node.input):
                    self._readers[name].append((node.op_type, at))
        self._has_attention = any(
            node.op_type in _PRODUCTS and len(node.input) > 1 and self._constants.isdisjoint(node.input[:2])
            for node in self._nodes
        )
        self._masks = Masks(self._nodes, self._outputs, self._constants)

    @property
    def tensors(self) -> dict[str, RealTensor]:
        """After `read`, each tensor that is neither constant nor masked, by its name."""
        return {name: x for name, x in self._values.items() if isinstance(x, RealTensor) and name not in self._masks.of}

    def read(self) -> Graph:
        if not self._shapes:
            raise Error("the model has no input that is not a constant; export it with an example input")
        default = parse_type(QUANTIZED_INPUT_PRECISION) if self._quantized else None
        for name in self._shapes:
            self._add_input(name, default)
        if default and self._inputs:
            self._widen_inputs(default)
        refusals = []
        for node in self._nodes:
            try:
                self._read_node(node)
            except Error as error:
                refusals.append(f"node {name_of(node)!r} ({node.op_type}): {error}")
                self._stand_in_for(node)
        if refusals:
            raise Error(
                refusals[0] if len(refusals) == 1 else "\n  ".join([f"{len(refusals)} nodes are refused:", *refusals])
            )
        outputs = {name: self._output(name) for name in self._outputs}
        self._precision.narrowing.warn()
        return Graph({name: self._inputs[name] for name in self._shapes}, outputs)

    def _add_input(self, name: str, default: Type | None) -> None:
        """Unless its one reader is a quantizer, whose integers it then carries: see `_quantized_input`."""
        quantized_at_once = self._readers[name] in [[(op, 0)] for op in quantize.QUANTIZERS]
        if not quantized_at_once or self._precision.port(name) or self._declared(name):
            self._inputs[name] = self._precision.input(name, self._shapes[name], self._declared(name), default)
            self._values[name] = RealTensor(self._inputs[name], as_written=())

    def _widen_inputs(self, default: Type) -> None:
        """Reads ahead through moves and scaling, and gives each input the integer bits that its quantizers need."""
        needed: dict[str, int] = {}
        for node in self._nodes:
            with suppress(Error):  # `read` comes to the node again, and reports it
                if self._folds(node) or node.op_type in _SCALING or _group(node) in ("permute", "copy", "resize"):
                    self._read_node(node)
                elif node.op_type in quantize.BOUNDING and node.input and node.input[0] in self._values:
                    with _malformed():
                        found = quantize.reach_of(self._call(node))
                    if found and found[1]:
                        name, bits = found[0].names[0], math.ceil(math.log2(found[1])) + 1
                        needed[name] = max(needed.get(name, 0), min(bits, _MOST_INPUT_INTEGER_BITS))
        wider = {name: bits for name, bits in needed.items() if bits > default.integer}
        if wider:
            self._values = {
                name: x for name, x in self._values.items() if name in self._constants or name in self._shapes
            }
        for name, bits in wider.items():
            self._add_input(name, replace(default, integer=bits))

    def _declared(self, name: str) -> Type | None:
        dtype = self._dtypes[name]
        return self._annotated.get(name) or (
            parse_type(dtype.name) if "int" in dtype.name or dtype.kind == "b" else None
        )

    def _output(self, name: str) -> Node:
        value = self._values[name]
        with about(f"output {name!r}"), named(name):
            node = materialize(value) if isinstance(value, RealTensor) else constant_tensor(value, factor_codes)
        return self._precision.output(name, node)

    def _folds(self, node: onnx.NodeProto) -> bool:
        return not self._constants.isdisjoint(node.output)

    def _has_operands(self, node: onnx.NodeProto) -> bool:
        return all(name in self._values or name in self._shapes for name in node.input if name)

    def _call(self, node: onnx.NodeProto) -> Call:
        return Call(
            op_type=node.op_type,
            inputs=[self._values.get(name) for name in node.input],
            attributes=_attributes(node),
            output_count=len(node.output),
            opset=opset_of(self._proto, ""),
            channels_last="channels_last" in node.domain,
            precision=self._precision,
            quantized=self._quantized,
            has_attention=self._has_attention,
            scales=[self._scales.get(name) for name in node.input],
            dtypes=[self._dtypes.get(name) for name in node.input],
            readers={op for name in filter(None, node.output) for op, _ in self._readers[name]},
            is_read=[bool(name and self._readers[name]) for name in node.output],
            chains=self._chains,
        )

    def _read_node(self, node: onnx.NodeProto) -> None:
        """Does nothing if the node has been read, or if an operand is still missing."""
        if any(name in self._values for name in node.output):
            return
        call = self._call(node)
        if not self._folds(node):
            if node.op_type not in OPERATORS or not (is_standard(node) or is_qonnx(node)):
                raise Error(self._reason_to_refuse(node))
            OPERATORS[node.op_type].check(call.attributes)
        if not self._has_operands(node):
            return
        with named(name_of(node), *filter(None, node.output)):
            results = self._fold(node, call) if self._folds(node) else self._build(node, call)
        for name in filter(None, node.output[len(results) :]):
            if self._readers[name]:
                raise Error(f"its output {name!r} is not supported; only its first is")
        for name, value in zip(node.output, results, strict=False):
            if name:
                self._values[name] = value
                self._dtypes[name] = (
                    value.dtype if isinstance(value, np.ndarray) else call.result_dtype or self._dtypes[node.input[0]]
                )

    def _reason_to_refuse(self, node: onnx.NodeProto) -> str:
        if not (is_standard(node) or is_qonnx(node)):
            return (
                f"it is of the domain {node.domain!r}, and only standard ONNX and QONNX are read; "
                "export the model with standard operators, or cut it at this node, with onnx.utils.extract_model"
            )
        takes_indices = node.op_type.startswith(("Gather", "Scatter")) or node.op_type in ("Compress", "MaxUnpool")
        if node.op_type in _FINDS_INDICES or (takes_indices and not self._constants >= set(node.input[1:2])):
            return DATA_DEPENDENT
        return "this operator is not supported; `hlsgen ops` lists those that are"

    def _specified_outputs(self, node: onnx.NodeProto) -> dict[str, Description]:
        """What ONNX says of a standard node's outputs. Refuses a node that it does not allow."""
        operands, constants = {}, {}
        for name in filter(None, node.input):
            value, dtype = self._values.get(name), self._dtypes[name]
            # qonnx's nodes give float32 whatever they take, so float types need not agree beside them.
            dtype = np.dtype(np.float32) if self._has_qonnx and dtype.kind == "f" else dtype
            operands[name] = dtype, self._shapes[name] if value is None else value.shape
            if isinstance(value, np.ndarray) and value.dtype == dtype:
                constants[name] = value
        return check_node(node, opset_of(self._proto, ""), operands, constants)

    def _stand_in_for(self, node: onnx.NodeProto) -> None:
        """Gives a refused node's outputs some values of their shapes, so that the nodes after it are checked too."""
        if all(name in self._constants for name in node.input if name):
            return
        self._precision.forget_samples()
        outputs = {
            info.name: found
            for info in self._proto.graph.value_info
            if info.name in node.output and (found := description_of(info.type))
        }
        with suppress(Error):
            if is_standard(node) and self._has_operands(node):
                outputs |= self._specified_outputs(node)
            elif _group(node) == "quantize" and self._has_operands(node):
                shape = self._shapes.get(node.input[0]) or self._call(node).operand(0).shape
                outputs[node.output[0]] = np.dtype(np.float32), shape
        for name, (dtype, shape) in outputs.items():
            with suppress(Error), named(name):
                type = parse_type(DEFAULT_PRECISION if dtype.kind == "f" else "int8")
                self._values[name], self._dtypes[name] = RealTensor(source(shape, type)), dtype

    def _fold(self, node: onnx.NodeProto, call: Call) -> Sequence[Value]:
        if node.op_type in SHAPE_READERS:
            shape = np.array(self._shapes.get(node.input[0]) or call.operand(0).shape, np.int64)
            return [shape[call.get("start") : call.get("end")] if node.op_type == "Shape" else np.array(shape.prod())]
        if node.op_type == "Constant" and "value" in call.attributes:
            return [tensor_values(call.get("value"))]
        opset = opset_of(self._proto, "" if is_standard(node) else node.domain)
        results = fold(node, call.inputs, opset)
        if (scales := scales_after(node, call, opset)) is not None:
            self._scales.update(zip(node.output, scales, strict=True))
        return results

    def _build(self, node: onnx.NodeProto, call: Call) -> list[Value]:
        precision, operator = self._precision, OPERATORS[node.op_type]

        def build(narrow: Narrow) -> list[Value]:
            call.inputs = [_with_narrow_codes(self._values.get(name), narrow) for name in node.input]
            name = node.input[0]
            waiting = name in self._shapes and name not in self._inputs
            result = self._quantized_input(name, call) if waiting else self._masks.run(node, call)
            result = RealTensor(result) if isinstance(result, Node) else result
            return [result] if isinstance(result, RealTensor) else list(result)

        precision.enter_layer(node.name, *node.output)
        with _malformed():
            values = precision.narrowing.layer(name_of(node), build)
        if is_standard(node):
            self._specified_outputs(node)
        if operator.group == "quantize":
            return values
        dtype = call.result_dtype or call.dtypes[0]
        if operator.group in _COMPUTING and dtype is not None and dtype.kind in "iu":
            values = [_in_integer_type(value, parse_type(dtype.name)) for value in values]
        for at, value in enumerate(values):
            precision.enter_layer(node.name, node.output[at])
            if precision.layer and isinstance(value, RealTensor):
                values[at] = RealTensor(precision.leave_layer(materialize(value)))
        return values

    def _quantized_input(self, name: str, call: Call) -> RealTensor:
        shape = self._shapes[name]
        quantizer = quantize.quantizer_of(call, shape)
        if joint_shape(shape, quantizer.scale.shape, quantizer.zero_point.shape) != shape:
            raise Error(f"its scale or zero point would enlarge input {name!r}; put an Expand before it")
        with named(name):
            port = source(shape, Type.holding(quantizer.low, quantizer.high), quantizer)
        self._inputs[name] = self._precision.watch(name, port)
        return quantize.from_codes(call, quantizer, port)

    def runnable_source(self) -> bytes:
        """The model as it was read, with what qonnx's executor needs: every tensor's shape and every opset."""
        proto, graph = self._proto, self._proto.graph
        shapes = {name: value.shape for name, value in self._values.items()} | dict(self._shapes)

        def info(name: str) -> onnx.ValueInfoProto:
            element = onnx.helper.np_dtype_to_tensor_dtype(self._dtypes[name])
            return onnx.helper.make_tensor_value_info(name, element, shapes[name])

        outputs = self._outputs
        inner = [name for name in shapes if name and name not in self._shapes and name not in outputs]
        for field, names in (("input", list(self._shapes)), ("output", outputs), ("value_info", inner)):
            graph.ClearField(field)
            getattr(graph, field).extend(map(info, names))
        graph.ClearField("quantization_annotation")
        for domain in sorted({node.domain for node in self._nodes} - {each.domain for each in proto.opset_import}):
            proto.opset_import.append(onnx.helper.make_opsetid(domain, opset_of(proto, domain)))
        return bytes(proto.SerializeToString(deterministic=True))
