"""The parts that a kernel is built of, and what they take of an FPGA.

All of it is an estimate, fitted to what the open tools make of the calibration designs in benchmarks/estimates.py.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ..numbers import ceil_div, ceil_power_of_two, index_bits, round_up, signed_digits
from .fabric import Fabric, Resources

_URAM_SHAPE = 4096, 72
ULTRA_RAM_BITS = 4096 * 72
_BITS_PER_LUT = 64
_RAM_LUTS_WORTH_A_BLOCK, _ROM_LUTS_WORTH_A_BLOCK = 64, 129
"""A memory stays in LUTs while it takes no more than this for each block RAM that it would fill."""
_LUTS_PER_LAYER_OF_WEIGHTS = 4
"""For each bit. Yosys finds the best mapping of an irregular table only while that is one LUT deep."""
_DEEPEST_FIFO_IN_LUTS = 64
_MOST_TERMS_IN_ADDERS = 3
_NARROWEST_PRODUCT_IN_DSP = 9

LogicKind = Literal["adder", "offset", "comparator", "multiplexer", "gate", "counter", "register", "state"]
_LUTS_AND_FFS_PER_BIT: dict[LogicKind, tuple[float, float]] = {
    "adder": (1.0, 0.6),
    "offset": (0.3, 0.4),
    "comparator": (1.0, 1.0),
    "multiplexer": (0.65, 0.2),
    "gate": (0.3, 0.2),
    "counter": (3.0, 2.5),
    "register": (0.0, 1.0),
    "state": (2.0, 1.3),
}
"""The flip-flops include those with which the logic is pipelined. A multiplexer's figures are for four inputs."""


@dataclass(frozen=True)
class Memory:
    """`banks` memories, each of `depth` words."""

    kind: Literal["ram", "registers", "weights", "control", "fifo"]
    """A kernel's data is in the first two. Then come ROMs: the model's constants, and tables that steer a kernel."""
    depth: int
    word_bits: int
    banks: int = 1
    copies: int = 1
    """How many times the banks hold each entry of a ROM."""
    lanes: int = 1
    """The elements in a RAM's word."""
    is_bindable: bool = False
    """Whether the firmware can bind it to UltraRAM: a FIFO, or the one RAM that a kernel declares by `stored`."""
    ultra_packing: int = 0
    """If it is bound, the words that share a row."""

    @property
    def bits(self) -> int:
        return self.depth * self.word_bits * self.banks

    @property
    def is_rom(self) -> bool:
        return self.kind in ("weights", "control")

    def resources(self, fabric: Fabric) -> Resources:
        if self.kind == "registers":
            return Logic("state", self.bits).resources(fabric)
        if self.depth <= 1 and self.kind != "fifo":
            return Resources()
        if fabric.pads_rams and self.kind == "ram":
            return self._padded().resources(replace(fabric, pads_rams=False))
        if self.ultra_packing:
            return self._in_ultra_ram(fabric)
        in_blocks, in_luts = self._in_blocks(fabric), self._in_luts(fabric)
        if self.is_rom:
            takes_blocks = self.depth * self.word_bits / _BITS_PER_LUT > _ROM_LUTS_WORTH_A_BLOCK * in_blocks.bram18
        else:
            takes_blocks = self._ram_layers(fabric)[0] > _RAM_LUTS_WORTH_A_BLOCK * in_blocks.bram18
        return (in_blocks if takes_blocks and not self._is_shallow_fifo else in_luts) * self.banks

    def _in_ultra_ram(self, fabric: Fabric) -> Resources:
        """Words that share a row are written by byte enables. In the C++, each lane of a bank is a RAM of its own."""
        packing, lanes, banks = self.ultra_packing, self.lanes, self.banks
        lane_bits = self.word_bits // lanes
        if banks > 1:
            lanes, banks = 1, banks * lanes
        row_bits = packing * lanes * (round_up(lane_bits, 8) if packing > 1 else lane_bits)
        rows = replace(self, depth=ceil_div(self.depth, packing), word_bits=row_bits)
        choice = Logic("multiplexer", lanes * lane_bits, inputs=packing).resources(fabric)
        return (Resources(uram=rows._blocks(_URAM_SHAPE)) + choice) * banks

    def _padded(self) -> Memory:
        elements = ceil_power_of_two(self.lanes * self.banks)
        if self.banks > 1:
            return replace(self, banks=ceil_div(elements, self.lanes))
        return replace(self, word_bits=self.word_bits // self.lanes * elements, lanes=elements)

    @property
    def _is_shallow_fifo(self) -> bool:
        """Its word is read with no clock, which only LUTs can do."""
        return self.kind == "fifo" and self.depth <= _DEEPEST_FIFO_IN_LUTS

    def _blocks(self, shape: tuple[int, int]) -> int:
        return ceil_div(self.depth, shape[0]) * ceil_div(self.word_bits, shape[1])

    def _in_blocks(self, fabric: Fabric) -> Resources:
        return Resources(bram18=min(map(self._blocks, fabric.block_shapes)))

    def _ram_layers(self, fabric: Fabric) -> tuple[float, int, int]:
        """As distributed RAM in its better shape: a weight in LUTs, the groups of LUTs, and their layers in depth."""
        choices = []
        for depth, bits in fabric.lut_ram_shapes:
            layers = ceil_div(self.depth, depth)
            weight = fabric.lut_ram_group * layers * self.word_bits / bits + (layers - 1) * self.word_bits / 4
            choices.append((weight, layers * ceil_div(self.word_bits, bits), layers))
        return min(choices)

    def _in_luts(self, fabric: Fabric) -> Resources:
        """With the multiplexer between its layers, and a register for the word that is read."""
        if self.is_rom:
            # A shallow table has few different columns, and each is built once.
            layers, bits = ceil_div(self.depth, _BITS_PER_LUT), min(self.word_bits, 2 ** min(self.depth, 32))
            luts = layers * bits * (_LUTS_PER_LAYER_OF_WEIGHTS if self.kind == "weights" and layers > 1 else 1)
        else:
            (_, groups, layers), bits = self._ram_layers(fabric), self.word_bits
            luts = groups * fabric.lut_ram_group
        choice = Logic("multiplexer", bits, inputs=layers).resources(fabric).lut
        return Resources(lut=luts + choice, ff=0 if self._is_shallow_fifo else bits)


@dataclass(frozen=True)
class Multipliers:
    count: int
    bits: tuple[int, int]
    """Of the two factors."""
    terms: int | None = None
    """Where the second is one built-in constant: how many powers of two add up to it."""
    built_of: Literal["dsp", "lut"] | None = None
    """If the firmware says so."""
    in_each_dsp: float = 1

    @property
    def adder_levels(self) -> int | None:
        """If it is sure to be built of adders."""
        if self.terms and self.terms <= _MOST_TERMS_IN_ADDERS:
            return index_bits(self.terms)
        return index_bits(min(self.bits)) if self.built_of == "lut" else None

    def resources(self, fabric: Fabric) -> Resources:
        (narrow, wide), (narrow_port, wide_port) = sorted(self.bits), fabric.multiplier_bits
        if self.terms and (self.terms <= _MOST_TERMS_IN_ADDERS or self.bits[1] > narrow_port + 1):
            return Logic("adder", sum(self.bits) // 3, self.count * (self.terms - 1)).resources(fabric)
        if self.in_each_dsp > 1:
            registers = Logic("register", narrow + wide, self.count).resources(fabric)
            return Resources(dsp=round(self.count / self.in_each_dsp)) + registers
        if self.built_of == "lut" or narrow + wide < _NARROWEST_PRODUCT_IN_DSP:
            return Logic("adder", wide + 1, self.count * narrow * 3 // 2).resources(fabric)
        slices = _pieces(narrow, narrow_port) * _pieces(wide, wide_port)
        around = Logic("register", narrow + wide, self.count), Logic("adder", narrow, self.count * (slices - 1))
        return Resources(dsp=self.count * slices) + resources_of(around, fabric)


def _pieces(bits: int, port_bits: int) -> int:
    """Into how many a factor is cut. All but the top one are unsigned, and so leave a port's sign bit unused."""
    return 1 + ceil_div(max(bits - port_bits, 0), 17)


def constant_products(x_bits: int, constants: Iterable[int], copies: int = 1) -> list[Multipliers]:
    """For constants that are built in. Zero and powers of two are only wiring."""
    kinds = Counter[tuple[int, int]]()
    for constant, count in Counter(map(abs, constants)).items():
        if constant & (constant - 1):
            odd = constant // (constant & -constant)
            kinds[odd.bit_length() + 1, len(signed_digits(odd))] += count
    return [Multipliers(count * copies, (x_bits, bits), terms) for (bits, terms), count in kinds.items()]


@dataclass(frozen=True)
class Logic:
    """`count` pieces of logic, each `bits` wide.

    An offset is an adder of a constant, and a gate passes a value or zero. A register only passes values down the
    pipeline. State also chooses between its own value and a new one.
    """

    kind: LogicKind
    bits: int
    count: int = 1
    inputs: int = 2
    """Of a multiplexer."""

    def resources(self, fabric: Fabric) -> Resources:
        bits, (luts, ffs) = self.bits * self.count, _LUTS_AND_FFS_PER_BIT[self.kind]
        if self.kind == "multiplexer":
            luts, ffs = luts * ceil_div(self.inputs - 1, 3), ffs * (self.inputs > 1)
        if self.kind in ("adder", "offset", "comparator", "multiplexer", "gate"):
            ffs *= fabric.pipelining
        return Resources(lut=round(bits * luts), ff=round(bits * ffs))


@dataclass(frozen=True)
class Adders:
    """`count` graphs of shifts and adds."""

    count: int
    logic_bits: int
    value_bits: int
    levels: int
    widest: int
    """The bits of its results."""
    products: int
    """The multipliers in whose place each stands."""

    def resources(self, fabric: Fabric) -> Resources:
        ffs = _LUTS_AND_FFS_PER_BIT["adder"][1] * fabric.pipelining
        return Resources(lut=self.logic_bits, ff=round(self.value_bits * ffs)) * self.count


Part = Memory | Multipliers | Logic | Adders


def shifter(positions: int, bits: int) -> Logic:
    """A barrel shifter, in stages of four-way multiplexers."""
    return Logic("multiplexer", bits, ceil_div((positions - 1).bit_length(), 2), 4)


def fifo_parts(depth: int, bits: int) -> list[Part]:
    return [Memory("fifo", depth, bits, is_bindable=True), Logic("adder", index_bits(depth), 3), Logic("adder", 3)]


def is_offset(part: Part) -> bool:
    return isinstance(part, Logic) and part.kind == "offset"


def with_offsets_merged(path: Iterable[Part]) -> list[Part]:
    """Offsets in a row are one, also across a gate."""
    merged, follows_offset = [], False
    for part in path:
        if not (follows_offset and is_offset(part)):
            merged.append(part)
        follows_offset = is_offset(part) or (follows_offset and isinstance(part, Logic) and part.kind == "gate")
    return merged


def resources_of(parts: Iterable[Part], fabric: Fabric) -> Resources:
    return sum((part.resources(fabric) for part in parts), Resources())


def bits_in(parts: Iterable[Part], *kinds: str) -> int:
    return sum(part.bits for part in parts if isinstance(part, Memory) and part.kind in kinds)


def weight_bits_in(parts: Iterable[Part]) -> int:
    """Each of the model's constants once, however many copies its readers need."""
    return sum(part.bits // part.copies for part in parts if isinstance(part, Memory) and part.kind == "weights")


def multipliers_in(parts: Iterable[Part]) -> int:
    return sum(part.count for part in parts if isinstance(part, Multipliers))


def products_in(parts: list[Part]) -> int:
    """What `max_multipliers` limits: the multipliers, and those that adders stand for."""
    return multipliers_in(parts) + sum(part.count * part.products for part in parts if isinstance(part, Adders))
