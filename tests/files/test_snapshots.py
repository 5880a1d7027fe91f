"""The generated text of a few projects, so that a review shows what a change does to it.

`pytest tests/files/test_snapshots.py --update-snapshots` writes them anew.
"""

import pytest
from support import ROOT

import hlsgen

PROJECTS = {
    "branches": ("branches.yaml", {}),
    "radar": ("radar.yaml", {}),
    "reduce_oneapi_parallel": ("reduce.yaml", {"backend": "oneapi", "io_type": "io_parallel"}),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_generated_text(tmp_path, request, name):
    example, options = PROJECTS[name]
    hlsgen.convert(ROOT / "examples" / example, tmp_path, **options)
    files = [
        tmp_path / "README.md",
        *sorted(tmp_path.glob("firmware/*.*")),
        *sorted(tmp_path.glob("firmware/weights/*")),
    ]
    text = "".join(f"==> {path.relative_to(tmp_path)} <==\n{path.read_text()}\n" for path in files)
    snapshot = ROOT / f"tests/data/snapshots/{name}.txt"
    if request.config.getoption("--update-snapshots"):
        snapshot.write_text(text)
    assert text == snapshot.read_text(), "if the change is meant, run with --update-snapshots"
