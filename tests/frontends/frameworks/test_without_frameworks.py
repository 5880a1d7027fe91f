"""What holds whether or not a framework is installed."""

import subprocess
import sys

import numpy as np
import pytest
from support import EXPORTS, single

import hlsgen


@pytest.mark.parametrize(
    ("name", "message"), [("m.pt", "is a pickle"), ("m.PTH", "is a pickle"), ("m.h5", "can hold code")]
)
def test_files_that_can_hold_code_are_never_opened(tmp_path, name, message):
    with pytest.raises(hlsgen.Error, match=message):
        hlsgen.convert(tmp_path / name, tmp_path / "p")


def test_an_example_is_only_for_a_module(tmp_path):
    with pytest.raises(hlsgen.Error, match="`example` is for a torch"):
        hlsgen.convert(single(lambda x: x.T, (2, 3)), tmp_path, example=np.zeros((2, 3)))


def test_frameworks_are_imported_only_when_needed(tmp_path):
    program = f"""
import importlib.util, sys, hlsgen
hlsgen.convert({str(EXPORTS / "patches.legacy.onnx")!r}, "p")
assert not {{"keras", "torch"}} & set(sys.modules)
importlib.util.find_spec = lambda name: None
hlsgen.convert("m.keras", "q")
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "m.keras: Keras is not installed; install hlsgen's extra `keras`" in done.stderr
