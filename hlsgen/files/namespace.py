"""Gives a project's macros a prefix, so that several projects can be included in one file."""

import re
from collections.abc import Mapping

_OWN_MACRO = re.compile(r"^\s*#\s*define\s+(NNET_\w+|\w+_H)\b", re.MULTILINE)
"""The library's, and the include guards. Those that only a compiler's flag defines keep their names."""
_MACRO_NAME = re.compile(r"\b[A-Z]\w*")


def with_macro_prefix(files: Mapping[str, bytes], namespace: str) -> dict[str, bytes]:
    sources = {
        path: data.decode()
        for path, data in files.items()
        if path.endswith((".h", ".cpp")) and not path.startswith("host/")
    }
    prefix = namespace.replace("::", "_")
    renamed = {name: f"{prefix}_{name}" for text in sources.values() for name in _OWN_MACRO.findall(text)}
    return dict(files) | {
        path: _MACRO_NAME.sub(lambda match: renamed.get(match[0], match[0]), text).encode()
        for path, text in sources.items()
    }
