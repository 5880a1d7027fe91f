"""Every kernel of external memory, on each back end and in each simulator."""

import json

import pytest
from support import ROOT, make, single
from support.memory import OUTSIDE, every_use

import hlsgen


def test_one_design_holds_every_kernel_and_is_clean_cxx(tmp_path):
    cases, options = every_use()
    cases.convert(tmp_path, **options)
    kernels = {layer["kernel"] for layer in json.loads((tmp_path / "hlsgen.json").read_text())["layers"]}
    assert kernels >= {path.stem for path in (ROOT / "nnet_utils/kernels/memory").glob("*.h")}
    done = make(
        tmp_path, "CXXFLAGS=-O0 -Wall -Wextra -pedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover"
    )
    assert "PASS: 0 mismatches" in done.stdout, done.stderr[:3000]


@pytest.mark.parametrize("backend", ["vivado", "oneapi"])
def test_calls_in_the_vendors_simulators(tmp_path, vendor, backend):
    simulator, (cases, options) = vendor(backend), every_use()
    cases.check(cases.convert(tmp_path, backend=backend, **options), **simulator)


def test_a_free_running_turn_with_amds_headers(tmp_path, vendor):
    options = {"memory_bits": 64, "lanes": 2, "free_running": True, "layers": {"y": OUTSIDE}}
    project = hlsgen.convert(single(lambda x: x.T, (13, 22)), tmp_path, **options)
    assert project.verify(samples=7, **vendor("vitis")).simulator == "vendor"


def test_the_verilog(tmp_path, open_tools):
    cases, options = every_use()
    assert cases.convert(tmp_path, **options).verify(samples=2, simulator="rtl").clocks
