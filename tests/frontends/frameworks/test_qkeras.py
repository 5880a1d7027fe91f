"""HGQ2 has a package named qkeras too, so QKeras itself lies in a folder of its own, and runs in another process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(sys.prefix) / "qkeras"
"""Where `make test EXTRAS=frameworks` puts it."""


def test_qkeras(tmp_path):
    if not FOLDER.exists():
        (pytest.fail if os.environ.get("HLSGEN_REQUIRE_FRAMEWORKS") else pytest.skip)("qkeras-v3 is not installed")
    words = [sys.executable, "-m", "pytest", Path(__file__).with_name("qkeras_cases.py"), "--basetemp", tmp_path]
    done = subprocess.run(words, env=os.environ | {"PYTHONPATH": str(FOLDER)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
