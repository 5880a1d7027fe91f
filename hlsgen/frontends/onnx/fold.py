"""Evaluates nodes whose inputs are all constant: standard ones with onnxruntime, and qonnx's with qonnx."""

import math
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import onnx

from ... import limits
from ...errors import Error
from ...onnx_tools import plain_session
from ...types import Array, Shape
from .specification import check_node
from .written_out import CHANNELS_LAST, OWN_DOMAIN, WRITTEN_OPSET, WrittenOut

SHAPE_READERS = ("Shape", "Size")
CONTRIB = "com.microsoft"
"""The domain of onnxruntime's own operators."""
_OLDEST_FOR_REFERENCE = 19


def is_standard(node: onnx.NodeProto) -> bool:
    return not node.domain


def is_qonnx(node: onnx.NodeProto) -> bool:
    return bool(node.domain.startswith("qonnx.custom_op.") or node.domain in (OWN_DOMAIN, CHANNELS_LAST))


def is_known(node: onnx.NodeProto) -> bool:
    """Whether its type means what it does in the table of operators."""
    is_quantized_form = node.domain == CONTRIB and node.op_type.startswith(("QLinear", "QGemm"))
    return is_standard(node) or is_qonnx(node) or (is_quantized_form and node.op_type != "QLinearConv")


def can_fold(node: onnx.NodeProto) -> bool:
    has_graphs = any(each.type == each.GRAPH for each in node.attribute)
    is_random = node.op_type.startswith(("Random", "Bernoulli", "Multinomial"))
    return is_known(node) and not has_graphs and not is_random


def fold(node: onnx.NodeProto, inputs: list[Any], opset: int) -> list[Array]:
    feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
    try:
        for shape in _result_shapes(node, feeds, opset):
            limits.check("its size", math.prod(shape), limits.TENSOR_ELEMENTS, "shrink it")
        with warnings.catch_warnings(action="ignore"):
            if not is_qonnx(node):
                return list(map(np.asarray, _run_standard(node, feeds, opset)))
            if (steps := WrittenOut(node, feeds)).nodes:
                feeds |= steps.constants
                for step in steps.nodes:
                    operands = [feeds[name] for name in step.input]
                    feeds[step.output[0]] = fold(step, operands, WRITTEN_OPSET if is_standard(step) else opset)[0]
            else:
                from qonnx.custom_op.registry import getCustomOp

                getCustomOp(node, opset).execute_node(feeds, None)
            return [np.asarray(feeds[name]) for name in node.output]
    except Error:
        raise
    except Exception as error:  # the evaluators raise every kind
        raise Error(f"its inputs are constant, but it cannot be evaluated: {str(error)[:200]}") from None


def _result_shapes(node: onnx.NodeProto, feeds: dict[str, Array], opset: int) -> list[Shape]:
    """Those that are known before the node runs. What is wrong with the node is left for its evaluator to say."""
    with suppress(Error, ValueError):
        if is_qonnx(node):
            return [np.broadcast_shapes(*(values.shape for values in feeds.values()))]
        # Inference reads sizes and axes best as int64, and no shape depends on the type.
        dtypes = {name: np.dtype(np.int64) if x.dtype == np.int32 else x.dtype for name, x in feeds.items()}
        operands = {name: (dtypes[name], x.shape) for name, x in feeds.items()}
        settings = {name: x.astype(dtypes[name]) for name, x in feeds.items() if x.size <= 2 * limits.RANK}
        return [shape for _, shape in check_node(node, opset, operands, settings).values()]
    return []


def _run_standard(node: onnx.NodeProto, feeds: dict[str, Array], opset: int) -> Any:
    """onnx.reference is wrong or lacking for several operators at older opsets, and onnxruntime lags at the newest."""
    constants = [onnx.numpy_helper.from_array(values, name) for name, values in feeds.items()]
    graph = onnx.helper.make_graph(
        [node], "folded", [], [onnx.ValueInfoProto(name=n) for n in node.output if n], constants
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid(node.domain, opset)], ir_version=10)
    try:
        return plain_session(model).run(None, {})
    except Exception:
        if opset < _OLDEST_FOR_REFERENCE:
            raise
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(model).run(None, {})
