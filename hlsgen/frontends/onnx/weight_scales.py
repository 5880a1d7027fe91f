"""Follows quantized weights through constant folding, so that a layer can take their integers."""

import numpy as np
import onnx

from ...types import Array
from .fold import fold
from .operators.quantize import scale_of
from .registry import Call

_MOVES = ("Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Gather", "Split", "Tile")


def scales_after(node: onnx.NodeProto, call: Call, opset: int) -> list[Array] | None:
    """For each output of a folded node, the positive scale of which each value is a whole multiple, if one is known."""
    scales = call.scales
    if node.op_type in (*_MOVES, "Concat"):
        count = len(scales) if node.op_type == "Concat" else 1
        known = [
            np.broadcast_to(scale, call.operand(at).shape)
            for at, scale in enumerate(scales[:count])
            if scale is not None
        ]
        return fold(node, [*known, *call.inputs[count:]], opset) if len(known) == count else None
    scale = scale_of(call)
    if node.op_type == "Cast" and call.get("to") in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        scale = np.ones(()) if call.on_integers else scales[0]
    elif node.op_type in ("Clip", "Add", "Sub") and scales[0] is not None and (scales[0] == 1).all():
        # The bounds and the zero point of a quantizer that is written out.
        others = [*(x for x in call.inputs[1:] if isinstance(x, np.ndarray)), *call.attributes.values()]
        scale = None if any(np.any(np.mod(x, 1)) for x in others) else np.ones(())
    elif node.op_type == "Mul":
        larger = int(np.size(call.constant(1, "")) > np.size(call.constant(0, "")))
        scale = None if (own := scales[larger]) is None else own * call.constant(1 - larger, "")
    return None if scale is None else [np.where(scale == 0, 1, np.abs(scale)).astype(np.float64)]
