"""The table of ONNX operators, and what a handler sees of its node."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ...errors import Error
from ...graph.node import Node
from ...graph.real import FloatOperation, Pointwise, RealTensor
from ...lowering.arithmetic import BETWEEN_QUANTIZERS, factor_codes, materialize
from ...lowering.functions.chains import Chains
from ...lowering.functions.powers import Accuracy
from ...lowering.gains import Line
from ...lowering.precision.constants import constant_tensor
from ...lowering.precision.policy import Precision
from ...types import Array, Shape

Value = RealTensor | Array
Result = RealTensor | Node | Sequence[Value]


class Mask(NamedTuple):
    """Where scores on their way to a Softmax are -inf, or a huge negative number."""

    hidden: Value
    """Truth values that broadcast against the scores."""
    is_infinite: bool


@dataclass
class Call:
    op_type: str
    inputs: list[Value | None]
    attributes: dict[str, Any]
    output_count: int
    opset: int
    channels_last: bool
    precision: Precision
    quantized: bool
    """Whether the network is, so that float arithmetic waits for the next quantizer."""
    scales: list[Array | None]
    """For each constant input that came out of a quantizer, that quantizer's scale."""
    dtypes: list[np.dtype[Any] | None]
    """The inputs' types in ONNX. A handler changes `result_dtype` where it is not that of the first."""
    readers: Collection[str]
    """The operators that read the results. An output of the model counts as the operator ""."""
    is_read: list[bool]
    """For each output, whether anything reads it."""
    chains: Chains
    masks: Sequence[Mask | None] = ()
    """For each input of an operator that takes masked scores."""
    result_dtype: np.dtype[Any] | None = None
    result_dtypes: Sequence[np.dtype[Any] | None] = ()
    """For an operator whose results differ in type."""
    following: Line | None = None
    """For a layer with float weights: the gains after it. Its handler then gives their result."""

    @property
    def accuracy(self) -> Accuracy:
        return BETWEEN_QUANTIZERS if self.quantized else self.precision.accuracy

    @property
    def on_integers(self) -> bool:
        return self.dtypes[0] is not None and self.dtypes[0].kind in "iu"

    @property
    def float_dtype(self) -> np.dtype[Any]:
        """The type in which the source model computes on the first input."""
        return float_dtype(self.dtypes[0])

    def applied(self, value: RealTensor, function: Pointwise) -> RealTensor:
        """The function as one operation of the source model, left pending."""
        return value.then(function, FloatOperation(function, self.float_dtype))

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def operand(self, index: int) -> Value:
        value = self.inputs[index] if self.has(index) else None
        if value is None:
            raise Error(f"input {index} is missing")
        return value

    def value(self, index: int = 0, like: Node | None = None) -> RealTensor:
        """An input as a tensor. A constant beside the float tensor `like` takes its type."""
        value = self.operand(index)
        return value if isinstance(value, RealTensor) else RealTensor(self.constant_tensor(value, like))

    def constant_tensor(self, values: Array, like: Node | None = None) -> Node:
        return constant_tensor(values, factor_codes if self.quantized else self.precision.constants, like)

    def tensor(self, index: int = 0) -> Node:
        return materialize(self.value(index))

    def constant(self, index: int, what: str) -> Array:
        value = self.operand(index)
        if isinstance(value, RealTensor):
            raise Error(
                f"its {what} must be constant, not computed from the model's inputs or parameters; give fixed values, "
                "in ONNX as an initializer, or else cut the model before this node, with onnx.utils.extract_model"
            )
        return value

    def setting(self, name: str, index: int) -> Array | None:
        """What older opsets give as an attribute, and newer ones as an input. An empty list counts as none."""
        given = self.constant(index, name) if self.has(index) else self.get(name)
        return None if given is None or not np.size(given) else np.asarray(given)

    def scalar(self, name: str, index: int) -> Array | None:
        given = self.setting(name, index)
        if given is not None and given.size > 1:
            raise Error(f"its {name} has shape {given.shape}, and ONNX takes one number; export the model again")
        return None if given is None else given.reshape(())

    def integers(self, name: str, index: int, required: bool = False) -> Shape:
        given = self.setting(name, index)
        if given is None and required and not self.has(index):
            raise Error(f"`{name}` is missing")
        return () if given is None else tuple(map(int, given.ravel()))

    def required(self, name: str) -> Any:
        if name not in self.attributes:
            raise Error(f"the attribute `{name}` is missing")
        return self.attributes[name]

    def run(self, op_type: str, *inputs: Value | None, **attributes: Any) -> RealTensor:
        """Another operator as one step of this one. Its tensors have this one's dtype."""
        own = self.result_dtype or self.dtypes[0]
        dtypes = [x.dtype if isinstance(x, np.ndarray) else own for x in inputs]
        OPERATORS[op_type].check(attributes)
        step = replace(self, op_type=op_type, inputs=list(inputs), attributes=attributes, output_count=1)
        results = OPERATORS[op_type].handler(replace(step, scales=[None] * len(inputs), dtypes=dtypes))
        result = results[0] if isinstance(results, Sequence) else results
        assert isinstance(result, RealTensor | Node)
        return RealTensor(result) if isinstance(result, Node) else result

    def take_for_count(self, x: Node, most: int = 1) -> Node:
        """Says that x is a mask or a length, so that made-up samples are too."""
        if self.precision.samples:
            self.precision.samples.take_for_count(x, most)
        return x

    def move(self, movement: Callable[[Node], Node]) -> RealTensor:
        """Apply a reshape, permute or copy with no fill to the first input."""
        value = self.value()
        return value.moved(movement(value.node))


def float_dtype(dtype: np.dtype[Any] | None) -> np.dtype[Any]:
    return dtype if dtype is not None and dtype.name in ("float16", "float64") else np.dtype(np.float32)


@dataclass(frozen=True)
class Operator:
    handler: Callable[[Call], Result]
    group: str
    limits: str
    counts_as: str
    """The group by whose rules the reader treats it: its own, unless it names another."""
    only: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """The values that some attributes may have."""

    def check(self, attributes: Mapping[str, Any]) -> None:
        for name, allowed in self.only.items():
            if attributes.get(name, allowed[0]) not in allowed:
                verb = "is" if len(allowed) == 1 else "are"
                raise Error(f"{name} {attributes[name]!r} is not supported; {', '.join(map(repr, allowed))} {verb}")


OPERATORS: dict[str, Operator] = {}


def operator(
    *names: str, limits: str = "", counts_as: str = "", **only: tuple[Any, ...]
) -> Callable[[Callable[[Call], Result]], Any]:
    """Register a handler. Its module's name is the group under which `hlsgen ops` lists it."""

    def register(handler: Callable[[Call], Result]) -> Callable[[Call], Result]:
        group = handler.__module__.rpartition(".")[2]
        OPERATORS.update(dict.fromkeys(names, Operator(handler, group, limits, counts_as or group, only)))
        return handler

    return register
