"""Writes a project folder without harm to the user's files, and without ever leaving it half written.

New files are put together in a staging folder. Renaming that folder decides the conversion: before it the
old project is untouched, and after it whoever next takes the lock moves the files into place (see switch.py).
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec

from ..errors import Error
from ..progress import working
from .manifest import MANIFEST, Manifest, encode_manifest, read_manifest
from .paths import same_file
from .switch import make_parents, switch_files

WORK = ".hlsgen"
"""Compiled simulators, logs and staging. It can be deleted at any time."""
_INCOMING = f"{WORK}/incoming"
_A_FOLDER = "a folder"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _digest_at(path: Path) -> str | None:
    if path.is_dir():
        return _A_FOLDER
    return digest(path.read_bytes()) if path.exists() else None


@contextmanager
def lock_on(folder: Path, shared: bool = False) -> Iterator[None]:
    """Among processes and threads alike."""
    handle, mode = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        try:
            fcntl.flock(handle, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            with working("waiting for another run in this project"):
                fcntl.flock(handle, mode)
        yield
    finally:
        os.close(handle)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep all others out of the project, and complete any conversion that was cut short."""
    with lock_on(folder):
        _move_in(folder)
        yield


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Keep conversions out of a whole project. Any number of users may be inside."""
    while True:
        with lock_on(folder, shared=True):
            if not (folder / _INCOMING / MANIFEST).exists():
                yield
                return
        with locked(folder):
            pass


def check_writable(folder: Path, remedy: str) -> None:
    if not os.access(folder, os.W_OK):
        raise Error(f"{remedy}, as this folder is read-only")


def _recorded(folder: Path) -> Mapping[str, str]:
    try:
        return read_manifest(folder).files
    except Error:
        return {}


def _outdated(folder: Path, new: Container[str]) -> list[str]:
    """The old project's files that the new one lacks, unless the user edited them."""
    return [
        name
        for name, recorded in _recorded(folder).items()
        if name not in new
        and (folder / name).resolve().is_relative_to(folder.resolve())
        and _digest_at(folder / name) == recorded
    ]


def _move_in(folder: Path) -> None:
    incoming = folder / _INCOMING
    if (incoming / MANIFEST).exists():
        check_writable(folder, "copy the project elsewhere to complete its interrupted conversion")
        new = read_manifest(incoming).files
        arriving = [name for name in [*new, MANIFEST] if (incoming / name).exists()]
        switch_files(folder, incoming, arriving, _outdated(folder, new))
    shutil.rmtree(incoming, ignore_errors=True)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    make_parents(folder, files)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def write_project(
    folder: Path, files: Mapping[str, bytes], manifest: Manifest, force: bool, spared: Sequence[Path]
) -> Manifest:
    """Gives the manifest as it was stored. Not even `force` replaces or removes one of the `spared` files."""
    hashes = {name: digest(data) for name, data in sorted(files.items())}
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder, "pick another folder for the project")
    with locked(folder):
        recorded, present = _recorded(folder), {name: _digest_at(folder / name) for name in hashes}
        foreign = [name for name, now in present.items() if now not in (None, hashes[name], recorded.get(name))]
        if not recorded and (folder / MANIFEST).exists():
            foreign.append(MANIFEST)
        changed = {name: data for name, data in files.items() if present[name] != hashes[name]}
        _check_spared(folder, [*changed, *_outdated(folder, hashes), MANIFEST], spared)
        is_file = cache(Path.is_file)
        for name in hashes:
            if present[name] == _A_FOLDER or any(map(is_file, (folder / name).parents)):
                raise Error(f"a file or folder of yours is in the way of {name}; move it, or pick another folder")
        if foreign and not force:
            raise Error(
                f"converting would overwrite {', '.join(foreign)}, which hlsgen did not write or which you edited; "
                "pick another folder, or overwrite with --force (`force=True`)"
            )
        staging = folder / WORK / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        manifest = msgspec.structs.replace(manifest, files=hashes)
        write_files(staging, changed | {MANIFEST: encode_manifest(manifest)})
        staging.rename(folder / _INCOMING)
        _move_in(folder)
    return manifest


def _check_spared(folder: Path, names: Sequence[str], spared: Sequence[Path]) -> None:
    for path in spared:
        in_work = path.resolve().is_relative_to((folder / WORK).resolve())
        if in_work or any(same_file(path, folder / name) for name in names):
            raise Error(f"converting would replace {path}, which it reads; move that file, or pick another folder")


def current_manifest(folder: Path, fingerprint: str) -> Manifest | None:
    """The folder's manifest, if it holds all the files of this very conversion, edited or not."""
    if not (folder / MANIFEST).is_file():
        return None
    with in_use(folder):
        try:
            manifest = read_manifest(folder)
        except Error:
            return None
        whole = manifest.files and all((folder / name).exists() for name in manifest.files)
        return manifest if whole and manifest.fingerprint == fingerprint else None
