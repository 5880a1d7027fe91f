"""State across frames, against loops in numpy and onnxruntime."""

import numpy as np
import pytest
from support import BACKENDS, cli, make, node, onnx_model, planned, run_onnxruntime

import hlsgen
from hlsgen import DesignWarning, Error, Input, Model
from hlsgen.rtl.run.bench import Traffic
from hlsgen.rtl.run.simulator import RtlSimulator


def several_states():
    """A difference, a peak hold, a line of three frames, and a state that is written long before it is read."""
    x = Input("x", (6, 4), "int8")
    last, peak, line, early = Input("last", (6, 4)), Input("peak", 4), Input("line", (3, 4)), Input("early", (6, 4))
    longer = hlsgen.concatenate([line, x[:1]])
    held = hlsgen.concatenate([x, peak[None]]).max(0)
    outputs = {"change": x - last, "held": held, "sum": longer.sum(0), "late": x.flip(0) + early}
    nexts = {"last": x, "peak": held, "line": longer[1:], "early": x}
    model = Model([x, last, peak, line, early], outputs | {f"next_{name}": y for name, y in nexts.items()})
    return model, {"state": {f"next_{name}": name for name in nexts}, "free_running": True}


def expected_of(x):
    x = x.astype(int)
    before, rows = np.concatenate([0 * x[:1], x[:-1]]), np.pad(x[:, 0], [(3, 0), (0, 0)])
    sums = sum(rows[at : at + len(x)] for at in range(4))
    held = np.maximum.accumulate(x.max(1).clip(0))
    return {"change": x - before, "held": held, "sum": sums, "late": x[:, ::-1] + before}


FRAMES = (np.random.default_rng(0).integers(-128, 128, (11, 6, 4)) * np.linspace(0.1, 1, 11)[:, None, None]).astype(
    "i1"
)


@pytest.mark.parametrize("backend", BACKENDS)
def test_samples_are_consecutive_frames(tmp_path, vendor, backend):
    model, options = several_states()
    project = hlsgen.convert(model, tmp_path, backend=backend, lanes=2, **options)
    assert list(project.input_shapes) == ["x"]
    assert list(project.output_shapes) == ["change", "held", "sum", "late"]
    np.testing.assert_equal(hlsgen.load(tmp_path).golden(FRAMES), expected_of(FRAMES))
    for frames in (FRAMES, FRAMES[3:5]):  # each run starts from zeros
        np.testing.assert_equal(project.predict(frames), expected_of(frames))
    if backend != "vitis":
        np.testing.assert_equal(project.predict(FRAMES, **vendor(backend)), expected_of(FRAMES))


def test_exact_states_get_the_types_of_their_values_and_pass_every_check(tmp_path):
    model, options = several_states()
    project = hlsgen.convert(model, tmp_path, **options)
    assert project.verify().source is None
    report = project.report(check=True, stall_seed=1)
    depths = {fifo["name"]: fifo["bits"] // fifo["depth"] for fifo in report.to_dict()["fifos"]}
    assert depths["last_next"] == depths["line_next"] == 4 * 8
    assert "last_last" in report.to_html()
    assert "PASS" in make(tmp_path).stdout


def test_a_reset_clears_the_state_of_the_verilog(tmp_path, open_tools):
    model, options = several_states()
    project = hlsgen.convert(model, tmp_path, **options)
    project.verify(simulator="rtl")
    simulator = RtlSimulator(project._contents, traffic=Traffic(gaps=20, back_pressure=40, reset_at=70))
    np.testing.assert_equal(simulator.run({"x": FRAMES}), expected_of(FRAMES))


def accumulator(step, type=None, given="int8", shape=(16, 8)):
    x, total = Input("x", shape, given), Input("total", shape, type)
    y = step(total, x)
    return Model([x, total], {"y": y, "next": y}), {"state": {"next": "total"}, "free_running": True}


def test_an_accumulator_keeps_the_rate_and_stores_one_frame(tmp_path):
    model, options = accumulator(lambda total, x: (total + x).clip(-999, 999), "int11", shape=(256, 8))
    figures = hlsgen.convert(model, tmp_path, lanes=2, **options).report().to_dict()
    assert figures["cycles_per_frame"] == 1024
    assert figures["buffer_bits"] + figures["fifo_bits"] < 1.1 * 256 * 8 * 11


def test_a_declared_type_neither_wraps_nor_truncates(tmp_path):
    model, options = accumulator(lambda total, x: total + x, "int10", shape=4)
    with pytest.warns(DesignWarning, match="state 'total' may outgrow its type, int10"):
        project = hlsgen.convert(model, tmp_path, **options)
    x = np.full((7, 4), 100)
    np.testing.assert_array_equal(project.predict(x[:5]), x[:5].cumsum(0))
    for run in (project.predict, project.golden):
        with pytest.raises(Error, match=r"state 'total': .* outgrow its type, int10"):
            run(x)
    model, options = accumulator(lambda total, x: total * 0.875 + x, "fixed<14,12>", shape=64)
    x = np.random.default_rng(0).integers(-100, 101, (400, 64))
    y = hlsgen.convert(model, tmp_path, **options).golden(x)
    assert abs(np.mean(y[1:] - x[1:] - 0.875 * y[:-1])) < 0.005  # truncation would give 0.1


def test_a_sum_with_no_bound_is_exact_until_it_is_refused(tmp_path):
    model, options = accumulator(lambda total, x: total + x, shape=4)
    with pytest.warns(DesignWarning, match="state 'total' keeps growing"):
        project = hlsgen.convert(model, tmp_path, **options)
    x = np.full((20_000, 4), 127)
    np.testing.assert_array_equal(project.predict(x[:1000]), x[:1000].cumsum(0))
    with pytest.raises(Error, match="outgrow its type"):
        project.predict(x)


def test_a_slow_average_of_floats_does_not_drift(tmp_path):
    model, options = accumulator(lambda mean, x: mean * 0.998 + x * 0.002, given=None, shape=4)
    x = np.random.default_rng(0).uniform(0, 1, (4000, 4))
    y, mean = hlsgen.convert(model, tmp_path, **options).predict(x), np.zeros(4)
    for frame, got in zip(x, y, strict=True):
        mean = 0.998 * mean + 0.002 * frame
        assert np.abs(got - mean).max() < 0.005


def test_an_lstm_runs_one_step_a_frame(tmp_path):
    rng = np.random.default_rng(0)
    weights = {"w": rng.uniform(-1, 1, (1, 16, 3)), "r": rng.uniform(-1, 1, (1, 16, 4))}
    step = node("LSTM", ["x", "w", "r", "", "", "h", "c"], "y h_next c_next", hidden_size=4)
    shapes = {"x": (1, 1, 3), "h": (1, 1, 4), "c": (1, 1, 4)}
    model = onnx_model([step], shapes, ("y", "h_next", "c_next"), weights)
    project = hlsgen.convert(model, tmp_path, state={"h_next": "h", "c_next": "c"}, free_running=True)
    x = rng.uniform(-1, 1, (200, 1, 3)).astype(np.float32)
    whole = onnx_model([node("LSTM", "x w r", hidden_size=4)], {"x": x.shape}, constants=weights)
    np.testing.assert_allclose(
        project.predict(x), run_onnxruntime(whole, {"x": x})["y"][:, None].squeeze(1), atol=0.008
    )
    assert project.verify(x).source["max_error"] < 0.008


def test_yaml_and_the_command_line(tmp_path):
    (tmp_path / "m.yaml").write_text(
        "version: 1\ninputs: {x: {shape: [4], type: uint8}, last: {shape: [4]}}\n"
        "layers: [{name: y, op: subtract, inputs: [x, last]}]\noutputs: {y: y, kept: x}\n"
    )
    words = ("csim", tmp_path / "m.yaml", "-o", tmp_path / "p", "--state", "kept=last")
    assert "set `free_running`" in cli(*words).output
    assert "PASS" in cli(*words, "--free-running").output


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"free_running": False, "io_type": "io_parallel"}, "`free_running` with io_stream"),
        ({"state": {"total": "next"}}, "unknown input 'next'.*output: input"),
        ({"state": {"nxt": "total"}}, "did you mean 'next'"),
        ({"state": {"next": "total", "y": "total"}}, "2 outputs are fed back"),
        ({"state": {"next": "total", "y": "x"}}, "no input port"),
        ({"fifos": {"total_next": 3}}, "holds a state"),
    ],
)
def test_refusals(changes, message):
    model, options = accumulator(lambda total, x: (total + x).astype("int16"), "int16")
    with pytest.raises(Error, match=message):
        planned(model, **options | changes)
