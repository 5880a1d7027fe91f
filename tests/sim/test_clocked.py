import json
import re

import pytest
from support import cli, edit, single

import hlsgen


def skip_connection(x):
    return x + x.T


def test_figures_of_one_swap(tmp_path):
    report = hlsgen.convert(single(lambda x: x.T, (16, 24)), tmp_path, lanes=1).report().to_dict()
    lag = 15 * 23
    assert report["bound"] == {"cycles_per_frame": 384, "latency_cycles": lag + 384, "buffer_bits": lag * 16}
    assert report["latency_cycles"] == report["cycles_per_frame"] == lag + 4 + 384
    assert (report["buffer_bits"], report["fifo_bits"], report["fifos"]) == (384 * 16, 0, [])
    assert "one loop iteration counts as one clock" in report["note"]


def test_cycles_are_measured_on_the_firmware(tmp_path):
    project = hlsgen.convert(single(lambda x: x.T, (16, 24)), tmp_path)
    before = project.report().to_dict()
    edit(tmp_path / "firmware/parameters.h", "distance = 4;", "distance = 14;")
    after = project.report().to_dict()
    assert after["cycles_per_frame"] == before["cycles_per_frame"] + 10
    assert after["latency_cycles"] == before["latency_cycles"] + 10


def test_a_fork_gets_a_fifo_that_is_deep_enough_and_no_deeper(tmp_path):
    project = hlsgen.convert(single(skip_connection, (20, 20)), tmp_path, lanes=1, frames_per_call=8)
    report = project.report().to_dict()
    deep, *shallow = sorted(report["fifos"], key=lambda fifo: -fifo["depth"])
    assert 19 * 19 < deep["depth"] <= 19 * 19 + 4 + 2 * report["pipeline_depth"]
    assert max(fifo["depth"] for fifo in shallow) <= 8
    assert report["cycles_per_frame"] <= 400 + (19 * 19 + 8) / 8
    assert report["layers"] == project.report(check=True).to_dict()["layers"]
    for seed in range(3):
        assert project.report(stall_seed=seed).to_dict()["cycles_per_frame"] > 1.3 * report["cycles_per_frame"]


def test_a_forced_depth_that_deadlocks_is_refused_with_one_that_works(tmp_path):
    model = single(skip_connection, (12, 12))
    with pytest.raises(hlsgen.DeadlockError, match=r"layer '\w+' waits on full FIFO '\w+'") as refusal:
        hlsgen.convert(model, tmp_path / "p", lanes=1, fifo_depth=8)
    assert not (tmp_path / "p").exists()
    fifo, depth = re.search(r"FIFO '(\w+)' is forced to 8, and a depth of (\d+) works", str(refusal.value)).groups()
    with pytest.raises(hlsgen.DeadlockError):
        hlsgen.convert(model, tmp_path / "p", lanes=1, fifos={fifo: int(depth) - 1})
    project = hlsgen.convert(model, tmp_path / "p", lanes=1, fifos={fifo: depth})
    assert {each["name"]: each["depth"] for each in project.report().to_dict()["fifos"]}[fifo] == int(depth)
    edit(project.path / "firmware/myproject.cpp", f"{fifo}, {depth})", f"{fifo}, 4)")
    with pytest.raises(hlsgen.DeadlockError, match=f"a depth of \\d+ works.*waits on full FIFO '{fifo}'"):
        project.report()


def test_a_chain_converts_without_a_compiler_and_keeps_its_rate(tmp_path, monkeypatch):
    model = single(lambda x: x.sum(1).repeat(4, 1), (6, 4, 32, 2))
    with monkeypatch.context() as patch:
        patch.setenv("CXX", "no-such-compiler")
        project = hlsgen.convert(model, tmp_path, frames_per_call=16)
    report = project.report().to_dict()
    assert report["cycles_per_frame"] <= 1.05 * report["bound"]["cycles_per_frame"]
    tight = hlsgen.convert(model, tmp_path, frames_per_call=16, fifo_depth=2).report().to_dict()
    assert tight["cycles_per_frame"] > 1.3 * report["cycles_per_frame"]


LOAD = "NNET_UNROLL(i, lanes) beat[i] = ram[address][i];"
STORE = "NNET_UNROLL(i, lanes) ram[address][i] = given[i];"


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        (LOAD, LOAD * 2, "two reads of a RAM bank in one iteration"),
        (STORE, STORE * 2, "two writes to a RAM bank in one iteration"),
        (
            "NNET_DISTANCE(ram, CFG::flow::distance)",
            "NNET_DISTANCE(ram, 5)",
            "dependence nearer than the declared distance",
        ),
        ("self.flow.may_read()", "true", "read of a RAM word never written"),
        ("= self.reader.address()", "= self.reader.address() + 35", "access outside a RAM"),
        ("result.send(out);", "result.send(out); out.write(beat);", "two accesses to a stream"),
        ("in.read_nb(given)", "(!self.writer.address() || in.read_nb(given))", "stream not empty at the end"),
    ],
)
def test_each_hardware_rule_fires_on_a_broken_kernel(tmp_path, old, new, rule):
    project = hlsgen.convert(
        single(lambda x: x.transpose(1, 0, 2), (5, 7, 2)), tmp_path, layers={"y": {"kernel": "reorder"}}
    )
    edit(tmp_path / "firmware/nnet_utils/kernels/move/reorder.h", old, new)
    with pytest.raises(hlsgen.ToolError, match=rule):
        project.report(check=True)


def test_io_parallel_has_an_interval_and_no_timeline(tmp_path):
    report = hlsgen.convert(single(lambda x: x.T, (3, 5)), tmp_path, io_type="io_parallel").report()
    figures = report.to_dict()
    assert (figures["interval_cycles"], figures["latency_cycles"], figures["buffer_bits"]) == (1, 2, 0)
    assert [port["bits"] for port in figures["ports"]] == [240, 240]
    assert "interval asked" in str(report)
    assert "Timeline" not in report.to_html()


def test_report_command(tmp_path):
    project = hlsgen.convert(single(lambda x: x.T, (9, 64)), tmp_path / "p", lanes=3)
    shown = cli("report", project.path, "--html", tmp_path / "report.html").stdout
    assert re.search(r"y \*\s+swap\s+2 > 3", shown)
    assert "one loop iteration counts as one clock" in shown
    assert json.loads(cli("report", project.path, "--json").stdout) == project.report().to_dict()
    page = (tmp_path / "report.html").read_text()
    assert all(
        part in page for part in ("Dataflow", "Timeline", 'class="runs" x=', "one loop iteration counts as one clock")
    )
    assert not re.search(r"<script|<link|src=|href=|https?:", page)
