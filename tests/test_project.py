"""The folder, the forms of data, and the safety of the user's work."""

import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import BACKENDS, EXPORTS, ROOT, cli, command, edit, make, node, onnx_model, single

import hlsgen

X = np.arange(15).reshape(3, 5)


def swap(shape=(3, 5)):
    return single(lambda x: x.T, shape)


def files_of(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and ".hlsgen" not in path.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_forms_of_data(tmp_path):
    project = hlsgen.convert(single(lambda x: x.swapaxes(1, 2), (1, 3, 5)), tmp_path / "a", frames_per_call=4)
    many = np.arange(7 * 15).reshape(7, 3, 5)
    for run in (project.predict, project.golden):
        np.testing.assert_array_equal(run(many[:1].tolist()), many[:1].swapaxes(1, 2))
        np.testing.assert_array_equal(run(many[:, None]), many[:, None].swapaxes(2, 3))
        np.testing.assert_array_equal(run({"x": many.astype(">f4")[::-1]}), many[::-1].swapaxes(1, 2))
        assert run(many[:0, None]).shape == (0, 1, 5, 3)
        assert run(many).dtype == np.int16
    for function in (lambda x: x.sum(0, keepdims=True), lambda x: x.transpose(1, 0, 2)):
        with pytest.raises(hlsgen.Error, match="acts on axis 0, so samples cannot be joined"):
            hlsgen.convert(single(function, (1, 1, 5)), tmp_path / "b").golden(many[:, :1])


def test_large_batches_give_the_same_results_in_bounded_memory(tmp_path):
    project = hlsgen.convert(
        single(lambda x: x.swapaxes(1, 2), (2, 16, 24), "fixed<12,4>"), tmp_path, channels_last=True
    )
    x = np.random.default_rng(0).uniform(-9, 9, (20_000, 2, 16, 24)).astype("f4")
    project.predict(x[0])
    tracemalloc.start()
    y = project.predict(x / 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes + 20e6
    np.testing.assert_array_equal(y, np.floor(x.swapaxes(2, 3) * 128) / 256)
    np.testing.assert_array_equal(project.predict(x[:3000]), project.golden(x[:3000]))


def test_the_same_bytes_on_every_run(tmp_path):
    runs = [command("convert", EXPORTS / "shuffle_unit.brevitas.onnx", "-o", tmp_path / name) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b")


def test_a_moved_project_needs_nothing_outside_itself(tmp_path):
    model = Path(shutil.copy(EXPORTS / "patches.dynamo.onnx", tmp_path))
    hlsgen.convert(model, tmp_path / "old")
    model.unlink()
    moved = (tmp_path / "old").rename(tmp_path / "new $(place) 'x' [1] é")
    assert "PASS" in make(moved).stdout
    assert hlsgen.load(moved).verify().source["max_error"] == 0


def test_damaged_firmware_fails_and_is_rebuilt_only_after_a_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, folder = EXPORTS / "channel_shuffle.legacy.onnx", tmp_path / "channel_shuffle.legacy_prj"
    assert cli("csim", model).exit_code == 0
    built = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    assert cli("csim", model).exit_code == 0
    assert built == {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    edit(folder / "firmware/nnet_utils/kernels/move/reorder.h", "ram[address][i] = given", "ram[0][i] = given")
    for target in (model, folder):
        result = cli("csim", target, "--json")
        assert result.exit_code == 1
        assert json.loads(result.stdout)["mismatches"] > 0
    assert make(folder).returncode != 0
    with pytest.raises(hlsgen.MismatchError, match="FAIL"):
        hlsgen.load(folder).verify()
    assert cli("csim", model, "--lanes", 1).exit_code == 2
    assert cli("csim", model, "--lanes", 1, "--force").exit_code == 0


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("static volatile int *volatile nowhere; *nowhere = 1;", "the simulated C++ crashed: Segmentation fault"),
        ("oops;", "was not declared"),
        ("x.read();", "stream x was read while empty"),
    ],
)
def test_crashes_and_compiler_errors_reach_the_user(tmp_path, new, message):
    hlsgen.convert(swap(), tmp_path)
    edit(tmp_path / "firmware/myproject.cpp", "NNET_HLS(dataflow)", new)
    result = cli("csim", tmp_path)
    assert result.exit_code == 1
    assert message in result.stderr
    if "log" in result.stderr:
        assert "oops" in Path(result.stderr.split("log is in ")[1].strip()).read_text()


def test_converting_again_spares_the_users_files(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(hlsgen.Error, match=r"would overwrite README\.md.*--force"):
        hlsgen.convert(swap(), tmp_path)
    assert files_of(tmp_path) == {"README.md": b"mine"}
    hlsgen.convert(swap(), tmp_path, force=True)
    (tmp_path / "firmware/notes.txt").write_text("mine")
    edit(tmp_path / "options.tcl", "cosim 0", "cosim 1")
    before = files_of(tmp_path)
    with pytest.raises(hlsgen.Error, match=r"options\.tcl"):
        hlsgen.convert(swap((5, 7)), tmp_path)
    assert files_of(tmp_path) == before
    hlsgen.convert(swap(), tmp_path, backend="oneapi")
    after = files_of(tmp_path)
    assert "build.tcl" not in after
    assert [after[name] for name in ("options.tcl", "firmware/notes.txt")] == [before["options.tcl"], b"mine"]


@pytest.mark.parametrize(("step", "shape"), [("write_bytes", (3, 5)), ("replace", (5, 7))])
def test_an_interrupted_conversion_leaves_a_whole_project(tmp_path, monkeypatch, step, shape):
    hlsgen.convert(swap(), tmp_path)
    original, calls = getattr(Path, step), []

    def interrupted(*args):
        calls.append(args)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return original(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, interrupted)
        hlsgen.convert(swap((5, 7)), tmp_path)
    project = hlsgen.load(tmp_path)
    assert project.input_shapes == {"x": shape}
    assert project.verify().passed
    hlsgen.convert(swap((2, 3)), tmp_path)


def test_an_interrupted_build_leaves_the_project_usable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    compiler = tmp_path / "compiler"
    compiler.write_text('#!/bin/sh\nfor last; do :; done\necho half > "$last"\nkill -9 $$\n')
    compiler.chmod(0o755)
    project = hlsgen.convert(swap(), tmp_path / "p")
    assert [cli("csim", project.path, env={"CXX": str(compiler)}).exit_code for _ in range(2)] == [1, 1]
    np.testing.assert_array_equal(project.predict(X), X.T)


def test_two_projects_of_one_name_in_one_process(tmp_path):
    first = hlsgen.convert(swap(), tmp_path / "a/prj", backend="oneapi")
    second = hlsgen.convert(single(lambda x: x[::-1], (3, 5)), tmp_path / "b/prj", backend="oneapi")
    for _ in range(2):
        np.testing.assert_array_equal(first.predict(X), X.T)
        np.testing.assert_array_equal(second.predict(X), X[::-1])
    hlsgen.convert(single(lambda x: x + 1, (3, 5)), first.path, backend="oneapi")
    np.testing.assert_array_equal(hlsgen.load(first.path).predict(X), X + 1)


def test_several_processes_on_one_project(tmp_path):
    runs = [command("csim", ROOT / "examples/transpose.yaml", "-o", tmp_path, "--seed", seed) for seed in range(3)]
    assert ["PASS" in run.communicate()[0] for run in runs] == [True] * 3


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_names_are_text(tmp_path, backend):
    names = ["input", "a.b", "a_b", "/x/0", "int", "out_1", "x_beat", "EOF", "nnet", "myproject", "größe", "名", "9"]
    names += [
        '"; system("x"); "',
        "*/ #error\n#error \\",
        "??/",
        "[exec ls] $x {",
        "<script>alert(1)</script>",
        "a b|`",
    ]
    nodes = [node("Transpose", [name], "t", name=name) for name in names]
    for each, name in zip(nodes, names, strict=True):
        each.output[0] = f"{name}'"
    nodes[0].name = ""
    project = hlsgen.convert(
        onnx_model(nodes, dict.fromkeys(names, (2, 3)), [f"{name}'" for name in names]), tmp_path, backend=backend
    )
    data = {name: np.full((2, 3), at) for at, name in enumerate(names)}
    assert [int(y[0, 0]) for y in project.predict(data).values()] == list(range(len(names)))
    report = project.report()
    assert len({port["identifier"] for port in report.to_dict()["ports"]}) == 2 * len(names)
    assert "<script" not in report.to_html() + (tmp_path / "README.md").read_text()
    assert "PASS" in make(tmp_path, "CXXFLAGS=-Wall -Werror").stdout


def test_the_format_version_is_checked(tmp_path):
    hlsgen.convert(swap(), tmp_path)
    edit(tmp_path / "hlsgen.json", '"format": 3', '"format": 99')
    with pytest.raises(hlsgen.Error, match=r"format version 99.*upgrade hlsgen"):
        hlsgen.load(tmp_path)


def test_a_stored_project_of_format_1_opens_whole(tmp_path):
    shutil.unpack_archive(ROOT / "tests/data/formats/project-1.tar.gz", tmp_path, filter="data")
    project = hlsgen.load(tmp_path)
    assert project.verify().source["share_close"] > 0.9
    assert project.report().to_dict()["fifos"]


def test_weight_bits_count_a_table_once_for_all_lanes(tmp_path):
    model = onnx_model([node("Sigmoid", "x")], {"x": (3, 5)})
    one, five = (hlsgen.convert(model, tmp_path, lanes=lanes).report().to_dict()["weight_bits"] for lanes in (1, 5))
    assert one == five > 0


def test_a_large_table_is_read_as_text_until_it_is_edited(tmp_path):
    weights = np.random.default_rng(0).integers(-99, 99, (96, 64))
    weights[0, 0] = 1234
    project = hlsgen.convert(single(lambda x: x @ weights, (96,), "int8"), tmp_path, reuse_factor=96)
    first_row = np.eye(96)[0]
    assert project.predict(first_row).tolist() == weights[0].tolist()
    assert "-DNNET_READS_TABLES" in (tmp_path / ".hlsgen/portable.log").read_text()
    edit(next(tmp_path.glob("firmware/weights/*.inc")), "1234", "0x10 /* 7 */")
    assert project.predict(first_row).tolist() == [16, *weights[0, 1:]]
