"""The host's C++ compiler, and its flags for the portable simulators."""

import os
import shlex
import shutil
from functools import cache

from ..errors import Error
from ..process import Command, run
from ..store.contents import Contents
from ..store.folder import digest

_PORTABLE = ("-std=c++11", "-DNNET_PORTABLE", "-w", "-pipe", "-fno-exceptions", "-fno-asynchronous-unwind-tables")
_FAST = ("-O2", "-ftree-vectorize", "-march=native", "-fno-trapping-math", "-fno-math-errno")
_FAST_WITH_GNU = ("-fvect-cost-model=dynamic", "-fpeel-loops", "--param=max-completely-peel-times=4")
"""At -O2, g++ would leave alone the loops over lanes, whose lengths are any."""


def host_compiler() -> list[str]:
    words = shlex.split(os.environ.get("CXX", "")) or [next(filter(shutil.which, ("g++", "clang++", "c++")), "g++")]
    if not shutil.which(words[0]):
        raise Error(f"the C++ compiler {words[0]!r} was not found; install g++ or clang++, or name one in CXX")
    return words


@cache
def _is_gnu(*compiler: str) -> bool:
    """Its name does not say: on some systems g++ is clang."""
    return "Free Software Foundation" in run(Command([*compiler, "--version"])).output


def _has_unedited_tables(contents: Contents) -> bool:
    tables = {contents.folder / name: own for name, own in contents.manifest.files.items() if name.endswith(".inc")}
    return bool(tables) and all(path.is_file() and digest(path.read_bytes()) == own for path, own in tables.items())


def portable_compiler(contents: Contents, *flags: str, optimizes: bool = True) -> Command:
    """Large tables are read as text (sim/tables.h), unless one was edited. Only the compiler can judge that one."""
    compiler = host_compiler()
    speed = (*_FAST, *(_FAST_WITH_GNU if _is_gnu(*compiler) else ())) if optimizes else ("-Og",)
    tables = ["-DNNET_READS_TABLES"] if _has_unedited_tables(contents) else []
    return Command([*compiler, *_PORTABLE, *speed, *tables, *flags])
