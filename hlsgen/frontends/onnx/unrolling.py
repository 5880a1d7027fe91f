"""Writes out control flow that the data has no say in: an If on a constant, and a Loop or Scan of a fixed count."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ... import limits
from ...errors import Error, about
from ...graph.node import axis_of
from ...onnx_tools import tensor_values
from ...types import Array, Shape
from .fold import SHAPE_READERS, can_fold, fold, is_qonnx, is_standard
from .model_file import dtype_of, name_of, opset_of, put_in_order
from .specification import Description, check_node, description_of

Scope = Mapping[str, str]
"""From the names in a body to those of the tensors that stand for them."""
_MOST_TRIPS = 4096
_AS_GOOD_AS_ENDLESS = (1 << 31) - 1
_SHORTEN = "write the recurrence as an RNN, GRU or LSTM node, or convert one step, with `state`"
_FLOW = ("If", "Loop", "Scan")
_LISTS = ("SequenceEmpty", "SequenceConstruct", "SequenceInsert", "SequenceAt", "SequenceLength")
_LISTS += ("SequenceErase", "ConcatFromSequence", "SplitToSequence")  # type: ignore[assignment]


def unroll(proto: onnx.ModelProto, shapes: Mapping[str, Shape]) -> None:
    """In place. Lists of tensors, in which loops collect their results, go too."""
    if any(is_standard(node) and node.op_type in _FLOW + _LISTS for node in proto.graph.node):
        writer = _Writer(proto, shapes)
        for node in proto.graph.node:
            writer.add(node, {})
        for info in proto.graph.output:
            if info.name in writer.lists:
                raise Error(f"output {info.name!r} is a list of tensors; join them, with ConcatFromSequence")
        proto.graph.ClearField("node")
        proto.graph.node.extend(writer.nodes)
        put_in_order(proto)


class _Writer:
    """Knows each tensor's shape, and each constant's values, as the nodes go by."""

    def __init__(self, proto: onnx.ModelProto, shapes: Mapping[str, Shape]) -> None:
        self._proto, self._opset = proto, opset_of(proto, "")
        self.nodes: list[onnx.NodeProto] = []
        self.lists: dict[str, list[str]] = {}
        self._constants: dict[str, Array] = {}
        self._described: dict[str, Description] = {
            info.name: found for info in proto.graph.value_info if (found := description_of(info.type))
        }
        self._described |= {info.name: (dtype_of(info), shapes[info.name]) for info in proto.graph.input}
        for tensor in proto.graph.initializer:
            self._know(tensor.name, tensor_values(tensor))

    def add(self, node: onnx.NodeProto, scope: Scope) -> None:
        if is_standard(node) and node.op_type in _FLOW + _LISTS:
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            write = {"If": self._if, "Loop": self._loop, "Scan": self._scan}.get(node.op_type, self._list)
            with about(f"node {name_of(node)!r} ({node.op_type})"):
                try:
                    write(node, attributes, scope)
                except (KeyError, IndexError, ValueError) as error:
                    raise Error(f"it is malformed ({error!r}); check it with onnx.checker") from None
        elif node.op_type == "Identity" and node.input[0] in self.lists:
            self.lists[node.output[0]] = self.lists[node.input[0]]
        else:
            self.nodes.append(node)
            limits.check("the number of nodes", len(self.nodes), limits.NODES, _SHORTEN)
            with suppress(Error):  # the reader comes to the node too, and reports it
                self._learn(node)

    def _know(self, name: str, values: Array) -> None:
        self._constants[name], self._described[name] = values, (values.dtype, values.shape)

    def _learn(self, node: onnx.NodeProto) -> None:
        operands = set(filter(None, node.input))
        if not operands <= self._described.keys():
            return
        if node.op_type in SHAPE_READERS:
            shape, ends = np.array(self._described[node.input[0]][1], np.int64), {x.name: x.i for x in node.attribute}
            sizes = shape[ends.get("start") : ends.get("end")]
            self._know(node.output[0], sizes if node.op_type == "Shape" else np.array(shape.prod()))
        elif can_fold(node) and operands <= self._constants.keys():
            results = fold(node, [self._constants.get(name) for name in node.input], opset_of(self._proto, node.domain))
            for name, values in zip(filter(None, node.output), results, strict=False):
                self._know(name, values)
        elif is_standard(node):
            constants = {name: self._constants[name] for name in operands if name in self._constants}
            self._described |= check_node(node, self._opset, {x: self._described[x] for x in operands}, constants)
        elif is_qonnx(node) and "channels_last" not in node.domain:
            self._described[node.output[0]] = self._described[node.input[0]]

    def _constant(self, name: str, values: Any) -> str:
        if name not in self._constants:
            self._proto.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
            self._know(name, np.asarray(values))
        return name

    def _step(self, op_type: str, inputs: Sequence[str], output: str, **attributes: Any) -> str:
        self.add(helper.make_node(op_type, inputs, [output], **attributes), {})
        return output

    def _number(self, name: str, refusal: str) -> int:
        if name not in self._constants:
            raise Error(refusal)
        return int(self._constants[name].item())

    def _size(self, name: str, axis: int) -> int:
        if name not in self._described:
            raise Error(f"the shape of {name!r} is not known; record it with onnx.shape_inference")
        shape = self._described[name][1]
        return shape[axis_of(axis, len(shape))]

    def _slice(self, name: str, axis: int, at: Any, result: str) -> str:
        return self._step("Gather", [name, self._constant(f"{result}/index", np.int64(at))], result, axis=axis)

    def _stack(self, parts: Sequence[str], axis: int, result: str) -> None:
        if not parts:
            raise Error("its result is empty, as it runs no trip; remove the node")
        inputs, given = (
            ([self._constant(f"{result}/axis", [axis])], {}) if self._opset >= 13 else ([], {"axes": [axis]})
        )
        rows = [self._step("Unsqueeze", [x, *inputs], f"{result}/{at}/row", **given) for at, x in enumerate(parts)]
        self._step("Concat", rows, result, axis=axis)

    def _hand_on(self, results: Sequence[str], outputs: Sequence[str]) -> None:
        for result, output in zip(results, outputs, strict=False):
            if output:
                self._step("Identity", [result], output)

    def _body(
        self, node: onnx.NodeProto, body: onnx.GraphProto, given: Sequence[str], scope: Scope, trip: str
    ) -> list[str]:
        """Adds its nodes under names of their own, and gives its results."""
        owner = next(filter(None, node.output))
        scope = {**scope, **dict(zip((info.name for info in body.input), given, strict=True))}
        scope |= {x.name: self._constant(f"{owner}/{x.name}", tensor_values(x)) for x in body.initializer}
        for inner in body.node:
            own = onnx.NodeProto()
            own.CopyFrom(inner)
            own.name = f"{name_of(node)}/{trip}{name_of(inner)}"
            own.input[:] = [scope.get(name, name) for name in inner.input]
            scope |= {name: f"{owner}/{trip}{name}" for name in inner.output if name}
            own.output[:] = [scope.get(name, name) for name in inner.output]
            self.add(own, scope)
        return [scope.get(info.name, info.name) for info in body.output]

    def _if(self, node: onnx.NodeProto, attributes: dict[str, Any], scope: Scope) -> None:
        on_data = "its condition depends on the data; compute both branches, and choose between them with Where"
        branch = attributes["then_branch" if self._number(node.input[0], on_data) else "else_branch"]
        self._hand_on(self._body(node, branch, [], scope, ""), node.output)

    def _loop(self, node: onnx.NodeProto, attributes: dict[str, Any], scope: Scope) -> None:
        on_data = "its number of trips depends on the data; run it a fixed number of times, and hold results with Where"
        most, goes_on, *carried = node.input
        count, owner = self._number(most, on_data) if most else _AS_GOOD_AS_ENDLESS, next(filter(None, node.output))
        if count < _AS_GOOD_AS_ENDLESS:
            limits.check("its number of trips", count, _MOST_TRIPS, _SHORTEN)
        goes_on, trips = goes_on or self._constant(f"{owner}/goes_on", True), list[list[str]]()
        while len(trips) < count and self._number(goes_on, on_data):
            limits.check("its number of trips", len(trips) + 1, _MOST_TRIPS, _SHORTEN)
            number = self._constant(f"{owner}/trip{len(trips)}", np.int64(len(trips)))
            goes_on, *results = self._body(
                node, attributes["body"], [number, goes_on, *carried], scope, f"{len(trips)}/"
            )
            carried = results[: len(carried)]
            trips.append(results[len(carried) :])
        self._hand_on(carried, node.output)
        for at, output in enumerate(node.output[len(carried) :]):
            if output:
                self._stack([results[at] for results in trips], 0, output)

    def _scan(self, node: onnx.NodeProto, attributes: dict[str, Any], scope: Scope) -> None:
        if self._opset < 9:
            raise Error("the Scan of opset 8 is not supported; export the model with opset 9 or later")
        first_scanned, owner = len(node.input) - attributes["num_scan_inputs"], next(filter(None, node.output))
        carried, scanned, collected = (
            node.input[:first_scanned],
            node.input[first_scanned:],
            node.output[first_scanned:],
        )
        axes, backwards = (attributes.get(f"scan_input_{x}", [0] * len(scanned)) for x in ("axes", "directions"))
        counts, trips = set(map(self._size, scanned, axes)), []
        if len(counts) > 1:
            raise Error(f"the axes that it scans have the sizes {sorted(counts)}; ONNX takes one size")
        limits.check("its number of trips", count := counts.pop(), _MOST_TRIPS, _SHORTEN)
        for trip in range(count):
            slices = [
                self._slice(name, axes[at], count - 1 - trip if backwards[at] else trip, f"{owner}/{trip}/slice/{at}")
                for at, name in enumerate(scanned)
            ]
            results = self._body(node, attributes["body"], [*carried, *slices], scope, f"{trip}/")
            carried = results[:first_scanned]
            trips.append(results[first_scanned:])
        self._hand_on(carried, node.output)
        axes, backwards = (attributes.get(f"scan_output_{x}", [0] * len(collected)) for x in ("axes", "directions"))
        for at, output in enumerate(collected):
            if output:
                self._stack([results[at] for results in trips][:: -1 if backwards[at] else 1], axes[at], output)

    def _list(self, node: onnx.NodeProto, attributes: dict[str, Any], scope: Scope) -> None:
        on_data = "its place in the list depends on the data; stack the tensors, and use Gather"
        operands, result, axis = list(filter(None, node.input)), node.output[0], attributes.get("axis", 0)
        if node.op_type in ("SequenceEmpty", "SequenceConstruct"):
            self.lists[result] = operands
            return
        if node.op_type == "SplitToSequence":
            self.lists[result] = self._split(operands, axis, attributes.get("keepdims", 1), result)
            return
        if operands[0] not in self.lists:
            raise Error(f"the list {operands[0]!r} is not made in the model; give its tensors as inputs of their own")
        items = self.lists[operands[0]]
        if node.op_type == "SequenceInsert":
            place = self._number(operands[2], on_data) if operands[2:] else len(items)
            self.lists[result] = [*items[:place], operands[1], *items[place:]]
        elif node.op_type == "SequenceErase":
            self.lists[result] = list(items)
            del self.lists[result][self._number(operands[1], on_data) if operands[1:] else -1]
        elif node.op_type == "SequenceAt":
            self._hand_on([items[self._number(operands[1], on_data)]], [result])
        elif node.op_type == "SequenceLength":
            self._constant(result, np.int64(len(items)))
        elif attributes.get("new_axis"):
            self._stack(items, axis, result)
        else:
            self._step("Concat", items, result, axis=axis)

    def _split(self, operands: Sequence[str], axis: int, keeps_axis: bool, result: str) -> list[str]:
        places = np.arange(self._size(operands[0], axis))
        if not operands[1:]:
            parts = list(places[:, None] if keeps_axis else places)
        elif (sizes := self._constants.get(operands[1])) is None:
            raise Error("its sizes depend on the data, and every stream has a fixed size; make them constant")
        else:
            parts = np.split(places, np.cumsum(sizes)[:-1] if sizes.ndim else places[sizes::sizes])
        return [self._slice(operands[0], axis, part, f"{result}/{at}") for at, part in enumerate(parts)]
