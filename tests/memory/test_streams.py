"""Blocks, long FIFOs and states of streams that go through scratch memory."""

import math

import numpy as np
import pytest
from support import Cases, planned, single, stored_bits
from support.memory import OUTSIDE, TYPES, random_move

import hlsgen


def traffic(project):
    figures = project.report(check=True).to_dict()["external_memory"]
    return figures["read_bytes_per_frame"], figures["written_bytes_per_frame"]


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, {"memory_bits": 64, "lanes": 2, "burst_bytes": 64, "free_running": True}),
        (1, {"memory_bits": 256, "lanes": 4, "packing": "dense", "frames_per_call": 2, "backend": "oneapi"}),
    ],
)
def test_random_moves_equal_numpy(tmp_path, seed, options):
    rng, cases = np.random.default_rng(seed), Cases()
    for _ in range(3):
        cases.add(*random_move(rng), type=str(rng.choice(TYPES)))
    report = cases.run(tmp_path, layers={"*": OUTSIDE}, **options)
    assert [layer["kernel"] for layer in report["layers"]].count("ring") >= 3


def test_a_turn_goes_through_memory_once_and_frames_overlap(tmp_path):
    options = {"memory_bits": 128, "burst_bytes": 256, "lanes": 4, "free_running": True}
    project = hlsgen.convert(single(lambda x: x.T, (128, 192), "int32"), tmp_path, layers={"y": OUTSIDE}, **options)
    assert traffic(project) == (128 * 192 * 4,) * 2
    report = project.report().to_dict()
    assert [each["burst_bytes"] for each in report["external_memory"]["transfers"]] == [256, 256]
    assert report["cycles_per_frame"] <= 1.02 * 128 * 192 / 4


@pytest.mark.parametrize("shape", [(1024, 1024), (1021, 1031), (256, 4096)])
def test_the_chip_holds_about_the_least(shape):
    options = {"memory_bits": 128, "burst_bytes": 1024, "lanes": 4, "packing": "dense", "free_running": True}
    design = planned(single(lambda x: x.T, shape, "int32"), layers={"y": OUTSIDE}, **options)
    in_flight = 2 * 8 * 256
    assert stored_bits(design) <= 1.25 * 32 * (2 * math.sqrt(256 * math.prod(shape)) + in_flight)


@pytest.mark.parametrize("options", [{"free_running": True}, {"frames_per_call": 2}])
def test_a_long_skip(tmp_path, options):
    cases = Cases()
    cases.add(lambda x: x - x.max(0), (211, 31), type="int13")
    report = cases.run(tmp_path, memory_bits=64, lanes=4, layers={"subtract": OUTSIDE}, **options)
    assert report["external_memory"]["written_bytes_per_frame"] >= 211 * 31 * 13 // 8
    assert report["fifo_bits"] < 211 * 31 * 13 / 2


def test_a_state(tmp_path):
    x, last = hlsgen.Input("x", (61, 96), "uint8"), hlsgen.Input("last", (61, 96))
    model = hlsgen.Model([x, last], {"y": x - last, "kept": x})
    options = {"memory_bits": 64, "lanes": 4, "free_running": True, "state": {"kept": "last"}}
    project = hlsgen.convert(model, tmp_path, layers={"last": OUTSIDE}, **options)
    frames = np.random.default_rng(0).integers(256, size=(4, 61, 96))
    np.testing.assert_array_equal(project.predict(frames), np.diff(frames, axis=0, prepend=0))
    assert min(traffic(project)) >= 61 * 96
