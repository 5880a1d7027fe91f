"""LSTM, GRU and RNN: a matrix product for the inputs of all steps, and a scan. Gates are in ONNX's order."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..graph import network
from ..graph.copy import broadcast_to, concatenate, index, repeat
from ..graph.elementwise import binary, cast, clip_codes, constant, relu, require_fixed, round_to
from ..graph.node import Node
from ..graph.permute import expand_dims, reshape
from ..graph.real import RealTensor, logistic
from ..graph.scan import Operands, joint_type, scan
from ..quantize import to_codes
from ..types import BOOL, MAX_WIDTH, Array, Type
from .arithmetic import narrowed
from .functions.tables import TABLE_BITS, smooth_table
from .linear import with_input_scales
from .precision.policy import Precision

_FINER_STATES, _FINER_SUMS = 4, 2
"""Fractional bits beyond those of `precision`. A state's rounding errors add up over the steps."""
_WIDEST_INPUT, _WIDEST_GATE = 32, 31
_CURVES: dict[str, Callable[[Array], Array]] = {"sigmoid": logistic, "tanh": np.tanh}
_FINEST_STATE = 22
_REACH, _REACH_PER_BIT = 127, 11
"""In sixteenths. Beyond it both curves are within 0.0004 of their limits, and finer tables go further."""


@dataclass(frozen=True)
class Activation:
    name: Literal["sigmoid", "tanh", "relu", "hardsigmoid"]
    alpha: float = 0.2
    beta: float = 0.5


@dataclass(frozen=True)
class Recurrent:
    """One direction of a layer. Weights and biases are by gate and unit."""

    kind: Literal["LSTM", "GRU", "RNN"]
    input_weights: Array
    state_weights: Array
    input_bias: Array
    state_bias: Array
    activations: Sequence[Activation]
    peepholes: Array | None = None
    clip: float | None = None
    couples_gates: bool = False
    """Whether an LSTM's forget gate is one less its input gate."""
    resets_first: bool = False
    """Whether a GRU's reset gate acts before the product, and not after it."""

    @property
    def is_bounded(self) -> bool:
        """Whether the output stays within 1, or within where it started, whatever the input is."""
        names = [each.name for each in self.activations]
        return "relu" not in names and not (self.kind == "GRU" and names[0] == "tanh")


def run(
    precision: Precision, layer: Recurrent, x: Node, start: Sequence[Node | Array], is_real: Node | None, shown: int
) -> Node:
    """From (sequences, steps, inputs) to the first `shown` states after each step: (sequences, steps, units, shown).

    `start` has each state as (sequences, units). Where `is_real`, of (sequences, steps), is 0, the states stay.
    """
    require_fixed(x, "a recurrent layer")
    given, integer = _given(precision, layer, x), precision.integer_for(None)
    if precision.is_sampled and not layer.is_bounded:
        # A first scan, with all the range that there is room for, shows how far the states go.
        integer = _WIDEST_GATE - _state_fraction(precision)
        integer = min(integer, precision.integer_for(_scan(precision, layer, given, start, is_real, 2, integer)))
    return _scan(precision, layer, given, start, is_real, shown, integer)


def _scan(
    precision: Precision,
    layer: Recurrent,
    given: Node,
    start: Sequence[Node | Array],
    is_real: Node | None,
    shown: int,
    integer: int,
) -> Node:
    """States that have no bound get `integer` bits."""
    types, cells = _state_types(precision, layer, start, given.shape[1], integer), _Cells(precision, layer)
    shown, picked = min(shown, len(start)), precision.picks and not layer.is_bounded
    if is_real:
        given = concatenate([given, broadcast_to(expand_dims(is_real, (2, 3)), (*given.shape[:3], 1))], 3)
    step = {"LSTM": cells.lstm, "GRU": cells.gru, "RNN": cells.rnn}[layer.kind]
    if layer.resets_first:
        step, given, gate = cells.half_of_gru, repeat(given, 2, 1), replace(types[0], overflow="SAT")
        start, types = [*start, *start, *[np.zeros(start[0].shape)] * 2], [*types, *types, gate, gate]

    def cell(operands: Operands) -> list[Node]:
        states = step(operands)
        if is_real:
            moves = cast(operands.given[-1], BOOL)
            states = [_mix(moves, new, old) for new, old in zip(states, operands.states, strict=True)]
        return [cast(state, type, picked) for state, type in zip(states, types, strict=True)]

    codes, fraction = precision.weights(_by_unit(layer.state_weights))
    states = scan(given, _stacked(start, types), network.Dense(codes[None], fraction), types, cell, shown)
    return index(states, (slice(None), slice(1, None, 2))) if layer.resets_first else states


def _by_unit(weights: Array) -> Array:
    """With one row for each gate of each unit, in that order."""
    return weights.swapaxes(0, 1).reshape(-1, weights.shape[-1]).astype(np.float64)


def _given(precision: Precision, layer: Recurrent, x: Node) -> Node:
    """The inputs' share of each gate, with the biases, as (sequences, steps, units, gates). It cannot overflow."""
    bias = layer.input_bias.astype(np.float64) + layer.state_bias
    if layer.kind == "GRU" and not layer.resets_first:
        bias[2] = layer.input_bias[2]  # the other one is multiplied by the reset gate
    node, weights = with_input_scales(precision, RealTensor(x), _by_unit(layer.input_weights))
    codes, fraction = precision.weights(weights)
    total = precision.biased(network.dense(narrowed(node, _WIDEST_INPUT), codes[None], fraction), bias.T.ravel())
    return reshape(round_to(total, precision.fraction + _FINER_SUMS), (*x.shape[:2], *bias.T.shape))


def _state_fraction(precision: Precision) -> int:
    return min(max(precision.fraction, 0) + _FINER_STATES, _FINEST_STATE if precision.picks else MAX_WIDTH)


def _state_types(
    precision: Precision, layer: Recurrent, start: Sequence[Node | Array], steps: int, integer: int
) -> list[Type]:
    """An LSTM's cell state grows by at most 1 in a step. What has no bound saturates."""
    fraction = _state_fraction(precision)
    if not layer.is_bounded:
        return [Type(max(integer, 2) + fraction, max(integer, 2), True, "RND", "SAT")] * len(start)
    bounds = [max(_largest(start[0]), 1), *(_largest(state) + steps for state in start[1:])]
    codes = [math.ceil(bound * 2**fraction) for bound in bounds]
    return [replace(Type.holding(-code, code, fraction), rounding="RND") for code in codes]


def _largest(x: Node | Array) -> float:
    return max(-x.low, x.high) * 2.0**-x.type.fraction if isinstance(x, Node) else float(np.abs(x).max())


def _stacked(start: Sequence[Node | Array], types: Sequence[Type]) -> Node:
    """The states along a last axis. Constants alone become one constant."""

    def tensor(codes: Array, type: Type) -> Node:
        return cast(constant(codes.astype(np.int64), type.fraction, codes.shape), type)

    pairs = list(zip(start, types, strict=True))
    codes = [to_codes(x, type)[0] for x, type in pairs if not isinstance(x, Node)]
    if len(codes) == len(start):
        return tensor(np.stack(codes, -1), joint_type(types))
    nodes = [cast(x, type) if isinstance(x, Node) else tensor(to_codes(x, type)[0], type) for x, type in pairs]
    return concatenate([expand_dims(x, -1) for x in nodes], -1)


def _add(a: Node, b: Node) -> Node:
    return binary("add", a, b)


def _mix(share: Node, a: Node, b: Node) -> Node:
    """That share of a and the rest of b, with one multiplier."""
    return _add(b, binary("multiply", share, binary("subtract", a, b)))


class _Cells:
    """Each cell gives a unit's next states."""

    def __init__(self, precision: Precision, layer: Recurrent) -> None:
        self._precision, self._layer = precision, layer
        self._fraction = _state_fraction(precision)

    def rnn(self, operands: Operands) -> list[Node]:
        return [self._gate(0, _add(operands.given[0], operands.sums[0]))]

    def lstm(self, operands: Operands) -> list[Node]:
        to_input, to_output, to_forget, to_cell = map(_add, operands.given, operands.sums)
        memory = operands.states[1]
        admitted, candidate = self._gate(0, self._peeping(0, to_input, memory)), self._gate(1, to_cell)
        if self._layer.couples_gates:
            memory = _mix(admitted, candidate, memory)
        else:
            kept = self._gate(0, self._peeping(2, to_forget, memory))
            memory = _add(binary("multiply", kept, memory), binary("multiply", admitted, candidate))
        memory = round_to(memory, self._fraction)
        shown = self._gate(0, self._peeping(1, to_output, memory))
        return [binary("multiply", shown, self._activated(2, memory)), memory]

    def gru(self, operands: Operands) -> list[Node]:
        given, sums, (state,) = operands
        update, reset = (self._gate(0, _add(given[at], sums[at])) for at in (0, 1))
        recalled = round_to(self._precision.combine("add", sums[2], self._layer.state_bias[2]), self._fraction)
        return [_mix(update, state, self._gate(1, _add(given[2], binary("multiply", reset, recalled))))]

    def half_of_gru(self, operands: Operands) -> list[Node]:
        """The second product needs the first one's gate, so a step is two steps of the scan, which both compute all.

        The vector to be multiplied is the state times the reset gate after the first, and the state after the second.
        """
        given, sums, (_, state, earlier_update, half) = operands
        update, reset = (self._gate(0, _add(given[at], sums[at])) for at in (0, 1))
        following = round_to(_mix(earlier_update, state, self._gate(1, _add(given[2], sums[2]))), self._fraction)
        reset_state, is_second = round_to(binary("multiply", reset, state), self._fraction), cast(half, BOOL)
        was_first = self._precision.combine("subtract", np.array(1), is_second)
        return [_mix(is_second, following, reset_state), _mix(is_second, following, state), update, was_first]

    def _peeping(self, gate: int, x: Node, memory: Node) -> Node:
        peepholes = self._layer.peepholes
        if peepholes is None or not peepholes[gate].any():
            return x
        return _add(x, self._precision.combine("multiply", memory, peepholes[gate]))

    def _gate(self, activation: int, x: Node) -> Node:
        bound = self._layer.clip
        return self._activated(activation, self._precision.clip(x, np.array(-bound), np.array(bound)) if bound else x)

    def _activated(self, which: int, x: Node) -> Node:
        precision, activation = self._precision, self._layer.activations[which]
        if activation.name in _CURVES:
            # Interpolated, since each step feeds on the errors of the last. Cut off, so that no result is past 1.
            bits = precision.accuracy.table_bits
            reach = _REACH + _REACH_PER_BIT * max(bits - TABLE_BITS, 0)
            within = clip_codes(round_to(x, self._fraction), -reach, reach, 4)
            return smooth_table(within, _CURVES[activation.name], bits)
        x = round_to(x, self._fraction)
        if activation.name == "relu":
            return narrowed(relu(x), _WIDEST_GATE)
        line = precision.combine(
            "add", precision.combine("multiply", x, np.array(activation.alpha)), np.array(activation.beta)
        )
        return precision.clip(round_to(line, self._fraction), np.array(0), np.array(1))
