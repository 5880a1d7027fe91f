"""What each of the builder's layers is built of, and what it means in real numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import Error
from ..graph import copy as copies
from ..graph import elementwise, network, reduce
from ..graph.meaning.operation import FLOAT64, real
from ..graph.node import Node, axes_of, source
from ..graph.permute import reshape
from ..graph.real import RealTensor
from ..lowering import linear
from ..lowering.arithmetic import materialize
from ..lowering.contraction import product
from ..lowering.gains import Line, line_of
from ..lowering.indexing.in_range import make_up_indices
from ..lowering.precision.constants import constant_tensor
from ..lowering.precision.narrowing import within_limits
from ..lowering.precision.policy import Precision
from ..lowering.precision.scales import settled
from ..permute_config import integers
from ..types import Array, Shape, Type


@dataclass(frozen=True, eq=False)
class Recipe:
    build: Callable[..., RealTensor | Node]
    """Takes a Precision and the operands as real tensors. With float weights, it also takes the gains that follow."""
    meaning: Callable[..., Node]
    """Takes the result's shape and the operands' meanings."""
    axis_of_outputs: int | None = None
    """If it has float weights. It counts from the end."""
    line: Line | None = None
    """If it is a gain or an offset."""
    infinity: float = 0
    """If it pads with one."""
    of_parameters: "tuple[Recipe, dict[str, Array]] | None" = None
    """For `runtime_weights`: the same layer with its constants as further operands, and those constants."""
    shape: Callable[..., Shape] | None = None
    """If it is not to be built just to find its shape: that, from the operands' shapes."""

    def run(self, precision: Precision, operands: Sequence[RealTensor], following: Line | None = None) -> RealTensor:
        def build(narrow: Callable[[Node], Node]) -> RealTensor | Node:
            narrowed = [replace(x, node=narrow(x.node)) for x in operands]
            return self.build(precision, *narrowed, *([following] if following else []))

        result = within_limits(precision, build)
        return RealTensor(result) if isinstance(result, Node) else settled(result)


def _by_numpy(function: str, *arguments: Any) -> Callable[..., Node]:
    return lambda shape, *operands: real(function, shape, *operands, arguments=arguments)


def port(name: str, shape: Shape, declared: Type | None) -> Recipe:
    def meaning(_: Shape) -> Node:
        x = source(shape, FLOAT64)
        return real("cast", shape, x, arguments=(declared, False)) if declared else x

    return Recipe(lambda precision: precision.input(name, shape, declared), meaning)


def move(function: Callable[..., Node], *arguments: Any) -> Recipe:
    """Of one tensor, with nothing filled in."""
    return Recipe(lambda _, x: x.moved(function(x.node, *arguments)), lambda _, x: function(x, *arguments))


def join(function: Callable[..., Node]) -> Recipe:
    """Any other copy."""
    return Recipe(lambda _, *parts: function(*map(materialize, parts)), lambda _, *parts: function(*parts))


def indexed(
    name: str, function: Callable[..., Node], constants: list[Array | None], arguments: Sequence[Any]
) -> Recipe:
    """A layer with indices from data. They are its second operand. None stands for each that is a tensor."""

    def build(precision: Precision, *tensors: RealTensor) -> Node:
        nodes = list(map(materialize, tensors))
        given, like = iter(nodes), next((x for x in nodes if x.type.kind == "float"), None)
        operands = [
            next(given) if x is None else constant_tensor(x, precision.constants, None if at == 1 else like)
            for at, x in enumerate(constants)
        ]
        result = function(*operands, *arguments)
        make_up_indices(precision.samples, result, operands)
        return result

    def meaning(shape: Shape, *tensors: Node) -> Node:
        given = iter(tensors)
        return real(name, shape, *(next(given) if x is None else x for x in constants), arguments=tuple(arguments))

    return Recipe(build, meaning)


def pad(widths: Any, mode: str, value: Any, is_float: bool) -> Recipe:
    recipe = join(lambda x: copies.pad(x, widths, mode, value))
    is_infinite = (
        mode == "constant" and not is_float and np.size(value) == 1 and np.ravel(value)[0] in (np.inf, -np.inf)
    )
    return replace(recipe, infinity=float(np.ravel(value)[0])) if is_infinite else recipe


def pad_with_tensor(widths: Any, mode: str) -> Recipe:
    def padded(x: Node, value: Node) -> Node:
        if str(mode).lower() != "constant" or value.size > 1:
            raise Error("a tensor as `constant_values` must be one number, and needs the mode 'constant'")
        shape = copies.pad(x, widths).shape
        starts = np.broadcast_to(widths, (x.rank, 2))[:, 0].tolist()
        return copies.copy_box(x, copies.broadcast_to(reshape(value, ()), shape), x.shape, None, starts, False)

    return join(padded)


def reduction(kind: str, axis: Any, keepdims: bool) -> Recipe:
    def build(precision: Precision, value: RealTensor) -> Node:
        x = materialize(value)
        if kind == "mean":
            count = x.size // reduce.reduce(x, "max", axis).size
            return reduce.mean(precision.before_mean(x, count), axis, keepdims, precision.layer)
        function = reduce.arg_reduce if kind.startswith("arg") else reduce.reduce
        return function(x, kind, axis, keepdims)  # type: ignore[arg-type]

    def meaning(shape: Shape, x: Node) -> Node:
        axes = None if axis is None else axes_of(axis, x.rank)
        return real(kind, shape, x, arguments=(axes[0] if axes and kind.startswith("arg") else axes,))

    return Recipe(build, meaning)


def cast(type: Type, toward_zero: bool) -> Recipe:
    function = elementwise.cast_to_integer if toward_zero else elementwise.cast
    return Recipe(lambda _, x: function(materialize(x), type), _by_numpy("cast", type, toward_zero))


def relu() -> Recipe:
    return Recipe(lambda _, x: RealTensor(elementwise.relu(x.node), x.pending), _by_numpy("maximum", 0))


def clip(low: Array | None, high: Array | None) -> Recipe:
    bounds = (-np.inf if low is None else low, np.inf if high is None else high)
    meaning = _by_numpy("clip", *map(np.asarray, bounds))
    return Recipe(lambda precision, x: precision.clip(materialize(x), low, high), meaning)


def of_tensors(kind: elementwise.Arithmetic) -> Recipe:
    return Recipe(lambda precision, a, b: precision.combine(kind, materialize(a), materialize(b)), _by_numpy(kind))


def with_constant(kind: elementwise.Arithmetic, values: Array, constant_is_first: bool) -> Recipe:
    order = -1 if constant_is_first else 1

    def build(precision: Precision, x: RealTensor) -> RealTensor | Node:
        if kind == "multiply":
            return precision.times(x, values)
        return precision.combine(kind, *(materialize(x), values)[::order])

    line = line_of(kind, values, constant_is_first)
    return Recipe(
        build,
        lambda shape, x: real(kind, shape, *(x, values)[::order]),
        line=line,
        of_parameters=(_in_order(of_tensors(kind), order), {"value": values}),
    )


def _in_order(recipe: Recipe, order: int) -> Recipe:
    return Recipe(
        lambda precision, *operands: recipe.build(precision, *operands[::order]),
        lambda shape, *operands: recipe.meaning(shape, *operands[::order]),
    )


def divide(divisor: Array) -> Recipe:
    line = line_of("divide", divisor)
    return Recipe(lambda precision, x: precision.divide(x, divisor), _by_numpy("divide", divisor), line=line)


def matmul(weights: Array, on_left: bool) -> Recipe:
    order = -1 if on_left else 1

    def build(precision: Precision, x: RealTensor, following: Line | None = None) -> RealTensor:
        a, b = x, linear.Weights(weights, following=following)
        return product(precision, b, a, True) if on_left else product(precision, a, b, True)

    loaded = _in_order(matmul_of_tensors(), order), {"weights": weights}
    axis = -1 if weights.dtype.kind == "f" and weights.ndim == 2 and not on_left else None
    return Recipe(build, lambda shape, x: real("matmul", shape, *(x, weights)[::order]), axis, of_parameters=loaded)


def matmul_of_tensors() -> Recipe:
    return Recipe(lambda precision, a, b: product(precision, a, b, is_exact=True), _by_numpy("matmul"))


def conv(weights: Array, bias: Array, strides: Any, pads: Any, dilations: Any, group: int) -> Recipe:
    own = _Convolution(weights.shape, strides, pads, dilations, group)

    def build(precision: Precision, x: RealTensor, following: Line | None = None) -> RealTensor:
        y = own.build(precision, x, linear.Weights(weights, bias, following=following))
        return y if weights.dtype.kind == "f" else RealTensor(materialize(y))

    constants = {"weights": weights} | ({"bias": bias} if bias.ndim or bias else {})
    return Recipe(
        build,
        lambda _, x: own.meaning(x, weights, bias),
        1 - weights.ndim if weights.dtype.kind == "f" else None,
        of_parameters=(conv_of_parameters(weights.shape, strides, pads, dilations, group), constants),
    )


def conv_of_parameters(shape: Shape, strides: Any, pads: Any, dilations: Any, group: int) -> Recipe:
    """Its operands are the image, the weights, and perhaps the bias."""
    own = _Convolution(shape, strides, pads, dilations, group)

    def build(precision: Precision, x: RealTensor, given: RealTensor, bias: RealTensor | None = None) -> Node:
        weights = linear.Weights.of_parameter(precision, given)
        if not weights and precision.samples:  # a tensor's first draft knows no parameters, and needs only the shape
            raise Error("its weights must be constants or a Parameter, and not computed from tensors")
        y = materialize(own.build(precision, x, weights or linear.Weights(np.ones(shape, int))))
        return precision.combine("add", y, reshape(bias.node, (-1, *(1,) * (y.rank - 2)))) if bias else y

    return Recipe(build, lambda _, x, weights, bias=None: own.meaning(x, weights, bias))


class _Convolution:
    def __init__(self, shape: Shape, strides: Any, pads: Any, dilations: Any, group: int) -> None:
        if len(shape) not in (3, 4, 5):
            raise Error(f"weights of shape {shape} need an output axis, an input axis and 1 to 3 kernel axes")
        axes, (self._groups,), self._shape = len(shape) - 2, integers("group", [group]), shape
        strides, dilations = spread("strides", strides, axes), spread("dilations", dilations, axes)
        self._window = linear.window_of(shape[2:], strides, dilations, spread("pads", pads, 2 * axes, axes))

    def build(self, precision: Precision, x: RealTensor, weights: linear.Weights) -> RealTensor:
        if len(x.shape) != len(self._shape):
            raise Error(f"weights of shape {self._shape} do not fit an input of shape {x.shape}")
        y = linear.conv(precision, linear.as_image(x, channels_last=False), weights, self._window, self._groups)
        return linear.from_image(y, len(self._shape), channels_last=False)

    def meaning(self, x: Node, weights: Node | Array, bias: Node | Array | None) -> Node:
        bias = np.zeros(()) if bias is None else bias
        taps = network.windows(linear.as_image(RealTensor(x), channels_last=False).node, self._window)
        y = real("convolve", (*taps.shape[:-2], self._shape[0]), taps, weights, bias, arguments=(self._groups,))
        return linear.from_image(RealTensor(y), len(self._shape), channels_last=False).node


def spread(name: str, given: Any, count: int, shorter: int = 1) -> Shape:
    """`count` numbers, from as many, from one, or from `shorter` that repeat."""
    values = integers(name, given)
    if len(values) not in (1, shorter, count):
        raise Error(f"{name} {values} do not fit the window; give one number, or {count}")
    return values * (count // len(values))
