"""A model's golden results with no project and no compiler, and those of qonnx's executor."""

import functools
import warnings

import numpy as np
import onnx
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from hlsgen.frontends.read import read
from hlsgen.graph import golden
from hlsgen.samples.encoding import encode_inputs


@functools.cache
def onnx_test_cases():
    """Slow to collect, so the tests that use them share one process, as the group "node_cases"."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        return collect_testcases(None)


def graph_of(model, **options):
    return read(model, [options]).graph


def run_golden(model, data, **options):
    """Real values in and out, for one sample."""
    graph = graph_of(model, **options)
    codes, _ = encode_inputs(graph, {name: np.asarray(values)[None] for name, values in data.items()})
    return {name: graph.outputs[name].type.values(y[0]) for name, y in golden.run(graph, codes).items()}


def run_executor(model, data):
    with warnings.catch_warnings(action="ignore"):
        with_shapes = onnx.load_model_from_string(read(model, []).source)
        return execute_onnx(ModelWrapper(with_shapes), data)
