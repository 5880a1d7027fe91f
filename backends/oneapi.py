"""Intel oneAPI, and its successor Altera HLS IP Gen."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from hlsgen.backend import Backend, Command, read_figure
from hlsgen.design.model.fabric import AGILEX
from hlsgen.design.model.target import Target
from hlsgen.errors import Error
from hlsgen.store.folder import WORK
from hlsgen.types import Type

_BUILD = f"{WORK}/cmake"
_RESOURCES = ("ALUT", "FF", "RAM", "DSP", "MLAB")


def emulator_home() -> Path:
    """Where scripts/install-oneapi-emulator puts the emulator."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hlsgen" / "oneapi"


def _installed_compiler() -> str | None:
    """Altera's comes first, since an icpx beside it is likely one that has dropped FPGAs."""
    homes = {"CMPLR_ROOT": "bin", "ONEAPI_ROOT": "compiler/latest/bin"}
    folders = [f"{os.environ[home]}/{inner}" for home, inner in homes.items() if home in os.environ]
    path = os.pathsep.join([os.environ.get("PATH", ""), *folders])
    return shutil.which("ahls", path=path) or shutil.which("icpx", path=path)


def _is_altera(compiler: str) -> bool:
    return Path(compiler).stem == "ahls"


class OneApi(Backend):
    name, title, family = "oneapi", "Intel oneAPI", "oneapi"
    default_part = "Agilex7"
    # A missed interval is a compile error here, and Intel's own on-chip cache needs a distance of 7.
    target = Target(distance=8, fabric=AGILEX)
    platform_header = "platforms/oneapi.h"
    formats_header = "formats/oneapi.h"
    build_files = ("CMakeLists.txt",)

    def spell(self, type: Type) -> str:
        if type.kind == "float":
            return "float" if type.width == 32 else "ac_int<16,false>"
        sign = str(type.signed).lower()
        if type.is_integer:
            return f"ac_int<{type.width},{sign}>"
        return f"ac_fixed<{type.width},{type.integer},{sign},AC_{type.rounding},AC_{type.overflow}>"

    def vendor_compiler(self, include: Path | None) -> Command:
        compiler, home, environment = _installed_compiler(), emulator_home(), {}
        if not compiler and (home / "installed").exists():
            compiler, include = str(home / "icpx/bin/icpx"), include or home / "ac_types"
            environment = {
                "PATH": f"{home}/icpx/bin{os.pathsep}{os.environ.get('PATH', '')}",
                "LD_LIBRARY_PATH": f"{home}/icpx/lib",
                "OCL_ICD_VENDORS": f"{home}/icd",
            }
        if not compiler:
            raise Error(
                "neither icpx nor ahls was found; source the settings of oneAPI or of Altera HLS IP Gen, "
                "or run scripts/install-oneapi-emulator of hlsgen"
            )
        if include and not (include / "ac_fixed.h").is_file():
            raise Error(f"{include} has no ac_fixed.h; name the include folder of ac_types")
        sycl, own_types = ([], []) if _is_altera(compiler) else (["-fsycl", "-fintelfpga"], ["-qactypes"])
        types = ["-DNNET_OPEN_AC_TYPES", "-isystem", str(include)] if include else own_types
        return Command([compiler, *sycl, "-w", *types], environment)

    def synthesis(self, project: Path, top: str, cosim: bool, export: bool) -> list[Command]:
        compiler, cmake = _installed_compiler(), shutil.which("cmake")
        if not compiler or not cmake:
            raise Error(
                f"{'cmake' if compiler else 'icpx or ahls'} was not found; install CMake, and either Altera HLS IP Gen "
                "or Intel oneAPI 2024.1 to 2025.0 with its FPGA support package, and source its settings"
            )
        targets = ["report"]
        if cosim:
            targets.append("fpga_sim")
        if export and not _is_altera(compiler):  # ahls leaves the IP beside its report
            targets.append("fpga_ip_export")
        # CMake's cache remembers the folder, which may have moved.
        shutil.rmtree(project / _BUILD, ignore_errors=True)
        commands = [Command([cmake, "-S", ".", "-B", _BUILD, f"-DCMAKE_CXX_COMPILER={compiler}"])]
        commands += [Command([cmake, "--build", _BUILD, "--target", target]) for target in targets]
        simulate = Command([f"./{top}.fpga_sim"], {"CL_CONTEXT_MPSIM_DEVICE_INTELFPGA": "1"})
        return commands + [replace(simulate, folder=_BUILD)] * cosim

    def report_files(self, project: Path, top: str) -> list[Path]:
        folder = project / _BUILD / f"{top}.report.prj/reports/resources/json"
        return [folder / "summary.ndjson", folder / "loop_attr.ndjson"]

    def read_synthesis(self, project: Path, top: str) -> dict[str, Any]:
        """oneAPI gives latency and interval for each loop, not for a call."""
        summary, loops = (
            [json.loads(line) for line in path.read_text().splitlines() if line.strip()]
            for path in self.report_files(project, top)
        )
        rows = {row.get("name"): row.get("data", ()) for row in summary}

        def resources(row: str) -> dict[str, Any]:
            return {name: read_figure(str(value)) for name, value in zip(_RESOURCES, rows[row], strict=False)}

        def figures(key: str) -> list[float]:
            return [value for loop in loops if (value := read_figure(str(loop.get(key)))) is not None]

        return {
            "latency_cycles": None,
            "interval_cycles": None,
            "worst_loop_interval": max(figures("ii"), default=None),
            "missed_intervals": {
                str(loop.get("name")): interval
                for loop in loops
                if (interval := read_figure(str(loop.get("ii")))) and interval > 1
            },
            "deepest_loop_latency": max(figures("lt"), default=None),
            "clock_period": round(1000 / min(figures("af")), 3) if min(figures("af"), default=0) else None,
            "resources": resources("Total"),
            "available": resources("Available") if "Available" in rows else {},
        }
