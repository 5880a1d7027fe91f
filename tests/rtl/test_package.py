"""Packaged IP, as FuseSoC, Verilator, slang and tclsh see it, and the script of a Zynq's block design."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, cli, edit, single
from support.every_kernel import every_kernel

import hlsgen
from hlsgen.rtl import tools

DMA = {"port_format": "dma"}


def run(folder, *words, **environment):
    path = os.pathsep.join([str(Path(tools.find("verilator")).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(folder / "cache")} | environment
    return subprocess.run(
        words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def fusesoc(folder, target, top):
    return run(
        folder, sys.executable, "-m", "fusesoc.main", "--cores-root", ".", "run", "--target", target, f"hlsgen:ip:{top}"
    )


def check_lint(*paths):
    done = run(paths[0].parent, "verilator", "--lint-only", *paths)
    assert done.returncode == 0, done.stdout[:3000]


def vivado(script, *arguments, pins=""):
    """The commands that a script gives."""
    if not shutil.which("tclsh"):
        pytest.skip("tclsh was not found")
    words = ["tclsh", ROOT / "tests/support/vivado.tcl", script, *arguments]
    done = subprocess.run(words, env=os.environ | {"PINS": pins}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    ports = {"x": DMA | {"lanes": 2}, "y": {"port_format": "video"}}
    model = single(lambda x: x.T.reshape(5, 3, 1), (3, 5), "uint10")
    return hlsgen.convert(
        model, tmp_path_factory.mktemp("turn"), ports=ports, namespace="acme::radar", frames_per_call=2
    )


def test_fusesoc_lints_and_simulates_it(tmp_path, open_tools, turn):
    result = cli("verilog", turn.path, "--ip", tmp_path, "--json")
    top = "acme_radar_myproject"
    assert json.loads(result.stdout)["verilog"] == str(tmp_path / f"{top}.v")
    for target, expected in (("lint", "erilator"), ("sim", "PASS: 8 frame(s)")):
        done = fusesoc(tmp_path, target, top)
        assert done.returncode == 0 and expected in done.stdout, done.stdout
    first, *others = (tmp_path / "tb/y.hex").read_text().splitlines()
    (tmp_path / "tb/y.hex").write_text("\n".join([f"{int(first, 16) ^ 1:x}", *others]))
    done = fusesoc(tmp_path, "sim", top)
    assert done.returncode and "FAIL: beat 0 of y" in done.stdout


def attributes_of(verilog):
    import pyslang

    compilation = pyslang.ast.Compilation()
    compilation.addSyntaxTree(pyslang.syntax.SyntaxTree.fromFile(str(verilog)))
    assert not [each for each in compilation.getAllDiagnostics() if each.isError()]
    (top,) = compilation.getRoot().topInstances
    return {
        port.name: {each.name: each.value.convertToStr().value for each in compilation.getAttributes(port)}
        for port in top.body.portList
    }


def test_the_attributes_as_slang_reads_them(tmp_path, open_tools, turn):
    ports = attributes_of(turn.export_ip(tmp_path) / turn.verilog().name)
    assert ports.pop("ap_clk")["X_INTERFACE_PARAMETER"] == "ASSOCIATED_BUSIF x:y, ASSOCIATED_RESET ap_rst_n"
    assert ports.pop("ap_rst_n")["X_INTERFACE_PARAMETER"] == "POLARITY ACTIVE_LOW"
    assert ports.pop("x_bad_frames") == {} and len(ports) == 11
    for name, attributes in ports.items():
        assert attributes == {"X_INTERFACE_INFO": f"xilinx.com:interface:axis:1.0 {name.replace('_', ' ')}"}


def test_names(open_tools, turn):
    text = turn.verilog().read_text()
    assert all(name.startswith("acme_radar_myproject") for name in re.findall(r"^module (\w+)", text, re.M))
    assert re.search(r"reg \[15:0\] __x_framer_mended_r\d+;", text) and "x_framer_packet_fills_r" in text
    assert not re.search(r"\b(p\d+_|_*)(v|state|stream)\d+", text)


def test_the_packaging_script(tmp_path, open_tools, turn):
    commands = vivado(turn.export_ip(tmp_path) / "package.tcl", "xc7z020clg400-1")
    assert commands[0][-2:] == ["-part", "xc7z020clg400-1"] and commands[-2][0] == "ipx::save_core"
    assert all((tmp_path / words[-1]).is_file() for words in commands if words[0] == "add_files")
    assert vivado(tmp_path / "acme_radar_myproject.xdc") == [
        ["create_clock", "-name", "ap_clk", "-period", "5.0", "ap_clk"]
    ]


def test_no_file_of_anothers_is_replaced(tmp_path, open_tools, turn):
    turn.export_ip(tmp_path)
    turn.export_ip(tmp_path)
    edit(tmp_path / "package.tcl", "/UserIP", "/Radar")
    with pytest.raises(hlsgen.Error, match=r"would overwrite package\.tcl, which .* you edited"):
        turn.export_ip(tmp_path)
    turn.export_ip(tmp_path, force=True)
    with pytest.raises(hlsgen.Error, match="belongs to the project"):
        turn.export_ip(turn.path, force=True)

    parallel = hlsgen.convert(single(lambda x: x * 3, (2,)), tmp_path / "other", io_type="io_parallel")
    parallel.export_ip(tmp_path)
    assert [path.name for path in tmp_path.glob("*.v")] == ["myproject.v"]
    check_lint(tmp_path / "myproject.v")
    assert "PASS" in fusesoc(tmp_path, "sim", "myproject").stdout


@pytest.mark.parametrize("format", ["dma", "memory"])
def test_ip_with_registers_and_a_master(tmp_path, open_tools, format):
    x, weights = hlsgen.Input("x", (3, 5), "int8"), np.arange(-6, 6).reshape(3, 4)
    model = hlsgen.Model([x], {"y": ((x * hlsgen.Parameter("gain", 3, "int4")).T.named("turn") @ weights).named("fc")})
    layers = {name: {"storage": "external"} for name in ("turn", "fc")}
    options = {"port_format": format, "memory_bits": 32, "layers": layers, "part": "xc7z020clg400-1"}
    project = hlsgen.convert(model, tmp_path / "project", **options)
    folder = project.export_ip(tmp_path / "ip")
    check_lint(folder / "myproject.v")
    assert "PASS: 4 frame(s)" in fusesoc(folder, "sim", "myproject").stdout
    first, *others = (tmp_path / "ip/tb/memory.weights.hex").read_text().splitlines()
    (tmp_path / "ip/tb/memory.weights.hex").write_text("\n".join([f"{int(first, 16) ^ 1:x}", *others]))
    assert "FAIL" in fusesoc(folder, "sim", "myproject").stdout
    assert (folder / "weights.bin").read_bytes() == project.weight_bytes()
    assert (folder / "host/myproject_control.h").exists() and "| `gain` |" in (folder / "README.md").read_text()

    ports = attributes_of(folder / "myproject.v")
    assert "m_axi_gmem:s_axi_control, " in ports["ap_clk"]["X_INTERFACE_PARAMETER"]
    for name in (name for name in ports if "_axi_" in name):
        assert ports[name]["X_INTERFACE_INFO"] == "xilinx.com:interface:aximm:1.0 " + " ".join(name.rsplit("_", 1))
    wired = wiring(vivado(project.path / "block_design.tcl", folder, pins="s_axi_control m_axi_gmem"))
    assert wired["myproject_0/s_axi_control"] == "control/M00_AXI" and "myproject_0/m_axi_gmem" in wired.values()
    assert ("axi_dma_0/S_AXI_LITE" in wired) == (format == "dma") and "x_bad_frames/S_AXI" not in wired


def test_every_kernel_passes_the_lint(tmp_path, open_tools):
    cases, rng = every_kernel(), np.random.default_rng(0)
    cases.add(lambda x: x.conv(np.ones((2, 2, 2, 2), int)), (1, 2, 4, 4), type="int4")
    cases.add(lambda x: x @ rng.integers(-7, 8, (70, 3)), (2, 70), type="int4", port={"lanes": 1})
    cases.add(lambda x: x.flip(0) + x, (100, 2), type="int3", port={"lanes": 1})
    check_lint(cases.convert(tmp_path, layers={"case16": {"reuse_factor": 70}}).verilog())


def wiring(commands):
    """Where each pin gets its signal from."""
    joined = [words[1:] for words in commands if words[0] in ("connect_bd_net", "connect_bd_intf_net")]
    assert max(Counter(to for _, to in joined).values()) == 1
    return {to: source for source, to in joined}


@pytest.mark.parametrize(
    ("part", "clock", "memory"),
    [("xc7z020clg400-1", "ps/FCLK_CLK0", "ps/S_AXI_HP0"), ("xck26-sfvc784-2LV-c", "ps/pl_clk0", "ps/S_AXI_HP0_FPD")],
)
def test_the_block_design(tmp_path, part, clock, memory):
    a, b = hlsgen.Input("a", (4, 16)), hlsgen.Input("b", (4, 1), "int8")
    hlsgen.convert(hlsgen.Model([a, b], {"y": a + b}), tmp_path, part=part, **DMA)
    commands = vivado(tmp_path / "block_design.tcl", pins="ap_start")
    wired = wiring(commands)
    assert {
        "myproject_0/a": "axi_dma_0/M_AXIS_MM2S",
        "myproject_0/b": "axi_dma_1/M_AXIS_MM2S",
        "axi_dma_0/S_AXIS_S2MM": "myproject_0/y",
        "myproject_0/ap_rst_n": "axi_dma_0/mm2s_prmry_reset_out_n",
        "myproject_0/ap_start": "high/dout",
        "b_bad_frames/gpio_io_i": "myproject_0/b_bad_frames",
        "memory/S02_AXI": "axi_dma_1/M_AXI_MM2S",
        memory: "memory/M00_AXI",
    }.items() <= wired.items()
    cells = {words[-1] for words in commands if words[0] == "create_bd_cell"}
    assert {to.split("/")[0] for to, source in wired.items() if source == clock} == cells - {"high"}
    settings = {words[-1]: words[2] for words in commands if words[:2] == ["set_property", "-dict"]}
    assert "c_m_axis_mm2s_tdata_width 256 " in settings["axi_dma_0"] and "c_include_s2mm 0" in settings["axi_dma_1"]
    assert "c_m_axi_mm2s_data_width 32 CONFIG.c_m_axis_mm2s_tdata_width 8 " in settings["axi_dma_1"]
    assert (tmp_path / "overlay.bit").exists() and (tmp_path / "overlay.hwh").exists()

    wired = wiring(vivado(tmp_path / "block_design.tcl", "ip", "a:board", pins="s_axi_control m_axi_gmem"))
    assert (
        wired["myproject_0/s_axi_control"] == "control/M00_AXI" and wired["memory/S00_AXI"] == "myproject_0/m_axi_gmem"
    )
    assert wired["myproject_0/ap_rst_n"] == "resets/peripheral_aresetn"


def test_a_block_design_with_ports_to_connect_and_parts_with_none(tmp_path):
    model = single(lambda x: x, (2, 2, 3), "uint8")
    hlsgen.convert(model, tmp_path, part="xczu3eg-sbva484-1-e", ports={"x": {"port_format": "video"}, "y": DMA})
    assert vivado(tmp_path / "block_design.tcl")[-1][0].endswith("connect these ports of myproject_0: x.")
    hlsgen.convert(model, tmp_path, **DMA)
    assert not (tmp_path / "block_design.tcl").exists()
