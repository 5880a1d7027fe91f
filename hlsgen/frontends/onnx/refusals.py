"""Why an operator is not supported, and what to do instead."""

import onnx

from .fold import is_known

_CUT = "cut the model at this node, with onnx.utils.extract_model"
_DYNAMIC = ("MatMulIntegerToFloat", "QAttention", "QEmbedLayerNormalization")
_SIZED_BY_DATA = ("NonZero", "Unique", "NonMaxSuppression", "Compress")


def reason_to_refuse(node: onnx.NodeProto) -> str:
    if node.op_type.startswith("TreeEnsemble"):
        return (
            f"it is a tree ensemble of the domain {node.domain!r}, which is no dataflow of tensors; "
            "convert it with conifer, which makes FPGA firmware of decision trees, or train a network instead"
        )
    if node.op_type.startswith("DynamicQuantize") or node.op_type in _DYNAMIC:
        return (
            "dynamic quantization picks a scale for each sample, and hardware has fixed ones; "
            "convert the float model, or quantize it with onnxruntime's quantize_static"
        )
    if not is_known(node):
        return (
            f"it is of the domain {node.domain!r}, and only standard ONNX, QONNX and what onnxruntime's quantizer "
            f"writes are read; export the model with standard operators, or {_CUT}"
        )
    if node.op_type in _SIZED_BY_DATA:
        return (
            "the size of its result depends on the data, and every stream has a fixed size; keep a fixed number "
            f"with TopK or a mask with Where, or {_CUT}, and do this step on the host"
        )
    return "this operator is not supported; `hlsgen ops` lists those that are"
