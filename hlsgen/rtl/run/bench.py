"""Runs the Verilog on raw beats, in a testbench that can stall and that checks the handshakes."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import DeadlockError, ToolError
from ...progress import working
from ...sim.compilers import host_compiler
from ...store.cache import cached
from ...types import Array
from .. import tools
from ..verilog import Pins, Verilog
from .memory import ArrayPort, array_ports, bench_values, host_script

# Icarus runs this many clocks, and this many more divided by the lines of Verilog, while Verilator compiles.
_CLOCKS_WHILE_COMPILING, _LINE_CLOCKS_WHILE_COMPILING = 50_000, 120_000_000


@dataclass(frozen=True)
class Traffic:
    gaps: int = 0
    """The share of clocks, in percent, in which an input holds back its next beat."""
    back_pressure: int = 0
    """The same in which an output is not ready."""
    seed: int = 1
    reset_at: int | None = None
    """The clock at which the design is reset. Until then it gets inverted beats, and only what follows counts."""
    spell: int = 1
    """For about this many clocks at a time, a port keeps pausing or keeps going."""


@dataclass(frozen=True)
class Run:
    """By port. A beat has TDATA in its low bits, then TKEEP, TLAST and TUSER if the port has them."""

    beats: dict[str, list[int]]
    """Of the outputs."""
    clocks: dict[str, list[int]]
    """When each beat of the inputs and outputs passed. The first clock after the reset is 0."""


class Bench:
    def __init__(
        self,
        verilog: Verilog,
        expected_clocks: int = 0,
        simulator: str | None = None,
        weights: bytes = b"",
        parameters: Mapping[str, Array] | None = None,
    ) -> None:
        """The simulator is `icarus` or `verilator`. By default it is the one that will be done sooner.

        `parameters` has the codes that the host sets after each reset.
        """
        self._verilog, self._log = verilog, verilog.folder / "simulation.log"
        self._weights, self._parameters = weights, parameters or {}
        if not simulator:
            lines = verilog.path.read_text().count("\n")
            is_long = expected_clocks > _CLOCKS_WHILE_COMPILING + _LINE_CLOCKS_WHILE_COMPILING // lines
            simulator = "verilator" if is_long or (verilog.folder / "verilator").exists() else "icarus"
        self._log.write_text("")
        program = cached(verilog.folder / simulator, simulator, self._compile)
        self._command = [tools.find("vvp"), "-n", str(program)] if simulator == "icarus" else [str(program)]

    def _compile(self, program: Path) -> None:
        with working("compiling the Verilog"), tempfile.TemporaryDirectory(prefix="hlsgen-") as name:
            self._compile_in(Path(name), program.name)
            shutil.copy(Path(name) / "bench", program)

    def _compile_in(self, work: Path, simulator: str) -> None:
        shutil.copy(self._verilog.path, work / "design.v")
        (work / "bench.v").write_text(self._verilog.render("run/bench.v", **bench_values(self._verilog.summary.memory)))
        if simulator == "icarus":
            words = [tools.find("iverilog"), "-o", "bench", "-s", "hlsgen_clock"]
        else:
            (work / "main.cpp").write_text(tools.render("run/bench.cpp"))
            compiler = host_compiler()[-1]
            words = [tools.find("verilator"), "--cc", "--exe", "--build", "-j", "0", "--Mdir", ".", "-o", "bench"]
            words += ["--top-module", "hlsgen_bench", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style"]
            words += ["--x-initial", "unique", "--default-language", "1364-2005", "--max-num-width", "16777216"]
            words += ["-MAKEFLAGS", f"CXX={compiler} LINK={compiler} AR=ar OPT_FAST=-O1 OPT_GLOBAL=-O0", "main.cpp"]
        tools.run([*words, "bench.v", "design.v"], work, self._log)

    def run(
        self, inputs: Mapping[str, Sequence[int]], counts: Mapping[str, int], traffic: Traffic, patience: int = 100_000
    ) -> Run:
        """Sends all the inputs, and waits for `counts` beats of each output, or `patience` clocks with no beat."""
        memory = self._verilog.summary.memory
        arrays = array_ports(memory)
        ports: list[Pins | ArrayPort] = [*self._verilog.summary.ports, *arrays]
        settings = {"gaps": traffic.gaps, "back_pressure": traffic.back_pressure, "seed": traffic.seed % (1 << 31)}
        settings |= {"reset_at": -1 if traffic.reset_at is None else traffic.reset_at}
        settings |= {"spell": traffic.spell, "patience": min(patience, (1 << 31) - 1)}
        with working("simulating the Verilog"), tempfile.TemporaryDirectory(prefix="hlsgen-") as name:
            work = Path(name)
            for number, port in enumerate(ports):
                settings[f"count{number}"] = len(inputs[port.name]) if port.is_input else counts[port.name]
                if port.is_input:
                    (work / f"in{number}").write_text("".join(_as_text(x, port.width) for x in inputs[port.name]))
            if control := self._verilog.summary.control:
                settings["calls"] = settings[f"count{len(ports) - 1}"] // arrays[-1].words if arrays else 0
                (work / "writes").write_text(host_script(control.registers, self._parameters))
            if memory:
                (work / "weights").write_text(_words_as_text(self._weights, memory.word_bits))
            words = [*self._command, *(f"+{key}={value}" for key, value in settings.items())]
            _check(tools.run(words, work, self._log, "the simulation"))
            run = Run({}, {})
            for number, port in enumerate(ports):
                if isinstance(port, ArrayPort) and port.is_input:  # it is there from the start
                    run.clocks[port.name] = [0]
                    continue
                rows = [line.split() for line in (work / f"log{number}").read_text().splitlines()]
                run.clocks[port.name] = [int(row[0]) for row in rows]
                if not port.is_input:
                    run.beats[port.name] = [sum(int(x, 16) << 64 * at for at, x in enumerate(row[1:])) for row in rows]
        return run


def _as_text(beat: int, width: int) -> str:
    """In words of 64 bits from the low end, as Verilator limits what one argument may hold."""
    return " ".join(f"{(beat >> start) % (1 << 64):x}" for start in range(0, width, 64)) + "\n"


def _words_as_text(data: bytes, width: int) -> str:
    size = width // 8
    return "".join(_as_text(int.from_bytes(data[at : at + size], "little"), width) for at in range(0, len(data), size))


def _check(output: str) -> None:
    if fault := re.search(r"^fault: (.*)", output, re.M):
        raise ToolError(f"in the simulated Verilog, {fault[1]}")
    if waiting := re.findall(r"^stuck: (.*)", output, re.M):
        raise DeadlockError(
            f"the simulated Verilog stops for good, with {', '.join(waiting)}; "
            "if you forced FIFO depths or edited the firmware, look there"
        )
