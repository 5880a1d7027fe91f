"""A memory on the design's master and a host on its registers. Every channel stalls, and write responses are late."""

import itertools

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiSlave, AxiStreamSink, AxiStreamSource

from . import attach, given, hand_back, pauses, reset, start

CONTROL, STATUS, DONE = 0x00, 0x10, 0x02


class Buffers:
    """All that the memory holds. It notes each access that leaves them, and can be made to answer with errors."""

    def __init__(self, contents):
        self.contents = {first: bytearray(data) for first, data in contents.items()}
        self.strays, self.failing = [], None

    def _place(self, address, length, side):
        if self.failing == side:
            raise OSError("this memory fails")
        for first, data in self.contents.items():
            if first <= address and address + length <= first + len(data):
                return data, address - first
        self.strays.append((side, address, length))
        return bytearray(length), 0

    async def read(self, address, length):
        data, at = self._place(address, 1, "read")  # a buffer's last word is read whole
        return bytes(data[at : at + length]).ljust(length, b"\xa5")

    async def write(self, address, written):
        data, at = self._place(address, len(written), "write")
        data[at : at + len(written)] = written


async def watch_order(dut, word_bytes):
    """Fails if a read asks for a word whose write is unanswered."""

    def pin(name):
        return getattr(dut, f"m_axi_gmem_{name}").value

    def words(side):
        first = int(pin(f"{side}ADDR")) // word_bytes
        return set(range(first, first + int(pin(f"{side}LEN")) + 1))

    unanswered = []
    while True:
        await RisingEdge(dut.ap_clk)
        if not dut.ap_rst_n.value:
            unanswered.clear()
            continue
        if pin("AWVALID") and pin("AWREADY"):
            unanswered.append(words("AW"))
        if pin("ARVALID"):
            assert not any(words("AR") & each for each in unanswered), "a read overtakes its write"
        if pin("BVALID") and pin("BREADY"):
            unanswered.pop(0)


class System:
    def __init__(self, dut):
        self.job, self._dut = given(), dut
        self.buffers = Buffers(self.job.contents)
        self.host = attach(AxiLiteMaster, dut, "s_axi_control", AxiLiteBus)
        memory = attach(AxiSlave, dut, "m_axi_gmem", AxiBus, target=self.buffers)
        for seed, channel in enumerate([*_channels(memory), *_channels(self.host)]):
            channel.set_pause_generator(pauses(0.25, seed))
        memory.write_if.b_channel.set_pause_generator(itertools.cycle([True] * 45 + [False] * 3))

    async def start(self):
        await start(self._dut)
        cocotb.start_soon(watch_order(self._dut, self.job.word_bytes))

    async def write_registers(self):
        for offset, value in self.job.writes:
            await self.host.write_dword(offset, value)

    async def call(self):
        """Gives the status."""
        await self.write_registers()
        while not await self.host.read_dword(CONTROL) & DONE:
            await ClockCycles(self._dut.ap_clk, 20)
        return await self.host.read_dword(STATUS)


def _channels(model):
    writing, reading = model.write_if, model.read_if
    return writing.aw_channel, writing.w_channel, writing.b_channel, reading.ar_channel, reading.r_channel


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def streams(dut):
    """Resets the design in mid-frame at each of `resets`, and then sends `frames` from x to y."""
    system, x, y = System(dut), attach(AxiStreamSource, dut, "x"), attach(AxiStreamSink, dut, "y")
    x.set_pause_generator(pauses(0.2, 1))
    y.set_pause_generator(pauses(0.2, 2))
    await system.start()
    for clocks in system.job.resets:
        await system.write_registers()
        for frame in system.job.frames:
            x.send_nowait(frame[::-1])
        await ClockCycles(dut.ap_clk, clocks)
        x.clear()
        await reset(dut)
        y.clear()
    for frame in system.job.frames:
        x.send_nowait(frame)
    await ClockCycles(dut.ap_clk, 200)  # with no address yet, it must leave the memory alone
    await system.write_registers()
    received = [bytes(await y.recv()) for _ in system.job.frames]
    hand_back((received, system.buffers.strays, await system.host.read_dword(STATUS)))


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def calls(dut):
    """A start with no address, a call for each kind of error, one that a reset cuts short, and a good one."""
    system, statuses = System(dut), []
    await system.start()
    await system.host.write_dword(CONTROL, 1)
    statuses.append(await system.host.read_dword(STATUS))
    for system.buffers.failing in ("read", "write"):
        await system.host.write_dword(STATUS, statuses[-1])
        statuses.append(await system.call())
    system.buffers.failing = None
    await system.write_registers()
    await ClockCycles(dut.ap_clk, 90)
    await reset(dut)
    statuses.append(await system.call())
    hand_back((system.buffers.contents, system.buffers.strays, statuses))
