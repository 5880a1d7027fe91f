"""Today's firmware for a project that an earlier release wrote. The translator reads no older headers."""

import warnings
from pathlib import Path

from ..backend import find_backend
from ..design.planner.plan import plan_design
from ..errors import DesignWarning, Error
from ..files.facts import describe
from ..files.render import render_project
from ..interfaces import interfaces_of
from ..store.contents import Contents
from ..store.folder import digest, write_files
from ..store.manifest import FORMAT_VERSION, Manifest, stored_format

_REMEDY = "convert the model into a new folder"


def with_todays_firmware(contents: Contents, folder: Path) -> Contents:
    """The project itself, or for an older one the same graph and options, written anew into `folder`."""
    if stored_format(contents.folder) == FORMAT_VERSION:
        return contents
    if edited := _edited_firmware(contents):
        raise Error(
            f"an earlier release wrote this firmware, so the Verilog is made from the stored model, and would lack "
            f"your edit of {', '.join(edited)}; {_REMEDY}, and repeat the edit there"
        )
    old, graph, backend = contents.manifest, contents.graph, find_backend(contents.manifest.options.backend)
    with warnings.catch_warnings(action="ignore", category=DesignWarning):  # its conversion gave them
        design = plan_design(
            graph, old.options, backend.target, backend.part_of(old.options), interfaces_of(graph, old.options)
        )
        files = render_project(design, contents.graph, backend, calls=1)
    manifest = describe(design, old.fingerprint, old.typical)
    if _port_shapes(manifest) != _port_shapes(old):
        raise Error(f"an earlier release wrote this firmware, and today's would have other ports; {_REMEDY}")
    write_files(folder, files)
    return Contents(folder, manifest, contents.graph)


def _edited_firmware(contents: Contents) -> list[str]:
    """A file that was only added counts for nothing, until an edit includes it."""
    paths = {name: contents.folder / name for name in contents.manifest.files}
    return [
        name
        for name, path in paths.items()
        if name.startswith("firmware/") or name.endswith("netlist.h")
        if not path.is_file() or digest(path.read_bytes()) != contents.manifest.files[name]
    ]


def _port_shapes(manifest: Manifest) -> list[tuple[object, ...]]:
    return [(each.port, each.lanes, each.beats, each.beat_bits) for each in manifest.channels if each.port is not None]
