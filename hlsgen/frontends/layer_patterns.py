"""Turns the keys of the `layers` option, which may be wildcards or operator types, into names of layers."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from ..errors import Error, about, unknown
from ..options import LayerOptions, Options, key_of
from ..types import parse_type


@dataclass(frozen=True)
class LayerNames:
    names: tuple[str, ...]
    """All that the layer answers to. The first is its own."""
    operator: str
    parts: tuple[str, ...] | None = None
    """For a layer of a framework: its nodes before the last, which has its first name."""
    within: tuple[str, ...] = ()
    """The modules or models that such a layer lies in, from the innermost on."""


def _is_wildcard(key: str) -> bool:
    return "*" in key or "?" in key


def _matches(pattern: str, layer: LayerNames) -> bool:
    if not _is_wildcard(pattern):
        return key_of(pattern) == key_of(layer.operator)
    # Exporters put brackets into names, so those stand for themselves.
    return any(fnmatch.fnmatchcase(name, pattern.replace("[", "[[]")) for name in layer.names)


def expand_patterns(options: Options, layers: Sequence[LayerNames]) -> Options:
    """Option by option, a name wins over a wildcard, that over an operator type, and a later key over its like."""
    for key, given in options.layers.items():
        with about(f"layers[{key!r}]"):
            if given.weight_precision and parse_type(given.weight_precision).kind != "fixed":
                raise Error("`weight_precision` must be a fixed-point or an integer type, such as fixed<8,2>")
    names = dict.fromkeys(name for layer in layers for name in (*layer.names, *layer.within, *(layer.parts or ())))
    names |= {name: None for name in options.state.values() if name in options.layers and options.layers[name].storage}
    found: dict[str, dict[str, tuple[Any, str]]] = {}
    for pattern in sorted((key for key in options.layers if key not in names), key=_is_wildcard):
        matched = [layer.names[0] for layer in layers if _matches(pattern, layer)]
        if not matched:
            raise unknown("layer", pattern, [*(layer.operator for layer in layers), *names])
        settings = {key: (value, pattern) for key, value in msgspec.to_builtins(options.layers[pattern]).items()}
        for name in matched:
            found[name] = found.get(name, {}) | settings
    expanded = {name: given for name, given in options.layers.items() if name in names}
    for name, settings in found.items():
        own = msgspec.to_builtins(expanded.get(name, LayerOptions()))
        values = {key: value for key, (value, _) in settings.items()} | own
        patterns = {key: pattern for key, (_, pattern) in settings.items() if key not in own}
        expanded[name] = LayerOptions(**values, patterns=patterns)
    return msgspec.structs.replace(options, layers=_for_nodes(expanded, layers))


def _for_nodes(given: dict[str, LayerOptions], layers: Sequence[LayerNames]) -> dict[str, LayerOptions]:
    """A framework's layer is several nodes. Its `precision` is for the last, and the rest for those that it suits."""
    composed = [layer for layer in layers if layer.parts is not None]
    ends = {name: layer for layer in composed for name in layer.within}
    outer_names = {name for layer in composed for name in (*layer.names, *layer.within)}
    found = {name: options for name, options in given.items() if name not in outer_names}
    for layer in composed:
        last, keys = layer.names[0], (*layer.names, *layer.within)
        for node in (last, *(layer.parts or ())):
            ending = (
                (*layer.names, *(name for name in layer.within if ends[name] is layer)) if node == last else (node,)
            )
            settings = [
                (option, value, key)
                for name in dict.fromkeys((node, *keys))
                for option, value, key in _settings(name, given.get(name, LayerOptions()))
                if option != "precision" or name in ending
            ]
            # The nearest name wins, and names win over patterns.
            settings.sort(key=lambda setting: setting[2] not in (node, *keys))
            values = {option: value for option, value, _ in reversed(settings)}
            if values:
                found[node] = LayerOptions(**values, patterns={option: key for option, _, key in reversed(settings)})
    return found


def _settings(name: str, options: LayerOptions) -> list[tuple[str, Any, str]]:
    """Each option with its value, and the key of `layers` under which it was given."""
    values = msgspec.to_builtins(options)
    return [(key, value, options.patterns.get(key, name)) for key, value in values.items() if key != "patterns"]
