"""Writes files that are to leave the project into a folder of their own, with no harm to anyone else's."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from ..errors import Error, about
from .folder import digest
from .outputs import check_output, replacing

RECORD = "hlsgen-ip.json"
"""The SHA-256 of each file as it was written."""


def write_exported(folder: Path, files: Mapping[str, bytes], project: Path, force: bool) -> None:
    """An earlier export gives way, unless it was edited. Not even `force` replaces a file of the project."""
    for name in [*files, RECORD]:
        check_output(folder / name, project)
    with about(folder):
        recorded: dict[str, str] = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            recorded = msgspec.json.decode((folder / RECORD).read_bytes(), type=dict[str, str])
        inside = [name for name in [*recorded, *files] if (folder / name).resolve().is_relative_to(folder.resolve())]
        present = {name: digest((folder / name).read_bytes()) for name in inside if (folder / name).exists()}
        hashes = {name: digest(data) for name, data in files.items()}
        ours = {name for name, now in present.items() if now in (recorded.get(name), hashes.get(name))}
        foreign = [name for name in files if (folder / name).exists() and name not in ours]
        if foreign and not force:
            raise Error(
                f"exporting would overwrite {', '.join(foreign)}, which hlsgen did not write or which you edited; "
                "pick another folder, or overwrite with --force (`force=True`)"
            )
        for name in ours - files.keys():
            (folder / name).unlink()
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, data in [*files.items(), (RECORD, msgspec.json.format(msgspec.json.encode(hashes)) + b"\n")]:
        with replacing(folder / name) as file:
            file.write(data)
