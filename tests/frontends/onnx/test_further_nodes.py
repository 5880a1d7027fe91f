"""ONNX's own tests of the operators with indices, integers or bodies, and of the composed ones, on the golden model."""

import copy
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import run_onnxruntime
from support.oracles import onnx_test_cases, run_golden

import hlsgen
from hlsgen.frontends.onnx.registry import OPERATORS

# For each operator, the inputs that stay data. The others become constants.
DATA = {name: (0,) for name, each in OPERATORS.items() if each.group in ("composed", "integer")}
DATA |= {name: (0, 1, 2) for name, each in OPERATORS.items() if each.group == "indexed"}
DATA |= {"Sum": (0, 1, 2), "Mean": (0, 1, 2), "OneHot": (0,), "TopK": (0,), "Loop": (2,), "Scan": (0, 1, 2)}
DATA |= {"MatMulInteger": (0, 1), "QLinearMatMul": (0, 3), "MaxPool": (0,), "AveragePool": (0,)}
DATA |= {"Round": (0,), "Floor": (0,), "Ceil": (0,)}
REASONS = (
    "is empty",
    "reduction 'mul' is not supported",
    "opset 8",
    "is no tensor",
    "reduction 'mean' is not supported",
)
AS_ONNXRUNTIME = ("test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",)
"""Here ONNX's expected values count taps beyond the padding, and onnxruntime does not."""


def as_opset_19(model):
    model.opset_import[0].version, model.ir_version = 19, 10
    return model


def cases():
    for case in onnx_test_cases():
        first, *others = case.model.graph.node
        model, (inputs, outputs) = case.model, case.data_sets[0]
        if others or first.op_type not in DATA or "bfloat16" in case.name:
            continue
        if first.op_type in ("MaxPool", "AveragePool") and inputs[0].ndim < 5:
            continue
        arrays = [numpy_helper.to_array(x) if hasattr(x, "data_type") else x for x in (*inputs, *outputs)]
        for frozen in ((), (1,)) if "Scatter" in first.op_type or "Gather" in first.op_type else ((),):
            model, data = copy.deepcopy(case.model), {}
            for at, info in enumerate(model.graph.input):
                if at in DATA[first.op_type] and at not in frozen:
                    data[info.name] = arrays[at]
                elif arrays[at] is not None and not isinstance(arrays[at], list):
                    model.graph.initializer.append(numpy_helper.from_array(np.asarray(arrays[at]), info.name))
            expected = dict(zip((info.name for info in model.graph.output), arrays[len(inputs) :], strict=True))
            yield case.name, first.op_type, model, data, expected


@pytest.mark.xdist_group("node_cases")
@pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")
def test_node_cases():
    passed, refused = Counter(), Counter()
    for name, op, model, data, expected in cases():
        precision = "float32" if op == "IsInf" else "fixed<36,16,RND,SAT>"
        has_floats = any(np.asarray(x).dtype.kind == "f" for x in data.values() if not isinstance(x, list))
        try:
            got = run_golden(model, data, precision=precision if has_floats else None)
        except hlsgen.Error as error:
            assert any(reason in str(error) for reason in REASONS), (name, error)
            refused[op, next(reason for reason in REASONS if reason in str(error))] += 1
            continue
        for key, values in (run_onnxruntime(as_opset_19(model), data) if name in AS_ONNXRUNTIME else expected).items():
            tolerance = 0.001 if values.dtype.kind == "f" else 0
            ours, theirs = got[key].astype(float), values.astype(float)
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=name, strict=True)
        passed[op] += 1
    print(f"passed {passed.total()}: {passed}; refused {refused.total()}: {refused}")
    assert passed.keys() >= {op for op in DATA if onnx.defs.has(op)}
    assert passed.total() >= 145
