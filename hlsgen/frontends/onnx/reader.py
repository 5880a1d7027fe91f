"""One forward pass over an ONNX graph, which folds constants and hands the other nodes to their handlers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any

import numpy as np
import onnx

from ...errors import Error, about
from ...graph.copy import joint_shape
from ...graph.elementwise import wrapped
from ...graph.layers import Layer, ModelGraph
from ...graph.node import Node, named, source
from ...graph.real import RealTensor
from ...lowering import gains
from ...lowering.arithmetic import factor_codes, materialize
from ...lowering.functions.chains import Chains
from ...lowering.precision import narrowing
from ...lowering.precision.constants import constant_tensor
from ...lowering.precision.narrowing import Narrow
from ...lowering.precision.policy import Precision
from ...lowering.precision.scales import scaled, settled
from ...onnx_tools import tensor_values
from ...options import DEFAULT_PRECISION
from ...quantize import Quantizer
from ...types import Array, Type, parse_type
from . import inputs
from .fold import SHAPE_READERS, fold, is_known, is_standard
from .following import following_lines
from .masks import Masks
from .model_file import dtype_of, name_of, opset_for, opset_of
from .operators import quantize
from .refusals import reason_to_refuse
from .registry import OPERATORS, Call, Value
from .specification import Description, check_node, description_of
from .structure import Structure, group_of
from .weight_scales import scales_after

_COMPUTING = ("elementwise", "functions", "reduce", "products")
"""The groups of operators whose results can leave the range of their type in ONNX."""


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
    def __init__(self, model: Structure, precision: Precision) -> None:
        self._model, self._precision = model, precision
        self._proto, self._shapes, self._readers = model.proto, model.shapes, model.readers
        self._values: dict[str, Value] = dict(model.known)
        self._dtypes = {name: value.dtype for name, value in model.known.items()}
        self._dtypes |= {info.name: dtype_of(info) for info in model.proto.graph.input}
        self._scales = dict(model.scales)
        self._chains = Chains(lambda: precision.accuracy.table_bits)
        self._inputs: dict[str, Node] = {}
        self._masks = Masks(model.nodes, model.outputs, model.constants)
        self._folded_in: dict[str, RealTensor] = {}
        """The results of the gains that went into the weights before them."""
        self._unknown: set[str] = set()
        """The tensors that a gain of zero has erased."""

    def described(self) -> dict[str, Description]:
        """After `read`, each tensor's type and shape."""
        shapes = {name: value.shape for name, value in self._values.items()} | dict(self._shapes)
        return {name: (self._dtypes[name], shape) for name, shape in shapes.items() if name}

    def constants(self) -> dict[str, Array]:
        return {name: value for name, value in self._values.items() if isinstance(value, np.ndarray)}

    def read(self) -> ModelGraph:
        if not self._shapes:
            raise Error("the model has no input that is not a constant; export it with an example input")
        self._read_ahead(node for node in self._model.nodes if self._model.folds(node))
        for name in self._shapes:
            self._add_input(name, inputs.usual_type(self._model), inputs.is_checked(self._model, name))
        if self._model.is_quantized and self._inputs:
            self._widen_inputs()
        refusals = []
        for node in self._model.nodes:
            try:
                self._read_node(node)
            except Error as error:
                refusals.append(f"node {name_of(node)!r} ({node.op_type}): {error}")
                self._stand_in_for(node)
        if refusals:
            raise Error(
                refusals[0] if len(refusals) == 1 else "\n  ".join([f"{len(refusals)} nodes are refused:", *refusals])
            )
        outputs = {name: self._output(name) for name in self._model.outputs}
        return ModelGraph({name: self._inputs[name] for name in self._shapes}, outputs, self._layers())

    def _layers(self) -> dict[str, Layer]:
        layers: dict[str, Layer] = {}
        for node in self._model.nodes:
            for tensor in node.output:
                value = self._values.get(tensor)
                if isinstance(value, RealTensor) and tensor not in self._masks.of and tensor not in self._unknown:
                    # A node's further results, and those of a second node of one name, go by their own names.
                    name, is_readable = (
                        tensor if name_of(node) in layers else name_of(node),
                        self._dtypes[tensor].kind != "V",
                    )
                    layers[name] = Layer(value, tensor if is_readable else None)  # onnxruntime hands out no 4 bits
        return layers

    def _read_ahead(self, nodes: Iterable[onnx.NodeProto]) -> None:
        for node in nodes:
            with suppress(Error):  # `read` comes to the node again, and reports it
                self._read_node(node)

    def _add_input(self, name: str, usual: Type, checked: bool) -> None:
        """Unless its one reader is a quantizer, whose integers it then carries: see `_quantized_input`."""
        declared = inputs.declared_type(self._model, name, self._dtypes[name])
        is_free = not (self._precision.port(name) or declared or name in self._precision.state)
        with about(f"input {name!r}"), _malformed():
            fixed = inputs.fixed_point_port(self._model, name, self._call) if is_free else None
        if fixed:
            codes = self._port(name, fixed)
            with named(name):
                self._values[name] = RealTensor(scaled(codes, np.frexp(fixed.scale)[1] - 1).node, as_written=())
        elif not (is_free and inputs.is_quantized_at_once(self._model, name, self._call)):
            self._inputs[name] = self._precision.input(name, self._shapes[name], declared, usual, checked)
            self._values[name] = RealTensor(self._inputs[name], as_written=())

    def _widen_inputs(self) -> None:
        """Reads ahead through moves and scaling, and gives each input the integer bits that its quantizers need."""
        self._read_ahead(node for node in self._model.nodes if self._model.folds(node) or inputs.passes_on(node))
        reaches = []
        for node in self._model.nodes:
            if node.op_type in quantize.BOUNDING and node.input and node.input[0] in self._values:
                with suppress(Error), _malformed():
                    reaches.append(quantize.reach_of(self._call(node)))
        if types := inputs.types_for_quantizers(self._model, filter(None, reaches)):
            kept = self._model.constants | set(self._shapes)
            self._values = {name: x for name, x in self._values.items() if name in kept}
        for name, (type, checked) in types.items():
            self._add_input(name, type, checked)

    def _output(self, name: str) -> Node:
        value = self._values[name]
        with about(f"output {name!r}"), named(name):
            node = materialize(value) if isinstance(value, RealTensor) else constant_tensor(value, factor_codes)
            return narrowing.output(self._precision, name, node)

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
            quantized=self._model.is_quantized,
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
        if not self._model.folds(node):
            if node.op_type not in OPERATORS or not is_known(node):
                raise Error(reason_to_refuse(node))
            OPERATORS[node.op_type].check(call.attributes)
        if not self._has_operands(node):
            return
        results = self._fold(node, call) if self._model.folds(node) else self._build(node, call)
        for name in filter(None, node.output[len(results) :]):
            if self._readers[name]:
                raise Error(f"its output {name!r} is not supported; only its first is")
        for name, value, own in zip(node.output, results, call.result_dtypes or repeat(None), strict=False):
            if name:
                self._values[name] = value
                self._dtypes[name] = (
                    value.dtype
                    if isinstance(value, np.ndarray)
                    else own or call.result_dtype or self._dtypes[node.input[0]]
                )

    def _specified_outputs(self, node: onnx.NodeProto) -> dict[str, Description]:
        """What ONNX says of a standard node's outputs. Refuses a node that it does not allow."""
        operands, constants = {}, {}
        for name in filter(None, node.input):
            value, dtype = self._values.get(name), self._dtypes[name]
            # qonnx's nodes give float32 whatever they take, so float types need not agree beside them.
            dtype = np.dtype(np.float32) if self._model.has_qonnx and dtype.kind == "f" else dtype
            operands[name] = dtype, self._shapes[name] if value is None else value.shape
            if isinstance(value, np.ndarray) and value.dtype == dtype:
                constants[name] = value
        return check_node(node, opset_for(self._proto, node), operands, constants)

    def _stand_in_for(self, node: onnx.NodeProto) -> None:
        """Gives a refused node's outputs some values of their shapes, so that the nodes after it are checked too."""
        if all(name in self._model.constants for name in node.input if name):
            return
        self._precision.samples = None
        outputs = {
            info.name: found
            for info in self._proto.graph.value_info
            if info.name in node.output and (found := description_of(info.type))
        }
        with suppress(Error):
            if is_standard(node) and self._has_operands(node):
                outputs |= self._specified_outputs(node)
            elif group_of(node) == "quantize" and self._has_operands(node):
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
        opset = opset_for(self._proto, node)
        results = fold(node, call.inputs, opset)
        if (scales := scales_after(node, call, opset)) is not None:
            self._scales.update(zip(node.output, scales, strict=True))
        return results

    def _build(self, node: onnx.NodeProto, call: Call) -> list[Value]:
        precision = self._precision

        def build(narrow: Narrow) -> list[Value]:
            call.inputs = [_with_narrow_codes(self._values.get(name), narrow) for name in node.input]
            name = node.input[0]
            waiting = name in self._shapes and name not in self._inputs
            result = self._quantized_input(name, call) if waiting else self._masks.run(node, call)
            result = RealTensor(result) if isinstance(result, Node) else result
            return [result] if isinstance(result, RealTensor) else list(result)

        precision.enter_layer(node.name, *node.output)
        with _malformed():
            following = following_lines(self._model, node, call, self._call)
        lines = [line for _, line in following]
        call.following = gains.as_one(lines)
        nodes = [node, *(each for each, _ in following)]
        names = [name for each in nodes for name in (name_of(each), *filter(None, each.output))]
        with named(*names):
            if node.output[0] not in self._folded_in:
                with _malformed():
                    values = narrowing.within_limits(precision, build)
                if not following:
                    return self._typed(node, call, values)
                assert isinstance(values[0], RealTensor)
                for each, (value, is_kept) in zip(nodes, gains.results_before(values[0], lines), strict=True):
                    self._folded_in[each.output[0]] = value
                    self._unknown.update(() if is_kept else each.output)
            return self._typed(node, call, [self._folded_in[node.output[0]]])

    def _typed(self, node: onnx.NodeProto, call: Call, values: list[Value]) -> list[Value]:
        """The results in the types that ONNX and the options give them."""
        precision, operator = self._precision, OPERATORS[node.op_type]
        if is_standard(node):
            self._specified_outputs(node)
        if operator.counts_as == "quantize":
            return values
        dtype = call.result_dtype or call.dtypes[0]
        if operator.counts_as in _COMPUTING and dtype is not None and dtype.kind in "iu":
            values = [_in_integer_type(value, parse_type(dtype.name)) for value in values]
        for at, value in enumerate(values):
            precision.enter_layer(node.name, node.output[at])
            if isinstance(value, RealTensor):
                values[at] = precision.leave_layer(value if call.quantized else settled(value))
        return values

    def _quantized_input(self, name: str, call: Call) -> RealTensor:
        shape = self._shapes[name]
        quantizer = quantize.quantizer_of(call, shape)
        if joint_shape(shape, quantizer.scale.shape, quantizer.zero_point.shape) != shape:
            raise Error(f"its scale or zero point would enlarge input {name!r}; put an Expand before it")
        return quantize.from_codes(call, quantizer, self._port(name, quantizer))

    def _port(self, name: str, quantizer: Quantizer) -> Node:
        """An input that carries the quantizer's integers."""
        with named(name):
            port = source(self._shapes[name], Type.holding(quantizer.low, quantizer.high), quantizer)
        self._inputs[name] = self._precision.watch(name, port)
        return port
