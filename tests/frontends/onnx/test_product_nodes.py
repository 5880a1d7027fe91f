"""ONNX's own tests of the products, Attention and the recurrent layers, on the golden model."""

import copy

import numpy as np
import pytest
from onnx import numpy_helper
from support.oracles import onnx_test_cases, run_golden

import hlsgen

WEIGHTS = {"W", "R", "B", "P"}


def cases_of(op):
    """By name: the model, with a recurrent layer's weights frozen, its inputs and its outputs."""
    for case in onnx_test_cases():
        if [each.op_type for each in case.model.graph.node] == [op]:
            model, (inputs, outputs) = copy.deepcopy(case.model), case.data_sets[0]
            inputs, outputs = (
                [x.astype("f4") if x.dtype.name == "bfloat16" else x for x in xs] for xs in (inputs, outputs)
            )
            data = dict(zip((info.name for info in model.graph.input), inputs, strict=True))
            for name in WEIGHTS & data.keys():
                model.graph.initializer.append(numpy_helper.from_array(data.pop(name), name))
            yield case.name, model, data, dict(zip((info.name for info in model.graph.output), outputs, strict=True))


@pytest.mark.xdist_group("node_cases")
@pytest.mark.parametrize(
    ("op", "least_passed", "refusal"),
    [
        ("MatMul", 7, None),
        ("Gemm", 18, "is empty"),
        ("Einsum", 8, "takes a diagonal"),
        ("Attention", 91, "would hold the mask's -inf"),
        ("LSTM", 6, None),
        ("GRU", 6, None),
        ("RNN", 6, None),
    ],
)
def test_each_is_within_a_hundredth_or_refused_by_name(op, least_passed, refusal):
    passed = 0
    for name, model, data, outputs in cases_of(op):
        try:
            results = run_golden(model, data)
        except hlsgen.Error as error:
            assert refusal and refusal in str(error), name
            continue
        for key, expected in outputs.items():
            assert results[key].shape == expected.shape, name
            assert np.abs(results[key] - expected).max() < 0.01 * np.abs(expected).max(), name
        passed += 1
    assert passed >= least_passed
