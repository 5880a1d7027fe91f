"""From the model's graph to a design, within the options' budget of multipliers."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import msgspec

from ...errors import DesignWarning, Error, warn
from ...graph.node import Graph
from ...options import Options
from ...passes.all import run_passes
from ...passes.memory.placement import Placement
from ...passes.memory.weights import weight_words
from ...passes.parameters import is_feed
from ..fifos.depths import with_depths
from ..fifos.timing import FULL_RATE_DEPTH
from ..model.design import Design
from ..model.interface import Interface
from ..model.parts import multipliers_in
from ..model.target import Target
from ..resources.devices import fabric_of, find_device
from ..resources.estimate import estimate
from ..resources.fit import Folder, excess, misfit
from .attach import with_interfaces
from .check import check_design
from .memory.linking import with_memory
from .memory.long_fifos import with_long_fifos_outside
from .memory.placing import placed
from .multipliers import with_multipliers
from .parallel import plan_parallel
from .settings import check_register_map, with_settings
from .state import with_state
from .streams import plan_streams

_LONGEST_TARGET = 1 << 30


def plan_design(
    graph: Graph, options: Options, target: Target, part: str, interfaces: Mapping[str, Interface]
) -> Design:
    target, device = replace(target, fabric=fabric_of(part, target.fabric)), find_device(part)

    def planned(placement: Placement | None, sizes_fifos: bool) -> Design:
        with warnings.catch_warnings(record=True, category=DesignWarning, action="always") as caught:
            design = _joined(_planned(graph, options, target, part, interfaces, placement), sizes_fifos)
        messages = [str(each.message) for each in caught or () if each.category is DesignWarning]
        return replace(design, warnings=tuple(dict.fromkeys(messages)))

    design = placed(graph, options, interfaces, planned, device) if options.memory_bits else planned(None, True)
    for message in design.warnings:
        warn(message)
    if device and excess(estimate(design, part).total, device.capacity):
        last = _after_passes(graph, options, design.placement)
        folded_for = _folder(last, options, target)
        warn(misfit(design, device, cache(lambda cycles: with_multipliers(folded_for(cycles), last, part))))
    return design


def _after_passes(graph: Graph, options: Options, placement: Placement | None) -> Graph:
    *_, (_, last) = run_passes(graph, options, placement)
    return last


def _planned(
    model: Graph,
    options: Options,
    target: Target,
    part: str,
    interfaces: Mapping[str, Interface],
    placement: Placement | None,
) -> Design:
    graph = _after_passes(model, options, placement)
    folded = _within_multipliers(graph, options, target) if options.max_multipliers else options
    # Multipliers that are faster than the weights can arrive would only wait.
    bus_clocks = weight_words(graph)
    if folded.target_cycles and bus_clocks > folded.target_cycles:
        folded = msgspec.structs.replace(folded, target_cycles=bus_clocks)
    design = with_multipliers(_kernels(graph, folded, target), graph, part)
    design = replace(design, options=options, placement=placement)
    for message in design.warnings:
        warn(message)
    slowest = max(design.layers, key=lambda layer: layer.trips)
    if options.target_cycles and bus_clocks > options.target_cycles:
        warn(
            f"target_cycles {options.target_cycles} is missed: the weights take {bus_clocks} clocks a frame to come "
            "from memory; raise the target or `memory_bits`, or narrow the weights"
        )
    elif options.streams and options.target_cycles and slowest.trips > options.target_cycles:
        remedy = "the target or `max_multipliers`" if options.max_multipliers else "the target or `lanes`"
        warn(
            f"target_cycles {options.target_cycles} is missed: layer {slowest.names[0]!r} needs "
            f"{slowest.trips} clocks a frame; raise {'`memory_bits`' if slowest.kernel.uses_memory else remedy}"
        )
    design = with_settings(design, graph)
    ports = replace(model, inputs={name: x for name, x in model.inputs.items() if not is_feed(x)})
    return with_interfaces(design, ports, interfaces)


def _joined(design: Design, sizes_fifos: bool) -> Design:
    """With its loops and its FIFOs. Sizing those takes most of the time, so a trial may leave them all shallow."""
    if design.options.streams:
        design = with_state(design)
        shallow = {fifo.channel.identifier: FULL_RATE_DEPTH for fifo in design.fifos}
        design = with_long_fifos_outside(with_depths(design)) if sizes_fifos else replace(design, depths=shallow)
        design = with_memory(design)
    check_register_map(design)
    check_design(design)
    return design


def _kernels(graph: Graph, options: Options, target: Target) -> Design:
    return (plan_streams if options.streams else plan_parallel)(graph, options, target)


def _folder(graph: Graph, options: Options, target: Target) -> Folder:
    """For trials, and so without warnings."""

    @cache
    def folded_for(cycles: int) -> Design:
        with warnings.catch_warnings(action="ignore", category=DesignWarning):
            return _kernels(graph, msgspec.structs.replace(options, target_cycles=cycles), target)

    return folded_for


def _within_multipliers(graph: Graph, options: Options, target: Target) -> Options:
    """The options with the shortest `target_cycles` that keeps within `max_multipliers`, found by bisection."""
    folded_for = _folder(graph, options, target)

    def tried(cycles: int) -> tuple[int, int]:
        """The multipliers, and the clocks of the slowest kernel."""
        design = folded_for(cycles)
        clocks = max(layer.trips for layer in design.layers) if options.streams else cycles
        return sum(multipliers_in(layer.parts()) for layer in design.layers), clocks

    budget, (fewest, slowest) = options.max_multipliers or 0, tried(_LONGEST_TARGET)
    if fewest > budget:
        raise Error(
            f"max_multipliers {budget} is too few: with every layer folded as far as it goes, "
            f"the design takes {fewest}; raise it, or remove a layer's own `reuse_factor`"
        )
    # No layer need be faster than the slowest one can be.
    too_short = max(tried(1)[1], options.target_cycles or 1) - 1
    enough = max(slowest, too_short + 1)
    while enough - too_short > max(too_short // 1000, 1):
        middle = max(round((too_short * enough) ** 0.5), too_short + 1)
        too_short, enough = (too_short, middle) if tried(middle)[0] <= budget else (middle, enough)
    return msgspec.structs.replace(options, target_cycles=enough)
