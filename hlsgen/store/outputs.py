"""Writes a command's results with no harm to a project, to what it came from, or to earlier results."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import Error, about
from .folder import WORK, digest
from .manifest import MANIFEST, SourceFacts, read_manifest
from .paths import same_file

_MODEL_SUFFIXES = (".onnx", ".yaml", ".yml")


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _place(path: Path, folder: Path) -> str:
    return digest(os.fsencode(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))))


def describe_sources(paths: Iterable[Path], folder: Path) -> list[SourceFacts]:
    files = filter(Path.is_file, dict.fromkeys(paths))
    return [SourceFacts(path.stat().st_size, _content(path), _place(path, folder)) for path in files]


def check_output(path: Path, folder: Path) -> None:
    """Refuses a file of the project, and one that it came from.

    A source is known by its bytes wherever it was moved, and by its place beside the project however it was edited.
    """
    with about(path):
        manifest = read_manifest(folder)
        own = [folder / name for name in [*manifest.files, MANIFEST]]
        own += [*folder.glob("firmware/**/*"), *folder.glob("sim/**/*")]
        in_work = Path(os.path.realpath(path)).is_relative_to((folder / WORK).resolve())
        if in_work or any(same_file(path, each) for each in own):
            raise Error("this file belongs to the project; write to another one")
        if not path.is_file():
            return
        size, place = path.stat().st_size, _place(path, folder)
        if any(
            each.place == place or (each.size == size and each.content == _content(path)) for each in manifest.sources
        ):
            raise Error("the project was converted from this file, or from a copy of it; write to another one")
        if path.suffix.lower() in _MODEL_SUFFIXES:
            raise Error("writing it would replace a model or its options; write to another file")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole. A link keeps leading to it."""
    with about(path):
        if path.exists() and not path.is_file():  # a device or a pipe, which holds nothing to lose
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):
            raise Error("this file is read-only; write to another one")
        draft = target.with_name(f".hlsgen-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise Error(error.strerror or f"it could not be written whole ({error}); is the disk full?") from None
        finally:
            draft.unlink(missing_ok=True)
