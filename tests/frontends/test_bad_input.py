"""Refusals exit with 2 and a message that names the cause, and write nothing."""

import json
import pickle

import numpy as np
import onnx
import pytest
from support import EXPORTS, ROOT, cli, node, onnx_model, single

import hlsgen

EXAMPLE = ROOT / "examples/transpose.yaml"
YAML = "inputs: {x: {shape: [2, 3], type: int8}}\nlayers: [%s]\noutputs: [y]\n"
BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


def refusal(*words, **settings):
    result = cli(*words, **settings)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def model_bytes(nodes, shape=(2, 3), **settings):
    return onnx_model(nodes, {"x": shape}, **settings).SerializeToString()


FILES = [
    ("missing.onnx", None, "missing.onnx: No such file"),
    ("cut.onnx", (EXPORTS / "patches.legacy.onnx").read_bytes()[:900], "cut short"),
    ("empty.onnx", b"", "not an ONNX model"),
    ("model.zip", b"PK\x03\x04 something else", "not an ONNX model"),
    ("model.pt", b"PK\x03\x04 something else", "such a file is a pickle"),
    ("cycle.onnx", model_bytes([node("Add", "x b", "a"), node("Relu", "a", "b"), node("Relu", "b")]), "form a cycle"),
    ("loose.onnx", model_bytes([node("Add", "x q")]), "tensor 'q', which nothing defines"),
    ("perm.onnx", model_bytes([node("Transpose", "x", perm=[0, 2], name="t")]), "node 't' (Transpose): perm (0, 2)"),
    ("axis.onnx", model_bytes([node("ArgMax", "x", axis=5)]), "axis 5 is out of range for a tensor of rank 2"),
    ("symbol.onnx", model_bytes([node("Relu", "x")], ("n", "w")), "--dims w=SIZE"),
    ("old.onnx", model_bytes([node("Pad", "x", paddings=[0] * 4)], opset=1), "opset 1 is too old"),
    ("dynamic.onnx", model_bytes([node("Conv", "x x")], (2, 2, 2)), "weights must be constant"),
    ("huge.onnx", model_bytes([node("Relu", "x")], (10**6, 10**6)), "the limit is 268,435,456"),
    ("tiled.onnx", model_bytes([node("Tile", "x r")], constants={"r": [10**9, 10**9]}), "the limit is 268,435,456"),
    (
        "filled.onnx",
        model_bytes([node("ConstantOfShape", "s", "c"), node("Add", "x c")], constants={"s": [10**6, 10**6]}),
        "the limit is",
    ),
    (
        "op.yaml",
        YAML % "{name: y, op: tranpose, inputs: [x]}",
        "layer 'y': unknown op 'tranpose'; did you mean 'transpose'?",
    ),
    ("key.yaml", YAML % "{name: y, op: sum, inputs: [x], axes: 1}", "did you mean 'axis'?"),
    ("tensor.yaml", YAML % "{name: y, op: relu, inputs: [xx]}", "did you mean 'x'?"),
    ("needs.yaml", YAML % "{name: y, op: reshape, inputs: [x]}", "reshape needs `shape`"),
    ("count.yaml", YAML % "{name: y, op: relu, inputs: [x, x]}", "relu takes 1 tensor(s)"),
    ("twice.yaml", YAML % "{name: y, op: relu, op: sum, inputs: [x]}", "given once"),
    ("type.yaml", YAML % "{name: y, op: cast, inputs: [x], type: 'fixd<8,3>'}", "did you mean 'fixed<8,3>'?"),
    ("comma.yaml", YAML % "{name: y, op: cast, inputs: [x], type: fixed<8,3>}", "put it in quotes"),
    ("syntax.yaml", "inputs:\n\tx: 1", "line 2: not valid YAML"),
    ("tag.yaml", "inputs: !!python/object/apply:os.getcwd []", "is not allowed"),
    ("version.yaml", "version: 2", "format version 2 is unknown"),
    ("deep.yaml", "a: " + "[" * 5000, "the limit is 32"),
    ("long.yaml", "#" * 5_000_000, "the limit is 4,194,304"),
    ("aliases.yaml", BOMB, "the limit is 1,048,576"),
]


@pytest.mark.parametrize(("name", "content", "message"), FILES, ids=[each[0] for each in FILES])
def test_model_files(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert message in refusal("convert", tmp_path / name, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_all_unsupported_nodes_are_listed_at_once(tmp_path):
    nodes = [
        node("Asin", "x", "a", name="first"),
        node("Resize", ["a", "", "s"], "b", mode="cubic", name="/up/Resize"),
        node("Asin", "b"),
    ]
    with pytest.raises(hlsgen.Error, match="3 nodes are refused") as error:
        hlsgen.convert(onnx_model(nodes, {"x": (2, 3)}, constants={"s": [1.0, 2.0]}), tmp_path)
    for part in (
        "'first' (Asin)",
        "node '/up/Resize' (Resize): mode 'cubic' is not supported; 'nearest', 'linear' are",
        "'y' (Asin)",
    ):
        assert part in str(error.value)


def test_too_many_nodes(tmp_path):
    with pytest.raises(hlsgen.Error, match="the limit is 100,000"):
        hlsgen.convert(onnx_model([node("Relu", "x")] * 100_001, {"x": (2,)}), tmp_path)


def test_external_weights(tmp_path):
    model = onnx_model([node("Add", "x w")], {"x": (2, 3)}, constants={"w": np.ones((2, 3))})
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    assert cli("convert", tmp_path / "m.onnx", "-o", tmp_path / "p").exit_code == 0
    (tmp_path / "m.data").unlink()
    assert "m.data" in refusal("convert", tmp_path / "m.onnx", "-o", tmp_path / "p")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lane": 4}, "unknown option 'lane'; did you mean 'lanes'?"),
        ({"backend": "vitus"}, "did you mean 'vitis'?"),
        ({"io_type": "stream"}, "did you mean 'io_stream'?"),
        ({"lanes": 0}, "option 'lanes' cannot be 0"),
        ({"lanes": "many"}, "option 'lanes' cannot be 'many'"),
        ({"precision": "fixed<99,3>"}, "from 1 to 64 bits"),
        ({"precision": "fixed<8,3,RND_CNV>"}, "did you mean 'RND_CONV'?"),
        ({"layers": {"yy": {"lanes": 2}}}, "unknown layer 'yy'; did you mean 'y'?"),
        ({"layers": {"y": {"reuse": 2}}}, "did you mean 'reuse_factor'?"),
        ({"ports": {"xx": {"lanes": 2}}}, "unknown port 'xx'; did you mean 'x'?"),
        ({"ports": {"x": {"axis": 7}}}, "port 'x': axis 7 is out of range"),
        ({"fifos": {"a": 2}}, "unknown FIFO 'a'"),
        ({"backend": "oneapi", "part": "a;$<b>"}, "cannot go into a CMake file"),
        ({"project_name": "a b; c"}, "cannot name a C++ function"),
        ({"frames_per_call": 10**9}, "the limit is 268,435,456"),
        ({"frames_per_call": 10**6, "io_type": "io_parallel"}, "the limit is 262,144; use io_stream"),
    ],
)
def test_options(tmp_path, options, message):
    with pytest.raises(hlsgen.Error) as error:
        hlsgen.convert(single(lambda x: x.T, (2, 3)), tmp_path / "out", **options)
    assert message in str(error.value)
    assert not (tmp_path / "out").exists()


def test_data(tmp_path):
    folder = hlsgen.convert(single(lambda x: x.T, (2, 3), "fixed<8,4,RND,SAT>"), tmp_path / "p").path
    files = {
        "shape.npy": (np.zeros((3, 2)), "has shape (3, 2); give (2, 3) for one sample, or (N, 2, 3) for several"),
        "nan.npy": (np.full((2, 3), np.nan), "input 'x': the data holds NaN"),
        "objects.npy": (np.array([{}]), "no numpy file of plain numbers"),
    }
    for name, (values, message) in files.items():
        np.save(tmp_path / name, values)
        assert message in refusal("csim", folder, "--input", tmp_path / name)
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(np.zeros((2, 3))))
    assert "no numpy file" in refusal("csim", folder, "--input", tmp_path / "pickle.npy")
    with pytest.raises(hlsgen.Error, match="NaN"):
        hlsgen.load(folder).predict(files["nan.npy"][0])
    assert "options apply when a model is converted" in refusal("csim", folder, "--lanes", 2)
    assert "no hlsgen project" in refusal("synth", tmp_path)


def test_no_compiler(tmp_path):
    assert "install g++" in refusal("csim", EXAMPLE, "-o", tmp_path, env={"CXX": "", "PATH": str(tmp_path)})


def test_a_refusal_with_json(tmp_path):
    result = cli("convert", tmp_path / "none.onnx", "--json")
    assert result.exit_code == 2
    assert "--lanse" in json.loads(cli("convert", EXAMPLE, "--lanse", 2, "--json").stdout)["error"]
    assert "No such file" in json.loads(result.stdout)["error"]


@pytest.mark.parametrize("name", ["EOF", "size_t", "uint8_t", "FILE", "NULL", "RAND_MAX", "EINVAL", "FP_NAN"])
def test_project_names_that_the_cpp_uses(tmp_path, name):
    assert "cannot name a C++ function" in refusal("convert", EXAMPLE, "-o", tmp_path, "--project-name", name)


@pytest.mark.parametrize("name", ["x_beat", "y_config", "y_task", "FP_ADDER"])
def test_project_names_that_only_look_taken(tmp_path, name):
    assert hlsgen.convert(single(lambda x: x.T, (2, 3)), tmp_path, project_name=name).verify().passed
