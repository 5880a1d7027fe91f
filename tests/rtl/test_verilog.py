"""The firmware as Verilog: every kernel, whole designs, and what the translator takes and refuses."""

import json
import os
import shutil

import numpy as np
import pytest
from support import ROOT, Cases, cli, concatenate, edit, node, onnx_model, single
from support.networks import quantized_cnn, quantized_mlp
from support.random_graphs import random_model, random_options

import hlsgen
from hlsgen.backend import find_backend
from hlsgen.errors import DeadlockError, ToolError
from hlsgen.rtl.run.bench import Bench, Traffic
from hlsgen.rtl.run.synthesis import synthesize
from hlsgen.rtl.verilog import build_verilog
from hlsgen.store.contents import open_contents

pytestmark = [pytest.mark.usefixtures("open_tools"), pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")]
RTL = {"simulator": "rtl"}
TRAFFIC = [Traffic(), Traffic(60, 0), Traffic(0, 60), Traffic(30, 30, seed=2, reset_at=37)]

KERNELS = {
    "swap": (lambda x: x.T, (16, 24)),
    "swap of odd sizes": (lambda x: x.T, (15, 21)),
    "reorder": (lambda x: x.transpose(1, 0, 2), (5, 7, 4)),
    "flip": (lambda x: x.flip(0), (9, 8)),
    "pad and slice": (lambda x: x.pad([(1, 2), (2, 2)], "reflect")[::2, 1:], (6, 8)),
    "repeat": (lambda x: x.take([0, 0, 1, 2, 2, 2, 3], 0), (4, 20)),
    "tile": (lambda x: x.tile((2, 2)), (5, 8)),
    "sum": (lambda x: x.sum(0), (7, 32)),
    "argmax": (lambda x: x.argmax(1), (8, 12)),
    "elementwise": (lambda x: (x * np.arange(-4, 4) + 3).clip(-99, 1000), (3, 8)),
    "fork and join": (lambda x: concatenate([x - x.max(1, keepdims=True), x * x], 1), (6, 8)),
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernels_equal_numpy_and_keep_the_reported_rate(tmp_path, name):
    cases = Cases()
    cases.add(*KERNELS[name])
    backend = "oneapi" if len(name) % 2 else "vitis"
    project = cases.convert(tmp_path, lanes=4, frames_per_call=2, backend=backend)
    cases.check(project, **RTL)
    clocks, reported = project.verify(samples=4, **RTL).clocks, project.report().to_dict()["call"]["cycles"]
    stages = sum(kernel.stages + 2 for kernel in build_verilog(open_contents(tmp_path)).summary.kernels)
    assert 0.97 * reported <= clocks["cycles_per_call"] <= 1.03 * reported + stages
    latency = project.report().to_dict()["latency_cycles"]
    assert 0.9 * latency <= clocks["latency_cycles"] <= 1.03 * latency + stages
    rest_between_calls = find_backend(backend).target.distance
    assert 2 * clocks["cycles_per_frame"] <= 1.03 * reported + max(stages, rest_between_calls)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HLSGEN_RANDOM_GRAPHS", "4"))))
def test_random_graphs(tmp_path, seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, layers=9)
    project = hlsgen.convert(model, tmp_path, **random_options(rng, model) | {"io_type": "io_stream"})
    assert project.verify(samples=2, seed=seed, **RTL).passed


@pytest.mark.parametrize("network", [quantized_mlp, quantized_cnn])
def test_quantized_networks(tmp_path, network):
    assert hlsgen.convert(network(), tmp_path, reuse_factor=8).verify(samples=2, **RTL).passed


def test_functions_and_floats(tmp_path):
    sigmoid = onnx_model([node("Sigmoid", "x")], {"x": (1, 12)})
    assert hlsgen.convert(sigmoid, tmp_path / "a", lanes=2, precision="fixed<10,4>").verify(samples=4, **RTL).passed
    largest = single(lambda x: x.T.max(1), (6, 4), "float32")
    assert hlsgen.convert(largest, tmp_path / "b", lanes=2).verify(samples=4, **RTL).passed


@pytest.mark.parametrize("backend", ["vitis", "oneapi"])
def test_io_parallel_is_a_pipeline_whose_depth_follows_the_clock(tmp_path, backend):
    a, b = hlsgen.Input("input", (4, 8), "fixed<12,4>"), hlsgen.Input("b", (8,), "uint8")
    model, latencies = hlsgen.Model([a, b], {"output": (a * b).mean(1), "flipped": b.flip(0)}), []
    for period in (5, 40):
        project = hlsgen.convert(model, tmp_path, backend=backend, io_type="io_parallel", clock_period=period)
        clocks = project.verify(**RTL).clocks
        assert clocks["cycles_per_frame"] == 1
        latencies.append(clocks["first_beat_cycles"])
    assert latencies[0] > latencies[1] >= 1
    assert "output wire flipped_ap_vld" in project.verilog().read_text()


def test_the_commands_and_the_cache(tmp_path):
    project = hlsgen.convert(single(lambda x: x.T, (32, 32)), tmp_path, lanes=2, project_name="turn")
    path = project.verilog()
    assert cli("verilog", tmp_path).stdout == f"{path}\n"
    for pin in ("module turn (", "ap_clk", "ap_rst_n", "[31:0] x_TDATA", "x_TVALID", "x_TREADY", "[31:0] y_TDATA"):
        assert pin in path.read_text()
    made = path.stat().st_mtime_ns
    assert "with and without stalls" in cli("csim", tmp_path, "--simulator", "rtl", "--samples", 2).stdout
    assert "MHz by nextpnr on a Lattice ECP5" in cli("synth", tmp_path, "--tool", "open").stdout
    figures = json.loads(cli("synth", tmp_path, "--tool", "open", "--json").stdout)["synthesis"]
    assert figures["bram18"] >= 1 and figures["dsp"] == 0 and 30 < figures["lut"] < 600 and figures["mhz"] > 120
    assert figures["lut"] == sum(kernel["lut"] for kernel in figures["kernels"])
    assert figures["critical_path"] in (path.parent / "synth.log").read_text()
    assert path.stat().st_mtime_ns == made
    assert "did you mean 'open'" in cli("synth", tmp_path, "--tool", "opn").stderr
    assert "for the vendor's tool" in cli("synth", tmp_path, "--tool", "open", "--cosim").stderr


def test_kernels_have_the_names_that_the_report_gives_them(tmp_path):
    project = hlsgen.convert(single(lambda x: x.T, (4, 4), "uint8"), tmp_path, lanes=2, port_format="dma")
    names = [kernel["name"] for kernel in synthesize(open_contents(tmp_path), place=False)["kernels"]]
    assert names[:-1] == [layer["identifier"] for layer in project.report().to_dict()["layers"]]
    assert len(set(names)) == len(names) > 3


def test_the_verilog_follows_the_cpp(tmp_path):
    project = hlsgen.convert(single(lambda x: x + 77, (4,)), tmp_path)
    assert project.verify(**RTL).passed
    edit(tmp_path / "firmware/parameters.h", "77", "78")
    with pytest.raises(hlsgen.MismatchError):
        project.verify(**RTL)


@pytest.mark.parametrize("archive", ["project-1", "project-1-quantized", "project-2"])
def test_an_older_project_gets_todays_firmware_unless_it_was_edited(tmp_path, archive):
    shutil.unpack_archive(ROOT / f"tests/data/formats/{archive}.tar.gz", tmp_path, filter="data")
    stored = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    project = hlsgen.load(next(tmp_path.rglob("hlsgen.json")).parent)
    assert project.verify(samples=2, **RTL).passed
    assert stored == {path: path.read_bytes() for path in stored}
    edited = project.path / "firmware/parameters.h"
    edited.write_text(text := edited.read_text() + "// mine\n")
    with pytest.raises(hlsgen.Error, match=r"lack your edit of firmware/parameters.h; convert the model into a new"):
        project.verilog()
    assert edited.read_text() == text


def test_a_missing_tool_names_its_installer(tmp_path, monkeypatch):
    project = hlsgen.convert(single(lambda x: x.T, (4, 4)), tmp_path / "project")
    for variable in ("PATH", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(hlsgen.Error, match=r"clang\+\+-16 was not found; .* scripts/install-open-tools"):
        project.verilog()


def by_hand(folder, body, before="", depth=None):
    """A design of one kernel on bytes, written here. With `depth`, a FIFO and a plain copy follow it."""
    hlsgen.convert(single(lambda x: x, (2,), "uint8"), folder, lanes=1)
    calls = f"NNET_FIFO(y_beat, z, {depth}) kernel(z, x); forward(y, z);" if depth else "kernel(y, x);"
    (folder / "firmware/myproject.cpp").write_text(f"""
        #include "myproject.h"
        typedef nnet::stream<x_beat> bytes;
        NNET_INLINE int take(bytes &in) {{ return nnet::code(in.read()[0]); }}
        NNET_INLINE void give(bytes &out, int value) {{ x_beat b; b[0] = nnet::make<x_type>(value); out.write(b); }}
        {before}
        NNET_KERNEL void kernel(bytes &out, bytes &in) {{ {body} }}
        NNET_KERNEL void forward(bytes &out, bytes &in) {{ NNET_EACH_CLOCK(true) out.write(in.read()); }}
        void myproject(bytes &x, bytes &y) {{ NNET_STREAM_PORT(x) NNET_STREAM_PORT(y) {calls} }}
    """)
    return build_verilog(open_contents(folder))


BYTES = np.random.default_rng(0).integers(0, 256, 192).tolist()
REVERSES_BLOCKS_OF_16 = """
    struct counts { int written, read, seen[4]; counts() : written(0), read(0), seen() {} };
    NNET_RAM(x_type, ram, 1, 64)
    NNET_RAM(x_type, unused, 1, 1)
    NNET_STATE(counts, own)
    NNET_EACH_CLOCK(true) {
        NNET_PIPELINE
        NNET_DISTANCE(ram, 4)
        const bool room = ((own.written - own.read) & 63) < 40, whole = own.seen[3] / 16 != own.read / 16;
        NNET_UNROLL(i, 3) own.seen[3 - i] = own.seen[2 - i];
        own.seen[0] = own.written;
        x_beat beat;
        if (room && in.read_nb(beat)) {
            ram[own.written][0] = beat[0];
            own.written = (own.written + 1) & 63;
        }
        if (!whole) continue;
        give(out, nnet::code(x_type(ram[own.read ^ 15][0])));
        own.read = (own.read + 1) & 63;
    }
"""


@pytest.mark.parametrize(("depth", "simulator"), [(2, "icarus"), (5, "icarus"), (70, "verilator")])
def test_a_polling_kernel_under_any_traffic(tmp_path, depth, simulator):
    bench = Bench(by_hand(tmp_path, REVERSES_BLOCKS_OF_16, depth=depth), simulator=simulator)
    for traffic in [*TRAFFIC, Traffic(0, 90)]:
        run = bench.run({"x": BYTES}, {"y": len(BYTES)}, traffic)
        assert run.beats["y"] == np.reshape(BYTES, (-1, 16))[:, ::-1].ravel().tolist()
        if traffic == Traffic():
            assert set(np.diff(run.clocks["y"])) == {1}
    with pytest.raises(DeadlockError, match="16 of 20 beats at y"):
        bench.run({"x": BYTES[:20]}, {"y": 20}, Traffic(), patience=200)


@pytest.mark.parametrize("depth", [1, 3, 64, 65, 128])
def test_a_fifo_holds_as_many_beats_as_its_depth(tmp_path, depth):
    design = by_hand(tmp_path, "NNET_EACH_CLOCK(true) give(out, take(in));", depth=depth)
    run = Bench(design).run({"x": BYTES}, {"y": len(BYTES)}, Traffic(0, 95))
    assert run.beats["y"] == BYTES
    held = np.arange(1, len(BYTES) + 1) - np.searchsorted(run.clocks["y"], run.clocks["x"], "right")
    assert held.max() == depth + 1  # and one in the port's register


def test_tables_a_slow_recurrence_and_a_restart(tmp_path):
    rng = np.random.default_rng(1)
    limits, jumps = np.sort(rng.integers(0, 256, (3, 127))), rng.permutation(200)
    wide = rng.integers(-(2**15), 2**15, 2048)
    braced = [json.dumps(x.tolist()).replace("[", "{").replace("]", "}") for x in (limits, jumps, wide)]
    tables = "static const short limits[3][127] = {}, jumps[200] = {}, wide[2048] = {};".format(*braced)
    body = """
        int row = 0, place = 0, done = 0;
        unsigned hash = 1;
        NNET_EACH_CLOCK(done < 48) {
            if (!nnet::arrived(in)) continue;
            const int x = take(in);
            int reached = 0;
            NNET_UNROLL(level, 7) {
                const int step = 64 >> level;
                if (x >= limits[row][reached + step - 1]) reached += step;
            }
            hash = (hash * hash + x) % 1009;
            give(out, reached + place + hash + (wide[8 * x + row] >> 7) + (x - 100) / 7);
            row = row == 2 ? 0 : row + 1, place = jumps[place], done++;
        }
    """
    expected = []
    for call in np.reshape(BYTES, (-1, 48)):
        place, hash = 0, 1
        for at, x in enumerate(call):
            hash = (hash * hash + x) % 1009
            total = (x >= limits[at % 3]).sum() + place + hash + (wide[8 * x + at % 3] >> 7) + int((x - 100) / 7)
            expected.append(total % 256)
            place = jumps[place]
    bench = Bench(by_hand(tmp_path, body, tables))
    for traffic in TRAFFIC:
        assert bench.run({"x": BYTES}, {"y": len(BYTES)}, traffic).beats["y"] == expected


def test_a_large_table_is_block_ram_and_counters_are_narrow(tmp_path):
    entries = ", ".join(map(str, np.random.default_rng(0).integers(0, 256, 2048)))
    body = "long long t = 0; NNET_EACH_CLOCK(t < 2048) give(out, table[t++] ^ take(in));"
    by_hand(tmp_path, body, f"static const unsigned char table[] = {{{entries}}};")
    figures = synthesize(open_contents(tmp_path), place=False)
    assert (figures["bram18"], figures["mhz"]) == (1, None)
    assert figures["ff"] < 60 and figures["lut"] < 60


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("NNET_EACH_CLOCK(true) give(out, take(in) + take(in));", "reads x twice in one iteration, .* II=1"),
        ("NNET_EACH_CLOCK(true) for (int n = take(in); n > 0; n--) give(out, n);", "second loop .* II=1"),
        ("NNET_EACH_CLOCK(true) give(out, int(take(in) * 0.3f));", "the translator lacks"),
        ("int a[4] = {}; NNET_EACH_CLOCK(true) give(out, a[take(in) & 3]++);", "local array .* NNET_SELECT"),
        ("static int n; NNET_EACH_CLOCK(true) give(out, n += take(in));", "static variable"),
        ("const int n = take(in); NNET_EACH_CLOCK(true) give(out, n);", "before its loop"),
        (
            "NNET_RAM(x_type, ram, 1, 256) int at = 0; NNET_EACH_CLOCK(true) {"
            "give(out, at = nnet::code(x_type(ram[at][0]))); ram[1][0] = in.read()[0]; }",
            "address of ram depends on the word .* II=1",
        ),
    ],
)
def test_refusals_name_the_kernel(tmp_path, body, message):
    with pytest.raises(hlsgen.Error, match=f"kernel 'y': .*{message}"):
        by_hand(tmp_path, body)


def test_two_writes_that_only_sometimes_meet_stop_the_simulation(tmp_path):
    body = "NNET_EACH_CLOCK(true) { const int x = take(in); if (x & 1) give(out, 1); if (x & 2) give(out, 2); }"
    bench = Bench(by_hand(tmp_path, body))
    assert bench.run({"x": [1, 0, 2]}, {"y": 2}, Traffic()).beats["y"] == [1, 2]
    with pytest.raises(ToolError, match="writes y twice in one iteration"):
        bench.run({"x": [1, 3]}, {"y": 3}, Traffic())


def test_the_testbench_sees_a_broken_handshake(tmp_path):
    design = by_hand(tmp_path, "NNET_EACH_CLOCK(true) give(out, take(in));")
    edit(design.path, "if (room) data <= tail;", "data <= tail;")
    with pytest.raises(ToolError, match=r"y changed at clock \d+, before its beat was taken"):
        Bench(design).run({"x": BYTES}, {"y": len(BYTES)}, Traffic(0, 50))


@pytest.mark.parametrize(("gated", "fault"), [("x_ap_pop && ap_rst_n", "x is ready"), ("full && !rst", "y is valid")])
def test_no_beat_passes_in_reset_behind_a_running_source(tmp_path, gated, fault):
    design = by_hand(tmp_path, "NNET_EACH_CLOCK(true) give(out, take(in));")
    traffic = {"x": BYTES}, {"y": len(BYTES)}, Traffic(reset_at=20)
    assert Bench(design).run(*traffic).beats["y"] == BYTES
    edit(design.path, gated, gated.split()[0])
    (design.folder / "icarus").unlink()
    with pytest.raises(ToolError, match=f"{fault} during the reset"):
        Bench(design).run(*traffic)
