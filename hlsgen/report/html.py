"""Lays out the dataflow graph and the timeline for the report's page."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..files.templates import render_text
from . import text
from .resources import HEADINGS, resource_rows

_BOX = {"width": 150, "height": 44, "across": 225, "down": 70}
_STATES = ("runs", "starved", "blocked")


def _graph(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Each box is one column after the last of those that feed it. Outputs share the last column."""
    ports = {side: [port for port in figures["ports"] if port["direction"] == side] for side in ("in", "out")}
    items: list[tuple[str, str, str, list[str], list[str]]] = [
        (p["name"], p["type"], "port", [], [p["identifier"]]) for p in ports["in"]
    ]
    items += [
        (
            each["identifier"],
            each["kernel"],
            "bottleneck" if each["bottleneck"] else "layer",
            each["inputs"],
            each["outputs"],
        )
        for each in figures["layers"]
    ]
    items += [(p["name"], p["type"], "port", [p["identifier"]], []) for p in ports["out"]]
    depths = {fifo["name"]: fifo["depth"] for fifo in figures["fifos"]}
    writers: dict[str, dict[str, Any]] = {}
    filled = Counter[int]()
    boxes, edges = [], []
    for name, detail, style, given, outputs in items:
        inputs = [channel for channel in given if channel in writers]  # and not those that lead back
        column = max((writers[channel]["column"] + 1 for channel in inputs), default=0)
        box = {"name": name, "detail": detail, "style": style, "column": column}
        box |= {"x": 10 + column * _BOX["across"], "y": 34 + filled[column] * _BOX["down"]}
        filled[column] += 1
        boxes.append(box)
        for at, channel in enumerate(inputs):
            source = writers[channel]
            # An edge goes over the top if it passes other boxes, or would hide an edge between the same two.
            over = column - source["column"] > 1 or any(writers[other] is source for other in inputs[:at])
            edges.append({"from": source, "to": box, "name": channel, "depth": depths.get(channel), "over": over})
        writers |= dict.fromkeys(outputs, box)
    size = {"width": len(filled) * _BOX["across"] - 45, "height": 24 + max(filled.values()) * _BOX["down"]}
    return {"boxes": boxes, "edges": edges, **size}


def _spans(timeline: Sequence[Sequence[int]]) -> list[tuple[str, int, int, float, float]]:
    """Stacked bars: each one's state, first slice, number of slices, and the shares of the height below and in it."""
    spans, start = [], 0
    for clocks, run in itertools.groupby(timeline):
        length, total = len(list(run)), sum(clocks)
        for at, state in enumerate(_STATES):
            if clocks[at]:
                spans.append((state, start, length, sum(clocks[:at]) / total, clocks[at] / total))
        start += length
    return spans


def _area_bars(figures: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each resource in use, a bar that is cut into what takes it, the largest first.

    The whole width is the part, or the design if that is more or the part is unknown.
    """
    bars = []
    for key, heading in HEADINGS.items():
        if total := figures["resources"] and figures["resources"][key]:
            rows = sorted(((name, row[key]) for name, row in resource_rows(figures) if row[key]), key=lambda x: -x[1])
            capacity = figures["capacity"] and figures["capacity"][key]
            whole = max(total, capacity or 0)
            pieces = [{"name": name, "count": count, "share": count / whole} for name, count in rows]
            bars.append({"heading": heading, "total": total, "capacity": capacity, "pieces": pieces})
    return bars


def render_html(figures: Mapping[str, Any], timelines: Sequence[Sequence[Sequence[int]]]) -> str:
    lanes = list(zip(figures["layers"], map(_spans, timelines), strict=False))
    drawings = {"box": _BOX, "graph": _graph(figures), "lanes": lanes, "bars": _area_bars(figures)}
    return render_text("report/page.html.j2", figures=figures, text=text, **drawings)
