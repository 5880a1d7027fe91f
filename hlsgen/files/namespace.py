"""Moves a project's finished C++ into a namespace, and gives its macros a prefix.

It works on the text, so no header and no other template has to know of the option. All that it asks of them is
that a header is included between declarations, and that each branch of an #if holds whole ones.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from .templates import render_text

_LINE = re.compile(r"(?:.*\\\n)*.*\n")
"""With its continuations."""
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)")
_OWN_MACRO = re.compile(r"^\s*#\s*define\s+(NNET_\w+|\w+_H)\b", re.MULTILINE)
"""The library's, and the include guards. Those that only a compiler's flag defines keep their names."""
_MACRO_NAME = re.compile(r"\b[A-Z]\w*")


def in_namespace(files: Mapping[str, bytes], namespace: str) -> dict[str, bytes]:
    sources = {path: data.decode() for path, data in files.items() if path.endswith((".h", ".cpp"))}
    prefix = namespace.replace("::", "_")
    renamed = {name: f"{prefix}_{name}" for text in sources.values() for name in _OWN_MACRO.findall(text)}
    result = dict(files)
    for path, text in sources.items():
        text = _MACRO_NAME.sub(lambda match: renamed.get(match[0], match[0]), text)
        is_testbench = not path.startswith("firmware/") and "namespace nnet" not in text
        result[path] = (_using(text, namespace) if is_testbench else _enclosed(text, namespace)).encode()
    return result


def _using(text: str, namespace: str) -> str:
    """A testbench has `main`, so it stays outside."""
    includes = list(re.finditer(r"^#include .*\n", text, re.MULTILINE))
    end = includes[-1].end() if includes else 0
    return text[:end] + render_text("sim/using.j2", namespace=namespace) + text[end:]


@dataclass
class _Piece:
    """One line, or all from an #if to its #endif."""

    text: str
    includes: bool
    declares: bool
    branches: list[tuple[str, list[_Piece]]] = field(default_factory=list)
    """Each directive from the #if to the #endif, with what follows it."""


def _enclosed(text: str, namespace: str) -> str:
    pieces, _ = _read_branch(iter(_LINE.findall(text.rstrip() + "\n")))
    return _around(pieces, namespace)


def _directive(line: str) -> str:
    match = _DIRECTIVE.match(line)
    return match[1] if match else ""


def _read_branch(lines: Iterator[str]) -> tuple[list[_Piece], str]:
    """The pieces up to the next #elif, #else or #endif, and that line."""
    pieces: list[_Piece] = []
    for line in lines:
        directive = _directive(line)
        if directive in ("elif", "else", "endif"):
            return pieces, line
        if directive.startswith("if"):
            pieces.append(_read_conditional(line, lines))
        else:
            is_code = not directive and line.strip()[:2] not in ("", "//")
            pieces.append(_Piece(line, directive == "include" and ".inc" not in line, is_code))
    return pieces, ""


def _read_conditional(line: str, lines: Iterator[str]) -> _Piece:
    branches = []
    while line and _directive(line) != "endif":
        pieces, next_line = _read_branch(lines)
        branches.append((line, pieces))
        line = next_line
    branches.append((line, []))
    inside = [piece for _, pieces in branches for piece in pieces]
    text = "".join(head + _text_of(pieces) for head, pieces in branches)
    return _Piece(text, any(piece.includes for piece in inside), any(piece.declares for piece in inside), branches)


def _text_of(pieces: list[_Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def _around(pieces: list[_Piece], namespace: str) -> str:
    """With the namespace around each run of declarations that no #include breaks."""
    texts = []
    for includes, group in groupby(pieces, lambda piece: piece.includes):
        run = list(group)
        declaring = [at for at, piece in enumerate(run) if piece.declares]
        if includes or all(run[at].branches for at in declaring):
            texts += [_within(piece, namespace) for piece in run]
            continue
        first, end = declaring[0], declaring[-1] + 1
        while first and run[first - 1].text.startswith("//"):
            first -= 1
        enclosed = render_text("firmware/namespace.j2", namespace=namespace, declarations=_text_of(run[first:end]))
        texts += [_text_of(run[:first]), enclosed, _text_of(run[end:])]
    return "".join(texts)


def _within(piece: _Piece, namespace: str) -> str:
    return "".join(head + _around(pieces, namespace) for head, pieces in piece.branches) or piece.text
