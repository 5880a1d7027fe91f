"""Prints a benchmark's table. With HLSGEN_WRITE_DOCS=1, as under `make bench`, it also goes into the manual."""

import os
import re
from pathlib import Path

from hlsgen.report.text import columns

DOCS = Path(__file__).parent.parent / "docs"


def show(name, rows, left=1, is_whole=True):
    """In a page, the table stands under the comment `<!-- benchmark: NAME -->`."""
    print(columns(rows, left), end="\n\n", flush=True)
    if os.environ.get("HLSGEN_WRITE_DOCS") != "1" or not is_whole:
        return
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|\n")
    place = re.compile(rf"(<!-- benchmark: {name} -->\n)(\|.*\n)*")
    (page,) = (page for page in DOCS.rglob("*.md") if place.search(page.read_text()))
    page.write_text(place.sub(lambda match: match[1] + "".join(lines), page.read_text()))
