"""Runs other programs: compilers, simulators and synthesis tools."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .errors import ToolError


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    """Set for this command, and for what runs the program that it builds."""
    folder: str = "."
    """Where it runs, inside the project."""
    given: str = ""
    """A line or two for its standard input."""


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    """Both its standard output and its errors."""

    @property
    def first_error(self) -> str:
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        last = lines[-1] if lines else f"exit status {self.status}"
        return next((line for line in lines if re.search(r"\berror\b ?:", line, re.I)), last)[:400]

    def crash(self, name: str) -> ToolError:
        """For a program that was compiled from the firmware."""
        cause = signal.strsignal(-self.status) if self.status < 0 else self.first_error
        return ToolError(
            f"{name} crashed: {cause}; if you edited the firmware, look there, or convert again with --force"
        )

    def failure(self, name: str, log: Path) -> ToolError:
        return ToolError(f"{name} failed: {self.first_error}\nthe whole log is in {log}")


def run(
    command: Command, project: Path = Path(), log: Path | None = None, on_line: Callable[[str], None] | None = None
) -> Outcome:
    """Waits for its end. The command and each line that it prints are added to the log as they come."""
    lines = []
    with (log or Path(os.devnull)).open("a", buffering=1, encoding="utf-8", errors="replace") as file:
        print("$", shlex.join(command.words), file=file)
        with subprocess.Popen(
            command.words,
            cwd=project / command.folder,
            env=os.environ | dict(command.environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as program:
            assert program.stdin and program.stdout
            try:
                with suppress(BrokenPipeError), program.stdin:  # its status tells why it did not read
                    program.stdin.write(command.given)
                for line in program.stdout:
                    lines.append(line)
                    file.write(line)
                    if on_line:
                        on_line(line.strip())
            except BaseException:
                program.kill()
                raise
    return Outcome(program.returncode, "".join(lines))
