"""cocotb benches, in which cocotbext-axi's models drive the Verilog. `support.cocotb_runner` runs them.

They run inside the simulator, and import neither hlsgen nor `support`, which take seconds to load.
"""

import logging
import pickle
import random
from pathlib import Path
from types import SimpleNamespace

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus

CLOCK_NS = 10


def given():
    """The keywords of `run_cocotb`."""
    return SimpleNamespace(**pickle.loads(Path("given.pickle").read_bytes()))


def hand_back(seen):
    """Sets the result of `run_cocotb`."""
    Path("seen.pickle").write_bytes(pickle.dumps(seen))


def attach(model, dut, prefix, bus=AxiStreamBus, **settings):
    """A cocotbext-axi model on the pins that start with `prefix`, with the design's clock and reset."""
    logging.getLogger(f"cocotb.{dut._name}.{prefix}").setLevel(logging.WARNING)
    return model(bus.from_prefix(dut, prefix), dut.ap_clk, dut.ap_rst_n, reset_active_level=False, **settings)


async def reset(dut, clocks=3):
    dut.ap_rst_n.value = 0
    await ClockCycles(dut.ap_clk, clocks)
    dut.ap_rst_n.value = 1


async def start(dut):
    """Starts the clock, and resets the design. Attach the models first."""
    Clock(dut.ap_clk, CLOCK_NS, "ns").start(start_high=False)
    await reset(dut)


def pauses(share, seed):
    """For a model's `set_pause_generator`: pauses in that share of the clocks."""
    rng = random.Random(seed)
    while True:
        yield rng.random() < share
