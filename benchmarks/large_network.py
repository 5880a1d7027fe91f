"""CPU time and peak memory for a network the size of ResNet-18, with random weights, on images of 224 x 224."""

import os
import resource
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
from check_loop import apart, cpu_seconds
from manual import show
from onnx import helper, numpy_helper

import hlsgen

IMAGE = (1, 3, 224, 224)


class Network:
    def __init__(self):
        self.nodes, self.weights, self._rng = [], [], np.random.default_rng(0)

    def add(self, op, *inputs, **attributes):
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def random(self, spread, *shape):
        values = self._rng.normal(0, spread, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"weights{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, x, channels, filters, size, stride):
        weights = self.random((channels * size * size) ** -0.5, filters, channels, size, size)
        return self.add("Conv", x, weights, self.random(0.1, filters), strides=[stride] * 2, pads=[size // 2] * 4)


def resnet18():
    net, channels = Network(), 64
    x = net.add("Relu", net.conv("x", 3, channels, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // channels
        y = net.conv(net.add("Relu", net.conv(x, channels, filters, 3, stride)), filters, filters, 3, 1)
        x = net.add("Relu", net.add("Add", y, x if stride == 1 else net.conv(x, channels, filters, 1, stride)))
        channels = filters
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    y = net.add("Gemm", x, net.random(channels**-0.5, 1000, channels), net.random(0.1, 1000), transB=1)
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in (("x", IMAGE), (y, (1, 1000)))
    ]
    graph = helper.make_graph(net.nodes, "resnet18", ports[:1], ports[1:], net.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def measure(path):
    """The rows of the table. The comparison with the golden model comes last, and is not counted."""
    images = np.random.default_rng(1).random((2, *IMAGE), np.float32)
    rows = []

    def timed(name, work):
        start = cpu_seconds()
        result = work()
        peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        rows.append([name, f"{cpu_seconds() - start:.1f} s", f"{peak / 1024:,.0f} MB"])
        return result

    options = {"channels_last": True, "calibration": images, "target_cycles": 1_000_000}
    with warnings.catch_warnings(action="ignore", category=hlsgen.DesignWarning):
        project = timed("convert", lambda: hlsgen.convert(path, path.with_name("project"), **options))
    timed("compile", lambda: project.predict(images[:0]))
    timed("report", project.report)
    result = timed("predict one image", lambda: project.predict(images[0]))
    np.testing.assert_array_equal(result, project.golden(images[0]))
    return rows


def save(path):
    onnx.save(resnet18(), path)


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # threads that wait for each other count as CPU time
    with tempfile.TemporaryDirectory() as folder:
        apart(save, model := Path(folder, "resnet18.onnx"))
        rows = [["ResNet-18", "CPU time", "Peak memory so far"], *apart(measure, model)]
        show("large network", list(zip(*rows, strict=True)))
