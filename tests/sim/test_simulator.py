"""The portable simulator, with each compiler and with firmware that its owner has edited."""

import numpy as np
import pytest
from support import edit, single

import hlsgen
from hlsgen.rtl import tools

X = np.arange(4 * 12 * 20).reshape(4, 12, 20)


@pytest.mark.usefixtures("open_tools")
def test_clang_gives_the_same_results(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tools.find(tools.CLANG)))
    project = hlsgen.convert(single(lambda x: x.T[::-1] * 3, (12, 20)), tmp_path)
    np.testing.assert_array_equal(project.predict(X), X.swapaxes(1, 2)[:, ::-1] * 3)
    assert "clang" in (tmp_path / ".hlsgen/portable.log").read_text()


def test_edited_firmware_may_use_the_standard_library(tmp_path, capfd):
    project = hlsgen.convert(single(lambda x: x.T, (12, 20)), tmp_path)
    project.predict(X)
    top = tmp_path / "firmware/myproject.cpp"
    edit(top, '#include "parameters.h"', '#include "parameters.h"\n#include <iostream>')
    edit(top, "NNET_HLS(dataflow)", 'std::cout << "called" << std::endl;')
    np.testing.assert_array_equal(project.predict(X[0]), X[0].T)
    assert capfd.readouterr().out == "called\n"


@pytest.mark.parametrize("extra_beats", [1, 5000])
def test_firmware_that_writes_too_much_is_reported(tmp_path, extra_beats):
    project = hlsgen.convert(single(lambda x: x.T, (12, 20)), tmp_path)
    extra = f"for (int i = 0; i < {extra_beats}; i++) y.write(y_beat());"
    edit(tmp_path / "firmware/myproject.cpp", "NNET_HLS(dataflow)", extra)
    with pytest.raises(hlsgen.Error, match="still held data at the end of a call"):
        project.predict(X)


def test_a_large_result_is_an_ordinary_array(tmp_path):
    project = hlsgen.convert(single(lambda x: x.T, (12, 20)), tmp_path)
    x = np.random.default_rng(0).integers(-100, 100, (20011, 12, 20), np.int16)
    y = project.predict(x)
    assert y.nbytes > 8 << 20
    assert y.flags.c_contiguous
    assert y.flags.writeable
    np.testing.assert_array_equal(y, x.swapaxes(1, 2))
