"""Runs the vendor's tool on a project."""

from functools import partial
from pathlib import Path
from typing import Any

from ..backend import find_backend
from ..errors import ToolError, about, warn
from ..process import Outcome, run
from ..progress import working
from ..store.folder import WORK
from ..store.manifest import Manifest

LOG = "synth.log"


def synthesize(folder: Path, manifest: Manifest, cosim: bool, export: bool) -> dict[str, Any]:
    options, interval = manifest.options, manifest.interval or 1
    backend, top, log = find_backend(options.backend), options.project_name, folder / WORK / LOG
    with about(folder):
        log.parent.mkdir(exist_ok=True)
        commands = backend.synthesis(folder, top, cosim, export)
        for stale in backend.report_files(folder, top):
            stale.unlink(missing_ok=True)
        log.write_text("")
        with working(backend.title) as advance:
            for command in commands:
                if status := run(command, folder, log, partial(advance, 0)).status:
                    break
        where = f"\nthe whole log is in {log}"
        if status or not backend.report_files(folder, top)[0].exists():
            outcome = "failed" if status else "left no report"
            cause = Outcome(status, log.read_text()).first_error
            advice = f"\n{backend.export_advice}" if export and backend.export_advice else ""
            raise ToolError(f"{backend.title} {outcome}: {cause}{advice}{where}")
        try:
            figures = backend.read_synthesis(folder, top)
        except (SyntaxError, ValueError, KeyError, OSError) as error:
            raise ToolError(f"the report of {backend.title} cannot be read ({error!r}){where}") from None
        if cosim and len(commands) == 1 and figures.get("cosim", {}).get("status") != "Pass":
            raise ToolError(f"co-simulation did not pass{where}")
    missed = {name: clocks for name, clocks in figures.get("missed_intervals", {}).items() if clocks > interval}
    for name, clocks in missed.items():
        warn(
            f"{backend.title} pipelined {name} at an interval of {clocks} and not {interval}, so the design is slower "
            f"than reported; its log gives the reason, and a longer `clock_period` may help"
        )
    return figures | {"missed_intervals": missed, "log": str(log)}
