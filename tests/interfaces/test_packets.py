"""`dma` ports in the Verilog, between cocotbext-axi's source and sink."""

import numpy as np
import pytest
from support import random_values, single
from support.cocotb_runner import run_cocotb

import hlsgen

pytestmark = pytest.mark.usefixtures("open_tools")


def test_a_frame_is_one_packet(tmp_path):
    model = single(lambda x: x.T, (3, 5))
    project = hlsgen.convert(model, tmp_path / "turn", port_format="dma", lanes=2, free_running=True)
    x = random_values(np.random.default_rng(0), (4, 3, 5), "int16")
    packets = [project.pack(frame) for frame in x]
    verilog = project.verilog()
    seen = run_cocotb(verilog, verilog.stem, "benches.packets", tmp_path, packets=packets, count=4, stalls=0.3)
    np.testing.assert_array_equal([project.unpack(packet) for packet in seen], x.mT)
