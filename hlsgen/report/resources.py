"""The estimates of area, beside the part's capacity."""

from collections.abc import Mapping
from typing import Any

from ..backend import find_backend
from ..design.model.fabric import Resources
from ..design.resources.devices import find_device, unchecked_remark
from ..design.resources.fit import RESOURCE_NAMES, excess
from ..store.manifest import Manifest

HEADINGS = {"lut": "LUT", "ff": "FF", "bram18": "BRAM18", "uram": "URAM", "dsp": "DSP"}


def resource_figures(manifest: Manifest) -> dict[str, Any]:
    """A project of format 1 has no estimates."""
    part = find_backend(manifest.options.backend).part_of(manifest.options)
    device = find_device(part)
    rows = [layer.resources for layer in manifest.layers] + [channel.resources for channel in manifest.channels]
    total = sum((Resources(**row) for row in rows if row), Resources()) if any(rows) else None
    return {
        "resources": total and vars(total),
        "part": part,
        "capacity": device and vars(device.capacity),
        "fits": not excess(total, device.capacity) if total and device else None,
    }


def resource_rows(figures: Mapping[str, Any]) -> list[tuple[str, Mapping[str, int]]]:
    """Each kernel, and then what lies between them."""
    channels = [each["resources"] for each in (*figures["fifos"], *figures["ports"]) if each["resources"]]
    between = sum((Resources(**row) for row in channels), Resources())
    return [
        *((each["identifier"], each["resources"]) for each in figures["layers"]),
        ("FIFOs and ports", vars(between)),
    ]


def resource_table(figures: Mapping[str, Any]) -> list[list[str]]:
    total, capacity = figures["resources"], figures["capacity"]
    rows = [*resource_rows(figures), ("in all", total), *([(figures["part"], capacity)] if capacity else [])]
    table = [[name, *(f"{row[key]:,}" for key in HEADINGS)] for name, row in rows]
    if capacity:
        table.append(["share", *(f"{total[key] / capacity[key]:.1%}" if capacity[key] else "-" for key in HEADINGS)])
    return [["estimate", *HEADINGS.values()], *table]


def resource_remark(figures: Mapping[str, Any]) -> str:
    if not figures["resources"]:
        return "This project is older than the estimates of area. Convert the model again to get them."
    caution = "Area is an estimate, and a vendor's tool will differ."
    if not figures["capacity"]:
        return f"{caution} {unchecked_remark(figures['part'])}"
    short = [RESOURCE_NAMES[key] for key in excess(Resources(**figures["resources"]), Resources(**figures["capacity"]))]
    if short:
        return (
            f"{caution} The design does NOT fit: it needs too many {' and '.join(short)}. `convert` gives the remedy."
        )
    uses_uram = " It fits only if the tool puts its largest RAMs in UltraRAM." if figures["resources"]["uram"] else ""
    return caution + uses_uram
