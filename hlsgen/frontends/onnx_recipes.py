"""The builder's layers that are built as an ONNX operator is, so that both give the same hardware."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Error
from ..graph.copy import joint_shape
from ..graph.logic import as_bool
from ..graph.meaning.operation import real
from ..graph.node import Node
from ..graph.real import RealTensor
from ..lowering.arithmetic import materialize
from ..lowering.functions.chains import Chains
from ..lowering.precision.policy import Precision
from ..permute_config import integers
from ..types import Array, Shape
from .recipes import Recipe, spread

Constants = Sequence[Array | None]
"""One for each operand. None stands for a tensor."""
_OPSET = 22


def _operands(constants: Constants, tensors: Sequence[Any]) -> list[Any]:
    given = iter(tensors)
    return [next(given) if each is None else each for each in constants]


def _run(op_type: str, precision: Precision, inputs: list[Any], attributes: Mapping[str, Any]) -> RealTensor:
    """As on floats, since the builder's integers never wrap, and divide as real numbers do."""
    from .onnx.registry import Call  # slow to import

    call = Call(
        op_type=op_type,
        inputs=inputs,
        attributes={},
        output_count=1,
        opset=_OPSET,
        channels_last=False,
        precision=precision,
        quantized=False,
        scales=[],
        dtypes=[np.dtype(np.float64)],
        readers={""},
        is_read=[True],
        masks=[None] * len(inputs),
        chains=Chains(lambda: precision.accuracy.table_bits),
    )
    least = np.float64 if op_type in ("Div", "Pow") else np.uint8
    numbers = [x if isinstance(x, RealTensor) else x.astype(np.promote_types(x.dtype, least)) for x in inputs]
    return call.run(op_type, *numbers, **attributes)


def operator(name: str, op_type: str, constants: Constants, *arguments: Any, **attributes: Any) -> Recipe:
    """`name` and `arguments` give its meaning: see graph/function_meaning.py."""
    return Recipe(
        lambda precision, *tensors: _run(op_type, precision, _operands(constants, tensors), attributes),
        lambda shape, *tensors: real(name, shape, *_operands(constants, tensors), arguments=arguments),
    )


def curve(name: str, op_type: str, constants: Constants, *arguments: Any, **attributes: Any) -> Recipe:
    """One whose tables depend on its operands' types, and so are not built before those are known."""

    def shape(*shapes: Shape) -> Shape:
        return joint_shape(*shapes, *(each.shape for each in constants if each is not None))

    return replace(operator(name, op_type, constants, *arguments, **attributes), shape=shape)


def connective(name: str, op_type: str, constants: Constants, symbol: str = "") -> Recipe:
    """An operand is true unless it is zero. numpy's `symbol` would work on each bit, so it takes only 0 and 1."""

    def truth(x: RealTensor | Array) -> RealTensor | Array:
        if isinstance(x, RealTensor):
            node = materialize(x)
            is_truth = node.type.fraction == 0 and node.low >= 0 and node.high <= 1
        else:
            is_truth = bool(np.isin(x, (0, 1)).all())
        if symbol and not is_truth:
            raise Error(
                f"`{symbol}` takes truth values, and there are no operations on bits; compare first, as in x != 0"
            )
        return RealTensor(as_bool(node)) if isinstance(x, RealTensor) else (x != 0).astype(np.uint8)

    def build(precision: Precision, *tensors: RealTensor) -> RealTensor:
        return _run(op_type, precision, list(map(truth, _operands(constants, tensors))), {})

    return replace(operator(name, op_type, constants), build=build)


def pool(name: str, rank: int, size: Any, strides: Any, pads: Any, dilations: Any, **flags: bool) -> Recipe:
    if rank not in (3, 4, 5):
        raise Error(f"it needs a tensor of (N, C) and 1 to 3 spatial axes, and this has {rank} axes; reshape it")
    axes, is_average = rank - 2, name == "average_pool"
    size = spread("size", integers("size", size), axes)
    window = {
        "kernel_shape": size,
        "strides": size if strides is None else spread("strides", strides, axes),
        "pads": spread("pads", pads, 2 * axes, axes),
        "dilations": spread("dilations", dilations, axes),
    }
    attributes = {key: list(values) for key, values in window.items()} | flags

    def build(precision: Precision, x: RealTensor) -> RealTensor:
        if is_average:
            is_whole = not (any(window["pads"]) or flags["ceil_mode"])  # else some windows count an odd number
            x = RealTensor(precision.before_mean(materialize(x), math.prod(size) if is_whole else 3))
        return _run("AveragePool" if is_average else "MaxPool", precision, [x], attributes)

    def meaning(shape: Shape, x: Node) -> Node:
        first = (flags["count_include_pad"],) if is_average else ()
        return real(name, shape, x, arguments=(*first, shape, *window.values()))

    return Recipe(build, meaning)
