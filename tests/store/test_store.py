"""The stored format: its schema, its migrations, and projects that older releases wrote."""

import json
import shutil
from dataclasses import dataclass, fields

import numpy as np
import pytest
from support import ROOT, edit, node, onnx_model, single

import hlsgen
from hlsgen.graph.layers import ModelGraph, layer_types
from hlsgen.graph.node import Op, apply, source
from hlsgen.graph.record import Record
from hlsgen.store.contents import open_contents
from hlsgen.store.graph_file import dump_graph, load_graph, schema
from hlsgen.types import parse_type

# Stored projects hold these names and keys. Records and keys may be added; none may change or go.
RELEASED = {
    "Type": "width integer signed rounding overflow kind",
    "Signature": "shape type low high",
    "Quantizer": "scale zero_point low high rounding zero_point_last input_dtype",
    "Stage": "kind a b",
    "Source": "signature quantizer",
    "Constant": "codes shape fraction",
    "Copy": "maps fill",
    "Binary": "kind",
    "Cast": "type",
    "Divide": "divisor extra",
    "Threshold": "thresholds first stride",
    "Lookup": "entries fraction",
    "Reshape": "shape",
    "Permute": "perm",
    "Reduce": "kind axes last",
    "Dense": "weights fraction",
    "Window": "size strides dilations before after padding",
}


def test_released_records_keep_their_names_and_keys():
    records = {record.name: (kind, record) for kind, record in schema().items()}
    for name, keys in RELEASED.items():
        kind, record = records[name]
        assert set(keys.split()) <= set(record.fields), name
        added = {field for key, field in record.fields.items() if key not in keys.split()}
        assert all(hasattr(kind, field) for field in added), f"a new field of {name} needs a default"
    for kind, record in records.values():
        assert set(record.fields.values()) == {field.name for field in fields(kind)}, record.name


def test_a_new_primitive_is_stored_by_its_record_alone_also_after_a_rename(monkeypatch):
    monkeypatch.setattr(Op, "by_stored_name", {kind.stored.name: kind for kind in schema() if issubclass(kind, Op)})

    @dataclass(frozen=True)
    class Shift(Op):
        by: int
        stored = Record("Shift", "by")

        def infer(self, x):
            return x.with_shape(x.shape)

    x = source((3,), parse_type("int8"))
    data = dump_graph(ModelGraph({"x": x}, {"y": apply(Shift(5), x)}, {}))

    @dataclass(frozen=True)
    class Move(Op):
        distance: int
        stored = Record("Shift", by="distance")
        infer = Shift.infer

    assert load_graph(data).outputs["y"].op == Move(5)


def test_weights_are_stored_narrow_and_come_back_as_they_were(tmp_path):
    weights = np.random.default_rng(0).integers(-128, 128, (211, 97))
    model = onnx_model([node("MatMul", "x w")], {"x": (np.int64, (1, 211))}, constants={"w": weights})
    hlsgen.convert(model, tmp_path, ports={"x": {"precision": "int8"}})
    assert (tmp_path / "model/graph.npz").stat().st_size < 1.2 * weights.size
    x = np.arange(211)[None] - 100
    np.testing.assert_array_equal(hlsgen.load(tmp_path).golden(x), x @ weights)


def test_the_graph_of_another_model_is_refused(tmp_path):
    for name, function in (("a", lambda x: x + 1), ("b", lambda x: x + 2)):
        hlsgen.convert(single(function, (3,)), tmp_path / name)
    shutil.copy(tmp_path / "b/model/graph.npz", tmp_path / "a/model")
    with pytest.raises(hlsgen.Error, match="damaged, or of another model"):
        hlsgen.load(tmp_path / "a")


def test_a_quantized_project_of_format_1_runs_its_own_firmware(tmp_path):
    """The release wrote the archive, and with it the results that it gave for the inputs."""
    shutil.unpack_archive(ROOT / "tests/data/formats/project-1-quantized.tar.gz", tmp_path, filter="data")
    stored = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert json.loads(stored[tmp_path / "hlsgen.json"])["format"] == 1
    project = hlsgen.load(tmp_path)
    x, expected = (dict(np.load(tmp_path / name)) for name in ("inputs.npz", "results.npz"))
    np.testing.assert_equal(project.golden(x), expected)
    np.testing.assert_equal(project.predict(x), expected)
    assert project.verify(x).source["share_close"] == 1
    assert "cnn/conv0" in layer_types(open_contents(tmp_path).graph)
    with pytest.raises(hlsgen.Error, match=r"format 1.*convert the model again"):
        project.trace(x)
    assert stored == {path: path.read_bytes() for path in stored}
    edit(tmp_path / "firmware/myproject.cpp", "NNET_DATAFLOW", "mlp_x.read();")
    with pytest.raises(hlsgen.ToolError, match="mlp_x was read while empty"):
        hlsgen.load(tmp_path).verify(x)


def test_a_project_of_format_2_opens_predicts_verifies_and_reports(tmp_path):
    """A transpose in RAM, a folded Gemm of floats and a Sigmoid, with the results that the release gave."""
    shutil.unpack_archive(ROOT / "tests/data/formats/project-2.tar.gz", tmp_path, filter="data")
    stored = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert json.loads(stored[tmp_path / "hlsgen.json"])["format"] == 2
    project = hlsgen.load(tmp_path)
    x, expected = np.load(tmp_path / "inputs.npz")["x"], np.load(tmp_path / "results.npz")["y"]
    for results in (project.predict(x), project.golden(x), project.trace(x)["squash"]):
        np.testing.assert_array_equal(results, expected)
    assert project.verify(x).source["max_error"] == pytest.approx(0.00226, abs=1e-5)
    report = project.report(check=True)
    figures = report.to_dict()
    assert [(layer["name"], layer["kernel"]) for layer in figures["layers"]] == [("turn", "swap"), ("dense", "dense")]
    assert (figures["latency_cycles"], figures["buffer_bits"], figures["multipliers"]) == (118, 3924, 12)
    assert "turn" in report.to_html()
    assert stored == {path: path.read_bytes() for path in stored}
