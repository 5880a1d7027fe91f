import numpy as np
import pytest
from support import Cases, concatenate, copy, layers_of

import hlsgen

SETTINGS = [("io_stream", None, 1), ("io_stream", 4, 3), ("io_stream", 1, 2), ("io_parallel", None, 2)]


def copy_channels(src, dst):
    if isinstance(src, hlsgen.Tensor):
        return hlsgen.copy_channels(src, dst, range=7, src_offset=2, dst_offset=3)
    return np.concatenate([dst[:, :3], src[:, 2:9], dst[:, 10:]], 1)


@pytest.mark.filterwarnings("ignore:port .case[01]_?.*in a reshaped array")
@pytest.mark.parametrize(("io_type", "lanes", "frames"), SETTINGS)
def test_boxes_and_joins(tmp_path, io_type, lanes, frames):
    cases, by_channel = Cases(), {"axis": 1, "lanes": 4}
    cases.add(lambda a, b: copy(a, b, (6, 8, 3, 7), (0, 4, 1, 1), (0, 1, 0, 0)), (6, 12, 4, 8), (6, 12, 4, 8))
    cases.add(lambda a, b: copy(a, b, (6, 12, 4, 8), (0, 4, 1, 1), (0, 0, 0, 0), True), (6, 12, 4, 8), (6, 12, 4, 8))
    cases.add(lambda a, b: copy(a, b, (4, 9), (1, 2), (1, 3), True), (2, 3), (5, 12), type=["int4", "fixed<9,6>"])
    cases.add(lambda a: copy(a, a, (4, 6), (0, 0), (1, 2)), (5, 8))
    cases.add(lambda a: copy(a, a, (4, 6), (1, 2), (0, 0)), (5, 8))
    cases.add(copy_channels, (2, 12, 4, 8), (2, 12, 4, 8), port=by_channel, result_port=by_channel)
    cases.add(lambda a, b: concatenate([a, b], -1), (10, 10, 3), (10, 10, 5))
    cases.add(lambda x: concatenate([x[..., :1], x[..., 1:]]), (3, 3, 2))
    for count in range(1, 10):
        cases.add(lambda *parts: concatenate(parts, len(parts) % 2), *[(3, 4)] * count)
    cases.run(tmp_path, io_type=io_type, lanes=lanes, frames_per_call=frames)


@pytest.mark.parametrize(("io_type", "lanes", "frames"), SETTINGS)
def test_index_maps(tmp_path, io_type, lanes, frames):
    cases = Cases()
    for step in (1, 2, 5, 20, -1, -3):
        cases.add(lambda x, step=step: x[1 : 2**63 - 1][::step, 3:][:, ::step], (23, 27))
    for mode in ("constant", "edge", "reflect", "symmetric", "wrap"):
        cases.add(lambda x, mode=mode: x.pad(((2, 1), (0, 7), (3, 1)), mode), (6, 5, 8))
    cases.add(lambda x: x.pad(2, "constant", constant_values=-7)[:2], (3, 4))
    cases.add(lambda x: x.tile((3, 3, 2, 4)), (2, 3))
    cases.add(lambda x: x.broadcast_to((3, 5, 8)), (5, 1))
    cases.add(lambda x: x.repeat(2, 0).repeat(3, 1), (5, 6, 4))
    cases.add(lambda x: x.roll(3, 0).flip(1), (11, 12))
    cases.add(lambda x: x.take([[4, -1], [0, 4]], 1), (3, 7, 4))
    cases.add(lambda x: x[1, None, ..., [5, 0, 0, 11]], (3, 2, 12))
    cases.run(tmp_path, io_type=io_type, lanes=lanes, frames_per_call=frames)


@pytest.mark.parametrize("lanes", [None, 4])
def test_copies_in_order_use_no_ram_and_waste_no_clock(tmp_path, lanes):
    cases = Cases()
    cases.add(lambda x: x[2:30:3, 1:9], (32, 12, 8))
    cases.add(lambda x: x[:, 3:15], (70, 16))
    cases.add(lambda x: x[:, 1::2], (70, 24))
    cases.add(lambda x: x.pad(((1, 2), (3, 1))), (70, 16))
    cases.add(lambda x: x[5:, 2:].pad(((0, 0), (1, 1), (0, 0))), (20, 9, 4))
    cases.add(lambda a, b: concatenate([a, b], 1), (70, 4), (70, 8))
    cases.add(lambda a, b: concatenate([a, b], 1), (70, 6), (70, 2))
    cases.add(lambda x: x[:, 1:].pad(((0, 0), (0, 5))), (70, 8))
    cases.add(lambda a, b: copy(a, b, (20, 8), (3, 1), (5, 6)), (40, 12), (50, 16))
    report = cases.run(tmp_path, lanes=lanes, frames_per_call=16)
    for case in cases.outputs:
        layers = layers_of(report, case)
        port_beats = max(port["beats"] for port in report["ports"] if port["name"].split("_")[0] == case)
        assert sum(layer["ram_bits"] for layer in layers) == 0, case
        assert max(layer["activity"]["end"] for layer in layers) <= 1.05 * port_beats, case


def test_copies_buffer_only_what_they_revisit(tmp_path):
    cases, beat = Cases(), 4 * 16
    row = 200 * beat
    needs = {
        cases.add(lambda x: x.flip(1), (30, 200, 4)): row,
        cases.add(lambda x: x.repeat(2, 0), (30, 200, 4)): row,
        cases.add(lambda x: x.take(np.arange(47) * 30 // 47, 0), (30, 200, 4)): row,
        cases.add(lambda x: x.pad([(2, 3), (0, 0), (0, 0)], "edge"), (30, 200, 4)): row,
        cases.add(lambda x: x.roll(-1, 0), (30, 200, 4)): row,
        cases.add(lambda x: x.roll(1, 0), (30, 200, 4)): 29 * row,
        cases.add(lambda x: x.flip(2), (30, 200, 4)): 0,
    }
    report = cases.run(tmp_path)
    for case, bits in needs.items():
        layers = layers_of(report, case)
        fifos = [fifo for fifo in report["fifos"] if fifo["to"] in [layer["identifier"] for layer in layers]]
        stored = sum(layer["buffer_bits"] for layer in layers) + sum(fifo["bits"] for fifo in fifos)
        assert stored <= 1.1 * bits + 64 * beat, case


def test_a_gearbox_that_only_pads_the_frame(tmp_path):
    """Six lanes of more than 16 bits, of which g++ vectorizes four."""
    cases, port = Cases(), {"lanes": 6, "packing": "dense"}
    cases.add(lambda x: x.sum(0).roll(13, 1), (12, 100, 16), port=port, result_port=port)
    cases.check(cases.convert(tmp_path, free_running=True))


def test_a_box_outside_a_tensor_is_refused():
    a = hlsgen.Input("a", (4, 6), "int8")
    with pytest.raises(hlsgen.Error, match=r"leaves the source, of shape \(4, 6\); shrink or move it, or set repeat"):
        hlsgen.copy(a, a, (3, 3), (2, 0))
    with pytest.raises(hlsgen.Error, match="leaves the destination"):
        hlsgen.copy(a, a, (3, 3), None, (0, 4), repeat=True)
