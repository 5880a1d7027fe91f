"""The Verilog, judged by cocotbext-axi's memory and host. Its memory refuses a burst that AXI4 forbids."""

import numpy as np
from support import single
from support.cocotb_runner import run_cocotb
from support.memory import MEMORY, OUTSIDE

import hlsgen

RNG = np.random.default_rng(0)
HIGH = 0x12_0000_0000


def test_a_turn_before_a_product_with_resets_in_mid_frame(tmp_path, open_tools):
    weights = RNG.integers(-9, 9, (13, 3))
    options = {"memory_bits": 64, "burst_bytes": 32, "lanes": 2, "port_format": "dma", "free_running": True}
    model = single(lambda x: x.T @ weights, (13, 18), "int12")
    project = hlsgen.convert(model, tmp_path, layers={"transpose": OUTSIDE, "y": OUTSIDE}, target_cycles=400, **options)
    x, scratch = RNG.integers(-2048, 2048, (4, 13, 18)), project.report().to_dict()["external_memory"]["scratch_bytes"]
    received, strays, status = run_cocotb(
        project.verilog(),
        "myproject",
        "benches.memory",
        tmp_path / "bench",
        "streams",
        word_bytes=8,
        contents={HIGH: bytes(scratch), 0x3000: project.weight_bytes()},
        writes=project.register_writes(scratch=HIGH, weights=0x3000),
        frames=[project.pack(frame) for frame in x],
        resets=[70, 333],
    )
    np.testing.assert_array_equal(project.unpack(b"".join(received)), x.swapaxes(1, 2) @ weights)
    assert (strays, status) == ([], 0)


def test_a_call_on_ports_writes_no_other_byte_and_reports_errors(tmp_path, open_tools):
    project = hlsgen.convert(
        single(lambda x: x[1:, 3:].T, (14, 40)), tmp_path, memory_bits=128, burst_bytes=32, **MEMORY
    )
    x, at = RNG.integers(-999, 999, (14, 40), np.int16), {"x": 0x1000 - 112, "y": 2**32 - 48}
    contents, strays, statuses = run_cocotb(
        project.verilog(),
        "myproject",
        "benches.memory",
        tmp_path / "bench",
        "calls",
        word_bytes=16,
        contents={at["x"]: x.tobytes(), at["y"]: bytes(13 * 37 * 2)},
        writes=project.register_writes(ports=at),
    )
    assert contents == {at["x"]: x.tobytes(), at["y"]: x[1:, 3:].T.tobytes()}
    assert (strays, statuses) == ([], [4, 1, 2, 0])
