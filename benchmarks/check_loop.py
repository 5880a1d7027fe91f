"""CPU time from a model to a checked result, for hlsgen and hls4ml (Vitis back end) in one run.

usage: check_loop.py [FOLDER OF PUBLIC MODELS]

Every figure comes from a fresh process and fresh folders, and includes the compiler. Importing either
tool is not counted, nor is the model preparation that hls4ml needs (qonnx's clean-up). Each figure is
that of one run, and the tools take turns. All runs on one core, since threads that share
a physical core inflate each other's CPU time. Both tools get the same samples, and `predict` is timed on
its first call.
"""

import contextlib
import importlib
import io
import multiprocessing
import os
import resource
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from manual import show
from onnx import helper

import hlsgen

TRANSPOSES = [
    ((64, 64), (1, 0), "io_stream"),
    ((32, 32, 16), (2, 0, 1), "io_stream"),
    ((16, 32, 32), (0, 2, 1), "io_stream"),
    ((3, 128, 128), (1, 2, 0), "io_stream"),
    ((48, 40), (1, 0), "io_stream"),
    ((24, 20, 12), (2, 0, 1), "io_stream"),
    ((61, 67), (1, 0), "io_stream"),
    ((2, 997), (1, 0), "io_stream"),
    ((128, 128, 3), (2, 0, 1), "io_stream"),
    ((13, 11, 7), (2, 1, 0), "io_stream"),
    ((32, 32, 4), (1, 0, 2), "io_stream"),
    ((16, 24), (1, 0), "io_parallel"),
]
ELEMENTS = 1 << 23
"""Of all the samples of a transpose."""
NETWORKS = {"TFC_2W2A": 2000, "qkeras_jettagging": 20_000, "branched_model_ch_last": 1}
"""With their numbers of samples."""
HEADING = ["Convert and compile", "Faster than hls4ml", "`predict`", "Faster than hls4ml"]


def cpu_seconds():
    own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    return own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime


def transpose_model(shape, perm):
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, (1, *shape))
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, (1, *(shape[axis] for axis in perm)))
    node = helper.make_node("Transpose", ["x"], ["y"], name="swap", perm=(0, *(axis + 1 for axis in perm)))
    return helper.make_model(
        helper.make_graph([node], "t", [x], [y]), opset_imports=[helper.make_opsetid("", 13)], ir_version=8
    )


def build_hlsgen(model, io_type, folder, x):
    # hlsgen imports these when it needs them. hls4ml imports all of itself at once.
    for module in ("hlsgen.pipeline", "hlsgen.frontends.onnx.reader", "hlsgen_backends.amd", "qonnx.custom_op.general"):
        importlib.import_module(module)
    start = cpu_seconds()
    project = hlsgen.convert(model, folder, io_type=io_type)
    project.predict(x[:0])
    return project.predict, cpu_seconds() - start


def build_hls4ml(model, io_type, folder, x):
    import hls4ml
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.util.cleanup import cleanup_model

    wrapper = ModelWrapper(model)
    if not any("channels_last" in node.domain for node in model.graph.node):
        wrapper = cleanup_model(wrapper)
    # hls4ml's Resize import takes the truth of an empty array, which numpy 2.2 refuses. It needs no roi.
    for node in wrapper.graph.node:
        if node.op_type == "Resize" and node.input[1]:
            wrapper.set_initializer(node.input[1], np.zeros(1, np.float32))
    start = cpu_seconds()
    config = hls4ml.utils.config_from_onnx_model(wrapper, granularity="name", backend="Vitis")
    converted = hls4ml.converters.convert_from_onnx_model(
        wrapper, output_dir=folder, backend="Vitis", io_type=io_type, hls_config=config
    )
    converted.compile()
    return converted.predict, cpu_seconds() - start


def measure(build, model, io_type, samples):
    """Seconds to convert and compile, seconds for each sample, and the first sample with its result."""
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    x = np.random.default_rng(0).integers(0, 256, (samples, *shape[1:]), np.uint8) / np.float32(256)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # hls4ml's simulator prints from C++
        predict, building = build(model, io_type, f"{folder}/prj", x)
        start = cpu_seconds()
        y = predict(x)
        return building, (cpu_seconds() - start) / samples, x[:1], y.reshape(samples, -1)[0]


def apart(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *args).result()


def source_result(model, x):
    from hlsgen.frontends.sources.onnx_model import OnnxModel

    with tempfile.TemporaryDirectory() as folder:
        project = hlsgen.convert(model, folder)
        source = OnnxModel((project.path / "model/source.onnx").read_bytes(), [], {})
        (y,) = source.run(dict.fromkeys(project.input_shapes, x[None]), list(project.output_shapes)).values()
    return y.ravel()


def compare(name, model, io_type, samples):
    """For hls4ml and then hlsgen: seconds to build, seconds for each sample, and the error on the first sample."""
    sides = [apart(measure, build, model, io_type, samples) for build in (build_hls4ml, build_hlsgen)]
    expected = apart(source_result, model, sides[0][2])
    figures = np.array([(building, running, np.abs(y - expected).max()) for building, running, _, y in sides])
    if figures[1, 2] > 0.01:
        sys.exit(f"{name}: hlsgen is off by {figures[1, 2]}")
    return figures


def span(values, digits):
    return " to ".join(dict.fromkeys(f"{value:,.{digits}f}" for value in (min(values), max(values))))


def row(name, results, unit):
    """The range over several models."""
    (their_builds, their_runs, _), (builds, runs, _) = np.transpose(results, (1, 2, 0))
    times = f"{span(builds, 2)} s", f"{span(runs, 1)} {unit}"
    return [name, times[0], f"{span(their_builds / builds, 1)}x", times[1], f"{span(their_runs / runs, 0)}x"]


def show_networks(folder):
    rows = []
    for name, samples in NETWORKS.items():
        figures = compare(name, onnx.load(Path(folder, f"{name}.onnx")), "io_stream", samples) * [1, 1e6, 1]
        rows.append([*row(name, [figures], "µs a sample"), f"{figures[1, 2]:.1g}, {figures[0, 2]:.1g}"])
        print(*rows[-1], sep="   ", flush=True)
    show("check networks", [["Network", *HEADING, "Error, and hls4ml's"], *rows])


def show_transposes():
    results = {}
    for shape, perm, io_type in TRANSPOSES:
        size, name = int(np.prod(shape)), f"{shape} by {perm}"
        figures = compare(name, transpose_model(shape, perm), io_type, ELEMENTS // size) * [1, 1e9 / size, 1]
        results.setdefault(io_type, []).append(figures)
        print(*row(name, [figures], "ns"), sep="   ", flush=True)
    rows = [row(f"{len(own)} in {io_type}", own, "ns an element") for io_type, own in results.items()]
    show("check transposes", [["Transposes", *HEADING], *rows])


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if sys.argv[1:]:
        show_networks(sys.argv[1])
    else:
        print("The networks are left out. Name a folder of the public models in docs/reference/performance.md.")
    show_transposes()
