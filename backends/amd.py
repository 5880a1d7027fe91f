"""Vivado HLS and Vitis HLS."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar
from xml.etree import ElementTree

from hlsgen.backend import Backend, Command, read_figure
from hlsgen.design.model.design import Design
from hlsgen.design.model.target import Target
from hlsgen.errors import Error
from hlsgen.files.templates import render_text
from hlsgen.sim.compilers import host_compiler
from hlsgen.store.folder import WORK
from hlsgen.types import Type

_RESHAPED_WORD_BITS = 65536


class _Amd(Backend):
    family = "amd"
    default_part = "xcvu13p-flga2577-2-e"
    formats_header = "formats/amd.h"
    build_files = ("build.tcl", "options.tcl")
    launches: ClassVar[tuple[tuple[str, ...], ...]]
    """The ways to run a Tcl script, in order of preference."""
    homes: ClassVar[tuple[str, ...]]
    """The variables that the tool's settings script points at its installation."""
    standard: ClassVar[str]
    flushing_pipeline: ClassVar[str]
    """The pragma that pipelines a function."""
    solution_flags: ClassVar[str] = ""

    def spell(self, type: Type) -> str:
        if type.kind == "float":
            return "float" if type.width == 32 else "ap_uint<16>"
        family = "ap_" if type.signed else "ap_u"
        if type.is_integer:
            return f"{family}int<{type.width}>"
        return f"{family}fixed<{type.width},{type.integer},AP_{type.rounding},AP_{type.overflow}>"

    def limits_passed(self, design: Design, constant_bits: Mapping[str, int]) -> list[str]:
        found = []
        for port in design.inputs + design.outputs:
            if not design.options.streams and port.channel.beat_bits > _RESHAPED_WORD_BITS:
                found.append(
                    f"port {port.name!r} is {port.channel.beat_bits:,} bits wide, and {self.title} takes at most "
                    f"{_RESHAPED_WORD_BITS:,} in a reshaped array; use io_stream"
                )
        for name, bits in constant_bits.items():
            if bits > _RESHAPED_WORD_BITS:
                found.append(
                    f"layer {name!r} reads {bits:,} bits of constants in a clock, and {self.title} "
                    f"takes at most {_RESHAPED_WORD_BITS:,} in a reshaped array; raise its reuse_factor"
                )
        return found

    def _installed(self, tool: str) -> str | None:
        folders = [
            os.environ.get("PATH", ""),
            *(f"{os.environ[home]}/bin" for home in self.homes if home in os.environ),
        ]
        return shutil.which(tool, path=os.pathsep.join(folders))

    def vendor_compiler(self, include: Path | None) -> Command:
        homes = [Path(os.environ[home]) for home in self.homes if home in os.environ]
        homes += [Path(tool).resolve().parent.parent for words in self.launches if (tool := self._installed(words[0]))]
        for folder in [include] if include else [home / "include" for home in homes]:
            if (folder / "ap_fixed.h").is_file():
                return Command([*host_compiler(), "-std=c++14", "-O1", "-w", "-isystem", str(folder)])
        raise Error(
            f"AMD's headers were not found{f' in {include}' if include else ''}; source the settings64.sh of "
            f"{self.title}, or name the folder of ap_fixed.h with --vendor-include (`vendor_include`)"
        )

    def synthesis(self, project: Path, top: str, cosim: bool, export: bool) -> list[Command]:
        for tool, *flags in self.launches:
            if path := self._installed(tool):
                (project / WORK / "synth.tcl").write_text(render_text("amd/synth.tcl.j2", cosim=cosim, export=export))
                return [Command([path, *flags, f"{WORK}/synth.tcl"])]
        tools = " or ".join(words[0] for words in self.launches)
        raise Error(f"{tools} was not found; install {self.title} from AMD, and source its settings64.sh")

    def report_files(self, project: Path, top: str) -> list[Path]:
        solution = project / f"{top}_prj" / "solution1"
        return [solution / "syn/report" / f"{top}_csynth.xml", solution / "sim/report" / f"{top}_cosim.rpt"]

    def read_synthesis(self, project: Path, top: str) -> dict[str, Any]:
        synthesis, cosim = self.report_files(project, top)
        root = ElementTree.parse(synthesis).getroot()

        def resources(group: str) -> dict[str, Any]:
            return {
                each.tag.replace("DSP48E", "DSP"): read_figure(each.text)
                for each in root.findall(f"AreaEstimates/{group}/*")
            }

        intervals = _pipelines(synthesis.parent)
        figures: dict[str, Any] = {
            "latency_cycles": read_figure(
                root.findtext("PerformanceEstimates/SummaryOfOverallLatency/Worst-caseLatency")
            ),
            "interval_cycles": read_figure(root.findtext("PerformanceEstimates/SummaryOfOverallLatency/Interval-max")),
            "clock_period": read_figure(
                root.findtext("PerformanceEstimates/SummaryOfTimingAnalysis/EstimatedClockPeriod")
            ),
            "worst_loop_interval": max(intervals.values(), default=None),
            "missed_intervals": {name: interval for name, interval in intervals.items() if interval > 1},
            "resources": resources("Resources"),
            "available": resources("AvailableResources"),
        }
        for line in cosim.read_text(errors="replace").splitlines() if cosim.exists() else ():
            cells = [cell.strip() for cell in line.strip("| ").split("|")]
            if len(cells) >= 8 and cells[0] in ("Verilog", "VHDL") and cells[1] != "NA":
                figures["cosim"] = {
                    "status": cells[1],
                    "latency_cycles": read_figure(cells[4]),
                    "interval_cycles": read_figure(cells[7]),
                }
        return figures


def _pipelines(folder: Path) -> dict[str, int]:
    """The interval that each pipelined loop and function achieved. Every module has a report of its own."""
    found = {}
    for path in sorted(folder.glob("*_csynth.xml")):
        module, root = path.name.removesuffix("_csynth.xml"), ElementTree.parse(path).getroot()
        for loop in root.iterfind("PerformanceEstimates/SummaryOfLoopLatency//PipelineII/.."):
            found[f"{module}/{loop.tag}"] = read_figure(loop.findtext("PipelineII"))
        if root.findtext("PerformanceEstimates/PipelineType") in ("function", "yes"):
            found[module] = read_figure(root.findtext("PerformanceEstimates/SummaryOfOverallLatency/Interval-max"))
    return {name: int(interval) for name, interval in found.items() if interval}


class Vivado(_Amd):
    name, title = "vivado", "Vivado HLS"
    platform_header = "platforms/vivado.h"
    launches = (("vivado_hls", "-f"),)
    homes = ("XILINX_VIVADO",)
    standard = "c++0x"
    flushing_pipeline = "pipeline II=1 enable_flush"
    partition_limit = 4096
    export_advice = "if it failed in export_design, install AMD's Y2K22 patch (answer record 76960)"

    def limits_passed(self, design: Design, constant_bits: Mapping[str, int]) -> list[str]:
        remedy = "lower its lanes" if design.options.streams else "use io_stream"
        return super().limits_passed(design, constant_bits) + [
            f"layer {layer.names[0]!r} partitions {size:,} elements, and {self.title} takes at most "
            f"{self.partition_limit:,} as build.tcl sets it; {remedy}"
            for layer in design.layers
            if (size := max(beats.lanes for beats in (layer.kernel.output, *layer.kernel.inputs)))
            > self.partition_limit
        ]


class Vitis(_Amd):
    name, title = "vitis", "Vitis HLS"
    platform_header = "platforms/vitis.h"
    launches = (("vitis_hls", "-f"), ("vitis-run", "--mode", "hls", "--tcl"))
    homes = ("XILINX_HLS", "XILINX_VITIS")
    standard = "c++14"
    flushing_pipeline = "pipeline II=1 style=flp"
    solution_flags = " -flow_target vivado"
    target = Target(pads_port_lanes=True)

    def limits_passed(self, design: Design, constant_bits: Mapping[str, int]) -> list[str]:
        return super().limits_passed(design, constant_bits) + [
            f"port {port.name!r} has {port.channel.lanes} lanes, and {self.title} takes at most "
            f"{self.target.word_bits:,} bits in a beat, with a struct's lanes padded to bytes; "
            f"set its `lanes` to {most} or less"
            for port in design.inputs + design.outputs
            for most in [self.target.most_port_lanes(port.channel.type, is_struct=not port.channel.word)]
            if design.options.streams and port.channel.lanes > most
        ]
