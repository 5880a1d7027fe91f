"""The PYNQ driver when things go wrong, and frames that a DMA cannot move."""

import runpy
import sys

import numpy as np
import pytest
from support import single
from support.board import DMA, Channel, Loopback
from support.oracles import graph_of

import hlsgen

X = np.arange(21).reshape(3, 7)


@pytest.fixture
def board():
    """The second DMA has no sending channel."""
    return Loopback({"x": 8}, {"y": 8, "z": 8})


@pytest.fixture
def run(tmp_path, monkeypatch, board):
    x = hlsgen.Input("x", (7,), "int16")
    hlsgen.convert(hlsgen.Model([x], {"y": x, "z": x}), tmp_path, **DMA)
    monkeypatch.setitem(sys.modules, "pynq", board.as_pynq())
    monkeypatch.syspath_prepend(tmp_path / "host")
    run = runpy.run_path(str(tmp_path / "host/myproject_pynq.py"))["run"]
    del sys.modules["myproject_host"]
    run.__globals__.update(SECONDS_FOR_A_FRAME=0.05, SECONDS_FOR_A_RESET=0)
    return run


def assert_recovered(run, board):
    assert all(buffer.is_freed for buffer in board.buffers)
    run.__globals__.update(SECONDS_FOR_A_FRAME=10)
    np.testing.assert_equal(run(board, X), {"y": X, "z": X})


@pytest.mark.parametrize(
    ("side", "fault", "value", "message"),
    [
        ("receivers", "is_stuck", True, "port 'z' is stuck"),
        ("receivers", "missing_bytes", 2, "port 'z' moved 12 bytes, and a frame has 14"),
        ("receivers", "error_bits", 0x10, "port 'z' halted with an internal error"),
        ("receivers", "error_bits", 0x20, "port 'z' halted with a slave error"),
        ("senders", "error_bits", 0x40, "port 'x' halted with a decode error"),
    ],
)
def test_a_fault_is_named_and_the_next_run_works(run, board, side, fault, value, message):
    setattr(getattr(board, side)[-1], fault, value)
    with pytest.raises((RuntimeError, TimeoutError), match=message):
        run(board, X + 1)
    assert_recovered(run, board)


def test_an_interrupt_leaves_no_channel_armed(run, board, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Channel, "wait", interrupt)
        run(board, X + 1)
    assert_recovered(run, board)


def test_buffers_are_kept_if_a_reset_does_not_end(run, board):
    board.receivers[0].is_stuck = board.axi_dma_0.hangs_in_reset = True
    with pytest.raises(TimeoutError, match="load the overlay again"):
        run(board, X)
    assert [buffer.is_freed for buffer in board.buffers] == [False] * 3


def test_a_frame_that_no_dma_can_move_is_warned_of():
    graph_of(single(lambda x: x, ((1 << 26) - 1,), "uint8"), **DMA)
    with pytest.warns(hlsgen.DesignWarning, match=r"port '[xy]': a frame has 67,108,864 bytes.*'memory'"):
        graph_of(single(lambda x: x, (1 << 25,), "int16"), **DMA)


def test_the_readme_gives_the_bits_of_the_length_register(tmp_path):
    hlsgen.convert(single(lambda x: x[:3], (8192,)), tmp_path, **DMA)
    assert "| 16384 | 128 of 128 | 15 |\n| `y` | 2 | 6 | 2 of 4 | 8 |\n" in (tmp_path / "README.md").read_text()
