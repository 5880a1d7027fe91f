"""YAML, sample and option files, as people save and type them."""

import json

import numpy as np
import onnx
import pytest
from support import cli, single

import hlsgen
from hlsgen.samples.sample_files import read_samples

ROWS = np.array([[1.5, -2, 0.25], [4, 5, 600]])
TEXTS = {
    "plain.csv": "1.5,-2,0.25\n4,5,600\n",
    "excel.CSV": "\ufeffMy samples;;\r\n\r\nA;B;C\r\n1,5;-2;0,25\r\n;;\r\n4;5;6,0E+02\r\n",
    "quoted.csv": '"x 1","x 2","x 3"\n"1.5", "-2", ".25",\n\n4,+5,600,\n',
    "tabs.csv": "# remark\n1.5\t-2\t0.25\n4\t5\t600",
    "hls4ml.dat": "1.5 -2 0.25 \n  4   5 600 \n",
    "titled.dat": "Run 7\n1.5 -2 0.25\n4 5 600\n",
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_samples(tmp_path, name):
    (tmp_path / name).write_bytes(TEXTS[name].encode())
    np.testing.assert_array_equal(read_samples(tmp_path / name, {"x": (3,)})["x"], ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5\n", "line 2 has 2 values, and one sample has 3"),
        ("1,2,x\n4,5,6\n", "line 1: 'x' is not a number"),
        ("1,,3\n4,5,6\n", "line 1: '' is not a number"),
        ("1,2,3\n#DIV/0!,5,6\n", "line 2: '#div/0!' is not a number"),
        ("1,234;5;6\n", "may mark decimals or thousands"),
        ("0,1,2\n0.5,1.5,2.0\n", "may be column numbers or a sample"),
        ("a,b,c\n", "no rows of numbers"),
    ],
)
def test_text_that_is_wrong_or_ambiguous(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(hlsgen.Error, match=message):
        read_samples(tmp_path / "x.csv", {"x": (3,)})


def test_input_and_output_files(tmp_path):
    project = hlsgen.convert(single(lambda x: x[::-1], (3,), "fixed<16,12>"), tmp_path / "p")
    np.save(tmp_path / "x.npy", ROWS)
    np.savez(tmp_path / "x.npz", ROWS)
    onnx.save_tensor(onnx.numpy_helper.from_array(ROWS), tmp_path / "x.pb")
    np.savetxt(tmp_path / "x.dat", ROWS)
    for given, written in (("npy", "csv"), ("npz", "npy"), ("pb", "dat"), ("dat", "npz")):
        assert (
            cli(
                "csim", project.path, "--input", tmp_path / f"x.{given}", "--output", tmp_path / f"y.{written}"
            ).exit_code
            == 0
        )
        results = read_samples(tmp_path / f"y.{written}", {"y": (3,)})
        np.testing.assert_array_equal(results["y"] if isinstance(results, dict) else results, ROWS[:, ::-1])


TIDY = """\
inputs:
  "on": {shape: [8, 10, 4], type: "fixed<12,4>"}
layers:
  - {name: t, op: transpose, inputs: ["on"], perm: [2, 0, 1]}
  - {name: s, op: slice, inputs: [t], index: "1:3, ::-1"}
  - {name: m, op: multiply, inputs: [s], value: 0.125}
  - {name: "1", op: sum, inputs: [m], axis: 1, keepdims: true}
outputs: ["1"]
options: {backend: vivado, io_type: io_stream, lanes: 2}
"""
TYPED = """\ufeff# My model\r
---\r
Version: 1\r
Inputs:\r
  - Name: on\r
    Shape: 8 x 010 x 4\r
    Type: AP_FIXED<12, 4>\r
\r
Layers:\r
  t: {Op: Transpose, Input: on, Perm: "(2, 0, 1)"}\r
  s: {op: SLICE, inputs: t, index: [1:3, "::-1"]}\r
  m: {op: mul, inputs: s, value: 125e-3}\r
  1: {op: sum, inputs: m, axis: "1", KeepDims: Yes}\r
Outputs: 1\r
Options: {Backend: Vivado, IOType: IO_STREAM, lanes: "2", part: }\r
"""


def test_yaml_as_people_type_it(tmp_path):
    for name, text in (("tidy.yaml", TIDY), ("typed.YML", TYPED)):
        (tmp_path / name).write_bytes(text.encode())
        project = hlsgen.convert(tmp_path / name, tmp_path / name[:4])
    tidy, typed = (json.loads((tmp_path / name / "hlsgen.json").read_text()) for name in ("tidy", "type"))
    assert tidy | {"sources": None} == typed | {"sources": None}
    x = np.arange(320).reshape(8, 10, 4) / 64
    np.testing.assert_array_equal(project.golden(x), x.transpose(2, 0, 1)[1:3, ::-1].sum(1, keepdims=True) / 8)


def test_flags_win_over_the_config_file_and_that_over_the_model(tmp_path):
    (tmp_path / "model.yaml").write_text(TIDY)
    (tmp_path / "config.yaml").write_text("backend: oneapi\nlanes: 1\nports: {on: {lanes: 4}}\n")
    words = "convert", tmp_path / "model.yaml", "-o", tmp_path / "p", "--config", tmp_path / "config.yaml", "--lanes", 5
    assert cli(*words).exit_code == 0
    options = json.loads((tmp_path / "p/hlsgen.json").read_text())["options"]
    assert options == {"backend": "oneapi", "lanes": 5, "ports": {"on": {"lanes": 4}}}


@pytest.mark.parametrize(
    "text",
    [
        "a_0,a_1,b\n1,2,3\n",
        "B,a[1],a[0]\n3,2,1\n",
        "b;a;a\n3;1;2\n",
        "Title\n\na1 b a0\n2 3 1\n",
        "# b,a_0,a_1\n3,1,2\n",
        "left,right,up\n1,2,3\n",
        "f0,f1,f2\n1,2,3\n",
    ],
)
def test_columns_are_read_by_their_names(tmp_path, text):
    (tmp_path / "x.csv").write_text(text)
    np.testing.assert_equal(read_samples(tmp_path / "x.csv", {"a": (2,), "b": ()}), {"a": [[1, 2]], "b": [3]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n7,8,9\n", "may be column numbers or a sample"),
        ("1,2,3\n0.5,1.5,2.5\n", "may be column numbers or a sample"),
        (",0,1,2\n0,7,8,9\n", "index=False"),
        ("0x1F,0x20,0x3A\n7,8,9\n", "line 1: '0x1f' looks hexadecimal"),
        ("FF,A0,1B\n7,8,9\n", "line 1: 'ff' looks hexadecimal"),
        ("1.5f,2f,3f\n7,8,9\n", "line 1: '1.5f' is not a number"),
        ("N/A,N/A,N/A\n7,8,9\n", "line 1: 'n/a' is not a number"),
        ("b,left,right\n7,8,9\n", "column 'b' stands where input 'a' is read"),
        ("in2,in0,in1\n7,8,9\n", "out of order"),
    ],
)
def test_first_rows_that_are_in_doubt(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(hlsgen.Error, match=message):
        read_samples(tmp_path / "x.csv", {"a": (2,), "b": ()})


def test_a_first_sample_that_counts_up_is_kept_under_a_header(tmp_path):
    (tmp_path / "x.csv").write_text("x0,x1,x2\n0,1,2\n7,8,9\n")
    np.testing.assert_array_equal(read_samples(tmp_path / "x.csv", {"x": (3,)})["x"], [[0, 1, 2], [7, 8, 9]])


def one_layer(folder, op, line, flow=False):
    keys = ["name: y", f"op: {op}", "inputs: [x]", line]
    layer = "{" + ", ".join(keys) + "}" if flow else "\n    ".join(keys)
    (folder / "m.yaml").write_text(
        f"inputs: {{x: {{shape: [5, 2], type: int8}}}}\nlayers:\n  - {layer}\noutputs: [y]\n"
    )
    return hlsgen.convert(folder / "m.yaml", folder / "p")


@pytest.mark.parametrize(
    ("op", "line", "flow", "message"),
    [
        ("mul", "value: 0,5", False, "the comma in '0,5'"),
        ("mul", "value: 0,5", True, "a comma ends `value` before '5'"),
        ("mul", "value: 0,5; 1,5", False, "the comma in"),
        ("add", "value: 1,000", False, "the comma in '1,000'"),
        ("add", "value: 1 000", False, "the space in '1 000'"),
        ("add", "value: 0x10", False, "looks hexadecimal"),
        ("clip", "max: 2,5", False, "the comma in '2,5'"),
        ("slice", "index: 2:", False, 'line 6: put the index in quotes, as in index: "2:"'),
        ("slice", "index: :, 1:", False, "put the index in quotes"),
        ("add", "value:\u00a02", False, "non-breaking space"),
        ("add", "value: *conv", False, "put a wildcard in quotes"),
        ("slice", "index: 2,1", True, "an index in quotes"),
    ],
)
def test_yaml_numbers_that_are_in_doubt(tmp_path, op, line, flow, message):
    with pytest.raises(hlsgen.Error, match=message):
        one_layer(tmp_path, op, line, flow)


@pytest.mark.parametrize(
    ("op", "line", "function"),
    [
        ("mul", "value: [0,5]", lambda x: x * [0, 5]),
        ("mul", "value: (3,5)", lambda x: x * [3, 5]),
        ("mul", "value: 0.5, 2", lambda x: x * [0.5, 2]),
        ("slice", 'index: "2:"', lambda x: x[2:]),
        ("slice", "index: [2: , 1]", lambda x: x[2:, 1]),
        ("slice", 'index: "[[3, 1]]"', lambda x: x[[3, 1]]),
        ("slice", 'index: "[3, 1], ::-1"', lambda x: x[[3, 1], ::-1]),
    ],
)
def test_yaml_lists_and_indices(tmp_path, op, line, function):
    x = np.arange(10).reshape(5, 2)
    np.testing.assert_array_equal(one_layer(tmp_path, op, line).golden(x), function(x))


def test_further_columns_are_left_out_only_where_names_tell_them_apart(tmp_path):
    (tmp_path / "x.csv").write_text(',x0,x2,remark,x1\n0,4,6,"checked, twice",5\n')
    np.testing.assert_array_equal(read_samples(tmp_path / "x.csv", {"x": (3,)})["x"], [[4, 5, 6]])
    for text, message in (("f0,f1,f2,remark\n4,5,6,ok\n", "line 2 has 4 values"), ("t,x0,x1,x2\n4,5,6\n", "3 cells")):
        (tmp_path / "x.csv").write_text(text)
        with pytest.raises(hlsgen.Error, match=message):
            read_samples(tmp_path / "x.csv", {"x": (3,)})


@pytest.mark.parametrize(
    "text",
    [
        "b,a\nV,A\n2.5,1.5\n",
        "b,a\n[m/s],(kg)\n2.5,1.5\n",
        "Voltage,Current\nb,a\n2.5,1.5\n",
        "# b,a\n# V,A\n2.5,1.5\n",
        "# b a\n2.5,1.5\n",
        "Title\n# b,a\n2.5,1.5\n",
        "b (V),a (A)\n2.5,1.5\n",
        "b [m/s] a [kg m2]\n2.5 1.5\n",
        "b (V, rms),a (A)\n2.5,1.5\n",
        "b,a # names\n2.5,1.5\n",
        "ch #1,ch #2\n1.5,2.5\n",
        "1.5 2.5 # first\n",
        "1.5,2.5,#first, of many\n",
        "1,5;2,5# first\n# the end\n",
        "1.500;2.500\n",
        "1.5;2,5\n",
    ],
)
def test_units_and_remarks_change_no_value(tmp_path, text):
    (tmp_path / "x.csv").write_text(text)
    np.testing.assert_equal(read_samples(tmp_path / "x.csv", {"a": (), "b": ()}), {"a": [1.5], "b": [2.5]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.000;2,5\n", "line 1: the point in 1.000 may mark decimals or thousands"),
        ("3;2\n1.000;25\n", "line 2: the point in 1.000 may mark"),
        ("1,000;2.5\n3,5;1\n", "line 1: the comma in 1,000 may mark"),
        ("b,a\na,b\n1,2\n", "lines 1 and 2 name the columns in different orders"),
        ("b in V,a in A\n1,2\n", "column 'b in v' stands where input 'a' is read"),
        ("input_b,input_a\n1,2\n", "column 'input_b' stands where"),
        ("1.5 2.5 first try\n3 4\n", "line 1 has 4 values"),
        ("1.5,#DIV/0!\n3,4\n", "line 1: '#div/0!' is not a number"),
        ("3,4\n1.5,###\n", "line 2"),
    ],
)
def test_rows_that_could_be_read_two_ways(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(hlsgen.Error, match=message):
        read_samples(tmp_path / "x.csv", {"a": (), "b": ()})
