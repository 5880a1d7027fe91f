"""The types of an ONNX model's inputs."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from ...errors import Error
from ...graph.node import Node
from ...lowering.quantizers.fixed import port_quantizer
from ...options import DEFAULT_PRECISION, QUANTIZED_INPUT_PRECISION
from ...quantize import Quantizer
from ...types import Type, parse_type
from .operators.quantize import BOUNDING, QUANTIZERS, fits_a_port, fixed_point_of
from .registry import Call
from .structure import Structure, group_of

_MOST_INTEGER_BITS = 17
_SCALING = ("Add", "Sub", "Mul", "Div", "Cast", "BatchNormalization")
_COPYING = ("Concat", "Expand", "Gather", "Pad", "Slice", "Split", "Tile")
_ATTENTION_MASK = ("Attention", 3)
CallOf = Callable[[onnx.NodeProto], Call]


def usual_type(model: Structure) -> Type:
    return parse_type(QUANTIZED_INPUT_PRECISION if model.is_quantized else DEFAULT_PRECISION)


def declared_type(model: Structure, name: str, dtype: np.dtype[Any]) -> Type | None:
    return model.annotated.get(name) or (parse_type(dtype.name) if "int" in dtype.name or dtype.kind == "b" else None)


def is_quantized_at_once(model: Structure, name: str, call_of: CallOf) -> bool:
    """Whether one quantizer is all that reads the input, so that the port can carry its integers."""
    if model.readers[name] not in [[(op, 0)] for op in QUANTIZERS]:
        return False
    with suppress(Error):  # it is refused when its turn comes
        return fits_a_port(call_of(model.reading_nodes[name][0]))
    return True


def fixed_point_port(model: Structure, name: str, call_of: CallOf) -> Quantizer | None:
    """If the input is only moved and then read by FixedQuant nodes: what the port does in their place."""
    reached, quantizers = {name}, []
    for node in model.nodes:
        if model.folds(node) or reached.isdisjoint(node.input):
            continue
        if not reached.isdisjoint(node.input[1:]) and node.op_type != "Concat":
            return None
        if node.op_type == "FixedQuant":
            quantizers.append(fixed_point_of(call_of(node)))
        elif group_of(node) == "permute" or node.op_type in _COPYING:
            reached.update(node.output)
        else:
            return None
    return port_quantizer(quantizers) if quantizers and reached.isdisjoint(model.outputs) else None


def is_checked(model: Structure, name: str) -> bool:
    """Whether it matters if the port saturates. Attention takes a mask's lowest value for -inf."""
    return any(reader != _ATTENTION_MASK for reader in model.readers[name])


def passes_on(node: onnx.NodeProto) -> bool:
    """Whether it only moves or scales."""
    return node.op_type in _SCALING or group_of(node) in ("permute", "copy", "resize")


def types_for_quantizers(model: Structure, reaches: Iterable[tuple[Node, float]]) -> dict[str, tuple[Type, bool]]:
    """From the sizes up to which inputs matter to quantizers: each such input's type, and whether that is checked."""
    usual, needed = usual_type(model), dict[str, int]()
    for port, reach in reaches:
        bits = math.ceil(math.log2(reach)) + 1 if reach else 0
        needed[port.names[0]] = max(needed.get(port.names[0], usual.integer), bits)
    return {
        name: (replace(usual, integer=min(bits, _MOST_INTEGER_BITS)), bits > _MOST_INTEGER_BITS or _shows(model, name))
        for name, bits in needed.items()
    }


def _shows(model: Structure, name: str) -> bool:
    """Whether the input's values reach anything but quantizers, which would clip them anyway."""
    reached = {name}
    for node in model.nodes:
        if model.folds(node) or reached.isdisjoint(node.input) or node.op_type in BOUNDING:
            continue
        if not passes_on(node) or (node.op_type in _SCALING and len(set(node.input) - model.constants) > 1):
            return True
        reached.update(node.output)
    return not reached.isdisjoint(model.outputs)
