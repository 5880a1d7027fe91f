"""What tools make of a project, kept in its work folder until what it was made from changes."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from .folder import WORK, digest, lock_on


@cache
def _scratch(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """Lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="hlsgen-")


def work_folder(folder: Path) -> Path:
    """For a read-only project that is a temporary folder."""
    work = folder.absolute() / WORK
    if not os.access(work if work.exists() else folder, os.W_OK):
        return Path(_scratch(folder).name)
    work.mkdir(exist_ok=True)
    return work


def key_of(settings: object, folders: Iterable[Path], pattern: str = "[!.]*") -> str:
    """Changes with the settings' text, and with the names and the contents of the files in the folders."""
    files = [path for folder in folders for path in sorted(folder.rglob(pattern), key=str) if path.is_file()]
    return digest(repr((settings, [(path.name, digest(path.read_bytes())) for path in files])).encode())[:20]


def cached(product: Path, key: str, make: Callable[[Path], object]) -> Path:
    """The file or folder `product`, which `make` writes anew unless it was completed under this key."""
    stamp = product.with_name(f".{product.name}.key")
    with lock_on(product.parent):
        if not (product.exists() and stamp.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            if product.is_dir():
                shutil.rmtree(product)
            product.unlink(missing_ok=True)
            make(product)
            stamp.write_text(key)
    return product
