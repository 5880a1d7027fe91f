"""Writes QONNX nodes, and runs each on a few samples. That gives the shapes, and checks every layer against Keras."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import keras
import numpy as np
import onnx

from ...errors import Error
from ...graph.node import check_shape
from ...types import Array, Shape
from ..onnx.fold import fold
from ..onnx.written_out import WRITTEN_OPSET
from .rules import RULES, TAKES_INTEGERS, key_for

SAMPLES = 3
_FAR, _NOISE = 0.01, 1e-6
"""As a share of a layer's largest value, and as a value."""
_FLIPS = 0.02
"""The share of values that may be far all the same, since they lie on a tie of a quantizer."""
NO_RULE = "this class is not converted; replace it by layers that are, which docs/how-to/keras-and-pytorch.md lists"


@dataclass(eq=False)
class Tensor:
    name: str
    samples: list[Array] = field(repr=False)
    """A constant has one."""

    @property
    def shape(self) -> Shape:
        return self.samples[0].shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.samples[0].dtype


class Call(NamedTuple):
    layer: Any
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    results: list[Tensor]


def array(values: Any) -> Array:
    """A weight or a result of Keras, with floats as float32."""
    found = np.asarray(keras.ops.convert_to_numpy(values) if not isinstance(values, int | float) else values)
    return found if found.dtype.kind in "biu" else found.astype(np.float32)


def integers(values: Any) -> Array:
    return np.asarray(values, np.int64)


def replaced(structure: Any, replace: Any) -> Any:
    """Lists, tuples and dictionaries with each of our tensors replaced."""
    if isinstance(structure, dict):
        return {key: replaced(each, replace) for key, each in structure.items()}
    if isinstance(structure, list | tuple):
        return (list if isinstance(structure, list) else tuple)(replaced(each, replace) for each in structure)
    return replace(structure) if isinstance(structure, Tensor) else structure


class Writer:
    def __init__(self) -> None:
        self.nodes: list[tuple[Tensor, str, list[Tensor | None], dict[str, Any], list[Tensor]]] = []
        self.constants: list[Tensor] = []
        self.calls: list[Call] = []
        self.taken: set[str] = set()
        self.scope = ""
        self.result_shape: Shape = ()
        """Of the layer being written, as Keras gives it."""

    def unique(self, name: str) -> str:
        found, count = name, 1
        while found in self.taken:
            found = f"{name}#{(count := count + 1)}"
        self.taken.add(found)
        return found

    def constant(self, values: Any, label: str = "constant") -> Tensor:
        """Python's numbers become floats."""
        values = np.asarray(values, np.float32) if isinstance(values, int | float) else array(values)
        self.constants.append(Tensor(self.unique(f"{self.scope}/{label}"), [values]))
        return self.constants[-1]

    def add(self, op_type: str, *operands: Any, **attributes: Any) -> Tensor:
        return self.add_with_outputs(1, op_type, *operands, **attributes)[0]

    def add_with_outputs(self, count: int, op_type: str, *operands: Any, **attributes: Any) -> list[Tensor]:
        """Operands that are no tensors become constants."""
        inputs = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in operands]
        results = [Tensor(self.unique(f"{self.scope}/{op_type}"), []) for _ in range(count)]
        self.nodes.append((results[0], op_type, inputs, attributes, results))
        node = self._proto(*self.nodes[-1])
        for at in range(max(len(x.samples) for x in inputs if x)):
            feeds = [x and x.samples[at % len(x.samples)] for x in inputs]
            for result, values in zip(results, fold(node, feeds, WRITTEN_OPSET), strict=True):
                check_shape(values.shape)
                result.samples.append(values)
        return results

    @staticmethod
    def _proto(
        first: Tensor, op_type: str, inputs: Sequence[Tensor | None], attributes: dict[str, Any], results: list[Tensor]
    ) -> onnx.NodeProto:
        names = [x.name if x else "" for x in inputs]
        return onnx.helper.make_node(op_type, names, [x.name for x in results], first.name, **attributes)

    def protos(self) -> list[onnx.NodeProto]:
        """Each node has the name of its first result."""
        return [self._proto(*node) for node in self.nodes]

    def floats(self, x: Any) -> Tensor:
        if not isinstance(x, Tensor):
            return self.constant(array(x).astype(np.float32))
        return x if x.dtype.kind == "f" else self.add("Cast", x, to=onnx.TensorProto.FLOAT)

    def truths(self, x: Any) -> Tensor:
        if not isinstance(x, Tensor):
            return self.constant(array(x).astype(bool))
        return x if x.dtype.kind == "b" else self.add("Cast", x, to=onnx.TensorProto.BOOL)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return x if x.shape == tuple(shape) else self.add("Reshape", x, integers(shape))

    def sliced(self, x: Tensor, axis: int, part: slice) -> Tensor:
        start, stop, step = part.indices(x.shape[axis])
        if (start, stop, step) == (0, x.shape[axis], 1):
            return x
        stop = stop if stop >= 0 else -x.shape[axis] - 1
        return self.add("Slice", x, *(integers([each]) for each in (start, stop, axis, step)))

    def reduced(self, op_type: str, x: Tensor, axes: Any, keepdims: bool) -> Tensor:
        return self.add(op_type, x, integers(range(x.rank) if axes is None else axes).ravel(), keepdims=int(keepdims))

    @contextmanager
    def within(self, scope: str) -> Iterator[None]:
        outer, self.scope = (self.scope, self.result_shape), scope
        try:
            yield
        finally:
            self.scope, self.result_shape = outer

    def part(self, label: str, layer: Any, *args: Any, **kwargs: Any) -> Any:
        """Writes a layer or a quantizer that lies within the one being written."""
        if key_for(layer) not in RULES:
            raise Error(f"its {label} is a {type(layer).__name__}, and {NO_RULE}")
        return self.call(f"{self.scope}/{label}", layer, args, kwargs)

    def call(self, scope: str, layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        rule = RULES[key_for(layer)]
        if kwargs.get("training"):
            raise Error("it is called with training=True, and only inference is built; call it without")
        if getattr(layer, "quantization_mode", None):
            raise Error("it went through Keras's own `quantize`, whose scales follow the data; convert the float model")
        given = {key: value for key, value in kwargs.items() if value is not None and key != "training"}
        try:
            inspect.signature(rule).bind(self, layer, *args, **given)
        except TypeError as error:
            raise Error(f"its call is not converted ({error}); leave that argument out") from None
        expected = [
            run_in_keras(Call(layer, (args, kwargs), []), lambda x, at=at: x.samples[at % len(x.samples)])
            for at in range(SAMPLES)
        ]
        with self.within(scope):
            self.result_shape = expected[0][0].shape
            keeps = key_for(layer) in TAKES_INTEGERS
            result = rule(self, layer, *(args if keeps else replaced(args, self.floats)), **given)
        results = keras.tree.flatten(result)
        _check(results, expected)
        self.calls.append(Call(layer, (args, kwargs), results))
        return result


def run_in_keras(call: Call, values_of: Any) -> list[Array]:
    args, kwargs = replaced(call.arguments, lambda x: keras.ops.convert_to_tensor(values_of(x)))
    try:
        with warnings.catch_warnings(action="ignore"):
            return [array(each) for each in keras.tree.flatten(call.layer(*args, **kwargs))]
    except Exception as error:  # a layer can raise any kind
        cause = " ".join(
            str(error).partition("Arguments received")[0].replace("\x1b[1m", "").replace("\x1b[0m", "").split()
        )
        raise Error(f"Keras cannot run it on the back end {keras.backend.backend()}: {cause[:300]}") from None


def _check(results: list[Tensor], expected: list[list[Array]]) -> None:
    """Refuses a setting that the rule does not know of, such as one that a newer Keras has added."""

    def differs(ours: Array, theirs: Array) -> bool:
        if ours.shape != theirs.shape:
            return True
        ours, theirs = (np.where(np.isfinite(theirs), each, 0).astype(float) for each in (ours, theirs))
        return bool(np.mean(~(np.abs(ours - theirs) <= _FAR * np.abs(theirs).max() + _NOISE)) > _FLIPS)

    if len(results) != len(expected[0]) or any(
        sum(differs(x.samples[at % len(x.samples)], expected[at][place]) for at in range(SAMPLES)) > SAMPLES // 2
        for place, x in enumerate(results)
    ):
        raise Error("with its settings, Keras computes something else than hlsgen would build; use simpler settings")
