"""The examples and the manual run, and the package works once it is installed."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import termios

import pytest
from support import EXPORTS, ROOT, cli, single

import hlsgen
from hlsgen import options

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console|yaml|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_in_the_manual(workplace, page, request):
    printed = ""
    for kind, text in BLOCK.findall(page.read_text()):
        if kind == "text" and printed:  # what the command before it prints, with ... for what is left out
            assert [piece for piece in text.split("...") if " ".join(piece.split()) not in printed] == []
        printed = ""
        example = workplace / f"example.{kind}"
        example.write_text(text)
        if frameworks := re.findall(r"^import (keras|torch)$", text, re.MULTILINE):
            request.getfixturevalue(frameworks[0])
            runpy.run_path(str(example))  # here it is imported already
        elif kind == "python":
            done = subprocess.run([sys.executable, example], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        for line in {"yaml": [f"$ hlsgen csim {example}"], "console": text.splitlines()}.get(kind, []):
            if re.search(r"hlsgen verilog|--simulator rtl", line):
                request.getfixturevalue("open_tools")
            result = cli(*shlex.split(line)[2:])
            assert result.exit_code == 0, result.output
            printed = " ".join(result.output.split()) if kind == "console" else ""


def test_the_architecture_page_shows_what_the_stages_print(workplace):
    page = (ROOT / "docs/internals/architecture.md").read_text()
    (workplace / "m.yaml").write_text(next(text for kind, text in BLOCK.findall(page) if kind == "yaml"))
    cli("convert", "m.yaml")
    printed = cli("stages", "m.yaml").stdout + (workplace / "m_prj/firmware/myproject.cpp").read_text()
    shown = re.findall(r"^```text\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(shown) == 4 and [text for text in shown if text not in printed] == []


@pytest.mark.parametrize("name", ["transpose", "reduce", "copy", "branches"])
def test_yaml_examples(workplace, name):
    assert "PASS" in cli("csim", f"examples/{name}.yaml").stdout
    assert (workplace / f"{name}_prj/hlsgen.json").exists()


def test_python_example(workplace, capsys):
    runpy.run_path("examples/builder.py")
    assert "top has shape (2, 8, 12)\nPASS" in capsys.readouterr().out


def test_pulse_integration_finds_the_weak_target(workplace, capsys):
    runpy.run_path("examples/pulse_integration.py")
    printed = capsys.readouterr().out
    assert "[0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]" in printed and "[[31, 5]]" in printed and "dwell: 800" in printed


def test_the_manual_covers_the_code():
    script = runpy.run_path(str(ROOT / "scripts/write_operator_docs.py"))
    assert script["PAGE"].read_text() == script["page"](), "run `make docs`"
    page = (ROOT / "docs/reference/options.md").read_text()
    for struct in (options.Options, options.LayerOptions, options.PortOptions):
        keys = set(struct.__struct_fields__) - {"patterns"}  # which users cannot give
        assert [name for name in keys if f"| `{name}` |" not in page] == []
    usage = (ROOT / "docs/reference/usage.md").read_text()
    assert [name for name in hlsgen.__all__ if name not in usage] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hlsgen", "--help"], capture_output=True, text=True
    )
    assert "csim" in done.stdout
    assert not re.search(r" (numpy|onnx|jinja2|yaml)\b", done.stderr)


def test_long_work_shows_progress_on_a_terminal_only(tmp_path):
    compiler = tmp_path / "slow"
    compiler.write_text('#!/bin/sh\nsleep 1.2\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    folder = hlsgen.convert(single(lambda x: x.T, (2, 3)), tmp_path / "p").path
    words, environment = [sys.executable, "-m", "hlsgen", "csim", folder], os.environ | {"CXX": str(compiler)}
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(words, env=environment, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"compiling [00:0" in os.read(screen, 10_000)
    shutil.rmtree(folder / ".hlsgen")
    assert subprocess.run(words, env=environment, capture_output=True, check=True).stderr == b""


def test_installed_from_a_wheel(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*_prj", "build", "*.egg-info", "__pycache__"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source], check=True
    )
    assert {path.name for path in site.glob("[!b]*") if "-" not in path.name} == {
        "hlsgen",
        "hlsgen_backends",
        "hlsgen_nnet_utils",
        "hlsgen_templates",
    }
    assert not (site / "backends").exists()
    for part in ("templates", "nnet_utils"):
        names = [
            {path.relative_to(top) for path in top.rglob("*.[hj]*")} for top in (ROOT / part, site / f"hlsgen_{part}")
        ]
        assert names[0] == names[1]
    shutil.copy(EXPORTS / "patches.legacy.onnx", tmp_path)
    words = [sys.executable, site / "bin/hlsgen", "csim", "patches.legacy.onnx"]
    done = subprocess.run(
        words, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert "PASS" in done.stdout, done.stderr
