"""The same sources under AMD's headers, on Intel's FPGA emulator, and under sanitizers and warnings."""

import json
import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from support import (
    AMD_HEADERS,
    EXPORTS,
    IO_TYPES,
    ROOT,
    Cases,
    concatenate,
    edit,
    make,
    node,
    onnx_model,
    side_by_side,
    single,
)
from support.board import add_port_formats
from support.every_kernel import add_indexed_cases, add_narrow_cases, every_kernel
from support.networks import quantized_cnn, quantized_mlp

import hlsgen
from hlsgen.backend import find_backend

# Vivado and Vitis differ only in pragmas, which a compiler does not see.
CALLS, FREE, PARALLEL = {"frames_per_call": 2}, {"free_running": True}, {"io_type": "io_parallel", "frames_per_call": 2}
MODES = {"calls": CALLS, "free": FREE, "parallel": PARALLEL}
VENDORS = [("vivado", "calls"), ("vitis", "free"), ("vitis", "parallel"), ("oneapi", "calls"), ("oneapi", "parallel")]


def networks():
    nodes = [node("Concat", "x c", "a", axis=1), node("Softmax", "a")]
    models = {"mlp": quantized_mlp(), "cnn": quantized_cnn()}
    models["tables"] = onnx_model(nodes, {"x": (1, 3)}, constants={"c": [[0.5]]}, opset=13)
    rng = np.random.default_rng(0)
    weights = {"w": rng.uniform(-1, 1, (1, 8, 1)), "r": rng.uniform(-1, 1, (1, 8, 2))}
    models["lstm"] = onnx_model([node("LSTM", "x w r", hidden_size=2)], {"x": (2, 1, 1)}, constants=weights, opset=13)
    return side_by_side(
        models | {name: onnx.load(EXPORTS / f"{name}.legacy.onnx") for name in ("channel_shuffle", "patches")}
    )


def data_moving_cases(mode):
    cases = every_kernel()
    add_indexed_cases(cases)
    if mode != "parallel":
        add_port_formats(cases)
        video = {"port_format": "video"}
        cases.add(lambda x: x, (2, 2, 3), type="uint10", port=video, result_port=video)
    return cases


def test_these_two_models_hold_every_kernel(tmp_path):
    data_moving_cases("calls").convert(tmp_path / "a")
    hlsgen.convert(networks(), tmp_path / "b", target_cycles=1000)
    manifests = [json.loads(path.read_text()) for path in tmp_path.glob("*/hlsgen.json")]
    kernels = {path.stem for path in (ROOT / "nnet_utils/kernels").glob("*/*.h")}
    elsewhere = {"recall", "hold", "loaded_dense"}  # tests/live runs them under the vendors' headers
    elsewhere |= {path.stem for path in (ROOT / "nnet_utils/kernels/memory").glob("*.h")}  # and tests/memory these
    assert {layer["kernel"] for manifest in manifests for layer in manifest["layers"]} == kernels - elsewhere


@pytest.mark.parametrize(("backend", "mode"), VENDORS)
def test_every_data_moving_kernel(tmp_path, vendor, backend, mode):
    simulator, cases = vendor(backend), data_moving_cases(mode)
    project = cases.convert(tmp_path, backend=backend, **MODES[mode])
    # A free-running design gets four frames at a time. It keeps its state in between.
    cases.check(project, samples=9 if mode == "free" else 3, **simulator)
    assert project.verify(samples=4, **simulator).simulator == "vendor"


def test_oneapi_runs_free_and_stops(tmp_path, vendor):
    """Few kernels, since each keeps a thread of the emulator busy. The last two write before they read."""
    cases = Cases()
    add_narrow_cases(cases)
    cases.add(lambda x: x - x.max(0), (3, 2))
    cases.add(lambda x: x.pad(((2, 0), (0, 0))), (3, 2))
    cases.add(lambda x: x.pad(((0, 3),))[3:], (3,))
    project = cases.convert(tmp_path, backend="oneapi", free_running=True)
    cases.check(project, samples=9, **vendor("oneapi"))


@pytest.mark.parametrize(("backend", "mode"), [("vitis", "free"), ("vivado", "parallel"), ("oneapi", "calls")])
def test_networks_and_exports(tmp_path, vendor, backend, mode):
    simulator = vendor(backend)
    options = MODES[mode] | {"frames_per_call": 1}
    project = hlsgen.convert(networks(), tmp_path, backend=backend, target_cycles=1000, **options)
    assert project.verify(samples=4, **simulator).source["share_close"] > 0.99


@pytest.mark.parametrize(("model", "mode"), [("kernels", "calls"), ("kernels", "parallel"), ("networks", "free")])
def test_testbench_is_clean_under_sanitizers_and_warnings(tmp_path, model, mode):
    """With oneAPI's longer dependence distance."""
    if model == "kernels":
        cases = data_moving_cases(mode)
        cases.add(lambda a, b: concatenate([a, b], -1), (10, 10, 3), (10, 10, 5))
        cases.add(lambda a, unused: a, (3,), (2,))
        project = cases.convert(tmp_path, backend="oneapi" if mode == "calls" else "vitis", **MODES[mode])
    else:
        project = hlsgen.convert(networks(), tmp_path, backend="oneapi", target_cycles=1000, **MODES[mode])
    strict = "-Wall -Wextra -pedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover"
    done = make(tmp_path, f"CXXFLAGS=-Og {strict}")
    assert done.returncode == 0, done.stderr[:3000]
    assert "PASS: 0 mismatches" in done.stdout
    if mode != "parallel":
        assert "distance = 8;" in (tmp_path / "firmware/parameters.h").read_text()
        assert project.report(check=True).to_dict()["checked"]


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_the_amd_top_function_takes_what_hls4ml_passes(tmp_path, io_type):
    hlsgen.convert(single(lambda x: x.T, (2, 3), "fixed<16,6>"), tmp_path, io_type=io_type)
    types = "hls::stream<nnet::array<ap_fixed<16,6>, 3> > &, hls::stream<nnet::array<ap_fixed<16,6>, 2> > &"
    arguments = types if io_type == "io_stream" else "ap_fixed<16,6>[6], ap_fixed<16,6>[6]"
    (tmp_path / "mine.cpp").write_text(f'#include "firmware/myproject.cpp"\nvoid (*top)({arguments}) = myproject;\n')
    words = ["g++", "-std=c++11", "-Wall", "-Werror", "-fsyntax-only", "-isystem", AMD_HEADERS, "mine.cpp"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]


def test_make_vendor_runs_a_free_running_design_and_notices_when_it_is_stuck(tmp_path):
    hlsgen.convert(single(lambda x: x.sum(0), (2, 3)), tmp_path, free_running=True)
    words = "vendor", f"INCLUDE={AMD_HEADERS}", "CXXFLAGS=-O0"
    assert "PASS" in make(tmp_path, *words).stdout
    edit(tmp_path / "firmware/myproject.cpp", "nnet::reduce<", "if (false) nnet::reduce<")
    assert "FAIL: stream (an output) never gave all its beats" in make(tmp_path, *words).stdout


def test_cmake_builds_the_emulator_target(tmp_path, emulator):
    if not shutil.which("cmake"):
        (pytest.fail if os.environ.get("HLSGEN_REQUIRE_EMULATOR") else pytest.skip)("cmake is not installed")
    folder = tmp_path / "a folder"
    hlsgen.convert(quantized_cnn(), folder, backend="oneapi", part="Arria10", free_running=True, target_cycles=1000)
    types = [f"-DAC_TYPES={emulator.words[-1]}"] * ("-isystem" in emulator.words)
    environment = os.environ | emulator.environment
    for words in (
        ["cmake", "-S", "..", f"-DCMAKE_CXX_COMPILER={emulator.words[0]}", *types],
        ["make", "fpga_emu"],
        ["./myproject.fpga_emu"],
    ):
        (folder / "build").mkdir(exist_ok=True)
        done = subprocess.run(words, cwd=folder / "build", env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "PASS" in done.stdout
    assert "FPGA_DEVICE:STRING=Arria10" in (folder / "build/CMakeCache.txt").read_text()
    targets = make(folder / "build", "help").stdout.split()
    assert {"fpga_emu", "report", "fpga_sim", "fpga"} <= set(targets)


def test_alteras_compiler_gets_its_own_flags_and_spellings(tmp_path, monkeypatch):
    """g++ stands in for ahls, and empty files for its headers."""
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    (tmp_path / "ahls").symlink_to(shutil.which("g++"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CXX", raising=False)
    assert find_backend("oneapi").vendor_compiler(None).words == [str(tmp_path / "ahls"), "-w"]

    folder = hlsgen.convert(single(lambda x: x.T, (5, 7)), tmp_path / "p", backend="oneapi").path
    subprocess.run(["cmake", "-S", folder, "-B", tmp_path / "build"], capture_output=True, check=True)
    commands = make(tmp_path / "build", "--dry-run", "report").stdout
    commands += (tmp_path / "build/CMakeFiles/report.dir/link.txt").read_text()
    assert {str(tmp_path / "ahls"), "-Xshardware", "-fsycl-link=early"} <= set(commands.split())
    assert not {"-fsycl", "-fintelfpga", "-qactypes"} & set(commands.split())
    assert "fpga_ip_export" not in make(tmp_path / "build", "help").stdout

    own = ("fpga_extensions.hpp", "experimental/task_sequence.hpp", "ac_types/ac_fixed.hpp")
    for header in (tmp_path / "sycl/sycl.hpp", *(tmp_path / "sycl/ext/altera" / name for name in own)):
        header.parent.mkdir(parents=True, exist_ok=True)
        header.touch()
    words = ["g++", "-E", "-std=c++17", "-I", tmp_path, folder / "firmware/myproject.cpp"]
    source = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "namespace fpga = sycl::ext::altera;" in source
    assert "[[intel::use_stall_enable_clusters]]" in source
    assert "[[altera::" not in source


def test_the_vendor_simulator_never_falls_back(tmp_path, monkeypatch):
    for name in ("XILINX_HLS", "XILINX_VITIS"):
        monkeypatch.delenv(name, raising=False)
    project = hlsgen.convert(single(lambda x: x.T, (2, 3)), tmp_path)
    with pytest.raises(hlsgen.Error, match=r"AMD's headers were not found in .*--vendor-include"):
        project.predict(np.zeros((2, 3)), simulator="vendor", vendor_include=tmp_path)
