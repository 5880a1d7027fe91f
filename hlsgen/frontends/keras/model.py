"""Walks a Keras model's graph, and gives its layers and ports their names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
import onnx

from ...errors import Error, about
from ...types import Array
from ..exporters import Export
from ..layer_patterns import LayerNames
from ..onnx.model_file import input_shapes
from ..onnx.written_out import CHANNELS_LAST, OWN_DOMAIN, WRITTEN_OPSET
from . import layers  # noqa: F401  (they fill the table of rules)
from .rules import RULES, key_for, rule
from .writer import NO_RULE, SAMPLES, Call, Tensor, Writer, array, run_in_keras

_IR_VERSION = 10


def export_model(model: Any, dims: Mapping[str, int]) -> Export:
    if not isinstance(model, keras.Model):
        raise Error(f"a {type(model).__name__} is no model; put it into a keras.Sequential, after a keras.Input")
    refuse_layers([(each.name, type(each).__name__) for each in _operations(model) if key_for(each) not in RULES])
    graph, walk = _graph_of(model), _Walk()
    inputs = walk.add_inputs(graph, dims)
    output_names = _port_names(graph.outputs, graph._outputs_struct)
    # The names of the outputs are kept free, unless their layers bring them along.
    reserved = set(output_names) - {x._keras_history.operation.name for x in graph.outputs} - walk.writer.taken
    walk.writer.taken |= reserved
    with keras.StatelessScope():  # so that no layer's variables change
        results = _through(model, inputs, walk.call)
    outputs: list[Tensor] = []
    for name, x in zip(output_names, results, strict=True):
        is_named = x.name == name and x not in (*inputs, *outputs)
        outputs.append(x if is_named else walk.add_output(name if name in reserved else walk.writer.unique(name), x))
        reserved.discard(name)
    in_keras = InKeras(model, inputs, outputs, walk.writer.calls)
    return Export(walk.proto(model.name, inputs, outputs), walk.layers, in_keras, is_checked=True)


def refuse_layers(unknown: Sequence[tuple[str, str]]) -> None:
    """From each one's name and class."""
    lines = [f"layer {name!r} ({kind}): {NO_RULE}" for name, kind in dict.fromkeys(unknown)]
    if lines:
        raise Error(lines[0] if len(lines) == 1 else "\n  ".join([f"{len(lines)} layers are refused:", *lines]))


def _graph_of(model: Any) -> Any:
    """The functional model that does the model's work."""
    graph = model._functional if type(model).call is keras.Sequential.call else model
    if graph is None:
        raise Error(f"model {model.name!r} (Sequential) has no inputs yet; start it with a keras.Input")
    if type(graph).call is not keras.src.models.Functional.call:
        raise Error(
            f"model {model.name!r} ({type(model).__name__}) has a `call` of its own, and no graph of layers; "
            "convert `keras.Model(x, model.call(x))`, where x is a keras.Input"
        )
    return graph


def _nodes(graph: Any) -> list[Any]:
    """Each call of a layer, after those that it reads."""
    by_depth = sorted(graph._nodes_by_depth.items(), reverse=True)
    return [node for _, nodes in by_depth for node in nodes if node.operation and not node.is_input]


def _operations(model: Any) -> Iterator[Any]:
    for node in _nodes(_graph_of(model)):
        yield from _operations(node.operation) if isinstance(node.operation, keras.Model) else [node.operation]


def _through(model: Any, inputs: Any, call: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> list[Tensor]:
    """The model's outputs, where `call` gives those of each layer."""
    graph = _graph_of(model)
    tensors = {id(x): ours for x, ours in zip(graph.inputs, keras.tree.flatten(inputs), strict=True)}
    for node in _nodes(graph):
        args, kwargs = node.arguments.fill_in(tensors)
        results = keras.tree.flatten(call(node.operation, tuple(args), kwargs))
        tensors |= {id(x): ours for x, ours in zip(node.outputs, results, strict=True)}
    return [tensors[id(x)] for x in graph.outputs]


@rule("keras", "Sequential Functional", takes_integers=True)
def _within_a_layer(w: Writer, model: Any, inputs: Any) -> Tensor | list[Tensor]:
    results = _through(model, inputs, lambda layer, args, kwargs: w.part(layer.name, layer, *args, **kwargs))
    return results if len(results) > 1 else results[0]


def _port_dtype(graph: Any, x: Any) -> np.dtype[Any]:
    """Keras makes every input a float unless it is told otherwise, also one that only holds an embedding's indices."""
    readers = [node.operation for node in _nodes(graph) if any(each is x for each in node.input_tensors)]
    if "float" in x.dtype and readers and all(key_for(each) == "keras.Embedding" for each in readers):
        return np.dtype(np.int32)
    return np.dtype(np.float32 if "float" in x.dtype else x.dtype)


def _port_names(tensors: Sequence[Any], structure: Any) -> list[str]:
    """The keys of a dictionary, or else the names of the layers."""
    if isinstance(structure, Mapping):
        return [".".join(map(str, path)) for path, _ in keras.tree.flatten_with_path(structure)]
    return [x._keras_history.operation.name for x in tensors]


def _described(name: str, dtype: np.dtype[Any], shape: Sequence[int | None]) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(dtype), shape)


class _Walk:
    def __init__(self) -> None:
        self.writer = Writer()
        self.layers: list[LayerNames] = []

    def add_inputs(self, graph: Any, dims: Mapping[str, int]) -> list[Tensor]:
        names, rng = (
            list(map(self.writer.unique, _port_names(graph.inputs, graph._inputs_struct))),
            np.random.default_rng(0),
        )
        dtypes = []
        for name, x in zip(names, graph.inputs, strict=True):
            if not x.dtype.startswith(("float", "bfloat", "int", "uint", "bool")):
                raise Error(f"input {name!r} is of {x.dtype}; give it a float or integer type")
            dtypes.append(_port_dtype(graph, x))
        infos = list(map(_described, names, dtypes, (x.shape for x in graph.inputs)))
        shapes = input_shapes(onnx.helper.make_model(onnx.helper.make_graph([], "inputs", infos, [])), dims)

        def sample(name: str, dtype: np.dtype[Any]) -> Array:
            """Small, so that it is a valid index too."""
            if dtype.kind == "f":
                return np.asarray(rng.integers(-1023, 1024, shapes[name]) / 1024, dtype)
            return np.asarray(rng.integers(0, 2, shapes[name]), dtype)

        return [
            Tensor(name, [sample(name, dtype) for _ in range(SAMPLES)])
            for name, dtype in zip(names, dtypes, strict=True)
        ]

    def call(self, layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any], within: tuple[str, ...] = ()) -> Any:
        """The layers of a nested model count as the outer one's."""
        with about(f"layer {layer.name!r} ({type(layer).__name__})"):
            if not isinstance(layer, keras.Model) or kwargs.get("training"):
                return self._add_layer(layer, args, kwargs, within)
            return _through(
                layer, args[0] if args else kwargs["inputs"], partial(self.call, within=(layer.name, *within))
            )

    def _add_layer(
        self, layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any], within: tuple[str, ...]
    ) -> list[Tensor]:
        """The node that gives its first result gets its name."""
        writer, name = self.writer, self.writer.unique(layer.name)
        first_node = len(writer.nodes)
        results = keras.tree.flatten(writer.call(name, layer, args, kwargs))
        if not any(node[0] is results[0] for node in writer.nodes[first_node:]) or results[0] in results[1:]:
            with writer.within(name):
                results[0] = writer.add("Identity", results[0])
            writer.calls[-1].results[0] = results[0]
        results[0].name = name
        parts = tuple(node[0].name for node in writer.nodes[first_node:] if node[0] is not results[0])
        self.layers.append(LayerNames(tuple(dict.fromkeys((name, layer.name))), type(layer).__name__, parts, within))
        return list(results)

    def add_output(self, name: str, x: Tensor) -> Tensor:
        result = self.writer.add("Identity", x)
        result.name = name
        return result

    def proto(self, name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> onnx.ModelProto:
        constants = [onnx.numpy_helper.from_array(x.samples[0], x.name) for x in self.writer.constants]
        ports = ([_described(x.name, x.dtype, x.shape) for x in side] for side in (inputs, outputs))
        graph = onnx.helper.make_graph(self.writer.protos(), name, next(ports), next(ports), constants)
        versions = {"": WRITTEN_OPSET, OWN_DOMAIN: 1, CHANNELS_LAST: WRITTEN_OPSET}
        opsets = [onnx.helper.make_opsetid(*each) for each in versions.items()]
        return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


class InKeras:
    """Runs the model with the variables that it had at conversion, whatever training has made of them since."""

    name = "Keras"

    def __init__(self, model: Any, inputs: Sequence[Tensor], outputs: Sequence[Tensor], calls: Sequence[Call]) -> None:
        self._model, self._graph, self._calls = model, _graph_of(model), calls
        self._dtypes, self._outputs = {x.name: x.dtype for x in inputs}, [x.name for x in outputs]
        self._variables = [(each, np.array(keras.ops.convert_to_numpy(each))) for each in model.variables]
        self.takes_any_batch = all(x.shape[:1] == (None,) for x in self._graph.inputs)

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        known = {name: np.asarray(inputs[name], dtype) for name, dtype in self._dtypes.items()}
        packed = keras.tree.pack_sequence_as(
            self._graph._inputs_struct, list(map(keras.ops.convert_to_tensor, known.values()))
        )
        with keras.StatelessScope(self._variables):
            outputs = dict(zip(self._outputs, map(array, keras.tree.flatten(self._graph(packed))), strict=True))
        if not outputs.keys() >= set(names):
            with keras.StatelessScope(self._variables):
                self._run_layers(known)
        return {name: values for name, values in (known | outputs).items() if name in names}

    def _run_layers(self, known: dict[str, Array]) -> None:
        """Adds the results of the layers, and of their parts as far as the operands of those are known."""

        def values_of(x: Tensor) -> Array:
            return known[x.name]

        for call in self._calls:
            operands = [x for x in keras.tree.flatten(call.arguments) if isinstance(x, Tensor)]
            if all(x.name in known for x in operands):
                results = run_in_keras(call, values_of)
                known |= {x.name: values for x, values in zip(call.results, results, strict=True)}
