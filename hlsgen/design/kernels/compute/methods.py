"""The ways to form one clock's products (blocks/products.h), for the kernels dense, matmul and scan."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ....graph import network
from ....graph.elements.ranges import element_ranges
from ....graph.node import Node
from ....options import Multiplier
from ....types import Array, Type, bits_for
from ...model.config import Function, Rom, Spelt, integer_of
from ...model.fabric import Fabric
from ...model.kernel import Kernel
from ...model.parts import Adders, Logic, Memory, Multipliers, Part
from ...numbers import ceil_div, index_bits
from ..adders.code import bits_needed, function_of
from ..adders.graph import AdderGraph, Input, Output, adder_graph
from ..blocks.delay import line_parts
from ..blocks.products import is_bipolar, product_type, product_with, product_with_tensor
from .folding import Folding, shared

_WIDEST_PRODUCT_IN_LUTS = 6
_MOST_WEIGHTS_ON_TRIAL = 1 << 14
"""Where multipliers are shared, a graph of more is not worked out just to be compared with them."""


@dataclass(frozen=True)
class Tile:
    """The members that blocks/products.h explains."""

    data_t: Type
    sum_t: Type
    product_t: Spelt
    product: Spelt
    groups: int
    outputs: int
    inputs: int
    weight: Rom | None = None
    adders: Function | None = None


def in_tiles(weights: Array, folding: Folding) -> Array:
    """From by group, output and input to by clock and place."""
    sizes = [size for whole, part in zip(weights.shape, folding, strict=True) for size in (whole // part, part)]
    return weights.reshape(sizes).transpose(0, 2, 4, 1, 3, 5).reshape(-1, math.prod(folding))


@dataclass(frozen=True, eq=False)
class Method:
    spelling: str
    parts: tuple[Part, ...]
    """For one vector."""
    table: Array | None = None
    """What it reads for each constant weight, by clock and place."""
    graph: AdderGraph | None = None
    is_shared: bool = False
    """In io_parallel: whether each multiplier adds up several products, one a clock."""


@dataclass(frozen=True, eq=False)
class Products:
    """One clock's part of a matrix product, with constants or with a second tensor."""

    node: Node
    folding: Folding
    multiplier: Multiplier | None = None
    """The layer's option."""
    copies: int = 1
    shared_over: int = 1
    """In io_parallel: the vectors that lie side by side, and the clocks over which multipliers are shared."""
    chosen: Method | None = None
    """The planner chooses last, when it knows what the part has left. Until then the plain method stands in."""

    def by(self, method: Method) -> Products:
        return replace(self, chosen=method)

    @cached_property
    def method(self) -> Method:
        return self.chosen or self._plain

    def methods(self, fabric: Fabric, used: Array) -> Iterator[Method]:
        """Those that `multiplier` allows. `used` tells for each output of the node whether anything depends on it."""
        is_built_in = self._weights is not None and len(self._weights) == 1
        if self.multiplier == "dsp" or (self._needs_multipliers and self.multiplier != "lut"):
            yield self._in_dsps(fabric)
        is_long_to_solve = self.shared_over > 1 and math.prod(self.folding) > _MOST_WEIGHTS_ON_TRIAL
        if self.multiplier == "dsp" or (is_long_to_solve and self._needs_multipliers and self.multiplier != "lut"):
            return
        if is_built_in and (graph := self._by_adders(used)):
            yield graph
        else:
            yield self._term_by_term("in_luts") if self._needs_multipliers else self._plain

    def tile(self) -> Tile:
        method, types = self.method, (self.node.inputs[0].type, self.node.type, product_type(self.node))
        weight = None if method.table is None else Rom(method.table)
        adders = function_of(method.graph, self.folding.input_lanes) if method.graph else None
        return Tile(*types, Spelt(f"nnet::{method.spelling}"), *self.folding, weight, adders)

    def parts(self) -> list[Part]:
        if not self.method.is_shared:
            return shared(self._copied, self.shared_over)
        # Each multiplier has its own sum, chooses its weight, and takes an input that is chosen for all outputs.
        (products,) = (part for part in self._copied if isinstance(part, Multipliers))
        count, (x_bits, weight_bits) = ceil_div(products.count, self.shared_over), self._bits
        inputs = ceil_div(self.copies * self.folding.input_lanes, self.shared_over)
        trees = max(count - self.copies * self.folding.output_lanes, 0)
        choice = Logic("multiplexer", weight_bits, count, self.shared_over if self._weights is None else 2)
        return [
            *(part for part in self.method.parts if isinstance(part, Memory)),
            replace(products, count=count),
            choice,
            Logic("multiplexer", x_bits, inputs, self.shared_over),
            Logic("multiplexer", self.node.type.width, count),
            Logic("adder", self.node.type.width, count + trees),
        ]

    @property
    def _copied(self) -> list[Part]:
        return [x if isinstance(x, Memory) else replace(x, count=x.count * self.copies) for x in self.method.parts]

    def path(self) -> list[Part]:
        if self.method.graph:
            return [*(x for x in self.method.parts if isinstance(x, Adders)), Logic("offset", self.node.type.width)]
        multipliers = [part for part in self._copied if isinstance(part, Multipliers)][:1]
        terms = ceil_div(self.folding.inputs, self.shared_over if self.method.is_shared else 1)
        return [*multipliers, *[Logic("adder", self.node.type.width)] * index_bits(terms)]

    def folded_parts(self, output_folds: int, input_folds: int, distance: int) -> list[Part]:
        """With what `folded_product` adds: the vector that is used again, and the running sums."""
        stored_lanes = self.folding.inputs if output_folds > 1 else 0
        sum_bits = self.folding.output_lanes * self.node.type.width if input_folds > 1 else 0
        vector = line_parts(input_folds, stored_lanes, self.node.inputs[0].type.width, distance)
        return [*self.parts(), *vector, *line_parts(1, 1, sum_bits, distance), Logic("adder", sum_bits)]

    @cached_property
    def _weights(self) -> Array | None:
        """The constants, by clock and place."""
        return in_tiles(self.node.op.weights, self.folding) if isinstance(self.node.op, network.Dense) else None

    @cached_property
    def _weight_range(self) -> tuple[int, int]:
        if isinstance(self.node.op, network.Dense):
            return int(self.node.op.weights.min()), int(self.node.op.weights.max())
        return self.node.inputs[1].low, self.node.inputs[1].high

    @property
    def _bits(self) -> tuple[int, int]:
        """Of an input and of a weight."""
        return bits_for(self.node.inputs[0].low, self.node.inputs[0].high), bits_for(*self._weight_range)

    @property
    def _needs_multipliers(self) -> bool:
        return any(isinstance(part, Multipliers) for part in self._plain.parts)

    def _with_sums(self, spelling: str, parts: list[Part], table: Array | None, term_bits: int) -> Method:
        """With the table's ROM, and a tree of adders for each output."""
        terms = math.prod(self.folding) if table is None else int(np.count_nonzero(table.any(axis=0)))
        trees = Logic("adder", term_bits + 1, max(terms - self.folding.output_lanes, 0))
        return Method(spelling, (*([] if table is None else [Rom(table).memory()]), *parts, trees), table)

    @cached_property
    def _plain(self) -> Method:
        """Term by term, with a multiplier only where it takes one."""
        x, (x_bits, weight_bits), terms = self.node.inputs[0], self._bits, math.prod(self.folding)
        if self._weights is None:
            functor = product_with_tensor(x, self.node.inputs[1], has_zeros=x.shape[-1] % self.folding.inputs > 0)
            signs = Logic("adder", 1 if functor == "by_xnor" else x_bits, terms)
            parts: list[Part] = [Multipliers(terms, self._bits) if functor == "by_multiplier" else signs]
            table = None
        else:
            product = product_with(self._weights, x)
            functor, parts, table = product.functor, product.parts(x_bits), product.table
        term_bits = {"by_xnor": 1, "by_sign": x_bits}.get(functor, x_bits + weight_bits)
        return self._with_sums(f"term_by_term<nnet::{functor}>", parts, table, term_bits)

    def _term_by_term(self, functor: str) -> Method:
        table, terms = self._weights, math.prod(self.folding)
        terms = terms if table is None else int(np.count_nonzero(table.any(axis=0)))
        multipliers = Multipliers(terms, self._bits, built_of="lut" if functor == "in_luts" else "dsp")
        return self._with_sums(f"term_by_term<nnet::{functor}>", [multipliers], table, sum(self._bits))

    def dsps_at(self, folding: Folding, fabric: Fabric) -> int:
        """What another folding would take. Products that are too narrow to be worth a DSP take none."""
        is_wide = min(self._bits) > 2 and sum(self._bits) > _WIDEST_PRODUCT_IN_LUTS
        takes_dsps = self.multiplier == "dsp" or (is_wide and self.multiplier != "lut")
        return folding.input_lanes * self._dsps_for(folding.outputs, fabric) if takes_dsps else 0

    def _dsps_for(self, outputs: int, fabric: Fabric) -> int:
        """For one input's products with that many outputs' weights. Those leave their port's sign bit unused."""
        (x_bits, weight_bits), (narrow_port, wide_port) = self._bits, fabric.multiplier_bits
        if x_bits + (self.node.inputs[0].low >= 0) > narrow_port or weight_bits >= wide_port or self.shared_over > 1:
            return outputs
        return ceil_div(outputs, 1 + (wide_port - 1 - weight_bits) // (x_bits + weight_bits - 1))

    def _in_dsps(self, fabric: Fabric) -> Method:
        (x_bits, weight_bits), folding, dsps = self._bits, self.folding, self._dsps_for(self.folding.outputs, fabric)
        if dsps == folding.outputs:
            return replace(self._term_by_term("in_dsps"), is_shared=self.shared_over > 1)
        lanes, step = ceil_div(folding.outputs, dsps), x_bits + weight_bits - 1
        word = integer_of(x_bits + (lanes - 1) * step + weight_bits + 1).text
        signs = [str(low < 0).lower() for low in (self.node.inputs[0].low, self._weight_range[0])]
        spelling = f"packed<{lanes}, {x_bits}, {signs[0]}, {weight_bits}, {signs[1]}, {word}>"
        carries = folding.inputs * (folding.outputs - dsps) * folding.groups
        parts: list[Part] = [
            Multipliers(math.prod(folding), self._bits, built_of="dsp", in_each_dsp=folding.outputs / dsps),
            Logic("adder", 3, carries),
            Logic("adder", step + 1 + index_bits(folding.inputs), folding.output_lanes),
            Logic("adder", x_bits + 1, folding.input_lanes),
        ]
        return self._with_sums(spelling, parts, self._weights, step + 1)

    def _by_adders(self, used: Array) -> Method | None:
        """None if its values would pass 64 bits."""
        x, weights = self.node.inputs[0], self._weights
        assert weights is not None
        if max(self._bits) > 62:
            return None
        ranges = element_ranges(x).by_place(self.folding.input_lanes)
        inputs = [Input(-1, 1, 1)] * len(ranges.low) if is_bipolar(x) else map(Input, *(a.tolist() for a in ranges))
        graph = adder_graph(weights.reshape(self.folding) * used.reshape(*self.folding[:2], 1), tuple(inputs))
        if not used.all():
            stand_ins = element_ranges(self.node).by_place(len(used)).low.tolist()
            outputs = zip(graph.outputs, used, stand_ins, strict=True)
            graph = replace(graph, outputs=[own if is_used else Output(None, low) for own, is_used, low in outputs])
        if bits_needed(graph) > 64:
            return None
        replaced = sum(part.count for part in self._plain.parts if isinstance(part, Multipliers))
        adders = Adders(1, graph.logic_bits, graph.value_bits, graph.levels, self.node.type.width, replaced)
        return Method("by_adders", (Rom(weights).memory(), adders), graph=graph)


@dataclass(frozen=True, eq=False)
class ProductKernel(Kernel):
    products: Products = field(kw_only=True)

    sets_pace = True
    folds = True

    def path(self) -> list[Part]:
        return self.products.path()

    @property
    def least_bits(self) -> None:
        return None
