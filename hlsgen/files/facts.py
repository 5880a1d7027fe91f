"""A design as the facts that its project's manifest holds."""

from ..backend import find_backend
from ..design.kernels.memory.transfers import FetchKernel, Mover
from ..design.model.design import Design, Layer
from ..design.model.fabric import Resources
from ..design.model.parts import bits_in, multipliers_in, weight_bits_in
from ..design.resources.estimate import estimate
from ..design.resources.latency import latency_of
from ..store.manifest import FORMAT_VERSION, ChannelFacts, LayerFacts, Manifest, MemoryFacts, TransferFacts


def _facts_of(layer: Layer, frames: int, resources: Resources) -> LayerFacts:
    kernel, parts = layer.kernel, layer.parts()
    return LayerFacts(
        name=layer.names[0],
        identifier=layer.identifier,
        includes=list(layer.names),
        summary=layer.summary,
        kernel=kernel.name,
        note=kernel.note,
        inputs=[channel.identifier for channel in layer.inputs],
        outputs=[channel.identifier for channel in layer.outputs],
        input_lanes=[channel.lanes for channel in layer.inputs],
        output_lanes=[channel.lanes for channel in layer.outputs],
        cycles_limit=max(kernel.least_clocks * frames, *(channel.beats for channel in layer.inputs + layer.outputs)),
        ram_bits=bits_in(parts, "ram"),
        register_bits=bits_in(parts, "registers"),
        buffer_limit=kernel.least_bits,
        multipliers=multipliers_in(parts),
        weight_bits=weight_bits_in(parts),
        cycles=layer.trips * frames,
        multiplier_cycles=kernel.least_clocks * frames,
        control_bits=bits_in(parts, "control"),
        resources=vars(resources),
        pins=list(layer.pins),
        arguments=list(kernel.arguments),
    )


def _memory_facts(design: Design) -> MemoryFacts | None:
    transfers = [
        TransferFacts(
            layer=layer.identifier,
            direction="read" if isinstance(kernel, FetchKernel) else "write",
            buffer=kernel.port or ("scratch" if kernel.weights is None else "weights"),
            burst_bytes=kernel.addressing.longest_bytes,
            bytes_per_call=kernel.addressing.words_in_call * kernel.addressing.word_bytes,
        )
        for layer in design.layers
        if isinstance(kernel := layer.kernel, Mover)
    ]
    return MemoryFacts(design.memory.word_bits, design.memory.buffers, transfers) if design.memory else None


def describe(design: Design, fingerprint: str, typical: dict[str, tuple[float, float]]) -> Manifest:
    options = design.options
    area = estimate(design, find_backend(options.backend).part_of(options))
    layers = [_facts_of(layer, options.frames_per_call, area.layers[layer.identifier]) for layer in design.layers]
    held = {name: vars(resources) for name, resources in area.channels.items()}
    names = {port.channel: port.name for port in design.inputs + design.outputs}
    channels = [
        ChannelFacts(c.identifier, str(c.type), c.lanes, c.beats, c.beat_bits, names.get(c), held.get(c.identifier))
        for c in [*names, *design.inner_channels]
    ]
    latency = None if options.streams else latency_of(design)
    windows = [feed.window for feed in design.settings.feeds] if design.settings else []
    return Manifest(
        FORMAT_VERSION,
        fingerprint,
        options,
        design.interval,
        layers,
        channels,
        typical,
        windows=windows,
        memory=_memory_facts(design),
        latency=latency,
    )
