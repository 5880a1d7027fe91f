"""What FPGAs are made of, and amounts of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

_LUTS_PER_BRAM18 = 200
_LUTS_PER_DSP = 150
_BRAM18_PER_URAM = 16
_MOST_PIPELINING = 2.5
"""There every operation has a clock of its own."""


@dataclass(frozen=True)
class Fabric:
    """What the parts of one family are made of."""

    multiplier_bits: tuple[int, int]
    """Of the two signed factors, the narrower first."""
    block_shapes: tuple[tuple[int, int], ...]
    """The depths and widths of a block RAM."""
    lut_ram_group: int
    """The LUTs that work together as distributed RAM."""
    lut_ram_shapes: tuple[tuple[int, int], ...]
    pads_rams: bool = False
    """Whether the tool takes a RAM's lanes, or its banks, only in powers of two."""
    pipelining: float = 1
    """The registers that pipelines take, over those at 5 ns."""

    def at(self, clock_period: float) -> Fabric:
        return replace(self, pipelining=min(5 / clock_period, _MOST_PIPELINING))


_BRAM18_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
SEVEN_SERIES = Fabric((18, 25), _BRAM18_SHAPES, 4, ((32, 6), (64, 3)))
ULTRASCALE_PLUS = Fabric((18, 27), _BRAM18_SHAPES, 8, ((32, 14), (64, 7)))
AGILEX = Fabric((18, 19), ((512, 40), (1024, 20), (2048, 10)), 20, ((32, 20),), pads_rams=True)


@dataclass(frozen=True)
class Resources:
    lut: int = 0
    ff: int = 0
    bram18: int = 0
    uram: int = 0
    dsp: int = 0

    def __add__(self, other: Resources) -> Resources:
        a, b = self, other
        return Resources(a.lut + b.lut, a.ff + b.ff, a.bram18 + b.bram18, a.uram + b.uram, a.dsp + b.dsp)

    def __mul__(self, count: int) -> Resources:
        return Resources(*(each * count for each in vars(self).values()))

    @property
    def area(self) -> int:
        """One figure by which kernels compete, in LUTs. Blocks weigh about as they are scarce on a part."""
        blocks = self.bram18 + _BRAM18_PER_URAM * self.uram
        return self.lut + self.ff // 4 + _LUTS_PER_BRAM18 * blocks + _LUTS_PER_DSP * self.dsp
