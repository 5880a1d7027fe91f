"""Compiles a project's simulators, once for each state of its sources."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..backend import Command
from ..errors import Error, ToolError, about
from ..progress import working
from ..store.contents import Contents
from ..store.folder import WORK, lock_on

_PORTABLE = ("-std=c++11", "-DNNET_PORTABLE", "-w", "-pipe", "-fno-exceptions", "-fno-asynchronous-unwind-tables")
_FAST = ("-O2", "-ftree-vectorize", "-march=native", "-fno-trapping-math", "-fno-math-errno")
_PASSES_LEFT_OUT = """
    caller-saves code-hoisting cprop-registers crossjumping cse-follow-jumps dse expensive-optimizations gcse
    if-conversion2 ipa-bit-cp ipa-cp ipa-icf ipa-profile ipa-pure-const ipa-ra ipa-reference ipa-sra ipa-vrp lra-remat
    optimize-strlen partial-inlining peephole2 reorder-blocks-and-partition rerun-cse-after-loop schedule-insns2
    shrink-wrap store-merging thread-jumps tree-bit-ccp tree-copy-prop tree-dse tree-fre tree-pre tree-pta tree-reassoc
    tree-sink tree-slp-vectorize tree-slsr tree-switch-conversion tree-tail-merge tree-vrp
"""
"""Together they take a third of g++'s time, and gain next to nothing on the kernels."""
_GNU_ONLY = (
    *("-fvect-cost-model=dynamic", "-fpeel-loops", "--param=max-completely-peel-times=4"),
    *(f"-fno-{name}" for name in _PASSES_LEFT_OUT.split()),
)
_digests: dict[str, tuple[tuple[int, int, int], bytes]] = {}


def host_compiler() -> list[str]:
    words = shlex.split(os.environ.get("CXX", "")) or [next(filter(shutil.which, ("g++", "clang++", "c++")), "g++")]
    if not shutil.which(words[0]):
        raise Error(f"the C++ compiler {words[0]!r} was not found; install g++ or clang++, or name one in CXX")
    return words


@cache
def _is_gnu(*compiler: str) -> bool:
    """Its name does not say: on some systems g++ is clang."""
    return b"Free Software Foundation" in subprocess.run([*compiler, "--version"], capture_output=True).stdout


def _is_as_written(contents: Contents, endings: tuple[str, ...]) -> bool:
    files = {f"{contents.folder}/{name}": digest for name, digest in contents.manifest.files.items()}
    return all(_digest(path).hex() == digest for path, digest in files.items() if path.endswith(endings))


def portable_compiler(contents: Contents, *flags: str) -> Command:
    """Large tables are read as text (sim_tables.h), unless one was edited. Only the compiler can judge that one."""
    reads_tables = any(name.endswith(".inc") for name in contents.manifest.files) and _is_as_written(
        contents, (".inc",)
    )
    return Command([*host_compiler(), *_PORTABLE, *(["-DNNET_READS_TABLES"] if reads_tables else []), *flags])


def bridge_compiler(contents: Contents) -> Command:
    """For the library that `predict` calls, which must be quick both to compile and to run."""
    compiler = host_compiler()
    if not _is_gnu(*compiler):
        return portable_compiler(contents, *_FAST)
    # Linking to the standard libraries would take a sixth of the time. Our code calls only what Python has loaded
    # already. An edit may need more, as may a flag in CXX, and the streams of folders from before sim_ram.h.
    is_ours = "sim/sim_ram.h" in contents.manifest.files and _is_as_written(contents, (".h", ".cpp"))
    needs_no_library = is_ours and len(compiler) == 1 and (sys.platform, platform.machine()) == ("linux", "x86_64")
    return portable_compiler(
        contents, *_FAST, *_GNU_ONLY, *(["-nostdlib", "-DNNET_UNLINKED"] if needs_no_library else [])
    )


def _digest(path: str) -> bytes:
    """Empty if there is no such file. Every `predict` asks for all sources, and pathlib would triple that time."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except FileNotFoundError:
        return b""
    stamp = status.st_ino, status.st_size, status.st_ctime_ns
    if path not in _digests or _digests[path][0] != stamp:
        _digests[path] = stamp, hashlib.sha256(Path(path).read_bytes()).digest()
    return _digests[path][1]


def _key(folder: Path, words: Sequence[str]) -> str:
    """The machine is part of it, since the code is compiled for its processor."""
    key = hashlib.sha256(repr((words, platform.node(), platform.machine())).encode())
    for part in ("firmware", "sim"):
        for parent, _, names in sorted(os.walk(folder / part)):
            for name in sorted(names):
                if not name.startswith("."):
                    key.update(name.encode(errors="replace") + _digest(f"{parent}/{name}"))
    return key.hexdigest()[:20]


@cache
def _scratch(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """Lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="hlsgen-")


def work_folder(folder: Path) -> Path:
    """Where a project's simulators are compiled. For a read-only project that is a temporary folder."""
    work = folder.absolute() / WORK
    if not os.access(work if work.exists() else folder, os.W_OK):
        return Path(_scratch(folder).name)
    work.mkdir(exist_ok=True)
    return work


def build(folder: Path, kind: str, source: str, compiler: Command, library: bool = False) -> Path:
    """The program or library made of one source file of the project."""
    words = [*compiler.words, *(("-shared", "-fPIC", "-fvisibility=hidden") if library else ()), source]
    with about(folder), lock_on(work := work_folder(folder)):
        product = work / f"{kind}-{_key(folder, words)}{'.so' if library else ''}"
        if product.exists():
            return product
        log, unfinished = product.with_name(f"{kind}.log"), product.with_name(f"{kind}-unfinished-{os.getpid()}")
        words += ["-o", os.path.relpath(unfinished.resolve(), folder.resolve())]
        with working("compiling"):
            done = subprocess.run(
                words,
                cwd=folder,
                env=os.environ | dict(compiler.environment),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        output = done.stdout.decode(errors="replace")
        log.write_text(f"{shlex.join(words)}\n{output}", errors="replace")
        if done.returncode or not unfinished.exists():
            raise ToolError(f"the compiler failed: {first_error(output, done.returncode)}\nthe whole log is in {log}")
        for old in set(product.parent.glob(f"{kind}-*")) - {unfinished}:
            old.unlink()
        return unfinished.rename(product)


def first_error(output: str, status: int) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return next(
        (line for line in lines if re.search(r"\berror\b ?:", line, re.I)),
        lines[-1] if lines else f"exit status {status}",
    )[:400]
