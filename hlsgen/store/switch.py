"""Replaces many files at one instant, so that even `make` never meets a mix of old and new ones.

1. Each file becomes a symbolic link that leads, through the one link `.view`, to its old content.
2. `.view` is turned to the new files. That one rename changes what all of them hold.
3. Each new file takes the place of its link.

After a kill at any point, the same call completes the job.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

_VIEW, _OLD, _NEW = ".view", ".old", "."


def make_parents(folder: Path, names: Iterable[str]) -> None:
    for parent in set(map(os.path.dirname, names)):
        (folder / parent).mkdir(parents=True, exist_ok=True)


def switch_files(folder: Path, incoming: Path, arriving: Sequence[str], leaving: Sequence[str]) -> None:
    """Move the `arriving` files from `incoming` into `folder`, in their order, and remove the `leaving` ones."""
    view = incoming / _VIEW
    make_parents(folder, arriving)
    # On a file system without links, only step 3 is left, and the files change one by one.
    with suppress(OSError):
        if not (view.is_symlink() and view.readlink() == Path(_NEW)):
            _set_link(view, _OLD, incoming)
            for parent, names in groupby(sorted([*leaving, *arriving], key=os.path.dirname), os.path.dirname):
                way_to_view = os.path.relpath(incoming.resolve() / _VIEW, (folder / parent).resolve())
                for name in names:
                    _lead_through_view(folder, incoming, name, f"{way_to_view}/{name}")
            _set_link(view, _NEW, incoming)
    kept = [path.relative_to(incoming / _OLD) for path in (incoming / _OLD).rglob("*")]
    dangling = [name for name in kept if (folder / name).is_symlink() and not (folder / name).exists()]
    for gone in {*dangling, *map(Path, leaving)}:
        (folder / gone).unlink(missing_ok=True)
    for name in arriving:
        (incoming / name).replace(folder / name)


def _lead_through_view(folder: Path, incoming: Path, name: str, target: str) -> None:
    path = folder / name
    if not os.path.lexists(path):
        path.symlink_to(target)
        return
    if path.exists() and not (old := incoming / _OLD / name).exists():
        old.parent.mkdir(parents=True, exist_ok=True)
        old.hardlink_to(path.resolve())
    _set_link(path, target, incoming)


def _set_link(path: Path, target: str, scratch: Path) -> None:
    link = scratch / ".link"
    link.unlink(missing_ok=True)
    link.symlink_to(target)
    link.replace(path)
