"""Runs the source model, with qonnx's executor."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from ..errors import Error
from ..onnx_tools import plain_session
from ..progress import working
from ..types import Array

_QUANTIZERS = ("Quant", "IntQuant", "BipolarQuant", "Trunc", "MultiThreshold", "QuantizeLinear")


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


class SourceModel:
    def __init__(self, path: Path, inner_tensors: Sequence[str]) -> None:
        """`run` can give the model's outputs, and these tensors."""
        proto = onnx.load_model_from_string(path.read_bytes())
        for node in proto.graph.node:
            _check_pool(node)
        self.quantized_tensors = {
            name for node in proto.graph.node if node.op_type in _QUANTIZERS for name in node.output
        }
        self._dtypes = {
            info.name: onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
            for info in proto.graph.input
        }
        self._session = None
        if any(node.domain for node in proto.graph.node):
            import onnxruntime
            from qonnx.core.modelwrapper import ModelWrapper

            onnxruntime.set_default_logger_severity(4)
            self._model = ModelWrapper(proto)
        else:
            # The executor hands standard nodes to onnxruntime one by one. One session gives the same, and sooner.
            outputs = {info.name for info in proto.graph.output}
            proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner_tensors if name not in outputs)
            self._session = plain_session(proto)

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        """Real values in and out, with a leading axis of samples."""
        count, results = len(next(iter(inputs.values()))), []
        with warnings.catch_warnings(action="ignore"), working("running the source model", count) as advance:
            for at in range(count):
                sample = {name: np.array(values[at], self._dtypes[name]) for name, values in inputs.items()}
                results.append(self._run_one(sample, names))
                advance(1)
        return {name: np.stack([result[at] for result in results]) for at, name in enumerate(names)}

    def _run_one(self, sample: dict[str, Array], names: Sequence[str]) -> list[Array]:
        if self._session:
            return list(self._session.run(list(names), sample))
        from qonnx.core.onnx_exec import execute_onnx

        tensors = execute_onnx(self._model, sample, return_full_exec_context=True)
        return [tensors[name] for name in names]
