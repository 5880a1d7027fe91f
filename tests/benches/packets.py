"""Sends `packets` into the port x, and hands back the first `count` packets from the port y."""

import cocotb
from cocotbext.axi import AxiStreamSink, AxiStreamSource

from . import attach, given, hand_back, pauses, start


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def send_and_receive(dut):
    job = given()
    source, sink = attach(AxiStreamSource, dut, "x"), attach(AxiStreamSink, dut, "y")
    source.set_pause_generator(pauses(job.stalls, seed=1))
    sink.set_pause_generator(pauses(job.stalls, seed=2))
    await start(dut)
    for packet in job.packets:
        await source.send(packet)
    hand_back([bytes(await sink.recv()) for _ in range(job.count)])
