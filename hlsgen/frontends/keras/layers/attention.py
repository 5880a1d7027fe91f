"""Attention layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....errors import Error
from ..rules import rule
from ..writer import Tensor, Writer, array
from .activations import shares


def _both(w: Writer, fixed: Any, given: Any) -> Tensor | None:
    masks = [w.truths(each) for each in (fixed, given) if each is not None]
    return w.add("And", *masks) if len(masks) == 2 else next(iter(masks), None)


@rule("keras", "MultiHeadAttention", takes_integers=True)
def multi_head(
    w: Writer,
    layer: Any,
    query: Tensor,
    value: Tensor | None = None,
    key: Tensor | None = None,
    attention_mask: Any = None,
    return_attention_scores: bool = False,
    use_causal_mask: bool = False,
) -> Tensor | list[Tensor]:
    """It serves HGQ2 too, where the layer's parts are quantized ones."""
    value = value or query
    fixed = layer._compute_attention_mask(query.samples[0], value.samples[0], use_causal_mask=use_causal_mask)
    mask = _both(w, fixed, attention_mask)
    queries, keys, values = (
        w.part(label, getattr(layer, f"_{label}_dense"), x)
        for label, x in (("query", query), ("key", key or value), ("value", value))
    )
    if layer._inverse_sqrt_key_dim != 1:
        queries = w.add("Mul", queries, layer._inverse_sqrt_key_dim)
    scores = w.add("Einsum", keys, queries, equation=layer._dot_product_equation)
    if mask:  # it lacks the axis of the heads
        at = max(mask.rank - 2 * len(layer._attention_axes), 0)
        mask = w.reshape(mask, (*mask.shape[:at], *(1,) * (scores.rank - mask.rank), *mask.shape[at:]))
    weights = w.part("softmax", layer._softmax, scores, mask=mask)
    mixture = w.add("Einsum", weights, values, equation=layer._combine_equation)
    if getattr(layer, "_use_gate", False):
        mixture = w.add("Mul", mixture, w.part("gate", layer._gate_dense, query))
    result: Tensor = w.part("output", layer._output_dense, mixture)
    return [result, weights] if return_attention_scores else result


@rule("keras", "Attention")
def single_head(
    w: Writer,
    layer: Any,
    inputs: Sequence[Tensor],
    mask: Any = (),
    return_attention_scores: bool = False,
    use_causal_mask: bool = False,
) -> Tensor | list[Tensor]:
    if layer.score_mode != "dot" or any(each is not None for each in mask):
        raise Error("only score_mode='dot' with no mask but the causal one is converted; use MultiHeadAttention")
    query, value, key = inputs[0], inputs[1], inputs[-1]
    scores = w.add("Einsum", query, key, equation="...qf,...kf->...qk")
    scores = scores if layer.scale is None else w.add("Mul", scores, array(layer.scale))
    weights = shares(w, scores, [-1], np.tri(*scores.shape[-2:], dtype=bool) if use_causal_mask else None)
    result = w.add("MatMul", weights, value)
    return [result, weights] if return_attention_scores else result
