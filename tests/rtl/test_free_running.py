"""Free-running designs as Verilog: their rate and latency, a frame alone, any traffic, and a reset."""

import numpy as np
import pytest
from support import Cases, concatenate, random_values, single

import hlsgen
from hlsgen.rtl.run.bench import Bench, Traffic
from hlsgen.rtl.run.simulator import RtlSimulator, to_beats
from hlsgen.rtl.verilog import build_verilog
from hlsgen.store.contents import open_contents

pytestmark = pytest.mark.usefixtures("open_tools")
STALLS = [Traffic(70, 0), Traffic(0, 70), Traffic(40, 40, seed=2, spell=5), Traffic(50, 50, seed=3, spell=150)]
RESETS = [Traffic(reset_at=3), Traffic(reset_at=29), Traffic(20, 60, reset_at=131)]


@pytest.mark.parametrize(
    ("shape", "options"), [((64, 64), {"lanes": 16}), ((24, 40), {"lanes": 4, "port_format": "dma"})], ids=str
)
def test_a_swap_moves_a_beat_in_every_clock(tmp_path, shape, options):
    project = hlsgen.convert(single(lambda x: x.T, shape), tmp_path, free_running=True, **options)
    lanes, frames = options["lanes"], 5
    sources = np.arange(np.prod(shape)).reshape(shape).T.reshape(-1, lanes)
    beats = len(sources)
    latency = (sources.max(1) // lanes - np.arange(beats)).max() + beats

    x = random_values(np.random.default_rng(0), (frames, *shape), "int16")
    contents = open_contents(tmp_path)
    bench, (port,) = Bench(build_verilog(contents)), (each for each in contents.manifest.channels if each.port == "x")
    run = bench.run({"x": RtlSimulator(contents).beats_of(port, x)}, {"y": frames * beats}, Traffic())
    assert [beat % (1 << 16 * lanes) for beat in run.beats["y"]] == to_beats(x.mT.reshape(-1, lanes), 16)
    frame_ends, report = run.clocks["y"][beats - 1 :: beats], project.report().to_dict()
    for cycles in (np.diff(frame_ends).max(), report["cycles_per_frame"]):
        assert beats <= cycles <= 1.02 * beats
    for cycles in (frame_ends[0] + 1 - run.clocks["x"][0], report["latency_cycles"]):
        assert latency <= cycles <= 1.05 * latency + 16


@pytest.fixture(scope="module")
def branches(tmp_path_factory):
    """Graphs that fork and join, around each kind of kernel that keeps state."""
    cases, dma = Cases(), {"port_format": "dma"}
    cases.add(lambda x: x.T + x, (8, 8))
    cases.add(lambda x: concatenate([x - x.max(0, keepdims=True), x.flip(0)], 0), (5, 4))
    cases.add(lambda a, b: a.T.pad(((1, 0), (0, 2))) - b, (5, 7), (8, 7), port=dma, result_port=dma)
    project = cases.convert(tmp_path_factory.mktemp("branches"), free_running=True, lanes=2)
    rng = np.random.default_rng(0)
    x = {name: random_values(rng, (5, *shape), "int16") for name, shape in project.input_shapes.items()}

    def check(frames, traffic):
        given = {name: values[:frames] for name, values in x.items()}
        results = RtlSimulator(open_contents(project.path), traffic=traffic).run(given)
        for name, expected in project.golden(given).items():
            np.testing.assert_array_equal(results[name], expected, err_msg=name)

    return check


@pytest.mark.parametrize("frames", [1, 2])
def test_the_last_frame_comes_out_with_none_behind_it(branches, frames):
    branches(frames, Traffic())


@pytest.mark.parametrize("traffic", STALLS, ids=str)
def test_gaps_and_back_pressure(branches, traffic):
    branches(5, traffic)


@pytest.mark.parametrize("traffic", RESETS, ids=str)
def test_a_reset_in_mid_frame(branches, traffic):
    branches(3, traffic)


def test_a_spell_is_a_long_pause(tmp_path):
    hlsgen.convert(single(lambda x: x, (4, 1)), tmp_path, free_running=True)
    bench = Bench(build_verilog(open_contents(tmp_path)))
    for traffic in (Traffic(50, 0, spell=40), Traffic(0, 50, spell=40)):
        steps = np.diff(bench.run({"x": range(400)}, {"y": 400}, traffic).clocks["y"])
        assert steps.max() > 40 and np.median(steps) == 1
