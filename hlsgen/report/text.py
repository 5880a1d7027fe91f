"""Figures as tables of text."""

from collections.abc import Mapping, Sequence
from typing import Any

from .resources import resource_remark, resource_table

Table = list[list[str]]
"""The first row is the heading."""
_OUR_NAMES = {"BRAM_18K": "bram18", "ALUT": "lut", "RAM": "bram18"}

_NO_VALUES = "No values were compared, as an earlier release wrote this simulator; convert the model again."


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are text, and the rest figures."""
    cells = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[at]) if at < left else cell.rjust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in cells
    )


def summary_table(figures: Mapping[str, Any]) -> Table:
    labels = {
        "cycles_per_frame": "cycles per frame" if figures["call"] else "interval asked, per frame",
        **(
            {"interval_cycles": "  of the slowest kernel", "latency_cycles": "latency, cycles"}
            if figures["call"]
            else {"latency_cycles": "estimated latency, cycles", "latency_ns": "  in ns"}
        ),
        "frames_per_second": f"frames a second at {1000 / figures['clock_period']:.4g} MHz",
        "buffer_bits": "buffer bits",
        "fifo_bits": "FIFO bits",
        "multipliers": "multipliers",
        "weight_bits": "weight bits",
    }
    rows = [[label, number(figures[key]), number(figures["bound"].get(key))] for key, label in labels.items()]
    return [["figure", "value", "limit"], *rows]


def layer_table(figures: Mapping[str, Any]) -> Table:
    rows = [
        [
            "layer",
            "kernel",
            "lanes",
            "cycles",
            "limit",
            "starved",
            "blocked",
            "RAM bits",
            "register bits",
            "limit",
            "multipliers",
            "weight bits",
        ]
    ]
    for layer in figures["layers"]:
        stalls = layer["stalls"] or {}
        lanes = " > ".join("+".join(map(str, layer[side])) or "-" for side in ("input_lanes", "output_lanes"))
        counts = [layer["cycles"], layer["bound"]["cycles"], stalls.get("starved"), stalls.get("blocked")]
        counts += [
            layer["ram_bits"],
            layer["register_bits"],
            layer["bound"]["buffer_bits"],
            layer["multipliers"],
            layer["weight_bits"],
        ]
        kernel = layer["kernel"] + (f" ({layer['note']})" if layer["note"] else "")
        rows.append([layer["identifier"] + (" *" if layer["bottleneck"] else ""), kernel, lanes, *map(number, counts)])
    return rows


def fifo_table(figures: Mapping[str, Any]) -> Table:
    rows = [
        [f["name"], f["from"], f["to"], *(number(f[key]) for key in ("depth", "most_held", "bits"))]
        for f in figures["fifos"]
    ]
    return [["FIFO", "from", "to", "depth", "most held", "bits"], *rows]


def port_table(figures: Mapping[str, Any]) -> Table:
    rows = [
        [p["name"], p["direction"], p["type"], p["format"], *(number(p[key]) for key in ("lanes", "beats", "bits"))]
        for p in figures["ports"]
    ]
    return [
        [
            "port",
            "direction",
            "type",
            "format",
            "lanes",
            "beats per frame" if figures["free_running"] else "beats per call",
            "bits wide",
        ],
        *rows,
    ]


def memory_table(memory: Mapping[str, Any]) -> Table:
    rows = [
        [each["layer"], each["direction"], each["buffer"], number(each["burst_bytes"]), number(each["bytes_per_frame"])]
        for each in memory["transfers"]
    ]
    return [["external memory", "direction", "buffer", "bytes a burst", "bytes a frame"], *rows]


def _memory_remark(memory: Mapping[str, Any]) -> str:
    return (
        "External memory holds {scratch_bytes:,} bytes of scratch and {weight_bytes:,} of weights. A frame reads "
        "{read_bytes_per_frame:,} bytes and writes {written_bytes_per_frame:,}. For that the {memory_bits}-bit master "
        "needs at least {cycles_per_frame:,} cycles, which allows {frames_per_second:,.1f} frames a second, "
        "or {shared_cycles_per_frame:,} cycles if the memory cannot read and write at once, as DRAM of that width. "
        "The simulation's memory does both at once, and never stalls."
    ).format(**memory)


def remarks(figures: Mapping[str, Any]) -> list[str]:
    lines = [figures["note"]]
    if figures["call"]:
        lines.append(
            "A layer's cycles are per frame, and its stalls for all the frames simulated. "
            "* marks the bottleneck. Limits are lower limits."
        )
    if figures["call"] and not figures["free_running"] and all(p["format"] != "memory" for p in figures["ports"]):
        lines.append(
            "A tool adds a few clocks to each call. With `free_running`, "
            f"frames would overlap, and each take about {number(figures['interval_cycles'])} cycles."
        )
    if figures["external_memory"]:
        lines.append(_memory_remark(figures["external_memory"]))
    lines.append(resource_remark(figures))
    if figures["checked"]:
        values = "Its values equal the golden model's." if figures["values_compared"] else _NO_VALUES
        lines.append(f"The hardware rules were checked, and hold. {values}")
    if figures["stall_seed"] is not None and figures["call"]:
        lines.append(f"The ports stalled at random, with seed {figures['stall_seed']}.")
    return lines


def picked_table(picked: Mapping[str, Any]) -> Table:
    rows = [[name, type] for name, type in picked["inputs"].items()]
    for name, layer in picked["layers"].items():
        rows.append([name, layer["type"] + ", times a scale that the next layer takes" * layer["is_scaled"]])
    error = max(picked["errors"].values())
    basis = f"on {picked['samples']:,} {picked['source']} sample(s), with errors up to {error:.2%}"
    return [["input or layer", f"picked type, {basis}"], *rows]


def title(figures: Mapping[str, Any]) -> str:
    mode = "free-running" if figures["free_running"] else f"{figures['frames_per_call']} frame(s) per call"
    return "{project}: {backend}, {io_type}, ".format(**figures) + mode


def render_report(figures: Mapping[str, Any]) -> str:
    parts = [title(figures), columns(port_table(figures), 4), columns(layer_table(figures), 3)]
    if figures["picked_types"]:
        parts.insert(2, columns(picked_table(figures["picked_types"]), 2))
    if figures["fifos"]:
        parts.append(columns(fifo_table(figures), 3))
    if figures["external_memory"]:
        parts.append(columns(memory_table(figures["external_memory"]), 3))
    if figures["resources"]:
        parts.append(columns(resource_table(figures)))
    return "\n\n".join([*parts, columns(summary_table(figures)), "\n".join(remarks(figures))])


def render_synthesis(tool: Mapping[str, Any], ours: Mapping[str, Any]) -> str:
    call = ours["call"]["cycles"] if ours["call"] else None
    interval = ours["interval_cycles"] * (ours["frames_per_call"] if ours["call"] else 1)
    rows = [
        ["for one call", "synthesis", "hlsgen"],
        ["latency, cycles", number(tool["latency_cycles"]), number(call)],
        ["interval, cycles", number(tool["interval_cycles"]), number(round(interval))],
    ]
    extras = {
        "worst_loop_interval": "worst loop's interval",
        "deepest_loop_latency": "deepest loop's latency",
        "clock_period": "clock period, ns",
    }
    rows += [[label, f"{tool[key]:g}", "-"] for key, label in extras.items() if tool.get(key) is not None]
    if cosim := tool.get("cosim"):
        rows.append([f"co-simulation ({cosim['status']}): latency", number(cosim["latency_cycles"]), number(call)])
    for name, used in tool["resources"].items():
        available = tool.get("available", {}).get(name)
        estimate = (ours["resources"] or {}).get(_OUR_NAMES.get(name, name.lower()))
        rows.append([name, f"{used}" + (f" of {available}" if available else ""), number(estimate)])
    rows += [
        [key.replace("_", " "), "-", number(ours[key])]
        for key in ("multipliers", "buffer_bits", "fifo_bits", "weight_bits")
    ]
    note = f"{ours['note']} Its area is an estimate."
    return f"{columns(rows)}\n\nhlsgen's column: {note}\nThe tool's log is in {tool['log']}"
