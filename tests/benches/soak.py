"""Runs episodes on the `dma` ports x and y, while a host writes registers. Each ends in a reset, in mid-flight."""

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, with_timeout
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from . import CLOCK_NS, attach, given, hand_back, pauses, reset, start

PATIENCE = 2000


async def act_as_host(dut, control, updates, spans):
    for delay, writes in updates:
        await ClockCycles(dut.ap_clk, delay)
        spans.append([get_sim_time(), float("inf")])
        for offset, value in writes:
            await control.write_dword(offset, value)
        spans[-1][1] = get_sim_time()


@cocotb.test()
async def soak(dut):
    """Hands back, for each episode: when each packet began, the frames with their ends, and the updates' spans."""
    x, y = attach(AxiStreamSource, dut, "x"), attach(AxiStreamSink, dut, "y")
    control, seen = attach(AxiLiteMaster, dut, "s_axi_control", AxiLiteBus), []
    await start(dut)
    for number, (packets, wanted, updates, gaps, back_pressure) in enumerate(given().episodes):
        x.set_pause_generator(pauses(gaps, number))
        y.set_pause_generator(pauses(back_pressure, -number))
        sent, spans = [], []
        for packet in packets:
            x.send_nowait(AxiStreamFrame(packet, tx_complete=lambda frame, log=sent: log.append(frame.sim_time_start)))
        host = cocotb.start_soon(act_as_host(dut, control, updates, spans))
        frames = [await with_timeout(y.recv(), PATIENCE * CLOCK_NS, "ns") for _ in range(wanted)]
        host.cancel()
        count = await control.read_dword(given().count_offset)
        await ClockCycles(dut.ap_clk, 1 + number % 5)
        x.clear()
        await reset(dut, 1 + number % 3)
        y.clear()
        seen.append((sent, [(bytes(frame), frame.sim_time_end) for frame in frames], spans, count))
    hand_back(seen)
