"""Damaged packets and pictures at `dma` and `video` inputs, in every simulator."""

import os
import re
import subprocess

import numpy as np
import pytest
from support import AMD_HEADERS, ROOT, edit, single
from support.board import DMA, to_packet
from support.cocotb_runner import run_cocotb
from support.damage import Traffic, video_beats

import hlsgen
from hlsgen.rtl.run import bench
from hlsgen.rtl.verilog import build_verilog
from hlsgen.store.contents import open_contents

FRAMES, HEIGHT = 60, 3
TRAFFIC = Traffic(FRAMES, frame_bytes=14, height=HEIGHT, line_beats=2, beat_bits=20)
MODES = {"calls": {"frames_per_call": 2}, "free": {"free_running": True}}


def convert(folder, **options):
    """The 7 numbers go backwards, and the picture upside down. A beat has 2 numbers, or 2 pixels of 10 bits."""
    x, v = hlsgen.Input("x", (7,), "int16"), hlsgen.Input("v", (HEIGHT, 4, 2), "uint5")
    packets, video = DMA | {"lanes": 2}, {"port_format": "video", "lanes": 4}
    ports = {"x": packets, "y": packets, "v": video, "w": video}
    return hlsgen.convert(hlsgen.Model([x, v], {"y": x[::-1], "w": v[::-1]}), folder, ports=ports, **options)


def check(frames, beats, *bad_frames):
    assert frames == [np.frombuffer(frame, "<i2")[::-1].tobytes() for frame in TRAFFIC.frames]
    assert beats == [data for lines in TRAFFIC.pictures for line in lines[::-1] for data in line]
    assert bad_frames == (TRAFFIC.bad_frames, TRAFFIC.bad_frames)


@pytest.mark.parametrize(("mode", "backend"), [("calls", "oneapi"), ("free", "vitis")])
def test_the_verilog_between_cocotbs_models(tmp_path, open_tools, mode, backend):
    verilog = convert(tmp_path, backend=backend, **MODES[mode]).verilog()
    for stalls in (0, 0.4):
        job = {"packets": TRAFFIC.packets, "beats": TRAFFIC.beats, "lines": FRAMES * HEIGHT, "stalls": stalls}
        frames, beats, *bad_frames = run_cocotb(verilog, "myproject", "benches.packets", tmp_path / "sim", **job)
        check(frames, [data for data, _, _ in beats], *bad_frames)
        assert [marks for _, *marks in beats] == [marks for _, *marks in video_beats([[0, 0]] * HEIGHT)] * FRAMES


def replay(project, compiler, calls, environment=None):
    """What the C++ makes of the traffic, in that many calls of its top function."""
    formats = re.findall(
        r"typedef (\S+_format<.*?>)::beat_t (\w)_beat", (project.path / "firmware/defines.h").read_text()
    )
    words = [*compiler, "-I.", *(f"-D{port.upper()}_FORMAT={spelling}" for spelling, port in formats)]
    run = {"cwd": project.path, "env": os.environ | (environment or {}), "capture_output": True, "text": True}
    done = subprocess.run([*words, ROOT / "tests/support/replay.cpp", "-o", "replay"], **run)
    assert done.returncode == 0, done.stderr[:3000]

    packets = [beat for packet in TRAFFIC.packets for beat in to_packet(packet, 4)]
    x = [(beat % (1 << 32), 0, beat >> 36, (beat >> 32 & 15).bit_count()) for beat in packets]
    v = [(*beat, 3) for beat in TRAFFIC.beats]
    numbers = [calls, FRAMES, len(x), *np.ravel(x), len(v), *np.ravel(v), 4 * FRAMES, 2 * HEIGHT * FRAMES]
    numbers += [TRAFFIC.bad_frames] * 2
    done = subprocess.run("./replay", input=" ".join(map(str, numbers)), timeout=120, **run)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-1000:]
    y, w, bad_frames = ([int(word) for word in line.split()] for line in done.stdout.splitlines()[:3])
    return [frame.tobytes()[:14] for frame in np.array(y, "<u4").reshape(-1, 4)], w, *bad_frames


@pytest.mark.parametrize(
    ("mode", "flags", "calls"),
    [
        ("calls", ["-DNNET_PORTABLE"], FRAMES // 2),
        ("free", ["-DNNET_PORTABLE"], 1),
        ("free", ["-DNNET_PORTABLE", "-DNNET_CLOCKED"], 2000),
        ("calls", ["-isystem", AMD_HEADERS], FRAMES // 2),
        ("free", ["-isystem", AMD_HEADERS], 2000),
    ],
    ids=["portable", "portable-free", "clocked", "amd", "amd-free"],
)
def test_c_simulation(tmp_path, mode, flags, calls):
    check(*replay(convert(tmp_path, backend="vivado", **MODES[mode]), ["g++", "-std=c++11", *flags], calls))


def test_the_emulator(tmp_path, emulator):
    project = convert(tmp_path, backend="oneapi", **MODES["calls"])
    header = tmp_path / "firmware/myproject.h"
    header.write_text(re.sub(r"(NNET_HOST_PIPE.*), \d+\)", r"\1, 1024)", header.read_text()))
    check(*replay(project, emulator.words, FRAMES // 2, emulator.environment))


def test_good_frames_keep_their_rate(tmp_path, open_tools):
    x, v = hlsgen.Input("x", (7,), "int16"), hlsgen.Input("v", (2, 2, 3), "uint8")
    ports = {"x": DMA | {"lanes": 2}, "y": DMA | {"lanes": 2}, "v": {"port_format": "video"}}
    project = hlsgen.convert(hlsgen.Model([x, v], {"y": x, "w": v}), tmp_path, ports=ports, free_running=True)
    assert project.verify(simulator="rtl").to_dict()["clocks"]["cycles_per_frame"] == 4
    assert project.report().to_dict()["cycles_per_frame"] == 4


def test_a_source_with_no_tlast(tmp_path, open_tools):
    project = hlsgen.convert(single(lambda x: x, (4,), "uint8"), tmp_path, lanes=1, framing="count", **DMA)
    assert "bad_frames" not in project.verilog().read_text() + (tmp_path / "firmware/myproject.h").read_text()
    run = bench.Bench(build_verilog(open_contents(tmp_path))).run({"x": range(8)}, {"y": 8}, bench.Traffic())
    assert [beat % 256 for beat in run.beats["y"]] == list(range(8))


def test_a_testbench_with_no_tlast_ends(tmp_path):
    project = hlsgen.convert(single(lambda x: x, (4,), "uint8"), tmp_path, lanes=1, **DMA)
    edit(tmp_path / "firmware/nnet_utils/sim/host.h", "mark(beat, is_first(b), is_last(b)", "mark(beat, false, false")
    with pytest.raises(hlsgen.ToolError, match="stream x was read while empty"):
        project.verify()


def test_framing_where_there_are_no_marks(tmp_path):
    model = single(lambda x: x, (4,))
    with pytest.raises(hlsgen.Error, match="port 'y': `framing` is for an input whose"):
        hlsgen.convert(model, tmp_path, ports={"y": {"framing": "count"}}, **DMA)
    with pytest.raises(hlsgen.Error, match="unknown framing 'mark'; did you mean 'marks'"):
        hlsgen.convert(model, tmp_path, framing="mark", **DMA)
    with pytest.warns(hlsgen.DesignWarning, match="'framing' has no effect"):
        hlsgen.convert(model, tmp_path, framing="count")
