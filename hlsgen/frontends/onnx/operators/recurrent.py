"""ONNX's recurrent layers."""

from typing import Any, Literal, cast

import numpy as np

from ....errors import Error
from ....graph.copy import broadcast_to, concatenate, flip, index
from ....graph.elementwise import binary, clip_codes
from ....graph.node import Node
from ....graph.permute import expand_dims, reshape, swapaxes, transpose
from ....graph.real import RealTensor
from ....lowering import recurrent
from ....lowering.recurrent import Activation, Recurrent
from ....types import Array, Shape
from ..registry import Call, operator

_GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
_USUAL_ACTIVATIONS = {"LSTM": ["Sigmoid", "Tanh", "Tanh"], "GRU": ["Sigmoid", "Tanh"], "RNN": ["Tanh"]}
_ACTIVATIONS = ("Sigmoid", "Tanh", "Relu", "HardSigmoid")
_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_LENGTHS, _FIRST_STATE, _PEEPHOLES = 4, 5, 7
"""Numbers of inputs."""


@operator(
    *_GATES,
    limits=f"Constant weights. Activations: {', '.join(_ACTIVATIONS)}.",
    direction=tuple(_BACKWARDS),
    layout=(0, 1),
)
def recurrent_layer(call: Call) -> list[RealTensor]:
    x, sequences_first = call.tensor(), call.get("layout", 0)
    if x.rank != 3:
        raise Error(f"its input has shape {x.shape}; it needs three axes, for the steps, the batch and the features")
    x = x if sequences_first else swapaxes(x, 0, 1)
    layers, is_real = _directions(call, x.shape[2]), _real_steps(call, x.shape)
    shape = (len(layers), x.shape[0], layers[0].state_weights.shape[-1])
    starts = [_first_state(call, _FIRST_STATE + at, shape) for at in range(2 if call.op_type == "LSTM" else 1)]

    def results(shown: int) -> list[Node]:
        """The output, as (sequences, steps, directions, units), and the last value of each state that is shown."""
        found = []
        for at, backwards in enumerate(_BACKWARDS[call.get("direction", "forward")]):

            def turned(tensor: Node, backwards: bool = backwards) -> Node:
                return flip(tensor, 1) if backwards else tensor

            start = [index(each, at) if isinstance(each, Node) else each[at] for each in starts]
            states = recurrent.run(call.precision, layers[at], turned(x), start, is_real and turned(is_real), shown)
            last = [index(states, (None, slice(None), -1, ..., state)) for state in range(shown)]
            found.append([expand_dims(turned(index(states, (..., 0))), 2), *last])
        return [concatenate(parts, 0 if at else 2) for at, parts in enumerate(zip(*found, strict=True))]

    # An LSTM's cell state doubles the width of its stream, so it leaves the scan only if something reads it.
    y, *last = results(2 if any(call.is_read[2:]) else 1)
    if call.output_count > 1 + len(last) and len(starts) == 2:
        last.append(results(2)[2])
    if is_real:
        y = binary("multiply", y, broadcast_to(expand_dims(is_real, (2, 3)), y.shape))
    if is_real and _may_be_empty(call) and (call.has(_FIRST_STATE) or call.has(_FIRST_STATE + 1)):
        # A sequence with no steps ends in zeros, and not in its initial state.
        has_steps = reshape(index(is_real, (slice(None), 0)), (-1, 1))
        last = [binary("multiply", each, broadcast_to(has_steps, each.shape)) for each in last]
    y = y if sequences_first else transpose(y, (1, 2, 0, 3))
    outputs = [y, *(swapaxes(each, 0, 1) if sequences_first else each for each in last)]
    return [RealTensor(each) for each in outputs[: call.output_count]]


def _directions(call: Call, inputs: int) -> list[Recurrent]:
    count, gates = len(_BACKWARDS[call.get("direction", "forward")]), _GATES[call.op_type]
    units = call.get("hidden_size") or call.constant(2, "R").shape[-1]

    def constant(at: int, name: str, shape: Shape) -> Array:
        values = call.constant(at, name) if call.has(at) or at < 3 else np.zeros(shape)
        _check_shape(name, values.shape, shape)
        if not np.isfinite(values).all():
            raise Error(f"its {name} holds NaN or an infinity; fixed point has only finite values")
        return values.astype(np.float64)

    input_weights = constant(1, "W", (count, gates * units, inputs)).reshape(count, gates, units, inputs)
    state_weights = constant(2, "R", (count, gates * units, units)).reshape(count, gates, units, units)
    biases = constant(3, "B", (count, 2 * gates * units)).reshape(count, 2, gates, units)
    peepholes = constant(_PEEPHOLES, "P", (count, 3 * units)).reshape(count, 3, units)
    if not call.get("clip", 1) > 0:
        raise Error(f"its clip is {call.get('clip')}; give a positive bound, or none")
    return [
        Recurrent(
            kind=cast(Literal["LSTM", "GRU", "RNN"], call.op_type),
            input_weights=input_weights[at],
            state_weights=state_weights[at],
            input_bias=biases[at, 0],
            state_bias=biases[at, 1],
            activations=activations,
            peepholes=peepholes[at],
            clip=call.get("clip"),
            couples_gates=bool(call.get("input_forget")),
            resets_first=call.op_type == "GRU" and not call.get("linear_before_reset"),
        )
        for at, activations in enumerate(_activations(call, count))
    ]


def _check_shape(name: str, shape: Shape, needed: Shape) -> None:
    if shape != needed:
        raise Error(f"its {name} has shape {shape}, where its input and attributes need {needed}; export it again")


def _activations(call: Call, directions: int) -> list[list[Activation]]:
    """Those of each direction. Only those that have parameters take some from the lists."""
    usual = _USUAL_ACTIVATIONS[call.op_type]
    names = [name.decode(errors="replace") for name in call.get("activations", [])] or usual * directions
    # RNN's own default names two, whatever its direction is.
    if len(names) != len(usual) * directions and (call.op_type, len(names)) != ("RNN", 2):
        raise Error(f"it names {len(names)} activation(s), and needs {len(usual) * directions}; export it again")
    alphas, betas, found = iter(call.get("activation_alpha", ())), iter(call.get("activation_beta", ())), []
    for name in names:
        if name.lower() not in map(str.lower, _ACTIVATIONS):
            raise Error(f"activation {name!r} is not supported; {', '.join(_ACTIVATIONS)} are")
        line = (next(alphas, 0.2), next(betas, 0.5)) if name.lower() == "hardsigmoid" else ()
        found.append(Activation(cast(Any, name.lower()), *line))
    return [found[at * len(usual) :][: len(usual)] for at in range(directions)]


def _first_state(call: Call, at: int, shape: Shape) -> Node | Array:
    """By direction, sequence and unit."""
    if not call.has(at):
        return np.zeros(shape)
    order, value = (1, 0, 2) if call.get("layout") else (0, 1, 2), call.operand(at)
    _check_shape("initial state", value.shape, tuple(shape[axis] for axis in order))
    if isinstance(value, RealTensor):
        return transpose(call.tensor(at), order)
    if not np.isfinite(value).all():
        raise Error("its initial state holds NaN or an infinity; fixed point has only finite values")
    return value.transpose(order)


def _may_be_empty(call: Call) -> bool:
    lengths = call.operand(_LENGTHS)
    return isinstance(lengths, RealTensor) or not lengths.all()


def _real_steps(call: Call, shape: Shape) -> Node | None:
    """For each sequence and step, 1 unless the sequence has ended. None if all are of full length."""
    if not call.has(_LENGTHS):
        return None
    lengths, (sequences, steps, _) = call.operand(_LENGTHS), shape
    _check_shape("sequence_lens", lengths.shape, (sequences,))
    if isinstance(lengths, np.ndarray) and not ((lengths >= 0) & (lengths <= steps)).all():
        raise Error(f"its sequence_lens must lie between 0 and the input's {steps} steps; correct the model")
    if isinstance(lengths, np.ndarray) and (lengths == steps).all():
        return None
    within = clip_codes(reshape(call.take_for_count(call.tensor(_LENGTHS), steps), (sequences, 1)), 0, steps, 0)
    return clip_codes(call.precision.combine("subtract", within, np.arange(steps)), 0, 1, 0)
