"""Chooses what each product is built of: the cheapest, unless the part runs short of that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...graph.elements.used import in_any_row, used_elements
from ...graph.node import Graph, Node
from ...types import Array
from ..kernels.compute.methods import ProductKernel, Products
from ..model.design import Design, Layer
from ..model.fabric import Resources
from ..model.parts import resources_of
from ..resources.devices import find_device
from ..resources.estimate import estimate
from ..resources.fit import SHARES
from ..tradeoffs import LUTS_WORTH_A_DSP

Choice = tuple[Layer, Resources]


def with_multipliers(design: Design, graph: Graph, part: str) -> Design:
    patterns = used_elements(graph) if any(layer.kernel.folds for layer in design.layers) else {}
    choices = [_choices(layer, design, patterns) for layer in design.layers]
    cheapest = replace(design, layers=tuple(own[0][0] for own in choices))
    if (device := find_device(part)) is None or all(len(own) == 1 for own in choices):
        return cheapest
    used = estimate(cheapest, part).total
    for short, spare in (("dsp", "lut"), ("lut", "dsp")):
        if getattr(used, short) > getattr(device.capacity, short):
            layers = _relieved(choices, used, device.capacity, short, spare)
            return replace(design, layers=layers) if layers else cheapest
    return cheapest


def _choices(layer: Layer, design: Design, patterns: Mapping[Node, Array]) -> list[Choice]:
    """The best first."""
    kernel, fabric = layer.kernel, design.target.fabric
    if not isinstance(kernel, ProductKernel):
        return [(layer, Resources())]
    products, options = kernel.products, design.options
    used = in_any_row(patterns.get(products.node, np.ones(1, bool)), products.node.shape[-1])
    is_asked = options.target_cycles or options.reuse_factor or any(x.reuse_factor for x in options.layers.values())

    def rank(choice: tuple[Products, Resources]) -> tuple[bool, int]:
        """Built-in weights are adders, unless the user has asked for multipliers to be shared."""
        is_graph, resources = choice[0].method.graph is not None, choice[1]
        is_passed_over = not is_graph if products.shared_over == 1 else is_graph and bool(is_asked)
        return is_passed_over, resources.lut + LUTS_WORTH_A_DSP * resources.dsp

    priced = [(each, resources_of(each.parts(), fabric)) for each in map(products.by, products.methods(fabric, used))]
    return [(replace(layer, kernel=replace(kernel, products=each)), own) for each, own in sorted(priced, key=rank)]


def _relieved(
    choices: Sequence[list[Choice]], used: Resources, capacity: Resources, short: str, spare: str
) -> tuple[Layer, ...] | None:
    """With the layers changed that save the most of one resource for the least of the other. None if that fails."""
    moves = [
        (at, layer, saved, getattr(other, spare) - getattr(own[0][1], spare))
        for at, own in enumerate(choices)
        for layer, other in own[1:]
        if (saved := getattr(own[0][1], short) - getattr(other, short)) > 0
    ]
    layers = [own[0][0] for own in choices]
    needed, room = getattr(used, short), SHARES[spare] * getattr(capacity, spare) - getattr(used, spare)
    for at, layer, saved, taken in sorted(moves, key=lambda move: move[3] / move[2]):
        if needed > SHARES[short] * getattr(capacity, short) and taken <= room:
            layers[at], needed, room = layer, needed - saved, room - taken
    return tuple(layers) if needed <= getattr(capacity, short) else None
