"""Writes docs/reference/operators.md from the front ends' tables."""

from pathlib import Path

from hlsgen.files.templates import render_text
from hlsgen.report.operators import operator_tables

PAGE = Path(__file__).parent.parent / "docs/reference/operators.md"


def page():
    return render_text("report/operators.md.j2", tables=operator_tables())


if __name__ == "__main__":
    PAGE.write_text(page())
