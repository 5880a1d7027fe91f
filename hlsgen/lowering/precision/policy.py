"""Gives types to what the model leaves as floats: inputs, constants, and the results of layers with float weights."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ...errors import Error, about
from ...graph import golden
from ...graph.copy import broadcast_to, joint_shape
from ...graph.elementwise import Arithmetic, binary, cast, constant, divide, require_fixed, round_to
from ...graph.node import Node, Source, in_order, named, source
from ...options import DEFAULT_PRECISION, Options
from ...quantize import nearest_codes, round_reals, to_codes
from ...types import MAX_WIDTH, Array, Shape, Type, parse_type
from ..functions.powers import Accuracy
from .narrowing import Narrowing

Encode = Callable[[Array], tuple[Array, int]]
"""From real constants to their codes and the fraction of those."""
_WIDEST_WITH_EPSILON = 60
FLOAT32_BITS = 25
"""The mantissa of a float32, and a sign."""


def exact_codes(values: Array, width: int) -> tuple[Array, int] | None:
    """Codes of at most `width` signed bits and their fraction, if some binary point holds all values exactly."""
    codes, fraction = scaled_codes(values, width)
    if not (codes * 2.0**-fraction == values).all():
        return None
    used = int(np.bitwise_or.reduce(codes, axis=None))
    spare = (used & -used).bit_length() - 1 if used else fraction
    return np.asarray(codes >> max(spare, 0)), fraction - spare


def scaled_codes(values: Array, width: int) -> tuple[Array, int]:
    """The nearest codes of about `width` signed bits, with the binary point placed for the largest value."""
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise Error("a constant holds NaN, an infinity or no number at all; fixed point has only finite values")
    values = values.astype(np.float64)
    fraction = min(width, 62) - 1 - math.frexp(float(np.abs(values).max(initial=0)))[1]
    return np.asarray(np.rint(np.ldexp(values, fraction)), np.int64), fraction


def _covering(values: Array, like: Type) -> Type:
    """The type of that width and modes with the fewest integer bits for the values."""
    low, high = float(values.min()), float(values.max())
    integer = max(math.frexp(high)[1] if high > 0 else -64, math.ceil(math.log2(-low)) if low < 0 else -64)
    return replace(like, integer=integer + like.signed) if low or high else like


class Precision:
    """The `precision` options. Given samples, it runs the graph as it grows, to pick integer bits."""

    def __init__(self, options: Options, samples: Mapping[str, Array] | None = None) -> None:
        self._options, self._samples = options, samples
        with about("option 'precision'"):
            self._default = parse_type(options.precision or DEFAULT_PRECISION)
        self._values: dict[Node, Array] = {}
        self.narrowing = Narrowing(self._default.fraction)
        self.layer: Type | None = None
        """The type that the user named for the layer being built."""
        self._layer_names: tuple[str, ...] = ()
        self.with_weights: set[str] = set()
        """The layers that have float weights, and so a use for `weight_precision`."""
        self._typed_by: list[str] = []
        self.with_own_type: set[str] = set()
        """The layers whose `precision` had an effect."""
        self.default_used = False
        """Whether the model-wide `precision` had a say in any type."""

    def enter_layer(self, *names: str) -> None:
        """Of the layer's names that have a `precision`, the first counts. One that has it from a pattern comes last."""
        given = {name: self._options.layers[name] for name in names if self._options.of_layer([name], "precision")}
        first = min(given.values(), key=lambda layer: "precision" in layer.patterns, default=None)
        self.layer = parse_type(first.precision) if first else None
        # A pattern that gives way to a closer setting is in order too.
        self._typed_by = [
            name
            for name, layer in given.items()
            if "precision" in layer.patterns or parse_type(layer.precision) == self.layer
        ]
        self._layer_names = names

    def types_asked_of(self, name: str) -> tuple[str | None, str | None]:
        return self._options.of_layer([name], "precision"), self._options.of_layer([name], "weight_precision")

    def forget_samples(self) -> None:
        self._samples = None

    def leave_layer(self, x: Node) -> Node:
        if not self.layer:
            return x
        self.with_own_type.update(self._typed_by)
        return cast(x, self.layer)

    def port(self, name: str) -> Type | None:
        asked = self._options.of_port(name).precision
        return parse_type(asked) if asked else None

    def input(self, name: str, shape: Shape, declared: Type | None, fallback: Type | None = None) -> Node:
        """An input of the declared type, or else of `precision`, for which `fallback` is the default."""
        with about(f"input {name!r}"), named(name):
            type = self.port(name) or declared
            if type is None:
                self.default_used = True
                type = self._default if self._options.precision or not fallback else fallback
                if self._samples and type.kind == "fixed":
                    type = _covering(self._samples[name], type)
            return self.watch(name, source(shape, type))

    def watch(self, name: str, x: Node) -> Node:
        assert isinstance(x.op, Source)
        if self._samples:
            values = self._samples[name]
            self._values[x] = x.op.quantizer(values) if x.op.quantizer else to_codes(values, x.type)[0]
        return x

    def output(self, name: str, x: Node) -> Node:
        with about(f"output {name!r}"), named(name):
            x = cast(x, self.port(name) or x.type)
            x = x if self.port(name) else self.narrowing.output(name, x)
            x.type.value_dtype  # noqa: B018  (refuses a type that no dtype holds)
            return x

    def _fixed(self) -> Type:
        self.default_used |= not self.layer
        type = self.layer or self._default
        return type if type.kind == "fixed" else parse_type(DEFAULT_PRECISION)

    def _weight_type(self, values: Array) -> Type | None:
        """What `weight_precision` asks of these constants."""
        if values.dtype.kind == "f":
            self.with_weights.update(self._layer_names)
        asked = self._options.of_layer(self._layer_names, "weight_precision")
        return parse_type(asked) if asked else None

    @property
    def fraction(self) -> int:
        return self._fixed().fraction

    @property
    def integer(self) -> int:
        return self._fixed().integer

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.at_least(self._fixed())

    def weights(self, values: Array) -> tuple[Array, int]:
        """Codes and fraction of float weights. They get more integer bits rather than overflow."""
        asked = self._weight_type(values)
        type = asked or self._fixed()
        if exact := exact_codes(values, type.width):
            return exact
        codes = round_reals(np.ldexp(values.astype(np.float64), type.fraction), type.rounding)
        if (self._samples and not (asked or self.layer)) or not codes.any() or np.abs(codes).max() >= 2.0**62:
            return scaled_codes(values, type.width)
        return np.asarray(codes, np.int64), type.fraction

    def factors(self, values: Array) -> tuple[Array, int]:
        """Codes for a factor: the width of `precision`, with a binary point of their own."""
        width = (self._weight_type(values) or self._fixed()).width
        return exact_codes(values, width) or scaled_codes(values, width)

    def result(self, x: Node) -> Node:
        """The result of a layer with float weights. Sampled, it gets one integer bit to spare."""
        if self.layer or not self._samples:
            return cast(x, self._fixed())
        count = len(next(iter(self._samples.values())))
        for node in in_order([x], self._values):
            self._values[node] = golden.evaluate(node, self._values, count)
        seen = self._values[x]
        return cast(x, _covering(np.array([seen.min(), seen.max()]) * 2.0 ** (1 - x.type.fraction), self._fixed()))

    def combine(self, kind: Arithmetic, a: Node | Array, b: Node | Array) -> Node:
        """A binary operation with broadcasting, of which one operand may be real numbers."""
        x, other = (a, b) if isinstance(a, Node) else (b, a)
        if isinstance(other, Node) or other.dtype.kind != "f":
            return combine(kind, a, b, self.weights)
        assert isinstance(x, Node)
        if kind != "multiply":
            return combine(kind, a, b, partial(self._addend, x))
        product = combine(kind, a, b, self.factors)
        if exact_codes(other, self._fixed().width):
            return product
        # The factor was rounded, so the product's lowest bits mean nothing. A small factor moves the point.
        smaller = max(-math.frexp(float(np.abs(other).max()))[1], 0)
        return round_to(product, max(x.type.fraction, self.fraction) + smaller + 2)

    def _addend(self, x: Node, values: Array) -> tuple[Array, int]:
        """A tiny constant, such as an epsilon, gives up the bits for which the sum has no room."""
        codes, fraction = self.weights(values)
        if fraction <= x.type.fraction or x.type.integer + fraction < MAX_WIDTH:
            return codes, fraction
        return nearest_codes(values.astype(np.float64), max(_WIDEST_WITH_EPSILON - x.type.integer, x.type.fraction))

    def divide(self, x: Node, divisor: Array) -> Node:
        """By a whole number like a mean, so that exact quotients stay exact. Else a product with the reciprocal."""
        if divisor.size == 1 and 1 <= divisor.item() < 1 << 24 and divisor.item() % 1 == 0:
            require_fixed(x, "a division")
            return divide(broadcast_to(x, joint_shape(x.shape, divisor.shape)), int(divisor.item()), self.fraction)
        return self.combine("multiply", x, reciprocal(divisor))

    def clip(self, x: Node, low: Array | None, high: Array | None) -> Node:
        def on_grid(values: Array) -> tuple[Array, int]:
            fraction = max(x.type.fraction, self.fraction)
            return exact_codes(values, 16) or nearest_codes(values, fraction)

        return clip(x, low, high, on_grid)


def clip(x: Node, low: Array | None, high: Array | None, encode: Encode) -> Node:
    """A bound outside the range of x, such as an infinite one, builds nothing."""
    require_fixed(x, "a clip")
    bounds = [bound for bound in (low, high) if bound is not None]
    if any(not bound.size or np.isnan(bound).any() for bound in bounds):
        raise Error("a bound is empty or NaN; give a number, or leave it out")
    x = broadcast_to(x, joint_shape(x.shape, *(bound.shape for bound in bounds)))
    unit = 2**-x.type.fraction
    if low is not None and not np.max(low) <= x.low * unit:
        x = combine("maximum", x, low if np.isfinite(low).all() else np.maximum(low, x.low * unit), encode)
    unit = 2**-x.type.fraction
    if high is not None and not np.min(high) >= x.high * unit:
        x = combine("minimum", x, high if np.isfinite(high).all() else np.minimum(high, x.high * unit), encode)
    return x


def reciprocal(divisor: Array) -> Array:
    if not np.all(divisor):
        raise Error("the divisor holds a zero")
    return np.asarray(1 / divisor.astype(np.float64))


def real_constant(values: Array, encode: Encode, shape: Shape) -> Node:
    """Integers are their own codes. `encode` gives those of floats."""
    codes, fraction = (values + np.uint8(0), 0) if values.dtype.kind in "biu" else encode(values)
    return constant(codes, fraction, shape)


def combine(kind: Arithmetic, a: Node | Array, b: Node | Array, encode: Encode) -> Node:
    shape = joint_shape(a.shape, b.shape)

    def operand(x: Node | Array) -> Node:
        if isinstance(x, Node):
            return broadcast_to(x, shape)
        return real_constant(x, encode, shape)

    return binary(kind, operand(a), operand(b))
