"""Models written in Python, with numpy's names.

A tensor records how it was made. Its shape is known at once; its type is settled when the model is
converted, since `precision` and the options of layers and ports have a say in it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import limits
from ..errors import Error, about
from ..graph import copy as copies
from ..graph import elementwise, permute
from ..graph.node import Node, Signature, Source, apply, in_order, source
from ..graph.real import RealTensor
from ..graph.reduce import Axes
from ..lowering.precision.policy import Precision
from ..options import Options
from ..permute_config import integers
from ..samples.number import plain_array
from ..types import Array, Shape, Type, parse_type
from . import functions, recipes
from .recipes import Recipe

_ANY_TYPE = Type(53, 53, True)


class Tensor(functions.Functions):
    """A value in a model. Make one with `Input`, or from others with these methods and operators."""

    __array_ufunc__ = None  # so that `array * tensor` reaches __rmul__

    def __init__(self, op: str, recipe: Recipe, operands: Sequence[Tensor], name: str | None = None) -> None:
        if not all(isinstance(operand, Tensor) for operand in operands):
            raise Error(f"{op}: the operands must be tensors, made from hlsgen.Input")
        self._op, self._recipe, self._name = op, recipe, name
        self._operands = tuple(operands)
        self._draft: Node
        if recipe.shape:
            self._draft = _of_any_type(source(recipe.shape(*(x.shape for x in operands)), _ANY_TYPE))
        else:
            self._draft = _of_any_type(recipe.run(Precision(Options()), [RealTensor(x._draft) for x in operands]).node)

    @property
    def shape(self) -> Shape:
        return self._draft.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._draft.size

    def __repr__(self) -> str:
        return f"<hlsgen.Tensor {self._name or self._op} {self.shape}>"

    def _then(self, op: str, recipe: Callable[..., Recipe], *args: Any) -> Tensor:
        with about(op):
            return Tensor(op, recipe(*_snapshot(args)), [self])

    def _move(self, op: str, function: Callable[..., Node], *args: Any) -> Tensor:
        return self._then(op, recipes.move, function, *args)

    def named(self, name: str) -> Tensor:
        """The same layer, under the name that `layers` options, reports and the firmware use."""
        if not self._operands:
            return Tensor("identity", recipes.move(lambda x: x), [self], str(name))
        return Tensor(self._op, self._recipe, self._operands, str(name))

    def transpose(self, *perm: Any) -> Tensor:
        return self._move("transpose", permute.transpose, _spread(perm) if perm else None)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        return self._move("swapaxes", permute.swapaxes, axis1, axis2)

    def moveaxis(self, source: int, destination: int) -> Tensor:
        return self._move("moveaxis", permute.moveaxis, source, destination)

    def reshape(self, *shape: Any) -> Tensor:
        return self._move("reshape", permute.reshape, _spread(shape))

    def flatten(self) -> Tensor:
        return self._move("flatten", permute.reshape, -1)

    ravel = flatten

    def squeeze(self, axis: Axes = None) -> Tensor:
        return self._move("squeeze", permute.squeeze, axis)

    def expand_dims(self, axis: Iterable[int] | int) -> Tensor:
        return self._move("expand_dims", permute.expand_dims, axis)

    def __getitem__(self, key: Any) -> Tensor:
        if isinstance(key, Tensor):
            return self.take(key, 0)
        if isinstance(key, tuple) and any(isinstance(entry, Tensor) for entry in key):
            raise Error("slice: a tensor of indices must stand alone in the brackets; use `take` for another axis")
        return self._move("slice", copies.index, key)

    def __iter__(self) -> Any:
        if not self.shape:
            raise Error("a tensor of rank 0 has no rows to go through")
        return (self[at] for at in range(self.shape[0]))

    def take(self, indices: Any, axis: int | None = None) -> Tensor:
        if isinstance(indices, Tensor):
            from .indexing import take  # which builds on this module

            return take(self, indices, axis)
        return self._move("take", copies.take, _array(indices), axis)

    def flip(self, axis: Axes = None) -> Tensor:
        return self._move("flip", copies.flip, axis)

    def roll(self, shift: Iterable[int] | int, axis: Axes = None) -> Tensor:
        return self._move("roll", copies.roll, shift, axis)

    def repeat(self, repeats: int, axis: int | None = None) -> Tensor:
        return self._move("repeat", copies.repeat, repeats, axis)

    def tile(self, reps: Iterable[int] | int) -> Tensor:
        return self._move("tile", copies.tile, reps)

    def broadcast_to(self, shape: Iterable[int] | int) -> Tensor:
        return self._move("broadcast_to", copies.broadcast_to, shape)

    def pad(self, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Tensor:
        if isinstance(constant_values, Tensor):
            with about("pad"):
                return Tensor("pad", recipes.pad_with_tensor(_snapshot(pad_width), mode), [self, constant_values])
        return self._then(
            "pad", recipes.pad, pad_width, str(mode).lower(), constant_values, self._draft.type.kind == "float"
        )

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._then("sum", recipes.reduction, "sum", axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._then("mean", recipes.reduction, "mean", axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._then("max", recipes.reduction, "max", axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._then("min", recipes.reduction, "min", axis, keepdims)

    amax, amin = max, min

    def argmax(self, axis: int | None = None, keepdims: bool = False) -> Tensor:
        return self._then("argmax", recipes.reduction, "argmax", axis, keepdims)

    def argmin(self, axis: int | None = None, keepdims: bool = False) -> Tensor:
        return self._then("argmin", recipes.reduction, "argmin", axis, keepdims)

    def astype(self, type: Any) -> Tensor:
        """A cast to an integer type truncates toward zero, as numpy's. A fixed type follows its modes."""
        spelling = str(getattr(type, "__name__", type))
        return self._then("cast", recipes.cast, parse_type(spelling), "int" in spelling.lower())

    def relu(self) -> Tensor:
        return self._then("relu", recipes.relu)

    def clip(self, min: Any = None, max: Any = None) -> Tensor:
        if isinstance(min, Tensor) or isinstance(max, Tensor):
            x = self if min is None else self._combine("maximum", min)
            return x if max is None else x._combine("minimum", max)
        with about("clip"):
            low, high = (None if bound is None else _numbers(bound) for bound in (min, max))
            return Tensor("clip", recipes.clip(low, high), [self])

    def matmul(self, weights: Any) -> Tensor:
        """`self @ weights`, for constant weights or a second tensor. The product of two tensors is exact."""
        if isinstance(weights, Tensor):
            with about("matmul"):
                return Tensor("matmul", recipes.matmul_of_tensors(), [self, weights])
        return self._product(weights, on_left=False)

    def __rmatmul__(self, weights: Any) -> Tensor:
        return self._product(weights, on_left=True)

    __matmul__ = matmul

    def _product(self, weights: Any, on_left: bool) -> Tensor:
        with about("matmul"):
            return Tensor("matmul", recipes.matmul(_numbers(weights), on_left), [self])

    def conv(
        self, weights: Any, bias: Any = None, strides: Any = 1, pads: Any = 0, dilations: Any = 1, group: int = 1
    ) -> Tensor:
        """ONNX's Conv, of (N, C) and 1 to 3 spatial axes, with constant weights of (outputs, C / group, *kernel)."""
        with about("conv"):
            if isinstance(weights, Tensor) or isinstance(bias, Tensor):
                return self._conv_of_tensors(weights, bias, strides, pads, dilations, group)
            constants = _numbers(weights), _numbers(0 if bias is None else bias)
            return Tensor("conv", recipes.conv(*constants, strides, pads, dilations, group), [self])

    def _conv_of_tensors(self, weights: Any, bias: Any, *settings: Any) -> Tensor:
        if isinstance(weights, Tensor):
            y = Tensor("conv", recipes.conv_of_parameters(weights.shape, *_snapshot(settings)), [self, weights])
        else:
            y = self.conv(weights, None, *settings)
        if bias is None:
            return y
        return y + (bias if isinstance(bias, Tensor) else _numbers(bias)).reshape(-1, *(1,) * (y.ndim - 2))

    def _combine(self, kind: elementwise.Arithmetic, other: Any, swapped: bool = False) -> Tensor:
        with about(kind):
            if isinstance(other, Tensor):
                return Tensor(kind, recipes.of_tensors(kind), [self, other])
            return Tensor(kind, recipes.with_constant(kind, _numbers(other), swapped), [self])

    def __add__(self, other: Any) -> Tensor:
        return self._combine("add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self._combine("subtract", other)

    def __rsub__(self, other: Any) -> Tensor:
        return self._combine("subtract", other, swapped=True)

    def __mul__(self, other: Any) -> Tensor:
        return self._combine("multiply", other)

    def __truediv__(self, other: Any) -> Tensor:
        if isinstance(other, Tensor):
            return functions.divide(self, other)
        with about("divide"):
            divisor = _numbers(other)
            return Tensor("divide", recipes.divide(divisor), [self])

    def __neg__(self) -> Tensor:
        return self * -1

    __radd__, __rmul__ = __add__, __mul__


def _spread(values: tuple[Any, ...]) -> Any:
    """numpy takes axes one by one, or as one sequence."""
    return values[0] if len(values) == 1 and not isinstance(values[0], int | np.integer) else values


def _array(value: Any) -> Array:
    """A copy, laid out in one way whatever the original's strides and order of bytes."""
    try:
        return np.array(plain_array(value))
    except ValueError as error:
        raise Error(f"expected a number or a rectangular array of numbers: {error}") from None


def _snapshot(value: Any) -> Any:
    """A copy of an argument that later changes do not reach. The layer is built from it again at each conversion."""
    if isinstance(value, Tensor | str | bytes | range | np.generic):
        return value
    if isinstance(value, slice):
        return slice(*_snapshot((value.start, value.stop, value.step)))
    if hasattr(value, "__array__") and not isinstance(value, type):
        return _array(value)
    if isinstance(value, tuple):
        return tuple(map(_snapshot, value))
    return list(map(_snapshot, value)) if isinstance(value, Iterable) else value


def _of_any_type(x: Node) -> Node:
    """A stand-in with the shape of x, for which no width can be too large. Options decide the real type."""
    if x.type.kind != "fixed":
        return x
    return apply(Source(Signature(x.shape, _ANY_TYPE, 0, 1)))


def _numbers(value: Any) -> Array:
    if isinstance(value, Tensor):
        raise Error("this operand must be a constant, such as a numpy array, and not a tensor")
    values = _array(value)
    if values.dtype.kind not in "biuf":
        raise Error(f"expected a number or a rectangular array of numbers, not {value!r:.60}")
    return values


class Input(Tensor):
    """A named input. With no type it takes the option `precision`, or one is picked."""

    def __init__(self, name: str, shape: Iterable[int] | int, type: Any = None) -> None:
        self.name = str(name)
        with about(f"input {self.name!r}"):
            sizes = integers("shape", shape)
            declared = None if type is None else parse_type(getattr(type, "__name__", type))
        super().__init__("input", recipes.port(self.name, sizes, declared), [], self.name)
        if declared:
            self._draft = source(sizes, declared)


class Parameter(Input):
    """A tensor that the host sets while the design runs, in a constant's place. It has `value` after a reset."""

    needs_type = True

    def __init__(self, name: str, value: Any, type: Any) -> None:
        with about(f"parameter {str(name)!r}"):
            if type is None and self.needs_type:
                raise Error("it needs a type that holds every value that it will get, such as uint8 or fixed<16,4>")
            self.value = _numbers(value)
        super().__init__(name, self.value.shape, type)


def concatenate(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    axis = _snapshot(axis)
    with about("concatenate"):
        return Tensor("concatenate", recipes.join(lambda *parts: copies.concatenate(parts, axis)), list(tensors))


def copy(
    src: Tensor,
    dst: Tensor,
    range: Sequence[int],
    src_offset: Sequence[int] | None = None,
    dst_offset: Sequence[int] | None = None,
    repeat: bool = False,
) -> Tensor:
    """`dst` with a box of size `range` replaced from `src`. With `repeat`, source indices wrap around."""
    range, src_offset, dst_offset, repeat = _snapshot((range, src_offset, dst_offset, repeat))
    with about("copy"):
        return Tensor(
            "copy", recipes.join(lambda a, b: copies.copy_box(a, b, range, src_offset, dst_offset, repeat)), [src, dst]
        )


def copy_channels(src: Tensor, dst: Tensor, range: int, src_offset: int = 0, dst_offset: int = 0) -> Tensor:
    """`dst` with `dst[:, d:d+n] = src[:, s:s+n]`."""
    range, src_offset, dst_offset = _snapshot((range, src_offset, dst_offset))
    with about("copy_channels"):
        return Tensor(
            "copy_channels",
            recipes.join(lambda a, b: copies.copy_channels(a, b, range, src_offset, dst_offset)),
            [src, dst],
        )


class Model:
    """Inputs in the order of their ports, and outputs by name. Unnamed outputs are `output`, `output_1` and so on."""

    def __init__(
        self, inputs: Sequence[Input] | Input, outputs: Mapping[str, Tensor] | Sequence[Tensor] | Tensor
    ) -> None:
        self.inputs = [x for x in ([inputs] if isinstance(inputs, Tensor) else inputs) if not isinstance(x, Parameter)]
        if not isinstance(outputs, Mapping):
            listed = [outputs] if isinstance(outputs, Tensor) else outputs
            outputs = {f"output_{at}" if at else "output": tensor for at, tensor in enumerate(listed)}
        self.outputs = {str(name): tensor for name, tensor in outputs.items()}
        if not self.inputs or not all(isinstance(each, Input) for each in self.inputs):
            raise Error("a model needs at least one input, each made with hlsgen.Input")
        if not self.outputs or not all(isinstance(each, Tensor) for each in self.outputs.values()):
            raise Error("a model needs at least one output, each a tensor made from its inputs")
        used: list[Tensor] = in_order(self.outputs.values(), self.inputs, lambda x: x._operands)
        self.parameters = [x for x in used if isinstance(x, Parameter)]
        self._layers = [x for x in used if not isinstance(x, Parameter)]
        for name, count in Counter(each.name for each in (*self.inputs, *self.parameters)).items():
            if count > 1:
                kind = "inputs or parameters" if self.parameters else "inputs"
                raise Error(f"two {kind} are named {name!r}; give each a name of its own")
        limits.check("the number of layers", len(self.inputs) + len(used), limits.NODES, "split the model")
        for tensor in self._layers:
            if isinstance(tensor, Input):
                raise Error(f"the outputs depend on input {tensor.name!r}; add it to `inputs`")
