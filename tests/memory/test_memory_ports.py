"""Ports that are plain arrays in memory."""

import numpy as np
import pytest
from support import Cases, single
from support.memory import MEMORY, TYPES, add_copies, random_move

import hlsgen


@pytest.mark.parametrize(
    ("seed", "options"),
    [(0, {"memory_bits": 32, "burst_bytes": 32}), (1, {"memory_bits": 128, "burst_bytes": 128, "frames_per_call": 2})],
)
def test_random_moves_between_memory_and_streams(tmp_path, seed, options):
    rng, cases = np.random.default_rng(seed), Cases()
    for port, result_port in ((MEMORY, MEMORY), (MEMORY, None), (None, MEMORY)):
        cases.add(*random_move(rng, slices=True), type=str(rng.choice(TYPES)), port=port, result_port=result_port)
    assert cases.run(tmp_path, lanes=2, **options)["external_memory"]["scratch_bytes"] == 0


def test_copies_and_reductions(tmp_path):
    assert add_copies(Cases()).run(tmp_path, memory_bits=64)["external_memory"]["scratch_bytes"] == 0


def test_pixels_become_planes_through_scratch_where_they_do_not_fit(tmp_path):
    cases = Cases()
    cases.add(lambda x: x[1:].T.flip(0), (30_011, 3), type="int32", port=MEMORY)
    cases.add(lambda x: x.T.flip(0), (3, 30_011), type="int32", result_port=MEMORY)
    figures = cases.run(tmp_path, memory_bits=64, lanes=2, part="xc7z010clg400-1")["external_memory"]
    assert figures["scratch_bytes"] >= 2 * 30_010 * 3 * 4


def test_a_slice_reads_only_its_own_bytes(tmp_path):
    model = single(lambda x: x[8:40:2, 64:192], (48, 256), "int16")
    figures = hlsgen.convert(model, tmp_path, memory_bits=128, **MEMORY).report().to_dict()["external_memory"]
    assert figures["read_bytes_per_frame"] == figures["written_bytes_per_frame"] == 16 * 128 * 2
    assert [each["burst_bytes"] for each in figures["transfers"]] == [256, 4096]


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    return hlsgen.convert(single(lambda x: x.T, (10, 20)), tmp_path_factory.mktemp("turn"), memory_bits=128, **MEMORY)


def test_register_writes_set_both_halves_and_start(turn):
    writes = turn.register_writes(ports={"x": 0x1_0000_0010, "y": np.uint64(0x2000)})
    assert writes == [(0x18, 0x10), (0x1C, 1), (0x24, 0x2000), (0x28, 0), (0, 1)]
    assert turn.weight_bytes() == b""


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ports": {"x": 8}}, "port 'x' at 0x8 is misaligned; give a multiple of 16"),
        ({"ports": {"x": 0, "y": 384}}, "port 'x' takes 400 bytes from 0x0, and overlaps port 'y'"),
        ({"ports": {"x": -16}}, "does not lie within 64 bits"),
        ({"ports": {"x": 2**64 - 16}}, "does not lie within 64 bits"),
        ({"ports": {"x": 16.0}}, "must be a whole number"),
        ({"ports": {"z": 0}}, "'z' is no `memory` port; the design has 'x', 'y'"),
        ({"ports": [0, 4096]}, "must map the names of ports to addresses"),
        ({"scratch": 0}, "keeps no scratch"),
    ],
)
def test_bad_addresses_are_refused(turn, given, message):
    with pytest.raises(hlsgen.Error, match=message):
        turn.register_writes(**given)
