"""Gives types to what the model leaves as floats: inputs, constants, and the results of layers with float weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...errors import about
from ...graph.copy import broadcast_to, joint_shape
from ...graph.elementwise import Arithmetic, cast, divide, require_fixed, round_to
from ...graph.node import Node, Signature, Source, apply, in_order, named, source
from ...graph.real import RealTensor
from ...options import DEFAULT_ACCURACY, DEFAULT_PRECISION, Options
from ...rounding import round_reals
from ...types import MAX_WIDTH, Array, Shape, Type, parse_type
from ..arithmetic import materialize
from ..functions.powers import Accuracy
from . import constants, ranges
from .constants import exact_codes, exponent, fraction_keeping, nearest_codes, scaled_codes
from .parameters import Given, spare_bits, weights_type
from .samples import Samples
from .scales import UNSCALED, exponents_of, own_points, scaled, shifted

_USUAL = parse_type(DEFAULT_PRECISION)
_FEWEST_EXTRA, MOST_EXTRA = -8, 16
_BITS_TO_SPARE = 3
"""By so many bits weights may be smaller than usual, or than their neighbours, before they get a finer step."""
_DSP_WIDTH = 27
"""Of the wider operand of one DSP's multiplier."""
_WIDEST_CONSTANT, _WIDEST_BEFORE_MEAN = 40, 46


@dataclass(frozen=True)
class Choice:
    """What a layer or an input gets beyond the usual."""

    extra: int = 0
    """Low bits, for its weights, tables and result."""
    headroom: int = 0
    """High bits."""


class Precision:
    """The types that the options name, and those that are picked from samples where they name none."""

    def __init__(
        self,
        options: Options,
        samples: Samples | None = None,
        choices: Mapping[str, Choice] | None = None,
        state: Mapping[str, Signature] | None = None,
    ) -> None:
        self.state = state or {}
        """For the inputs that are state and declare no type, what state.py has found."""
        self.declared: set[str] = set()
        """The inputs that have a type of their own."""
        self._options, self.samples, self._choices = options, samples, choices or {}
        with about("option 'precision'"):
            self._default = parse_type(options.precision) if options.precision else None
        self._usual_extra = round(math.log2(DEFAULT_ACCURACY / (options.accuracy or DEFAULT_ACCURACY)))
        self.layer: Type | None = None
        """The type that the user named for the layer being built."""
        self._layer_names: tuple[str, ...] = ()
        self._typed_by: list[str] = []
        self.narrowed: dict[tuple[Node, int], Node] = {}
        self.with_weights: set[str] = set()
        """The layers that have float weights, and so a use for `weight_precision`."""
        self.with_own_type: set[str] = set()
        """The layers whose `precision` had an effect."""
        self.named: set[str] = set()
        """The layers and outputs that round as the user said."""
        self.picked: set[str] = set()
        """The layers that round as was picked."""
        self.default_used = False
        """Whether the model-wide `precision` had, or would have had, a say in any type."""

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
        self._layer_names = tuple(filter(None, names))

    def leave_layer(self, value: RealTensor) -> RealTensor:
        if not self.layer:
            return value
        self.with_own_type.update(self._typed_by)
        self.named.update(self._layer_names)
        return RealTensor(cast(materialize(value), self.layer))

    def types_asked_of(self, *names: str) -> tuple[str | None, str | None]:
        return self._options.of_layer(names, "precision"), self._options.of_layer(names, "weight_precision")

    @property
    def picks(self) -> bool:
        """Whether no type is named for the layer being built."""
        return not (self.layer or self._default)

    @property
    def is_sampled(self) -> bool:
        return self.picks and self.samples is not None

    @property
    def is_finer_than_usual(self) -> bool:
        """Whether `accuracy`, or an error that was measured, asks more of this layer."""
        return self.picks and self._choice.extra > 0

    @property
    def _choice(self) -> Choice:
        own = [self._choices.get(name, Choice()) for name in self._layer_names] or [Choice()]
        extra = max(self._usual_extra, _FEWEST_EXTRA) + max(each.extra for each in own)
        return Choice(min(extra, MOST_EXTRA), max(each.headroom for each in own))

    def _fixed(self) -> Type:
        """The type whose width and fraction the layer's roundings go by."""
        self.default_used |= not self.layer
        if type := self.layer or self._default:
            return type if type.kind == "fixed" else _USUAL
        self.picked.update(self._layer_names[:1])
        return replace(_USUAL, width=_USUAL.width + self._choice.extra)

    @property
    def fraction(self) -> int:
        return self._fixed().fraction

    @property
    def accuracy(self) -> Accuracy:
        type = self._fixed()
        if not self.picks:
            return Accuracy.of(type)
        # Where a zero was met and did no harm, as in a branch of Where that is not taken, the layer got headroom.
        choice = self._choice
        return replace(Accuracy.beyond_usual(choice.extra, choice.headroom), refuses_zero=not choice.headroom)

    def fraction_for(self, x: Node) -> int:
        """As `fraction`, and more where the values of x are small."""
        if not (self.picks and self.samples):
            return self.fraction
        return max(self.fraction, self.fraction + 1 - exponent(self.samples.peaks(x)[0].item()))

    def before_mean(self, x: Node, count: int) -> Node:
        """With more fractional bits, if those of a quotient were found too few."""
        if not self.picks or x.type.kind != "fixed" or count & (count - 1) == 0:
            return x
        self.picked.update(self._layer_names[:1])
        extra = min(self._choice.extra, _WIDEST_BEFORE_MEAN - x.type.width)
        return cast(x, replace(x.type, width=x.type.width + extra)) if extra > 0 else x

    def integer_for(self, x: Node | None) -> int:
        """The integer bits for values such as those of x, with room to spare."""
        if x is None or not (self.picks and self.samples):
            return self._fixed().integer
        spare = self._choice.headroom + spare_bits(self._parameters_before(x))
        return ranges.integer_bits(self.samples.peaks(x)[0].item(), self.samples) + spare

    # Ports

    def port(self, name: str) -> Type | None:
        asked = self._options.of_port(name).precision
        return parse_type(asked) if asked else None

    def input(self, name: str, shape: Shape, declared: Type | None, usual: Type = _USUAL, checked: bool = True) -> Node:
        """An input of the declared type, or of `precision`, or else of one like `usual`.

        If that one is `checked`, samples that it cannot carry are refused.
        """
        with about(f"input {name!r}"), named(name):
            values = self.samples.calibration.get(name) if self.samples else None
            if self.samples and (given := self.samples.parameters.get(name)):
                return self.watch(name, source(shape, self._parameter_type(given, declared)))
            if name in self.state:
                return self.watch(name, apply(Source(self.state[name], picked=True)))
            if type := self.port(name) or declared:
                self.declared.add(name)
                return self.watch(name, source(shape, type))
            self.default_used, self._layer_names = True, (name,)
            if type := self._default:
                type = ranges.covering(values, type) if values is not None and type.kind == "fixed" else type
                return self.watch(name, source(shape, type))
            type = usual if values is None else ranges.port_type(values, usual)
            width = min(type.width + self._choice.extra, ranges.WIDEST_PORT)
            return self.watch(name, source(shape, replace(type, width=width), picked=checked))

    def _parameter_type(self, given: Given, declared: Type | None) -> Type:
        self.enter_layer(*given.layers)
        self.with_weights.update(given.layers)
        if type := self.weight_type(given.values) or declared:
            return type
        if given.values.dtype.kind != "f":
            return weights_type(given.values, _USUAL)
        return weights_type(given.values, replace(_USUAL, width=self._fixed().width))

    def given_as(self, x: Node) -> Given | None:
        """If x is a parameter."""
        return self.samples.given_as(x) if self.samples else None

    def has_float_weights(self, parameter: Node) -> bool:
        given, quantizer = self.given_as(parameter), getattr(parameter.op, "quantizer", None)
        return bool(given and given.layers and given.values.dtype.kind == "f" and not quantizer)

    def _parameters_before(self, x: Node) -> dict[Node, Given]:
        nodes = in_order([x]) if self.samples and self.samples.parameters else []
        return {node: given for node in nodes if (given := self.given_as(node))}

    def watch(self, name: str, x: Node) -> Node:
        return self.samples.watch(name, x) if self.samples else x

    # Constants

    def weight_type(self, values: Array) -> Type | None:
        """What `weight_precision` asks of these constants."""
        if values.dtype.kind == "f":
            self.with_weights.update(self._layer_names)
        asked = self._options.of_layer(self._layer_names, "weight_precision")
        self.named.update(self._layer_names if asked else ())
        return parse_type(asked) if asked else None

    def _least_bits(self) -> tuple[int, int]:
        """The significant bits that the largest value of a constant keeps, and that each of the others does."""
        type = self._fixed()
        largest, other = (type.width - 6, type.width - 8) if self.picks else (type.width // 2, type.width // 2)
        return max(largest, 2), min(max(other, 2), 16)

    def _as_asked(self, values: Array) -> tuple[Array, int] | None:
        """The codes where they are exact, or follow from `weight_precision`."""
        asked = self.weight_type(values)
        if (exact := exact_codes(values, (asked or self._fixed()).width)) or not asked:
            return exact
        codes = round_reals(np.ldexp(values.astype(np.float64), asked.fraction), asked.rounding)
        if not codes.any() or np.abs(codes).max() >= 2.0**62:
            return scaled_codes(values, asked.width)
        return np.asarray(codes, np.int64), asked.fraction

    def _rounded(self, values: Array, fraction: int) -> tuple[Array, int]:
        codes, fraction = constants.codes_side_by_side(values, fraction)
        rounding = self._fixed().rounding
        if rounding == "RND_CONV" or fraction != self.fraction:
            return codes, fraction
        return np.asarray(round_reals(np.ldexp(values.astype(np.float64), fraction), rounding), np.int64), fraction

    def constants(self, values: Array, fraction: int | None = None) -> tuple[Array, int]:
        """Codes in which each value keeps its significant bits, with at least that fraction, or the layer's."""
        if found := self._as_asked(values):
            return found
        largest, other = self._least_bits()
        fractions = largest - exponent(float(np.abs(values).max())), fraction_keeping(values, other, _WIDEST_CONSTANT)
        return self._rounded(values, max(*fractions, self.fraction if fraction is None else fraction))

    def weights(self, values: Array) -> tuple[Array, int]:
        """Codes for weights by output and input, in which each output's and each input's largest keeps its bits."""
        if found := self._as_asked(values):
            return found
        sizes, (largest, other) = np.abs(values).reshape(*values.shape[:2], -1), self._least_bits()
        peaks, top = np.r_[sizes.max((1, 2)), sizes.max((0, 2))], exponent(float(sizes.max()))
        # The type's own fraction serves weights of the usual size. Others get a binary point of their own.
        is_usual = top + self.fraction >= largest - _BITS_TO_SPARE * self.picks and (top <= 0 or not self.picks)
        fraction = self.fraction if is_usual else largest - top
        if (kept := fraction_keeping(peaks, other, _DSP_WIDTH - 1)) > other - top + _BITS_TO_SPARE:
            fraction = max(fraction, kept)
        if self.picks:
            return nearest_codes(values, fraction)
        if self.samples and self.samples.calibration and not self.layer:
            return nearest_codes(values, max(fraction, self._fixed().width - 1 - top))
        return self._rounded(values, min(max(fraction, self.fraction), constants.WIDEST_CODE - 1 - top))

    def _factor_width(self, values: Array) -> int:
        width = (self.weight_type(values) or self._fixed()).width
        # The first bits that a layer gains go to the other operand, so that the product stays in one DSP.
        return max(width - 2, _USUAL.width) if self.picks and width > _USUAL.width else width

    def factors(self, values: Array) -> tuple[Array, int]:
        """Codes for a factor: the width of `precision`, with a binary point of their own."""
        width = self._factor_width(values)
        fraction = max(scaled_codes(values, width)[1], fraction_keeping(values, width // 2, _WIDEST_CONSTANT))
        return exact_codes(values, width) or nearest_codes(values, fraction)

    def _addend(self, x: Node, values: Array) -> tuple[Array, int]:
        """A tiny constant, such as an epsilon, gives up the bits for which the sum has no room."""
        free = min(x.type.fraction, scaled_codes(values, constants.FLOAT32_BITS)[1])
        codes, fraction = self.constants(values, max(free, self.fraction) if self.picks else None)
        if fraction <= x.type.fraction or x.type.integer + fraction < MAX_WIDTH:
            return codes, fraction
        return nearest_codes(values, max(constants.WIDEST_CODE - x.type.integer, x.type.fraction))

    def biased(self, total: Node, bias: Array) -> Node:
        """A sum of products, which is about to be rounded, plus a bias that need be no finer than that sum."""
        if not bias.any() or bias.dtype.kind != "f" or self.weight_type(bias):
            return self.combine("add", total, bias)
        integer = max(total.type.integer, exponent(float(np.abs(bias).max())) + 1)
        total = round_to(total, MAX_WIDTH - 2 - integer) if integer > total.type.integer else total
        fraction = max(total.type.fraction, min(self.fraction, constants.WIDEST_CODE - total.type.integer))
        fraction = min(fraction, scaled_codes(bias, constants.WIDEST_CODE)[1])
        return constants.combine("add", total, bias, partial(nearest_codes, fraction=fraction))

    # Results

    def result(self, value: RealTensor, channel_axes: Shape = ()) -> RealTensor:
        """The result of a layer with float weights."""
        type = self._fixed()
        if self.is_sampled:
            return self._fitted(value, channel_axes, type.width)
        x = materialize(value)
        if self.samples and self.samples.calibration and not self.layer:
            codes = self.samples.codes(x)
            type = ranges.covering(np.array([codes.min(), codes.max()]) * 2.0 ** (1 - x.type.fraction), type)
        return RealTensor(cast(x, type))

    def grown(self, value: RealTensor, gains: Array) -> RealTensor:
        """The same under a named precision, where gains were folded in: as their product does, it grows."""
        return RealTensor(round_to(materialize(value), self.fraction + max(fraction_keeping(gains, 0, 24), 0) + 2))

    def operand(self, value: RealTensor, channel_axes: Shape) -> tuple[Node, Array]:
        """What a float constant multiplies, narrow enough for one DSP: codes, and a power of two for each channel."""
        if exponents_of(value) is None:
            value = RealTensor(materialize(value))
        x, width = value.node, self._fixed().width + 2
        is_wide = x.type.kind == "fixed" and x.type.fraction and x.type.width > width + 2
        if is_wide and self.picks and self.samples and self.samples.knows(x):
            spare = max(_DSP_WIDTH - width, 0)
            if ranges.channel_points(*self.samples.peaks(x, channel_axes)).any():
                value = self._fitted(value, channel_axes, width)
            elif x.type.width > width + spare:
                value = self._fitted(value, (), width + spare // 2, spare - spare // 2)
        exponents = exponents_of(value)
        assert exponents is not None
        return value.node, exponents

    def _fitted(self, value: RealTensor, channel_axes: Shape, width: int, spare: int = 0) -> RealTensor:
        """In a picked type, with a binary point for each channel if they differ."""
        assert self.samples
        exponents = exponents_of(value)
        x, exponents = (materialize(value), UNSCALED) if exponents is None else (value.node, exponents)
        if parameters := self._parameters_before(x):  # other values of theirs may wake any channel
            channel_axes, spare = (), spare + spare_bits(parameters)
        peaks, counts = self.samples.peaks(x, channel_axes)
        points, spare = ranges.channel_points(peaks, counts), spare + self._choice.headroom
        width, integer = width + spare, ranges.integer_bits(float(peaks.max()), self.samples, exponents) + spare
        x = shifted(x, -points, width - integer + 2)
        whole_range = x.type.integer + (not x.type.signed)
        if whole_range <= integer and x.type.fraction <= width - whole_range:
            return scaled(x, exponents + points)
        integer = min(integer, whole_range)
        width = min(width, max(integer + x.type.fraction, 2))
        return scaled(cast(x, replace(_USUAL, width=width, integer=integer), picked=True), exponents + points)

    # Operations with a constant

    def times(self, value: RealTensor, factors: Array) -> RealTensor:
        """Each factor keeps its bits, by a binary point of its own if it needs one."""
        value = value.broadcast(factors.shape)
        exponents = exponents_of(value)
        x, exponents = (materialize(value), UNSCALED) if exponents is None else (value.node, exponents)
        if factors.dtype.kind != "f" or exact_codes(factors, self._factor_width(factors)):
            return scaled(constants.combine("multiply", x, factors, self.factors), exponents)
        require_fixed(x, "a product")
        x, exponents = self.operand(value, varying_axes(factors))
        points = own_points(np.abs(factors), self._factor_width(factors) // 3)
        factors = np.asarray(np.ldexp(factors.astype(np.float64), -points))
        product = constants.combine("multiply", x, factors, self.factors)
        # The factor was rounded, so the product's lowest bits mean nothing. A small factor moves the point.
        smaller = max(fraction_keeping(factors, 0, self._factor_width(factors)), 0)
        return scaled(round_to(product, max(x.type.fraction, self.fraction) + smaller + 2), exponents + points)

    def normalized(self, value: RealTensor, factors: Array, offsets: Array) -> RealTensor:
        """The scale and the bias of a normalization, and its result's type."""
        product = self.times(value, factors)
        exponents = exponents_of(product)
        assert exponents is not None
        # The sum is taken at each channel's own binary point, unless an offset would dwarf its channel there.
        own = np.asarray(np.ldexp(offsets, -exponents))
        if exponent(float(np.abs(own).max())) + product.node.type.fraction > _WIDEST_CONSTANT:
            product, exponents, own = RealTensor(materialize(product)), UNSCALED, offsets
        total = scaled(self.biased(product.node, own), exponents)
        return self.result(total, varying_axes(factors * offsets + factors))

    def combine(self, kind: Arithmetic, a: Node | Array, b: Node | Array) -> Node:
        """A binary operation with broadcasting, of which one operand may be real numbers."""
        x, other = (a, b) if isinstance(a, Node) else (b, a)
        if isinstance(other, Node) or other.dtype.kind != "f":
            return constants.combine(kind, a, b, self.constants)
        assert isinstance(x, Node)
        if kind == "multiply":
            return materialize(self.times(RealTensor(x), other))
        return constants.combine(kind, a, b, partial(self._addend, x))

    def divide(self, value: RealTensor, divisor: Array) -> RealTensor:
        """By a whole number like a mean, so that exact quotients stay exact. Else a product with the reciprocal."""
        if divisor.size == 1 and 1 <= divisor.item() < 1 << 24 and divisor.item() % 1 == 0 and not value.pending:
            require_fixed(value.node, "a division")
            x = broadcast_to(value.node, joint_shape(value.shape, divisor.shape))
            return RealTensor(divide(x, int(divisor.item()), self.fraction))
        return self.times(value, constants.reciprocal(divisor))

    def clip(self, x: Node, low: Array | None, high: Array | None) -> Node:
        def on_grid(values: Array) -> tuple[Array, int]:
            if exact := exact_codes(values, _USUAL.width):
                return exact
            kept = fraction_keeping(values, self._least_bits()[1], _WIDEST_CONSTANT)
            fraction = max(x.type.fraction, self.fraction, min(kept, constants.WIDEST_CODE - x.type.integer))
            return constants.codes_side_by_side(values, fraction)

        return constants.clip(x, low, high, on_grid)


def varying_axes(values: Array) -> Shape:
    """Counted from the end, so that they hold for a tensor against which the values broadcast."""
    return tuple(axis - values.ndim for axis, size in enumerate(values.shape) if size > 1)
