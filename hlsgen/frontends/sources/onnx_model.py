"""Runs an ONNX model with onnxruntime, and a QONNX one with qonnx's executor."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx

from ...errors import Error
from ...onnx_tools import plain_session, tensor_values
from ...progress import working
from ...types import Array

_STEPS = """FixedQuant Quant IntQuant BipolarQuant Trunc MultiThreshold QuantizeLinear ArgMax ArgMin Sign Floor Ceil
    Round Less LessOrEqual Equal Greater GreaterOrEqual""".split()  # noqa: SIM905
_PROBABILITIES = ("Softmax", "Sigmoid", "HardSigmoid")
_SQUASHING = (*_PROBABILITIES, "Tanh", "Erf")
_MOVES = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather", "Split", "Concat")
_OLDEST_FOR_REFERENCE = 19
"""At older opsets, onnx.reference is wrong for some operators."""


@contextmanager
def running() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # the runtimes raise every kind
        raise Error("it could not be run: " + " ".join(str(error).split())[:300]) from None


def _is_step(node: onnx.NodeProto) -> bool:
    targets = [onnx.helper.tensor_dtype_to_np_dtype(each.i) for each in node.attribute if each.name == "to"]
    return node.op_type in _STEPS or node.doc_string in _STEPS or any(dtype.kind in "biu" for dtype in targets)


def _probabilities(nodes: Sequence[onnx.NodeProto]) -> set[str]:
    found: set[str] = set()
    for node in nodes:
        moved = node.input if node.op_type == "Concat" else node.input[:1]
        if node.op_type in _PROBABILITIES or (node.op_type in _MOVES and found.issuperset(moved)):
            found.update(node.output)
    return found


def _session(proto: onnx.ModelProto) -> Any:
    """onnxruntime lags behind the newest opsets, and lacks some attributes."""
    try:
        return plain_session(proto)
    except Exception:
        if min(each.version for each in proto.opset_import if not each.domain) < _OLDEST_FOR_REFERENCE:
            raise
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(proto)


def _check_pool(node: onnx.NodeProto) -> None:
    given = {each.name: each for each in node.attribute}
    if not node.op_type.endswith("Pool") or not given.keys() >= {"auto_pad", "dilations", "kernel_shape"}:
        return
    axes = zip(given["kernel_shape"].ints, given["dilations"].ints, strict=True)
    if given["auto_pad"].s.startswith(b"SAME") and any(taps > 1 and apart > 1 for taps, apart in axes):
        raise Error(
            f"the shapes differ at node {node.name or node.output[0]!r} ({node.op_type}): onnxruntime leaves the "
            "dilations out of `auto_pad`, and hlsgen follows the ONNX specification; "
            "pad with a Pad node instead, and both agree"
        )


def _widen_bfloat16(graph: onnx.GraphProto) -> None:
    """To float32. With its 8 bits, the source's own roundings would use up `accuracy`."""
    narrow, wide = onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT
    for info in (*graph.input, *graph.output, *graph.value_info):
        if info.type.tensor_type.elem_type == narrow:
            info.type.tensor_type.elem_type = wide
    for tensor in (*graph.initializer, *(each.t for node in graph.node for each in node.attribute)):
        if tensor.data_type == narrow:
            tensor.CopyFrom(onnx.numpy_helper.from_array(tensor_values(tensor).astype(np.float32), tensor.name))


class OnnxModel:
    def __init__(self, data: bytes, inner_tensors: Sequence[str], parameters: Mapping[str, Array]) -> None:
        """`run` can give the model's outputs, and these tensors."""
        proto = onnx.load_model_from_string(data)
        _widen_bfloat16(proto.graph)
        for node in proto.graph.node:
            _check_pool(node)
        nodes = list(proto.graph.node)
        self.probabilities: Collection[str] = _probabilities(nodes)
        self.steps: Collection[str] = {name for node in nodes if _is_step(node) for name in node.output}
        self.steps = {*self.steps, *(node.output[-1] for node in nodes if node.op_type == "TopK")}
        self.squashed: Collection[str] = sorted({node.input[0] for node in nodes if node.op_type in _SQUASHING})
        self._dtypes = {
            info.name: onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
            for info in proto.graph.input
        }
        self._parameters = {name: np.array(values, self._dtypes[name]) for name, values in parameters.items()}
        self._session: Any = None
        with running():
            self._open(proto, inner_tensors)

    def _open(self, proto: onnx.ModelProto, inner_tensors: Sequence[str]) -> None:
        if any(node.domain.startswith("qonnx") for node in proto.graph.node):
            import onnxruntime
            from qonnx.core.modelwrapper import ModelWrapper

            onnxruntime.set_default_logger_severity(4)
            self._model = ModelWrapper(proto)
        else:
            # The executor hands standard nodes to onnxruntime one by one. One session gives the same, and sooner.
            outputs = {info.name for info in proto.graph.output}
            proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner_tensors if name not in outputs)
            self._session = _session(proto)

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        """Real values in and out, with a leading axis of samples."""
        count, results = len(next(iter(inputs.values()))), []
        with running(), working("running the source model", count) as advance:
            for at in range(count):
                sample = {name: np.array(values[at], self._dtypes[name]) for name, values in inputs.items()}
                results.append(self._run_one(sample | self._parameters, names))
                advance(1)
        return {name: np.stack([result[at] for result in results]) for at, name in enumerate(names)}

    def _run_one(self, sample: dict[str, Array], names: Sequence[str]) -> list[Array]:
        if self._session:
            return list(self._session.run(list(names), sample))
        from qonnx.core.onnx_exec import execute_onnx

        tensors = execute_onnx(self._model, sample, return_full_exec_context=True)
        return [tensors[name] for name in names]
