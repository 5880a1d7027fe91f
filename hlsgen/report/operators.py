"""The list of operators, made from the front ends' own tables."""

from typing import Any

from ..frontends import yaml_model
from ..frontends.onnx.registry import OPERATORS

_GROUPS = (
    "permute",
    "copy",
    "indexed",
    "resize",
    "reduce",
    "elementwise",
    "functions",
    "logic",
    "normalization",
    "network",
    "quantize",
)
"""These come first. Any other module's operators follow them."""


def list_operators() -> dict[str, list[dict[str, Any]]]:
    groups = [*_GROUPS, *sorted({each.group for each in OPERATORS.values()})]
    ordered = sorted(OPERATORS.items(), key=lambda item: (groups.index(item[1].group), item[0]))
    return {
        "onnx": [{"name": name, "group": each.group, "limits": each.limits} for name, each in ordered],
        "yaml": [
            {
                "name": name,
                "keys": [key if required else f"[{key}]" for key, required in yaml_model.parameters(name).items()],
            }
            for name in yaml_model.OPS
        ],
    }


def operator_tables() -> list[list[list[str]]]:
    found = list_operators()
    return [
        [
            ["ONNX operator", "group", "limits"],
            *([each["name"], each["group"], each["limits"]] for each in found["onnx"]),
        ],
        [["YAML op", "keys"], *([each["name"], ", ".join(each["keys"])] for each in found["yaml"])],
    ]
