"""What a vendor's tool can build. The planner keeps within it."""

from dataclasses import dataclass

from ...types import Type
from .fabric import ULTRASCALE_PLUS, Fabric


@dataclass(frozen=True)
class Target:
    word_bits: int = 4096
    """The widest beat of a stream."""
    pads_port_lanes: bool = False
    """Whether each lane of a port that is a struct is padded, at worst to a power of two of bytes."""
    distance: int = 4
    """The dependence distance: the fewest clocks between two accesses to one RAM word, unless both read it."""
    deep_ram_words: int = 262_144
    deep_ram_distance: int = 12
    """A RAM of more words than that is a cascade, and takes up to 9 clocks to read."""
    pipeline_depth: int = 16
    """The stages that the tool is taken to give a kernel, unless its arithmetic is long or the clock short."""
    fabric: Fabric = ULTRASCALE_PLUS
    """The part's, by which plans are priced. A back end gives the one to assume for an unknown part."""

    def distance_for(self, words: int) -> int:
        return self.distance if words <= self.deep_ram_words else max(self.distance, self.deep_ram_distance)

    def most_lanes(self, type: Type) -> int:
        return self.word_bits // type.width

    def most_port_lanes(self, type: Type, is_struct: bool) -> int:
        return self.word_bits // (8 * type.code_dtype.itemsize if self.pads_port_lanes and is_struct else type.width)
