"""Rate, width, storage and latency on hard shapes. Every limit is worked out here, from the job alone."""

import math

import numpy as np
import onnx
import pytest
from support import EXPORTS, Cases, Reference, node, onnx_model, planned, single, stored_bits
from support.shapes import LARGE, SMALL

import hlsgen

JOBS = SMALL | LARGE
BITS = 16


def beats_of(shape, lanes, is_dense):
    """The beat of each element of a port."""
    row = math.prod(shape) if is_dense else shape[-1]
    rows, places = np.divmod(np.arange(math.prod(shape)), row)
    return rows * math.ceil(row / lanes) + places // lanes


def port_beats(job, lanes):
    result = job.function(np.zeros(job.shape, np.int8).view(Reference))
    is_dense = job.options().get("packing") == "dense"
    return [beats_of(shape, own, is_dense) for shape, own in zip((job.shape, result.shape), lanes, strict=True)]


@pytest.mark.parametrize("name", JOBS)
def test_the_plan_keeps_the_rate_within_its_width_and_storage(name):
    job = JOBS[name]
    design = planned(single(job.function, job.shape), free_running=True, **job.options())
    lanes = [port.channel.lanes for port in design.inputs + design.outputs]
    limit = max(beats[-1] + 1 for beats in port_beats(job, lanes))
    assert max(layer.trips for layer in design.layers) <= 1.1 * limit
    assert max(channel.lanes for layer in design.layers for channel in layer.outputs) <= 4 * max(lanes)
    if job.blocks is not None:
        assert stored_bits(design) <= BITS * (job.blocks * math.prod(job.shape) + 64 * max(lanes))


@pytest.mark.parametrize("mode", [{"free_running": True}, {"frames_per_call": 2, "backend": "oneapi"}])
def test_hard_shapes_equal_numpy_and_keep_the_hardware_rules(tmp_path, mode):
    cases = Cases()
    for job in list(SMALL.values())[:: 2 if "free_running" in mode else -5]:
        port = job.lanes and {"lanes": job.lanes, "packing": "rows" if job.padded_rows else "dense"}
        cases.add(job.function, job.shape, port=port, result_port=port)
    project = cases.convert(tmp_path, **mode)
    cases.check(project, samples=6)
    assert project.report(check=True, stall_seed=1).to_dict()["checked"]


@pytest.mark.parametrize(
    "name", ["swap of 61 x 67", "swap of 37 x 263", "flip of 61 x 67", "pixel shuffle", "LTE interleaver"]
)
def test_simulated_rate_and_latency_beside_their_limits(tmp_path, name):
    job = SMALL[name]
    project = hlsgen.convert(single(job.function, job.shape), tmp_path, free_running=True, **job.options())
    report = project.report().to_dict()
    given, taken = port_beats(job, [port["lanes"] for port in report["ports"]])
    sources = job.function(np.arange(given.size).reshape(job.shape).view(Reference)).ravel()
    cycles, latency = max(given[-1], taken[-1]) + 1, (given[sources] - taken).max() + taken[-1] + 1
    assert (report["bound"]["cycles_per_frame"], report["bound"]["latency_cycles"]) == (cycles, latency)
    assert cycles <= report["cycles_per_frame"] <= 1.1 * cycles
    assert latency <= report["latency_cycles"] <= 1.1 * latency + 32


@pytest.mark.parametrize(
    ("shape", "lanes", "function"),
    [
        ((5, 64, 3, 17), 1, lambda x: x.transpose(1, 2, 0, 3).take([2, 0, 1], 1)),
        ((128, 4, 2, 128), 2, lambda x: x.roll(75, 3)[:, :, :1].flip(0)),
    ],
)
def test_bursts_on_both_sides_of_a_ram_keep_the_rate(tmp_path, shape, lanes, function):
    project = hlsgen.convert(single(function, shape), tmp_path, lanes=lanes, packing="dense", free_running=True)
    input_beats = math.prod(shape) // lanes
    assert input_beats <= project.report().to_dict()["cycles_per_frame"] <= 1.1 * input_beats


@pytest.mark.parametrize(
    ("shape", "options", "function"),
    [
        ((7, 128, 197), {"ports": {name: {"lanes": 4} for name in "xy"}}, lambda x: x[:, :, 45:134]),
        ((2, 131, 101), {"lanes": 3, "packing": "dense"}, lambda x: x[:, :, 7:53]),
    ],
)
def test_a_slice_and_a_pad_store_no_rows(tmp_path, shape, options, function):
    model = single(lambda x: function(x).pad([(0, 0), (11, 14), (0, 0)]), shape)
    report = hlsgen.convert(model, tmp_path, free_running=True, **options).report().to_dict()
    port = report["ports"][0]
    assert report["cycles_per_frame"] <= 1.1 * port["beats"]
    assert report["buffer_bits"] + report["fifo_bits"] <= 2 * 64 * port["lanes"] * BITS


@pytest.mark.parametrize("mode", [{"free_running": True}, {}])
@pytest.mark.parametrize(("border", "kind"), [((2, 2), "reflect"), ((3, 0), "symmetric"), ((1, 3), "reflect")])
def test_a_mirrored_pad_stores_only_the_rows_near_it(tmp_path, border, kind, mode):
    widths, shape = [(0, 0), border, (0, 0), (0, 0)], (2, 29, 101, 3)
    project = hlsgen.convert(single(lambda x: x.pad(widths, kind), shape), tmp_path, **mode)
    x = np.random.default_rng(0).integers(-99, 99, (3, *shape))
    assert np.array_equal(project.predict(x), np.pad(x, [(0, 0), *widths], kind))
    report = project.report(check=True).to_dict()
    assert report["buffer_bits"] + report["fifo_bits"] <= (2 * max(border) * 101 + 64) * 3 * BITS
    assert report["interval_cycles"] <= 1.1 * 2 * (29 + sum(border)) * 101
    assert not mode or report["cycles_per_frame"] <= 1.1 * 2 * (29 + sum(border)) * 101


def test_a_mirrored_pad_of_a_long_signal_stores_no_frame(tmp_path):
    model = single(lambda x: x.pad(6, "reflect"), (20_000,))
    report = hlsgen.convert(model, tmp_path, lanes=4, free_running=True).report().to_dict()
    assert report["cycles_per_frame"] <= 1.1 * 20_012 / 4
    assert report["buffer_bits"] + report["fifo_bits"] <= 3 * 64 * 4 * BITS


def test_the_storage_limit_is_the_most_that_must_be_held(tmp_path):
    report = hlsgen.convert(single(lambda x: x.transpose(2, 0, 1), (32, 32, 16)), tmp_path).report().to_dict()
    all_planes_but_the_first = 32 * 32 * 15 * BITS
    assert report["bound"]["buffer_bits"] == all_planes_but_the_first


def test_a_broadcast_product_stores_only_its_skip():
    design = planned(onnx.load(EXPORTS / "networks/se56.dynamo.onnx"), channels_last=True, free_running=True)
    assert stored_bits(design) <= 1.1 * 56 * 56 * 96 * BITS


def test_softmax_over_channels_holds_a_few_pixels():
    model = onnx_model([node("Softmax", "x", axis=1)], {"x": (1, 8, 32, 32)})
    design = planned(model, channels_last=True, free_running=True)
    assert max(layer.trips for layer in design.layers) == 32 * 32
    assert stored_bits(design) <= 0.2 * 8 * 32 * 32 * BITS


def test_a_layer_that_is_far_off_the_rate_is_named():
    with pytest.warns(hlsgen.DesignWarning, match="layer 'y' takes 768 clocks a frame, where the limit is 96; change"):
        planned(single(lambda x: x.T, (24, 32)), lanes=8, layers={"y": {"lanes": 1}})
