"""The samples on which types rest, and their codes in a graph as it grows."""

import math
import zlib
from collections import Counter
from collections.abc import Mapping

import numpy as np

from ...graph import golden
from ...graph.node import Node, Source, in_order
from ...quantize import to_codes
from ...types import Array, Shape
from .parameters import Given

_KINDS = 3
"""Made-up samples are in turn uniform about zero, uniform above zero, and normal."""
_VALUES_MADE_UP, _MOST_OF_A_KIND = 1 << 12, 32
_FEWEST_TO_HOLD_OUT = 12
_WIDEST_FULL_INTEGER, _REACH_OF_WIDE_INTEGERS = 16, 16
_BYTES_KEPT = 1 << 27


def made_up(name: str, x: Node, count: int, most: int | None) -> Array:
    """Reals of about 1, or integers up to `most` or over their type's range. They depend on this input alone."""
    assert isinstance(x.op, Source)
    rng, shape = np.random.default_rng(zlib.crc32(name.encode(errors="replace"))), (count, *x.shape)
    if most is not None:
        return rng.integers(most, size=shape, endpoint=True).astype(np.float32)
    if quantizer := x.op.quantizer:
        return np.asarray((rng.uniform(x.low, x.high, shape) - quantizer.zero_point) * quantizer.scale, np.float32)
    values = rng.uniform(-1, 1, shape)
    values[1::_KINDS], values[2::_KINDS] = np.abs(values[1::_KINDS]), rng.normal(size=values[2::_KINDS].shape)
    if x.type.kind == "float" or x.op.picked:
        return values.astype(np.float32)
    unit = 2.0**-x.type.fraction
    if x.type.fraction > 0:
        values *= min(max(16 * unit, 1), max(-x.low, x.high) * unit)
    elif x.type.width <= _WIDEST_FULL_INTEGER:
        values *= max(-x.low, x.high) * unit
    else:  # such a type says nothing of its values, which are often a mask or a count
        values *= _REACH_OF_WIDE_INTEGERS * unit
        values[2::_KINDS] = values[2::_KINDS] > 0
    values = values if x.low < 0 else np.abs(values)
    return np.asarray(np.clip(np.rint(values / unit), x.type.saturated_low, x.high) * unit)


def source_codes(x: Node, values: Array) -> Array:
    assert isinstance(x.op, Source)
    if x.op.quantizer:
        return np.asarray(x.op.quantizer(values))
    codes = to_codes(values, x.type)[0]
    return codes if (x.low, x.high) == (x.type.low, x.type.high) else codes.clip(x.low, x.high)


class Samples:
    """Nothing is made up or computed until a layer asks for it."""

    def __init__(
        self,
        shapes: Mapping[str, Shape],
        calibration: Mapping[str, Array],
        parameters: Mapping[str, Given] | None = None,
        state: Mapping[str, Array] | None = None,
    ) -> None:
        """`state` has values that the model's state takes. Like the samples, they are in turn of each kind."""
        self.calibration, self.parameters, self._state = calibration, parameters or {}, state or {}
        if calibration:
            self.count = len(next(iter(calibration.values())))
        else:
            size = max(map(math.prod, shapes.values()), default=1)
            self.count = _KINDS * int(np.clip(_VALUES_MADE_UP // size, 1, _MOST_OF_A_KIND))
        self._seen = self.count - self.count // 4 * (self.count >= _FEWEST_TO_HOLD_OUT)
        """Ranges come from the first so many. The others show whether those ranges hold."""
        self._names: dict[Node, str] = {}
        self._codes: dict[Node, Array] = {}
        self._bytes = 0
        self.saturated: dict[str, Array] = {}
        """For each layer in whose picked types some samples saturate, which do."""
        self.counts: dict[str, int] = {}
        """The inputs that are masks, lengths or indices, each with its greatest value."""

    @property
    def kinds(self) -> list[slice]:
        """The groups of samples that are alike."""
        return [slice(None)] if self.calibration else [slice(at, None, _KINDS) for at in range(_KINDS)]

    def watch(self, name: str, x: Node) -> Node:
        self._names[x] = name
        return x

    def given_as(self, x: Node) -> Given | None:
        """If x is a parameter."""
        return self.parameters.get(self._names[x]) if x in self._names else None

    def knows(self, x: Node) -> bool:
        """Not so inside a recurrent cell."""
        return all(node in self._names for node in in_order([x], self._codes) if isinstance(node.op, Source))

    def take_for_count(self, x: Node, most: int = 1) -> None:
        """If x comes of one input alone, that is made up of the whole numbers from 0 to `most`."""
        names = {self._names[node] for node in in_order([x]) if node in self._names} - self.parameters.keys()
        if len(names) == 1 and most < self.counts.get(name := names.pop(), math.inf) and not self.calibration:
            self.counts[name] = most
            self._codes, self.saturated = {}, {}

    def values(self, x: Node) -> Array:
        """Of an input."""
        name = self._names[x]
        if name in self._state:
            return self._state[name][: self.count]
        if name in self.calibration:
            return self.calibration[name]
        return made_up(name, x, self.count, self.counts.get(name))

    def _evaluate(self, node: Node, values: Mapping[Node, Array]) -> Array:
        overflows = Counter[str]()
        codes = golden.evaluate(node, values, self.count, overflows if node.op.picked else None)
        for name in overflows:
            samples = zip(
                *(np.broadcast_to(values[x], (self.count, *x.shape))[:, None] for x in node.inputs), strict=True
            )
            found = np.array([node.op.evaluate_with_overflows(node, *each)[1] > 0 for each in samples])
            self.saturated[name] = found | self.saturated.get(name, False)
        return codes

    def codes(self, x: Node) -> Array:
        values, order = dict(self._codes), in_order([x], self._codes)
        last_reader = {operand: node for node in order for operand in node.inputs}
        for node in order:
            if given := self.given_as(node):
                values[node] = np.broadcast_to(source_codes(node, given.values), (self.count, *node.shape))
            elif isinstance(node.op, Source):
                values[node] = source_codes(node, self.values(node))
            else:
                values[node] = self._evaluate(node, values)
            if node is x or self._bytes < _BYTES_KEPT:
                self._codes[node] = values[node]
                self._bytes += values[node].nbytes
            for operand in set(node.inputs):
                if last_reader[operand] is node:
                    del values[operand]
        return self._codes[x]

    def peaks(self, x: Node, channel_axes: Shape = ()) -> tuple[Array, Array]:
        """As `channel_peaks`, of a node's real values."""
        peaks, counts = channel_peaks(self.codes(x)[: self._seen], channel_axes)
        return peaks * 2.0**-x.type.fraction, counts


def channel_peaks(samples: Array, channel_axes: Shape) -> tuple[Array, Array]:
    """For each channel, the largest size and the count of values other than zero. They broadcast against a sample."""
    rank = samples.ndim - 1
    others = (0, *(axis + 1 for axis in range(rank) if axis not in channel_axes and axis - rank not in channel_axes))
    low, high = (end(others, keepdims=True).astype(np.float64)[0] for end in (samples.min, samples.max))
    return np.asarray(np.maximum(-low, high)), np.asarray(np.count_nonzero(samples, others, keepdims=True)[0])
