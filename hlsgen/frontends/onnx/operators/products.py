"""ONNX's matrix products: with weights, or of two tensors."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ....errors import Error
from ....graph.copy import joint_shape
from ....graph.permute import reshape, swapaxes, transpose
from ....graph.real import RealTensor
from ....lowering import linear, tensors
from ....lowering.arithmetic import materialize
from ....lowering.contraction import Contraction, contract, product
from ....lowering.linear import Weights
from ..registry import Call, Value, operator

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


def _operand(call: Call, at: int) -> RealTensor | Weights:
    value = call.operand(at)
    if isinstance(value, RealTensor) or (at == 0 and not isinstance(call.operand(1), RealTensor)):
        return call.value(at)
    return Weights(value, scale=call.scales[at], in_quantized_network=call.quantized, following=call.following)


def _contracted(call: Call, how: Contraction) -> RealTensor:
    return contract(call.precision, how, _operand(call, 0), _operand(call, 1), call.quantized or call.on_integers)


@operator("MatMul")
def matmul(call: Call) -> RealTensor:
    return product(call.precision, _operand(call, 0), _operand(call, 1), call.quantized or call.on_integers)


@operator("Gemm")
def gemm(call: Call) -> RealTensor:
    a, b = _operand(call, 0), _operand(call, 1)
    if not a.shape or len(b.shape) != 2:
        raise Error("B must be a matrix, and A no scalar")
    a, b = _transposed(a) if call.get("transA") else a, _transposed(b) if call.get("transB") else b
    shape, addend = (*a.shape[:-1], b.shape[1]), call.operand(2) if call.has(2) else np.zeros((), np.int64)
    if joint_shape(shape, addend.shape) != shape:
        raise Error(f"C of shape {addend.shape} does not broadcast to the product's shape, {shape}")
    alpha, beta, on_left = call.get("alpha", 1.0), call.get("beta", 1), isinstance(a, Weights)
    x, weights = (b, a) if on_left else (a, b)
    if isinstance(x, RealTensor) and isinstance(weights, Weights) and len(weights.shape) == 2:
        bias = addend * beta if isinstance(addend, np.ndarray) else weights.bias
        y = linear.matmul(call.precision, x, replace(weights, gain=alpha, bias=bias), on_left)
        return y if isinstance(addend, np.ndarray) else _plus(call, y, addend, beta)
    y = product(call.precision, a, b, call.quantized or call.on_integers)
    y = y if alpha == 1 else call.run("Mul", y, np.array(alpha))
    return _plus(call, y, addend, beta)


def _plus(call: Call, y: RealTensor, addend: Value, beta: float) -> RealTensor:
    if beta != 1:
        addend = call.run("Mul", addend, np.array(beta)) if isinstance(addend, RealTensor) else addend * beta
    return call.run("Add", y, addend) if call.has(2) else y


def _transposed(x: RealTensor | Weights) -> RealTensor | Weights:
    if len(x.shape) < 2:
        return x
    return (
        x.moved(swapaxes(x.node, -1, -2)) if isinstance(x, RealTensor) else x.rearranged(lambda w: w.swapaxes(-1, -2))
    )


@operator("Einsum", limits="A permutation or a sum of one operand, or a product of two. No diagonals.")
def einsum(call: Call) -> RealTensor:
    if len(call.inputs) > 2:
        raise Error(f"a product of {len(call.inputs)} operands is not supported; write it as several of two")
    *terms, result = _labels(call.required("equation"), [len(call.operand(at).shape) for at in range(len(call.inputs))])
    if len(terms) == 2:
        return _contracted(call, Contraction(terms[0], terms[1], result))
    (labels,), x = terms, call.value()
    summed = tuple(axis for axis, label in enumerate(labels) if label not in result)
    if summed:
        x = tensors.total(x, summed, mean=False)
        x = x if call.quantized else RealTensor(materialize(x))
    kept = [labels.index(label) for label in result]
    return x.moved(reshape(transpose(x.node, [*summed, *kept]), [x.shape[axis] for axis in kept]))


def _labels(equation: str, ranks: list[int]) -> list[list[str]]:
    """For each operand, and then for the result. An ellipsis becomes numbers, counted from its end."""
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(ranks) or not all(re.fullmatch(_TERM, term) for term in (*terms, wanted)):
        raise Error(f"its equation {equation!r} is not one for {len(ranks)} operand(s); correct the model")

    def spelt_out(term: str, unnamed: int) -> list[str]:
        before, dots, after = term.partition("...")
        return [*before, *(map(str, range(unnamed, 0, -1)) if dots else ()), *after]

    unnamed = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    labels = list(map(spelt_out, terms, unnamed))
    if list(map(len, labels)) != ranks:
        raise Error(f"its equation {equation!r} does not fit operands of rank {ranks}; correct the model")
    if any(len(set(each)) < len(each) for each in labels):
        raise Error(f"its equation {equation!r} takes a diagonal, which is not supported; use GatherND for that")
    if not arrow:
        wanted = "..." + "".join(sorted(x for x, count in Counter(given).items() if x.isalpha() and count == 1))
    result = spelt_out(wanted, max(unnamed))
    if len(set(result)) < len(result) or not set(result) <= {x for each in labels for x in each}:
        raise Error(f"the result of its equation {equation!r} repeats an axis, or has a new one; correct the model")
    return [*labels, result]
