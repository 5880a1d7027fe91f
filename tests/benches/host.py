"""A project's own host code sets weights in a design of two frames a call, on the `dma` ports x and y."""

import runpy
from types import SimpleNamespace

import cocotb
import pytest
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamSink, AxiStreamSource

from . import attach, given, hand_back, start


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def set_by_name(dut):
    job, frames = given(), []
    host = SimpleNamespace(**runpy.run_path(job.host_code))
    x, y = attach(AxiStreamSource, dut, "x"), attach(AxiStreamSink, dut, "y")
    control = attach(AxiLiteMaster, dut, "s_axi_control", AxiLiteBus)
    ip = SimpleNamespace(read=resume(control.read_dword), write=resume(control.write_dword))

    async def send(count, after=0):
        await ClockCycles(dut.ap_clk, after + 1)
        for _ in range(count):
            await x.send(job.packet)
        await ClockCycles(dut.ap_clk, 100)

    async def receive_call():
        frames.extend([bytes(await y.recv()), bytes(await y.recv())])

    await start(dut)
    await send(1)  # half a call, so the design is not idle
    with pytest.raises(TimeoutError, match="the old weights and parameters stay"):
        await bridge(host.set_parameters)(ip, job.updates[0], 0.05)
    await send(1)
    await receive_call()

    for update in job.updates:  # the call's second frame comes while the host is at work, or after it
        await send(1)
        cocotb.start_soon(send(1, after=300))
        await bridge(host.set_parameters)(ip, update)
        await receive_call()
        await send(2)
        await receive_call()

    await send(1)  # the host holds again before the call ends, and the next call still gets what it has set
    await bridge(host.set_parameters)(ip, job.last)
    await control.write_dword(host.HOLD, 1)
    await send(3)
    await control.write_dword(host.HOLD, 0)
    await receive_call()
    await receive_call()

    await x.send(job.packet[:-1])
    await ClockCycles(dut.ap_clk, 100)
    hand_back((frames, await bridge(host.bad_frames)(ip)))
