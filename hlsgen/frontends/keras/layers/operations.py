"""The functions of keras.ops, and Python's operators on Keras's tensors."""

from typing import Any

import numpy as np
import onnx

from ....errors import Error
from ..rules import rule
from ..writer import Tensor, Writer, array, integers

_SAME_NAME = "Abs Exp Log Sqrt Floor Ceil Sign Erf Reciprocal Sin Cos Less Greater Equal"
_OPERATORS = {name: name for name in _SAME_NAME.split()} | {
    "Absolute": "Abs",
    "Negative": "Neg",
    "Add": "Add",
    "Subtract": "Sub",
    "Multiply": "Mul",
    "Divide": "Div",
    "TrueDivide": "Div",
    "Maximum": "Max",
    "Minimum": "Min",
    "Power": "Pow",
    "Matmul": "MatMul",
    "LessEqual": "LessOrEqual",
    "GreaterEqual": "GreaterOrEqual",
}
_LOGIC = {"LogicalAnd": "And", "LogicalOr": "Or", "LogicalXor": "Xor", "LogicalNot": "Not"}
_REDUCTIONS = {"Sum": "Sum", "Mean": "Mean", "Max": "Max", "Amax": "Max", "Min": "Min", "Amin": "Min"}


@rule("ops", " ".join(_OPERATORS))
def arithmetic(w: Writer, operation: Any, *operands: Any) -> Tensor:
    return w.add(_OPERATORS[type(operation).__name__], *map(w.floats, operands))


@rule("ops", " ".join(_LOGIC), takes_integers=True)
def logic(w: Writer, operation: Any, *operands: Any) -> Tensor:
    return w.add(_LOGIC[type(operation).__name__], *map(w.truths, operands))


@rule("ops", "NotEqual")
def not_equal(w: Writer, operation: Any, a: Any, b: Any) -> Tensor:
    return w.add("Not", w.add("Equal", w.floats(a), w.floats(b)))


@rule("ops", "Where", takes_integers=True)
def where(w: Writer, operation: Any, condition: Any, x1: Any, x2: Any) -> Tensor:
    return w.add("Where", w.truths(condition), w.floats(x1), w.floats(x2))


@rule("ops", "Square")
def square(w: Writer, operation: Any, x: Tensor) -> Tensor:
    return w.add("Pow", x, 2)


@rule("ops", "Rsqrt")
def reciprocal_root(w: Writer, operation: Any, x: Tensor) -> Tensor:
    return w.add("Reciprocal", w.add("Sqrt", x))


@rule("ops", "Round")
def rounded(w: Writer, operation: Any, x: Tensor) -> Tensor:
    factor = 10.0**operation.decimals
    return w.add("Div", w.add("Round", w.add("Mul", x, factor)), factor) if operation.decimals else w.add("Round", x)


@rule("ops", "Clip")
def clip(w: Writer, operation: Any, x: Tensor) -> Tensor:
    return w.add("Min", w.add("Max", x, w.floats(operation.x_min)), w.floats(operation.x_max))


@rule("ops", "Cast", takes_integers=True)
def cast(w: Writer, operation: Any, x: Tensor) -> Tensor:
    dtype = np.dtype(np.float32 if "float" in operation.dtype else operation.dtype)
    return w.add("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(dtype))


@rule("ops", " ".join(_REDUCTIONS))
def reduction(w: Writer, operation: Any, x: Tensor) -> Tensor:
    if getattr(operation, "initial", None) is not None:
        raise Error("`initial` is not converted; follow it with keras.ops.maximum or minimum")
    return w.reduced(f"Reduce{_REDUCTIONS[type(operation).__name__]}", x, operation.axis, operation.keepdims)


@rule("ops", "Argmax Argmin")
def place_of_extreme(w: Writer, operation: Any, x: Tensor) -> Tensor:
    x, shape = w.reshape(x, (-1,)) if operation.axis is None else x, w.result_shape
    return w.reshape(
        w.add("ArgMax" if "max" in type(operation).__name__ else "ArgMin", x, axis=operation.axis or 0), shape
    )


@rule("ops", "Einsum")
def einsum(w: Writer, operation: Any, *operands: Any) -> Tensor:
    return w.add("Einsum", *map(w.floats, operands), equation=operation.subscripts)


@rule("ops", "Transpose Swapaxes Moveaxis", takes_integers=True)
def transpose(w: Writer, operation: Any, x: Tensor) -> Tensor:
    sizes = array(operation(np.zeros(range(1, x.rank + 1), np.float32))).shape  # each axis is known by its size
    return w.add("Transpose", x, perm=[size - 1 for size in sizes])


@rule("ops", "Stack")
def stack(w: Writer, operation: Any, inputs: list[Any]) -> Tensor:
    return w.add(
        "Concat", *(w.add("Unsqueeze", w.floats(x), integers([operation.axis])) for x in inputs), axis=operation.axis
    )


@rule("ops", "Split", takes_integers=True)
def split(w: Writer, operation: Any, x: Tensor) -> list[Tensor]:
    parts = np.split(np.arange(x.shape[operation.axis]), operation.indices_or_sections)
    return [w.sliced(x, operation.axis, slice(part[0], part[-1] + 1)) for part in parts]


@rule("ops", "GetItem", takes_integers=True)
def get_item(w: Writer, operation: Any, x: Tensor, key: Any) -> Tensor:
    keys = [each for each in (key if isinstance(key, tuple | list) else [key]) if each is not None]
    if not all(each is ... or isinstance(each, int | np.integer | slice) for each in keys):
        raise Error("only numbers and slices are converted as indices; use keras.ops.take for others")
    at = keys.index(...) if ... in keys else len(keys)
    keys[at : at + 1] = [slice(None)] * (x.rank - len(keys) + (... in keys))
    for axis, each in enumerate(keys):
        x = w.sliced(x, axis, each if isinstance(each, slice) else slice(each, each + 1 or None))
    return w.reshape(x, w.result_shape)


@rule("ops", "Take", takes_integers=True)
def take(w: Writer, operation: Any, x: Any, indices: Any) -> Tensor:
    x = x if isinstance(x, Tensor) else w.constant(x)
    indices = indices if isinstance(indices, Tensor) else integers(array(np.asarray(indices)))
    return w.add("Gather", w.reshape(x, (-1,)) if operation.axis is None else x, indices, axis=operation.axis or 0)


@rule("ops", "Flip", takes_integers=True)
def flip(w: Writer, operation: Any, x: Tensor) -> Tensor:
    for axis in range(x.rank) if operation.axis is None else np.ravel(operation.axis):
        x = w.sliced(x, axis, slice(None, None, -1))
    return x


@rule("ops", "Repeat", takes_integers=True)
def repeat(w: Writer, operation: Any, x: Tensor) -> Tensor:
    x, axis = (w.reshape(x, (-1,)), 0) if operation.axis is None else (x, operation.axis)
    return w.add("Gather", x, np.arange(x.shape[axis]).repeat(operation.repeats), axis=axis)


@rule("ops", "Tile", takes_integers=True)
def tile(w: Writer, operation: Any, x: Tensor) -> Tensor:
    x = w.reshape(x, (1,) * (len(w.result_shape) - x.rank) + x.shape)
    return w.add("Tile", x, integers(w.result_shape) // x.shape)


@rule("ops", "BroadcastTo", takes_integers=True)
def broadcast(w: Writer, operation: Any, x: Tensor) -> Tensor:
    return w.add("Expand", x, integers(w.result_shape))


@rule("ops", "Pad")
def pad(w: Writer, operation: Any, x: Tensor, constant_values: Any = 0) -> Tensor:
    if operation.mode not in ("constant", "reflect"):
        raise Error(f"the mode {operation.mode!r} is not converted; 'constant' and 'reflect' are")
    widths = np.broadcast_to(integers(operation.pad_width), (x.rank, 2))
    return w.add("Pad", x, widths.T.ravel(), w.floats(constant_values), mode=operation.mode)
