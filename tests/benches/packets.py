"""Sends `packets` into the `dma` port x and `beats` into the `video` port v, and hands back what y and w give."""

import cocotb
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamFrame, AxiStreamSink, AxiStreamSource

from . import attach, given, hand_back, pauses, start


def video_lines(beats):
    """Beats of TDATA, TUSER and TLAST, as the models' frames, which end at each TLAST."""
    line = []
    for data, user, last in beats:
        line.append((data, user))
        if last:
            yield AxiStreamFrame([data for data, _ in line], tuser=[user for _, user in line])
            line = []


async def video_beats(sink, lines):
    received = [await sink.recv(compact=False) for _ in range(lines)]
    return [(data, x.tuser[at], int(at == len(x) - 1)) for x in received for at, data in enumerate(x.tdata)]


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def send_and_receive(dut):
    job = given()
    x, y = attach(AxiStreamSource, dut, "x"), attach(AxiStreamSink, dut, "y")
    v, w = attach(AxiStreamSource, dut, "v", byte_lanes=1), attach(AxiStreamSink, dut, "w", byte_lanes=1)
    for seed, model in enumerate((x, y, v, w)):
        model.set_pause_generator(pauses(job.stalls, seed))
    await start(dut)
    for packet in job.packets:
        x.send_nowait(packet)
    for line in video_lines(job.beats):
        v.send_nowait(line)
    frames = [bytes(await y.recv()) for _ in job.packets]
    beats = await video_beats(w, job.lines)
    await ClockCycles(dut.ap_clk, 50)
    assert x.idle() and v.idle() and y.empty() and w.empty()
    hand_back((frames, beats, int(dut.x_bad_frames.value), int(dut.v_bad_frames.value)))
