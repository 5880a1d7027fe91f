"""A project's PYNQ driver on a design of `memory` ports, with cocotbext-axi's memory and host for a board."""

import runpy
import sys
from types import SimpleNamespace

import cocotb
import numpy as np
from cocotb.task import bridge, resume
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

from . import attach, given, hand_back, start


class Buffer(np.ndarray):
    """Like a cache, it meets the memory only when it is told to."""

    def flush(self):
        self.memory.write(self.device_address, self.tobytes())

    def invalidate(self):
        self[:] = np.frombuffer(self.memory.read(self.device_address, len(self)), np.uint8)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def run_the_driver(dut):
    job, memory = given(), attach(AxiRam, dut, "m_axi_gmem", AxiBus, size=1 << 40)
    control, addresses = attach(AxiLiteMaster, dut, "s_axi_control", AxiLiteBus), iter(range(1 << 36, 1 << 40, 1 << 20))

    def allocate(shape, dtype):
        buffer = np.zeros(shape, dtype).view(Buffer)
        buffer.memory, buffer.device_address = memory, next(addresses)
        return buffer

    sys.modules["pynq"] = SimpleNamespace(allocate=allocate)
    sys.path.append(job.host_code)
    run = runpy.run_path(f"{job.host_code}/myproject_pynq.py")["run"]
    ip = SimpleNamespace(read=resume(control.read_dword), write=resume(control.write_dword))
    await start(dut)
    hand_back([await bridge(run)(SimpleNamespace(myproject_0=ip), job.x, own) for own in job.parameters])
