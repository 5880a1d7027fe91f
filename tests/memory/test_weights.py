"""Weights that stream from memory."""

import numpy as np
import pytest
from support import Cases, node, onnx_model
from support.memory import OUTSIDE

import hlsgen

RNG = np.random.default_rng(0)


def test_weights_lie_tight_and_are_read_once_for_all_vectors(tmp_path):
    weights, cases = RNG.integers(-4, 4, (48, 37)), Cases()
    cases.add(lambda x: x @ weights, (11, 48), type="int8")
    project = cases.convert(tmp_path, memory_bits=128, lanes=4, target_cycles=5000, layers={"matmul": OUTSIDE})
    cases.check(project)
    report = project.report(check=True).to_dict()
    size = 16 * -(-weights.size // 42)  # 42 weights of 3 bits in a word
    assert len(project.weight_bytes()) == report["external_memory"]["read_bytes_per_frame"] == size
    assert report["weight_bits"] == 0
    assert hlsgen.load(tmp_path).weight_bytes() == project.weight_bytes()


@pytest.mark.parametrize(
    "attributes",
    [
        {"pads": [1] * 4},
        {"strides": [2, 2], "pads": [0, 1, 1, 0]},
        {"dilations": [2, 1], "group": 2},
    ],
    ids=str,
)
def test_a_convolution_gives_the_same_bits_as_on_chip(tmp_path, attributes):
    constants = {"w": RNG.uniform(-1, 1, (6, 32 // attributes.get("group", 1), 3, 3)), "b": RNG.uniform(-1, 1, 6)}
    nodes = [node("Conv", "x w b", "sums", **attributes), node("Relu", "sums")]
    model, x = onnx_model(nodes, {"x": (1, 32, 7, 9)}, constants=constants), RNG.uniform(-1, 1, (3, 1, 32, 7, 9))
    options = {"channels_last": True, "target_cycles": 20_000, "calibration": x}
    project = hlsgen.convert(model, tmp_path / "a", memory_bits=64, layers={"Conv": OUTSIDE}, **options)
    np.testing.assert_array_equal(project.predict(x), hlsgen.convert(model, tmp_path / "b", **options).golden(x))
    assert project.report(check=True).to_dict()["weight_bits"] <= 6 * 32  # the bias


def test_weights_that_do_not_fit_move_out_and_are_read_in_several_passes(tmp_path):
    weights, cases = RNG.integers(-(2**15), 2**15, (1024, 200)), Cases()
    cases.add(lambda x: x @ weights, (250, 1024))
    project = cases.convert(tmp_path, memory_bits=128, lanes=8, part="xc7z010clg400-1", target_cycles=1_000_000)
    cases.check(project, samples=1)
    figures = project.report().to_dict()["external_memory"]
    assert figures["weight_bytes"] == 2 * weights.size
    assert 2 <= figures["read_bytes_per_frame"] / figures["weight_bytes"] <= 8


def test_a_beat_of_weights_that_serves_many_vectors_is_no_hang(tmp_path):
    weights, cases = RNG.integers(-4, 4, (4, 2)), Cases()
    cases.add(lambda x: x @ weights, (300, 4), type="int8")
    report = cases.run(tmp_path, memory_bits=32, layers={"matmul": OUTSIDE | {"simd": 1}})
    assert report["cycles_per_frame"] >= 300 * weights.size
