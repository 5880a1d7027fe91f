"""Attention masks. Fixed point has no -inf, so on the way to a Softmax a truth value says where the scores have it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import onnx

from ...errors import Error
from ...graph.copy import joint_shape
from ...graph.real import RealTensor
from ...types import Array, Shape
from .fold import SHAPE_READERS, fold
from .registry import OPERATORS, Call, Mask, Result, Value

_HUGE = 2.0**24
"""From here on, a float32 that is added to a score leaves nothing of it."""
_SMALLEST_FACTOR = 2.0**-10
_MOVES = ("Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile", "Slice", "Gather")
_MASKED_INPUT = {"Softmax": 0, "Attention": 3}
_SIGNS: dict[str, Sequence[int]] = {
    **dict.fromkeys((*_MOVES, "Cast", "Div"), (1,)),
    **dict.fromkeys(("Add", "Mul"), (1, 1)),
    "Sub": (1, -1),
    "Where": (0, 1, 1),
}
"""The operators that a mask passes through, and with which sign each of their inputs enters the result."""


def split(values: Array, sign: int = 1) -> tuple[Array, Mask | None]:
    """A constant with zeros for what is -inf or as good as that, and where those were."""
    if values.dtype.kind != "f" or not (hidden := sign * values.astype(np.float64) <= -_HUGE).any():
        return values, None
    return np.where(hidden, 0, values), Mask(np.asarray(hidden), bool(np.isinf(values[hidden]).any()))


def joined(call: Call, *masks: Mask | None) -> Mask | None:
    """What hides all that any of these hides."""
    result = None
    for mask in filter(None, masks):
        if result is None:
            result = mask
            continue
        a, b = result.hidden, mask.hidden
        either = a | b if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) else call.run("Or", a, b)
        result = Mask(either, result.is_infinite or mask.is_infinite)
    return result


def _broadcast(value: Value, shape: Shape) -> Value:
    if isinstance(value, RealTensor):
        return value.broadcast(shape)
    return np.broadcast_to(value, joint_shape(value.shape, shape))


class Masks:
    """For each masked tensor the reader holds the scores, and this holds the mask."""

    def __init__(self, nodes: Sequence[onnx.NodeProto], outputs: Collection[str], constants: Collection[str]) -> None:
        self.of: dict[str, Mask] = {}
        self._signs: dict[str, int] = dict.fromkeys(outputs, 0)
        """The sign with which a tensor enters the scores of a Softmax. 0 if anything else needs its values."""
        for node in reversed(nodes):
            if node.op_type in SHAPE_READERS:
                continue
            for at, name in enumerate(node.input):
                sign = self._sign_of_input(node, at, constants)
                self._signs[name] = sign if self._signs.get(name, sign) == sign else 0

    def _sign_of_input(self, node: onnx.NodeProto, at: int, constants: Collection[str]) -> int:
        if node.op_type in _MASKED_INPUT:
            return int(at == _MASKED_INPUT[node.op_type])
        signs = _SIGNS.get(node.op_type, ())
        is_linear = node.op_type not in ("Mul", "Div") or any(name in constants for name in node.input)
        return signs[at] * self._signs.get(node.output[0], 0) if at < len(signs) and is_linear else 0

    def run(self, node: onnx.NodeProto, call: Call) -> Result:
        """The node's handler, on the scores alone."""
        handler, sign = OPERATORS[node.op_type].handler, self._signs.get(node.output[0], 0)
        masks, inputs = [self.of.get(name) for name in node.input], list(call.inputs)
        if node.op_type in _MASKED_INPUT:
            return handler(replace(call, masks=masks))
        for at, own in enumerate(_SIGNS.get(node.op_type, ())[: len(inputs)]):
            if sign and own and isinstance(values := inputs[at], np.ndarray):
                inputs[at], found = split(values, sign * own)
                masks[at] = joined(call, masks[at], found)
        if not any(masks):
            return handler(call)
        call.result_dtype = call.dtypes[1 if node.op_type == "Where" else 0]
        scores, self.of[node.output[0]] = _through(node, call, inputs, masks)
        return [scores]


def _through(
    node: onnx.NodeProto, call: Call, inputs: list[Value | None], masks: list[Mask | None]
) -> tuple[Value, Mask]:
    """The scores and the mask of the node's result."""

    def applied(*operands: Value | None) -> Value:
        if any(isinstance(each, RealTensor) for each in operands):
            return call.run(node.op_type, *operands, **call.attributes)
        names = [f"input{at}" if each is not None else "" for at, each in enumerate(operands)]
        alone = onnx.helper.make_node(node.op_type, names, ["output"], **call.attributes)
        return fold(alone, list(operands), call.opset)[0]

    operands = [each for each in inputs if each is not None]
    if node.op_type in _MOVES and masks[0]:
        hidden = applied(_broadcast(masks[0].hidden, operands[0].shape), *inputs[1:])
        return applied(*inputs), masks[0]._replace(hidden=hidden)
    if node.op_type == "Cast" and masks[0]:
        call.result_dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(call.required("to")))
        if call.result_dtype.kind != "f":
            raise Error("it casts a mask's -inf to an integer; keep the mask a float up to its Softmax")
        return applied(*inputs), masks[0]
    if node.op_type == "Where":
        return _where(call, operands, masks[1:])
    mask = joined(call, *masks)
    assert mask
    if node.op_type in ("Add", "Sub"):
        return applied(*inputs), mask
    scores, factor = operands if masks[0] else operands[::-1]
    if isinstance(factor, RealTensor):
        # The other way to write a mask: a tensor of zeros and ones times a huge constant.
        call.take_for_count(factor.node)
        is_set = call.run("Cast", factor, to=onnx.TensorProto.BOOL)
        mask = mask._replace(hidden=call.run("And", is_set, mask.hidden))
        return _broadcast(scores, factor.shape) if _is_all(scores, False) else applied(*inputs), mask
    gain = factor if node.op_type == "Mul" else 1 / np.maximum(factor, _SMALLEST_FACTOR) * (factor > 0)
    if not (gain >= _SMALLEST_FACTOR).all():
        raise Error("it scales masked scores by a negative or tiny factor; apply the mask after it")
    return applied(*inputs), mask


def _where(call: Call, operands: list[Value], masks: list[Mask | None]) -> tuple[Value, Mask]:
    condition, a, b = operands
    hides_a, hides_b = (mask.hidden if mask else np.array(False) for mask in masks)
    shape = joint_shape(condition.shape, a.shape, b.shape)
    # Nothing looks at a hidden score, so masked_fill need not choose among the scores.
    scores = b if _is_all(hides_a, True) else a if _is_all(hides_b, True) else _chosen(call, condition, a, b)
    hidden = (
        condition if _is_all(hides_a, True) and _is_all(hides_b, False) else _chosen(call, condition, hides_a, hides_b)
    )
    return _broadcast(scores, shape), Mask(hidden, any(mask.is_infinite for mask in masks if mask))


def _is_all(value: Value, wanted: bool) -> bool:
    return isinstance(value, np.ndarray) and bool((value == wanted).all())


def _chosen(call: Call, condition: Value, a: Value, b: Value) -> Value:
    if isinstance(condition, np.ndarray) and isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.where(condition, a, b)
    return call.run("Where", condition, a, b)
