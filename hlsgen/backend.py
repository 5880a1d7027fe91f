"""What a back end supplies, and how back ends are found."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from .design.model.target import Target
from .errors import unknown
from .options import Options
from .process import Command as Command
from .types import Type

if TYPE_CHECKING:
    from .design.model.design import Design

_GROUP = "hlsgen.backends"


class Backend:
    name: ClassVar[str]
    title: ClassVar[str]
    family: ClassVar[str]
    """The folder of its templates, which has top.h, top.cpp, call, clock, usage.md and rules.mk."""
    default_part: ClassVar[str]
    target: ClassVar[Target] = Target()
    platform_header: ClassVar[str]
    """It supplies what platforms/macros.h lists."""
    formats_header: ClassVar[str] = ""
    """The one for ports whose beat is one word, if it has those: see formats/plain.h."""
    build_files: ClassVar[tuple[str, ...]]
    export_advice: ClassVar[str] = ""
    """What to try if the tool fails in a run that exports."""
    folders: ClassVar[tuple[Path, ...]] = ()
    """Where a back end from another package keeps its templates and headers."""

    def part_of(self, options: Options) -> str:
        return options.part or self.default_part

    def spell(self, type: Type) -> str:
        """The vendor's own name for a type."""
        raise NotImplementedError

    def limits_passed(self, design: Design, constant_bits: Mapping[str, int]) -> list[str]:
        """One warning, with its remedy, for each limit of the tool that the user's options make the design pass.

        `constant_bits` has the widest word that each layer reads from a table, as the C++ declares it.
        """
        return []

    def vendor_compiler(self, include: Path | None) -> Command:
        """Compiles C++ against the vendor's own types and streams."""
        raise NotImplementedError

    def synthesis(self, project: Path, top: str, cosim: bool, export: bool) -> list[Command]:
        raise NotImplementedError

    def report_files(self, project: Path, top: str) -> list[Path]:
        """What `read_synthesis` reads. The first must exist after a synthesis."""
        raise NotImplementedError

    def read_synthesis(self, project: Path, top: str) -> dict[str, Any]:
        """At least `latency_cycles`, `interval_cycles` and `resources`.

        `missed_intervals` may give the interval of each pipeline that takes more than one clock.
        """
        raise NotImplementedError


def read_figure(text: str | None) -> float | None:
    """A number in a tool's report, or None where the tool says that it has none."""
    digits = (text or "").strip()
    return int(digits) if digits.isdigit() else float(digits) if digits.replace(".", "", 1).isdigit() else None


@cache
def find_backend(name: str) -> Backend:
    """hlsgen's own come first, as it takes a while to look through all other packages."""
    own = distribution("hlsgen").entry_points.select(group=_GROUP, name=name)
    found = {entry.name.lower(): entry for entry in own or entry_points(group=_GROUP)}
    if name not in found:
        raise unknown("backend", name, found)
    backend: Backend = found[name].load()()
    return backend
