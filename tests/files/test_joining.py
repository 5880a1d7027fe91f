"""Projects inside other designs: the option `namespace`, and the plug-in for hls4ml."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import AMD_HEADERS, ROOT, cli, make, single

import hlsgen

MAIN = """
int main() {
    hls::stream<square::rows_beat> picture;
    hls::stream<square::columns_beat> turned;
    for (int at = 0; at < 256; at += 4) picture.write({{at / 8.0, (at + 1) / 8.0, (at + 2) / 8.0, (at + 3) / 8.0}});
    my_design(picture, turned);
    for (int b = 0; b < 64; b++) {
        const square::columns_beat beat = turned.read();
        for (int lane = 0; lane < 4; lane++) printf("%g ", 16 * beat[lane].to_double());
    }

    hls::stream<ap_uint<16> > x, between, y;
    x.write(0x0201), x.write(0x0403);
    first::myproject(x, between);
    while (y.size() < 2) acme::second::myproject(between, y);
    printf("%x ", y.read().to_int());
    printf("%x", y.read().to_int());
    static_assert(sizeof(nnet::array<char, 3>) + nnet::dense_config::n_in > 0, "hls4ml's own names are still there");
}
"""


def test_the_manuals_example_beside_two_projects_and_hls4ml(tmp_path):
    assert cli("convert", ROOT / "examples/square.yaml", "-o", tmp_path / "square_prj").exit_code == 0
    bits = {"port_format": "bits", "ports": {"y": {"precision": "uint8"}}}
    hlsgen.convert(single(lambda x: x.T, (2, 2), "uint8"), tmp_path / "a", namespace="first", backend="vivado", **bits)
    second = single(lambda x: x * np.array([1, 2]), (2, 2), "uint8")
    hlsgen.convert(second, tmp_path / "b", namespace="acme::second", free_running=True, **bits)
    includes = ["ap_int.h", "nnet_types.h", "a/firmware/myproject.cpp", "b/firmware/myproject.cpp", "nnet_dense.h"]
    example = re.search(r"```cpp\n(.*?)```", (ROOT / "docs/how-to/joining.md").read_text(), re.DOTALL)[1]
    (tmp_path / "mine.cpp").write_text("".join(f'#include "{name}"\n' for name in includes) + example + MAIN)
    folders = ["-isystem", AMD_HEADERS, "-isystem", AMD_HEADERS.parent / "nnet_utils"]
    words = ["g++", "-std=c++14", "-Wall", "-Wno-unknown-pragmas", "-Werror", *folders, "mine.cpp"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]
    printed = subprocess.check_output("./a.out", cwd=tmp_path, text=True).split()
    assert printed[:258] == [*map(str, np.arange(256).reshape(16, 16).T.ravel()), "601", "802"]


@pytest.mark.parametrize("options", [{"port_format": "dma"}, {"backend": "oneapi"}, {"io_type": "io_parallel"}])
def test_every_simulator_in_a_namespace(tmp_path, open_tools, options):
    model = single(lambda x: x.T * np.arange(4), (4, 4))
    project = hlsgen.convert(model, tmp_path, namespace="turn", project_name="turn", **options)
    assert project.verify(samples=2).passed
    assert project.verify(samples=2, simulator="rtl").passed
    assert project.report().to_dict()["cycles_per_frame"] > 0
    assert "PASS" in make(tmp_path, "CXXFLAGS=-O0").stdout
    firmware = "".join(path.read_text() for path in tmp_path.glob("firmware/**/*.h"))
    assert set(re.findall(r"#define (?!turn_)(\w+)", firmware)) <= {"AC_USER_DEFINED_ASSERT"}


@pytest.mark.parametrize("name", ["", "a b", "a::", "x{}", "nnet", "a::hls", "class", "time", "x_beat"])
def test_names_that_no_namespace_can_have(tmp_path, name):
    with pytest.raises(hlsgen.Error, match=r"cannot name a C\+\+ namespace"):
        hlsgen.convert(single(lambda x: x, (2,)), tmp_path, namespace=name)


def test_the_plugin_gives_hls4mls_own_bits(tmp_path):
    """In a process of its own, since the plug-in stays enabled."""
    script = ROOT / "tests/support/hls4ml_flow.py"
    (tmp_path / "g++").write_text(f'#!/bin/sh\nexec {shutil.which("g++")} "$@" -O0 -std=c++11\n')  # for speed
    (tmp_path / "g++").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    notes = re.findall(r"^hlsgen: (.*)", done.stdout, re.MULTILINE)
    assert len(notes) == 1 and re.match(r"the transpose 'wide' stays with hls4ml: .*ap_fixed<70,6>", notes[0])


def test_the_plugin_without_hls4ml():
    script = "import sys; sys.modules['hls4ml'] = None; import hlsgen; hlsgen.hls4ml_plugin.enable()"
    assert "pip install hls4ml" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
