"""A design in the making: its layers and their names, and the options that have had their effect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...graph.node import Graph
from ...names import channel_namer, layer_namer, short_names
from ...options import Options
from ...types import Shape, Type
from ..model.design import Channel, Layer
from ..model.epilogue import Epilogue
from ..model.kernel import Kernel
from ..model.units import Unit

_PLANNED_OPTIONS = ("kernel", "reuse_factor", "lanes", "simd", "pe", "multiplier")


def shape_text(shape: Shape) -> str:
    return f"({','.join(map(str, shape))})"


def summary_of(unit: Unit) -> str:
    node = unit.result
    if unit.is_elementwise:
        return f"{len(unit.nodes)} elementwise step(s) on {shape_text(node.shape)}"
    sources = " and ".join(shape_text(x.shape) for x in node.inputs)
    return f"{getattr(node.op, 'kind', type(node.op).__name__.lower())} {sources} to {shape_text(node.shape)}"


class Assembly:
    def __init__(self, graph: Graph, options: Options) -> None:
        self.options = options
        self.layers: list[Layer] = []
        self._writers: dict[Channel, int] = {}
        self._name_channel, self._name_layer = channel_namer(options.project_name), layer_namer(options.project_name)
        self._short_names = short_names(dict.fromkeys(name for node in graph.nodes for name in node.names))
        self._named_layers: set[str] = set()
        self._applied: set[tuple[str, str]] = set()
        self.input_identifiers = {name: self._name_channel.port(name) for name in graph.inputs}
        self.output_identifiers = {name: self._name_channel.port(name) for name in graph.outputs}

    def option(self, names: Sequence[str], key: str) -> Any:
        """A layer option that the caller gives its effect."""
        value = self.options.of_layer(names, key)
        for name in self.options.layers.keys() & names:
            own = self.options.layers[name]
            if getattr(own, key) == value or key in own.patterns:
                self._applied.add((own.patterns.get(key, name), key))
        return value

    def idle_options(self) -> tuple[tuple[str, str], ...]:
        """Each key of `layers` and option that had no effect. A pattern has one if it has on any of its layers."""
        given = (
            (own.patterns.get(key, name), key)
            for name, own in self.options.layers.items()
            for key in _PLANNED_OPTIONS
            if getattr(own, key)
        )
        return tuple(each for each in dict.fromkeys(given) if each not in self._applied)

    def short(self, name: str) -> str:
        return self._short_names.get(name, name)

    def channel(self, name: str, type: Type, lanes: int, beats: int) -> Channel:
        return Channel(self._name_channel(name), type, lanes, beats)

    def add(
        self,
        names: tuple[str, ...],
        summary: str,
        kernel: Kernel,
        inputs: Sequence[Channel],
        outputs: Sequence[Channel],
        epilogue: Epilogue | None = None,
        is_adapter: bool = False,
    ) -> None:
        """The first kernel of a layer is named after it. Its others, and adapters, add the kernel's name."""
        if kernel.has_outlet and epilogue is None:
            epilogue = Epilogue(outputs[0].type, kernel.output.lanes)
        own = self.short(names[0])
        name = f"{own}_{kernel.name}" if is_adapter or own in self._named_layers else own
        self._named_layers.add(name)
        self._writers |= dict.fromkeys(outputs, len(self.layers))
        self.layers.append(Layer(self._name_layer(name), names, summary, kernel, epilogue, (*inputs,), (*outputs,)))

    def writer_of(self, channel: Channel) -> Layer | None:
        return self.layers[self._writers[channel]] if channel in self._writers else None

    def change_output(self, old: Channel, new: Channel, **changes: Any) -> None:
        """Lets the layer that writes one channel write another, with other changes to it."""
        at = self._writers[new] = self._writers.pop(old)
        outputs = tuple(new if channel == old else channel for channel in self.layers[at].outputs)
        self.layers[at] = replace(self.layers[at], outputs=outputs, **changes)

    def attach(self, unit: Unit, epilogue: Epilogue, old: Channel, new: Channel) -> None:
        """Runs elementwise layers at the end of the kernel that writes their one operand."""
        writer = self.layers[self._writers[old]]
        names = tuple(dict.fromkeys(writer.names + unit.names))
        summary = f"{writer.summary}, then {len(unit.nodes)} elementwise step(s)"
        self.change_output(old, new, names=names, summary=summary, epilogue=epilogue)

    def has_free_outlet(self, channel: Channel) -> bool:
        writer = self.writer_of(channel)
        return bool(writer and writer.epilogue and writer.epilogue.is_empty)
