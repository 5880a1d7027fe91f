"""What the estimate counts as UltraRAM is bound to it, in the C++ and in the Verilog."""

from dataclasses import replace

import pytest
from support import AMD_HEADERS, Cases, edit, planned, single

import hlsgen
from hlsgen.design.resources import devices
from hlsgen.design.resources.estimate import estimate
from hlsgen.rtl.run.synthesis import synthesize
from hlsgen.store.contents import open_contents

PART = "xck26"


@pytest.fixture
def no_block_ram(monkeypatch):
    """So that small designs need UltraRAM."""
    device = devices.DEVICES[PART]
    monkeypatch.setitem(devices.DEVICES, PART, replace(device, capacity=replace(device.capacity, bram18=0)))


@pytest.mark.parametrize(("type", "side", "packing"), [("int32", 512, 2), ("int12", 1024, 4), ("int8", 1024, 8)])
@pytest.mark.parametrize("lanes", [1, 4, 32])
def test_a_turn_fills_the_rows(type, side, packing, lanes):
    total = estimate(planned(single(lambda x: x.T, (side, side), type), part=PART, lanes=lanes), PART).total
    assert (total.bram18, total.uram) == (0, side * side // packing // 4096)


def test_shallow_banks_do_not_fit_and_the_remedy_says_why():
    with pytest.warns(hlsgen.DesignWarning, match="512 block RAMs of 288 .* lower `lanes`"):
        planned(single(lambda x: x.T, (512, 512), "int32"), part=PART)


def test_yosys_takes_what_the_estimate_counts(tmp_path, open_tools, no_block_ram):
    cases = Cases()
    cases.add(lambda x: x.T, (128, 128), type="int12")
    cases.add(lambda x: x - x.max(), (40, 100), type="int8")
    project = cases.convert(tmp_path, part=PART, lanes=2)
    assert "ultra_ram_packing = 2;" in (tmp_path / "firmware/parameters.h").read_text()
    assert "NNET_ULTRA_FIFO(" in (tmp_path / "firmware/myproject.cpp").read_text()
    area = synthesize(open_contents(tmp_path), place=False)
    assert (area["bram18"], area["uram"]) == (0, 3) == (0, project.report().to_dict()["resources"]["uram"])
    cases.check(project, samples=1, simulator="rtl")


def test_packed_words_keep_their_values_under_amds_types(tmp_path, no_block_ram):
    cases = Cases()
    cases.add(lambda x: x.T, (128, 128), type="fixed<12,4>")
    cases.add(lambda x: x[::-1], (90, 100), type="float32")
    cases.add(lambda x: x.sum(0), (3, 9001), type="int7")
    project = cases.convert(tmp_path, part=PART, lanes=1, backend="vivado")
    assert (tmp_path / "firmware/parameters.h").read_text().count("ultra_ram_packing") == 3
    cases.check(project, samples=1, simulator="vendor", vendor_include=AMD_HEADERS)
    edit(tmp_path / "firmware/parameters.h", "ultra_ram_packing = 2", "ultra_ram_packing = 3")
    with pytest.raises(hlsgen.ToolError, match="must be a power of two"):
        project.verify()


def test_a_deep_block_ram_is_cut_into_slices(tmp_path, open_tools):
    project = hlsgen.convert(single(lambda x: x.T, (53, 59), "int9"), tmp_path, lanes=1, free_running=True)
    assert "_slice1 [" in project.verilog().read_text()
    assert project.verify(samples=2, simulator="rtl").clocks["cycles_per_frame"] == 53 * 59
