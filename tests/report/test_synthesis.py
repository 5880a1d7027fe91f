"""The vendor flow, with tclsh and small scripts in the place of the tools."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support import AMD_HEADERS, cli, single
from support.networks import quantized_mlp

import hlsgen

CSYNTH = """<profile><PerformanceEstimates>
<SummaryOfTimingAnalysis><unit>ns</unit><EstimatedClockPeriod>3.21</EstimatedClockPeriod></SummaryOfTimingAnalysis>
<SummaryOfOverallLatency><Best-caseLatency>15</Best-caseLatency><Worst-caseLatency>17</Worst-caseLatency>
<Interval-min>undef</Interval-min><Interval-max>INTERVAL</Interval-max></SummaryOfOverallLatency></PerformanceEstimates>
<AreaEstimates><Resources><BRAM_18K>2</BRAM_18K><TAG>3</TAG><FF>410</FF><LUT>520</LUT></Resources>
<AvailableResources><BRAM_18K>5376</BRAM_18K><TAG>12288</TAG></AvailableResources></AreaEstimates></profile>"""
COSIM = """|   RTL    | Status | min | avg | max | min | avg | max |
|      VHDL|      NA|   NA|   NA|   NA|   NA|   NA|   NA|
|   Verilog|    Pass|   16|   17|   19|   11|   11|   12|"""
TOOL = """#!/usr/bin/env tclsh
set record [open calls.txt w]
fconfigure $record -encoding utf-8
puts $record $argv
proc unknown {args} {
    global record
    puts $record [join $args |]
    flush $record
    set reports {csynth_design {csynth.xml syn} cosim_design {cosim.rpt sim}}
    if {[lindex $args 0] eq "add_files" && ![file exists [lindex $args [expr {[lindex $args 1] eq "-tb" ? 2 : 1}]]]} {
        error "no such file"
    }
    if {[dict exists $reports [lindex $args 0]]} {
        lassign [dict get $reports [lindex $args 0]] name folder
        file mkdir myproject_prj/solution1/$folder/report
        file copy [file dirname $::argv0]/$name myproject_prj/solution1/$folder/report/myproject_$name
    }
}
source [lindex $argv end]
"""


@pytest.fixture
def install(tmp_path):
    """Puts a script on a PATH that has no real vendor tool, and gives the environment."""
    folder = tmp_path / "bin"
    folder.mkdir()
    homes = ("XILINX_HLS", "XILINX_VITIS", "XILINX_VIVADO", "CMPLR_ROOT", "ONEAPI_ROOT")
    path = os.pathsep.join([str(folder), os.path.dirname(shutil.which("g++")), "/bin"])  # noqa: PTH120

    def write(**scripts):
        for name, text in scripts.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        return {"PATH": path} | dict.fromkeys(homes)

    return write


def convert(folder, **options):
    return hlsgen.convert(single(lambda x: x.T, (5, 7)), folder, **options).path


@pytest.mark.parametrize(
    ("backend", "tool", "flags", "dsp", "interval"),
    [
        ("vivado", "vivado_hls", "-f", "DSP48E", 12),
        ("vitis", "vitis_hls", "-f", "DSP", 12),
        ("vitis", "vitis-run", "--mode hls --tcl", "DSP", None),
    ],
)
def test_amd_flow(tmp_path, install, backend, tool, flags, dsp, interval):
    if not shutil.which("tclsh"):
        pytest.skip("tclsh is not installed")
    part = 'xc7 [exit 3] $x "é" {\n'
    folder = convert(tmp_path / "my [prj] $x", backend=backend, part=part, clock_period=4)
    report = CSYNTH.replace("TAG", dsp).replace("INTERVAL", str(interval or "undef"))
    env = install(**{tool: TOOL, "csynth.xml": report, "cosim.rpt": COSIM})
    figures = json.loads(cli("synth", folder, "--cosim", "--export", "--json", env=env).stdout)
    calls = (folder / "calls.txt").read_text(encoding="utf-8")
    assert calls.startswith(f"{flags} .hlsgen/synth.tcl\nopen_project|-reset|myproject_prj\nset_top|myproject\n")
    assert f"set_part|{part}\ncreate_clock|-period|4.0|-name|default\n" in calls
    assert calls.endswith("csynth_design\ncosim_design\nexport_design|-format|ip_catalog\n")
    assert ("config_array_partition" in calls) == (backend == "vivado")
    synthesis = figures["synthesis"]
    assert (synthesis["latency_cycles"], synthesis["interval_cycles"]) == (17, interval)
    assert synthesis["resources"] == {"BRAM_18K": 2, "DSP": 3, "FF": 410, "LUT": 520}
    assert synthesis["cosim"] == {"status": "Pass", "latency_cycles": 19, "interval_cycles": 12}
    shown = cli("synth", folder, env=env).stdout
    assert (folder / "calls.txt").read_text(encoding="utf-8").endswith("\ncsynth_design\n")
    assert f"latency, cycles 17 {figures['hlsgen']['call']['cycles']}" in " ".join(shown.split())
    assert "3 of 12288" in shown
    assert "co-simulation" not in shown


def test_a_missed_interval_is_flagged(tmp_path, install):
    folder = convert(tmp_path / "p")
    report = "<profile><PerformanceEstimates>{}</PerformanceEstimates></profile>"
    loop = "<SummaryOfLoopLatency><Loop1><PipelineII>{}</PipelineII></Loop1></SummaryOfLoopLatency>"
    function = "<PipelineType>yes</PipelineType>"
    function += "<SummaryOfOverallLatency><Interval-max>3</Interval-max></SummaryOfOverallLatency>"
    modules = {"myproject": "", "fork": loop.format(1), "swap": loop.format(2), "dense": function}
    files = {f"{name}_csynth.xml": report.format(text) for name, text in modules.items()}
    tool = '#!/bin/sh\nto=myproject_prj/solution1/syn/report && mkdir -p $to && cp "$(dirname "$0")"/*.xml $to\n'
    result = cli("synth", folder, "--json", env=install(vitis_hls=tool, **files))
    synthesis = json.loads(result.stdout)["synthesis"]
    assert (synthesis["worst_loop_interval"], synthesis["missed_intervals"]) == (3, {"swap/Loop1": 2, "dense": 3})
    assert "pipelined swap/Loop1 at an interval of 2 and not 1" in result.stderr


def test_a_failed_export_names_the_patch(tmp_path, install):
    env = install(vivado_hls="#!/bin/sh\necho 'ERROR: [IMPL 213-28] Failed to generate IP.'; exit 1\n")
    assert "Y2K22 patch" in cli("synth", convert(tmp_path / "p", backend="vivado"), "--export", env=env).stderr


def test_oneapi_asks_for_the_interval_that_it_reports(tmp_path):
    options = {"backend": "oneapi", "io_type": "io_parallel", "reuse_factor": 4}
    project = hlsgen.convert(quantized_mlp(), tmp_path, **options)
    assert project.report().to_dict()["interval_cycles"] == 4
    assert "interval = 4;" in (tmp_path / "firmware/myproject.h").read_text()


def test_oneapi_flow(tmp_path, install):
    folder = convert(tmp_path / "p", backend="oneapi")
    cmake = """#!/bin/sh
        echo "cmake $*"
        json=.hlsgen/cmake/myproject.report.prj/reports/resources/json && mkdir -p $json
        echo '{"name": "Total", "data": [900, 2100, 4, 0, 12]}' > $json/summary.ndjson
        echo '{"name": "Available", "data": ["974400", "1948800", "7110", "4510", "24360"]}' >> $json/summary.ndjson
        echo '{"name": "B0", "af": "480.00", "ii": "n/a", "lt": "2.000000"}' > $json/loop_attr.ndjson
        echo '{"name": "B1", "af": "400.00", "ii": "1", "lt": "9.000000"}' >> $json/loop_attr.ndjson
    """
    synthesis = json.loads(cli("synth", folder, "--export", "--json", env=install(cmake=cmake, icpx="")).stdout)[
        "synthesis"
    ]
    assert synthesis["resources"] == {"ALUT": 900, "FF": 2100, "RAM": 4, "DSP": 0, "MLAB": 12}
    assert synthesis["available"]["ALUT"] == 974400
    assert (synthesis["worst_loop_interval"], synthesis["deepest_loop_latency"], synthesis["clock_period"]) == (
        1,
        9,
        2.5,
    )
    log = (folder / ".hlsgen/synth.log").read_text()
    assert "--target report" in log
    assert "--target fpga_ip_export" in log


@pytest.mark.parametrize(
    ("backend", "advice"),
    [("vivado", "install Vivado HLS"), ("vitis", "vitis_hls or vitis-run"), ("oneapi", "FPGA support")],
)
def test_with_no_tool_it_says_what_to_install(tmp_path, install, backend, advice):
    result = cli("synth", convert(tmp_path / "p", backend=backend), env=install())
    assert result.exit_code == 2
    assert advice in result.stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'ERROR: [HLS 200-70] no part'; echo bye; exit 1", "failed: ERROR: [HLS 200-70] no part"),
        ("true", "left no report"),
    ],
)
def test_a_failing_tool(tmp_path, install, script, message):
    result = cli("synth", convert(tmp_path / "p"), env=install(vitis_hls=f"#!/bin/sh\n{script}\n"))
    assert result.exit_code == 1
    assert message in result.stderr
    assert "synth.log" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"io_type": "io_parallel"},
            "163,840 bits wide, and Vitis HLS takes at most 65,536 in a reshaped array; use io_stream",
        ),
        (
            {"io_type": "io_parallel", "backend": "vivado"},
            "partitions 10,240 elements, and Vivado HLS takes at most 4,096",
        ),
        ({"ports": {"x": {"lanes": 512}}}, "512 lanes, and Vitis HLS takes at most 4,096 bits.* `lanes` to 256"),
    ],
)
def test_conversion_warns_of_tool_limits(tmp_path, options, message):
    with pytest.warns(hlsgen.DesignWarning) as caught:
        hlsgen.convert(single(lambda x: x.T, (20, 512)), tmp_path, **options)
    assert any(re.search(message, str(each.message)) for each in caught)


@pytest.mark.parametrize(("shape", "type", "lanes"), [((4, 300), "fixed<12,4>", 150), ((4, 600), "int2", 300)])
def test_default_lanes_keep_within_the_word(tmp_path, shape, type, lanes):
    report = hlsgen.convert(single(lambda x: x[::-1], shape, type), tmp_path).report().to_dict()
    assert [port["lanes"] for port in report["ports"]] == [lanes, lanes]


def pragmas_in(folder):
    (folder / "empty").mkdir()
    for header in AMD_HEADERS.glob("*.h"):
        (folder / "empty" / header.name).touch()
    words = ["g++", "-E", "-D__SYNTHESIS__", "-Iempty", "firmware/myproject.cpp"]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout.splitlines()


def test_pragmas_of_a_free_running_design(tmp_path):
    pragmas = pragmas_in(convert(tmp_path, free_running=True))
    top = ["interface ap_ctrl_none port=return", "dataflow disable_start_propagation"]
    for pragma in [*top, "pipeline II=1 style=flp", "reset variable=self_is_built", "reset variable=ram off"]:
        assert f"#pragma HLS {pragma}" in pragmas


def test_a_kernel_of_one_trip_is_pipelined_as_a_function(tmp_path):
    hlsgen.convert(quantized_mlp(), tmp_path)
    lines = [line.strip() for line in pragmas_in(tmp_path) if line.strip() and not line.startswith("# ")]
    tasks = [at for at, line in enumerate(lines) if re.match(r"static void \w+_task\(", line)]
    assert [lines[at + 1] for at in tasks] == ["#pragma HLS pipeline II=1 style=flp"] * 3


@pytest.mark.parametrize(
    ("backend", "own"),
    [
        ("vivado", ["pipeline II=1", "data_pack variable=x", "resource variable=ram core=RAM_2P"]),
        (
            "vitis",
            [
                "pipeline II=1 style=flp",
                "aggregate variable=transpose_1 compact=bit",
                "bind_storage variable=ram type=ram_s2p",
            ],
        ),
    ],
)
def test_pragmas_as_the_tool_sees_them(tmp_path, backend, own):
    hlsgen.convert(single(lambda x: x.T.reshape(5, 7).T, (5, 7)), tmp_path, backend=backend, fifo_depth=9)
    pragmas = pragmas_in(tmp_path)
    shared = ["dataflow", "unroll", "interface axis port=x", "stream variable=transpose_1 depth=9"]
    for pragma in [*shared, *own, "dependence variable=ram inter RAW distance=ram_distance true"]:
        assert f"#pragma HLS {pragma}" in pragmas
