"""A command's results replace neither what the project came from nor, until they are whole, earlier results."""

import resource
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import cli, command, node, onnx_model

SOURCES = {"m.onnx": "--html", "weights.dat": "--output", "options.txt": "--output", "cal.csv": "--output"}


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    home = tmp_path_factory.mktemp("private_place")
    model = onnx_model([node("MatMul", "x w")], {"x": (1, 3)}, constants={"w": np.arange(3.0).reshape(3, 1) / 7})
    onnx.save(model, home / "m.onnx", save_as_external_data=True, location="weights.dat", size_threshold=0)
    (home / "options.txt").write_text("calibration: cal.csv\n")
    (home / "cal.csv").write_text("0.5,1,2\n")
    assert cli("convert", home / "m.onnx", "--config", home / "options.txt", "-o", home / "prj").exit_code == 0
    assert cli("csim", home / "prj").exit_code == 0
    return home


@pytest.fixture
def moved(converted, tmp_path, monkeypatch):
    """The project and its sources, together in another place."""
    monkeypatch.chdir(shutil.copytree(converted, tmp_path / "moved"))


def assert_spared(name, flag):
    before = Path(name).read_bytes()
    result = cli("report" if flag == "--html" else "csim", "prj", flag, name)
    assert result.exit_code == 2
    assert "the project was converted from this file" in result.output
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(("name", "flag"), SOURCES.items())
def test_a_source_is_spared_wherever_it_is(moved, name, flag):
    assert_spared(name, flag)
    Path(f"link_{name}").symlink_to(name)
    assert_spared(f"link_{name}", flag)
    shutil.copy(name, f"renamed_{name}")
    assert_spared(f"renamed_{name}", flag)
    Path(name).write_text("edited since")
    assert_spared(name, flag)


def test_the_project_does_not_say_where_its_sources_are(converted, tmp_path):
    assert cli("convert", converted / "m.onnx", "--config", converted / "options.txt", "-o", tmp_path).exit_code == 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"private_place" in path.read_bytes()]


def test_earlier_results_are_replaced_through_their_link_and_keep_their_mode(moved):
    Path("old.csv").write_text("old")
    Path("old.csv").chmod(0o600)
    Path("y.csv").symlink_to("old.csv")
    assert cli("csim", "prj", "--samples", 2, "--output", "y.csv").exit_code == 0
    assert np.loadtxt("old.csv").shape == (2,)
    assert Path("y.csv").is_symlink()
    assert Path("old.csv").stat().st_mode & 0o777 == 0o600


def test_earlier_results_stay_on_a_full_disk(moved):
    """The limit on a file's size leaves room for the simulator's own files, and none for the text."""
    Path("y.csv").write_text("old")
    assert cli("csim", "prj").exit_code == 0
    before = sorted(Path().iterdir())

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run = command("csim", "prj", "--samples", 2000, "--output", "y.csv", preexec_fn=limit)
    assert "y.csv: File too large" in run.communicate()[0]
    assert run.returncode == 2
    assert Path("y.csv").read_text() == "old"
    assert sorted(Path().iterdir()) == before
