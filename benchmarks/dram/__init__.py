"""LiteDRAM's controller with its model of 64-bit DDR4-2400, behind one 512-bit AXI4 port, under Verilator."""

import subprocess
from pathlib import Path

from litedram.core import LiteDRAMCore
from litedram.frontend.axi import LiteDRAMAXI2Native, LiteDRAMAXIPort
from litedram.modules import MT40A1G8
from litedram.phy.model import SDRAMPHYModel, get_sdram_phy_settings
from litex.build.sim import SimPlatform
from litex.gen.fhdl import verilog
from migen import ClockDomain, Module, Signal

from hlsgen.rtl import tools

HERE = Path(__file__).parent
WORD_BITS, SIZE = 512, 128 << 20
_HERTZ = 300e6
_FROM_MASTER = {
    "aw": ("valid", "addr", "len", "size", "burst"),
    "ar": ("valid", "addr", "len", "size", "burst"),
    "w": ("valid", "data", "strb", "last"),
    "b": ("ready",),
    "r": ("ready",),
}
_TO_MASTER = {"aw": ("ready",), "ar": ("ready",), "w": ("ready",), "b": ("valid",), "r": ("valid", "data", "last")}


class _SmallChip(MT40A1G8):
    nrows = 1024  # so that the model holds SIZE bytes


def _write_controller(path):
    chip, top = _SmallChip(_HERTZ, "1:4"), Module()
    chip.geom_settings.addressbits = 14  # a command needs these pins, however few the rows are
    phy = SDRAMPHYModel(chip, get_sdram_phy_settings("DDR4", 64, _HERTZ), clk_freq=_HERTZ)
    core = LiteDRAMCore(phy, chip.geom_settings, chip.timing_settings, _HERTZ)
    port = LiteDRAMAXIPort(data_width=WORD_BITS, address_width=32, id_width=1)
    bridge = LiteDRAMAXI2Native(port, core.crossbar.get_port(), w_buffer_depth=64, r_buffer_depth=64)
    top.submodules += [phy, core, bridge]
    top.clock_domains.cd_sys = clock = ClockDomain()
    pins = {clock.clk, clock.rst}
    for signals in (_FROM_MASTER, _TO_MASTER):
        for channel, name in ((channel, name) for channel, names in signals.items() for name in names):
            inner = getattr(getattr(port, channel), name)
            pin = Signal(len(inner), name_override=(channel + name).upper())
            top.comb += inner.eq(pin) if signals is _FROM_MASTER else pin.eq(inner)
            pins.add(pin)
    verilog.convert(top, pins, name="dram", platform=SimPlatform("SIM", []), regular_comb=False).write(str(path))


def _verilate(folder, *words):
    quiet = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing", "--max-num-width", "16777216"]
    command = [tools.find("verilator"), "--cc", "--exe", "--build", "-O3", "--Mdir", ".", *quiet, *map(str, words)]
    tools.run([*command, "-MAKEFLAGS", "CXX=g++ LINK=g++ AR=ar OPT_FAST=-O1"], folder, folder / "verilator.log")


class Dram:
    def __init__(self, folder):
        self._folder = folder
        if not (folder / "copy").exists():
            folder.mkdir(parents=True, exist_ok=True)
            _write_controller(folder / "dram.v")
            _verilate(folder, "dram.v", HERE / "copy.cpp", "-o", "copy")

    def copy_clocks(self, size, turn_bytes):
        """For a plain copy of that many bytes, in the longest bursts."""
        return int(subprocess.check_output([self._folder / "copy", str(size), str(turn_bytes)]))

    def run(self, design, folder, script):
        """Runs the Verilog of a design on the memory. design.cpp explains the script. Gives the clocks it prints."""
        ports = "-DHAS_STREAMS" if "x_TVALID" in design.read_text() else ""
        flags = ["-CFLAGS", f"-I{self._folder} {ports}", "-LDFLAGS", self._folder / "Vdram__ALL.a"]
        _verilate(folder, design, HERE / "design.cpp", "--top-module", "myproject", "-o", "design", *flags)
        lines = "".join(" ".join(map(str, step)) + "\n" for step in script)
        return list(map(int, subprocess.check_output(["./design"], cwd=folder, input=lines, text=True).split()))
