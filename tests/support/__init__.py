"""Helpers that put many cases into one project, and hold each to the same checks."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from click.testing import CliRunner
from onnx import compose, helper, numpy_helper

import hlsgen
from hlsgen.cli import main
from hlsgen.design.model.parts import bits_in
from hlsgen.frontends.read import read
from hlsgen.pipeline import design_of
from hlsgen.types import parse_type

ROOT = Path(__file__).parents[2]
EXPORTS = ROOT / "tests/data/exports"
AMD_HEADERS = Path(find_spec("hls4ml").origin).parent / "templates/vivado/ap_types"
QONNX_DATA = Path(find_spec("qonnx").origin).parent / "data/onnx"
QONNX = "qonnx.custom_op.general"
BACKENDS = ("vivado", "vitis", "oneapi")
IO_TYPES = ("io_stream", "io_parallel")


class Reference(np.ndarray):
    """An array with the builder's methods, each of which is numpy's function of that name."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **keywords: getattr(np, name)(np.asarray(self), *args, **keywords).view(Reference)

    def relu(self):
        return np.maximum(self, 0)


def concatenate(parts, axis=0):
    if isinstance(parts[0], hlsgen.Tensor):
        return hlsgen.concatenate(parts, axis)
    return np.concatenate(parts, axis).view(Reference)


def copy(src, dst, range, src_offset, dst_offset, repeat=False):
    if isinstance(src, hlsgen.Tensor):
        return hlsgen.copy(src, dst, range, src_offset, dst_offset, repeat)
    result = dst.copy()
    for at in np.ndindex(*range):
        result[tuple(np.add(at, dst_offset))] = src[tuple(np.add(at, src_offset) % src.shape)]
    return result


def random_values(rng, shape, type):
    type = parse_type(type)
    if type.kind == "float":
        return rng.normal(size=shape).astype(type.value_dtype)
    codes = rng.integers(type.saturated_low, type.high, shape, type.code_dtype, endpoint=True)
    return codes * 2.0**-type.fraction if type.fraction else codes.astype(np.int64 if type.width < 63 else codes.dtype)


class Cases:
    """Functions that run on builder tensors and on numpy arrays alike, side by side in one model."""

    def __init__(self):
        self.inputs, self.outputs, self.ports = {}, {}, {}
        self._functions = {}

    def add(self, function, *shapes, type="int16", port=None, result_port=None, tolerance=0):
        name = f"case{len(self.outputs)}"
        names = [f"{name}_in{at}" for at in range(len(shapes))]
        types = [type] * len(shapes) if isinstance(type, str) else type
        for each, shape, own in zip(names, shapes, types, strict=True):
            self.inputs[each] = hlsgen.Input(each, shape, own), own
            self.ports[each] = port
        self.outputs[name] = function(*(self.inputs[each][0] for each in names))
        self.ports[name] = result_port
        self._functions[name] = function, names, tolerance
        return name

    def convert(self, folder, **options):
        model = hlsgen.Model([tensor for tensor, _ in self.inputs.values()], self.outputs)
        return hlsgen.convert(model, folder, ports={name: port for name, port in self.ports.items() if port}, **options)

    def check(self, project, samples=3, **simulator):
        """C simulation and the golden model both equal numpy."""
        rng = np.random.default_rng(1)
        data = {name: random_values(rng, (samples, *x.shape), type) for name, (x, type) in self.inputs.items()}
        for results in (project.predict(data, **simulator), project.golden(data)):
            for name, (function, names, tolerance) in self._functions.items():
                got = results[name] if len(self.outputs) > 1 else results
                rows = zip(*(data[each] for each in names), strict=True)
                expected = np.array([function(*(np.asarray(x).view(Reference) for x in row)) for row in rows])
                assert got.shape == expected.shape, name
                if tolerance:
                    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=name)
                else:
                    np.testing.assert_array_equal(got, expected, err_msg=name)

    def run(self, folder, **options):
        """Converts and checks. Gives the report, for which the stream kernels pass the hardware rules."""
        project = self.convert(folder, **options)
        self.check(project)
        return project.report(check=True).to_dict()


def layers_of(report, case):
    """The layers from a case's inputs to its output."""
    reached = {port["identifier"] for port in report["ports"] if port["name"].startswith(f"{case}_in")}
    found = []
    for layer in report["layers"]:
        if reached & set(layer["inputs"]):
            reached |= set(layer["outputs"])
            found.append(layer)
    return found


def single(function, shape, type="int16"):
    x = hlsgen.Input("x", shape, type)
    return hlsgen.Model([x], {"y": function(x)})


def onnx_model(nodes, inputs, outputs=("y",), constants=None, opset=18):
    """`inputs` maps names to shapes, or to (dtype, shape)."""
    infos = []
    for name, spec in inputs.items():
        dtype, shape = spec if spec and isinstance(spec[0], type) else (np.float32, spec)
        infos.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
    tensors = [
        numpy_helper.from_array(np.asarray(value, np.float32 if np.asarray(value).dtype == float else None), name)
        for name, value in (constants or {}).items()
    ]
    graph = helper.make_graph(nodes, "test", infos, [onnx.ValueInfoProto(name=name) for name in outputs], tensors)
    opsets = [helper.make_opsetid("", opset)] + [helper.make_opsetid(QONNX, 2)] * any(n.domain == QONNX for n in nodes)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def node(op, inputs, output="y", **attributes):
    domain = attributes.pop("domain", QONNX if op in ("Quant", "IntQuant", "BipolarQuant", "Trunc") else "")
    inputs = inputs.split() if isinstance(inputs, str) else inputs
    return helper.make_node(op, inputs, output.split(), domain=domain, **attributes)


def side_by_side(models):
    """ONNX models of one opset as one model. Each one's names get its key as a prefix."""
    parts = [compose.add_prefix(model, f"{key}/") for key, model in models.items()]
    merged = parts[0]
    for part in parts[1:]:
        for field in ("node", "input", "output", "initializer", "quantization_annotation"):
            getattr(merged.graph, field).extend(getattr(part.graph, field))
        merged.opset_import.extend(
            o for o in part.opset_import if o.domain not in {m.domain for m in merged.opset_import}
        )
    return merged


def run_onnxruntime(model, data):
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return dict(zip((info.name for info in model.graph.output), session.run(None, data), strict=True))


def cli(*words, env=None):
    result = CliRunner().invoke(main, list(map(str, words)), env=env, catch_exceptions=False)
    assert "Traceback" not in result.output
    return result


def command(*words, **settings):
    """hlsgen in a process of its own."""
    return subprocess.Popen(
        [sys.executable, "-m", "hlsgen", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **settings,
    )


def make(folder, *words):
    return subprocess.run(["make", "-C", str(folder), *words], capture_output=True, text=True)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def planned(model, **options):
    """The design, with no file written and no compiler."""
    reading = read(model, [options])
    return design_of(reading.graph, reading.options)


def stored_bits(design):
    """In RAM, registers and FIFOs."""
    fifos = sum(design.depths[channel.identifier] * channel.beat_bits for channel in design.inner_channels)
    return fifos + sum(bits_in(layer.parts(), "ram", "registers") for layer in design.layers)
