"""ONNX's own tests of the functions, comparisons, normalizations and upsampling operators, on the golden model."""

import copy
from collections import Counter

import numpy as np
import pytest
from onnx import numpy_helper
from support.oracles import onnx_test_cases, run_golden

import hlsgen
from hlsgen.frontends.onnx.registry import OPERATORS

WITH_CONSTANTS = {"Pow", "PRelu", "ConvTranspose", "Resize", "ReduceL1", "ReduceL2", "ReduceSumSquare"}
WITH_CONSTANTS |= {name for name, each in OPERATORS.items() if each.group == "normalization"}
OF_TENSORS = {name for name, each in OPERATORS.items() if each.group in ("functions", "logic")} - WITH_CONSTANTS
OF_TENSORS |= {"Abs", "Neg", "Max", "Min", "Div", "HardSigmoid"}
REASONS = ("is empty", "not hold numbers", "1 or 2 spatial axes", "the limit is 64", "tf_crop_and_resize", "antialias")
REASONS += ("different exponents",)
BEYOND_FIXED_POINT = ("test_logsoftmax_tied_maxima",)


def cases():
    for case in onnx_test_cases():
        first, *others = case.model.graph.node
        is_linear = any(each.s == b"linear" for each in first.attribute)
        if others or first.op_type not in WITH_CONSTANTS | OF_TENSORS or (first.op_type == "Resize" and not is_linear):
            continue
        model, (inputs, outputs) = copy.deepcopy(case.model), case.data_sets[0]
        model.opset_import[0].version = max(model.opset_import[0].version, 7)  # Not has not changed since opset 1
        data = dict(zip((info.name for info in model.graph.input), inputs, strict=True))
        for name in list(data)[1:] if first.op_type in WITH_CONSTANTS else ():
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(data.pop(name)), name))
        yield case, model, data, dict(zip((info.name for info in model.graph.output), outputs, strict=True))


@pytest.mark.xdist_group("node_cases")
@pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")
def test_node_cases():
    counts = Counter()
    for case, model, data, expected in cases():
        counts["all"] += 1
        try:
            got = run_golden(model, data, precision="fixed<36,16,RND,SAT>")
        except hlsgen.Error as error:
            assert any(reason in str(error) for reason in REASONS), (case.name, error)
            continue
        if case.name in BEYOND_FIXED_POINT:
            continue
        pairs = [(got[name].astype(float), values.astype(float)) for name, values in expected.items()]
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, rtol=0.001, atol=0.0005, err_msg=case.name, strict=True)
        counts["pass"] += 1
        counts["within ONNX's tolerance"] += all(np.allclose(*pair, case.rtol, case.atol) for pair in pairs)
    print(counts)
    assert counts["pass"] >= 235
    assert counts["within ONNX's tolerance"] >= 220
