"""Recurrent layers."""

from typing import Any

import keras
import numpy as np

from ....errors import Error
from ....types import Array
from ..rules import key_for, rule
from ..writer import Tensor, Writer, array
from .activations import keras_name
from .merging import merged

CELLS = {
    "keras.LSTMCell": ("LSTM", [0, 3, 1, 2]),
    "keras.GRUCell": ("GRU", [0, 1, 2]),
    "keras.SimpleRNNCell": ("RNN", [0]),
}
"""Each one's operator, and Keras's gates in ONNX's order."""
_ACTIVATIONS = {"tanh": "Tanh", "sigmoid": "Sigmoid", "relu": "Relu", "hard_sigmoid": "HardSigmoid"}
_BACKWARDS = slice(None, None, -1)


def _activations(cell: Any, op_type: str) -> dict[str, Any]:
    used = [cell.activation] if op_type == "RNN" else [cell.recurrent_activation, cell.activation]
    names = [keras_name(each) or "" for each in used + [cell.activation] * (op_type == "LSTM")]
    if not _ACTIVATIONS.keys() >= set(names):
        raise Error(f"one of its activations is not converted in a recurrent layer; {', '.join(_ACTIVATIONS)} are")
    count = names.count("hard_sigmoid")
    lines = {"activation_alpha": [1 / 6] * count, "activation_beta": [0.5] * count} if count else {}
    return {"activations": [_ACTIVATIONS[name] for name in names], **lines}


@rule("keras", "RNN LSTM GRU SimpleRNN")
def recurrent(w: Writer, layer: Any, sequences: Tensor, initial_state: Any = ()) -> Tensor | list[Tensor]:
    cell = layer.cell
    if key_for(cell) not in CELLS:
        raise Error(f"its cell is a {type(cell).__name__}; LSTMCell, GRUCell and SimpleRNNCell are converted")
    if layer.stateful:
        raise Error("stateful=True is not converted; use `initial_state` and `return_state`, with the option `state`")
    op_type, order = CELLS[key_for(cell)]
    batch, steps, _ = sequences.shape

    def by_gate(values: Array) -> Array:
        """From Keras's rows, with the gates side by side, to ONNX's."""
        return values.reshape(len(values), len(order), cell.units)[:, order].reshape(len(values), -1)

    biases = np.zeros((2, len(order) * cell.units), np.float32)
    if cell.use_bias:
        own = np.atleast_2d(array(cell.bias))
        biases[: len(own)] = by_gate(own)
    weights = [w.constant(by_gate(array(getattr(cell, name))).T[None], name) for name in ("kernel", "recurrent_kernel")]
    starts = [w.reshape(w.floats(x), (1, batch, cell.units)) for x in keras.tree.flatten(initial_state)]
    x = w.add("Transpose", w.sliced(sequences, 1, _BACKWARDS) if layer.go_backwards else sequences, perm=[1, 0, 2])
    attributes = _activations(cell, op_type) | (
        {"linear_before_reset": int(cell.reset_after)} if op_type == "GRU" else {}
    )
    operands = [x, *weights, w.constant(biases.reshape(1, -1), "bias"), *([None, *starts] if starts else [])]
    count = 3 if op_type == "LSTM" and layer.return_state else 2
    every, *last = w.add_with_outputs(count, op_type, *operands, hidden_size=cell.units, **attributes)
    states = [w.reshape(each, (batch, cell.units)) for each in last] if layer.return_state else []
    if layer.return_sequences:
        result = w.add("Transpose", w.reshape(every, (steps, batch, cell.units)), perm=[1, 0, 2])
    else:
        result = w.reshape(last[0], (batch, cell.units))
    return [result, *states] if states else result


@rule("keras", "Bidirectional")
def bidirectional(w: Writer, layer: Any, sequences: Tensor, initial_state: Any = ()) -> list[Tensor]:
    half = len(initial_state) // 2
    (ahead, *first), (back, *second) = (
        keras.tree.flatten(w.part(label, inner, sequences, initial_state=list(start) or None))
        for label, inner, start in (
            ("forward", layer.forward_layer, initial_state[:half]),
            ("backward", layer.backward_layer, initial_state[half:]),
        )
    )
    both = [ahead, w.sliced(back, 1, _BACKWARDS) if layer.return_sequences else back]
    if layer.merge_mode == "concat":
        both = [w.add("Concat", *both, axis=-1)]
    elif layer.merge_mode:
        total = merged(w, "Mul" if layer.merge_mode == "mul" else "Add", both)
        both = [w.add("Mul", total, 0.5) if layer.merge_mode == "ave" else total]
    return [*both, *first, *second]
