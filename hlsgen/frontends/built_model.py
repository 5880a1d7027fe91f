"""A model that was written with the builder, in Python or YAML, as a front end."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import about, unknown
from ..graph.copy import infinite_pad_error
from ..graph.layers import Layer, ModelGraph
from ..graph.node import Node, named
from ..graph.real import RealTensor
from ..lowering import gains
from ..lowering.arithmetic import materialize
from ..lowering.precision import narrowing
from ..lowering.precision.parameters import Given
from ..lowering.precision.policy import Precision
from ..options import Options
from ..store.contents import MEANING_FILE
from ..store.graph_file import dump_graph
from ..types import Shape
from .builder import Model, Tensor
from .built_parameters import with_runtime_weights
from .layer_patterns import LayerNames

_Twins = list[Tensor]
"""A tensor and its `named` copies. They are one layer, unless options give them different types."""


class BuiltFrontEnd:
    source_file = MEANING_FILE
    files: Sequence[Path] = ()

    def __init__(self, model: Model, dims: Mapping[str, int]) -> None:
        for symbol in dims:
            raise unknown("symbolic dimension", symbol, ())
        self._model, self._names = model, _layer_names(model)
        self.layers: Sequence[LayerNames] = [LayerNames((name,), x._op) for x, name in self._names.items()]
        self.shapes: Mapping[str, Shape] = {each.name: each.shape for each in model.inputs}
        self._is_exact = True

    def find_parameters(self, options: Options) -> Mapping[str, Given]:
        self._model, given = with_runtime_weights(self._model, self._names, options)
        self._names = _layer_names(self._model)
        return given

    def _tensor_name(self, layer: str) -> str:
        """Under which the meaning knows the layer's result. An output may have the name of another layer."""
        return f"layer {layer}"

    def read(self, precision: Precision) -> ModelGraph:
        reader = _Reader(self._model, self._names, precision)
        results, outputs = reader.results(), {}
        for name, tensor in self._model.outputs.items():
            with about(f"output {name!r}"), named(name):
                outputs[name] = narrowing.output(precision, name, materialize(results[tensor]))
        inputs = {each.name: results[each].node for each in (*self._model.inputs, *self._model.parameters)}
        has_own_ports = any(precision.port(name) for name in inputs)
        self._is_exact = not (precision.default_used or precision.named or precision.picked or has_own_ports)
        known = {name: x for x, name in self._names.items() if x not in reader.unknown}
        layers = {name: Layer(results[x], self._tensor_name(name)) for name, x in known.items()}
        return ModelGraph(inputs, outputs, layers)

    def source(self) -> bytes | None:
        if self._is_exact:
            return None
        model, nodes, ports = self._model, dict[Tensor, Node](), {}
        for tensor in (*model.inputs, *model.parameters, *model._layers):
            nodes[tensor] = tensor._recipe.meaning(tensor.shape, *(nodes[x] for x in tensor._operands))
        for each in (*model.inputs, *model.parameters):  # a declared type is part of the meaning, as a cast
            ports[each.name] = nodes[each].inputs[0] if nodes[each].inputs else nodes[each]
        layers = {name: Layer(RealTensor(nodes[x]), self._tensor_name(name)) for x, name in self._names.items()}
        return dump_graph(ModelGraph(ports, {name: nodes[x] for name, x in model.outputs.items()}, layers))


def _layer_names(model: Model) -> dict[Tensor, str]:
    output_names = {tensor: name for name, tensor in reversed(model.outputs.items())}
    names, seen = {}, Counter[str]()
    for tensor in model._layers:
        seen[tensor._op] += 1
        names[tensor] = tensor._name or output_names.get(tensor) or f"{tensor._op}_{seen[tensor._op]}"
    return names


class _Reader:
    def __init__(self, model: Model, names: Mapping[Tensor, str], precision: Precision) -> None:
        self._model, self._names, self._precision = model, names, precision
        self._twins: dict[object, _Twins] = defaultdict(list)
        for tensor, name in names.items():
            self._twins[tensor._recipe, precision.types_asked_of(name)].append(tensor)
        self._readers: dict[Tensor, list[_Twins | None]] = defaultdict(list)
        """None stands for an output."""
        for twins in self._twins.values():
            for operand in twins[0]._operands:
                self._readers[operand].append(twins)
        for tensor in model.outputs.values():
            self._readers[tensor].append(None)
        self.unknown: set[Tensor] = set()
        """The results that a gain of zero has erased."""

    def results(self) -> dict[Tensor, RealTensor]:
        precision, values = self._precision, dict[Tensor, RealTensor]()
        for port in (*self._model.inputs, *self._model.parameters):
            values[port] = port._recipe.run(precision, [])
        for twins in self._twins.values():
            first, own = twins[0], self._own_names(twins)
            if first in values:  # as a gain that was folded into the weights before it
                continue
            with about(f"layer {own[0]!r} ({first._op})"):
                precision.enter_layer(*own)
                self._check_infinity(twins)
                following, lines = self._following(twins)
                with named(*own, *(name for each in following for name in self._own_names(each))):
                    result = first._recipe.run(precision, [values[x] for x in first._operands], gains.as_one(lines))
                    results = gains.results_before(precision.leave_layer(result), lines)
            for each, (value, is_known) in zip([twins, *following], results, strict=True):
                values |= dict.fromkeys(each, value)
                self.unknown.update(() if is_known else each)
        return values

    def _own_names(self, twins: _Twins) -> list[str]:
        return [self._names[each] for each in sorted(twins, key=lambda each: each._name is None)]

    def _readers_of(self, twins: _Twins) -> list[_Twins | None]:
        return [reader for each in twins for reader in self._readers[each]]

    def _check_infinity(self, twins: _Twins) -> None:
        fill = twins[0]._recipe.infinity
        ignoring = "min" if fill > 0 else "max"
        if fill and not all(reader and reader[0]._op == ignoring for reader in self._readers_of(twins)):
            raise infinite_pad_error(fill)

    def _following(self, twins: _Twins) -> tuple[list[_Twins], list[gains.Line]]:
        """The gains and offsets that go into a layer's float weights."""
        first, layers = twins[0], []

        def is_free(each: _Twins) -> bool:
            return not any(self._precision.types_asked_of(*self._own_names(each)))

        def lines(last: _Twins) -> Iterator[gains.Line]:
            while len(readers := self._readers_of(last)) == 1 and (reader := readers[0]) and is_free(reader):
                if not (line := reader[0]._recipe.line):
                    return
                layers.append(last := reader)
                yield line

        axis = first._recipe.axis_of_outputs
        if axis is None or not is_free(twins):
            return [], []
        found = gains.foldable(lines(twins), first.ndim, axis, first.shape[axis], self._precision.picks)
        return layers[: len(found)], found
