"""No command replaces what it reads, a Project keeps to its model, and a killed conversion mixes nothing."""

import itertools
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import cli, command, node, onnx_model, single

import hlsgen
from hlsgen.store.folder import in_use

YAML = "inputs: {x: {shape: [3], type: int8}}\nlayers: [{name: y, op: add, inputs: [x], value: %d}]\noutputs: [y]\n"
X = np.array([1, 2, 3])


def files_of(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and ".hlsgen" not in path.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def adding(value):
    return single(lambda x: x + value, (3,))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.yaml").write_text(YAML % 1)
    Path("c.yaml").write_text("calibration: a.npy\n")
    np.save("a.npy", X)
    Path("soft.npy").symlink_to("a.npy")
    Path("hard.npy").hardlink_to("a.npy")
    model = onnx_model([node("Add", "x w")], {"x": (3,)}, constants={"w": np.ones(3)})
    onnx.save(model, "e.onnx", save_as_external_data=True, location="weights.dat", size_threshold=0)
    hlsgen.convert("m.yaml", "p")
    Path("own.npz").hardlink_to("p/model/graph.npz")
    Path("p/firmware/mine.txt").write_text("included by the user's edit")
    return tmp_path


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report m.yaml --html m.yaml", "would replace the input m.yaml"),
        ("report m.yaml --config c.yaml --html c.yaml", "would replace the input c.yaml"),
        ("csim p --input a.npy --output a.npy", "would replace the input a.npy"),
        ("csim p --input a.npy --output soft.npy", "would replace the input a.npy"),
        ("csim p --input soft.npy --output p/../hard.npy", "would replace the input soft.npy"),
        ("csim m.yaml --calibration a.npy --output hard.npy", "would replace the input a.npy"),
        ("csim m.yaml --config c.yaml --output a.npy", "would replace the input a.npy"),
        ("csim e.onnx --output weights.dat", "would replace the input weights.dat"),
        ("csim p --output p/model/graph.npz", "belongs to the project"),
        ("csim m.yaml -o p --output own.npz", "belongs to the project"),
        ("csim p --output p/firmware/mine.txt", "belongs to the project"),
        ("report p --html p/hlsgen.json", "belongs to the project"),
        ("report p --html p/.hlsgen/page.html", "belongs to the project"),
    ],
)
def test_results_replace_no_input_and_no_file_of_the_project(here, words, message):
    before = files_of(here)
    result = cli(*words.split())
    assert (result.exit_code, files_of(here)) == (2, before)
    assert message in result.stderr


def test_results_may_lie_in_the_project(here):
    assert cli("csim", "p", "--input", "a.npy", "--output", "p/results.npy").exit_code == 0
    np.testing.assert_array_equal(np.load("p/results.npy"), X + 1)


def test_not_even_force_replaces_what_a_conversion_reads(here):
    Path("q/model").mkdir(parents=True)
    onnx.save(onnx.load("e.onnx"), "q/model/source.onnx")
    Path("link.onnx").symlink_to("q/model/source.onnx")
    np.savez("q/model/graph.npz", x=X)
    Path("q/Makefile").write_text("lanes: 1\n")
    before = files_of(here)
    for words in (
        "q/model/source.onnx",
        "link.onnx",
        "m.yaml --calibration q/model/graph.npz",
        "m.yaml --config q/Makefile",
    ):
        result = cli("convert", *words.split(), "-o", "q", "--force")
        assert (result.exit_code, files_of(here)) == (2, before)
        assert "which it reads" in result.stderr
    shutil.copy("m.yaml", "p")
    assert cli("convert", "p/m.yaml", "-o", "p", "--lanes", 1).exit_code == 0


def test_an_empty_path_is_not_the_current_folder(here):
    before = files_of(here)
    assert "the path is empty" in cli("convert", "m.yaml", "-o", "").stderr
    with pytest.raises(hlsgen.Error, match="is empty"):
        hlsgen.convert("m.yaml", "")
    assert files_of(here) == before


def test_a_project_answers_for_its_own_model_or_refuses(tmp_path):
    folder = tmp_path / "p"
    project = hlsgen.convert(adding(1), folder)
    hlsgen.convert(adding(1), folder)
    np.testing.assert_array_equal(project.predict(X), X + 1)
    for model, options in ((adding(2), {}), (adding(1), {"lanes": 1})):
        hlsgen.convert(model, folder, **options)
        for use in (lambda: project.predict(X), project.verify, project.report, project.synth):
            with pytest.raises(hlsgen.Error, match="another model, or other options"):
                use()
        np.testing.assert_array_equal(project.golden(X), X + 1)
    shutil.rmtree(folder)
    with pytest.raises(hlsgen.Error, match="No such file"):
        project.predict(X)
    hlsgen.convert(adding(1), folder)
    np.testing.assert_array_equal(project.predict(X), X + 1)


def test_a_conversion_waits_for_a_run(tmp_path):
    hlsgen.convert(adding(1), tmp_path)
    before, conversion = files_of(tmp_path), threading.Thread(target=hlsgen.convert, args=(adding(2), tmp_path))
    with in_use(tmp_path):
        conversion.start()
        conversion.join(0.5)
        assert files_of(tmp_path) == before
    conversion.join()
    np.testing.assert_array_equal(hlsgen.load(tmp_path).golden(X), X + 2)


def test_runs_of_different_models_on_one_folder(here):
    for value in range(3):
        Path(f"{value}.yaml").write_text(YAML % value)
    runs = [command("csim", f"{at}.yaml", "-o", "r", "--input", "a.npy", "--output", f"{at}.npy") for at in range(3)]
    texts = [run.communicate()[0] for run in runs]
    assert 0 in [run.returncode for run in runs]
    for value, (run, text) in enumerate(zip(runs, texts, strict=True)):
        if run.returncode:
            assert "another model" in text
        else:
            np.testing.assert_array_equal(np.load(f"{value}.npy"), X + value)


class Killed(BaseException):
    pass


def test_a_conversion_killed_at_any_rename_leaves_the_old_files_or_the_new(tmp_path, monkeypatch):
    new_model, new_options = single(lambda x: x[::-1], (5,)), {"backend": "oneapi", "project_name": "other"}
    old = files_of(hlsgen.convert(adding(1), tmp_path / "old").path)
    new = files_of(hlsgen.convert(new_model, tmp_path / "new", **new_options).path)
    replace, seen = os.replace, []
    for last in itertools.count():
        folder, renames = Path(shutil.copytree(tmp_path / "old", tmp_path / str(last))), iter(range(last))

        def until_killed(*paths, renames=renames):
            if next(renames, None) is None:
                raise Killed
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", until_killed)
            try:
                hlsgen.convert(new_model, folder, **new_options)
                break
            except Killed:
                seen.append([old, new].index(files_of(folder)))
        hlsgen.load(folder)
        assert files_of(folder) == new
        assert not any(path.is_symlink() for path in folder.rglob("*"))
    assert seen == sorted(seen) and set(seen) == {0, 1}


def test_a_file_system_without_links(tmp_path, monkeypatch):
    def unsupported(*_):
        raise PermissionError

    new = files_of(hlsgen.convert(adding(2), tmp_path / "new", backend="oneapi").path)
    hlsgen.convert(adding(1), tmp_path / "p")
    monkeypatch.setattr(os, "link", unsupported)
    assert files_of(hlsgen.convert(adding(2), tmp_path / "p", backend="oneapi").path) == new


def test_a_read_only_project_is_simulated_elsewhere(here, monkeypatch):
    # Permissions do not bind root, as which tests may run.
    before = sorted(Path("p").rglob("*"))
    monkeypatch.setattr(
        os, "access", lambda path, mode: mode != os.W_OK or not Path(path).absolute().is_relative_to(here)
    )
    np.testing.assert_array_equal(hlsgen.load("p").predict(X), X + 1)
    assert cli("report", "m.yaml", "-o", "p").exit_code == 0
    assert (
        "p: pick another folder for the project, as this folder is read-only"
        in cli("convert", "m.yaml", "-o", "p").stderr
    )
    assert "copy the project elsewhere" in cli("synth", "p").stderr
    assert sorted(Path("p").rglob("*")) == before
