"""ONNX's Softmax and Attention."""

import math

import numpy as np

from ....errors import Error
from ....graph.copy import joint_shape, pad
from ....graph.elementwise import clip_codes, constant, require_fixed
from ....graph.logic import compare
from ....graph.node import Node, Source, axis_of
from ....graph.permute import reshape, swapaxes
from ....graph.real import RealTensor
from ....lowering import tensors
from ....lowering.arithmetic import materialize
from ....lowering.contraction import Contraction, contract
from ....lowering.functions.softmax import softmax as shares_of
from ....lowering.functions.tables import TABLE_BITS, fit_table
from ....types import Array, Shape
from ..masks import joined, split
from ..registry import Call, Mask, Value, operator

_MASK, _PAST, _LENGTHS = 3, 4, 6
"""Numbers of Attention's inputs."""
# Its axes: batch, head of the keys, query head within that, query, key and feature.
_SCORES, _MIXTURE = Contraction("bhgqf", "bhkf", "bhgqk"), Contraction("bhgqk", "bhkf", "bhgqf")


@operator(
    "Softmax",
    limits="By tables. Each result, and their sum, is within 0.01, for up to 2^24 values. "
    "Where it is built finely, each is within 0.00005, for up to 4,096.",
)
def softmax(call: Call) -> Node:
    x = call.tensor()
    axis = axis_of(call.get("axis", -1 if call.opset >= 13 else 1), x.rank)
    return _softmax(call, x, (axis,) if call.opset >= 13 else tuple(range(axis, x.rank)), call.masks[0])


def _softmax(call: Call, x: Node, axes: Shape, mask: Mask | None) -> Node:
    if call.quantized:
        finely = any(call.readers) or call.precision.is_finer_than_usual
    else:
        finely = call.accuracy.table_bits > TABLE_BITS
    if mask is None:
        return shares_of(x, axes, finely=finely)
    hidden = mask.hidden
    node = materialize(hidden) if isinstance(hidden, RealTensor) else constant(hidden.astype(np.int64), 0, x.shape)
    return shares_of(x, axes, node, mask.is_infinite, finely)


@operator("IsNaN", limits="Always false, as fixed point has no NaN.")
def is_nan(call: Call) -> list[Value]:
    """Exporters put it after a Softmax, to get zeros for a row that is wholly masked. Those are zeros already."""
    require_fixed(call.value().node, "IsNaN")
    return [np.zeros(call.value().shape, bool)]


@operator(
    "Attention",
    limits="An output of masked scores is refused, as it would hold -inf.",
    qk_matmul_output_mode=(0, 1, 2, 3),
)
def attention(call: Call) -> list[Value]:
    queries, keys, values = (_by_head(call, at) for at in range(3))
    if call.has(_PAST) != call.has(_PAST + 1) or (call.has(_PAST) and call.has(_LENGTHS)):
        raise Error("it needs both past_key and past_value or neither, and neither beside nonpad_kv_seqlen")
    if call.has(_PAST):
        keys, values = (tensors.concatenate([call.value(_PAST + at), x], 2) for at, x in enumerate((keys, values)))
    batch, heads, count, features = queries.shape
    if keys.shape[:3] != values.shape[:3] or keys.shape[0] != batch or heads % keys.shape[1]:
        raise Error(
            f"by batch, head, place and feature, Q {queries.shape}, K {keys.shape} and V {values.shape} do not fit"
        )

    def product(how: Contraction, a: RealTensor, b: RealTensor) -> RealTensor:
        grouped = a.moved(reshape(a.node, (batch, keys.shape[1], -1, *a.shape[2:])))
        result = contract(call.precision, how, grouped, b, call.quantized)
        return result.moved(reshape(result.node, (batch, heads, count, -1)))

    raw = call.run("Mul", product(_SCORES, queries, keys), np.array(call.get("scale", 1 / math.sqrt(features))))
    capped = _capped(raw, call.get("softcap", 0))
    shows_biased = call.get("qk_matmul_output_mode") == 2 and any(call.is_read[3:])
    bias, given = _given_mask(call, raw.shape, may_saturate=shows_biased)
    biased, mask = call.run("Add", capped, bias), joined(call, given, *_masks_by_place(call, raw.shape))
    if shows_biased and mask:
        raise Error("its qk_matmul_output would hold the mask's -inf; pick another qk_matmul_output_mode")
    shares = RealTensor(_softmax(call, materialize(biased), (3,), mask))
    y = product(_MIXTURE, shares, values)
    if len(call.operand(0).shape) == 3:
        y = y.moved(reshape(swapaxes(y.node, 1, 2), (batch, count, -1)))
    outputs: list[Value] = [y, keys, values, (raw, capped, biased, shares)[call.get("qk_matmul_output_mode", 0)]]
    return outputs[: call.output_count]


def _by_head(call: Call, at: int) -> RealTensor:
    """Q, K or V as (batch, heads, places, features)."""
    x, name = call.value(at), "kv_num_heads" if at else "q_num_heads"
    if len(x.shape) not in (3, 4) or len(x.shape) != len(call.operand(0).shape):
        raise Error("Q, K and V must all have three axes, or all four")
    if len(x.shape) == 4:
        return x
    if call.required(name) < 1 or x.shape[2] % call.get(name):
        raise Error(f"{name} {call.get(name)} does not divide the {x.shape[2]} features; correct the model")
    return x.moved(swapaxes(reshape(x.node, (*x.shape[:2], call.get(name), -1)), 1, 2))


def _capped(scores: RealTensor, cap: float) -> RealTensor:
    if cap <= 0:
        return scores
    table = fit_table(materialize(scores), lambda x: cap * np.tanh(x / cap))
    if table is None:
        raise Error(f"no table holds a softcap of {cap:g} for these scores; narrow Q and K with `precision`")
    return RealTensor(table)


def _given_mask(call: Call, shape: Shape, may_saturate: bool) -> tuple[Value, Mask | None]:
    """What attn_mask adds to scores of that shape, and what it hides. Keys past its end are hidden."""
    nothing = np.zeros((), np.int64)
    if not call.has(_MASK):
        return nothing, None
    given, earlier = call.operand(_MASK), call.masks[_MASK]
    covered = (*shape[:3], given.shape[-1]) if given.shape else shape
    if covered[3] > shape[3] or joint_shape(covered, given.shape) != covered:
        raise Error(f"its attn_mask has shape {given.shape}, which does not broadcast to that of the scores, {shape}")
    bias: Value = given
    own: Mask | None = None
    if call.dtypes[_MASK] == np.dtype(bool):
        bias, own = nothing, Mask(~given if isinstance(given, np.ndarray) else call.run("Not", given), True)
    elif isinstance(given, np.ndarray):
        bias, own = split(given)
    elif (
        isinstance(given.node.op, Source) and given.node.type.overflow == "SAT" and not (given.pending or may_saturate)
    ):
        # An input's -inf has become the lowest value of its type.
        x = given.node
        own = Mask(RealTensor(compare("equal", x, constant(np.array(x.low), x.type.fraction, x.shape))), True)
    mask = joined(call, earlier, own)
    if covered == shape:
        return bias, mask
    mask = mask and mask._replace(hidden=_padded(mask.hidden, covered[3], shape[3]))
    return _padded(bias, covered[3], shape[3]), joined(call, mask, Mask(np.arange(shape[3]) >= covered[3], True))


def _padded(value: Value, length: int, longer: int) -> Value:
    """Along the last axis. What does not vary along it needs no padding."""
    widths = [*[(0, 0)] * (len(value.shape) - 1), (0, longer - length)]
    if value.shape[-1:] != (length,):
        return value
    return RealTensor(pad(materialize(value), widths)) if isinstance(value, RealTensor) else np.pad(value, widths)


def _masks_by_place(call: Call, shape: Shape) -> list[Mask | None]:
    """For causality, the window and the count of real keys."""
    batch, _, count, keys = shape
    ahead = np.arange(keys) - np.arange(count)[:, None]
    """By how much each key's place is past each query's, if both started at 0."""
    lengths: Array | Node = np.array(count + (call.operand(_PAST).shape[2] if call.has(_PAST) else 0))
    if call.has(_LENGTHS):
        given = call.operand(_LENGTHS)
        if given.shape != (batch,):
            raise Error(f"its nonpad_kv_seqlen has shape {given.shape}; it needs one count for each of {batch} samples")
        if isinstance(given, RealTensor):
            lengths = clip_codes(reshape(call.take_for_count(materialize(given), keys), (batch, 1, 1, 1)), 0, keys, 0)
        else:
            lengths = given.reshape(batch, 1, 1, 1)

    def where(relation: str, places: Array) -> Mask | None:
        """The keys whose places are in that relation to the length."""
        if isinstance(lengths, Node):
            return Mask(call.run(relation, places, RealTensor(lengths)), True)
        hidden = places >= lengths if relation == "GreaterOrEqual" else places < lengths
        return Mask(hidden, True) if hidden.any() else None

    left, right = call.get("left_window_size", -1), 0 if call.get("is_causal") else call.get("right_window_size", -1)
    if min(left, call.get("right_window_size", -1)) < -1:
        raise Error("a window size is below -1; give -1 for no bound")
    # The last query has the place of the last real key.
    return [
        where("GreaterOrEqual", np.arange(keys)) if call.has(_LENGTHS) else None,
        where("GreaterOrEqual", ahead + count - right - 1) if right >= 0 else None,
        where("Less", ahead + count + left) if left >= 0 else None,
    ]
