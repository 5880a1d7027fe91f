"""Compiles a project's simulators, once for each state of its sources."""

import os
import platform
from dataclasses import replace
from pathlib import Path

from ..errors import about
from ..process import Command, run
from ..progress import working
from ..store.cache import cached, key_of, work_folder

_LIBRARY = ("-shared", "-fPIC", "-fvisibility=hidden")


def build(folder: Path, kind: str, source: str, compiler: Command, library: bool = False) -> Path:
    """The program or library made of one source file of the project."""
    words = [*compiler.words, *(_LIBRARY if library else ()), source]
    with about(folder):
        # The code is compiled for this machine's processor.
        key = key_of((words, platform.node(), platform.machine()), [folder / "firmware", folder / "sim"])
        name = f"{key}.so" if library else "program"  # a process loads a library of one name only once
        log = work_folder(folder) / f"{kind}.log"

        def compile_into(product: Path) -> None:
            product.mkdir()
            log.unlink(missing_ok=True)
            output = os.path.relpath(product.resolve() / name, folder.resolve())
            with working("compiling"):
                outcome = run(replace(compiler, words=[*words, "-o", output]), folder, log)
            if outcome.status or not (product / name).exists():
                raise outcome.failure("the compiler", log)

        return cached(work_folder(folder) / kind, key, compile_into) / name
