"""The builder's elementwise functions, comparisons and pools, as methods of its tensors.

Where an operand is `other`, it is a second tensor or a constant, and the two are broadcast.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import Error, about
from ..graph.meaning.functions import COMPARISONS
from ..graph.node import axis_of
from .onnx_recipes import connective, curve, operator, pool
from .recipes import Recipe

if TYPE_CHECKING:
    from .builder import Tensor

_SELU = 1.6732632423543772, 1.0507009873554805
"""Its alpha and gamma."""


def _layer(
    make: Callable[..., Recipe], name: str, op_type: str, operands: list[Any], *more: Any, **keys: Any
) -> Tensor:
    from .builder import Tensor, _numbers

    with about(name):
        tensors = [x for x in operands if isinstance(x, Tensor)]
        if not tensors:
            raise Error("at least one operand must be a tensor, made from hlsgen.Input")
        constants = [None if isinstance(x, Tensor) else _numbers(x) for x in operands]
        return Tensor(name, make(name, op_type, constants, *more, **keys), tensors)


def _number(name: str, value: Any) -> float:
    if not isinstance(value, int | float | np.integer | np.floating) or not math.isfinite(value):
        raise Error(f"`{name}` must be one constant number, not {value!r:.60}")
    return float(value)


def _is_operand(value: Any) -> bool:
    return isinstance(value, Functions | int | float | list | tuple | np.ndarray | np.number | np.bool_)


def where(condition: Any, chosen: Any, other: Any) -> Tensor:
    """`chosen` where the condition is not zero, and else `other`."""
    return _layer(operator, "where", "Where", [condition, chosen, other])


def maximum(x: Any, other: Any) -> Tensor:
    return _layer(operator, "maximum", "Max", [x, other])


def minimum(x: Any, other: Any) -> Tensor:
    return _layer(operator, "minimum", "Min", [x, other])


def hypot(x: Any, other: Any) -> Tensor:
    """The magnitude of x + i * other."""
    a, b = (each.square() if isinstance(each, Functions) else np.square(np.asarray(each, float)) for each in (x, other))
    return _layer(curve, "sqrt", "Sqrt", [a + b])


def divide(x: Any, other: Any) -> Tensor:
    """By a tensor."""
    return _layer(curve, "divide", "Div", [x, other])


class Functions:
    """The base class of `Tensor`."""

    maximum, minimum, hypot = maximum, minimum, hypot

    def abs(self) -> Tensor:
        return _layer(operator, "abs", "Abs", [self])

    def sign(self) -> Tensor:
        return _layer(operator, "sign", "Sign", [self])

    def floor(self) -> Tensor:
        return _layer(curve, "floor", "Floor", [self])

    def ceil(self) -> Tensor:
        return _layer(curve, "ceil", "Ceil", [self])

    def round(self) -> Tensor:
        """Halves go to the even number, as in numpy."""
        return _layer(curve, "round", "Round", [self])

    def power(self, exponent: Any) -> Tensor:
        """To a constant exponent from -8 to 8."""
        return _layer(curve, "power", "Pow", [self, exponent])

    def square(self) -> Tensor:
        return self.power(2)

    def sqrt(self) -> Tensor:
        return _layer(curve, "sqrt", "Sqrt", [self])

    def reciprocal(self) -> Tensor:
        return _layer(curve, "reciprocal", "Reciprocal", [self])

    def exp(self) -> Tensor:
        return _layer(curve, "exp", "Exp", [self])

    def log(self) -> Tensor:
        return _layer(curve, "log", "Log", [self])

    def log2(self) -> Tensor:
        return self.log() * math.log2(math.e)

    def log10(self) -> Tensor:
        return self.log() * math.log10(math.e)

    def sin(self) -> Tensor:
        return _layer(curve, "sin", "Sin", [self])

    def cos(self) -> Tensor:
        return _layer(curve, "cos", "Cos", [self])

    def tanh(self) -> Tensor:
        return _layer(curve, "tanh", "Tanh", [self])

    def erf(self) -> Tensor:
        return _layer(curve, "erf", "Erf", [self])

    def sigmoid(self) -> Tensor:
        return _layer(curve, "sigmoid", "Sigmoid", [self])

    def softplus(self) -> Tensor:
        return _layer(curve, "softplus", "Softplus", [self])

    def softsign(self) -> Tensor:
        return _layer(curve, "softsign", "Softsign", [self])

    def mish(self) -> Tensor:
        return _layer(curve, "mish", "Mish", [self])

    def hard_swish(self) -> Tensor:
        return _layer(curve, "hard_swish", "HardSwish", [self])

    def hard_sigmoid(self, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
        alpha, beta = _number("alpha", alpha), _number("beta", beta)
        return _layer(curve, "hard_sigmoid", "HardSigmoid", [self], alpha, beta, alpha=alpha, beta=beta)

    def gelu(self, approximate: bool = False) -> Tensor:
        """The approximate one is by way of tanh."""
        return _layer(curve, "gelu", "Gelu", [self], bool(approximate), approximate="tanh" if approximate else "none")

    def elu(self, alpha: float = 1) -> Tensor:
        alpha = _number("alpha", alpha)
        return _layer(curve, "elu", "Elu", [self], alpha, 1.0, alpha=alpha)

    def selu(self) -> Tensor:
        return _layer(curve, "elu", "Selu", [self], *_SELU)

    def leaky_relu(self: Any, alpha: Any = 0.01) -> Tensor:
        """With an array or a tensor of slopes, it is PRelu."""
        if isinstance(alpha, Functions):
            return where(self < 0, self * alpha, self)
        return _layer(curve, "leaky_relu", "PRelu", [self, alpha])

    def softmax(self, axis: int = -1) -> Tensor:
        axis = self._axis("softmax", axis)
        return _layer(curve, "softmax", "Softmax", [self], axis, axis=axis)

    def log_softmax(self, axis: int = -1) -> Tensor:
        axis = self._axis("log_softmax", axis)
        return _layer(curve, "log_softmax", "LogSoftmax", [self], axis, axis=axis)

    def _axis(self: Any, name: str, axis: int) -> int:
        with about(name):
            return axis_of(axis, self.ndim)

    def less(self, other: Any) -> Tensor:
        return _layer(operator, "less", "Less", [self, other])

    def less_equal(self, other: Any) -> Tensor:
        return _layer(operator, "less_equal", "LessOrEqual", [self, other])

    def greater(self, other: Any) -> Tensor:
        return _layer(operator, "greater", "Greater", [self, other])

    def greater_equal(self, other: Any) -> Tensor:
        return _layer(operator, "greater_equal", "GreaterOrEqual", [self, other])

    def equal(self, other: Any) -> Tensor:
        return _layer(operator, "equal", "Equal", [self, other])

    def not_equal(self, other: Any) -> Tensor:
        return self.equal(other).logical_not()

    def logical_and(self, other: Any) -> Tensor:
        return _layer(connective, "logical_and", "And", [self, other])

    def logical_or(self, other: Any) -> Tensor:
        return _layer(connective, "logical_or", "Or", [self, other])

    def logical_xor(self, other: Any) -> Tensor:
        return _layer(connective, "logical_xor", "Xor", [self, other])

    def logical_not(self) -> Tensor:
        return _layer(connective, "logical_not", "Not", [self])

    def max_pool(
        self, size: Any, strides: Any = None, pads: Any = 0, dilations: Any = 1, ceil_mode: bool = False
    ) -> Tensor:
        """ONNX's MaxPool, of (N, C) and 1 to 3 spatial axes. The strides default to the window's size."""
        return self._pool("max_pool", size, strides, pads, dilations, ceil_mode=bool(ceil_mode))

    def average_pool(
        self,
        size: Any,
        strides: Any = None,
        pads: Any = 0,
        dilations: Any = 1,
        ceil_mode: bool = False,
        count_include_pad: bool = False,
    ) -> Tensor:
        """The same for AveragePool."""
        flags = {"ceil_mode": bool(ceil_mode), "count_include_pad": bool(count_include_pad)}
        return self._pool("average_pool", size, strides, pads, dilations, **flags)

    def _pool(self: Any, name: str, *window: Any, **flags: bool) -> Tensor:
        return _layer(lambda *_: pool(name, self.ndim, *window, **flags), name, "", [self])

    __abs__, __pow__ = abs, power
    __lt__, __le__, __gt__, __ge__ = less, less_equal, greater, greater_equal

    def __eq__(self, other: object) -> Any:
        return self.equal(other) if _is_operand(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.not_equal(other) if _is_operand(other) else NotImplemented

    __hash__ = object.__hash__

    def __bool__(self: Any) -> bool:
        """`a == b` of two tensors says whether they are one, so that a list of tensors can be searched."""
        if self._op == "equal" and len(self._operands) == 2:
            return self._operands[0] is self._operands[1]
        if self._op in COMPARISONS or self._op.startswith("logical"):
            raise Error("a comparison has no values yet; choose with hlsgen.where, and join conditions with & and |")
        return True

    def __and__(self, other: Any) -> Tensor:
        return _layer(connective, "logical_and", "And", [self, other], "&")

    def __or__(self, other: Any) -> Tensor:
        return _layer(connective, "logical_or", "Or", [self, other], "|")

    def __xor__(self, other: Any) -> Tensor:
        return _layer(connective, "logical_xor", "Xor", [self, other], "^")

    def __invert__(self) -> Tensor:
        return _layer(connective, "logical_not", "Not", [self], "~")

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __rtruediv__(self, other: Any) -> Tensor:
        return divide(other, self)

    def __rpow__(self: Any, base: Any) -> Tensor:
        if _number("the base", base) <= 0:
            raise Error(f"the base of a power with a tensor for its exponent must be above 0, and is {base}")
        return Functions.exp(self * math.log(base))
