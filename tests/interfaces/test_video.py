"""The layout of `video` ports. test_framing.py has their damaged pictures."""

import re

import numpy as np
import pytest
from support import Cases, single

import hlsgen

VIDEO = {"port_format": "video"}


def cases():
    """Lines that do not fill their last beat, odd widths, several pictures in a frame, planes, and one pixel."""
    each = Cases()
    each.add(lambda x: x.swapaxes(0, 1), (3, 5, 3), type="uint10", port=VIDEO | {"lanes": 6}, result_port=VIDEO)
    each.add(lambda x: x - 1, (2, 2, 3, 1), type="int3", port=VIDEO | {"lanes": 2}, result_port=VIDEO | {"lanes": 4})
    planes = VIDEO | {"channels_last": True}
    each.add(lambda x: x[:, ::-1], (1, 3, 2, 5), type="uint8", port=planes, result_port=planes | {"lanes": 12})
    each.add(lambda x: x.sum(2, keepdims=True), (1, 1, 4), type="uint33", port=VIDEO, result_port=VIDEO)
    return each


@pytest.mark.parametrize("options", [{"frames_per_call": 2}, {"free_running": True, "backend": "oneapi"}], ids=str)
def test_results_and_widths(tmp_path, options):
    ports = cases().run(tmp_path, **options)["ports"]
    assert [port["lanes"] for port in ports] == [6, 2, 3, 4, 3, 4, 12, 1]
    beat = "StreamingBeat<ac_int<64,false>,true,false>" if "backend" in options else "ap_axiu<64,1,1,1>"
    assert f"`{beat}`" in (tmp_path / "README.md").read_text()


def test_the_pins(tmp_path, open_tools):
    each = cases()
    project = each.convert(tmp_path)
    each.check(project, simulator="rtl")
    pins = re.findall(
        r"put (?:wire|reg) \[(\d+):0\] case0(\w*_(?:T[A-Z]+|bad_frames))\b(?!_)", project.verilog().read_text()
    )
    assert {name: int(top) + 1 for top, name in pins} == {
        **{"_in0_TDATA": 64, "_in0_TUSER": 1, "_in0_TLAST": 1, "_in0_bad_frames": 16},
        **{"_TDATA": 32, "_TUSER": 1, "_TLAST": 1},
    }


def test_pixels_lie_tight_and_a_line_starts_a_beat(tmp_path):
    project = hlsgen.convert(single(lambda x: x, (2, 3, 1), "uint12"), tmp_path, lanes=2, **VIDEO)
    picture = np.array([[0x111, 0x222, 0x333], [0x444, 0x555, 0x666]])[..., None]
    assert project.pack(picture) == bytes.fromhex("112122 330300 445455 6606")
    assert project.unpack(project.pack(picture)).tolist() == picture.tolist()


def test_the_models_lanes_are_the_most(tmp_path):
    project = hlsgen.convert(single(lambda x: x, (2, 4, 3)), tmp_path, lanes=8, **VIDEO)
    assert [port["lanes"] for port in project.report().to_dict()["ports"]] == [6, 6]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4), {}, r"port 'x': .* ends in \(height, width, components\).*last axis of 1"),
        ((4, 4, 3), {"lanes": 2}, "whole pixels, and one has 3 components; set its `lanes` to 3, 6"),
        ((4, 4, 3), {"ports": {"y": {"lanes": 4}}}, "port 'y': a video beat holds whole pixels"),
        ((4, 4, 3), {"ports": {"y": {"packing": "dense"}}}, "port 'y': .* remove `packing`"),
        ((4, 4, 3), {"io_type": "io_parallel"}, "`port_format` is for streams"),
    ],
)
def test_refusals(tmp_path, shape, options, message):
    with pytest.raises(hlsgen.Error, match=message):
        hlsgen.convert(single(lambda x: x, shape), tmp_path, **VIDEO, **options)
